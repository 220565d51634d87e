"""Store finished runs on the benchmark's tasks as the leaderboard that ships.

Usage: python scripts/store_leaderboard.py DIR [DIR ...]

Each DIR is a benchmark folder, or any folder with run folders in it. A run belongs to the smallest
budget that its games keep to. Learners that know the model have no budget, and are stored once.
Seeds 0 to 4 of a learner, budget and task replace the stored rows of the same three. Where a seed
is missing, the stored rows stay.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from qsb_baselines.results.frame import find_runs
from qsb_baselines.results.ranking import SEEDS, STORED, is_within
from qsb_baselines.results.submissions import entry_runs
from qsb_pettingzoo.support.files import write_file

KEY = ["learner", "budget", "task"]


def budget_of(run: "pd.Series[Any]") -> str:
    """The budget under which a run is stored."""
    if run["learns_from"] == "model":
        return "full"
    for budget in ("small", "full"):
        if is_within(run["games"], budget):
            return budget
    raise SystemExit(f"{run['path']} is over the full budget, so nothing was stored")


def runs_in(folder: Path) -> list[pd.DataFrame]:
    """The finished runs in a folder, by learner and budget."""
    found = find_runs(folder)
    found.warn()
    if found.runs.empty:
        raise SystemExit(f"{folder} holds no finished run")
    groups = found.runs.groupby(["algo", found.runs.apply(budget_of, axis=1)])
    return [entry_runs(runs, str(budget)) for (_, budget), runs in groups]


def curve_as_text(run: Any) -> str:
    """A general run's learning curve, as the leaderboard stores it. The others have none."""
    points = run["curve"] if run["division"] == "general" else []
    return " ".join(f"{point['games']}:{point['win_rate']:.4f}" for point in points)


def printable_label(run: Any) -> str:
    """The method's name, which says if it has additions. The division shows what `bob` was."""
    label = str(run["label"]).removesuffix(", bob = plain")
    return label + " + biases" * any(name.endswith(" bias") for name in run["given"])


def store(folders: list[Path], file: Path) -> None:
    """Put the runs of the folders into the leaderboard's file."""
    stored = pd.read_csv(file, keep_default_na=False)
    found = pd.concat(runs for folder in folders for runs in runs_in(folder))
    found["curve"] = [curve_as_text(run) for run in found.to_dict("records")]
    found["label"] = [printable_label(run) for run in found.to_dict("records")]
    found["given"] = found["given"].map(json.dumps)
    groups = dict(list(stored.groupby(KEY, sort=False)))
    for key, rows in found[stored.columns].sort_values("seed").groupby(KEY):
        seeds = rows["seed"].tolist()
        if seeds == list(range(SEEDS)):
            groups[key] = rows
            print("stored", *key)
        else:
            print("left out", *key, f"with the seeds {seeds}")
    write_file(file, pd.concat(groups.values()).to_csv(index=False))


if __name__ == "__main__":
    store([Path(name) for name in sys.argv[1:]], STORED)
