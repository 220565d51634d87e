"""Rank learners on the benchmark's tasks, from a table with a row for each run."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from importlib import resources

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qsb_baselines.experiments.summary import Row, interquartile_mean, interval
from qsb_baselines.storage.given import Given, describe_given, joined
from qsb_baselines.storage.run_folder import StoredRun
from qsb_pettingzoo import tasks
from qsb_pettingzoo.theory.tasks import BUDGET

STORED = "leaderboard.csv"
# To close a task, a ranked learner needs this IQM score on it, from this many seeds, and an
# untrained score under this one.
_SOLVED, _SEEDS, _UNTRAINED = 0.99, 5, 0.5


def stored_runs() -> pd.DataFrame:
    """The runs of the built-in learners, which ship with the package."""
    with resources.files("qsb_baselines").joinpath(STORED).open(encoding="utf-8") as file:
        return pd.read_csv(file, keep_default_na=False).assign(stored=True, complete=True)


def run_row(run: StoredRun, learner: str, task: str) -> Row:
    """What the leaderboard keeps of a run."""
    result = run.result
    row = {"learner": learner, "version": result["version"], "learns_from": result["learns_from"]}
    row |= asdict(Given.of(result)) | {"task": task, "games": result["games_consumed"]}
    return row | {key: result[key] for key in ("seed", "untrained", "win_rate", "exact", "seconds")}


@dataclass(frozen=True, eq=False)
class Entry:
    """One learner's runs on one track."""

    track: str
    runs: pd.DataFrame
    wanted: int  # the number of tasks on which the track is judged
    rank: int | None = None

    @cached_property
    def about(self) -> Row:
        """The learner, what it was given, and the most games that a run took."""
        return _about(self.runs)

    @property
    def is_reference(self) -> bool:
        """Whether the learner knows the model, and so has neither a budget nor a rank."""
        return bool(self.about["learns_from"] == "model")

    @property
    def shortfalls(self) -> list[str]:
        """The benchmark's rules that the runs break."""
        played = self.runs["task"].nunique()
        rules = {
            "over the budget": not self.is_reference and self.about["games"] > BUDGET,
            f"{played} of {self.wanted} tasks": played < self.wanted,
            "runs are missing": not self.runs["complete"].all(),
        }
        return [words for words, broken in rules.items() if broken]

    @property
    def is_ranked(self) -> bool:
        return not (self.is_reference or self.shortfalls)

    def scores(self, column: str = "win_rate") -> dict[str, NDArray[np.float64]]:
        """By task, a column of win rates on the scale from the floor, 0, to the reference, 1."""
        known = tasks()
        return {
            str(task): np.asarray(known[str(task)].score(own[column].to_numpy()))
            for task, own in self.runs.groupby("task", sort=False)
        }

    def iqm(self, column: str = "win_rate") -> float:
        """The interquartile mean of the scores of all runs."""
        return float(interquartile_mean(np.concatenate(list(self.scores(column).values()))))

    def closes(self) -> set[str]:
        """The tasks that this entry has shown can be learned."""
        if not self.is_ranked or self.about["learns_from"] == "unstated":
            return set()
        untrained = self.scores("untrained")
        return {
            task
            for task, scores in self.scores().items()
            if len(scores) >= _SEEDS
            and interquartile_mean(scores) >= _SOLVED
            and interquartile_mean(untrained[task]) < _UNTRAINED
        }

    @cached_property
    def row(self) -> Row:
        """Its row of the leaderboard."""
        scores = list(self.scores().values())
        low, high = interval(scores)
        row = {"track": self.track, "rank": self.rank} | self.about
        row |= {"seeds": min(map(len, scores)), "untrained": self.iqm("untrained")}
        note = joined("knows the model" if self.is_reference else "", *self.shortfalls)
        return row | {"iqm": self.iqm(), "low": low, "high": high, "note": note}


def entries(runs: pd.DataFrame, names: Iterable[str]) -> dict[str, list[Entry]]:
    """By track, the entries over the tasks with these names alone, from the best down."""
    known = tasks()
    tracks: dict[str, list[str]] = {}
    for name in names:
        tracks.setdefault(known[name].config.sharing.track, []).append(name)
    return {track: _ranked(track, runs, chosen) for track, chosen in tracks.items()}


def standings(runs: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """A row for each track and learner, over the tasks with these names alone."""
    rows = [entry.row for own in entries(runs, names).values() for entry in own]
    return pd.DataFrame(rows).astype({"rank": "Int64", "low": float, "high": float})


def by_task(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner and task, with the IQM of its win rates."""
    rows = []
    for _, own in runs.groupby(["learner", "stored", "task"], sort=False):
        rates, task = own["win_rate"].to_numpy(), own["task"].iloc[0]
        low, high = interval([rates])
        row = _about(own) | {"task": task, "iqm": float(interquartile_mean(rates))}
        row |= {"low": low, "high": high, "untrained": interquartile_mean(own["untrained"])}
        rows.append(row | {"score": tasks()[task].score(row["iqm"]), "exact": own["exact"].all()})
    return pd.DataFrame(rows)


def open_tasks(runs: pd.DataFrame, names: Collection[str]) -> list[str]:
    """Those of the tasks that no entry closes."""
    tracks = entries(runs, names).values()
    closed = {task for own in tracks for entry in own for task in entry.closes()}
    return [name for name in names if name not in closed]


def _ranked(track: str, runs: pd.DataFrame, names: list[str]) -> list[Entry]:
    learners = runs[runs["task"].isin(names)].groupby(["learner", "stored"], sort=False)
    found = [Entry(track, own, len(names)) for _, own in learners]
    found.sort(key=lambda entry: (not entry.is_ranked, entry.is_reference, -entry.iqm()))
    scores = np.array([entry.iqm() for entry in found if entry.is_ranked])
    return [
        replace(entry, rank=1 + int(sum(scores > entry.iqm() + 1e-9))) if entry.is_ranked else entry
        for entry in found
    ]


def _about(runs: pd.DataFrame) -> Row:
    """What some runs of one learner have in common, and the most that any was given."""
    first = runs.to_dict("records")[0]
    columns = runs[[field.name for field in fields(Given)]]
    given = describe_given([Given(*values) for values in columns.itertuples(index=False)])
    row = {key: first[key] for key in ("learner", "stored", "version", "learns_from")}
    return row | {"given": given, "games": int(runs["games"].max())}
