"""Scores, ranks and the benchmark's rules, from a table with a row for each run."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qsb_baselines.results.leaderboard.rows import SEEDS, is_within, stored_runs
from qsb_baselines.results.summary import Row, interquartile_mean, interval, mean_of_means
from qsb_baselines.runs.given import Given, describe_given, joined
from qsb_baselines.runs.limits import known_limits
from qsb_pettingzoo import GameConfig, tasks
from qsb_pettingzoo.theory.tasks import TRACKS, every_task

COLUMNS = [
    *("track", "rank", "learner", "stored", "version", "learns_from", "given", "games", "seeds"),
    *("untrained", "iqm", "low", "high", "note", "mean", "mean_low", "mean_high", "worst_task"),
    *("advantage", "coupling", "counted", "label", "budget", "trial"),
]
OVER_BUDGET = "over the budget"
# To close a task, a ranked learner needs this IQM score on it, and an untrained score under this.
_SOLVED, _UNTRAINED = 0.99, 0.5


@dataclass(frozen=True, eq=False)
class Entry:
    """One learner's runs on one track."""

    track: str
    tasks: list[str]  # those on which the track is judged
    budget: str
    runs: pd.DataFrame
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
        games, played = self.about["games"], len(self.task_means)
        rules = {
            "does not state what it learns from": self.about["learns_from"] == "unstated",
            OVER_BUDGET: not (self.is_reference or is_within(games, self.budget)),
            f"{played} of {len(self.tasks)} tasks": played < len(self.tasks),
            "runs are missing": not self.runs["complete"].all(),
        }
        return [words for words, broken in rules.items() if broken]

    @property
    def is_ranked(self) -> bool:
        return not (self.is_reference or self.shortfalls)

    @property
    def seeds(self) -> int:
        """The fewest seeds that it has on a task."""
        return min(map(len, self.scores().values()))

    @property
    def too_few(self) -> list[str]:
        """Its numbers of tasks and of seeds, where they make it a trial."""
        # A stored learner that cannot play some task is not on trial.
        played = len(self.tasks if self.about["stored"] else self.task_means)
        counts = (played, len(tasks(self.track)), "tasks"), (self.seeds, SEEDS, "seeds")
        return [f"{has} of {full} {what}" for has, full, what in counts if has < full]

    @property
    def trial(self) -> str:
        return ", ".join(self.too_few)

    @property
    def given(self) -> list[Given]:
        """What each run was given."""
        return _given(self.runs)

    def scores(self, column: str = "win_rate") -> dict[str, NDArray[np.float64]]:
        """By task, a column of win rates on the scale from the floor, 0, to the reference, 1."""
        known = tasks(self.track)
        return {
            str(task): np.asarray(known[str(task)].score(own[column].to_numpy()))
            for task, own in self.runs.groupby("task", sort=False)
        }

    @cached_property
    def task_means(self) -> dict[str, float]:
        """Each task's mean score over the seeds."""
        return {task: float(scores.mean()) for task, scores in self.scores().items()}

    @property
    def mean(self) -> float:
        """The score by which it is ranked."""
        return float(np.mean(list(self.task_means.values())))

    @property
    def advantage(self) -> float | None:
        """With boxes or qubits, the mean with each task's classical optimum as its floor."""
        if not has_advantage(self.track):
            return None
        floors = np.array([classical_score(task) for task in self.task_means])
        return float(np.mean((np.array(list(self.task_means.values())) - floors) / (1 - floors)))

    def iqm(self, column: str = "win_rate") -> float:
        """The interquartile mean of the scores of all runs."""
        return float(interquartile_mean(np.concatenate(list(self.scores(column).values()))))

    def closes(self) -> set[str]:
        """The tasks that this entry has shown can be learned."""
        untrained = self.scores("untrained")
        return {
            task
            for task, scores in self.scores().items()
            if self.is_ranked
            and len(scores) >= SEEDS
            and interquartile_mean(scores) >= _SOLVED
            and interquartile_mean(untrained[task]) < _UNTRAINED
        }

    @cached_property
    def row(self) -> Row:
        """Its row of the leaderboard."""
        scores = list(self.scores().values())
        row = self.about | {"track": self.track, "rank": self.rank, "seeds": self.seeds}
        row["low"], row["high"] = interval(scores)
        row["mean_low"], row["mean_high"] = interval(scores, mean_of_means)
        row |= {"untrained": self.iqm("untrained"), "iqm": self.iqm(), "mean": self.mean}
        row |= {"worst_task": min(self.task_means.values()), "advantage": self.advantage}
        row["note"] = joined("knows the model" if self.is_reference else "", *self.shortfalls)
        row |= {"budget": self.budget, "trial": self.trial}
        return {column: row[column] for column in COLUMNS}

    @cached_property
    def task_rows(self) -> dict[str, Row]:
        """A row for each task, with the IQM of its win rates and the mean of its scores."""
        rows, known = {}, tasks(self.track)
        for task, mean in self.task_means.items():
            own = self.runs[self.runs["task"] == task]
            rates = own["win_rate"].to_numpy()
            row = _about(own) | {"task": task, "iqm": float(interquartile_mean(rates))}
            row["low"], row["high"] = interval([rates])
            row["untrained"] = interquartile_mean(own["untrained"])
            row |= {"score": known[task].score(row["iqm"]), "exact": own["exact"].all()}
            rows[task] = row | {"mean_score": mean, "budget": self.budget, "trial": self.trial}
        return rows


