"""The files of a run. `result.json` is written last, and marks the run as finished."""

import csv
import io
import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import tomli_w

from qsb_baselines.learners.options import OWN_WEIGHTS
from qsb_baselines.runs import upgrade
from qsb_baselines.runs.job import Job, Settings, Table, as_stored, difference
from qsb_baselines.runs.stamps import check_stamp, checksum, damage_named, read_stamped, stamped
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.evaluation.reports import Evaluation
from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.support.checks import BadValueError, check_float
from qsb_pettingzoo.support.files import write_file

SCORES = "win_rate", "low", "high", "mean_reward"
METRICS = "step", *SCORES, "games"

Arrays = dict[str, Numbers]
Metrics = list[Table]


@dataclass(frozen=True)
class StoredRun:
    """A finished run whose files agree with each other."""

    folder: Path
    job: Job
    result: Table
    metrics: Metrics

    def labelled(self, labels: Mapping[str, str | None]) -> "StoredRun":
        """The run under the label that its sweep now gives its learner, if any."""
        label = labels.get(self.result["algo"], self.result["label"])
        return replace(self, result=self.result | {"label": label})


class RunFolder:
    """Reads and writes one run. A damaged file raises ValueError with its name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.metrics = path / "metrics.csv"
        self.curve = path / "curve.png"
        self.weights = path / "weights.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.result = path / "result.json"

    def holds_a_run(self) -> bool:
        """Whether a new run here would overwrite something."""
        files = self.config, self.metrics, self.curve, self.weights, self.checkpoint, self.result
        return any(file.exists() for file in files)

    def read_settings(self) -> Settings:
        if not self.config.is_file():
            raise BadValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        with damage_named(self.config):
            table = tomllib.loads(self.config.read_text("utf-8-sig"))
            return Settings.from_table(upgrade.settings(table))

    def write_settings(self, settings: Settings) -> None:
        write_file(self.config, tomli_w.dumps(settings.table()))

    def read_arrays(self, path: Path) -> tuple[Arrays, Table]:
        """The weights or the checkpoint, and their notes. A safetensors file holds no code."""
        settings = self.read_settings()
        # safetensors cannot open a path that is not UTF-8, so it gets the bytes. It then returns
        # no notes, so they are read from the header, whose length is in the first eight bytes.
        with damage_named(path):
            data = path.read_bytes()
            arrays = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            notes = json.loads(header["__metadata__"]["qsb"])
        check_stamp(path, notes, *_contents(arrays))
        with damage_named(path):
            arrays = upgrade.arrays(arrays, notes, settings.training_game)
            notes = upgrade.notes(notes, settings)
        self._check_settings(settings, notes, path)
        return arrays, notes

    def read_weights(self) -> tuple[Arrays, Table]:
        """The weights and their notes, which are empty if the run has stored none."""
        self.read_settings()
        scored = self.read_result()["checksums"]["weights"] if self.result.exists() else None
        if not (scored or self.weights.exists()):
            return {}, {"kind": None}
        arrays, notes = self.read_arrays(self.weights)
        if scored not in (None, notes["checksum"]):
            raise BadValueError(f"{self.weights} does not hold the players that were scored")
        return arrays, notes

    def read_metrics(self) -> Metrics:
        with damage_named(self.metrics):
            text = self.metrics.read_text("utf-8-sig")
            if not text.endswith("\n"):
                raise BadValueError("it is cut short")
            return [_point(row) for row in csv.DictReader(io.StringIO(text))]

    def write_metrics(self, metrics: Metrics) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, METRICS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(metrics)
        write_file(self.metrics, text.getvalue())

    def read_result(self) -> Table:
        settings = self.read_settings()
        result = read_stamped(self.result)
        with damage_named(self.result):
            result = upgrade.result(result)
            check_float("win_rate", stored_score(result, settings.training_game).win_rate, 0, 1)
        self._check_settings(settings, result, self.result)
        return result

    def write_result(self, result: Table, weights: str | None) -> None:
        """Finish the run, given the checksum of its weights if it has any."""
        checksums = {"metrics": checksum(self.read_metrics()), "weights": weights}
        text = json.dumps(stamped(result | {"checksums": checksums}), indent=2)
        write_file(self.result, text + "\n")

    def read(self) -> StoredRun:
        """Read a finished run; ValueError says why it is not a whole one."""
        if not self.result.exists():
            raise BadValueError("it is unfinished" if self.path.exists() else "it has not been run")
        result = self.read_result()
        metrics = self.read_metrics()
        if not metrics or metrics[-1]["step"] != result["steps"]:
            raise BadValueError(f"{self.metrics} stops before the end of the run")
        checksums = result["checksums"]
        if checksums["metrics"] not in (None, checksum(metrics)):
            raise BadValueError(f"{self.metrics} is damaged: it does not match its checksum")
        has_players = checksums["weights"] or self.weights.exists()
        if has_players and checksums["weights"] != self.read_arrays(self.weights)[1]["checksum"]:
            raise BadValueError(f"{self.weights} does not hold the players that were scored")
        result["untrained"] = untrained(metrics)
        return StoredRun(self.path, Job.from_notes(result), result, metrics)

    def _check_settings(self, settings: Settings, notes: Table, path: Path) -> None:
        with damage_named(path):
            ran = Settings.from_table(notes["settings"])
        if changed := difference(asdict(settings.with_sizes()), asdict(ran.with_sizes())):
            key, now, was = changed
            raise BadValueError(
                f"{self.config} has been changed: {key} is {now!r}, but {path.name} has {was!r}"
            )


def load_weights(run_folder: str | os.PathLike[str]) -> Arrays:
    """Return a run's last weights, as NumPy arrays by name.

    They are the third item of your learner's last yield, or the `state_dict` of a built-in
    learner's players. Nothing in the folder is unpickled, imported or run.

    Raises:
        ValueError: The folder holds no run, a file in it is missing or damaged, or your learner
            yielded no weights.
    """
    arrays, notes = RunFolder(Path(run_folder)).read_weights()
    if notes["kind"] in (None, "protocol"):
        own = (name for name in arrays if name.startswith(OWN_WEIGHTS))
        arrays = {name.removeprefix(OWN_WEIGHTS): arrays[name] for name in own}
    if not arrays:
        raise BadValueError(
            f"{run_folder} has no weights; yield games, policy, weights to keep them"
        )
    return {name: array.copy() for name, array in arrays.items()}


def save_arrays(path: Path, arrays: Mapping[str, Any], notes: Table) -> str:
    """Write arrays or tensors with notes that JSON can hold, and return the checksum."""
    whole = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    notes = stamped(notes, *_contents(whole))
    write_file(path, safetensors.numpy.save(whole, {"qsb": json.dumps(notes)}))
    return str(notes["checksum"])


def untrained(metrics: Metrics) -> float | None:
    """The win rate before the first step; None if the curve begins later."""
    return None if metrics[0]["step"] else metrics[0]["win_rate"]


def score_notes(score: Any) -> Table:
    """A score or any other measure, without its game, in values that JSON can hold."""
    notes: Table = as_stored({key: at for key, at in vars(score).items() if key != "config"})
    return notes


def stored_score(result: Table, config: GameConfig) -> Evaluation:
    """The score that `score_notes` stored."""
    values: Table = {field.name: result.get(field.name) for field in fields(Evaluation)}
    by_cell = np.array(result["by_cell"]) if result.get("by_cell") else None
    values.update(by_cell=by_cell, config=config)
    return Evaluation(**values)


def _contents(arrays: Arrays) -> list[bytes]:
    return [
        f"{name}{array.dtype}{array.shape}".encode() + array.tobytes()
        for name, array in sorted(arrays.items())
    ]


def _point(row: dict[str, str]) -> Table:
    games = int(float(row["games"])) if row.get("games") else None
    scores = {name: float(row[name]) for name in SCORES}
    check_float("win_rate", scores["win_rate"], 0, 1)
    return {"step": int(float(row["step"])), **scores, "games": games}
