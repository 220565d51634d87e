"""Scores, ranks and the benchmark's rules, from a table with a row for each run."""

import json
import string
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TypedDict, cast

import numpy as np
import pandas as pd

from qsb_baselines.results.aggregate import (
    RANKED,
    Row,
    given_to,
    interquartile_mean,
    mean_interval,
    summarize,
)
from qsb_pettingzoo import tasks
from qsb_pettingzoo.theory.classical.planner import best_plan
from qsb_pettingzoo.theory.tasks import BUDGETS, TRACKS, Task

STORED = Path(__file__).parents[1] / "leaderboard.csv"
SEEDS = 5
TOLERANCE = 0.01  # A run may go this far over its budget, to finish a batch.
_TASK_COLUMNS = (
    "learner",
    "stored",
    "version",
    "learns_from",
    "given",
    "games",
    "label",
    "coupling",
    "counted",
    "task",
    "iqm",
    "low",
    "high",
    "untrained",
    "score",
    "exact",
    "mean_score",
    "budget",
    "trial",
    "division",
)
# To close a task, a ranked learner needs the first IQM score on it, from under the second.
_SOLVED = 0.99
_UNTRAINED = 0.5
_WELL_UNDER = 0.9  # An entry that plays less than this share of the budget shows its games.


class Standing(TypedDict):
    """A row of leaderboard.csv, whose columns `leaderboard` explains."""

    track: str
    rank: int | None
    learner: str
    stored: bool
    version: int | str
    learns_from: str
    given: str
    games: int
    seeds: int
    untrained: float | None
    iqm: float
    low: float | None
    high: float | None
    note: str
    mean: float
    mean_low: float | None
    mean_high: float | None
    worst_task: float
    advantage: float | None
    coupling: str
    counted: bool
    label: str
    budget: str
    trial: str
    division: str
    independent: bool
    independent_rank: int | None


class Entry:
    """One learner's runs on one track, of which the tasks in `judged` count.

    Attributes:
        means: By task, its mean score over the seeds.
        row: Its row of leaderboard.csv.
        broken: The benchmark's rules that keep it from a rank.
        section: The division in which it is ranked, or None.
        too_few: Its numbers of tasks and of seeds, where they make it a trial.
    """

    def __init__(self, runs: pd.DataFrame, track: str, judged: list[str], budget: str) -> None:
        self.runs = runs
        by_task = runs.groupby("task", sort=False)["score"]
        self._rows = by_task.indices
        self._scores = runs[["score", "first_score"]].to_numpy()
        self.means = {str(task): float(scores.mean()) for task, scores in by_task}
        row = _summary(runs, "score")
        if row["untrained"] is not None:
            row["untrained"] = runs.groupby("task")["first_score"].mean().mean()
        row.update(track=track, rank=None, budget=budget, seeds=int(by_task.size().min()))
        row.update(mean=np.mean([*self.means.values()]), worst_task=min(self.means.values()))
        row["mean_low"], row["mean_high"] = mean_interval([scores for _, scores in by_task])
        row["advantage"] = row["independent_rank"] = None
        is_general = (row["division"], row["learns_from"]) == ("general", "rewards")
        row["independent"] = is_general and row["coupling"] in ("none", "weights")
        if has_advantage(track):
            shares = [(1 - mean) / (1 - classical_score(task)) for task, mean in self.means.items()]
            row["advantage"] = 1 - np.mean(shares)

        self.is_reference = row["learns_from"] == "model"
        rules = {
            "knows the model": self.is_reference,
            "does not state what it learns from": row["learns_from"]
            not in ("rewards", "labels", "model"),
            "wired": row["division"] == "wired" and not self.is_reference,
            "states no division": row["division"] == "unstated",
            "over the budget": not (self.is_reference or is_within(row["games"], budget)),
            f"{len(self.means)} of {len(judged)} tasks": len(self.means) < len(judged),
            "runs are missing": not runs["complete"].all(),
        }
        self.broken = [words for words, is_broken in rules.items() if is_broken]
        self.is_ranked = not self.broken
        self.section = row["division"] if self.is_ranked else None
        # A stored learner that cannot play some task is not on trial.
        played = len(judged if row["stored"] else self.means)
        counts = (played, len(tasks(track)), "tasks"), (row["seeds"], SEEDS, "seeds")
        self.too_few = [f"{has} of {full} {what}" for has, full, what in counts if has < full]
        row.update(note="; ".join(self.broken), trial=", ".join(self.too_few))
        self.row = cast(Standing, {key: row[key] for key in Standing.__annotations__})

    def task_rows(self) -> list[Row]:
        """Its rows of leaderboard-tasks.csv, with the IQM of its win rates."""
        rows = []
        for task, own in self.runs.groupby("task", sort=False):
            row = {**self.row} | _summary(own, "win_rate")
            row.update(task=task, score=interquartile_mean(own.score), mean_score=own.score.mean())
            rows.append({key: row[key] for key in _TASK_COLUMNS})
        return rows

    def closes(self, task: str) -> bool:
        """Whether it has shown that a task can be learned."""
        rows = self._rows.get(task, [])
        if not self.is_ranked or len(rows) < SEEDS:
            return False
        last, first = interquartile_mean(self._scores[rows])
        return bool(last >= _SOLVED and first < _UNTRAINED)

    @cached_property
    def remarks(self) -> list[str]:
        """What a reader must know beside its score."""
        remarks = list(given_to(self.runs).values())
        games, budget = self.row["games"], BUDGETS[self.row["budget"]]
        if not self.is_reference and games < _WELL_UNDER * budget:
            remarks.append(f"at most {games:,} of {budget:,} games")
        if not (self.row["counted"] or self.is_reference):
            remarks.append("games as reported by the method, not counted by the benchmark")
        return remarks + [f"not ranked: {words}" for words in self.broken]


