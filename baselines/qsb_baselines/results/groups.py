"""The runs of a report that differ in their seed alone: their names, and their rows."""

import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from qsb_baselines.results.aggregate import Row, mean_interval, summarize
from qsb_baselines.results.frame import plain_text
from qsb_baselines.runs.job import GAME_KEYS, Job, canonical_flags
from qsb_baselines.runs.limits import all_limits, ceiling, known_limits
from qsb_pettingzoo import GameConfig, tasks
from qsb_pettingzoo.game.names import task_of
from qsb_pettingzoo.theory.tasks import TRACKS

_METHOD = "version", "learns_from", "given"
_RUN = (
    "seed",
    "win_rate",
    "low",
    "high",
    "exact",
    "mean_reward",
    "steps_run",
    "unit",
    "seconds",
    "untrained",
    "games",
    "label",
)
_SUMMARY = (
    "seeds",
    "iqm",
    "low",
    "high",
    "untrained",
    "games",
    "steps_run",
    "unit",
    "exact",
    "label",
    "division",
)
_LIMITS = (
    "no_message",
    "majority",
    "classical_best",
    "classical_bound",
    "quantum_best",
    "quantum_bound",
    "information_causality",
    "ceiling",
    "no_question",
)
# An option with one of these names gets the column options.NAME.
_TAKEN = {*GAME_KEYS, *_METHOD, *_RUN, *_SUMMARY, *_LIMITS, *(f"gap_{name}" for name in _LIMITS)}
_TAKEN |= {"task", "score", "track", "tasks", "worst_task"}
_TAKEN |= {"run", "algo", "steps", "status", "error", "classical_best_proven", "ceiling_kind"}

# These are the limits that tables and charts show, and their names there.
SHOWN_LIMITS = {
    "no_message": "no message",
    "no_question": "best stored without the question",
    "classical_best": "best stored classical code",
    "quantum_best": "best stored with these qubits",
    "ceiling": "proven ceiling",
}
# For a flag, this is how a game's name says its value, and what an axis calls it.
FLAG_WORDS = {
    "field_size": ("{} rows", "rows of the field"),
    "field_width": ("{} columns", "columns of the field"),
    "comms_size": ("{}-bit message", "bits in the message"),
    "question_size": ("{}-bit question", "bits in the question"),
    "talk": ("talk {}", "talk"),
    "question_noise": ("question noise {}", "probability that a bit of Bob's is flipped"),
    "fields": ("{}", "fields"),
    "field_set": ("{}", "fields"),
    "enemy_probability": ("p = {}", "probability of an enemy in a cell"),
    "channel_noise": ("noise {}", "probability that a bit is flipped"),
    "p_high": ("box strength {}", "probability that a box succeeds"),
    "pairs": ("qubit pairs {}", "shared qubit pairs"),
}


@dataclass(frozen=True)
class Group:
    """Some runs, what sets them apart from the other groups, and their row of summary.csv."""

    runs: pd.DataFrame
    config: GameConfig
    varied: Row
    row: Row

    def game(self, without: str | None = None) -> str:
        """The field, the message and what else is not as in the default game, but for one flag."""
        usual = canonical_flags(GameConfig()) | {"comms_size": None}
        flags = canonical_flags(self.config)
        words = []
        hidden = [without]
        if without == "talk" or flags["talk"]:
            hidden += ["comms_size", "question_size"]
        if without not in ("field_size", "field_width"):
            words.append("{} × {}".format(*self.config.shape))
            hidden += ["field_size", "field_width"]
        for key, value in flags.items():
            if key not in hidden and value != usual[key]:
                pattern = FLAG_WORDS[key][0] if key in FLAG_WORDS else key + " {}"
                words.append(pattern.format(_cell(value)))
        return ", ".join(words)

    def method(self, without: str | None = None) -> str:
        """Its learner's label, and what else sets it apart that is not about the game."""
        hidden = (*GAME_KEYS, "algo", without)
        shown = [
            f"{key}={at}" for key, at in self.varied.items() if key not in hidden and at is not None
        ]
        return f"{self.row['label']} {', '.join(shown)}".strip()

    def scored(self, win_rate: float) -> Row:
        """The task and the score of a win rate, in a report that has any task."""
        if "task" not in self.row:
            return {}
        task = self.row["task"]
        return {"task": task, "score": task and tasks()[task].score(win_rate)}

    def run_rows(self) -> list[Row]:
        """Its rows of runs.csv, so that every seed can be seen."""
        method = self.varied | {key: self.row[key] for key in _METHOD}
        return [
            {"run": run["run"]}
            | method
            | {key: run[key] for key in _RUN}
            | self.scored(run["win_rate"])
            for run in self.runs.to_dict("records")
        ]


