"""The game, as flags and as the keys of a config file."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

import tyro

from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.config import GameConfig, with_suitable_actions
from qsb_pettingzoo.game.layout import LAYOUT_KEYWORDS
from qsb_pettingzoo.game.moves import MAX_DISCRETE_BITS
from qsb_pettingzoo.game.names import name_of
from qsb_pettingzoo.game.qubits import SharedQubits
from qsb_pettingzoo.scenarios import hazards
from qsb_pettingzoo.scenarios.field_set import FieldSet
from qsb_pettingzoo.scenarios.fleet import Fleet
from qsb_pettingzoo.scenarios.named import FieldsName
from qsb_pettingzoo.settings.values import plain_keys
from qsb_pettingzoo.support.checks import BadValueError

# These flags are game keywords as they stand.
_PLAIN_KEYS = *LAYOUT_KEYWORDS, "question_size", "spaces", "actions", "question_noise", "talk"
_QUBIT_KEYS = "pairs", "observables", "visibility"
_KINDS_OF_FIELD = "enemy_probability", "fleet", "fields", "field_set"
# A flag that is given displaces these flags of a task, a file or a stored run.
_DISPLACES = {
    "talk": ("comms_size", "question_size"),
    "boxes": _QUBIT_KEYS,
    "pairs": ("boxes", "p_high"),
    **dict.fromkeys(_KINDS_OF_FIELD[1:], _KINDS_OF_FIELD),
}
_HAZARDS = {
    "constant": hazards.ConstantHazard,
    "zero_mean_shock": hazards.ZeroMeanHazardShock,
    "distance_decayed": hazards.DistanceDecayedHazard,
}


def parse_counts(text: str) -> tuple[int, ...]:
    """Read "2,1" as (2, 1)."""
    try:
        return tuple(int(part) for part in text.split(",")) if text.strip() else ()
    except ValueError:
        raise BadValueError(f"expected integers such as 2,1, got {text!r}") from None


Counts = Annotated[
    tuple[int, ...],
    tyro.constructors.PrimitiveConstructorSpec(
        nargs=1,
        metavar="N,N,...",
        instance_from_str=lambda words: parse_counts(words[0]),
        is_instance=lambda value: isinstance(value, tuple),
        str_from_instance=lambda counts: [",".join(map(str, counts))],
    ),
]


@dataclass(frozen=True, kw_only=True)
class HazardTable:
    """A config file's [hazard] table. None leaves an argument at the model's default."""

    kind: Literal["constant", "zero_mean_shock", "distance_decayed"]
    zones: tuple[tuple[int, ...], ...]
    radius: float | None = None
    decay: float | None = None
    penalty: float | None = None

    @classmethod
    def of(cls, model: Any) -> "HazardTable | None":
        """The table with all of a model's arguments; None unless it is one of the three kinds."""
        kinds: dict[type, Any] = {made: kind for kind, made in _HAZARDS.items()}
        return cls(kind=kinds[type(model)], **asdict(model)) if type(model) in kinds else None

    def model(self) -> hazards.HazardModel:
        """Build the reward model."""
        given = {key: value for key, value in vars(self).items() if value is not None}
        foreign = "radius" if self.kind == "distance_decayed" else "decay"
        if foreign in given:
            raise BadValueError(f"hazard.{foreign} does not apply to kind {self.kind!r}")
        model: hazards.HazardModel = _HAZARDS[given.pop("kind")](**given)
        return model


@dataclass(frozen=True, kw_only=True)
class FieldTable:
    """A config file's [field_set] table. A field is its rows, such as "0110 0110"."""

    fields: tuple[str, ...]
    weights: tuple[float, ...] | None = None

    @classmethod
    def of(cls, listed: FieldSet) -> "FieldTable":
        """The table that gives an equal set."""
        fields = tuple(" ".join(map("".join, field)) for field in listed.fields.astype("U1"))
        return cls(fields=fields, weights=tuple(listed.weights.tolist()))

    def field_set(self) -> FieldSet:
        """Build the set."""
        if not re.fullmatch(r"[01\s]*", "".join(self.fields)):
            raise BadValueError('field_set.fields must be rows of 0 and 1, such as "0110 0110"')
        cells = [[list(map(int, row)) for row in field.split()] for field in self.fields]
        return FieldSet(cells, self.weights)


