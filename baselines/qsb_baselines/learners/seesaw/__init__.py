"""The see-saw: the players take turns at the best response to each other, from many starts."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from qsb_baselines.learners.base import StagedLearner
from qsb_baselines.learners.options import Count, Options, Share, Weight
from qsb_baselines.learners.seesaw.qubits import QubitSolver
from qsb_baselines.learners.seesaw.trees import TreeSolver
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.refusals import BadValueError


@dataclass(frozen=True, kw_only=True)
class SeesawOptions(Options):
    restarts: Count | None = None
    """Random starts, for which steps is another name; 10 to 1,000 by the game."""
    scripted: bool = True
    """At the end, also start from each scripted strategy that fits, so as never to end below it."""
    stages: Count = 10
    """Points of the learning curve, each with a checkpoint."""
    sweeps: Count | None = None
    """The most rounds of best responses after any annealing; 100, or 300 with qubits."""
    tolerance: Share | None = None
    """A start has converged once a round gains less than this share of all that is at stake;
    1e-12, or 1e-9 with qubits."""
    annealing: Annotated[int, Field(ge=0)] = 16
    """Without qubits: rounds over which the noise and the boost fade."""
    noise: Weight = 0.2
    """Added to the values at first, in their standard deviations."""
    boost: Share = 1.0
    """How far towards perfect the boxes may be made at first."""


class Seesaw(StagedLearner):
    """Alternate exact best responses on a small game: a reference that knows the model."""

    name, version, learns_from, Options = "seesaw", 2, "model", SeesawOptions
    unit = "restarts"

    def __init__(
        self, config: GameConfig, options: SeesawOptions, steps: int | None, seed: int
    ) -> None:
        if steps and options.restarts:
            raise BadValueError("seesaw's steps are its restarts; give steps or restarts, not both")
        solver = QubitSolver if config.qubits else TreeSolver
        self._solver: QubitSolver | TreeSolver = solver(
            config, replace(options, restarts=steps or options.restarts)
        )
        self.config, self.options = config, self._solver.options
        self.steps = self.options.restarts
        self.stages = min(options.stages, self.steps)
        self.options = replace(self.options, stages=self.stages).idle(not config.boxes, "boost")
        self.options = self.options.idle(bool(config.qubits), "annealing", "noise")
        self._best: Team = self._solver.blank()
        self._best_reward = torch.tensor(-math.inf, dtype=torch.float64)

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        # It has no budget of games, but a random start on 4 × 4 takes up to half a minute.
        return {"options": {"restarts": 2}} if config.layout.cells >= 16 else {}

    def train_stage(self, stage: int, seed: int) -> None:
        solver, restarts = self._solver, len(range(stage, self.steps, self.stages))
        for start in range(0, restarts, solver.batch):
            self._offer(*solver.from_random(min(solver.batch, restarts - start)))
        if self.options.scripted and stage == self.stages - 1:
            for found in solver.from_scripted():
                self._offer(*found)

    def team(self) -> Team:
        return copy.deepcopy(self._best)

    def state(self) -> dict[str, Tensor]:
        return self._best.state_dict() | {"reward": self._best_reward}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self._best.load_state_dict({name: state[name] for name in self._best.state_dict()})
        self._best_reward = state["reward"]

    def _offer(self, team: Team, reward: Tensor) -> None:
        if reward > self._best_reward:
            self._best, self._best_reward = team, reward
