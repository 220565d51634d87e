"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor

from qsb_baselines.learners.options import Options as BaseOptions
from qsb_baselines.learners.teams import Team, TeamPolicy
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.support.refusals import BadValueError

LEARNS_FROM = "rewards", "labels", "model"
TRACKS = "classical", "boxes", "qubits"


class Learner(ABC):
    """A method of training, at work on one game. Its docstring's first line is its summary."""

    config: GameConfig
    options: BaseOptions  # as resolved for this game
    unit: str  # of steps, the learning curve's x axis
    steps: int | None  # in the whole run, if that is known
    games: int | None = 0  # played or dealt so far, for whatever purpose

    name: ClassVar[str]
    version: ClassVar[int | str]  # changes whenever the results do
    learns_from: ClassVar[str]
    label: ClassVar[str | None] = None  # what tables and figures call it
    coupling: ClassVar[str] = "unstated"  # what passes between the players in training
    prior: ClassVar[str | None] = None  # what is built in, for the tables
    plays: ClassVar[tuple[str, ...]] = TRACKS  # that the benchmark tries
    Options: ClassVar[type[BaseOptions]]

    @abstractmethod
    def __init__(
        self, config: GameConfig, options: BaseOptions, steps: int | None, seed: int
    ) -> None:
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

    plays = *TRACKS, "dialogue"  # a learner that cannot play a game refuses it
    stages: int
    steps: int
    updates: int  # in the whole run

    def cut_into_stages(
        self, steps: int, steps_per_update: int, stages: int, equal: bool = False
    ) -> None:
        """Round `steps` up to whole updates, and share those out among at most `stages` stages.

        With `equal`, the run is lengthened until all stages have as many updates.
        """
        self.updates = -(-steps // steps_per_update)
        self.stages = min(stages, self.updates)
        if equal:
            self.updates += -self.updates % self.stages
        self.steps = self.updates * steps_per_update

    def updates_after(self, stages: int) -> int:
        """The updates that the first `stages` stages make."""
        return self.updates * stages // self.stages

    def steps_after(self, stages: int) -> int:
        """The steps that the first `stages` stages consume."""
        return self.updates_after(stages) * (self.steps // self.updates)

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

    def count(self, games: int) -> None:
        """Add to `games`, unless an old checkpoint has left it unknown."""
        self.games = None if self.games is None else self.games + games


def refuse_questions(config: GameConfig, what: str) -> None:
    """Raise ValueError if Bob asks a question in this game."""
    if config.question_size:
        raise BadValueError(
            f"{what} does not apply to a game with a question, got question_size="
            f"{config.question_size}; ippo, mappo and ppo learn it from scratch"
        )
