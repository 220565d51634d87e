"""One run of any learner, from its first point to its score."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from qsb_baselines.learners.frame import Learner
from qsb_baselines.learners.seeds import CURVE, MODEL, SCORE, STAGE, isolated, seed_for
from qsb_baselines.runs.folder import SCORES, Metrics, score_notes, untrained
from qsb_baselines.runs.job import Table, as_stored
from qsb_pettingzoo import GameConfig, evaluate
from qsb_pettingzoo.evaluation import thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.evaluation.score import quick_score
from qsb_pettingzoo.game.core import uncounted
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.terminal import progress_bar

OnPoint = Callable[["Training"], object]

_CALLS_BETWEEN = 8


class Training:
    """A learner at work. Making one checks everything and writes nothing.

    Attributes:
        options: Every option as the learner resolved it, in values that JSON can hold.
        metrics: The learning curve so far.
        seconds: The time that it has taken.
        games_before: The games before a checkpoint from which it went on, if they are known.
        stores_points: Whether the players of every point are wanted, and not only the last ones.
    """

    stores_points = False

    def __init__(
        self,
        kind: type[Learner],
        config: GameConfig,
        seed: int,
        steps: int | None,
        chosen: Table,
        earlier: Table | None = None,
    ) -> None:
        """`earlier` has the options with which the run began, in place of today's defaults."""
        started = time.perf_counter()
        self.seed = seed
        with isolated(seed_for(seed, MODEL), kind.usual_settings):
            self.learner = kind(config, kind.typed_options(earlier) | chosen, steps)
        self._declared = self.learner.declared(chosen)
        self.options: Table = as_stored(self.learner.resolved_options())
        self.metrics: Metrics = []
        self.games_before: int | None = 0
        self.seconds = time.perf_counter() - started

    def run(self, *listeners: OnPoint) -> Table:
        """Train to the end, telling the listeners of each point, and return the result."""
        learner = self.learner
        started = time.perf_counter() - self.seconds
        with isolated(seed_for(self.seed, STAGE, 0), learner.usual_settings):
            points = learner.points(len(self.metrics), self.seed)
            with contextlib.closing(points):  # A learner must stop counting if its run fails.
                for step in points:
                    before = self.games_before
                    games = None if before is None else before + learner.games
                    if self.stores_points:
                        learner.players()
                    score = self.quick_score()
                    point = {name: getattr(score, name) for name in SCORES}
                    self.metrics.append({"step": step, **point, "games": games})
                    self.seconds = time.perf_counter() - started
                    for listener in listeners:
                        listener(self)
            learner.players()  # Once they are fixed, they score faster than a user's network.
            with uncounted():
                score = evaluate(learner.policy(), seed=seed_for(self.seed, SCORE))
        last = self.metrics[-1]
        if not self.ends_at(score):
            raise BadValueError(
                f"{learner.name} changed its policy after its last yield, from a win rate of "
                f"{last['win_rate']:.4f} to {score.win_rate:.4f}; end it with a yield of the final "
                "policy"
            )
        return score_notes(score) | {
            "algo": learner.name,
            **self._declared,
            "options": self.options,
            "seed": self.seed,
            "untrained": untrained(self.metrics),
            "games_consumed": last["games"],
            "games_counted": last["games"] if learner.counted is None else learner.counted,
            "steps": last["step"],
            "seconds": round(time.perf_counter() - started, 2),
        }

    def quick_score(self) -> Evaluation:
        """A score of the players as they are now, on the same games at every point."""
        # The first and the final score get the whole check of the policy, and these a short one.
        calls = _CALLS_BETWEEN if self.metrics else thresholds.CALLS
        seed = seed_for(self.seed, CURVE)
        examiner = Examiner(self.learner.policy(), self.learner.config, seed, calls)
        with uncounted():
            return quick_score(examiner)

    def ends_at(self, score: Evaluation) -> bool:
        """Whether the curve ends at this score, as far as their two intervals can tell."""
        last = self.metrics[-1]
        widths = last["high"] - last["low"] + score.high - score.low
        return bool(abs(last["win_rate"] - score.win_rate) <= widths + 1e-6)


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
