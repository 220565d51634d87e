"""A sweep file: a config file plus a [grid] table of lists."""

import itertools
import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qsb_baselines.learners import find_learner
from qsb_baselines.learners.frame import Learner
from qsb_baselines.runs import upgrade
from qsb_baselines.runs.job import Job, Settings, Table, split_options
from qsb_baselines.runs.recording import Recording
from qsb_pettingzoo.settings.config_file import errors_named, read_toml
from qsb_pettingzoo.settings.flags import without_task
from qsb_pettingzoo.settings.values import field_types, plain_keys, spelled, takes_list, typed
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, is_list, unknown

MAX_JOBS = 100_000

# A key is like ("seed",), ("options", "hidden") or ("options", "ppo", "hidden").
Key = tuple[str, ...]
GridSource = str | os.PathLike[str] | Mapping[str, Any]
Learners = dict[str, type[Learner]]  # They go by their names.


@dataclass(frozen=True)
class Grid:
    """Every combination of the lists, on top of the fixed settings, and none twice."""

    name: str
    learners: Learners
    jobs: list[Job]


def read_grid(source: GridSource) -> Grid:
    """Read a sweep file, or a dict like one, and check every job; errors name the job."""
    if isinstance(source, Mapping):
        table = plain_keys(source)
        return _grid(table, "sweep", _learners(table, []))
    if not isinstance(source, str | os.PathLike):
        raise BadTypeError(f"grid must be a sweep file's name or a dict, got {source!r}")
    path = Path(source)
    table = read_toml(path)
    with errors_named(path):
        learners = _learners(upgrade.config_file(table), [path.parent])
        return _grid(upgrade.config_file(table, _option_types(learners)), path.stem, learners)


def _learners(table: Table, beside: list[Path]) -> Learners:
    lists = table.get("grid")
    if not isinstance(lists, Mapping) or not lists:
        raise BadValueError("a sweep needs a [grid] table of lists, such as seed = [0, 1, 2]")
    algos = plain_keys(lists).get("algo", [table.get("algo", "ppo")])
    learners = [find_learner(algo, beside) for algo in _axis(("algo",), algos, {})]
    names = [learner.name for learner in learners]
    if len(set(names)) < len(names):
        raise BadValueError(f"grid.algo repeats a learner: {names}")
    return dict(zip(names, learners, strict=True))


def _grid(table: Table, name: str, learners: Learners) -> Grid:
    name = str(table.pop("name", name))
    option_types = _option_types(learners)
    lists = _by_key(plain_keys(table.pop("grid")))
    fixed = _by_key(table)
    axes = {key: _axis(key, values, option_types) for key, values in lists.items()}
    if both := [key for key in axes if key in fixed]:
        raise BadValueError(f"{'.'.join(both[0])} is both fixed and in [grid]; keep one")
    count = math.prod(map(len, axes.values()))
    if count > MAX_JOBS:
        raise BadValueError(f"[grid] has {count} jobs, over the limit of {MAX_JOBS}")
    algos = list(learners)
    if ("algo",) in axes:
        axes["algo",] = algos

    jobs: dict[str, Job] = {}
    resolved: dict[str, Job] = {}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        words = ", ".join(f"{'.'.join(key)} = {value}" for key, value in point.items())
        with errors_named(f"the job with {words}"):
            learner = learners[point.get(("algo",), algos[0])]
            settings = _settings(_nested(fixed | point), learner, algos, option_types)
            unseeded = repr(replace(settings, seed=0))
            if unseeded not in resolved:  # No refusal depends on the seed.
                resolved[unseeded] = Recording(learner, settings).job
        job = resolved[unseeded].with_seed(settings.seed)
        jobs.setdefault(job.key(), job)
    return Grid(name, learners, list(jobs.values()))


def _settings(table: Table, learner: type[Learner], algos: list[str], known: Table) -> Settings:
    """One job's settings. An option that is meant for the sweep's other learners is left out."""
    shared, own = split_options(table.get("options", {}), learner.name, algos)
    for name in list(shared):
        if spelled(name, learner.option_fields) not in learner.option_fields:
            if spelled(name, known) not in known:
                raise BadValueError(f"{' and '.join(algos)}: {unknown('option', name, known)}")
            del shared[name]
    options = learner.typed_options(shared) | learner.typed_options(own)
    return Settings.from_table(without_task(table) | {"algo": learner.name, "options": options})


def _option_types(learners: Learners) -> Table:
    """The type of each option that one of the learners has."""
    fields = (learner.option_fields.items() for learner in learners.values())
    return {name: field.annotation for name, field in itertools.chain(*fields)}


def _axis(key: Key, values: Any, option_types: Table) -> list[Any]:
    name = "grid." + ".".join(key)
    kinds = field_types(Settings) | {"task": str}
    if key[0] not in kinds:
        raise BadValueError(unknown("key", name, [f"grid.{each}" for each in kinds]))
    if not is_list(values) or not len(values):
        raise BadValueError(f"{name} must be a non-empty list, got {values!r}")
    values = read = list(values)
    if key[0] == "options":
        kind = option_types.get(spelled(key[-1], option_types))
    else:
        kind = Any if key == ("algo",) else kinds[key[0]]
        read = [typed(name, value, kind) for value in values]
    if len(set(map(repr, read))) < len(read):
        raise BadValueError(f"{name} repeats a value: {values!r}")
    if takes_list(kind) and len(values) > 1 and all(isinstance(value, int) for value in values):
        # `fleet = [3, 2]` is one fleet outside [grid], so inside it may be a mistake.
        warnings.warn(
            f"{name} = {values} is read as {[[value] for value in values]}, a job for each; for "
            f"one job with them all, write {[values]}",
            stacklevel=1,
        )
    return list(values)


def _by_key(table: Mapping[str, Any], path: Key = ()) -> dict[Key, Any]:
    """Flatten the tables of options. Any other table, such as a hazard's, is one value."""
    keys: dict[Key, Any] = {}
    for name, value in table.items():
        key = (*path, name)
        if key[0] == "options" and len(key) < 3 and isinstance(value, Mapping):
            keys |= _by_key(value, key)
        else:
            keys[key] = value
    return keys


def _nested(keys: dict[Key, Any]) -> Table:
    table: Table = {}
    for (*path, last), value in keys.items():
        inner = table
        for name in path:
            inner = inner.setdefault(name, {})
        inner[last] = value
    return table
