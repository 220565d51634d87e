"""What the see-saw asks of a solver for one kind of game, and its options."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from torch import Tensor

from qsb_baselines.learners.options import BY_GAME, Count, Options, Share, Tuned, Weight
from qsb_baselines.learners.teams import Team


@dataclass(frozen=True, kw_only=True)
class SeesawOptions(Options):
    restarts: Tuned[Count] = BY_GAME
    """The number of random starts, which steps can give instead. The default is 10 to 1,000, by
    the size of the game."""
    scripted: bool = True
    """At the end, also start from each scripted strategy that fits, so as never to end below it."""
    stages: Count = 10
    """The number of points on the learning curve, each with a checkpoint."""
    sweeps: Tuned[Count] = BY_GAME
    """The most rounds of best responses after any annealing. The default is 100, or 300 with
    qubits."""
    tolerance: Tuned[Share] = BY_GAME
    """A start has converged once a round gains less than this share of all that is at stake. The
    default is 1e-12, or 1e-9 with qubits."""
    annealing: Annotated[int, Field(ge=0)] = 16
    """The noise and the boost fade over this many rounds. Games with qubits have no annealing."""
    noise: Weight = 0.2
    """The noise that is added to the values of moves at first, in their standard deviations."""
    boost: Share = 1.0
    """At first, boxes are moved towards perfect ones by up to this share of the way."""


class Solver(ABC):
    """Alternates best responses. Its results are players with their expected reward."""

    options: SeesawOptions  # as resolved for the game
    batch: int  # the most restarts that it takes at once

    @abstractmethod
    def blank(self) -> Team:
        """Players who always choose 0."""

    @abstractmethod
    def from_random(self, restarts: int) -> tuple[Team, Tensor]:
        """The best result of these many random starts."""

    @abstractmethod
    def from_scripted(self) -> Iterator[tuple[Team, Tensor]]:
        """The result of starting from each scripted strategy that fits the game."""
