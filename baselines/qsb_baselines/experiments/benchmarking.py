"""Run a learner on the benchmark's tasks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qsb_baselines.experiments.grid import Grid, Planned
from qsb_baselines.experiments.leaderboard import run_row, standings, stored_runs
from qsb_baselines.experiments.leaderboard_files import write_leaderboard
from qsb_baselines.experiments.sweeping import run_grid
from qsb_baselines.learners.base import Learner
from qsb_baselines.learners.find import checked_options, find_learner
from qsb_baselines.learners.users import Function
from qsb_baselines.storage.job import Job
from qsb_baselines.storage.spellings import is_users, short_name
from qsb_baselines.storage.sweep_folder import SweepFolder
from qsb_baselines.training.record import Recording, with_declarations
from qsb_pettingzoo import tasks as all_tasks
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.flags import task_flags, task_name
from qsb_pettingzoo.support.checks import whole
from qsb_pettingzoo.support.refusals import BadValueError, refusal
from qsb_pettingzoo.theory.tasks import BUDGET


@dataclass(frozen=True)
class Outcome:
    """A learner's runs beside the stored ones, and what was written about them."""

    runs: pd.DataFrame
    tasks: list[str]
    failed: dict[str, str]
    files: list[str]


def benchmark(
    algo: str | Function,
    out: str | os.PathLike[str],
    tasks: Sequence[str] | None = None,
    seeds: int = 5,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> pd.DataFrame:
    """Sweep a learner over the benchmark. Run again, it does only what is missing.

    Its tables and its figure go to report/ in the folder. A run that fails is named on standard
    error, and leaves the learner unranked.

    Args:
        algo: As for `train`.
        out: The sweep folder.
        tasks: Names from `qsb_pettingzoo.tasks()`; by default all that the learner can play.
        seeds: Each task gets the seeds 0 to `seeds` − 1.
        options: Any of the learner's options, by name.
        workers, ray: As for `sweep`.

    Returns:
        The rows of `leaderboard()` over those tasks, with this learner's where `stored` is False.

    Raises:
        TypeError, ValueError: An argument is not allowed, or the learner cannot play a named task.
    """
    outcome = run_benchmark(algo, Path(out), tasks, seeds, options or {}, workers, ray)
    return standings(outcome.runs, outcome.tasks)


def leaderboard() -> pd.DataFrame:
    """Return the stored leaderboard, with a row for each track and built-in learner.

    `iqm`, `low`, `high` and `untrained` are scores, where 0 is a task's floor and 1 its reference.
    `rank` is missing where `note` gives a reason.
    """
    return standings(stored_runs(), all_tasks())


def run_benchmark(
    algo: str | Function,
    out: Path,
    tasks: Sequence[str] | None,
    seeds: int,
    options: Mapping[str, Any],
    workers: int | None,
    ray: str | None,
) -> Outcome:
    """Do the work of `benchmark`."""
    learner, count = find_learner(algo), whole("seeds", seeds, 1, 1000)
    given = checked_options(learner, options)
    plans = _plans(learner, [tasks] if isinstance(tasks, str) else tasks, given)
    jobs = [
        replace(planned, job=replace(planned.job, seed=seed))
        for planned in plans.values()
        for seed in range(count)
    ]
    done = run_grid(Grid(f"{learner.name} on the benchmark", jobs), out, workers, ray)
    label = " ".join([short_name(learner.name), *(f"{key}={at}" for key, at in given.items())])
    of_runs = zip(done["run"], done["status"], np.repeat(list(plans), count).tolist(), strict=True)
    rows = [
        run_row(with_declarations(SweepFolder(out).run(name).read(), learner), label, task)
        for name, status, task in of_runs
        if status != "failed"
    ]
    if len({row["version"] for row in rows}) > 1:
        raise BadValueError(f"{out} holds runs of several versions; choose a new folder")
    yours = {"stored": False, "complete": len(rows) == len(jobs)}
    runs = pd.DataFrame([*stored_runs().to_dict("records"), *(row | yours for row in rows)])
    # A track is judged whole unless tasks were named, even if the learner plays only a part of it.
    known = all_tasks()
    tracks = {known[name].config.sharing.track for name in plans}
    shown = [name for name in known if known[name].config.sharing.track in tracks]
    shown = shown if tasks is None else list(plans)
    failed = done[done["status"] == "failed"]
    errors = dict(zip(failed["run"], failed["error"], strict=True))
    return Outcome(runs, shown, errors, write_leaderboard(out / "report", runs, shown))


def _plans(
    learner: type[Learner], named: Sequence[str] | None, given: dict[str, Any]
) -> dict[str, Planned]:
    """The job for each task that was named, or else for each that the learner can play."""
    if named is None:
        named = [name for name in all_tasks() if _can_play(learner, name)]
    if not len(named):
        raise BadValueError(f"there is no task for {learner.name} to play")
    return {name: _plan(learner, name, given) for name in map(task_name, named)}


def _plan(learner: type[Learner], name: str, given: dict[str, Any]) -> Planned:
    config = all_tasks()[name].config
    with errors_named(f"the task {name}"):
        if config.sharing.track not in learner.plays:
            raise BadValueError(f"{learner.name} plays only {' and '.join(learner.plays)} tasks")
        job = Job(**task_flags(name) | learner.within(config, BUDGET), algo=learner.name)
        checked = Recording(learner, replace(job, options=job.options | given))
    return Planned(checked.job, learner, checked.options)


def _can_play(learner: type[Learner], name: str) -> bool:
    """A built-in learner is asked without options, so that a bad one drops no task in silence."""
    if is_users(learner.name):
        return all_tasks()[name].config.sharing.track in learner.plays
    try:
        _plan(learner, name, {})
    except ValueError as error:
        if refusal(error) is None:
            raise
        return False
    return True
