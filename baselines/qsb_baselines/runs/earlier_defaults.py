"""The defaults of earlier versions of the learners, so that a run ends as it began."""

from dataclasses import replace
from typing import Any

from qsb_baselines.runs.job import Job


def with_defaults_of(version: int, job: Job) -> Job:
    """The job with each default that has changed since this version of its learner spelled out."""
    if job.algo == "mappo" and version < 2:
        job = _with_options(job, critic_inputs="plain")
    if job.algo == "ppo" and version < 2:
        job = _with_options(job, bob="plain")
    if job.algo == "ppo" and version < 3 and (job.comms_size > 1 or job.pairs):
        job = _as_ppo_2(job)
    return job


def _as_ppo_2(job: Job) -> Job:
    """Up to version 2, `ppo` made a short run of two passes with several bits or qubits too."""
    rate = 0.003 / (30 if job.options.get("imitate") else 1)
    if job.pairs:
        job, game = _with_options(job, vec="native"), job.training_game()
        steps_per_game = len(game.schedule.turns) * (1 if job.options["vec"] == "native" else 2)
        steps = 2**17 * min(game.layout.cells, 16) * steps_per_game
    else:
        job, steps = _with_options(job, vec="supersuit"), 573_440
    return replace(_with_options(job, n_epochs=2, learning_rate=rate), steps=job.steps or steps)


def _with_options(job: Job, **defaults: Any) -> Job:
    return replace(job, options=defaults | job.options)
