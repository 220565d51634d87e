"""Rank learners on the benchmark's tasks, from a table with a row for each run."""

from collections.abc import Iterable
from importlib import resources

import numpy as np
import pandas as pd

from qsb_baselines.experiments.summary import Row, interquartile_mean, interval
from qsb_baselines.storage.given import given, merged_given
from qsb_baselines.storage.run_folder import StoredRun
from qsb_pettingzoo import GameConfig, tasks
from qsb_pettingzoo.theory.tasks import BUDGET

STORED = "leaderboard.csv"
SOLVED = 0.99  # a task is open until a ranked learner's IQM has this score


def track_of(config: GameConfig) -> str:
    """Learners are ranked apart on games with nothing shared, with boxes and with qubits."""
    return "qubits" if config.qubits else "boxes" if config.boxes else "classical"


def stored_runs() -> pd.DataFrame:
    """The runs of the built-in learners, which ship with the package."""
    with resources.files("qsb_baselines").joinpath(STORED).open(encoding="utf-8") as file:
        return pd.read_csv(file, keep_default_na=False).assign(stored=True, complete=True)


def run_row(run: StoredRun, learner: str, task: str) -> Row:
    """What the leaderboard keeps of a run."""
    result = run.result
    row = {"learner": learner, "version": result["version"], "learns_from": result["learns_from"]}
    row |= {"given": given(result), "task": task, "games": result["games_consumed"]}
    return row | {key: result[key] for key in ("seed", "untrained", "win_rate", "exact", "seconds")}


def standings(runs: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """A row for each track and learner, over the tasks with these names alone."""
    known, rows = tasks(), []
    tracks = pd.Series({name: track_of(known[name].config) for name in names})
    for track, chosen in tracks.groupby(tracks, sort=False):
        entries = runs[runs["task"].isin(chosen.index)].groupby(["learner", "stored"], sort=False)
        own: list[Row] = [
            {"track": track, "rank": None} | _standing(each, len(chosen)) for _, each in entries
        ]
        own.sort(key=lambda row: (bool(row["note"]), row["learns_from"] == "model", -row["iqm"]))
        for row in (ranked := [row for row in own if not row["note"]]):
            row["rank"] = 1 + sum(other["iqm"] > row["iqm"] + 1e-9 for other in ranked)
        rows += own
    return pd.DataFrame(rows).astype({"rank": "Int64", "low": float, "high": float})


def by_task(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner and task, with the IQM of its win rates."""
    rows = []
    for _, own in runs.groupby(["learner", "stored", "task"], sort=False):
        rates, task = own["win_rate"].to_numpy(), own["task"].iloc[0]
        low, high = interval([rates])
        row = _entry(own) | {"task": task, "iqm": float(interquartile_mean(rates))}
        row |= {"low": low, "high": high, "untrained": interquartile_mean(own["untrained"])}
        rows.append(row | {"score": tasks()[task].score(row["iqm"]), "exact": own["exact"].all()})
    return pd.DataFrame(rows)


def open_tasks(runs: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Those of the tasks on which no learner without the model comes near the reference."""
    rows = by_task(runs)
    fair = rows[(rows["learns_from"] != "model") & (rows["games"] <= BUDGET)]
    return [name for name in names if not (fair[fair["task"] == name]["score"] >= SOLVED).any()]


def _standing(runs: pd.DataFrame, wanted: int) -> Row:
    known, groups = tasks(), list(runs.groupby("task", sort=False))
    scores, before = (
        [known[str(task)].score(own[column].to_numpy()) for task, own in groups]
        for column in ("win_rate", "untrained")
    )
    row, seeds = _entry(runs), {len(own) for own in scores}
    notes = {
        "knows the model": row["learns_from"] == "model",
        "over the budget": row["learns_from"] != "model" and row["games"] > BUDGET,
        f"{len(groups)} of {wanted} tasks": len(groups) < wanted,
        "runs are missing": not runs["complete"].all(),
    }
    low, high = interval(scores)
    row |= {"seeds": min(seeds), "untrained": float(interquartile_mean(np.concatenate(before)))}
    row |= {"iqm": float(interquartile_mean(np.concatenate(scores))), "low": low, "high": high}
    return row | {"note": "; ".join(note for note, applies in notes.items() if applies)}


def _entry(runs: pd.DataFrame) -> Row:
    """What some runs of one learner have in common, and the most that any was given."""
    row = {key: runs[key].iloc[0] for key in ("learner", "stored", "version", "learns_from")}
    return row | {"given": merged_given(runs["given"]), "games": int(runs["games"].max())}
