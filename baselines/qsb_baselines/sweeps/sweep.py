"""Train whatever a sweep's folder lacks."""

import contextlib
import os
import shutil
import sys
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import loky
import pandas as pd

from qsb_baselines.results.summary import groups_of
from qsb_baselines.results.tables import as_frame
from qsb_baselines.runs.damage import LaterFormatError
from qsb_baselines.runs.earlier_defaults import with_defaults_of
from qsb_baselines.runs.folder import StoredRun
from qsb_baselines.runs.job import as_stored
from qsb_baselines.runs.lock import sole_use
from qsb_baselines.runs.recording import change_since, keep
from qsb_baselines.runs.spellings import is_users
from qsb_baselines.runs.sweep_folder import SweepFolder, run_name
from qsb_baselines.sweeps import workers as pool
from qsb_baselines.sweeps.grid import Grid, GridSource, Planned, read_grid, without_options
from qsb_pettingzoo.support.checks import whole
from qsb_pettingzoo.support.extras import require_extra
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.support.terminal import note, progress_bar


def sweep(
    grid: GridSource,
    out: str | os.PathLike[str],
    workers: int | None = None,
    ray: str | None = None,
) -> pd.DataFrame:
    """Train every job of a grid into the folder `out`. Run again, it does only what is missing.

    It says on standard error how many finished runs it keeps. It cannot tell whether the code of
    your own learner has changed since, so it warns whenever it keeps runs of one.

    Args:
        grid: A sweep file, or a dict like one, whose `algo` may also be your own function.
        out: The sweep folder.
        workers: Local processes; by default one for each core.
        ray: The address of a Ray cluster to use in their place.

    Returns:
        A row for each job, with the columns of a report's runs.csv, a `status` of "trained",
        "kept" or "failed", and an `error`: a failed job's traceback, and None for the others.

    Raises:
        TypeError, ValueError: A job is not allowed, or the folder is in use or is not a sweep's.
    """
    return run_grid(read_grid(grid), Path(out), workers, ray)


def run_grid(planned: Grid, out: Path, workers: int | None, ray: str | None) -> pd.DataFrame:
    """Do the work of `sweep`. The rows are in the order of the jobs."""
    count = whole("workers", loky.cpu_count() if workers is None else workers, 1)
    if ray is not None:
        require_extra("ray", "ray")
        if workers is not None:
            warnings.warn("workers plays no part on a Ray cluster", stacklevel=2)
    folder = SweepFolder(out)
    if folder.holds_other_things():
        raise BadValueError(f"{out} holds other files than a sweep's; choose another folder")
    with sole_use(folder.path):
        names, missing = _take_stock(planned, folder)
        errors = _run_jobs(folder, missing, len(names), count, ray)
        runs = {name: folder.run(name).read() for name in names if name not in errors}
    rows = {row["run"]: row for group in groups_of(runs) for row in group.run_rows()}
    for name, row in rows.items():
        row |= {"status": "trained" if name in missing else "kept", "error": None}
    for name, error in errors.items():
        job = missing[name].job
        rows[name] = {"run": name, "algo": job.algo, "seed": job.seed}
        rows[name] |= {"status": "failed", "error": error}
    frame = as_frame(list(rows.values())).set_axis(list(rows))
    return frame.loc[names].reset_index(drop=True)


def _take_stock(grid: Grid, folder: SweepFolder) -> tuple[list[str], dict[str, Planned]]:
    """Write the manifest, and return the names in it and the jobs that have no run."""
    earlier, stored = _earlier_names(folder), _whole_runs(folder)
    names, missing, stale = [], {}, Counter[str]()
    for planned in grid.jobs:
        candidates = stored[without_options(planned.job)]
        runs = [run for run in candidates if _is_of(run, planned)]
        run = min(runs, key=lambda run: len(run.job.differences(planned.job)), default=None)
        if run is None:
            missing[run_name(planned.job)] = planned
        elif change := change_since(keep(run, planned.learner), planned.learner, planned.options):
            stale[change] += 1
        names.append(run.folder.name if run else run_name(planned.job))
    folder.write_manifest(grid.name, names := list(dict.fromkeys(names)), grid.benchmark)
    if kept := len(names) - len(missing):
        note(
            f"{kept} of {len(names)} run(s) are finished, and are kept. To train them again, "
            f"choose a new folder or delete {folder.path / 'runs'}."
        )
    for change, count in stale.items():
        _warn(f"{count} run(s) are kept from {change}; for new ones, choose a new folder")
    if dropped := set(earlier) - set(names):
        _warn(f"{len(dropped)} run(s) are no longer in the grid; reports will leave them out")
    return names, missing


def _earlier_names(folder: SweepFolder) -> list[str]:
    try:
        return folder.read_manifest()[1] if folder.manifest.exists() else []
    except LaterFormatError:
        raise
    except ValueError as error:
        _warn(f"{error}; it is written anew")
        return []


def _whole_runs(folder: SweepFolder) -> dict[str, list[StoredRun]]:
    """The runs on disk, whatever they are named. Damaged ones are moved aside."""
    runs = defaultdict(list)
    for name in folder.run_names():
        try:
            run = folder.run(name).read()
            runs[without_options(run.job)].append(run)
        except LaterFormatError:
            raise
        except ValueError as error:
            _warn(f"{name} is moved to damaged/, and run again if it is in the grid: {error}")
            folder.shelve(name)
    return runs


def _is_of(run: StoredRun, planned: Planned) -> bool:
    """Whether the run was asked for in the same way, or comes to the same thing."""
    version, options = run.result["version"], run.result["options"]
    differences = run.job.differences(planned.job)
    if version == planned.learner.version or is_users(run.job.algo):
        return not differences or (version, options) == (planned.learner.version, planned.options)
    # With an earlier version, an option that only one of the two spells out may have its default
    # of then or of now.
    now, then = planned.options, as_stored(with_defaults_of(version, planned.job).options)
    names = [key.removeprefix("options.") for key in differences]
    return all(options.get(name) in (now.get(name), (now | then).get(name)) for name in names)


def _run_jobs(
    folder: SweepFolder, jobs: dict[str, Planned], total: int, workers: int, ray: str | None
) -> dict[str, str]:
    """Store each job's run as it arrives, and return the errors by run name."""
    remote = ray is not None
    tasks = {
        name: pool.packed(planned.job, planned.learner, remote) for name, planned in jobs.items()
    }
    shutil.rmtree(folder.scratch, ignore_errors=True)
    folder.scratch.mkdir(exist_ok=True)
    if ray is not None and tasks:
        outcomes = pool.run_on_ray(tasks, ray)
    else:
        outcomes = pool.run_locally(tasks, workers, folder.scratch)
    errors = {}
    # Ray prints its warnings to standard output, which is kept for the result.
    with (
        contextlib.redirect_stdout(sys.stderr),
        progress_bar("runs", total, total - len(tasks)) as bar,
        contextlib.closing(outcomes),
    ):
        for name, outcome in outcomes:
            if isinstance(outcome, str):
                errors[name] = outcome
                note(f"{name} failed: {outcome}")
            else:
                folder.store(name, outcome)
            bar.update()
    shutil.rmtree(folder.scratch, ignore_errors=True)
    return errors


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=1)
