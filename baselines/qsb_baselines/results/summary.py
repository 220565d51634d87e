"""Sum up runs over their seeds."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from qsb_baselines.runs.folder import StoredRun
from qsb_baselines.runs.given import Given, describe_given
from qsb_baselines.runs.job import GAME_KEYS
from qsb_baselines.runs.limits import ceiling, known_limits
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.theory.limits import Limits

Row = dict[str, Any]

_RESAMPLES = 10_000
_RUN_COLUMNS = {key: key for key in ("seed", "win_rate", "low", "high", "exact", "mean_reward")}
_RUN_COLUMNS |= {"steps_run": "steps", "unit": "unit", "seconds": "seconds"}
_RUN_COLUMNS |= {"untrained": "untrained", "games": "games_consumed"}
_OTHER_COLUMNS = "run algo steps version learns_from given seeds iqm status error"
_LIMIT_NAMES = [*Limits.__dataclass_fields__, "ceiling"]
# An option with one of these names gets the column options.NAME.
_TAKEN = {*GAME_KEYS, *_RUN_COLUMNS, *_OTHER_COLUMNS.split(), *_LIMIT_NAMES}
_TAKEN |= {"ceiling_kind", "classical_best_proven", *(f"gap_{name}" for name in _LIMIT_NAMES)}


def interquartile_mean(scores: Any, axis: int = 0) -> Any:
    """The mean without the lowest and highest quarter, each rounded down to whole runs."""
    return stats.trim_mean(scores, 0.25, axis)


def mean_of_means(*samples: Any, axis: int = 0) -> Any:
    """The mean of the samples' means, in which each sample has the same weight."""
    return np.mean([np.mean(sample, axis) for sample in samples], axis=0)


def pooled_iqm(*samples: Any, axis: int = 0) -> Any:
    """The interquartile mean of the scores of all samples."""
    return interquartile_mean(np.concatenate(samples, axis), axis)


def interval(
    samples: list[Any], statistic: Callable[..., Any] = pooled_iqm
) -> tuple[float | None, float | None]:
    """The 95% bootstrap interval of a statistic of the samples, resampled within each sample.

    None if a sample has only one score.
    """
    if min(map(len, samples)) < 2:
        return None, None
    low, high = stats.bootstrap(
        samples, statistic, n_resamples=_RESAMPLES, method="percentile", rng=0
    ).confidence_interval
    return float(low), float(high)


def sameness(run: StoredRun) -> str:
    """Text that is equal for two runs just if they differ in their seed at most."""
    job = replace(run.job.plainest(), seed=0, options={}).table()
    return json.dumps([job, run.result["version"], run.result["options"]], sort_keys=True)


@dataclass(frozen=True)
class Group:
    """The runs that differ in their seed alone."""

    runs: dict[str, StoredRun]  # by name, in the order of their seeds
    varied: Row  # this group's values of what differs within the report; None if it has none
    with_pad: bool  # whether rows also show reinforce's prior in its other spelling, `pad`
    label: str  # what figures and a paper's table call the learner

    @property
    def first(self) -> StoredRun:
        return next(iter(self.runs.values()))

    @cached_property
    def config(self) -> GameConfig:
        return self.first.job.training_game()

    @property
    def given(self) -> Given:
        return Given.of(self.first.result)

    def task(self, without: str | None = None) -> str:
        """A name for the game that no other game in the report has."""
        named = self._naming(game=True, without=without)
        return named or ("" if without in GAME_KEYS else describe_game(self.config))

    def learner(self, without: str | None = None) -> str:
        """A name for the learner that no other learner in the report has."""
        return f"{self.varied['algo']} {self._naming(game=False, without=without)}".strip()

    def labelled(self, without: str | None = None) -> str:
        """`learner`, with the label in place of the name."""
        return f"{self.label} {self._naming(game=False, without=without)}".strip()

    @cached_property
    def row(self) -> Row:
        """The IQM of the win rate, its 95% bootstrap interval, and the gap to each limit."""
        results = [run.result for run in self.runs.values()]
        scores = np.array([result["win_rate"] for result in results])
        iqm, (low, high) = float(interquartile_mean(scores)), interval([scores])
        games = [result["games_consumed"] for result in results]
        row = self._method() | {"seeds": len(scores), "iqm": iqm, "low": low, "high": high}
        row["untrained"] = float(interquartile_mean([result["untrained"] for result in results]))
        row["games"] = None if None in games else max(games)
        row |= {"steps_run": max(result["steps"] for result in results), "unit": results[0]["unit"]}
        row["exact"] = all(result["exact"] for result in results)
        known, tightest = asdict(known_limits(self.config)), ceiling(self.config)
        known["ceiling"] = known[tightest] if tightest else None
        row["classical_best_proven"] = known.pop("proven")
        del known["quantum_proven"]  # it is no win rate
        for name, rate in known.items():
            row |= {name: rate, f"gap_{name}": None if rate is None else iqm - rate}
        return row | {"ceiling_kind": tightest}

    def run_rows(self) -> list[Row]:
        """One row for each run, so that every seed can be seen."""
        return [
            {"run": name, **self._method()}
            | {column: run.result[key] for column, key in _RUN_COLUMNS.items()}
            for name, run in self.runs.items()
        ]

    def _method(self) -> Row:
        result = self.first.result
        stated = {key: result[key] for key in ("version", "learns_from")}
        if self.with_pad:
            is_its = self.first.job.algo == "reinforce"
            stated["pad"] = self.varied["prior"] != "search" if is_its else None
        return self.varied | stated | {"given": describe_given([self.given])}

    def _naming(self, game: bool, without: str | None) -> str:
        named = {key: value for key, value in self.varied.items() if key not in ("algo", without)}
        shown = [(key, value) for key, value in named.items() if value not in (None, "")]
        return ", ".join(f"{key}={value}" for key, value in shown if (key in GAME_KEYS) == game)


