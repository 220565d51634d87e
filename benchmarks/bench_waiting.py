"""What users wait for, beside what they cannot avoid: their own network, and the imports."""

import compileall
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.learners import find_learner
from qsb_baselines.runs.recording import Recording
from qsb_baselines.sweeps.benchmark import Entrant
from timing import best_seconds, check, finish


class Network:
    """A random MLP as a policy. `seconds` adds up the time that all of them take to answer."""

    seconds = 0.0

    def __init__(self, config: qsb.GameConfig) -> None:
        size = config.observation_slices["turn"].stop
        moves = 2 ** max(turn.bits for turn in config.turns)
        self.layers = nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, moves))

    @torch.no_grad()
    def __call__(self, rows: Any) -> Any:
        start = time.perf_counter()
        actions = self.layers(torch.from_numpy(rows)).argmax(dim=1)
        Network.seconds += time.perf_counter() - start
        return actions


@qb.learner(learns_from="rewards", division="general", coupling="none")
def idle(config: qsb.GameConfig, seed: int, steps: int) -> Iterator[tuple[int, Network]]:
    for point in range(9):
        yield point * steps // 8, Network(config)


def one_seed_of_an_entry() -> None:
    entrant = Entrant(find_learner(idle), None, "small")
    for name, task in qsb.tasks().items():
        if entrant.learner.can_play(task):
            with tempfile.TemporaryDirectory() as folder:
                Recording(entrant.learner, entrant.job(name).settings).run_once(Path(folder))


def over_the_networks_time(what: str, work: Any, target: float) -> None:
    work()  # compiles
    Network.seconds = 0.0
    start = time.perf_counter()
    work()
    ratio = (time.perf_counter() - start) / Network.seconds
    check(f"{what}, over the network's own time", ratio, target, at_most=True)


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


torch.set_num_threads(1)
over_the_networks_time("an entry of a learner that does nothing", one_seed_of_an_entry, 2)
for config in qsb.GameConfig(), qsb.GameConfig(field_size=13, comms_size=3):
    scoring = partial(qsb.evaluate, Network(config), config=config)
    over_the_networks_time(f"evaluate on {config.cells} cells", scoring, 3)

# pip has compiled the libraries. An editable install has no bytecode if Python may write none.
for package in qsb, qb:
    compileall.compile_dir(package.__path__[0], quiet=1)
ours, imports = best_seconds(
    partial(run, Path(sys.executable).with_name("qsb-baselines"), "leaderboard"),
    partial(run, sys.executable, "-c", "import pandas, pettingzoo, scipy.special, tyro"),
    rounds=5,
)
print(f"qsb-baselines leaderboard: {ours:.1f} s")
check("that command, over importing its libraries", ours / imports, 2.5, at_most=True)
finish()
