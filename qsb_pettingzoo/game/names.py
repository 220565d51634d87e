"""The games and the fields that have names. The modules that define them enter them here."""

from typing import TYPE_CHECKING, Any

from qsb_pettingzoo.game.fields import FieldGenerator
from qsb_pettingzoo.support.checks import BadValueError, unknown

if TYPE_CHECKING:
    from qsb_pettingzoo.game.config import GameConfig

TASK_GAMES: dict[str, "GameConfig"] = {}
NAMED_FIELDS: dict[str, FieldGenerator] = {}


def task_name(typed: Any) -> str:
    """The name of a task of the benchmark, however it was typed."""
    name = str(typed).strip().lower().replace("×", "x").replace("_", "-")
    if name not in TASK_GAMES:
        raise BadValueError(unknown("task", typed, TASK_GAMES))
    return name


def task_of(config: "GameConfig") -> str | None:
    """The name of the task that is this game, if any is."""
    return next((name for name, game in TASK_GAMES.items() if game == config), None)


def named_fields(typed: str) -> FieldGenerator:
    """The fields that have this name."""
    if (name := typed.strip().lower()) not in NAMED_FIELDS:
        raise BadValueError(unknown("name of fields", typed, NAMED_FIELDS))
    return NAMED_FIELDS[name]


def name_of(fields: object) -> str | None:
    """The name of these fields, if they have one."""
    return next((name for name, named in NAMED_FIELDS.items() if named == fields), None)