@dataclass(frozen=True)
class Track:
    """The entries on some or all of a track's tasks, from the best down."""

    name: str
    tasks: list[str]
    budget: str
    entries: list[Entry]

    @property
    def trial(self) -> str:
        """What makes these standings a trial, with the numbers; or else nothing."""
        whole = len(tasks(self.name))
        subset = f"{len(self.tasks)} of {whole} tasks" if len(self.tasks) < whole else ""
        parts = [subset]
        for entry in self.entries:
            if own := [count for count in entry.too_few if count != subset]:
                parts.append(f"{entry.about['label']} has {' and '.join(own)}")
        return joined(*parts)

    @property
    def open_tasks(self) -> list[str]:
        """The tasks that no entry closes."""
        closed = {task for entry in self.entries for task in entry.closes()}
        return [task for task in self.tasks if task not in closed]


def rank(runs: pd.DataFrame, names: Collection[str], budget: str) -> list[Track]:
    """The standings on the tasks with these names alone.

    A track is left out if it has only stored references.
    """
    tracks = []
    for track in TRACKS:
        chosen = [task for task in tasks(track) if task in names]
        learners = runs[runs["task"].isin(chosen)].groupby(["learner", "folder"], sort=False)
        entries = [Entry(track, chosen, budget, own) for _, own in learners]
        if not all(entry.is_reference and entry.about["stored"] for entry in entries):
            tracks.append(Track(track, chosen, budget, _in_order(entries)))
    return tracks


def stored_at(budget: str) -> pd.DataFrame:
    """The stored runs of one budget, for `rank`. The references have none, and stand at both."""
    runs = stored_runs()
    shown = runs[(runs["budget"] == budget) | (runs["learns_from"] == "model")]
    return shown.assign(stored=True, folder="", complete=True)


def stored_tracks(budget: str) -> list[Track]:
    """The standings of the stored runs alone."""
    return rank(stored_at(budget), every_task(), budget)


def standings(tracks: list[Track]) -> pd.DataFrame:
    """A row for each track and learner."""
    rows = pd.DataFrame([entry.row for track in tracks for entry in track.entries], columns=COLUMNS)
    may_be_missing = "low", "high", "mean_low", "mean_high", "advantage"
    return rows.astype({"rank": "Int64"} | dict.fromkeys(may_be_missing, "float64"))


def has_advantage(track: str) -> bool:
    """Whether the players of a track share something that can beat classical play."""
    return track in ("boxes", "qubits")


@cache
def classical_score(name: str) -> float:
    """The score on a task of players who ignore what they share, and play the best code."""
    task = every_task()[name]
    unshared = GameConfig(config=task.config, shared=None)
    return float(task.score(known_limits(unshared).classical_best))


def _in_order(entries: list[Entry]) -> list[Entry]:
    """The ranked entries, then those that break a rule, and then the references."""
    entries.sort(key=lambda entry: (not entry.is_ranked, entry.is_reference, -entry.mean))
    means = np.array([entry.mean for entry in entries if entry.is_ranked])
    return [
        replace(entry, rank=1 + int(sum(means > entry.mean + 1e-9))) if entry.is_ranked else entry
        for entry in entries
    ]


def _given(runs: pd.DataFrame) -> list[Given]:
    columns = runs[[field.name for field in fields(Given)]]
    return [Given(*values) for values in columns.itertuples(index=False)]


def _about(runs: pd.DataFrame) -> Row:
    """What some runs of one learner have in common, and the most that any was given."""
    first = runs.to_dict("records")[0]
    row = {key: first[key] for key in ("learner", "stored", "version", "learns_from")}
    row |= {"given": describe_given(_given(runs)), "games": int(runs["games"].max())}
    row |= {"label": first["label"], "coupling": first["coupling"]}
    return row | {"counted": bool(runs["counted"].all())}
