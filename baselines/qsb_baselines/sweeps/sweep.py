"""Train whatever a sweep's folder lacks."""

import contextlib
import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from qsb_baselines.results.frame import run_frame
from qsb_baselines.results.groups import groups_of
from qsb_baselines.results.tables import as_frame
from qsb_baselines.runs.folder import RunFolder, StoredRun
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.recording import check_source
from qsb_baselines.runs.stamps import LaterFormatError, sole_use
from qsb_baselines.runs.sweep_folder import Manifest, SweepFolder, run_name
from qsb_baselines.sweeps.grid import GridSource, Learners, read_grid
from qsb_baselines.sweeps.workers import Workers
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.terminal import note, progress_bar

FRESH = "--fresh (fresh=True in Python) to move them to earlier/ and train again"


def sweep(
    grid: GridSource,
    out: str | os.PathLike[str],
    workers: int | None = None,
    ray: str | None = None,
    *,
    resume: bool = False,
    fresh: bool = False,
) -> pd.DataFrame:
    """Train every job of a grid into the folder `out`. Run again, it does only what is missing.

    A finished run is reused only if it has the job's game, learner, version, options, steps and
    seed. Other runs stay on disk, but out of reports. A damaged run is moved to damaged/.

    Unfinished runs start from scratch, so any interruption ends in the same results. Jobs that
    differ only in what their learner ignores are one job. A lost sweep.json is written again.

    Args:
        grid: A sweep file, or a dict like one, whose `algo` may also be your own function.
        out: The sweep folder.
        workers: Local processes; by default one for each core.
        ray: The address of a Ray cluster to use in their place, or "auto".
        resume: Keep the finished runs of your own learner, unless its source has changed.
        fresh: Move all finished runs to earlier/, where no report looks, and train again.

    Returns:
        A row for each job, with the columns of a report's runs.csv, a `status` of "trained",
        "kept" or "failed", and an `error`: a failed job's traceback, and None for the others.

    Raises:
        TypeError, ValueError: A job is not allowed; the folder is in use or is not a sweep's; or
            it holds runs of your own learner, and neither `resume` nor `fresh` is given.
    """
    pool = Workers(workers, ray)
    planned = read_grid(grid)
    with locked(Path(out), planned.learners, resume, fresh) as held:
        if held.manifest.benchmark:
            raise BadValueError(f"{out} holds a benchmark's runs; use another folder, or {FRESH}")
        names = [held.name_of(job) for job in planned.jobs]
        if dropped := set(held.manifest.runs) & set(held.runs) - set(names):
            note(
                f"{len(dropped)} earlier run(s) are not in the grid, or had another version or "
                "other defaults. They are kept, but reports leave them out."
            )
        labels = {algo: learner.label for algo, learner in planned.learners.items()}
        held.folder.write_manifest(Manifest(planned.name, names, labels))
        kept = set(held.runs)
        errors = held.train(planned.jobs, planned.learners, pool)
    runs = {name: held.runs[name].labelled(labels) for name in names if name not in errors}
    groups = groups_of(run_frame(runs))
    rows = {row["run"]: row for group in groups for row in group.run_rows()}
    for name, job in zip(names, planned.jobs, strict=True):
        row = rows.setdefault(name, {"run": name, "algo": job.settings.algo})
        status = "failed" if name in errors else "kept" if name in kept else "trained"
        row.update(seed=job.settings.seed, status=status, error=errors.get(name))
    return as_frame(list(rows.values())).set_axis(list(rows)).loc[names].reset_index(drop=True)


class LockedSweep:
    """What a sweep's folder holds, while `locked` keeps other processes out.

    Attributes:
        manifest: Its sweep.json. If that is lost, one that lists all the runs on disk.
        runs: The whole runs on disk, by name.
    """

    def __init__(self, folder: SweepFolder) -> None:
        self.folder = folder
        self.manifest = Manifest("", folder.run_names())
        if folder.manifest.exists():
            with self._set_aside_if_damaged(folder.manifest):
                self.manifest = folder.read_manifest()
        self.runs: dict[str, StoredRun] = {}
        for name in folder.run_names():
            with self._set_aside_if_damaged(folder.runs / name):
                self.runs[name] = RunFolder(folder.runs / name).read()
        self._names = {run.job.key(): name for name, run in self.runs.items()}

    def name_of(self, job: Job) -> str:
        """The name of the job's finished run, whatever that is, or else the name for a new one."""
        return self._names.get(job.key()) or run_name(job)

    def train(self, jobs: list[Job], learners: Learners, pool: Workers) -> dict[str, str]:
        """Train the jobs that have no run, store each as it ends, and return the errors by name."""
        tasks = {
            name: pool.packed(job.settings, learners[job.settings.algo])
            for job in jobs
            if (name := self.name_of(job)) not in self.runs
        }
        kept = len(jobs) - len(tasks)
        if kept:
            note(f"{kept} of {len(jobs)} run(s) are finished, and are kept.")
        shutil.rmtree(self.folder.scratch, ignore_errors=True)
        self.folder.scratch.mkdir(exist_ok=True)
        errors = {}
        # Ray prints its warnings to standard output, which is kept for the result.
        with (
            contextlib.redirect_stdout(sys.stderr),
            progress_bar("runs", len(jobs), kept) as bar,
            contextlib.closing(pool.run(tasks, self.folder.scratch)) as outcomes,
        ):
            for name, outcome in outcomes:
                if isinstance(outcome, str):
                    errors[name] = outcome
                    note(f"{name} failed: {outcome}")
                else:
                    self.folder.store(name, outcome)
                    self.runs[name] = RunFolder(self.folder.runs / name).read()
                bar.update()
        shutil.rmtree(self.folder.scratch, ignore_errors=True)
        return errors

    @contextlib.contextmanager
    def _set_aside_if_damaged(self, path: Path) -> Iterator[None]:
        try:
            yield
        except LaterFormatError:
            raise
        except ValueError as error:
            warnings.warn(f"{path.name} is moved to damaged/ and made anew: {error}", stacklevel=1)
            self.folder.set_aside("damaged", path)


@contextlib.contextmanager
def locked(out: Path, learners: Learners, resume: bool, fresh: bool) -> Iterator[LockedSweep]:
    """Lock a sweep's folder, and make sure that no run in it can pass for one of other code."""
    if resume and fresh:
        raise BadValueError("give either resume or fresh, not both")
    folder = SweepFolder(out)
    if any(out.glob("[!.]*")) and not folder.exists():
        raise BadValueError(f"{out} holds other files than a sweep's; choose another folder")
    with sole_use(out):
        if fresh:
            folder.set_aside("earlier", folder.runs, folder.manifest, out / "report")
        held = LockedSweep(folder)
        for run in held.runs.values():
            learner = learners.get(run.result["algo"])
            if learner and learner.source:
                if not resume:
                    raise BadValueError(
                        f"{out} holds finished runs of {learner.name}, whose code may have "
                        f"changed; give --resume (resume=True in Python) to keep them, or {FRESH}"
                    )
                check_source(out, run.result["source_hash"], learner)
        yield held
