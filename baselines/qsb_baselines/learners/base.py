"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from qsb_baselines.learners.options import Options
from qsb_baselines.learners.teams import Team, TeamPolicy
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy

LEARNS_FROM = "rewards", "labels", "model"
TRACKS = "classical", "boxes", "qubits"


class Learner(ABC):
    """A method of training, at work on one game. Its docstring's first line is its summary."""

    name: ClassVar[str]
    version: ClassVar[int | str]  # changes whenever the results do
    learns_from: ClassVar[str]
    code: ClassVar[str | None] = None  # a fingerprint of a user's function
    prior: ClassVar[str | None] = None  # what a user says is built in
    plays: ClassVar[tuple[str, ...]] = TRACKS  # that the benchmark tries
    Options: ClassVar[type[Options]]

    config: GameConfig
    options: Any  # as resolved for this game
    unit: str  # of steps, the learning curve's x axis
    steps: int | None  # in the whole run, if that is known
    games: int | None = 0  # played or dealt so far, for whatever purpose

    @abstractmethod
    def __init__(self, config: GameConfig, options: Any, steps: int | None, seed: int) -> None:
        """Build the model; raise ValueError at once for a game that it cannot learn."""

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        """The keys of a job that make the most of a budget of games, with all restarts."""
        return {"steps": games}

    @abstractmethod
    def points(self, first: int, seed_of: Callable[[int], int]) -> Iterator[int]:
        """Train, and yield the steps so far at each point of the curve from number `first` on.

        Point 0 is untrained.
        """

    @abstractmethod
    def policy(self) -> GamePolicy:
        """Return the deterministic players as they are now."""


class StagedLearner(Learner):
    """Training cut into stages, with a checkpoint after each.

    A stage depends only on `state()` and its own seed, so a resumed run ends exactly as an
    uninterrupted one does. Torch's global generator is seeded before `__init__` and each stage.
    """

    stages: int
    steps: int

    @abstractmethod
    def train_stage(self, stage: int, seed: int) -> None:
        """Run stage number `stage` of `stages`, drawing everything from `seed`."""

    @abstractmethod
    def team(self) -> Team:
        """Return the players as they would be stored now."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Return all that the next stage depends on."""

    @abstractmethod
    def load_state(self, state: Mapping[str, Tensor]) -> None:
        """Continue from what `state` returned."""

    def points(self, first: int, seed_of: Callable[[int], int]) -> Iterator[int]:
        for done in range(first, self.stages + 1):
            if done:
                torch.manual_seed(seed := seed_of(done))
                self.train_stage(done - 1, seed)
            yield self.steps_after(done)

    def policy(self) -> GamePolicy:
        return TeamPolicy(self.config, self.team())

    def steps_after(self, stages: int) -> int:
        """What the first `stages` stages consume."""
        return self.steps * stages // self.stages

    def count(self, games: int) -> None:
        """Add to `games`, unless a checkpoint of format 1 has left it unknown."""
        self.games = None if self.games is None else self.games + games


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
