"""The see-saw: alternating exact best responses from random starts, for small games.

A player's strategy is a decision tree for each context: Alice's field, or Bob's gun and message.
As a tensor, a tree has an axis for the settings and outcomes of each round and one for the last
move, and is 1 on the paths that the player follows. The reward is linear in each player's tensor,
so a best response is one backward induction.
"""

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from qsb_baselines.learners.base import Learner, Team
from qsb_baselines.learners.payoffs import channel, payoffs
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.evaluation.exact import listed_fields
from qsb_pettingzoo.game.bits import from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Turn
from qsb_pettingzoo.support.checks import fits_memory

STAGES = 10
MAX_RESTARTS = 1000
DEFAULT_ENTRIES = 2**23  # in all restarts' trees; it sets their default number
BATCH_ENTRIES = 2**20
ANNEALING_SWEEPS = 16
NOISE = 0.2  # at the start, in standard deviations of the values
MAX_SWEEPS = 100
TOLERANCE = 1e-12

Tree = list[Tensor]  # for each of a player's turns, the choice (R, histories) after each history


def branches(config: GameConfig, turn: Turn) -> tuple[int, int]:
    """How many choices a turn has, and how many runs of outcomes can follow."""
    if turn.kind != "measure" or config.shared is None:
        return 2**turn.width, 1
    return config.shared.settings[AGENTS.index(turn.agent)] ** len(turn.boxes), 2 ** len(turn.boxes)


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
    fits_memory("seesaw on this game", 48 * (size + stakes), "use dial or reinforce")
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

    def forward(self, observations: Tensor) -> Tensor:
        schedule, seen = self._config.schedule, observations.numpy().astype(np.uint8)
        actions = np.zeros((len(seen), schedule.width), np.uint8)
        for played, turn in enumerate(schedule.turns):
            rows = seen[:, schedule.markers(turn.agent, played)].all(axis=1)
            choices = self.get_buffer(f"turn{played}").numpy()[self._history(seen[rows], turn)]
            if turn.kind == "measure":
                settings = np.stack(np.unravel_index(choices, self._settings(turn)), axis=1)
                bits = to_bits(settings, schedule.setting_bits).reshape(-1, turn.width)
            else:
                bits = to_bits(choices, turn.width)
            actions[rows, : turn.width] = bits
        return torch.from_numpy(actions)

    def _history(self, seen: np.ndarray, now: Turn) -> np.ndarray:
        schedule = self._config.schedule
        field, gun, comm = (seen[:, schedule.slices[part]] for part in ("field", "gun", "comm"))
        index = from_bits(field)
        if now.agent == BOB:
            index = gun.argmax(axis=1) << comm.shape[1] | from_bits(comm)
        for turn in schedule.turns:
            if turn.agent == now.agent and turn.number < now.number:
                bits = seen[:, schedule.settings_of(turn.boxes)]
                settings = from_bits(bits.reshape(-1, len(turn.boxes), schedule.setting_bits))
                outcomes = seen[:, schedule.outcomes_of(turn.boxes)]
                for setting, count in zip(settings.T, self._settings(turn), strict=True):
                    index = index * count + setting
                index = index << len(turn.boxes) | from_bits(outcomes[:, ::-1])
        return index

    def _settings(self, turn: Turn) -> list[int]:
        shared = self._config.shared
        return [shared.settings[AGENTS.index(turn.agent)]] * len(turn.boxes) if shared else []


