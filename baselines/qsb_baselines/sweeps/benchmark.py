"""Run a learner on the benchmark's tasks, and rank it."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from qsb_baselines.learners import find_learner, importable
from qsb_baselines.learners.frame import Learner
from qsb_baselines.learners.users import Function
from qsb_baselines.results.frame import find_runs, plain_text
from qsb_baselines.results.leaderboard import write_leaderboard
from qsb_baselines.results.ranking import (
    SEEDS,
    TOLERANCE,
    Track,
    rank,
    standings,
    stored_runs,
)
from qsb_baselines.runs.job import Job, Settings, Table, as_stored, short_name
from qsb_baselines.runs.recording import Recording
from qsb_baselines.runs.sweep_folder import Manifest, SweepFolder
from qsb_baselines.sweeps.sweep import FRESH, locked
from qsb_baselines.sweeps.workers import Workers
from qsb_pettingzoo.game.names import task_name, task_of
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.flags import task_flags
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, check_int, one_of
from qsb_pettingzoo.theory.tasks import BUDGETS, TRACKS
from qsb_pettingzoo.theory.tasks import tasks as all_tasks


def benchmark(
    algo: str | Function,
    out: str | os.PathLike[str],
    tasks: Sequence[str] | None = None,
    seeds: int = SEEDS,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    budget: str = "full",
    *,
    label: str | None = None,
    resume: bool = False,
    fresh: bool = False,
) -> pd.DataFrame:
    """Sweep a learner over the benchmark. Run again, it does only what is missing.

    A folder holds one entry: one learner, version, set of options and budget. A later call may add
    tasks or seeds, and takes none away. The tables and the figure go to report/ in the folder.

    A run that fails is named on standard error, and leaves the learner unranked on that track.
    Part of a track, or fewer than five seeds, is a trial.

    Args:
        algo: As for `train`.
        out: The benchmark folder.
        tasks: Names of tasks of any track; by default all that the learner can play.
        seeds: Each task gets the seeds 0 to `seeds` − 1.
        options: Any of the learner's options, by name.
        budget: "full" for 2**22 games a run, or "small" for 2**16.
        label: What tables and figures call the entry; by default its learner's label and options.
        workers, ray, resume, fresh: As for `sweep`.

    Returns:
        The rows of `leaderboard` over the folder's tasks, with its own where `stored` is False.

    Raises:
        TypeError, ValueError: An argument is not allowed, the learner cannot play a named task,
            the folder holds another entry, or `sweep` would refuse it.
    """
    entrant = Entrant(find_learner(algo), options, budget, label)
    tracks, _ = entrant.run(Path(out), tasks, seeds, Workers(workers, ray), resume, fresh)
    return standings(tracks)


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


class Entrant:
    """A learner with its options, at one budget."""

    def __init__(
        self,
        learner: type[Learner],
        options: Mapping[str, Any] | None,
        budget: str,
        label: str | None = None,
    ) -> None:
        one_of("budget", budget, BUDGETS)
        if not isinstance(label, str | None):
            raise BadTypeError(f"label must be text, got {label!r}")
        self.learner = learner
        self.options = learner.typed_options(options)
        self.budget = budget
        self.label = label

    def job(self, task: str) -> Job:
        """Its job on a task; ValueError if it cannot play that."""
        learner = self.learner
        options = self.options
        track = all_tasks()[task].track
        with errors_named(f"the task {task}"):
            if track not in learner.plays:
                raise BadValueError(
                    f"{learner.name} plays only {', '.join(learner.plays)} tasks; to play it, add "
                    f"{track!r} to its plays"
                )
            steps, fitted = learner.fit_budget(all_tasks()[task].config, self.budget, options)
            settings = Settings(**task_flags(task), steps=steps or None, options=fitted | options)
            return Recording(learner, settings).job

    def run(
        self,
        out: Path,
        named: Sequence[str] | None,
        seeds: int,
        pool: Workers,
        resume: bool,
        fresh: bool,
    ) -> tuple[list[Track], dict[str, str]]:
        """Do the work of `benchmark`, and return the standings and the errors by run."""
        seeds = check_int("seeds", seeds, 1, 1000)
        if named is None:
            played = [name for name, task in all_tasks().items() if self.learner.can_play(task)]
            # A track is judged whole, even if the learner plays only a part of it.
            judged = {name for task in played for name in all_tasks(all_tasks()[task].track)}
        else:
            played = list(map(task_name, [named] if isinstance(named, str) else named))
            judged = set(played)
        if not played:
            raise BadValueError(f"there is no task for {self.learner.name} to play")
        job_on = cache(self.job)
        jobs = [
            job_on(task).with_seed(seed) for task in dict.fromkeys(played) for seed in range(seeds)
        ]

        name = self.learner.name
        learners = {name: self.learner}
        with locked(out, learners, resume, fresh) as held:
            kept = [run for run in held.manifest.runs if run in held.runs]
            if kept and held.folder.manifest.exists() and not held.manifest.benchmark:
                raise BadValueError(f"{out} holds a sweep's runs; use another folder, or {FRESH}")
            note: Table = {"budget": self.budget, "tasks": [], "seeds": {}, "label": None}
            if kept and held.manifest.benchmark:
                note = held.manifest.benchmark
            for job in (held.runs[run].job for run in kept):
                is_its = job.settings.algo == name and note["budget"] == self.budget
                if not (
                    is_its and job.key() == job_on(_task(job)).with_seed(job.settings.seed).key()
                ):
                    raise BadValueError(
                        f"{out} holds runs of another learner, version, options or budget; choose "
                        f"another folder, or give {FRESH}"
                    )
            note["tasks"] = sorted(judged.union(note["tasks"]))
            note["seeds"] |= {task: max(seeds, note["seeds"].get(task, 0)) for task in played}
            note["label"] = self.label or note["label"]
            runs = list(dict.fromkeys([*kept, *map(held.name_of, jobs)]))
            labels = {name: note["label"] or self.learner.label}
            held.folder.write_manifest(Manifest(f"{name} on the benchmark", runs, labels, note))
            failed = held.train(jobs, learners, pool)
        own, names = _submission(out, self.budget)
        tracks = _rank([] if own.empty else [own], names, self.budget)
        write_leaderboard(out / "report", tracks)
        return tracks, failed


def _task(job: Job) -> str:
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
        runs, names = _submission(Path(folder), budget)
        if runs.empty:
            raise BadValueError(f"{folder} holds no finished run")
        submissions[Path(folder).resolve()] = runs
        asked |= names
    # On a track that no folder plays, the stored runs stand on all of its tasks.
    unplayed = filter(asked.isdisjoint, map(all_tasks, TRACKS))
    return _rank(list(submissions.values()), asked.union(*unplayed), budget)


def entry_runs(runs: pd.DataFrame, budget: str) -> pd.DataFrame:
    """One learner's runs, from `find_runs`, with the columns of the stored leaderboard."""
    algo = runs["algo"].iloc[0]
    if runs["version"].nunique() > 1:
        raise BadValueError(f"there are runs of several versions of {algo}; choose a new folder")
    chosen = _chosen_options(list(runs["job"]), budget).items()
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
        task=runs["job"].map(_task),
        counted=runs["games_counted"].astype(float).ge(least),
    )


