"""Helpers for the tests that train."""

import json

import qsb_pettingzoo as qsb
from qsb_baselines.learners.find import find_learner
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.recording import Recording
from qsb_baselines.runs.training import Training


def built(algo, steps=None, options=None, seed=0, **game):
    """A learner before its first update."""
    return Training(find_learner(algo), qsb.GameConfig(**game), seed, steps, options or {}).learner


def interrupted(folder, points=3, resume=False, **job):
    """Leave an unfinished run in the folder."""

    def interrupt(training):
        if len(training.metrics) == points:
            raise KeyboardInterrupt

    try:
        Recording(find_learner(job["algo"]), Job(**job)).run_into(folder, interrupt, resume=resume)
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