class Track:
    """The entries on some or all of a track's tasks.

    Attributes:
        entries: Each division's ranked ones from the best down, the others, and the references.
        open_tasks: By ranked division, and for the "independent" entries, the tasks that none of
            them closes.
        letters: Each remark on an entry stands once, under its letter.
        trial: What makes these standings a trial, with the numbers; or else nothing.
        title, notice, scale: Sentences on the track, on its being a trial, and on its scores.
    """

    def __init__(self, name: str, judged: list[str], budget: str, entries: list[Entry]) -> None:
        self.name = name
        self.tasks = judged
        self.budget = budget
        self.entries = sorted(entries, key=_place)
        self.open_tasks = {}
        for group in (*RANKED, "independent"):
            if group in RANKED:
                ranked = [entry for entry in entries if entry.section == group]
            else:
                ranked = [e for e in entries if e.is_ranked and e.row["independent"]]
            for entry in ranked:
                place = 1 + sum(e.row["mean"] > entry.row["mean"] + 1e-9 for e in ranked)
                entry.row["rank" if group in RANKED else "independent_rank"] = place
            self.open_tasks[group] = [t for t in judged if not any(e.closes(t) for e in ranked)]
        remarks = dict.fromkeys(text for entry in self.entries for text in entry.remarks)
        self.letters = {
            text: string.ascii_lowercase[place % 26] * (1 + place // 26)
            for place, text in enumerate(remarks)
        }

        whole = len(tasks(name))
        parts = [f"{len(judged)} of {whole} tasks"] if len(judged) < whole else []
        for entry in self.entries:
            if own := [count for count in entry.too_few if count not in parts]:
                parts.append(f"{entry.row['label']} has {' and '.join(own)}")
        self.trial = "; ".join(parts)
        self.title = f"{name.capitalize()} track, up to {BUDGETS[budget]:,} games a run"
        self.notice = f"Trial, not a benchmark result: {self.trial}." if parts else ""
        silence = "a question" if name in ("dialogue", "interactive") else "a message"
        self.scale = f"A score of 0 is the best play without {silence}, and 1 is the best known."

    def marks(self, entry: Entry) -> str:
        """The letters of an entry's remarks."""
        return ",".join(letter for text, letter in self.letters.items() if text in entry.remarks)

    def marked_name(self, entry: Entry) -> str:
        """An entry's label, with those letters."""
        return f"{entry.row['label']} ({self.marks(entry)})".removesuffix(" ()")


def rank(runs: pd.DataFrame, names: Collection[str], budget: str) -> list[Track]:
    """The standings on the tasks with these names, on each track that has more than references."""
    runs = runs.astype({"win_rate": float, "untrained": float})
    scales = runs["task"].map(tasks())
    runs["score"] = [*map(Task.score, scales, runs["win_rate"])]
    runs["first_score"] = [*map(Task.score, scales, runs["untrained"])]
    tracks = []
    for track in TRACKS:
        judged = [task for task in tasks(track) if task in names]
        learners = runs[runs["task"].isin(judged)].groupby(["learner", "folder"], sort=False)
        entries = [Entry(own, track, judged, budget) for _, own in learners]
        if not all(entry.is_reference and entry.row["stored"] for entry in entries):
            tracks.append(Track(track, judged, budget, entries))
    return tracks


def standings(tracks: list[Track]) -> pd.DataFrame:
    """A row for each track and learner."""
    rows = [entry.row for track in tracks for entry in track.entries]
    types = {key: float for key, kind in Standing.__annotations__.items() if kind == float | None}
    ranks = dict.fromkeys(["rank", "independent_rank"], "Int64")
    return pd.DataFrame(rows, columns=[*Standing.__annotations__]).astype(types | ranks)


def stored_runs(budget: str) -> pd.DataFrame:
    """The runs that ship with the package, for `rank`. The references stand at both budgets."""
    runs = pd.read_csv(STORED, keep_default_na=False, converters={"given": json.loads})
    runs["curve"] = runs["curve"].map(_read_curve)
    shown = runs[(runs["budget"] == budget) | (runs["learns_from"] == "model")]
    return shown.assign(stored=True, folder="", complete=True)


def _read_curve(text: str) -> list[Row]:
    """A stored curve is words like 4096:0.5123, for the games so far and the win rate."""
    points = (word.split(":") for word in text.split())
    return [{"games": int(games), "win_rate": float(rate)} for games, rate in points]


def is_within(games: int, budget: str) -> bool:
    """Whether a run keeps to a budget."""
    return games <= BUDGETS[budget] * (1 + TOLERANCE)


def has_advantage(track: str) -> bool:
    """Whether the players of a track share something that can beat classical play."""
    return track in ("boxes", "qubits")


def classical_score(name: str) -> float:
    """The score on a task of players who ignore what they share, and play the best code."""
    task = tasks()[name]
    _, win_rate = best_plan(task.config.layout)
    return float(task.score(win_rate))


def _place(entry: Entry) -> tuple[int, bool, float]:
    return (*RANKED, None).index(entry.section), entry.is_reference, -entry.row["mean"]


def _summary(runs: pd.DataFrame, column: str) -> Row:
    flags = {key: bool(runs[key].all()) for key in ("stored", "counted")}
    return summarize(runs, column) | flags | {"learner": runs["learner"].iloc[0]}
