"""What `ippo`, `mappo`, `gumbel` and `dru` share: `Actors` that train on the batch engine."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from qsb_baselines.learners.actors import Actors
from qsb_baselines.learners.descent import Descent
from qsb_baselines.learners.heads import Heads
from qsb_baselines.learners.options import BY_GAME, Count, Options, Rate, Tuned, Weight
from qsb_pettingzoo.batch.games import Games, bytes_per_game
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.turns import BOB
from qsb_pettingzoo.support.checks import fits_memory
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET

SymbolBits = Annotated[int, Field(ge=1, le=12)]


@dataclass(frozen=True, kw_only=True)
class ActorOptions(Options):
    bob: Literal["per_cell", "plain"] = "per_cell"
    """With per_cell, Bob's network reads the message and has outputs for each cell, among which
    the gun chooses; any question chooses among Alice's outputs likewise. With plain, the gun and
    the question are inputs like the others, and he stays near the score of one bit."""
    hidden: Tuned[tuple[Count, ...]] = BY_GAME
    """The units in each hidden layer of a player's network, or [] for no hidden layer. The default
    is [], but 32 for dru and 64 with a plain Bob."""
    learning_rate: Tuned[Rate] = BY_GAME
    """Adam's learning rate at the start, from which it falls to zero. The default depends on the
    game."""
    batch_size: Tuned[Annotated[Count, Field(ge=2)]] = BY_GAME
    """The fresh games in each update. The default is 2,048, or 4,096 for ippo and mappo."""
    stages: Count = 8
    """The number of points on the learning curve, each with a checkpoint."""
    initial_gain: Weight = 0.1
    """The first weights of the output layers are multiplied by this."""

    def suited_to_bob(self) -> Self:
        """These options with the hidden layer that a plain Bob needs to use the gun at all."""
        if self.bob == "plain":
            return self.filled_from(replace(self, hidden=(64,), learning_rate=0.003))
        return self


class ActorLearner(Descent):
    """Trains `actors` for 2²² games unless told otherwise, at a rate that falls to zero."""

    options: ActorOptions
    unit = "games"

    def __init__(
        self,
        config: GameConfig,
        options: ActorOptions,
        steps: int | None,
        symbol_bits: int,
        critic: tuple[int, ...] = (),
    ) -> None:
        """`options` are already filled in. `critic` has any critic's hidden layers."""
        if config.comms_size % symbol_bits:
            raise BadValueError(
                f"symbol_bits must divide comms_size {config.comms_size}, got {symbol_bits}"
            )
        self.cut_into_stages(steps or BUDGET, options.batch_size, options.stages)
        self.config, self.options = config, replace(options, stages=self.stages)
        self.heads = self.make_heads(symbol_bits)
        self._check_memory((*options.hidden, *critic))
        hidden = list(options.hidden)
        self.actors = Actors(config, hidden, options.bob, symbol_bits, options.initial_gain)
        self.optimize(nn.ModuleDict({"players": self.actors} | self.training_aids()))

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        # On the small budget, more updates are worth more than large batches.
        return {"steps": games} | ({"options": {"batch_size": 128}} if games < BUDGET else {})

    def make_heads(self, symbol_bits: int) -> Heads:
        """The heads with which the players explore."""
        return Heads(self.config, symbol_bits)

    def training_aids(self) -> dict[str, nn.Module]:
        """Build what is trained beside the actors and is not needed in play, such as critics."""
        return {}

    def begin_stage(self, stage: int, seed: int) -> None:
        self.batch = Games(self.config, self.options.batch_size, np.random.default_rng(seed))

    def learning_rate(self, remaining: float) -> float:
        return self.options.learning_rate * remaining

    def deal(self) -> None:
        """Begin a batch of fresh games."""
        self.batch.deal()
        self.count(self.batch.count)

    def observe(self, agent: str) -> Tensor:
        """What an agent sees (B, D) of those games."""
        return torch.from_numpy(self.batch.observe(agent))

    def play(self, moves: Tensor) -> Tensor:
        """Play the mover's moves (B, W), and return the rewards (B,)."""
        return torch.from_numpy(self.batch.play_checked(moves.numpy())).float()

    def team(self) -> Actors:
        return self.actors

    def _check_memory(self, layers: tuple[int, ...]) -> None:
        config, schedule, message = self.config, self.config.schedule, self.heads.message.size
        # The outputs for each gun and for each question. A table of questions is only looked up.
        chosen = [t for t in schedule.turns_of(BOB) if t.kind != "ask"]
        per_cell, questions = sum(self.heads[turn].size for turn in chosen), 2**config.question_size
        inner = schedule.size + message + sum(layers) + 2 * (questions - 1)
        outer = message * questions + config.layout.cells * per_cell
        weights = inner * max(layers, default=0) + outer * max(layers, default=message + 2)
        game = len(schedule.turns) * (2 * bytes_per_game(config) + 16 * (inner + outer))
        fits_memory(
            f"{self.name} on this game",
            32 * (weights + message * questions * config.layout.cells)
            + self.options.batch_size * game,
            "use a smaller game, batch_size or network",
        )


def default_symbol_bits(config: GameConfig) -> int:
    """The most bits, up to 4, that divide the message evenly."""
    return max(bits for bits in range(1, 5) if config.comms_size % bits == 0)


def signal(config: GameConfig) -> float:
    """Roughly what a message can tell of one cell, which is the scale for an entropy bonus."""
    return abs(1 - 2 * config.channel_noise) * math.sqrt(config.comms_size / config.layout.cells)


def normalized(advantages: Tensor) -> Tensor:
    """Shift and scale a batch's advantages to a mean of 0 and a standard deviation of 1."""
    return (advantages - advantages.mean()) / (advantages.std() + 1e-8)
