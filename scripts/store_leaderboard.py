"""Store finished runs on the benchmark's tasks as the leaderboard that ships.

Usage: python scripts/store_leaderboard.py DIR [DIR ...]

Each DIR is a benchmark folder, or any folder with run folders in it. A run belongs to the smallest
budget that its games keep to. Learners that know the model have no budget, and are stored once.
Seeds 0 to 4 of a learner, budget and task replace the stored rows of the same three. Where a seed
is missing, the stored rows stay.
"""

import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

import qsb_baselines
from qsb_baselines.results.frame import collect
from qsb_baselines.results.leaderboard.rows import SEEDS, STORED, is_within, run_rows
from qsb_baselines.runs.folder import StoredRun
from qsb_pettingzoo.support.files import write_file

KEY = ["learner", "budget", "task"]


def budget_of(run: StoredRun) -> str:
    """The budget under which a run is stored."""
    if run.result["learns_from"] == "model":
        return "full"
    for budget in ("small", "full"):
        if is_within(run.result["games_consumed"], budget):
            return budget
    raise SystemExit(f"{run.folder} is over the full budget, so nothing was stored")


def rows_in(folder: Path) -> list[dict[str, object]]:
    """A row for each finished run in a folder."""
    found, by_budget = collect(folder), defaultdict(list)
    for name, why in found.skipped.items():
        print(f"skipped {name}: {why}")
    for run in found.runs.values():
        by_budget[budget_of(run)].append(run)
    return [row for budget, runs in by_budget.items() for row in run_rows(runs, budget)]


def store(folders: list[Path], file: Path) -> None:
    """Put the runs of the folders into the leaderboard's file."""
    stored = pd.read_csv(file, keep_default_na=False)
    found = [row for folder in folders for row in rows_in(folder)]
    if not found:
        raise SystemExit("there is no finished run to store")
    groups = dict(list(stored.groupby(KEY, sort=False)))
    for key, rows in pd.DataFrame(found).sort_values("seed").groupby(KEY):
        seeds = rows["seed"].tolist()
        if seeds == list(range(SEEDS)):
            groups[key] = rows
            print("stored", *key)
        else:
            print("left out", *key, f"with the seeds {seeds}")
    write_file(file, pd.concat(groups.values()).to_csv(index=False))


if __name__ == "__main__":
    store([Path(name) for name in sys.argv[1:]], Path(qsb_baselines.__file__).with_name(STORED))
