"""All that is known of older formats. They are converted on reading, and never rewritten.

Format 1 had no checksums, no count of games and no versions of learners. Its weights and
checkpoints did not name their job. What it cannot tell becomes None.
"""

from collections.abc import Mapping
from typing import Any

from qsb_baselines.runs.job import Job
from qsb_baselines.runs.spellings import OptionKeys, is_users
from qsb_pettingzoo.settings.values import field_types

_LEARNED_FROM = {"codebook": "model", "seesaw": "model"}
_WITHOUT_VEC = "codebook", "reinforce", "seesaw"
# A result of either format may lack these.
_LATER_KEYS = {"prior": None, "label": None, "coupling": "unstated", "games_counted": None}


def needs_checksum(notes: Mapping[str, Any]) -> bool:
    """Whether a file with these notes was written with a checksum."""
    return int(notes["format"]) > 1 or "checksum" in notes


def stored_job(table: Mapping[str, Any]) -> Job:
    """The job in a run's files. Format 1 stored `vec` even for learners that do not have it."""
    job = Job.from_table(table)
    if job.algo in _WITHOUT_VEC:
        job.options.pop("vec", None)
    return job


def settings_of(job: Job, options: Mapping[str, Any]) -> dict[str, Any]:
    """The `settings` of result.json: the job, and format 1's keys for programs that read them."""
    if is_users(job.algo):
        return job.table()
    keys = {key: job.options[key] for key in field_types(OptionKeys) if key in job.options}
    if (prior := job.options.get("prior", "pad")) != "none":
        keys["pad"] = prior == "pad"
    return {"vec": options.get("vec", "supersuit")} | keys | job.table()


def job_of_result(result: Mapping[str, Any]) -> Job:
    """The job that a result is of. Since format 2, the keys that `settings_of` adds are copies."""
    copies = field_types(OptionKeys) if result["format"] > 1 else {}
    return stored_job({key: at for key, at in result["settings"].items() if key not in copies})


def current_result(result: dict[str, Any]) -> dict[str, Any]:
    """The contents of result.json, with all of today's keys."""
    if result["format"] > 1:
        return result | {key: value for key, value in _LATER_KEYS.items() if key not in result}
    job = job_of_result(result)
    options = dict(job.options)
    if "prior" in options and (not job.boxes or "imitate" in options):
        options["prior"] = "none"
    converted = {
        "algo": job.algo,
        "version": 1,
        "learns_from": _LEARNED_FROM.get(job.algo, "rewards"),
        "options": options,
        "untrained": None,
        "games_consumed": None,
        "checksums": {"metrics": None, "weights": None},
    }
    return result | _LATER_KEYS | converted


def current_notes(notes: dict[str, Any]) -> dict[str, Any]:
    """The notes of a weights file or a checkpoint, with all of today's keys."""
    if notes["format"] > 1:
        return notes
    curve = [{"games": None} | point for point in notes.get("metrics", [])]
    return notes | {"settings": None, "checksum": None, "version": 1, "metrics": curve}


def current_row(row: dict[str, str]) -> dict[str, str]:
    """A row of metrics.csv, with all of today's columns."""
    return {"games": ""} | row
