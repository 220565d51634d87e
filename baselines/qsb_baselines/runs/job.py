"""What a run was asked to do: the contents of its config.toml."""

import contextlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePath
from typing import Any

from qsb_baselines.runs.spellings import (
    OPTION_KEYS,
    learner_name,
    own_options,
    shared_options,
)
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.settings.flags import GameFlags, HazardTable, without_task
from qsb_pettingzoo.settings.values import field_types, typed_values
from qsb_pettingzoo.support.checks import is_list, whole
from qsb_pettingzoo.support.refusals import BadValueError

WIDEST_DISCRETE = 8  # A softmax over more than 256 actions learns too slowly.
GAME_KEYS = tuple(field_types(GameFlags))
_LARGEST = 2**63 - 1  # This is TOML's largest integer.


@dataclass(frozen=True, kw_only=True)
class Job(GameFlags):
    """A game, a learner, a seed, and the options that were given rather than left to default."""

    algo: str = "ppo"
    seed: int = 0
    steps: int | None = None
    options: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        check_seed_and_steps(self.seed, self.steps)
        vars(self)["algo"] = learner_name(self.algo)

    @classmethod
    def from_table(cls, table: Mapping[str, Any], names: Collection[str] = ()) -> "Job":
        """Read a config file's table, given the `names` of the learner's options if they are known.

        Only the learner can check the options' values.
        """
        table = without_task(table)
        job = cls(**typed_values({k: v for k, v in table.items() if k not in OPTION_KEYS}, cls))
        options = shared_options(job.algo, table, names) | own_options(job.algo, table, names)
        return replace(job, options=options)

    def table(self) -> dict[str, Any]:
        """The job as a TOML table, which has no way to say None."""
        table = asdict(
            replace(self, options={}),
            dict_factory=lambda items: {k: v for k, v in items if v is not None and v != {}},
        )
        for name, value in self.options.items():
            if not _fits_toml(value):
                raise BadValueError(
                    f"a config file cannot hold the option {name}={value!r}, so this run cannot "
                    "be stored; only numbers, true or false, text and lists of them can"
                )
        stored: dict[str, Any] = as_stored(
            table | {"options": self.options} if self.options else table
        )
        return stored

    def training_game(self) -> GameConfig:
        """Check the game, and return it as learners see it, with uniform spaces."""
        return GameConfig(config=self.game(WIDEST_DISCRETE), spaces="uniform")

    def plainest(self) -> "Job":
        """The same job, without whatever makes no difference to it."""
        job = replace(self, spaces="uniform", options=as_stored(self.options))
        if self.field_width == self.field_size:
            job = replace(job, field_width=None)
        if self.hazard:
            job = replace(job, hazard=HazardTable.of(self.hazard.model()))
        if self.fleet:
            job = replace(job, enemy_probability=GameFlags.enemy_probability)
        if self.pairs == 1:  # On one pair, the two sets of observables are the same.
            job = replace(job, observables=None)
        for key in ("observables", "visibility", "pairs", "actions"):
            job = job._without_if_idle(key)
        if self.algo == "reinforce":
            # Its prior is for boxes, is "pad" by default, and gives way to a teacher.
            options = job.options
            if options.get("prior") == "pad" or not self.boxes or options.get("imitate"):
                options.pop("prior", None)
        return job

    def _without_if_idle(self, key: str) -> "Job":
        """The job with a flag unset, if its game stays the same."""
        if getattr(self, key) is not None:
            unset: dict[str, Any] = {key: None}
            with contextlib.suppress(BadValueError):  # Another flag needs this one.
                if (job := replace(self, **unset)).training_game() == self.training_game():
                    return job
        return self

    def differences(self, other: "Job") -> dict[str, tuple[Any, Any]]:
        """Each key or option in which two jobs differ, with this one's value and the other's."""
        ours, theirs = (_flat(job.plainest()) for job in (self, other))
        pairs = {key: (ours.get(key), theirs.get(key)) for key in ours | theirs}
        return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def check_seed_and_steps(seed: Any, steps: Any) -> None:
    """Refuse a seed or a number of steps that is out of range."""
    whole("seed", seed, 0, _LARGEST)
    if steps is not None:
        whole("steps", steps, 1, _LARGEST)


def as_stored(value: Any) -> Any:
    """A value as JSON gives it back. An object that JSON cannot hold becomes its name."""
    return json.loads(json.dumps(value, default=_storable), parse_constant=str)


def _storable(value: Any) -> Any:
    if isinstance(value, Sequence) and is_list(value):
        return list(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(getattr(value, "__qualname__", value)))


def _flat(job: Job) -> dict[str, Any]:
    keys = {key: value for key, value in vars(job).items() if key != "options"}
    return keys | {f"options.{name}": value for name, value in job.options.items()}


def _fits_toml(value: Any) -> bool:
    if isinstance(value, Sequence) and is_list(value):
        return all(map(_fits_toml, value))
    return isinstance(value, bool | int | float | str | PurePath)