class Seesaw(Learner):
    """Each stage runs fresh restarts to convergence; the best so far is kept."""

    unit = "restarts"

    def __init__(self, config: GameConfig, settings: TrainSettings, seed: int) -> None:
        for name in ("imitate", "learning_rate"):
            if (value := getattr(settings, name)) is not None:
                raise ValueError(f"seesaw has no network, so {name} must be unset, got {value!r}")
        if settings.steps and settings.restarts:
            raise ValueError("seesaw's steps are its restarts; give steps or restarts, not both")
        size = entries(config)
        default = max(STAGES, min(MAX_RESTARTS, DEFAULT_ENTRIES // size))
        self.steps = settings.restarts or settings.steps or default
        self.stages = min(STAGES, self.steps)
        self._config, self._batch = config, max(1, BATCH_ENTRIES // size)
        self._turns = {
            agent: [turn for turn in config.schedule.turns if turn.agent == agent]
            for agent in AGENTS
        }
        self._channel = channel(config.comms_size, config.channel_noise)
        self._table = torch.tensor(config.shared.table if config.shared else 1, dtype=torch.float64)

        # By field, then by gun and shot: the field's and the gun's chance times the reward.
        cells = config.layout.cells
        fields = torch.from_numpy(to_bits(np.arange(2**cells), cells)).long()
        rewards = payoffs(config, "seesaw")[torch.arange(cells), fields]
        self._stakes = rewards * _field_chances(config)[:, None, None] / cells
        self._slack = TOLERANCE * float(rewards.abs().max())
        self._best, self._best_reward = Tables(config), torch.tensor(-math.inf, dtype=torch.float64)

    def train_stage(self, stage: int, seed: int) -> None:
        restarts = len(range(stage, self.steps, self.stages))
        for start in range(0, restarts, self._batch):
            alice, bob, rewards = self._climb(min(self._batch, restarts - start))
            winner = rewards.argmax()
            if rewards[winner] > self._best_reward:
                self._best_reward = rewards[winner].clone()
                for table, choices in zip(self._best.buffers(), alice + bob, strict=True):
                    table.copy_(choices[winner])

    def team(self) -> Tables:
        team = Tables(self._config)
        team.load_state_dict(self._best.state_dict())
        return team

    def state(self) -> dict[str, Tensor]:
        return self._best.state_dict() | {"reward": self._best_reward}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self._best.load_state_dict({name: state[name] for name in self._best.state_dict()})
        self._best_reward = state["reward"]

    def _climb(self, restarts: int) -> tuple[Tree, Tree, Tensor]:
        """Run restarts until none improves; return their trees and expected rewards."""
        # Weak boxes hide strategies that strong ones reveal, so each restart begins with boxes of
        # its own strength, up to perfect. Noise on the values lets it cross plateaus. Both fade.
        headroom = 1 / (float(self._table.abs().max()) or 1) - 1
        boost = headroom * (2.5 * torch.rand(restarts, dtype=torch.float64) - 0.5).clamp(0, 1)
        bob, _ = self._respond(BOB, torch.rand(restarts, tree_sizes(self._config, BOB)[-1]))
        rewards = torch.full((restarts,), -math.inf)
        for sweep in range(ANNEALING_SWEEPS + MAX_SWEEPS):
            heat, before = max(0, 1 - sweep / ANNEALING_SWEEPS), rewards
            strength = 1 + boost * min(1, 2 * heat)
            alice, _ = self._respond(ALICE, _shaken(self._values(ALICE, bob, strength), heat))
            bob, rewards = self._respond(BOB, _shaken(self._values(BOB, alice, strength), heat))
            if sweep > ANNEALING_SWEEPS and (rewards <= before + self._slack).all():
                break
        return alice, bob, rewards

    def _respond(self, agent: str, values: Tensor) -> tuple[Tree, Tensor]:
        """The best tree for values (R, paths), and what it earns."""
        tree: Tree = []
        for turn in reversed(self._turns[agent]):
            options = values.reshape(len(values), -1, *branches(self._config, turn)).sum(dim=3)
            values, choices = options.max(dim=2)
            tree.insert(0, choices)
        return tree, values.sum(dim=1)

    def _paths(self, agent: str, tree: Tree) -> Tensor:
        """The tree as 0s and 1s (R, paths)."""
        paths = torch.ones(tree[0].shape, dtype=torch.float64)
        for turn, choices in zip(self._turns[agent], tree, strict=True):
            options, runs = branches(self._config, turn)
            paths = (paths[..., None] * one_hot(choices, options)).flatten(1)
            paths = paths.repeat_interleave(runs, dim=1) if runs > 1 else paths
        return paths

    def _values(self, agent: str, other: Tree, strength: Tensor) -> Tensor:
        """What each of an agent's paths adds to the reward, against the other player's tree."""
        restarts, (fields, cells, _), messages = (
            len(strength),
            self._stakes.shape,
            len(self._channel),
        )
        kernels = [self._kernel(len(turn.boxes), strength) for turn in self._turns[agent][:-1]]
        # Restart, field, gun, message as sent and as received, history of boxes, shot.
        if agent == ALICE:
            his = self._paths(BOB, other).view(restarts, cells * messages, -1, 2)
            his = _through_boxes(his, kernels).view(restarts, cells, messages, -1, 2)
            his = torch.einsum("mn,rgnhs->rghms", self._channel, his)
            return torch.einsum("fgs,rghms->rfhm", self._stakes, his)
        hers = self._paths(ALICE, other).view(restarts, fields, -1, messages)
        values = torch.einsum("fgs,rfhm->rghms", self._stakes, hers)
        values = torch.einsum("mn,rghms->rgnhs", self._channel, values)
        return _through_boxes(values.flatten(1, 2), [kernel.mT for kernel in kernels])

    def _kernel(self, boxes: int, strength: Tensor) -> Tensor:
        """The chance of a round's outcomes, by Alice's settings and outcomes and by Bob's."""
        agree = torch.tensor([[1.0, -1.0], [-1.0, 1.0]], dtype=torch.float64)
        one_box = (1 + torch.einsum("r,xy,ab->rxayb", strength, self._table, agree)) / 4

        def beside(left: Tensor, right: Tensor) -> Tensor:
            both = torch.einsum("rxayb,rXAYB->rxXaAyYbB", left, right)
            return both.flatten(7, 8).flatten(5, 6).flatten(3, 4).flatten(1, 2)

        return reduce(beside, [one_box] * boxes).flatten(3, 4).flatten(1, 2)


def _shaken(values: Tensor, heat: float) -> Tensor:
    """Add noise to values (R, contexts, ...), in proportion to what each context has at stake."""
    values = values.flatten(2)
    if not heat:
        return values
    return values + NOISE * heat * values.std(dim=2, keepdim=True) * torch.randn(values.shape)


def _through_boxes(tensor: Tensor, kernels: list[Tensor]) -> Tensor:
    """Turn the history axis of (R, contexts, histories, 2) into the other player's."""
    restarts, contexts = tensor.shape[:2]
    done = contexts
    for kernel in kernels:
        tensor = kernel[:, None] @ tensor.reshape(restarts, done, kernel.shape[2], -1)
        done *= kernel.shape[1]
    return tensor.reshape(restarts, contexts, -1, 2)


def _field_chances(config: GameConfig) -> Tensor:
    """The chance of every field (2**N,), by its number."""
    listed = listed_fields(config)
    if listed is None:
        raise ValueError(
            "seesaw needs independent cells or a Fleet small enough to list, got "
            f"fields={config.fields!r}; dial and reinforce take any fields"
        )
    return torch.from_numpy(np.bincount(from_bits(listed[0]), listed[1], 2**config.layout.cells))
