"""A sweep file: a config file plus a [grid] table of lists."""

import itertools
import json
import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qsb_baselines.learners.base import Learner
from qsb_baselines.learners.find import find_learner, option_names
from qsb_baselines.runs.job import Job
from qsb_baselines.runs.recording import Recording
from qsb_baselines.runs.spellings import (
    OptionKeys,
    check_option_tables,
    option_tables,
    own_options,
    shared_options,
)
from qsb_pettingzoo.settings.config_file import errors_named, read_toml
from qsb_pettingzoo.settings.values import field_types, plain_keys, spelled, takes_list, typed
from qsb_pettingzoo.support.checks import is_list, unknown
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError

MAX_JOBS = 100_000

Key = tuple[str, ...]  # ("seed",), ("options", "hidden") or ("options", "ppo", "hidden")
GridSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Planned:
    """A checked job, with its learner and the options as that resolves them."""

    job: Job
    learner: type[Learner]
    options: dict[str, Any]


@dataclass(frozen=True)
class Grid:
    """Every combination of the lists, on top of the fixed settings, and none twice."""

    name: str
    jobs: list[Planned]
    benchmark: dict[str, Any] | None = None  # of a benchmark, its budget and tasks


def read_grid(source: GridSource) -> Grid:
    """Read a sweep file, or a dict like one, and check every job; errors name the job."""
    if isinstance(source, Mapping):
        return _grid(source, "sweep", [])
    if not isinstance(source, str | os.PathLike):
        raise BadTypeError(f"grid must be a sweep file's name or a dict, got {source!r}")
    table = read_toml(path := Path(source))
    with errors_named(path):
        return _grid(table, path.stem, [path.parent])


def without_options(job: Job) -> str:
    """Text that is equal for two jobs just if they have the same game, learner, seed and steps."""
    return json.dumps(replace(job.plainest(), options={}).table(), sort_keys=True)


def _grid(table: Mapping[str, Any], name: str, beside: list[Path]) -> Grid:
    table = plain_keys(table)
    name, lists = str(table.pop("name", name)), table.pop("grid", None)
    if not isinstance(lists, Mapping) or not lists:
        raise BadValueError("a sweep needs a [grid] table of lists, such as seed = [0, 1, 2]")
    fixed, axes = _by_key(table), _by_key(plain_keys(lists))
    axes = {key: _axis(key, values) for key, values in axes.items()}
    if both := [key for key in axes if key in fixed]:
        raise BadValueError(f"{'.'.join(both[0])} is both fixed and in [grid]; keep one")
    if (count := math.prod(map(len, axes.values()))) > MAX_JOBS:
        raise BadValueError(f"[grid] has {count} jobs, over the limit of {MAX_JOBS}")
    algos = axes.get(("algo",)) or [fixed.get(("algo",), "ppo")]
    learners = {algo: find_learner(algo, beside) for algo in algos}
    points = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    _check_options(_nested(fixed | points[0]), list(learners.values()))
    _warn_of_single_items(axes, list(learners.values()))
    jobs: dict[tuple[str, str], Planned] = {}
    resolved: dict[str, Planned] = {}
    for point in points:
        values = (f"{'.'.join(key)} = {getattr(v, '__name__', v)}" for key, v in point.items())
        with errors_named(f"the job with {', '.join(values)}"):
            learner = learners[(fixed | point).get(("algo",), "ppo")]
            planned = _planned(_nested(fixed | point), learner, resolved)
        jobs.setdefault((without_options(planned.job), json.dumps(planned.options)), planned)
    return Grid(name, list(jobs.values()))


def _planned(
    table: dict[str, Any], learner: type[Learner], resolved: dict[str, Planned]
) -> Planned:
    """Check a job. An option that is meant for the sweep's other learners is left out."""
    names = option_names(learner)
    job = Job.from_table(table | {"algo": learner.name}, names)
    meant = {*names, *own_options(learner.name, table, names)}
    job = replace(job, options={name: job.options[name] for name in job.options if name in meant})
    if (key := repr(replace(job, seed=0))) not in resolved:  # No refusal depends on the seed.
        checked = Recording(learner, job)
        resolved[key] = Planned(checked.job, learner, checked.options)
    return replace(resolved[key], job=replace(resolved[key].job, seed=job.seed))


def _by_key(table: dict[str, Any]) -> dict[Key, Any]:
    shared, own = option_tables(table)
    keys: dict[Key, Any] = {(key,): value for key, value in table.items() if key != "options"}
    keys |= {("options", name): value for name, value in shared.items()}
    return keys | {("options", who, name): own[who][name] for who in own for name in own[who]}


def _nested(keys: dict[Key, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for (*path, last), value in keys.items():
        inner = table
        for name in path:
            inner = inner.setdefault(name, {})
        inner[last] = value
    return table


def _axis(key: Key, values: Any) -> list[Any]:
    name = "grid." + ".".join(key)
    kinds = field_types(Job) | field_types(OptionKeys) | {"task": str}
    if key[0] not in kinds:
        raise BadValueError(unknown("key", name, [f"grid.{each}" for each in kinds]))
    if not is_list(values) or not len(values):
        raise BadValueError(f"{name} must be a non-empty list, got {values!r}")
    read = list(values)
    if key[0] not in ("algo", "options"):
        read = [typed(name, value, kinds[key[0]]) for value in values]
    if len(set(map(repr, read))) < len(read):
        raise BadValueError(f"{name} repeats a value: {values!r}")
    return list(values)


def _check_options(table: dict[str, Any], learners: list[type[Learner]]) -> None:
    """Refuse an option, or a table of them, that none of the learners would get."""
    names = [learner.name for learner in learners]
    if len(set(names)) < len(names):
        raise BadValueError(f"grid.algo repeats a learner: {names}")
    check_option_tables(table, names)
    known = sorted({name for learner in learners for name in option_names(learner)})
    for learner in learners:
        for option in shared_options(learner.name, table, option_names(learner)):
            if spelled(option, known) not in (*known, "vec"):
                raise BadValueError(f"{' and '.join(names)}: {unknown('option', option, known)}")


def _warn_of_single_items(axes: dict[Key, list[Any]], learners: list[type[Learner]]) -> None:
    """`fleet = [3, 2]` is one fleet outside [grid], so inside it may be a mistake."""
    options = [field_types(learner.Options) for learner in learners]
    for key, values in axes.items():
        tables = options if key[1:] else [field_types(Job)]
        kinds = [each[name] for each in tables if (name := spelled(key[-1], each)) in each]
        wants_lists = kinds and all(map(takes_list, kinds))
        if wants_lists and len(values) > 1 and all(isinstance(value, int) for value in values):
            warnings.warn(
                f"grid.{'.'.join(key)} = {values} is read as {[[value] for value in values]}, a "
                f"job for each; for one job with them all, write {[values]}",
                stacklevel=1,
            )
