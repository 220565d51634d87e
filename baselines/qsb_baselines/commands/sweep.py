"""`qsb-baselines sweep`."""

import contextlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from qsb_baselines.extra import require_baselines
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.support.checks import whole
from qsb_pettingzoo.support.extras import require_extra
from qsb_pettingzoo.support.terminal import print_json, progress_bar

if TYPE_CHECKING:
    from qsb_baselines.storage.sweep_folder import SweepFolder


@dataclass(frozen=True, kw_only=True)
class SweepCommand:
    """Train every job of a grid; run again, it does only what is missing."""

    file: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FILE")]
    """A config file plus a [grid] table of lists."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """The sweep folder."""
    workers: int | None = None
    """Local processes; by default one for each core."""
    ray: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None
    """Run the jobs on this Ray cluster, whose nodes need the package but no shared disk."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        if self.ray is not None:
            require_extra("ray", "ray")
        from qsb_baselines.experiments.grid import read_grid
        from qsb_baselines.storage.run_folder import sole_use
        from qsb_baselines.storage.sweep_folder import SweepFolder

        workers = whole("workers", _cores() if self.workers is None else self.workers, 1)
        grid, sweep = read_grid(self.file), SweepFolder(self.out)
        if not sweep.manifest.exists() and any(self.out.glob("[!.]*")):
            raise ValueError(f"{self.out} holds other files than a sweep's; choose another --out")
        with sole_use(self.out):
            earlier = sweep.read_manifest()[1] if sweep.manifest.exists() else []
            sweep.write_manifest(grid)
            if dropped := set(earlier) - set(sweep.read_manifest()[1]):
                _note(f"{len(dropped)} runs are no longer in the grid; reports will leave them out")
            missing = [job for job in grid.jobs if not _is_done(sweep, job)]
            failed = self._run_jobs(sweep, missing, workers, len(grid.jobs))
        kept, trained = len(grid.jobs) - len(missing), len(missing) - len(failed)
        if self.json:
            print_json({"jobs": len(grid.jobs), "kept": kept, "trained": trained, "failed": failed})
        else:
            print(f"{trained} trained, {kept} done before, {len(failed)} failed.")
            print(f"Sum them up with: qsb-baselines report {self.out}")
        return 1 if failed else 0

    def _run_jobs(
        self, sweep: "SweepFolder", jobs: list[TrainSettings], workers: int, total: int
    ) -> dict[str, str]:
        """Store each job's run as it arrives, and return the errors by run name."""
        from qsb_baselines.experiments.workers import run_locally, run_on_ray
        from qsb_baselines.storage.sweep_folder import run_name

        shutil.rmtree(sweep.scratch, ignore_errors=True)
        sweep.scratch.mkdir(exist_ok=True)
        if self.ray is not None and jobs:
            outcomes = run_on_ray(jobs, self.ray)
        else:
            outcomes = run_locally(jobs, workers, sweep.scratch)
        failed = {}
        # Ray prints its warnings to standard output, which is kept for the result.
        aside = contextlib.redirect_stdout(sys.stderr)
        with aside, progress_bar() as bar, contextlib.closing(outcomes):
            task = bar.add_task(f"{total} runs", total=total, completed=total - len(jobs))
            for job, outcome in outcomes:
                if isinstance(outcome, str):
                    failed[run_name(job)] = outcome
                    _note(f"{run_name(job)} failed: {outcome}")
                else:
                    sweep.store(job, outcome)
                bar.advance(task)
        shutil.rmtree(sweep.scratch, ignore_errors=True)
        return failed


def _is_done(sweep: "SweepFolder", job: TrainSettings) -> bool:
    from qsb_baselines.experiments.runs import read_sweep_run
    from qsb_baselines.storage.sweep_folder import run_name

    try:
        read_sweep_run(sweep, run_name(job))
    except ValueError as error:
        if sweep.run(run_name(job)).path.exists():
            _note(f"{run_name(job)} will be run again, and the old one kept in damaged/: {error}")
        return False
    return True


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _note(message: str) -> None:
    print(message, file=sys.stderr)
