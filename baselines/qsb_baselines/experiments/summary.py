"""Sum up runs over their seeds."""

from collections import defaultdict
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from qsb_baselines.experiments.runs import Run
from qsb_baselines.plots.curves import ceiling, known_limits
from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.settings.flags import GameSettings

_RESAMPLES = 10_000
_GAME_KEYS = [setting.name for setting in fields(GameSettings)]


def interquartile_mean(scores: Any, axis: int = 0) -> NDArray[np.float64]:
    """The mean without the lowest and highest quarter, each rounded down to whole runs."""
    ordered = np.moveaxis(np.sort(scores, axis), axis, 0)
    cut = len(ordered) // 4
    return np.asarray(ordered[cut : len(ordered) - cut].mean(axis=0))


@dataclass(frozen=True)
class Setting:
    """The runs that differ in their seed alone."""

    runs: list[Run]
    varied: dict[str, str]  # this setting's values of what differs within the report

    @property
    def config(self) -> GameConfig:
        return self.runs[0].settings.training_game()

    @property
    def task(self) -> str:
        """A name for the game that no other game in the report has."""
        return self._naming(game=True) or describe_game(self.config)

    @property
    def learner(self) -> str:
        """A name for the learner, likewise."""
        return f"{self.varied['algo']} {self._naming(game=False)}".strip()

    def row(self) -> dict[str, Any]:
        """The IQM of the win rate, its 95% bootstrap interval, and the gap to each limit."""
        scores = np.array([run.result["win_rate"] for run in self.runs])
        iqm, ends = float(interquartile_mean(scores)), (None, None)
        if len(scores) > 1:
            ends = stats.bootstrap(
                (scores,), interquartile_mean, n_resamples=_RESAMPLES, method="percentile", rng=0
            ).confidence_interval
        low, high = (None if end is None else float(end) for end in ends)
        row: dict[str, Any] = {
            **self.varied,
            "seeds": len(scores),
            "iqm": iqm,
            "low": low,
            "high": high,
        }
        row |= {"steps_run": self.runs[0].result["steps"], "unit": self.runs[0].result["unit"]}
        row["exact"] = all(run.result["exact"] for run in self.runs)
        known = asdict(known_limits(self.config))
        tightest = ceiling(self.config)
        known["ceiling"] = known[tightest] if tightest else None
        row["classical_best_proven"] = known.pop("proven")
        for name, rate in known.items():
            row |= {name: rate, f"gap_{name}": None if rate is None else iqm - rate}
        return row

    def _naming(self, game: bool) -> str:
        named = [(key, value) for key, value in self.varied.items() if key != "algo" and value]
        return ", ".join(f"{key}={value}" for key, value in named if (key in _GAME_KEYS) == game)


def settings_of(runs: list[Run]) -> list[Setting]:
    """Group runs by all but their seed, in the order in which the groups first appear."""
    groups: dict[TrainSettings, list[Run]] = defaultdict(list)
    for run in runs:
        groups[run.settings.without_seed()].append(run)
    varied = [
        key
        for key in vars(TrainSettings())
        if key == "algo" or len({getattr(settings, key) for settings in groups}) > 1
    ]
    return [
        Setting(
            sorted(group, key=lambda run: run.settings.seed),
            {key: _text(getattr(settings, key)) for key in varied},
        )
        for settings, group in groups.items()
    ]


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if hasattr(value, "kind"):  # a hazard
        return " ".join(f"{key}={part}" for key, part in vars(value).items() if part is not None)
    return "" if value is None else str(value)
