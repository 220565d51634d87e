"""Keep a run apart from the rest of the process."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np
import torch

_ONE_AT_A_TIME = threading.RLock()


@contextlib.contextmanager
def isolated(seed: int, built_in: bool = True) -> Iterator[None]:
    """Seed the global generators and use one thread, and give the caller's state back afterwards.

    SB3 and most learners of a user's can only draw from the global generators, so threads take
    turns here. With one thread, sums do not depend on the number of cores. A built-in learner also
    gets torch's usual settings. A user's keeps the caller's, which may have been set for it.
    """
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([]))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.set_num_threads(1)
        if built_in:
            stack.enter_context(_usual_torch())
        yield


@contextlib.contextmanager
def _usual_torch() -> Iterator[None]:
    """Compute in float32 on the CPU, with gradients."""
    with contextlib.ExitStack() as stack:
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.autocast("cpu", enabled=False))
        if torch.get_default_device().type != "cpu":  # this context slows every call to torch
            stack.enter_context(torch.device("cpu"))
        yield
