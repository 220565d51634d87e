"""The files of a run. `result.json` is written last, and marks the run as finished."""

import csv
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from qsb_baselines.runs.arrays import Arrays, load_arrays
from qsb_baselines.runs.damage import check_stamp, checksum, damage_named, stamped
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.spellings import is_users
from qsb_baselines.runs.upgrade import current_result, current_row, job_of_result, stored_job
from qsb_pettingzoo.settings.config_file import errors_named, read_toml
from qsb_pettingzoo.support.checks import real
from qsb_pettingzoo.support.files import write_file
from qsb_pettingzoo.support.refusals import BadValueError

SCORES = "win_rate", "low", "high", "mean_reward"
METRICS = "step", *SCORES, "games"
_RESULT_KEYS = "exact", "reward_exact", "games", "algo", "seed", "steps", "unit", "seconds"

Metrics = list[dict[str, Any]]


@dataclass(frozen=True)
class StoredRun:
    """A finished run whose files agree with each other."""

    folder: Path
    job: Job
    result: dict[str, Any]
    metrics: Metrics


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

    def read_job(self) -> Job:
        if not self.config.is_file():
            raise BadValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        table = read_toml(self.config)
        with errors_named(self.config):
            return stored_job(table)

    def write_job(self, job: Job) -> None:
        write_file(self.config, tomli_w.dumps(job.table()))

    def read_arrays(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        """The weights or the checkpoint, which must be those of the job in config.toml."""
        arrays, notes = load_arrays(path)
        with damage_named(path, AttributeError):
            ran = None if notes["settings"] is None else stored_job(notes["settings"])
        if ran:
            self._check_job(ran, path)
        elif self.result.exists():
            self.read_result()  # This file names no job, but the result does.
        return arrays, notes

    def read_metrics(self) -> Metrics:
        with damage_named(self.metrics):
            text = self.metrics.read_text("utf-8-sig")
            metrics = [_point(current_row(row)) for row in csv.DictReader(io.StringIO(text))]
            if not text.endswith("\n") or not all(0 <= row["win_rate"] <= 1 for row in metrics):
                raise BadValueError("it is cut short, or has a win rate outside 0 to 1")
            return metrics

    def write_metrics(self, metrics: Metrics) -> None:
        writer = csv.DictWriter(text := io.StringIO(), METRICS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(metrics)
        write_file(self.metrics, text.getvalue())

    def read_result(self) -> dict[str, Any]:
        """The contents of result.json, which must be those of the job in config.toml."""
        with damage_named(self.result):
            result: dict[str, Any] = json.loads(self.result.read_bytes())
        check_stamp(self.result, result)
        with damage_named(self.result, AttributeError):
            for key in ("win_rate", "low", "high"):
                real(key, result[key], 0, 1)
            real("mean_reward", result["mean_reward"], -math.inf)
            if missing := [key for key in _RESULT_KEYS if key not in result]:
                raise KeyError(missing[0])
            ran, result = job_of_result(result), current_result(result)
        self._check_job(ran, self.result)
        return result

    def write_result(self, result: dict[str, Any], weights: str | None) -> None:
        """Finish the run, given the checksum of its weights if it has any."""
        checksums = {"metrics": checksum(self.read_metrics()), "weights": weights}
        result = {key: value for key, value in result.items() if key != "checksum"}
        result = stamped(result | {"checksums": checksums})
        write_file(self.result, json.dumps(result, indent=2) + "\n")

    def read(self) -> StoredRun:
        """Read a finished run, in today's format; ValueError says why it is not a whole one."""
        if not self.result.exists():
            raise BadValueError("it is unfinished" if self.path.exists() else "it has not been run")
        job, result, metrics = self.read_job(), self.read_result(), self.read_metrics()
        with damage_named(self.config):
            job.training_game()
        if not metrics or metrics[-1]["step"] != result["steps"]:
            raise BadValueError(f"{self.metrics} stops before the end of the run")
        checksums = result["checksums"]
        if checksums["metrics"] not in (None, checksum(metrics)):
            raise BadValueError(f"{self.metrics} is damaged: it does not match its checksum")
        has_players = checksums["weights"] or not is_users(job.algo)
        if has_players and checksums["weights"] != load_arrays(self.weights)[1]["checksum"]:
            raise BadValueError(f"{self.weights} does not hold the players that were scored")
        return StoredRun(self.path, job, result | {"untrained": metrics[0]["win_rate"]}, metrics)

    def _check_job(self, ran: Job, path: Path) -> None:
        for key, (now, was) in self.read_job().differences(ran).items():
            raise BadValueError(
                f"{self.config} has been changed: {key} is {now!r}, but {path.name} has {was!r}"
            )


def _point(row: dict[str, str]) -> dict[str, Any]:
    games = int(float(row["games"])) if row["games"] else None
    scores = {name: float(row[name]) for name in SCORES}
    return {"step": int(float(row["step"])), **scores, "games": games}
