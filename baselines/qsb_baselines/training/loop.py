"""One run of any learner, from its first point to its score."""

import dataclasses
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from qsb_baselines.learners.base import Learner, StagedLearner
from qsb_baselines.storage.job import as_stored
from qsb_baselines.storage.run_folder import SCORES, Metrics
from qsb_baselines.training.isolation import isolated
from qsb_baselines.training.scores import as_result, quick_score
from qsb_pettingzoo import GameConfig, evaluate
from qsb_pettingzoo.game.policy import GamePolicy
from qsb_pettingzoo.protocols.tables import Protocol

OnPoint = Callable[["Training"], object]

_MODEL, _STAGE, _CURVE, _SCORE = range(4)  # each has its own stream, so the score's games are fresh


class Training:
    """A learner at work. Making one checks everything and writes nothing.

    Attributes:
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
        self.seed = seed
        self.metrics: Metrics = []
        self.policy: GamePolicy | None = None
        started, staged = time.perf_counter(), issubclass(kind, StagedLearner)
        with isolated(own := self._seed(_MODEL), staged):
            self.learner = kind(config, kind.Options(**options), steps, own if staged else seed)
        self.seconds = time.perf_counter() - started

    @property
    def options(self) -> dict[str, Any]:
        """Every option as it was resolved."""
        options = self.learner.options
        return {field.name: getattr(options, field.name) for field in dataclasses.fields(options)}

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
            score = evaluate(self.policy, seed=self._seed(_SCORE))
        return as_result(score) | {
            "algo": learner.name,
            "version": learner.version,
            "code": learner.code,
            "learns_from": learner.learns_from,
            "prior": learner.prior,
            "options": as_stored(self.options),
            "seed": self.seed,
            "untrained": self.metrics[0]["win_rate"],
            "games_consumed": learner.games,
            "steps": self.metrics[-1]["step"],
            "unit": learner.unit,
            "seconds": round(time.perf_counter() - started, 2),
        }

    def point(self) -> dict[str, float]:
        """A quick score of the players as they are now."""
        policy = self.learner.policy()
        deterministic = isinstance(self.learner, StagedLearner) or isinstance(policy, Protocol)
        score = quick_score(policy, self._seed(_CURVE), deterministic)
        return {name: getattr(score, name) for name in SCORES}

    def _seed(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=purpose).generate_state(1)[0])
