"""How much sooner PPO reaches 0.597 on the batch engine than through SuperSuit."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from qsb_baselines.learners import find_learner
from qsb_baselines.runs.job import Settings
from qsb_baselines.runs.recording import Recording
from timing import check, finish


def seconds_to_target(vec: Any, seed: int, target: float = 0.597) -> float:
    """From the call to the first checkpoint at the target, scoring and saving included."""

    def stop(training: Any) -> None:
        if training.metrics[-1]["win_rate"] >= target:
            raise StopIteration

    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        try:
            Recording(find_learner("ppo"), Settings(seed=seed, options={"vec": vec})).run_into(
                Path(folder), stop
            )
        except StopIteration:
            return time.perf_counter() - start
    raise RuntimeError(f"seed {seed} with vec={vec} never reached {target}")


seconds_to_target("native", 0, target=0)  # loads the libraries and kernels
pairs = [(seconds_to_target("native", s), seconds_to_target("supersuit", s)) for s in range(5)]
for seed, (native, supersuit) in enumerate(pairs):
    print(f"seed {seed}: native {native:.1f} s, SuperSuit {supersuit:.1f} s")
native, supersuit = map(statistics.mean, zip(*pairs, strict=True))
check("PPO to 0.597, SuperSuit's mean time over native's", supersuit / native, 3)
finish()