def groups_of(runs: Mapping[str, StoredRun]) -> list[Group]:
    """Group runs by all but their seed, in the order in which the groups first appear."""
    members: dict[str, dict[str, StoredRun]] = defaultdict(dict)
    for name, run in runs.items():
        members[sameness(run)][name] = run
    groups = [
        dict(sorted(each.items(), key=lambda item: item[1].job.seed)) for each in members.values()
    ]
    firsts = [next(iter(group.values())) for group in groups]
    jobs = [vars(run.job.plainest()) for run in firsts]
    keys = [key for key in (*GAME_KEYS, "steps") if _differ([job[key] for job in jobs])]
    by_algo = defaultdict(list)
    for run in firsts:
        by_algo[run.job.algo].append(run)
    options = {algo: _telling(own) for algo, own in by_algo.items()}
    names = dict.fromkeys(name for telling in options.values() for name in telling)
    versions = {algo: {run.result["version"] for run in own} for algo, own in by_algo.items()}
    with_pad, found = "prior" in options.get("reinforce", []) and "pad" not in names, []
    labels = _labels(by_algo)
    for group, run, job in zip(groups, firsts, jobs, strict=True):
        algo = run.job.algo
        shown = job | _spelled_out(run)
        varied = {key: shown[key] for key in keys if key != "steps"} | {"algo": algo}
        if any(len(each) > 1 for each in versions.values()):
            varied["version"] = run.result["version"] if len(versions[algo]) > 1 else None
        varied |= {"steps": job["steps"]} if "steps" in keys else {}
        for name in names:
            value = run.result["options"].get(name) if name in options[algo] else None
            varied[f"options.{name}" if name in _TAKEN else name] = value
        cells = {key: _cell(value) for key, value in varied.items()}
        found.append(Group(group, cells, with_pad, labels[algo]))
    return found


def _labels(by_algo: Mapping[str, list[StoredRun]]) -> dict[str, str]:
    """Each learner's label; or its name, if it has no label or shares it with another."""
    labels = {
        algo: next(filter(None, (run.result["label"] for run in own)), algo)
        for algo, own in by_algo.items()
    }
    every = list(labels.values())
    return {algo: label if every.count(label) == 1 else algo for algo, label in labels.items()}


def _spelled_out(run: StoredRun) -> Row:
    """The values that a job may leave as None, as the game has them."""
    config = run.job.training_game()
    qubits = asdict(config.qubits) if config.qubits else {"pairs": 0}
    return {"field_width": config.layout.shape[1], **qubits}


def _telling(own: list[StoredRun]) -> list[str]:
    """The options that tell a learner's groups apart, without those derived from others."""
    every = dict.fromkeys(name for run in own for name in run.result["options"])
    differing = [name for name in every if _differ([r.result["options"].get(name) for r in own])]
    asked = {name for run in own for name in run.job.plainest().options}
    telling = [name for name in differing if name in asked]

    def label(run: StoredRun) -> str:
        shown = {name: run.result["options"].get(name) for name in telling}
        return sameness(replace(run, result=run.result | {"options": shown}))

    # Groups can still look alike if a default was changed and the version was not.
    return telling if len(set(map(label, own))) == len(own) else differing


def _differ(values: list[Any]) -> bool:
    return any(value != values[0] for value in values)


def _cell(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return ",".join(map(str, value))
    if hasattr(value, "kind"):  # a hazard
        return " ".join(f"{key}={part}" for key, part in vars(value).items() if part is not None)
    return value
