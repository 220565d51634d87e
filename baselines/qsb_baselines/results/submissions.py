"""Benchmark folders as entries, and their ranks beside the stored ones."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from qsb_baselines.learners import importable
from qsb_baselines.results.frame import find_runs, plain_text
from qsb_baselines.results.ranking import SEEDS, TOLERANCE, Track, rank, standings, stored_runs
from qsb_baselines.runs.job import Job, Table, as_stored, short_name
from qsb_baselines.runs.sweep_folder import SweepFolder
from qsb_pettingzoo.game.names import task_of
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, one_of
from qsb_pettingzoo.theory.tasks import BUDGETS, TRACKS
from qsb_pettingzoo.theory.tasks import tasks as all_tasks


def leaderboard(*folders: str | os.PathLike[str], budget: str = "full") -> pd.DataFrame:
    """Return the stored leaderboard with the methods in any benchmark folders.

    It imports no user's learner. If the folders have only some of a track's tasks, all learners
    are ranked on those alone, as a trial.

    Args:
        *folders: Folders that `benchmark` wrote at this budget.
        budget: "full" or "small".

    Returns:
        A row for each track and learner, with the columns below. In a score, 0 is a task's floor
        and 1 its reference.

        - `track`, `budget`, `division`, `rank`: where it stands. `note` says why a rank is missing.
        - `independent`: whether it is general, learns from rewards and shares at most weights.
          `independent_rank` is its rank among those that do.
        - `learner`, `label`, `version`, and `stored` if the row ships with the package.
        - `mean`, by which it is ranked: the mean over tasks of each task's mean score. `mean_low`
          and `mean_high` are Welch's 95% interval, and `worst_task` is the lowest of those means.
          `untrained` is `mean` before training.
        - `iqm`, `low`, `high`: the interquartile mean of all runs as one sample, which can hide a
          whole task.
        - `advantage`: with boxes or qubits, `mean` with each task's classical optimum as its floor.
        - `learns_from`, `coupling`, `given`: what it may see, and what is built in.
        - `games`: the most that a run took, and `counted` if our engines saw 99% of every run's.
        - `seeds`: the fewest on a task. `trial` is empty, or gives the numbers of tasks and seeds.

    Raises:
        TypeError, ValueError: A folder has no finished runs of the benchmark at this budget.
    """
    return standings(rank_folders(folders, budget))


def task_played(job: Job) -> str:
    """The name of the task that a job plays."""
    if (name := task_of(job.settings.training_game)) is None:
        raise BadValueError("the folder holds a run that is not on a task of the benchmark")
    return name


def rank_folders(folders: Sequence[str | os.PathLike[str]], budget: str) -> list[Track]:
    """Do the work of `leaderboard`."""
    one_of("budget", budget, BUDGETS)
    submissions = {}
    asked: set[str] = set()
    for folder in folders:
        if not isinstance(folder, str | os.PathLike):
            raise BadTypeError(f"give each benchmark folder as a path of its own, got {folder!r}")
        runs, names = submission(Path(folder), budget)
        if runs.empty:
            raise BadValueError(f"{folder} holds no finished run")
        submissions[Path(folder).resolve()] = runs
        asked |= names
    # On a track that no folder plays, the stored runs stand on all of its tasks.
    unplayed = filter(asked.isdisjoint, map(all_tasks, TRACKS))
    return ranked(list(submissions.values()), asked.union(*unplayed), budget)


def entry_runs(runs: pd.DataFrame, budget: str, options: Table | None = None) -> pd.DataFrame:
    """One learner's runs, from `find_runs`, with the columns of the stored leaderboard.

    `options` are the `chosen_options`, if the folder has stored them.
    """
    algo = runs["algo"].iloc[0]
    if runs["version"].nunique() > 1:
        raise BadValueError(f"there are runs of several versions of {algo}; choose a new folder")
    if options is None:
        options = chosen_options(list(runs["job"]), budget)
    chosen = [(key, tuple(at) if isinstance(at, list) else at) for key, at in options.items()]
    label = runs["label"].replace(algo, short_name(algo)).iloc[0]
    # Our engines must have seen nearly all games, and more than a token few but for a solver.
    fewest = TOLERANCE * BUDGETS[budget] * runs["learns_from"].ne("model")
    least = ((1 - TOLERANCE) * runs["games"]).clip(fewest)
    return runs.assign(
        learner=plain_text(" ".join([short_name(algo), *(f"{key}={at}" for key, at in chosen)])),
        label=plain_text(
            ", ".join([label, *(f"{key.replace('_', ' ')} = {at}" for key, at in chosen)])
        ),
        budget=budget,
        task=runs["job"].map(task_played),
        counted=runs["games_counted"].astype(float).ge(least),
    )


def chosen_options(jobs: list[Job], budget: str) -> Table:
    """The options that all jobs were given, but for those that only fit a run to the budget."""
    fitted: list[Table] = [{}]
    if learner := importable(jobs[0].settings.algo):
        games = {job.settings.training_game for job in jobs}
        given = jobs[0].settings.options
        fitted = [as_stored(learner.fit_budget(game, budget, given)[1]) for game in games]
    return {
        name: value
        for name, value in jobs[0].settings.options.items()
        if all(job.settings.options.get(name) == value for job in jobs)
        and any(options.get(name) != value for options in fitted)
    }


def submission(path: Path, budget: str) -> tuple[pd.DataFrame, set[str]]:
    """The runs of a benchmark folder for `rank`, and the tasks on which they are judged."""
    folder = SweepFolder(path)
    note = folder.read_manifest().benchmark if folder.manifest.exists() else None
    if note is None:
        raise BadValueError(
            f"{path} is not a benchmark folder; only `benchmark` fixes the seeds and the budget"
        )
    if note["budget"] != budget:
        raise BadValueError(
            f"{path} was run at the {note['budget']} budget, not the {budget} one; pass "
            f"--budget {note['budget']}, or budget={note['budget']!r} in Python"
        )
    found = find_runs(path)
    found.warn()
    # A sweep whose manifest was lost may have left runs on its tuning seeds.
    runs = found.runs
    if not runs.empty:
        runs = runs[runs["seed"] < max(SEEDS, *note["seeds"].values())]
    if runs.empty:
        return runs, set(note["tasks"])
    with errors_named(path):
        runs = entry_runs(runs, budget, note.get("options")).assign(stored=False, folder=str(path))
    if note["label"]:
        runs["label"] = plain_text(note["label"])
    asked = runs["task"].map(note["seeds"]).fillna(0)
    runs["complete"] = runs["seed"].lt(asked).groupby(runs["task"]).transform("sum") >= asked
    return runs, {*note["tasks"], *runs["task"]}


def ranked(submissions: list[pd.DataFrame], names: set[str], budget: str) -> list[Track]:
    """The standings of the stored runs and of the submissions, on the tasks with these names."""
    runs = pd.concat([stored_runs(budget), *submissions], join="inner", ignore_index=True)
    # Methods with the same label are told apart by their folders.
    shared = runs.groupby("label")["folder"].transform("nunique").gt(1) & ~runs["stored"]
    runs.loc[shared, "label"] += " [" + runs["folder"].map(plain_text) + "]"
    return rank(runs, names, budget)
