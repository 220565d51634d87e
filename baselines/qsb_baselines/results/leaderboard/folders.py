"""Set the runs of benchmark folders beside the stored ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from qsb_baselines.results.frame import collect
from qsb_baselines.results.leaderboard.ranking import Track, rank, stored_at
from qsb_baselines.results.leaderboard.rows import run_rows
from qsb_baselines.results.summary import Row
from qsb_baselines.runs.sweep_folder import SweepFolder
from qsb_pettingzoo import tasks
from qsb_pettingzoo.settings.config_file import errors_named
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.tasks import TRACKS


@dataclass(frozen=True)
class Submission:
    """What a benchmark folder holds."""

    path: Path
    tasks: list[str]  # those on which it is to be judged
    rows: list[Row]  # one for each finished run
    skipped: dict[str, str]  # by name, why a run is missing


def read_submission(path: Path, budget: str) -> Submission:
    """Read a folder that `benchmark` wrote, without importing a user's learner."""
    sweep = SweepFolder(path)
    if not sweep.manifest.exists():
        raise BadValueError(f"{path} is not a benchmark folder: it has no {sweep.manifest.name}")
    # A folder without this note is from a release that had one budget.
    noted = sweep.read_benchmark() or {"budget": "full", "tasks": []}
    if noted["budget"] != budget:
        raise BadValueError(
            f"{path} was run at the {noted['budget']} budget, not the {budget} one; pass "
            f"--budget {noted['budget']}, or budget={noted['budget']!r} in Python"
        )
    found = collect(path)
    with errors_named(path):
        rows = run_rows(found.runs.values(), budget)
    return Submission(path, noted["tasks"] or [row["task"] for row in rows], rows, found.skipped)


def tasks_to_judge(submissions: Sequence[Submission]) -> list[str]:
    """On each track, the tasks of any submission; or all of them, if none plays the track."""
    asked = {task for submission in submissions for task in submission.tasks}
    return [
        task for own in map(tasks, TRACKS) for task in own if task in asked or asked.isdisjoint(own)
    ]


def rank_with_stored(
    submissions: Sequence[Submission], names: Sequence[str], budget: str
) -> list[Track]:
    """The standings of the stored runs and of the submissions, on the tasks with these names."""
    stored = stored_at(budget)
    labels = [*set(stored["label"])]
    labels += [label for each in submissions for label in {row["label"] for row in each.rows}]
    folder_names = [each.path.resolve().name for each in submissions]
    rows = []
    for each, name in zip(submissions, folder_names, strict=True):
        place = name if folder_names.count(name) == 1 else str(each.path)
        about = {"stored": False, "folder": str(each.path), "complete": not each.skipped}
        for row in each.rows:
            # Methods with the same label are told apart by their folders.
            label = row["label"] if labels.count(row["label"]) == 1 else f"{row['label']} ({place})"
            rows.append(row | about | {"label": label})
    runs = pd.DataFrame([*stored.to_dict("records"), *rows], columns=stored.columns)
    return rank(runs, names, budget)
