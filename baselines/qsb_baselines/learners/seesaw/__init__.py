"""The see-saw: the players take turns at the best response to each other, from many starts."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from qsb_baselines.learners.base import StagedLearner, refuse_questions
from qsb_baselines.learners.seesaw.qubits import qubit_solver
from qsb_baselines.learners.seesaw.solver import SeesawOptions, Solver
from qsb_baselines.learners.seesaw.trees import TreeSolver
from qsb_baselines.learners.teams import Team
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.refusals import BadValueError


class Seesaw(StagedLearner):
    """Alternate exact best responses on a small game: a reference that knows the model."""

    name, version, learns_from, Options = "seesaw", 2, "model", SeesawOptions
    label, coupling = "See-saw", "none"
    options: SeesawOptions
    unit = "restarts"

    def __init__(
        self, config: GameConfig, options: SeesawOptions, steps: int | None, seed: int
    ) -> None:
        refuse_questions(config, self.name)
        if steps and options.restarts:
            raise BadValueError("seesaw's steps are its restarts; give steps or restarts, not both")
        options = replace(options, restarts=steps or options.restarts)
        if not config.boxes:
            options = options.ignoring("boost")
        make_solver = qubit_solver if config.qubits else TreeSolver
        self._solver: Solver = make_solver(config, options)
        self.cut_into_stages(self._solver.options.restarts, 1, options.stages)
        self.config, self.options = config, replace(self._solver.options, stages=self.stages)
        self._best: Team = self._solver.blank()
        self._best_reward = torch.tensor(-math.inf, dtype=torch.float64)

    @classmethod
    def within(cls, config: GameConfig, games: int) -> dict[str, Any]:
        # It has no budget of games, but a random start on 4 × 4 takes up to half a minute.
        return {"options": {"restarts": 2}} if config.layout.cells >= 16 else {}

    def updates_after(self, stages: int) -> int:
        # Restarts that do not divide evenly go to the first stages.
        each, extra = divmod(self.updates, self.stages)
        return stages * each + min(stages, extra)

    def train_stage(self, stage: int, seed: int) -> None:
        solver, restarts = self._solver, self.steps_after(stage + 1) - self.steps_after(stage)
        for start in range(0, restarts, solver.batch):
            self._keep_if_best(*solver.from_random(min(solver.batch, restarts - start)))
        if self.options.scripted and stage == self.stages - 1:
            for found in solver.from_scripted():
                self._keep_if_best(*found)

    def team(self) -> Team:
        return copy.deepcopy(self._best)

    def state(self) -> dict[str, Tensor]:
        return self._best.state_dict() | {"reward": self._best_reward}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self._best.load_state_dict({name: state[name] for name in self._best.state_dict()})
        self._best_reward = state["reward"]

    def _keep_if_best(self, team: Team, reward: Tensor) -> None:
        if reward > self._best_reward:
            self._best, self._best_reward = team, reward
