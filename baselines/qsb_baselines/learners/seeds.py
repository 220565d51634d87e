"""A run's random streams, and the global state that it borrows."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np
import torch

# Each purpose has its own random stream, so that the final score is from unseen games.
MODEL, STAGE, CURVE, SCORE = range(4)

_ONE_AT_A_TIME = threading.RLock()


def seed_for(seed: int, *purpose: int) -> int:
    """The seed of one of a run's random streams."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1)[0])


def seed_globally(seed: int) -> None:
    """Seed Python, NumPy and torch on the CPU. `torch.manual_seed` would seed every GPU too."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)


@contextlib.contextmanager
def isolated(seed: int, usual_settings: bool = True) -> Iterator[None]:
    """Seed the global generators and use one thread, and give the caller's state back afterwards.

    SB3 and most learners of a user's can only draw from the global generators, so threads take
    turns here. With one thread, sums do not depend on the number of cores.

    Args:
        usual_settings: Put torch at float32 on the CPU, with gradients. Otherwise it keeps the
            caller's settings, and so the generators of any GPUs are seeded too.
    """
    gpus = () if usual_settings else range(torch.cuda.device_count())
    with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(gpus, device_type="cuda"))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        seed_globally(seed)
        torch.set_num_threads(1)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        if usual_settings:
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
            stack.enter_context(torch.autocast("cpu", enabled=False))
            if torch.get_default_device().type != "cpu":  # This context slows every call to torch.
                stack.enter_context(torch.device("cpu"))
        yield
