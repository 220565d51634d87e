"""What `qsb-baselines train` asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn

from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.game.config import GameConfig


class Team(nn.Module, ABC):
    """The deterministic players that a run stores.

    A team is rebuilt as `cls(config, **team.arguments)` and then given its `state_dict`, so both
    are part of the run folder's format.
    """

    kind: ClassVar[str]  # its name in the weights file
    arguments: dict[str, int | bool | str | list[int]]

    @abstractmethod
    def forward(self, observations: Tensor) -> Tensor:
        """Map flat observations (B, D), of any mix of roles and turns, to action bits (B, W).

        Play converts the team and the observations to float64, so that rounding cannot make a
        row's action depend on its place in the batch.
        """


class Learner(ABC):
    """Training cut into stages, with a checkpoint after each.

    A stage depends only on `state()` and its own seed, so a resumed run ends exactly as an
    uninterrupted one does.
    """

    stages: int
    steps: int  # what the whole run consumes, in `unit`s: the learning curve's x axis
    unit: str

    @abstractmethod
    def __init__(self, config: GameConfig, settings: TrainSettings, seed: int) -> None:
        """Build the model; raise ValueError at once for a game that it cannot or should not learn.

        Torch's global generator is seeded from `seed` before this and before each stage.
        """

    @abstractmethod
    def train_stage(self, stage: int, seed: int) -> None:
        """Run stage number `stage` of `stages`, drawing everything from `seed`."""

    def steps_after(self, stages: int) -> int:
        """What the first `stages` stages consume."""
        return self.steps * stages // self.stages

    @abstractmethod
    def team(self) -> Team:
        """Return the players as they would be stored now."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Return all that the next stage depends on."""

    @abstractmethod
    def load_state(self, state: Mapping[str, Tensor]) -> None:
        """Continue from what `state` returned."""


def training_state(model: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Flatten a model's weights and its optimizer's moments into named tensors."""
    state = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        state |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    return state


def load_training_state(
    model: nn.Module, optimizer: torch.optim.Optimizer, state: Mapping[str, Tensor]
) -> None:
    """Restore what `training_state` flattened; other entries are left to the caller."""
    weights: dict[str, Tensor] = {}
    moments: dict[int, dict[str, Tensor]] = {}
    for key, value in state.items():
        part, _, name = key.partition("/")
        if part == "model":
            weights[name] = value
        elif part == "optimizer":
            index, _, moment = name.partition("/")
            moments.setdefault(int(index), {})[moment] = value
    model.load_state_dict(weights)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
