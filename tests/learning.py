"""Helpers for the tests that train."""

import json
from pathlib import Path

import numpy as np
import pydantic

import qsb_pettingzoo as qsb
from qsb_baselines.learners import find_learner
from qsb_baselines.runs.job import Settings
from qsb_baselines.runs.recording import Recording, resumed
from qsb_baselines.runs.training import Training

STORED = Path(__file__).with_name("baselines") / "stored"
SCRIPTED_LEARNER = """
from __future__ import annotations
import pathlib
import qsb_pettingzoo as qsb

pathlib.Path("imported").touch()

def scripted(config: Unknown, seed, steps, *, name: str = "majority", fail=False, cost: int = 5):
    print("a learner may print")
    yield 0, qsb.strategy("random", config=config)
    if fail and seed == 1:
        qsb.batch_env(0)
    yield cost, qsb.strategy(name, config=config)

scripted.learns_from = "model"
"""


def hold_fire(rows):
    return np.zeros(len(rows), int)


def built(algo, steps=None, options=None, seed=0, **game):
    """A learner before its first update."""
    kind = find_learner(algo)
    return Training(kind, qsb.GameConfig(**game), seed, steps, kind.typed_options(options)).learner


def interrupted(folder, points=3, resume=False, **job):
    """Leave an unfinished run in the folder."""

    def interrupt(training):
        if len(training.metrics) == points:
            raise KeyboardInterrupt

    kind = find_learner(job["algo"])
    settings = Settings(**job)
    recording = resumed(folder, kind, settings) if resume else Recording(kind, settings)
    try:
        recording.run_into(folder, interrupt, resume=resume)
    except KeyboardInterrupt:
        return
    raise AssertionError("the run ended first")


def outputs(folder):
    """What the same settings must always give: a run's files, but for the time that it took."""
    result = json.loads((folder / "result.json").read_text()) | {"seconds": 0, "checksum": 0}
    names = "config.toml", "metrics.csv", "weights.safetensors"
    return {name: (folder / name).read_bytes() for name in names} | {"result.json": result}


def sweep_outputs(folder):
    return {run.name: outputs(run) for run in (folder / "runs").iterdir()}


def with_other_defaults(options, **defaults):
    """A learner's class of options, as another release might have it."""
    fields = {name: (type(value), value) for name, value in defaults.items()}
    return pydantic.create_model("Other", __base__=options, **fields)
