"""What older formats left out, filled in as they are read. Their files are never rewritten."""

from typing import Any

from qsb_baselines.storage.job import Job

_LEARNED_FROM = {"codebook": "model", "seesaw": "model"}


def from_format_1(result: dict[str, Any], untrained: float) -> dict[str, Any]:
    """Format 1 stored only the options that had keys, and did not count games."""
    job = Job.from_table(result["settings"])
    options = dict(job.options)
    if "prior" in options and (not job.boxes or "imitate" in options):
        options["prior"] = "none"
    return result | {
        "algo": job.algo,
        "version": 1,
        "learns_from": _LEARNED_FROM.get(job.algo, "rewards"),
        "options": options,
        "untrained": untrained,
        "games_consumed": None,
    }
