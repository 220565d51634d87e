"""A sweep file: a config file plus a [grid] table of lists."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qsb_baselines.storage.settings import TrainSettings
from qsb_pettingzoo.settings.config_file import plain_keys, read_toml, typed_values

MAX_JOBS = 100_000


@dataclass(frozen=True)
class Grid:
    """Every combination of the lists, on top of the fixed settings."""

    name: str
    jobs: list[TrainSettings]


def read_grid(path: Path) -> Grid:
    """Read a sweep file and check every job in it; errors name the file and the job."""
    table = read_toml(path)
    try:
        fixed = plain_keys(table)
        name, lists = fixed.pop("name", path.stem), fixed.pop("grid", None)
        base = TrainSettings(**typed_values(fixed, TrainSettings))
        axes = _axes(lists)
        if both := [key for key in axes if key in fixed]:
            raise ValueError(f"{both[0]} is both fixed and in [grid]; keep one")
        if (count := math.prod(map(len, axes.values()))) > MAX_JOBS:
            raise ValueError(f"[grid] has {count} jobs, over the limit of {MAX_JOBS}")
        points = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
        _check_jobs(base, points)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Grid(str(name), [replace(base, **point) for point in points])


def _axes(lists: Any) -> dict[str, list[Any]]:
    if not isinstance(lists, dict) or not lists:
        raise ValueError("a sweep needs a [grid] table of lists, such as seed = [0, 1, 2]")
    axes = {}
    for key, values in plain_keys(lists).items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"grid.{key} must be a non-empty list, got {values!r}")
        axes[key] = [typed_values({key: value}, TrainSettings, "grid.")[key] for value in values]
        if len(set(axes[key])) < len(values):
            raise ValueError(f"grid.{key} repeats a value: {values!r}")
    return axes


def _check_jobs(base: TrainSettings, points: list[dict[str, Any]]) -> None:
    from qsb_baselines.training.loop import build_learner  # torch is slow to import

    built = set()
    for point in points:
        job = replace(base, **point)
        try:
            job.training_game()
            if job.without_seed() not in built:  # a learner refuses a game whatever the seed
                build_learner(job)
                built.add(job.without_seed())
        except (ValueError, TypeError) as error:
            values = ", ".join(f"{key} = {value}" for key, value in point.items())
            raise ValueError(f"the job with {values}: {error}") from None
