"""Show a run's progress."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qsb_baselines.runs.training import OnPoint, Training
from qsb_pettingzoo.support.terminal import progress_bar


@contextlib.contextmanager
def progress() -> Iterator[OnPoint]:
    """Yield a listener that shows a bar from the first point on, so a refusal is a line alone."""
    bar: Any = None

    def show(training: Training) -> None:
        nonlocal bar
        learner, point = training.learner, training.metrics[-1]
        if bar is None:
            bar = stack.enter_context(progress_bar(learner.name, learner.steps, point["step"]))
        bar.set_postfix_str(f"win rate {point['win_rate']:.4f}", refresh=False)
        bar.update(min(point["step"], learner.steps or point["step"]) - bar.n)

    with contextlib.ExitStack() as stack:
        yield show


@contextlib.contextmanager
def tensorboard(folder: Path) -> Iterator[OnPoint]:
    """Yield a listener that logs the curve for TensorBoard."""
    from torch.utils.tensorboard import SummaryWriter

    writer = functools.cache(lambda: stack.enter_context(SummaryWriter(str(folder))))

    def log(training: Training) -> None:
        point = training.metrics[-1]
        for name in ("win_rate", "mean_reward"):
            writer().add_scalar(name, point[name], point["step"])
        writer().flush()

    with contextlib.ExitStack() as stack:
        yield log
