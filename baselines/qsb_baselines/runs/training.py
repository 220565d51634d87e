"""One run of any learner, from its first point to its score."""

import contextlib
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from qsb_baselines.learners.frame import Learner, StagedLearner, seed_globally
from qsb_baselines.runs.folder import SCORES, Metrics, score_notes, untrained
from qsb_baselines.runs.job import Table, as_stored
from qsb_pettingzoo import GameConfig, evaluate
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.score import quick_score
from qsb_pettingzoo.game.core import uncounted
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.terminal import progress_bar

OnPoint = Callable[["Training"], object]

# Each purpose has its own random stream, so that the final score is from unseen games.
_MODEL, _STAGE, _CURVE, _SCORE = range(4)


class Training:
    """A learner at work. Making one checks everything and writes nothing.

    Attributes:
        options: Every option as the learner resolved it, in values that JSON can hold.
        metrics: The learning curve so far.
        seconds: The time that it has taken.
        games_before: The games before a checkpoint from which it went on, if they are known.
    """

    def __init__(
        self, kind: type[Learner], config: GameConfig, seed: int, steps: int | None, given: Table
    ) -> None:
        started = time.perf_counter()
        self.seed = seed
        self._built_in = issubclass(kind, StagedLearner)
        with isolated(self._seed(_MODEL), self._built_in):
            self.learner = kind(
                config, given, steps, self._seed(_MODEL) if self._built_in else seed
            )
        self.options: Table = as_stored(self.learner.resolved_options())
        self.metrics: Metrics = []
        self.games_before: int | None = 0
        self.seconds = time.perf_counter() - started

    def run(self, *listeners: OnPoint) -> Table:
        """Train to the end, telling the listeners of each point, and return the result."""
        learner = self.learner
        started = time.perf_counter() - self.seconds
        with isolated(self._seed(_STAGE, 0), self._built_in):
            points = learner.points(len(self.metrics), partial(self._seed, _STAGE))
            with contextlib.closing(points):  # A learner must stop counting if its run fails.
                for step in points:
                    before = self.games_before
                    games = None if before is None else before + learner.games
                    self.metrics.append({"step": step, **self.point(), "games": games})
                    self.seconds = time.perf_counter() - started
                    for listener in listeners:
                        listener(self)
            if not (self._built_in or self.fits_last_point()):
                raise BadValueError(
                    f"{learner.name} changed its policy after its last yield, from a win rate of "
                    f"{self.metrics[-1]['win_rate']:.4f} to {self.point()['win_rate']:.4f}; end it "
                    "with a yield of the final policy"
                )
            with uncounted():
                score = evaluate(learner.policy(), seed=self._seed(_SCORE))
        last = self.metrics[-1]
        declared = "label", "learns_from", "coupling", "division", "prior", "source_hash", "unit"
        return score_notes(score) | {
            "algo": learner.name,
            **{name: getattr(learner, name) for name in declared},
            "options": self.options,
            "seed": self.seed,
            "untrained": untrained(self.metrics),
            "games_consumed": last["games"],
            "games_counted": getattr(learner, "counted", last["games"]),
            "steps": last["step"],
            "seconds": round(time.perf_counter() - started, 2),
        }

    def point(self) -> dict[str, float]:
        """A quick score of the players as they are now."""
        learner = self.learner
        examiner = Examiner(learner.policy(), learner.config, self._seed(_CURVE))
        with uncounted():
            score = quick_score(examiner)
        return {name: getattr(score, name) for name in SCORES}

    def fits_last_point(self) -> bool:
        """Whether the players still score what the curve says."""
        last = self.metrics[-1]
        now = self.point()
        # The games are the same each time, so only a random policy may get another score.
        margin = 0 if self.point() == now and not self._built_in else last["high"] - last["low"]
        return math.isclose(last["win_rate"], now["win_rate"], abs_tol=2 * margin + 1e-6)

    def _seed(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=purpose).generate_state(1)[0])


@contextlib.contextmanager
def progress() -> Iterator[OnPoint]:
    """Yield a listener that shows a bar from the first point on, so a refusal is a line alone."""
    bar: Any = None

    def show(training: Training) -> None:
        nonlocal bar
        learner = training.learner
        point = training.metrics[-1]
        if bar is None:
            bar = stack.enter_context(progress_bar(learner.name, learner.steps, point["step"]))
        bar.set_postfix_str(f"win rate {point['win_rate']:.4f}", refresh=False)
        bar.update(min(point["step"], learner.steps or point["step"]) - bar.n)

    with contextlib.ExitStack() as stack:
        yield show


_ONE_AT_A_TIME = threading.RLock()


@contextlib.contextmanager
def isolated(seed: int, built_in: bool = True) -> Iterator[None]:
    """Seed the global generators and use one thread, and give the caller's state back afterwards.

    SB3 and most learners of a user's can only draw from the global generators, so threads take
    turns here. With one thread, sums do not depend on the number of cores. A built-in learner also
    gets torch's usual settings: float32 on the CPU, with gradients. A user's keeps the caller's,
    which may have been set for it.
    """
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        # A built-in learner runs on the CPU, so it leaves the generators of GPUs alone.
        gpus = [] if built_in else list(range(torch.cuda.device_count()))
        stack.enter_context(torch.random.fork_rng(gpus, device_type="cuda"))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        seed_globally(seed)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        torch.set_num_threads(1)
        if not built_in:
            yield
            return
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.autocast("cpu", enabled=False))
        if torch.get_default_device().type != "cpu":  # This context slows every call to torch.
            stack.enter_context(torch.device("cpu"))
        yield
