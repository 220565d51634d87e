"""The defaults of earlier versions of the learners, so that a run ends as it began."""

from dataclasses import replace
from typing import Any

from qsb_baselines.storage.job import Job


def with_defaults_of(version: int, job: Job) -> Job:
    """The job with each default that has changed since this version of its learner spelled out."""
    options: dict[str, Any] = {}
    if job.algo == "ppo" and version < 2:
        options["bob"] = "plain"
    return replace(job, options=options | job.options)
