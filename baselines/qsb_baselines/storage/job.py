"""What a run was asked to do: the contents of its config.toml."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePath
from typing import Any

from qsb_baselines.storage.spellings import (
    OPTION_KEYS,
    is_users,
    learner_name,
    own_options,
    shared_options,
)
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.settings.flags import GameFlags, HazardTable, without_task
from qsb_pettingzoo.settings.values import field_types, plain_keys, typed_values
from qsb_pettingzoo.support.checks import whole
from qsb_pettingzoo.support.refusals import BadValueError

WIDEST_DISCRETE = 8  # a softmax over more than 256 actions learns too slowly
GAME_KEYS = tuple(field_types(GameFlags))
_LARGEST = 2**63 - 1  # of TOML's integers
_ALWAYS_STORED = [("vec", "supersuit"), ("prior", "pad")]  # in format 1, even if not asked for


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
    def from_table(cls, table: Mapping[str, Any]) -> "Job":
        """Read a config file's table, of any format. Only the learner can check its options."""
        table = without_task(table)
        job = cls(**typed_values({k: v for k, v in table.items() if k not in OPTION_KEYS}, cls))
        return replace(job, options=shared_options(job.algo, table) | own_options(job.algo, table))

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

    def with_option_keys(self) -> dict[str, Any]:
        """`table`, with the options that have a key of their own also under that key."""
        if self.pairs or is_users(self.algo):
            return self.table()
        keys = {key: self.options[key] for key in OPTION_KEYS if key in self.options}
        if (prior := self.options.get("prior", "pad")) != "none":
            keys["pad"] = prior == "pad"
        return {"vec": "supersuit"} | keys | self.table()

    def training_game(self) -> GameConfig:
        """Check the game, and return it as learners see it, with uniform spaces."""
        return GameConfig(config=self.game(WIDEST_DISCRETE), spaces="uniform")

    def plainest(self) -> "Job":
        """The same job, without whatever makes no difference to it."""
        job = replace(self, spaces="uniform", options=as_stored(plain_keys(self.options)))
        if self.field_width == self.field_size:
            job = replace(job, field_width=None)
        if self.pairs is not None:
            pairs = self.pairs or None
            observables = self.observables if self.observables == "all" and self.pairs > 1 else None
            visibility = None if self.visibility == 1 or not pairs else self.visibility
            job = replace(job, pairs=pairs, observables=observables, visibility=visibility)
        if self.hazard:
            job = replace(job, hazard=HazardTable.of(self.hazard.model()))
        if self.fleet:
            job = replace(job, enemy_probability=GameFlags.enemy_probability)
        if self.actions and replace(job, actions=None).training_game() == job.training_game():
            job = replace(job, actions=None)
        idle = [] if self.pairs or is_users(self.algo) else list(_ALWAYS_STORED)
        if self.algo == "reinforce" and (not self.boxes or self.options.get("imitate")):
            idle.append(("prior", self.options.get("prior", "")))
        return replace(job, options=dict(item for item in job.options.items() if item not in idle))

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
    return json.loads(json.dumps(value, default=_name), parse_constant=str)


def _name(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(getattr(value, "__qualname__", value)))


def _flat(job: Job) -> dict[str, Any]:
    keys = {key: value for key, value in vars(job).items() if key != "options"}
    return keys | {f"options.{name}": value for name, value in job.options.items()}


def _fits_toml(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_fits_toml, value))
    return isinstance(value, bool | int | float | str | PurePath)
