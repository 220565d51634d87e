"""One run of any learner, from its first point to its score."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from qsb_baselines.learners.base import Learner, StagedLearner
from qsb_baselines.learners.find import declarations
from qsb_baselines.learners.users import UsersLearner
from qsb_baselines.runs.folder import SCORES, Metrics
from qsb_baselines.runs.isolation import isolated
from qsb_baselines.runs.job import as_stored
from qsb_baselines.runs.scores import as_result
from qsb_pettingzoo import GameConfig, evaluate
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.score import quick_score
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.protocols.tables import Protocol
from qsb_pettingzoo.support.refusals import BadValueError

OnPoint = Callable[["Training"], object]

# Each purpose has its own random stream, so that the final score is from unseen games.
_MODEL, _STAGE, _CURVE, _SCORE = range(4)


class Training:
    """A learner at work. Making one checks everything and writes nothing.

    Attributes:
        options: Every option as the learner resolved it, in values that JSON can hold.
        version: The version of the learner with which the run began.
        metrics: The learning curve so far.
        seconds: The time that it has taken.
        policy: The players, once `run` has ended.
    """

    def __init__(
        self,
        kind: type[Learner],
        config: GameConfig,
        seed: int,
        steps: int | None,
        options: Mapping[str, Any],
    ) -> None:
        self.seed, self.version = seed, kind.version
        self.metrics: Metrics = []
        self.policy: GamePolicy | None = None
        self._build(kind, config, steps, options)

    def _build(
        self, kind: type[Learner], config: GameConfig, steps: int | None, options: Mapping[str, Any]
    ) -> None:
        started, staged = time.perf_counter(), issubclass(kind, StagedLearner)
        with isolated(own := self._seed(_MODEL), staged):
            self.learner = kind(
                config, kind.Options(**options), steps, own if staged else self.seed
            )
        self.seconds = time.perf_counter() - started
        # This copy is made now, since a user's learner may change a list that it is given.
        resolved = self.learner.options
        names = [field.name for field in dataclasses.fields(resolved)]
        self.options: dict[str, Any] = as_stored({name: getattr(resolved, name) for name in names})

    def run(self, *listeners: OnPoint) -> dict[str, Any]:
        """Train to the end, telling the listeners of each point, and return the result."""
        learner, started = self.learner, time.perf_counter() - self.seconds
        with isolated(self._seed(_STAGE, 0), isinstance(learner, StagedLearner)):
            for step in learner.points(len(self.metrics), partial(self._seed, _STAGE)):
                self.metrics.append({"step": step, **self.point(), "games": learner.games})
                self.seconds = time.perf_counter() - started
                for listener in listeners:
                    listener(self)
            self.policy = learner.policy()
            if not self._policy_is_fixed():
                self._check_last_yield()
            score = evaluate(self.policy, seed=self._seed(_SCORE))
        return as_result(score) | {
            "algo": learner.name,
            "version": self.version,
            "code": None,  # It is kept for programs that read this key.
            **declarations(type(learner)),
            "options": self.options,
            "seed": self.seed,
            "untrained": self.metrics[0]["win_rate"],
            "games_consumed": learner.games,
            "games_counted": learner.counted
            if isinstance(learner, UsersLearner)
            else learner.games,
            "steps": self.metrics[-1]["step"],
            "unit": learner.unit,
            "seconds": round(time.perf_counter() - started, 2),
        }

    def point(self) -> dict[str, float]:
        """A quick score of the players as they are now."""
        examiner = Examiner(self.learner.policy(), self.learner.config, self._seed(_CURVE))
        score = quick_score(examiner, self._policy_is_fixed())
        return {name: getattr(score, name) for name in SCORES}

    def _policy_is_fixed(self) -> bool:
        """Whether the policy is a deterministic copy, and not a user's own function."""
        learner = self.learner
        return isinstance(learner, StagedLearner) or isinstance(learner.policy(), Protocol)

    def _near_last_point(self, now: dict[str, float]) -> bool:
        """Whether a score differs from the curve's last one by no more than sampling explains."""
        last = self.metrics[-1]
        margin = 2 * (last["high"] - last["low"]) + 1e-9
        return math.isclose(last["win_rate"], now["win_rate"], abs_tol=margin)

    def _check_last_yield(self) -> None:
        """Refuse to score a user's policy that has changed since the last point of the curve."""
        was, now = self.metrics[-1]["win_rate"], self.point()
        # The games are the same each time, so only a random policy may get another score.
        if now["win_rate"] != was and (self.point() == now or not self._near_last_point(now)):
            raise BadValueError(
                f"{self.learner.name} changed its policy after its last yield, from a win rate of "
                f"{was:.4f} to {now['win_rate']:.4f}; end it with a yield of the final policy"
            )

    def _seed(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=purpose).generate_state(1)[0])
