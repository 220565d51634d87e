"""Only an entry's own runs, and all the games that it played, decide its rank."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb

pytestmark = pytest.mark.usefixtures("in_this_process", "command")
TASK = "4x4-lines"


def play(games):
    batch = qsb.batch_env(games)
    batch.reset(0)
    for _ in range(2):
        batch.step(np.zeros(games, int))


def best(config, seed, steps, *, hidden_games=0):
    yield 0, qsb.strategy("majority", config=config)
    play(steps)
    if hidden_games:
        with ThreadPoolExecutor() as thread:
            thread.submit(play, hidden_games).result()
    yield steps, qsb.strategy("best_classical", config=config)


best.division, best.learns_from, best.plays = "general", "rewards", "interactive"


def own_row(**arguments):
    rows = qb.benchmark(best, "runs", [TASK], 1, budget="small", **arguments)
    return rows[~rows["stored"]].iloc[0]


def test_tuning_seeds_are_never_ranked():
    grid = {"algo": best, "task": TASK, "steps": 2**16, "grid": {"seed": [100, 101, 102, 103]}}
    qb.sweep(grid, "runs")
    with pytest.raises(ValueError, match="holds a sweep's runs"):
        own_row(resume=True)
    Path("runs/sweep.json").unlink()
    row = own_row(resume=True)
    assert (row["seeds"], row["trial"]) == (1, "1 of 3 tasks, 1 of 5 seeds")


def test_games_in_a_thread_count_against_the_budget():
    with pytest.warns(UserWarning, match="played"):
        row = own_row(options={"hidden_games": 10 * 2**16})
    assert (row["games"], row["note"]) == (11 * 2**16, "over the budget")
