"""What a run was asked to do, and what that came to."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from functools import cache, cached_property
from pathlib import PurePath
from typing import Any, Self

import numpy as np

from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.settings.flags import GameFlags, game_flags
from qsb_pettingzoo.settings.values import field_types, plain, typed_values
from qsb_pettingzoo.support.checks import BadValueError, check_int, is_list, unknown

WIDEST_DISCRETE = 8  # A softmax over more than 256 actions learns too slowly.
GAME_KEYS = tuple(field_types(GameFlags))
_LARGEST = 2**63 - 1  # This is TOML's largest integer.

Table = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Settings(GameFlags):
    """The contents of config.toml: a game, a learner, a seed, and what else was given."""

    algo: str = "ppo"
    seed: int = 0
    steps: int | None = None
    options: Table = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        vars(self)["seed"] = check_int("seed", self.seed, 0, _LARGEST)
        if self.steps is not None:
            vars(self)["steps"] = check_int("steps", self.steps, 1, _LARGEST)

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Read what `table` returns. Only the learner can check its options."""
        return cls(**typed_values(table, cls))

    def table(self) -> Table:
        """The settings as a TOML table, which has no way to say None."""
        for name, value in self.options.items():
            if not _fits_toml(value):
                raise BadValueError(
                    f"a config file cannot hold the option {name}={value!r}, so this run cannot "
                    "be stored; only numbers, true or false, text and lists of them can"
                )
        table: Table = as_stored(asdict(self, dict_factory=_without_blanks))
        return table

    def with_sizes(self) -> Self:
        """The settings with both sizes spelled out, as a run stores them."""
        config = self.training_game
        return replace(self, comms_size=config.comms_size, question_size=config.question_size)

    @cached_property
    def training_game(self) -> GameConfig:
        """The game as learners see it, with uniform spaces; ValueError if it is not allowed."""
        return GameConfig(config=self.game(WIDEST_DISCRETE), spaces="uniform")


@dataclass(frozen=True)
class Job:
    """Settings, as a version of their learner resolved them.

    Attributes:
        options: Every option, in values that JSON can hold.
        planned_steps: The length of the run. A user's learner may be given none.
    """

    settings: Settings
    version: int | str
    options: Table
    planned_steps: int | None

    @classmethod
    def from_notes(cls, notes: Mapping[str, Any]) -> Self:
        """Read what `notes` returns."""
        settings = Settings.from_table(notes["settings"])
        return cls(settings, notes["version"], notes["options"], notes["planned_steps"])

    def notes(self) -> Table:
        """The job as each file of its run holds it."""
        return vars(self) | {"settings": self.settings.table()}

    def identity(self) -> Table:
        """The game, learner, version, options, steps and seed, each in its one spelling.

        Two runs are the same just if this is equal.
        """
        settings = self.settings
        run = {"algo": settings.algo, "version": self.version, "steps": self.planned_steps}
        options = {f"options.{name}": value for name, value in self.options.items()}
        return canonical_flags(settings.training_game) | run | options | {"seed": settings.seed}

    def key(self) -> str:
        """The identity as text."""
        return json.dumps(self.identity(), sort_keys=True)

    def with_seed(self, seed: int) -> Self:
        """The job on another seed, on which no default depends."""
        return replace(self, settings=replace(self.settings, seed=seed))


@cache
def canonical_flags(config: GameConfig) -> Table:
    """All of a game's flags, as JSON holds them. Those that say nothing have their defaults."""
    flags = GameFlags(**game_flags(config))
    if flags.field_width == flags.field_size:
        flags = replace(flags, field_width=None)
    if flags.pairs == 1 or flags.observables == "anticommuting":  # One pair has no others.
        flags = replace(flags, observables=None)
    if flags.visibility == 1:
        flags = replace(flags, visibility=None)
    table: Table = as_stored(asdict(flags, dict_factory=_without_blanks))
    return dict.fromkeys(GAME_KEYS) | table


def difference(ours: Table, theirs: Table) -> tuple[str, Any, Any] | None:
    """The first key at which two tables differ, with both of its values."""
    for key in ours | theirs:
        if ours.get(key) != theirs.get(key):
            return key, ours.get(key), theirs.get(key)
    return None


def short_name(algo: str) -> str:
    """A built-in learner's name, or the function of a user's, as any file system takes it."""
    return re.sub(r"\W+", "_", re.split(r"[:.]", algo)[-1])


def split_options(options: Any, algo: str, algos: Sequence[str]) -> tuple[Table, Table]:
    """From a file's [options], the values for any learner, and those of [options.ALGO].

    Raises:
        ValueError: One of its tables is for none of `algos`.
    """
    if not isinstance(options, Mapping):
        raise BadValueError(f"options must be a table, such as [options], got {options!r}")
    shared = {}
    own: Table = {}
    for key, value in options.items():
        if not isinstance(value, Mapping):
            shared[key] = value
            continue
        meant = [each for each in algos if plain(key) in (plain(each), plain(short_name(each)))]
        if not meant:
            raise BadValueError(f"[options.{key}]: {unknown('learner', key, algos)}")
        if algo in meant:
            own |= value
    return shared, own


def as_stored(value: Any) -> Any:
    """A value as JSON gives it back. An object that JSON cannot hold becomes its name."""
    return json.loads(json.dumps(value, default=_storable), parse_constant=str)


def _storable(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, np.generic):
        return value.item()
    if is_list(value):
        return list(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(getattr(value, "__qualname__", value)))


def _without_blanks(items: list[tuple[str, Any]]) -> Table:
    return {key: value for key, value in items if value not in (None, {})}


def _fits_toml(value: Any) -> bool:
    if is_list(value):
        return all(map(_fits_toml, value))
    return isinstance(value, bool | int | float | str | PurePath | Enum)
