"""Run jobs in local processes or on a Ray cluster. Either way a job's files come back by value."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import tempfile
import threading
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.storage.sweep_folder import Files

Outcomes = Generator[
    tuple[TrainSettings, Files | str], None, None
]  # a job's files, or why it failed

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_RAY_RETRIES = 3  # after a worker or its node dies; an error in the job itself is not retried


def run_job(job: TrainSettings, scratch: Path | None = None) -> Files | str:
    """Train from scratch, and return the run's files or the error as a line."""
    try:
        from qsb_baselines.training.loop import train

        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            train(job, Path(folder))
            return {file.name: file.read_bytes() for file in Path(folder).glob("[!.]*")}
    except Exception as error:  # whatever went wrong, the other jobs go on
        return " ".join(f"{type(error).__name__}: {error}".split())


def run_locally(jobs: Sequence[TrainSettings], workers: int, scratch: Path) -> Outcomes:
    """Yield outcomes as they come. A worker that dies fails its own job alone.

    The standard library's pools cannot do that: one death breaks or hangs the whole pool.
    """
    waiting = list(reversed(jobs))
    busy: dict[Any, tuple[Any, TrainSettings]] = {}
    idle: list[tuple[Connection, Any]] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pipe, process = idle.pop() if idle else _start_worker(scratch)
                busy[pipe] = process, (job := waiting.pop())
                with contextlib.suppress(OSError):  # a dead worker shows at the receive
                    pipe.send(job)
            ready: list[Any] = multiprocessing.connection.wait(list(busy))
            for pipe in ready:
                process, job = busy[pipe]
                try:
                    outcome = pipe.recv()
                    idle.append((pipe, process))
                except (EOFError, OSError):
                    process.join()
                    outcome = f"its worker died with exit code {process.exitcode}"
                del busy[pipe]
                yield job, outcome
    finally:
        for process in [process for _, process in idle] + [process for process, _ in busy.values()]:
            process.kill()
            process.join()


def run_on_ray(jobs: Sequence[TrainSettings], address: str) -> Outcomes:
    """Yield outcomes from a running cluster, whose nodes must have this package installed."""
    import ray

    ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    try:
        remote = ray.remote(num_cpus=1, max_retries=_RAY_RETRIES)(run_job)
        pending = {remote.remote(job): job for job in jobs}
        while pending:
            (ready,), _ = ray.wait(list(pending))
            try:
                outcome = ray.get(ready)
            except ray.exceptions.RayError as error:
                outcome = f"{type(error).__name__}: {str(error).strip().splitlines()[-1]}"
            yield pending.pop(ready), outcome
    finally:
        ray.shutdown()


def _start_worker(scratch: Path) -> tuple[Connection, Any]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, scratch), daemon=True)
    before = dict(os.environ)
    os.environ.update(_ONE_THREAD)  # libraries read these as they load, before `_serve` runs
    try:
        process.start()
    finally:
        os.environ.clear()
        os.environ.update(before)
    theirs.close()
    return ours, process


def _serve(pipe: Connection, scratch: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the sweep's to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(run_job(pipe.recv(), scratch))


def _exit_with_parent() -> None:
    """A sweep that is killed must not leave workers training for nobody."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
