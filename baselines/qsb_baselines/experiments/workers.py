"""Run jobs in local processes or on a Ray cluster. Either way they go and return by value."""

import contextlib
import inspect
import os
import pickle
import queue
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import traceback
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import IO, Any

import cloudpickle

from qsb_baselines.storage.job import Job
from qsb_baselines.storage.sweep_folder import Files
from qsb_pettingzoo.support.refusals import BadValueError, refusal

Outcome = Files | str  # a run's files, or why it failed
Outcomes = Generator[tuple[str, Outcome], None, None]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_START = f"import {__name__} as workers; workers.serve()"
_RAY_RETRIES = 3  # after a worker or its node dies; an error in the job itself is not retried


def packed(job: Job, learner: Any, far: bool) -> bytes:
    """A job for `run_job`, with any user's function. If it goes `far`, so does its module."""
    function = getattr(learner, "function", None)
    inner: Any = function and inspect.unwrap(getattr(function, "func", function))
    source = inner.__code__.co_filename if inner else ""
    installed = Path(source).is_relative_to(sysconfig.get_path("purelib"))
    package = sys.modules.get(inner.__module__.partition(".")[0]) if inner else None
    with contextlib.ExitStack() as stack:
        if far and package and not installed:
            cloudpickle.register_pickle_by_value(package)
            stack.callback(cloudpickle.unregister_pickle_by_value, package)
        return bytes(cloudpickle.dumps((job, function, source)))


def run_job(task: bytes, scratch: Path | None = None) -> Outcome:
    """Train from scratch, and return the run's files or the error."""
    source = ""
    try:
        from qsb_baselines.learners import built_in
        from qsb_baselines.learners.users import learner_of
        from qsb_baselines.training.record import Recording

        job, function, source = pickle.loads(task)
        learner = learner_of(function, job.algo) if function else built_in(job.algo)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            Recording(learner, job).run_into(Path(folder))
            return {file.name: file.read_bytes() for file in Path(folder).glob("[!.]*")}
    except (Exception, SystemExit) as error:  # whatever went wrong, the other jobs go on
        if line := refusal(error):
            built_in_class = next(c for c in type(error).__mro__ if c.__module__ == "builtins")
            return f"{built_in_class.__name__}: {line}"
        # cloudpickle drops the file name of code that it carries.
        return traceback.format_exc().rstrip().replace("<dynamic-code>", source)


def run_locally(tasks: Mapping[str, bytes], workers: int, scratch: Path) -> Outcomes:
    """Yield outcomes as they come. A worker that dies fails its own job alone.

    The standard library's process pools cannot do that, and they run the caller's script again.
    """
    crew = [_Worker(scratch) for _ in range(min(workers, len(tasks)))]
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in crew:
        idle.put(worker)

    def run(task: bytes) -> Outcome:
        worker = idle.get()
        try:
            return worker.run(task)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(workers)
    try:
        names = {threads.submit(run, task): name for name, task in tasks.items()}
        for future in as_completed(names):
            yield names.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in crew:
            worker.stop()
        threads.shutdown()


def run_on_ray(tasks: Mapping[str, bytes], address: str) -> Outcomes:
    """Yield outcomes from a running cluster, whose nodes must have this package installed."""
    import ray

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address=address, log_to_driver=False, logging_level="ERROR")
            except ConnectionError as error:
                raise BadValueError(f"no Ray cluster answers at {address}: {error}") from None
            stack.callback(ray.shutdown)
        # With any retries of its own, Ray would retry for ever a job that runs out of memory.
        remote = ray.remote(num_cpus=1, max_retries=0)(_run_on_one_thread)
        pending = {remote.remote(task): (name, 0) for name, task in tasks.items()}
        while pending:
            (ready,), _ = ray.wait(list(pending))
            name, retries = pending.pop(ready)
            try:
                yield name, ray.get(ready)
            except ray.exceptions.RayError as error:
                if retries < _RAY_RETRIES:
                    pending[remote.remote(tasks[name])] = name, retries + 1
                else:
                    yield name, f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"


class _Worker:
    """A process that runs one job at a time, and is started again if it has died."""

    def __init__(self, scratch: Path) -> None:
        self._command = [sys.executable, "-P", "-c", _START, str(scratch.resolve())]
        self._process: Any = None
        self._stopped, self._lock = False, threading.Lock()

    def run(self, task: bytes) -> Outcome:
        with self._lock:
            if self._stopped:
                return "the sweep was stopped"
            if self._process is None:
                env = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, env=env)
            process = self._process
        try:
            _send(task, process.stdin)
            outcome: Outcome = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            outcome = f"its worker died with exit code {process.wait()}"
            self._end()
        return outcome

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        self._end()

    def _end(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(OSError), process:
                process.kill()


def _run_on_one_thread(task: bytes) -> Outcome:
    os.environ.update(_ONE_THREAD)  # Numba and torch read these as `run_job` loads them
    return run_job(task)


def _send(value: Any, stream: IO[bytes]) -> None:
    pickle.dump(value, stream)
    stream.flush()


def serve() -> None:
    """Be a worker: take tasks from standard input, and answer on standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the sweep's to handle
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a learner prints must not get among the answers
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                tasks.put(pickle.load(orders))
        os._exit(1)  # a sweep that is killed must not leave workers training for nobody

    threading.Thread(target=listen, daemon=True).start()
    while True:
        outcome = run_job(tasks.get(), Path(sys.argv[1]))
        sys.stdout.flush()
        _send(outcome, answers)
