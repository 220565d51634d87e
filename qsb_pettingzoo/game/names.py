"""The games and the fields that have names. The modules that define them enter them here."""

from collections.abc import Mapping
from typing import Any

from qsb_pettingzoo.game.fields import FieldGenerator
from qsb_pettingzoo.support.checks import BadValueError, unknown

TASK_GAMES: dict[str, Any] = {}  # Each is a GameConfig, whose module imports this one.
NAMED_FIELDS: dict[str, Mapping[int, FieldGenerator]] = {}  # They are by name and side.


def task_name(typed: Any) -> str:
    """The name of a task of the benchmark, however it was typed."""
    name = str(typed).strip().lower().replace("×", "x").replace("_", "-")
    if name not in TASK_GAMES:
        raise BadValueError(unknown("task", typed, TASK_GAMES))
    return name


def task_of(config: object) -> str | None:
    """The name of the task that is this game, if any is."""
    return next((name for name, game in TASK_GAMES.items() if game == config), None)


def named_fields(typed: str, shape: tuple[int, int]) -> FieldGenerator:
    """The fields of (rows, cols) that have this name."""
    if (name := typed.strip().lower()) not in NAMED_FIELDS:
        raise BadValueError(unknown("name of fields", typed, NAMED_FIELDS))
    rows, cols = shape
    if rows != cols or rows not in NAMED_FIELDS[name]:
        raise BadValueError(
            f"fields={name!r} needs a square field whose field_size is one of "
            f"{', '.join(map(str, NAMED_FIELDS[name]))}; got {rows} × {cols}"
        )
    return NAMED_FIELDS[name][rows]


def name_of(fields: object) -> str | None:
    """The name of these fields, if they have one."""
    return next((name for name, named in NAMED_FIELDS.items() if fields in named.values()), None)
