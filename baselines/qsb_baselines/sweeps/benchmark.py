"""Run a learner on the benchmark's tasks, and rank it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from qsb_baselines.learners.base import Learner
from qsb_baselines.learners.find import checked_options, find_learner
from qsb_baselines.learners.users import Function
from qsb_baselines.results.leaderboard.files import write_leaderboard
from qsb_baselines.results.leaderboard.folders import (
    rank_with_stored,
    read_submission,
    tasks_to_judge,
)
from qsb_baselines.results.leaderboard.ranking import Track, standings
from qsb_baselines.results.leaderboard.rows import BUDGETS, SEEDS
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.recording import Recording
from qsb_baselines.runs.spellings import is_users
from qsb_baselines.sweeps.grid import Grid, Planned
from qsb_baselines.sweeps.sweep import run_grid
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.flags import task_flags, task_name
from qsb_pettingzoo.support.checks import one_of, whole
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError, refusal
from qsb_pettingzoo.theory.tasks import every_task


@dataclass(frozen=True)
class Outcome:
    """A learner's standing among the stored ones, its failed runs, and the files about it."""

    tracks: list[Track]
    failed: dict[str, str]
    files: list[str]


def benchmark(
    algo: str | Function,
    out: str | os.PathLike[str],
    tasks: Sequence[str] | None = None,
    seeds: int = SEEDS,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    budget: str = "full",
) -> pd.DataFrame:
    """Sweep a learner over the benchmark. Run again, it does only what is missing.

    Its tables and its figure go to report/ in the folder. A run that fails is named on standard
    error, and leaves the learner unranked. Part of a track, or fewer than five seeds, is a trial.

    Args:
        algo: As for `train`.
        out: The sweep folder.
        tasks: Names of tasks of any track; by default all that the learner can play.
        seeds: Each task gets the seeds 0 to `seeds` − 1.
        options: Any of the learner's options, by name.
        workers, ray: As for `sweep`.
        budget: "full" for 2**22 games a run, or "small" for 2**16.

    Returns:
        The rows of `leaderboard` over those tasks, with this learner's where `stored` is False.

    Raises:
        TypeError, ValueError: An argument is not allowed, or the learner cannot play a named task.
    """
    outcome = run_benchmark(algo, Path(out), tasks, seeds, options or {}, workers, ray, budget)
    return standings(outcome.tracks)


def leaderboard(*folders: str | os.PathLike[str], budget: str = "full") -> pd.DataFrame:
    """Return the stored leaderboard with the methods in any benchmark folders.

    It imports no user's learner. If the folders have only some of a track's tasks, all learners
    are ranked on those alone, as a trial.

    Args:
        *folders: Folders that `benchmark` wrote at this budget.
        budget: "full" or "small".

    Returns:
        A row for each track and learner. `mean`, by which they are ranked, and `worst_task`, `iqm`
        and `untrained` are scores, where 0 is a task's floor and 1 its reference. `rank` is missing
        where `note` gives a reason. `trial` is empty, or says how many tasks and seeds there are.

    Raises:
        TypeError, ValueError: A folder has no finished runs of the benchmark at this budget.
    """
    return standings(rank_folders(folders, budget))


def rank_folders(folders: Sequence[str | os.PathLike[str]], budget: str) -> list[Track]:
    """Do the work of `leaderboard`."""
    one_of("budget", budget, BUDGETS)
    for folder in folders:
        if not isinstance(folder, str | os.PathLike):
            raise BadTypeError(f"give each benchmark folder as a path of its own, got {folder!r}")
    paths = {Path(folder).resolve(): Path(folder) for folder in folders}
    submissions = [read_submission(path, budget) for path in paths.values()]
    for each in submissions:
        if not each.rows:
            raise BadValueError(f"{each.path} holds no finished run")
    for each in submissions:
        for name, why in each.skipped.items():
            warnings.warn(f"{each.path} lacks the run {name}: {why}", stacklevel=1)
    return rank_with_stored(submissions, tasks_to_judge(submissions), budget)


def run_benchmark(
    algo: str | Function,
    out: Path,
    tasks: Sequence[str] | None,
    seeds: int,
    options: Mapping[str, Any],
    workers: int | None,
    ray: str | None,
    budget: str,
) -> Outcome:
    """Do the work of `benchmark`."""
    one_of("budget", budget, BUDGETS)
    learner, count = find_learner(algo), whole("seeds", seeds, 1, 1000)
    named = [tasks] if isinstance(tasks, str) else tasks
    plans = _plans(learner, named, checked_options(learner, options), BUDGETS[budget])
    jobs = [
        replace(planned, job=replace(planned.job, seed=seed))
        for planned in plans.values()
        for seed in range(count)
    ]
    # A track is judged whole unless tasks were named, even if the learner plays only a part of it.
    played = set(map(_track_of, plans))
    judged = [name for name in every_task() if _track_of(name) in played]
    judged = judged if named is None else list(plans)
    grid = Grid(f"{learner.name} on the benchmark", jobs, {"budget": budget, "tasks": judged})
    done = run_grid(grid, out, workers, ray)
    tracks = rank_with_stored([read_submission(out, budget)], judged, budget)
    failed = done[done["status"] == "failed"]
    errors = dict(zip(failed["run"], failed["error"], strict=True))
    return Outcome(tracks, errors, write_leaderboard(out / "report", tracks))


def _plans(
    learner: type[Learner], named: Sequence[str] | None, given: dict[str, Any], games: int
) -> dict[str, Planned]:
    """The job for each task that was named, or else for each that the learner can play."""
    if named is None:
        named = [name for name in every_task() if _can_play(learner, name, games)]
    if not len(named):
        raise BadValueError(f"there is no task for {learner.name} to play")
    return {name: _plan(learner, name, given, games) for name in map(task_name, named)}


def _plan(learner: type[Learner], name: str, given: dict[str, Any], games: int) -> Planned:
    with errors_named(f"the task {name}"):
        if (track := _track_of(name)) not in learner.plays:
            hint = f"; to play it, add {track!r} to its plays" if is_users(learner.name) else ""
            raise BadValueError(f"{learner.name} plays only {', '.join(learner.plays)} tasks{hint}")
        fitted = learner.within(every_task()[name].config, games)
        job = Job(**task_flags(name) | fitted, algo=learner.name)
        checked = Recording(learner, replace(job, options=job.options | given))
    return Planned(checked.job, learner, checked.options)


def _can_play(learner: type[Learner], name: str, games: int) -> bool:
    """A built-in learner is asked without options, so that a bad one drops no task in silence."""
    if is_users(learner.name):
        return _track_of(name) in learner.plays
    try:
        _plan(learner, name, {}, games)
    except ValueError as error:
        if refusal(error) is None:
            raise
        return False
    return True


def _track_of(name: str) -> str:
    return every_task()[name].config.sharing.track
