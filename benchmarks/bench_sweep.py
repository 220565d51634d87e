"""A sweep on two workers against one, and a report over 1,000 runs. Start-up counts in both."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from qsb_baselines.runs.folder import RunFolder, save_arrays
from timing import check, finish


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    command = [str(Path(sys.executable).with_name("qsb-baselines")), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    (grid := scratch / "grid.toml").write_text(
        f'options.vec = "native"\n[grid]\nseed = {[*range(16)]}'
    )
    # Two workers leave no core spare, so any other process slows them. Each gets a second try.
    tries = [
        seconds("sweep", grid, "--out", scratch / f"{number}", "--workers", workers)
        for number, workers in enumerate((1, 2, 1, 2))
    ]
    one, two = min(tries[::2]), min(tries[1::2])
    print(f"16 runs: {one:.0f} s on one worker, {two:.0f} s on two")
    check("two workers against one", one / two, 1.6)

    # Copies of one real run, relabelled as 25 games × 4 learners × 10 seeds.
    original = RunFolder(next((scratch / "1/runs").iterdir()))
    run = original.read()
    weights, _ = original.read_arrays(original.weights)
    for number, (noise, rate, seed) in enumerate(
        itertools.product(range(25), range(1, 5), range(10))
    ):
        copy = RunFolder(shutil.copytree(original.path, scratch / f"many/{number}"))
        options = {"learning_rate": rate / 1000}
        settings = replace(run.job.settings, channel_noise=noise / 50, seed=seed, options=options)
        notes = replace(run.job, settings=settings, options=run.job.options | options).notes()
        copy.write_settings(settings)
        result = {key: value for key, value in run.result.items() if key != "checksum"}
        copy.write_result(
            result | notes | {"seed": seed}, save_arrays(copy.weights, weights, notes)
        )
    taken = seconds("report", scratch / "many")
    print(f"a report over 1,000 runs: {taken:.1f} s")
    check("that report's time, over one run's", taken / (one / 16))
finish()
