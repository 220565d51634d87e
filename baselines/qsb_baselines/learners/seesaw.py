"""The see-saw: the players take turns at the best response to each other, from many starts.

A solver for each kind of game makes those responses. It takes up to `batch` random starts at once,
and returns the best players that it finds with their expected reward.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from qsb_baselines.learners.frame import StagedLearner, Team, refuse_questions
from qsb_baselines.learners.options import Values
from qsb_baselines.learners.seesaw_model import SeesawOptions
from qsb_baselines.learners.seesaw_qubits import QubitSolver
from qsb_baselines.learners.seesaw_trees import TreeSolver
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.support.checks import BadValueError


class Seesaw(StagedLearner):
    """Alternate exact best responses on a small game: a reference that knows the model."""

    name = "seesaw"
    version = 2
    label = "See-saw"
    learns_from = "model"
    coupling = "none"
    division = "wired"
    unit = "restarts"
    Options = SeesawOptions
    options: SeesawOptions
    solver: TreeSolver | QubitSolver

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        refuse_questions(config, self.name)
        if steps:
            given = {"restarts": steps} | given
            if given["restarts"] != steps:
                raise BadValueError(
                    "seesaw's steps are its restarts; give steps or restarts, not both"
                )
        self.solver = QubitSolver(config, given) if config.qubits else TreeSolver(config, given)
        options = self.solver.options
        if not config.boxes:
            options.reset("boost")
        self.set_up(config, options, options.restarts, 1)
        self._best: Team = self.solver.blank()
        self._best_reward = torch.tensor(-math.inf, dtype=torch.float64)

    @classmethod
    def fit_budget(cls, config: GameConfig, budget: str, given: Values) -> tuple[int, Values]:
        # It has no budget of games, but a random start on 4 × 4 takes up to half a minute.
        return 0, {"restarts": 2} if config.cells >= 16 else {}

    def given(self) -> dict[str, str]:
        words = "also starts from the scripted strategies"
        return {"scripted starts": words} if self.options.scripted else {}

    def updates_after(self, stages: int) -> int:
        # Restarts that do not divide evenly go to the first stages.
        each, extra = divmod(self.updates, self.options.stages)
        return stages * each + min(stages, extra)

    def train_stage(self, stage: int, seed: int) -> None:
        restarts = self.steps_after(stage + 1) - self.steps_after(stage)
        for start in range(0, restarts, self.solver.batch):
            self._keep_if_best(*self.solver.from_random(min(self.solver.batch, restarts - start)))
        if self.options.scripted and stage == self.options.stages - 1:
            for found in self.solver.from_scripted():
                self._keep_if_best(*found)

    def team(self) -> Team:
        return self._best

    def state(self) -> dict[str, Tensor]:
        return self._best.state_dict() | {"reward": self._best_reward}

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        self._best.load_state_dict({name: state[name] for name in self._best.state_dict()})
        self._best_reward = state["reward"]

    def _keep_if_best(self, team: Team, reward: Tensor) -> None:
        if reward > self._best_reward:
            self._best = team
            self._best_reward = reward