@dataclass(frozen=True, kw_only=True)
class GameFlags:
    """The flags that every command about a game takes."""

    field_size: int = 4
    """Rows of the field, and its columns too unless --field-width is given."""
    field_width: int | None = None
    """Columns of the field."""
    comms_size: int | None = None
    """Bits in Alice's message; by default 1."""
    question_size: int | None = None
    """Bits in a question that Bob asks first; by default 0, for none."""
    talk: str | None = None
    """Who says how many bits, such as A1,B2,A1, in place of those two sizes."""
    enemy_probability: float = 0.5
    """Probability that a cell holds an enemy."""
    channel_noise: float = 0.0
    """Probability that the channel flips a bit of Alice's."""
    question_noise: float = 0.0
    """Probability that it flips a bit of Bob's."""
    boxes: Counts = ()
    """Shared entangled boxes: how many are measured in each round, such as 2,1."""
    p_high: float | None = None
    """Make the boxes PR boxes that succeed with this probability."""
    pairs: int | None = None
    """Shared qubit pairs, which the players measure as they like; 0 for none."""
    observables: Literal["anticommuting", "all"] | None = None
    """What they may measure on those pairs; by default anticommuting."""
    visibility: float | None = None
    """The probability that those pairs are not white noise; by default 1."""
    fleet: Counts = ()
    """Ship lengths, such as 3,2, in place of independent cells."""
    fields: FieldsName | None = None
    """Named fields, of side 4, 8, 16, 32 or 64, in place of independent cells."""
    field_set: tyro.conf.Suppress[FieldTable | None] = None
    hazard: tyro.conf.Suppress[HazardTable | None] = None
    spaces: Literal["uniform", "role"] = "uniform"
    """The environment's spaces. Policies get flat observations either way."""
    actions: Literal["discrete", "bits"] | None = None
    """The action space; by default bits only where the widest turn needs it."""

    def game(self, widest_discrete: int = MAX_DISCRETE_BITS) -> GameConfig:
        """Check the settings, and return the game that they describe."""
        game = _without_defaults({name: getattr(self, name) for name in _PLAIN_KEYS})
        game["shared"] = self._shared()
        game["fields"] = self._fields()
        game["reward_model"] = self.hazard.model() if self.hazard else None
        if self.actions is None:
            return with_suitable_actions(game, widest_discrete)
        return GameConfig(**game)

    def _fields(self) -> Fleet | FieldSet | str | None:
        given = list(_without_defaults({name: getattr(self, name) for name in _KINDS_OF_FIELD}))
        if len(given) > 1:
            first, second, *_ = given
            words = f"give either {first} or {second}, not both"
            if first == "enemy_probability":
                words = f"{first} {self.enemy_probability} is for independent cells; {words}"
            raise BadValueError(words)
        if self.field_set:
            return self.field_set.field_set()
        return Fleet(self.fleet) if self.fleet else self.fields

    def _shared(self) -> SharedBoxes | SharedQubits | None:
        qubits = {key: vars(self)[key] for key in _QUBIT_KEYS if vars(self)[key] is not None}
        if self.p_high is not None and not self.boxes:
            raise BadValueError(f"p_high {self.p_high} needs boxes, such as --boxes 1")
        if qubits and self.pairs is None:
            raise BadValueError(f"{next(iter(qubits))} needs qubits, such as --pairs 1")
        if self.pairs and self.boxes:
            raise BadValueError("give either boxes or pairs, not both")
        if self.pairs:
            return SharedQubits(**qubits)
        if self.p_high is not None:
            return SharedBoxes.pr(self.p_high, self.boxes)
        return SharedBoxes.entangled(self.boxes) if self.boxes else None


def game_flags(config: GameConfig) -> dict[str, Any]:
    """The values of `GameFlags` that describe a game.

    Raises:
        ValueError: A part of the game is an object that no config file can hold.
    """
    flags = {name: getattr(config, name) for name in _PLAIN_KEYS}
    if config.qubits:
        flags |= asdict(config.qubits)
    if boxes := config.boxes:
        flags["boxes"] = boxes.rounds
        if boxes.rounds and boxes != SharedBoxes.entangled(boxes.rounds):
            p_high = (1 + boxes.table[0][0]) / 2
            as_typed = SharedBoxes.pr(round(p_high, 12), boxes.rounds)
            flags["p_high"] = round(p_high, 12) if boxes == as_typed else p_high
    if type(config.fields) is Fleet:
        flags["fleet"] = config.fields.ships
    elif name := name_of(config.fields):
        flags["fields"] = name
    elif isinstance(config.fields, FieldSet):
        flags["field_set"] = FieldTable.of(config.fields)
    if config.fields is not None:
        flags["enemy_probability"] = GameFlags.enemy_probability  # It may have been inherited.
    flags["hazard"] = HazardTable.of(config.reward_model)
    stored = GameFlags(**flags).game()
    for part in ("shared", "fields", "reward_model"):
        if getattr(stored, part) != getattr(config, part):
            raise BadValueError(
                f"a config file cannot hold {part}={getattr(config, part)!r}, so this game "
                "cannot be stored; leave out out="
            )
    return flags


def task_flags(name: Any) -> dict[str, Any]:
    """The values of `GameFlags` for a task, where they are not the defaults."""
    return _without_defaults(game_flags(GameConfig(task=name)) | {"actions": None})


def _without_defaults(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value != getattr(GameFlags, key)}


def displaced(given: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of the flags that these take the place of, as a talk does of both sizes."""
    keys = [key for name, rivals in _DISPLACES.items() if given.get(name) for key in rivals]
    if given.get("question_size") == 0 or "B" not in str(given.get("talk") or "B").upper():
        keys.append("question_noise")
    return {key: getattr(GameFlags, key) for key in keys if key not in given}


def without_task(table: Mapping[str, Any]) -> dict[str, Any]:
    """A config file's table, with any `task` replaced by its flags, which other keys override."""
    table = plain_keys(table)
    if "task" in table:
        return _without_defaults(task_flags(table.pop("task")) | displaced(table)) | table
    return table