def _chosen_options(jobs: list[Job], budget: str) -> Table:
    """The options that all jobs were given, but for those that only fit a run to the budget."""
    fitted: list[Table] = [{}]
    if learner := importable(jobs[0].settings.algo):
        games = {job.settings.training_game for job in jobs}
        given = jobs[0].settings.options
        fitted = [as_stored(learner.fit_budget(game, budget, given)[1]) for game in games]
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in jobs[0].settings.options.items()
        if all(job.settings.options.get(name) == value for job in jobs)
        and any(options.get(name) != value for options in fitted)
    }


def _submission(path: Path, budget: str) -> tuple[pd.DataFrame, set[str]]:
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
        runs = entry_runs(runs, budget).assign(stored=False, folder=str(path))
    if note["label"]:
        runs["label"] = plain_text(note["label"])
    asked = runs["task"].map(note["seeds"]).fillna(0)
    runs["complete"] = runs["seed"].lt(asked).groupby(runs["task"]).transform("sum") >= asked
    return runs, {*note["tasks"], *runs["task"]}


def _rank(submissions: list[pd.DataFrame], names: set[str], budget: str) -> list[Track]:
    """The standings of the stored runs and of the submissions, on the tasks with these names."""
    runs = pd.concat([stored_runs(budget), *submissions], join="inner", ignore_index=True)
    # Methods with the same label are told apart by their folders.
    shared = runs.groupby("label")["folder"].transform("nunique").gt(1) & ~runs["stored"]
    runs.loc[shared, "label"] += " [" + runs["folder"].map(plain_text) + "]"
    return rank(runs, names, budget)
