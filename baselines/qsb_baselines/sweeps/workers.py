"""Run jobs in local processes or on a Ray cluster. Either way they go and return by value."""

import contextlib
import inspect
import os
import pickle
import signal
import sys
import sysconfig
import tempfile
import threading
import traceback
from collections.abc import Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import cloudpickle
import loky

from qsb_baselines.runs.job import Settings
from qsb_baselines.runs.sweep_folder import Files
from qsb_pettingzoo.support.checks import BadValueError, check_int, refusal, require_extra

Outcome = Files | str  # It is a run's files, or why the run failed.
Outcomes = Generator[tuple[str, Outcome], None, None]

_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    # By default, the first worker to use JAX on a GPU would take three quarters of its memory.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # With these, glibc reuses the memory of freed arrays, where fresh pages would cost far more.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
_RAY_RETRIES = 3  # This many follow the death of a worker or a node. A job's own error gets none.
_CANNOT_TRAVEL = (
    "the learner cannot be sent to a worker process ({!r}); define it and its helpers in a module, "
    "and name it as my_module:my_learner"
)


class Workers:
    """So many local processes, by default one for each core; or else a Ray cluster."""

    def __init__(self, count: int | None, ray: str | None) -> None:
        self._count = check_int("workers", loky.cpu_count() if count is None else count, 1)
        self._ray = ray
        if ray is not None:
            if count is not None:
                raise BadValueError("give either workers or ray, not both")
            require_extra("ray", "ray")

    def packed(self, settings: Settings, learner: Any) -> bytes:
        """A task for `run_job`. A remote worker also gets a user's module, if not installed."""
        source = ""
        with contextlib.ExitStack() as stack:
            if learner.source:
                function = learner.source.function
                source = inspect.getfile(function)
                package = sys.modules.get(function.__module__.partition(".")[0])
                installed = Path(source).is_relative_to(sysconfig.get_path("purelib"))
                if self._ray and package and not installed:
                    cloudpickle.register_pickle_by_value(package)
                    stack.callback(cloudpickle.unregister_pickle_by_value, package)
            try:
                return bytes(cloudpickle.dumps((learner, replace(settings), source)))
            except (TypeError, pickle.PicklingError) as error:
                raise BadValueError(_CANNOT_TRAVEL.format(error)) from None

    def run(self, tasks: Mapping[str, bytes], scratch: Path) -> Outcomes:
        """Yield each task's name and outcome as it ends."""
        if self._ray and tasks:
            return run_on_ray(tasks, self._ray)
        return run_locally(tasks, self._count, scratch)


def run_job(task: bytes, scratch: Path | None = None) -> Outcome:
    """Train from scratch, and return the run's files or the error."""
    source = ""
    try:
        from qsb_baselines.runs.recording import Recording

        try:
            learner, settings, source = pickle.loads(task)
        except (AttributeError, ImportError) as error:
            raise BadValueError(_CANNOT_TRAVEL.format(error)) from None
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            Recording(learner, settings).run_once(Path(folder))
            return {file.name: file.read_bytes() for file in Path(folder).glob("[!.]*")}
    except (Exception, SystemExit) as error:  # Whatever went wrong, the other jobs go on.
        if line := refusal(error):
            built_in_class = next(c for c in type(error).__mro__ if c.__module__ == "builtins")
            return f"{built_in_class.__name__}: {line}"
        # cloudpickle drops the file name of code that it carries.
        return traceback.format_exc().rstrip().replace("<dynamic-code>", source)


