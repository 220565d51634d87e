"""The leaderboard's input, a row for each run: from leaderboard.csv, or from finished runs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from importlib import resources
from typing import Any

import pandas as pd

from qsb_baselines.learners import built_in
from qsb_baselines.results.summary import Row
from qsb_baselines.runs.folder import StoredRun
from qsb_baselines.runs.given import Given
from qsb_baselines.runs.job import as_stored
from qsb_baselines.runs.recording import with_declarations
from qsb_baselines.runs.spellings import is_users, short_name
from qsb_pettingzoo.support.refusals import BadValueError
from qsb_pettingzoo.theory.tasks import BUDGET, every_task

STORED = "leaderboard.csv"
BUDGETS = {"full": BUDGET, "small": 2**16}  # games in a run
SEEDS = 5
_TOLERANCE = 0.01


def is_within(games: int, budget: str) -> bool:
    """Whether a run keeps to a budget. It may go over by 1%, to finish a batch."""
    return games <= BUDGETS[budget] * (1 + _TOLERANCE)


def stored_runs() -> pd.DataFrame:
    """The runs that ship with the package, of both budgets."""
    with resources.files("qsb_baselines").joinpath(STORED).open(encoding="utf-8") as file:
        return pd.read_csv(file, keep_default_na=False)


def run_rows(runs: Iterable[StoredRun], budget: str) -> list[Row]:
    """Finished runs, with the columns of `stored_runs`.

    Raises:
        ValueError: A run is not on a task, or a learner's runs differ in more than task and seed.
    """
    by_algo = defaultdict(list)
    for run in runs:
        algo = run.job.algo
        by_algo[algo].append(run if is_users(algo) else with_declarations(run, built_in(algo)))
    return [row for algo, own in by_algo.items() for row in _rows_of_one(algo, own, budget)]


def task_of(run: StoredRun) -> str:
    """The name of the task that a run played."""
    for name, task in every_task().items():
        if task.config == run.job.training_game():
            return name
    raise BadValueError(f"{run.folder} is not a run on a task of the benchmark")


def _rows_of_one(algo: str, runs: list[StoredRun], budget: str) -> list[Row]:
    if len({run.result["version"] for run in runs}) > 1:
        raise BadValueError(f"there are runs of several versions of {algo}; choose a new folder")
    if len({(task_of(run), run.job.seed) for run in runs}) < len(runs):
        raise BadValueError(f"two runs of {algo} have the same task and seed, but other settings")
    options = _chosen_options(runs, budget)
    learner = " ".join([short_name(algo), *(f"{name}={value}" for name, value in options.items())])
    stated = runs[0].result["label"] if is_users(algo) else built_in(algo).label
    in_words = (f"{name.replace('_', ' ')} = {value}" for name, value in options.items())
    label = ", ".join([stated or short_name(algo), *in_words])
    return [{"learner": learner, "label": label} | _row(run, budget) for run in runs]


def _chosen_options(runs: list[StoredRun], budget: str) -> dict[str, Any]:
    """The options that all runs were given, but for those that only fit a run to the budget."""
    chosen = {}
    for name, value in runs[0].job.options.items():
        is_common = all(run.job.options.get(name) == value for run in runs)
        if is_common and any(_fitted(run, budget).get(name) != as_stored(value) for run in runs):
            chosen[name] = tuple(value) if isinstance(value, list) else value
    return chosen


def _fitted(run: StoredRun, budget: str) -> dict[str, Any]:
    """The options that the benchmark itself gives to this run's learner."""
    if is_users(run.job.algo):
        return {}
    keys = built_in(run.job.algo).within(run.job.training_game(), BUDGETS[budget])
    return dict(as_stored(keys.get("options", {})))


def _row(run: StoredRun, budget: str) -> Row:
    result = run.result
    if (games := result["games_consumed"]) is None:
        raise BadValueError(f"{run.folder} has no count of its games; train it again")
    row = {key: result[key] for key in ("version", "learns_from", "coupling")}
    row |= asdict(Given.of(result)) | {"budget": budget, "task": task_of(run), "games": games}
    row["counted"] = not is_users(run.job.algo) or _is_counted(result, budget)
    return row | {key: result[key] for key in ("seed", "untrained", "win_rate", "exact", "seconds")}


def _is_counted(result: Row, budget: str) -> bool:
    """Whether our engines saw all the games of a user's run, and more than a token few."""
    least = max((1 - _TOLERANCE) * result["games_consumed"], _TOLERANCE * BUDGETS[budget])
    return bool((result["games_counted"] or 0) >= least)
