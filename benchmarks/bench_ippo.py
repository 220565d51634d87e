"""Games a second in training: our IPPO beside SB3's native PPO and, if installed, BenchMARL's IPPO.

`bash examples/run.sh benchmarl` runs this where BenchMARL is installed. All three play the default
game on one thread, make two passes over each batch, and are timed without start-up or scoring.
"""

import importlib.util
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

import qsb_pettingzoo as qsb
from qsb_baselines.learners import find_learner
from timing import check, finish


def training_speed(algo: str, config: qsb.GameConfig, **options: str) -> Callable[[], float]:
    """A function that trains for a while, and returns the games a second."""
    kind = find_learner(algo)
    learner = kind(config, {"stages": 1, **options}, 2**18)

    def speed() -> float:
        before, start = learner.games, time.perf_counter()
        learner.train_stage(0, 0)
        return (learner.games - before) / (time.perf_counter() - start)

    return speed


def benchmarl(games: int = 2048) -> float:
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from benchmarl.algorithms import IppoConfig
    from benchmarl_mappo import experiment

    with tempfile.TemporaryDirectory() as folder:
        run = experiment(IppoConfig, {}, 0, 2 * games, folder)
        run.config.on_policy_n_minibatch_iters = 2
        run.run()
    return games / run.total_time


def main() -> None:
    game = qsb.GameConfig()
    rivals = {"ippo": training_speed("ippo", game)}
    rivals["SB3's native PPO"] = training_speed("ppo", game, vec="native")
    if importlib.util.find_spec("benchmarl"):
        rivals["BenchMARL's IPPO"] = benchmarl
    rounds = [[speed() for speed in rivals.values()] for _ in range(3)]
    best = dict(zip(rivals, map(max, zip(*rounds, strict=True)), strict=True))
    for (name, speed), target in zip(best.items(), (None, 3, 20), strict=False):
        print(f"{name}: {speed:,.0f} games a second")
        if target:
            check(f"ippo against {name}", best["ippo"] / speed, target)
    finish()


torch.set_num_threads(1)
if __name__ == "__main__":
    main()