def groups_of(runs: pd.DataFrame) -> list[Group]:
    """Group the runs of `run_frame`, in the order in which the groups first appear."""
    if runs.empty:
        return []
    # Two learners with one label go by their names.
    shared = runs.groupby("label")["algo"].transform("nunique") > 1
    runs = runs.assign(label=runs["label"].mask(shared, runs["algo"]))
    members = [own for _, own in runs.groupby("group")]
    jobs = [own["job"].iloc[0] for own in members]
    groups = []
    for own, job, varied in zip(members, jobs, _distinctions(jobs), strict=True):
        config = job.settings.training_game
        summary = summarize(own) | {
            "steps_run": own["steps_run"].max(),
            "unit": own["unit"].iloc[0],
        }
        row = varied | {key: summary[key] for key in _METHOD + _SUMMARY}
        groups.append(Group(own, config, varied, row | _gaps(row["iqm"], config)))
    if any(task_of(group.config) for group in groups):
        for group in groups:
            group.row["task"] = task_of(group.config)
            group.row.update(group.scored(group.row["iqm"]))
    return groups


def track_rows(groups: list[Group]) -> list[Row]:
    """The rows of tracks.csv: each method's mean score over its tasks of a track, the best first.

    There are none unless the groups have several tasks.
    """
    played = [group for group in groups if group.row.get("task")]
    if len({group.row["task"] for group in played}) < 2:
        return []
    by_method = defaultdict(list)
    for group in played:
        by_method[tasks()[group.row["task"]].track, group.method()].append(group)
    rows = [_track_row(track, own) for (track, _), own in by_method.items()]
    return sorted(rows, key=lambda row: (TRACKS.index(row["track"]), -row["score"]))


def _track_row(track: str, groups: list[Group]) -> Row:
    def scores(column: str) -> list[Any]:
        return [tasks()[g.row["task"]].score(g.runs[column].to_numpy(float)) for g in groups]

    first = groups[0]
    trained = scores("win_rate")
    means = [by_seed.mean() for by_seed in trained]
    untrained = np.mean([by_seed.mean() for by_seed in scores("untrained")])
    low, high = mean_interval(trained)
    return {
        "track": track,
        "label": first.row["label"],
        **{key: value for key, value in first.varied.items() if key not in GAME_KEYS},
        "tasks": len(groups),
        "seeds": min(len(group.runs) for group in groups),
        "untrained": None if np.isnan(untrained) else untrained,
        "score": np.mean(means),
        "low": low,
        "high": high,
        "worst_task": min(means),
    }


def _distinctions(jobs: list[Job]) -> list[Row]:
    """For each job its learner, and its values of the flags, steps and options that vary."""
    table = pd.DataFrame([job.identity() for job in jobs], dtype=object).drop(columns="seed")
    table = table.map(_cell)
    common = [key for key in _varying(table) if key in GAME_KEYS] + ["algo"]
    if len({job.settings.steps for job in jobs}) > 1:
        common.append("steps")
    varying = [
        (algo, key)
        for algo, rows in table.groupby("algo", sort=False)
        for key in _varying(rows)
        if key not in GAME_KEYS
    ]
    given = {
        (job.settings.algo, f"options.{name}") for job in jobs for name in job.settings.options
    }
    chosen = [(algo, key) for algo, key in varying if key == "version" or (algo, key) in given]
    rows = [_distinction(job, common, chosen) for job in jobs]
    if len(set(map(repr, rows))) == len(rows):
        return rows
    # A default has changed between some runs, so options that nobody chose must tell them apart.
    return [_distinction(job, common, varying) for job in jobs]


def _distinction(job: Job, common: list[str], by_learner: list[tuple[Any, str]]) -> Row:
    """A job's values of some keys of its identity. Those of another learner's keys are None."""
    config = job.settings.training_game
    identity = job.identity()
    values = identity | (asdict(config.qubits) if config.qubits else {"pairs": 0})
    values.update(field_width=config.shape[1], talk=config.spelled_talk, steps=job.settings.steps)
    row = {key: values[key] for key in common}
    for _, key in by_learner:
        name = key.removeprefix("options.")
        is_its = (job.settings.algo, key) in by_learner
        row[key if name in _TAKEN else name] = identity.get(key) if is_its else None
    return {key: _cell(value) for key, value in row.items()}


def _varying(table: pd.DataFrame) -> list[str]:
    return list(table.columns[table.nunique(dropna=False) > 1])


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    if isinstance(value, dict) and "fields" in value:  # A set of fields is too long to spell.
        value = f"{len(value['fields']):,} fields #{zlib.crc32(repr(value).encode()):08x}"
    if isinstance(value, dict):
        value = " ".join(f"{key}={part}" for key, part in value.items())
    return plain_text(value)


def _gaps(win_rate: float, config: GameConfig) -> Row:
    """Each limit of a game, and how far a win rate lies above it."""
    rates = {name: rate for name, (_, rate, _) in all_limits(config).items()}
    tightest = ceiling(config)
    if tightest:
        rates["ceiling"] = rates[tightest]
    row: Row = {"classical_best_proven": known_limits(config).proven}
    for name in _LIMITS:
        row[name] = rates.get(name)
        row[f"gap_{name}"] = win_rate - rates[name] if name in rates else None
    return row | {"ceiling_kind": tightest}
