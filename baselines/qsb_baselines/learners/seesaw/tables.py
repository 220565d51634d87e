"""Players as decision trees, with a move for every history."""

import math

import numpy as np
import torch
from torch import Tensor

from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.bits import from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn
from qsb_pettingzoo.support.checks import fits_memory

Tree = list[Tensor]  # for each of a player's turns, the choice (R, histories) after each history


def branches(config: GameConfig, turn: Turn) -> tuple[int, int]:
    """How many choices a turn has, and how many runs of outcomes can follow."""
    if turn.kind != "measure" or config.boxes is None:
        return 2**turn.width, 1
    return config.boxes.settings[AGENTS.index(turn.agent)] ** len(turn.boxes), 2 ** len(turn.boxes)


def tree_sizes(config: GameConfig, agent: str) -> list[int]:
    """The number of a player's histories before each of their turns, and after the last."""
    cells = config.layout.cells
    sizes = [2**cells if agent == ALICE else cells << config.comms_size]
    for turn in config.schedule.turns:
        if turn.agent == agent:
            sizes.append(sizes[-1] * math.prod(branches(config, turn)))
    return sizes


def entries(config: GameConfig) -> int:
    """The numbers that one restart holds; ValueError if the see-saw would not fit in memory."""
    schedule, cells = config.schedule, config.layout.cells
    size = stakes = 2**64
    if cells + schedule.boxes - schedule.coins <= 64:  # spares arithmetic on enormous integers
        tree = max(tree_sizes(config, agent)[-1] for agent in AGENTS)
        kernel = max(math.prod(branches(config, turn)) ** 2 for turn in schedule.turns)
        size, stakes = tree + kernel, 2**cells * cells
    fits_memory("seesaw on this game", 48 * (size + stakes), "use codebook or reinforce")
    return size


class Tables(Team):
    """A move for every history of each player. Coins are ignored: they never raise the optimum."""

    kind = "tables"

    def __init__(self, config: GameConfig) -> None:
        super().__init__()
        entries(config)
        self.arguments = {}
        self._config = config
        for played, turn in enumerate(config.schedule.turns):
            histories = tree_sizes(config, turn.agent)[turn.number]
            self.register_buffer(f"turn{played}", torch.zeros(histories, dtype=torch.int64))

    def forward(self, turn: Turn, observations: Tensor) -> Tensor:
        schedule, seen = self._config.schedule, observations.numpy().astype(np.uint8)
        table = self.get_buffer(f"turn{schedule.turns.index(turn)}").numpy()
        choices = table[self._history(seen, turn)]
        if turn.kind != "measure":
            return torch.from_numpy(to_bits(choices, turn.width))
        settings = np.stack(np.unravel_index(choices, _settings(self._config, turn)), axis=1)
        return torch.from_numpy(to_bits(settings, schedule.setting_bits).reshape(-1, turn.width))

    def _history(self, seen: np.ndarray, now: Turn) -> np.ndarray:
        schedule = self._config.schedule
        field, gun, comm = (seen[:, schedule.slices[part]] for part in ("field", "gun", "comm"))
        index = from_bits(field)
        if now.agent == BOB:
            index = gun.argmax(axis=1) << comm.shape[1] | from_bits(comm)
        bits = seen[:, schedule.slices["settings"]]
        settings = from_bits(bits.reshape(len(seen), schedule.boxes, schedule.setting_bits))
        return history(self._config, now, index, settings, seen[:, schedule.slices["outcomes"]])


def history(
    config: GameConfig, now: Turn, contexts: np.ndarray, settings: np.ndarray, outcomes: np.ndarray
) -> np.ndarray:
    """The place in a tree of contexts (B,) with a player's settings and outcomes (B, K) so far."""
    index = contexts
    for turn in config.schedule.turns:
        if turn.agent == now.agent and turn.number < now.number:
            for box, count in zip(turn.boxes, _settings(config, turn), strict=True):
                index = index * count + settings[:, box]
            index = index << len(turn.boxes) | from_bits(outcomes[:, turn.boxes[::-1]])
    return index


def _settings(config: GameConfig, turn: Turn) -> list[int]:
    shared = config.boxes
    return [shared.settings[AGENTS.index(turn.agent)]] * len(turn.boxes) if shared else []
