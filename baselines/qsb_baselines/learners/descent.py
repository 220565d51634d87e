"""What `ippo`, `mappo`, `gumbel` and `dru` share: Adam on fresh batches from the batch engine."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from qsb_baselines.learners.base import StagedLearner, load_training_state, training_state
from qsb_baselines.learners.options import Count, Options, Rate, Weight
from qsb_baselines.learners.players import Players
from qsb_pettingzoo.batch.games import Games, bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET

SymbolBits = Annotated[int, Field(ge=1, le=12)]


@dataclass(frozen=True, kw_only=True)
class DescentOptions(Options):
    bob: Literal["per_cell", "plain"] = "per_cell"
    """per_cell: his network reads the message and has outputs for each cell, among which the gun
    chooses. plain: the gun is one more input, and he stays near the score of one bit."""
    hidden: tuple[Count, ...] | None = None
    """Units in each hidden layer of each player's network; by the game, and [] for none."""
    learning_rate: Rate | None = None
    """Adam's at the start, from which it falls to zero; by the game."""
    batch_size: Annotated[Count, Field(ge=2)] | None = None
    """Fresh games for each update; 2,048, or 4,096 for ippo and mappo."""
    stages: Count = 8
    """Points of the learning curve, each with a checkpoint."""
    initial_gain: Weight = 0.1
    """A factor on the first weights of the output layers."""

    def with_plain_bob(self) -> Any:
        """These options with the hidden layer that a plain Bob needs to use the gun at all."""
        return self.filled(hidden=(64,), learning_rate=0.003) if self.bob == "plain" else self


class Descent(StagedLearner):
    """Trains `players`, and whatever else is in `trained`, for 2²² games unless told otherwise."""

    unit = "games"

    def __init__(self, config: GameConfig, options: Any, steps: int | None, symbol_bits: int):
        """`options` has no None left in it."""
        if config.comms_size % symbol_bits:
            raise BadValueError(
                f"symbol_bits must divide comms_size {config.comms_size}, got {symbol_bits}"
            )
        self._updates = -(-(steps or BUDGET) // options.batch_size)
        self.stages = min(options.stages, self._updates)
        self.steps = self._updates * options.batch_size
        self.config, self.options = config, replace(options, stages=self.stages)
        self._check_memory(symbol_bits)
        hidden = list(options.hidden)
        self.players = Players(config, hidden, options.bob, symbol_bits, options.initial_gain)
        self.trained = nn.ModuleDict({"players": self.players} | self.companions())
        self._optimizer = torch.optim.Adam(self.trained.parameters(), fused=True)

    def companions(self) -> dict[str, nn.Module]:
        """What is trained beside the players, and not stored with them."""
        return {}

    @abstractmethod
    def update(self, games: Games, left: float) -> None:
        """Play freshly dealt games and `descend`, with the share `left` of the run to come."""

    def descend(self, loss: Tensor) -> None:
        """Take one step of Adam."""
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()

    def train_stage(self, stage: int, seed: int) -> None:
        batch = self.options.batch_size
        games = Games(self.config, batch, np.random.default_rng(seed))
        for update in range(self.steps_after(stage) // batch, self.steps_after(stage + 1) // batch):
            left = 1 - update / self._updates
            self._optimizer.param_groups[0]["lr"] = self.options.learning_rate * left
            games.deal()
            self.update(games, left)
            self.count(batch)

    def steps_after(self, stages: int) -> int:
        return int(self._updates * stages // self.stages * self.options.batch_size)

    def team(self) -> Players:
        return self.players

    def state(self) -> dict[str, Tensor]:
        return training_state(self.trained, self._optimizer)

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self.trained, self._optimizer, state)

    def _check_memory(self, symbol_bits: int) -> None:
        config, schedule = self.config, self.config.schedule
        message = config.comms_size // symbol_bits << symbol_bits
        layers = (*self.options.hidden, *getattr(self.options, "critic", ()))
        inner = schedule.size + message + sum(layers)
        his = schedule.turns[-1].width if config.qubits else 2 + 2 * schedule.boxes * 2
        outer = message + config.layout.cells * his
        weights = inner * max(layers, default=0) + outer * max(layers, default=message + 2)
        game = len(schedule.turns) * (2 * bytes_per_game(config) + 16 * (inner + outer))
        fits_memory(
            f"{self.name} on this game",
            32 * (weights + message * config.layout.cells) + self.options.batch_size * game,
            "use a smaller game, batch_size or network",
        )


def default_symbol_bits(config: GameConfig) -> int:
    """The most bits, up to 4, that divide the message evenly."""
    return max(bits for bits in range(1, 5) if config.comms_size % bits == 0)


def signal(config: GameConfig) -> float:
    """Roughly what a message can tell of one cell, which is the scale for an entropy bonus."""
    return abs(1 - 2 * config.channel_noise) * math.sqrt(config.comms_size / config.layout.cells)
