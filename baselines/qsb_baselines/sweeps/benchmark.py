"""Run a learner on the benchmark's tasks, and rank it."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from qsb_baselines.learners import find_learner
from qsb_baselines.learners.frame import Learner
from qsb_baselines.learners.users import Function
from qsb_baselines.results.leaderboard import write_leaderboard
from qsb_baselines.results.ranking import (
    SEEDS,
    Track,
    standings,
)
from qsb_baselines.results.submissions import chosen_options, ranked, submission, task_played
from qsb_baselines.runs.job import Job, Settings, Table
from qsb_baselines.runs.recording import Recording
from qsb_baselines.runs.sweep_folder import Manifest
from qsb_baselines.sweeps.sweep import FRESH, locked
from qsb_baselines.sweeps.workers import Workers
from qsb_pettingzoo.game.names import task_name
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.settings.flags import task_flags
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, check_int, one_of
from qsb_pettingzoo.theory.tasks import BUDGETS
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
                    is_its
                    and job.key() == job_on(task_played(job)).with_seed(job.settings.seed).key()
                ):
                    raise BadValueError(
                        f"{out} holds runs of another learner, version, options or budget; give "
                        f"the options in their config.toml, another folder, or {FRESH}"
                    )
            note["tasks"] = sorted(judged.union(note["tasks"]))
            note["seeds"] |= {task: max(seeds, note["seeds"].get(task, 0)) for task in played}
            note["label"] = self.label or note["label"]
            # With these stored, the leaderboard need not import the learner to name the entry.
            note["options"] = chosen_options(
                [held.runs[run].job for run in kept] + jobs, self.budget
            )
            runs = list(dict.fromkeys([*kept, *map(held.name_of, jobs)]))
            labels = {name: note["label"] or self.learner.label}
            held.folder.write_manifest(Manifest(f"{name} on the benchmark", runs, labels, note))
            failed = held.train(jobs, learners, pool)
        own, names = submission(out, self.budget)
        tracks = ranked([] if own.empty else [own], names, self.budget)
        write_leaderboard(out / "report", tracks)
        return tracks, failed
