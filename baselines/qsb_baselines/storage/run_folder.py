"""The files of a run. `result.json` is written last, and marks the run as finished."""

import contextlib
import csv
import io
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.settings.config_file import read_settings
from qsb_pettingzoo.support.checks import real
from qsb_pettingzoo.support.files import write_file

FORMAT = 1
METRICS = ("step", "win_rate", "low", "high", "mean_reward")
_RESULT_KEYS = "exact", "reward_exact", "games", "algo", "seed", "steps", "unit", "seconds"

Metrics = list[dict[str, float]]


@dataclass(frozen=True)
class RunFolder:
    """Reads and writes one run. A damaged file raises ValueError with its name."""

    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def curve(self) -> Path:
        return self.path / "curve.png"

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    def holds_a_run(self) -> bool:
        """Whether a new run here would overwrite something."""
        files = self.config, self.metrics, self.curve, self.weights, self.checkpoint, self.result
        return any(file.exists() for file in files)

    def read_settings(self) -> TrainSettings:
        if not self.config.is_file():
            raise ValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return TrainSettings(**read_settings(self.config, TrainSettings))

    def write_settings(self, settings: TrainSettings) -> None:
        write_file(self.config, tomli_w.dumps(settings.table()))

    def read_metrics(self) -> Metrics:
        with damage_named(self.metrics):
            text = self.metrics.read_text("utf-8-sig")
            rows = csv.DictReader(io.StringIO(text))
            metrics = [{name: float(row[name]) for name in METRICS} for row in rows]
            if not text.endswith("\n") or not all(0 <= row["win_rate"] <= 1 for row in metrics):
                raise ValueError("it is cut short, or has a win rate outside 0 to 1")
            return metrics

    def write_metrics(self, metrics: Metrics) -> None:
        lines = [METRICS, *([str(row[name]) for name in METRICS] for row in metrics)]
        write_file(self.metrics, "".join(",".join(line) + "\n" for line in lines))

    def read_result(self) -> dict[str, Any]:
        with damage_named(self.result):
            result: dict[str, Any] = json.loads(self.result.read_bytes())
            version = result["format"]
        check_format(self.result, version)
        with damage_named(self.result):
            for key in ("win_rate", "low", "high"):
                real(key, result[key], 0, 1)
            real("mean_reward", result["mean_reward"], -math.inf)
            if missing := [key for key in _RESULT_KEYS if key not in result]:
                raise KeyError(missing[0])
        return result

    def write_result(self, result: dict[str, Any]) -> dict[str, Any]:
        stamped = {"format": FORMAT} | result
        write_file(self.result, json.dumps(stamped, indent=2) + "\n")
        return stamped


def check_format(path: Path, version: Any) -> None:
    """Refuse a file from a later release."""
    if str(version) != str(FORMAT):
        raise ValueError(
            f"{path} has format {version}, but this release reads {FORMAT}; upgrade it"
        )


@contextlib.contextmanager
def damage_named(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one ValueError that names it."""
    faults: tuple[type[Exception], ...] = (ValueError, TypeError, KeyError, csv.Error, *also)
    try:
        yield
    except FileNotFoundError:
        raise ValueError(f"{path} is missing") from None
    except faults as error:
        raise ValueError(f"{path} is damaged ({type(error).__name__}: {error})") from None


@contextlib.contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes out. The system frees the lock after a kill."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"{folder} is in use by another process") from None
    try:
        yield
    finally:
        lock.release()