def run_locally(tasks: Mapping[str, bytes], workers: int, scratch: Path) -> Outcomes:
    """Yield outcomes as they come. A worker that dies fails its own job alone.

    A death breaks a whole loky pool, so each worker has a pool of its own.
    """
    waiting = list(tasks)[::-1]
    idle: list[Any] = []
    running: dict[Future[Outcome], tuple[str, Any]] = {}
    their_end, our_end = Pipe(duplex=False)
    with contextlib.ExitStack() as pools, their_end:
        pools.callback(_join_feeders)
        try:
            while waiting or running:
                while waiting and len(running) < workers:
                    pool = idle.pop() if idle else pools.enter_context(_pool_of_one(their_end))
                    name = waiting.pop()
                    with _ctrl_c_blocked():
                        running[pool.submit(run_job, tasks[name], scratch.resolve())] = name, pool
                # On Windows, Ctrl-C is noticed only between waits.
                for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                    name, pool = running.pop(future)
                    if error := future.exception():
                        yield name, f"its worker died: {' '.join(str(error).split())}"
                    else:
                        idle.append(pool)
                        yield name, future.result()
            # A worker with torch takes a second to exit, so they all do that at once.
            with ThreadPoolExecutor(workers) as threads:
                for pool in idle:
                    threads.submit(pool.shutdown)
        except BaseException:
            our_end.close()  # This ends the workers, so that Ctrl-C waits for no job.
            raise


def run_on_ray(tasks: Mapping[str, bytes], address: str) -> Outcomes:
    """Yield outcomes from a running cluster, whose nodes must have this package installed."""
    import ray

    with contextlib.ExitStack() as stack:
        if ray.is_initialized():
            joined = ray.get_runtime_context().gcs_address
            if address not in ("auto", joined):
                raise BadValueError(
                    f"this process has already joined the Ray cluster at {joined}, not {address}; "
                    "give ray='auto' to use it, or call ray.shutdown() first"
                )
        else:
            try:
                ray.init(address=address, log_to_driver=False, logging_level="ERROR")
            except ConnectionError as error:
                raise BadValueError(f"no Ray cluster answers at {address}: {error}") from None
            stack.callback(ray.shutdown)
        # With any retries of its own, Ray would retry for ever a job that runs out of memory.
        remote = ray.remote(num_cpus=1, max_retries=0)(_run_on_one_thread)
        pending = {remote.remote(task): (name, 0) for name, task in tasks.items()}
        # After Ctrl-C, a cluster that the caller had joined would go on with them.
        stack.callback(lambda: [ray.cancel(job, force=True) for job in pending])
        while pending:
            (ready,), _ = ray.wait(list(pending))
            name, retries = pending.pop(ready)
            try:
                yield name, ray.get(ready)
            except ray.exceptions.RayError as error:
                if retries < _RAY_RETRIES:
                    pending[remote.remote(tasks[name])] = name, retries + 1
                else:
                    # The cause is in the first line of some errors, and in the last of others.
                    yield name, f"{type(error).__name__}: {str(error).strip()}"


def _run_on_one_thread(task: bytes) -> Outcome:
    os.environ.update(_ENVIRONMENT)  # Numba and torch read these as `run_job` loads them.
    return run_job(task)


def _pool_of_one(pipe: Connection) -> Any:
    env = _ENVIRONMENT | {"PYTHONSAFEPATH": "1"}  # A user's random.py must not hide Python's.
    return loky.ProcessPoolExecutor(1, initializer=_start_worker, initargs=(pipe,), env=env)


def _ctrl_c_blocked() -> contextlib.ExitStack:
    """Hold Ctrl-C back. A worker that starts meanwhile inherits this, so its imports are safe."""
    stack = contextlib.ExitStack()
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # If it started later, it would lift the block.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
    return stack


def _join_feeders() -> None:
    """A closed pool's last thread frees its semaphores. If Python exits first, loky warns."""
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(timeout=1)


def _start_worker(pipe: Connection) -> None:
    """Make this process end when the sweep closes its end of the pipe, or is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The sweep handles Ctrl-C.
    os.dup2(2, 1)  # What a learner prints must stay out of the sweep's standard output.

    def end_with_the_sweep() -> None:
        pipe.poll(None)
        os._exit(1)

    threading.Thread(target=end_with_the_sweep, daemon=True).start()
