"""The game keywords, held and checked in one place."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, TypedDict, Unpack, cast

from qsb_pettingzoo.game import sharing as _old_pickles  # noqa: F401
from qsb_pettingzoo.game.arrays import Observations
from qsb_pettingzoo.game.born import Born, born_rule
from qsb_pettingzoo.game.boxes import SharedBoxes
from qsb_pettingzoo.game.fields import FieldGenerator
from qsb_pettingzoo.game.layout import LAYOUT_KEYWORDS, GameLayout
from qsb_pettingzoo.game.moves import BitMoves, OperatorMoves, Seat
from qsb_pettingzoo.game.names import TASK_GAMES, name_of, named_fields, task_name
from qsb_pettingzoo.game.qubits import MAX_MATRIX_PAIRS, SharedQubits
from qsb_pettingzoo.game.resources import Boxes, Qubits, Resource
from qsb_pettingzoo.game.rewards import RewardModel
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import AGENTS, ALICE, BOB, Schedule, Speech, Turn, read_talk
from qsb_pettingzoo.support.checks import (
    BadTypeError,
    BadValueError,
    check_float,
    check_int,
    counted,
    one_of,
    suggestion,
)

_DEFAULTS: dict[str, Any] = {
    **GameLayout().to_dict(),
    "shared": None,
    "fields": None,
    "reward_model": None,
    "spaces": "uniform",
    "actions": "discrete",
    "question_size": 0,
    "question_noise": 0.0,
    "talk": None,
}
_KEYWORDS = tuple(_DEFAULTS)


class GameKeywords(TypedDict, total=False):
    """For `**game: Unpack[GameKeywords]`. `GameConfig` says what each means."""

    field_size: int
    field_width: int | None
    comms_size: int
    enemy_probability: float
    channel_noise: float
    question_size: int
    question_noise: float
    talk: str | None
    layout: GameLayout | None
    shared: SharedBoxes | SharedQubits | None
    fields: FieldGenerator | str | None
    reward_model: RewardModel | None
    spaces: Literal["uniform", "role"]
    actions: Literal["discrete", "bits"]
    config: "GameConfig | None"
    task: str | None


@dataclass(frozen=True, init=False)
class GameConfig:
    """Everything that defines a game. Every factory takes these keywords, or `config=`.

    Keyword Args:
        field_size: Rows of the field, and its columns too unless `field_width` is given.
        field_width: Columns of the field, which may have up to 2**20 cells.
        comms_size: m, all the bits that Alice says, from 1 to the number N of cells.
        enemy_probability: The probability that a cell is 1, from 0 to 1.
        channel_noise: The probability that the channel flips a bit of Alice's, from 0 to 1.
        layout: A `GameLayout` in place of those five.
        question_size: k, all the bits that Bob says, from 0 to ⌈log₂ N⌉. Without `talk` they are
            one question, which he asks first. They cannot be combined with `shared`.
        question_noise: The probability that the channel flips a bit of Bob's, from 0 to 1.
        talk: Who says how many bits before the shot, such as "A1 B2 A1". Speakers alternate, Alice
            is last, and there are at most 16 turns. It sets `comms_size` and `question_size`. The
            attribute is spelled like the example, or is None if Alice speaks only once.
        shared: `SharedBoxes` or `SharedQubits` that both players may measure.
        fields: In place of independent cells, a function `fields(rng, count, shape)` that returns
            (count, rows, cols) 0s and 1s, or "lines", "stripes" or "halves" on a square field of
            side 4, 8, 16, 32 or 64. It cannot be combined with `enemy_probability`.
        reward_model: A `RewardModel` in place of the 0/1 match.
        spaces: "uniform", the same flat spaces for both agents, or "role", a `Dict` of each
            agent's own parts and its own action width.
        actions: "discrete", `Discrete(2**W)` for W up to 16, or "bits", `MultiDiscrete([2] * W)`.
            With qubits an action is a `Box`, and "bits" is refused.
        config: Another `GameConfig`, from which the keywords that are not given come.
        task: The name of a task of the benchmark, such as "4x4-lines", in place of `config`.

    Raises:
        TypeError: A keyword is unknown or of the wrong type, `task` stands beside `config`, or
            `layout` stands beside one of its own keywords.
        ValueError: A value is out of range, or a size disagrees with `talk`.
    """

    field_size: int
    comms_size: int
    enemy_probability: float
    channel_noise: float
    field_width: int | None
    shared: SharedBoxes | SharedQubits | None
    fields: FieldGenerator | None
    reward_model: RewardModel | None
    spaces: Literal["uniform", "role"]
    actions: Literal["discrete", "bits"]
    question_size: int
    question_noise: float
    talk: str | None

    def __init__(self, **game: Unpack[GameKeywords]) -> None:
        given, inherited = _given_and_inherited(game)
        settings = inherited | given
        if settings["talk"] is not None:
            settings |= _sizes_of(settings["talk"], given)
        self._set(_checked(settings, given))
        self._check_parts()
        self.moves.check()

    def _set(self, settings: dict[str, Any]) -> None:
        """Fill in the frozen fields. `talk` gets its one spelling, or None if the sizes say all."""
        turns = read_talk(settings["talk"]) if settings["talk"] else []
        words = [f"{agent[0].upper()}{bits}" for agent, bits in turns]
        talk = " ".join(words) if len(words) > 2 else None
        for name, value in (settings | {"talk": talk}).items():
            object.__setattr__(self, name, value)

    @cached_property
    def layout(self) -> GameLayout:
        """The five layout keywords as one object."""
        return GameLayout(**{name: getattr(self, name) for name in LAYOUT_KEYWORDS})

    @property
    def observation_slices(self) -> dict[str, slice]:
        """Where each part lies in a flat observation.

        The parts are field, gun, comm, question, settings, outcomes, role and turn.
        """
        return dict(self.schedule.slices)

    @property
    def turns(self) -> tuple[Turn, ...]:
        """All turns in order, the shot included. Each has these attributes:

        - `agent`, who moves, and the `bits` of the move.
        - `index`, its place in this tuple.
        - `transcripts`, 2 to the power of the bits that were spoken before it.
        """
        return self.schedule.turns

    def parse(self, turn: Turn, observations: Any) -> Seen:
        """Split flat observations (B, D), all on one of `turns`, into what its player knows.

        They may be arrays of NumPy, torch or JAX, also under `jit`, with any leading axes.

        Raises:
            ValueError: The turn or the observations are not those of this game.
        """
        if not (isinstance(turn, Turn) and turn in self.turns[turn.index :]):
            raise BadValueError(f"turn must be one of this game's config.turns, got {turn!r}")
        shape = tuple(getattr(observations, "shape", ()))
        if shape[-1:] != (self.schedule.size,):
            raise BadValueError(
                f"observations must be an array of shape (B, {self.schedule.size}), got "
                f"{shape or type(observations).__name__}"
            )
        return Seen(self.schedule, turn, observations)

    # The rest is for the package's own code, and is no public interface.

    @cached_property
    def cells(self) -> int:
        """N, the number of cells."""
        return self.layout.cells

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the field."""
        return self.layout.shape

    @property
    def spelled_talk(self) -> str:
        """`talk`, also where that is None. Any question then comes before the message."""
        question = f"B{self.question_size} " if self.question_size else ""
        return self.talk or f"{question}A{self.comms_size}"

    @cached_property
    def speeches(self) -> list[Speech]:
        """Who says how many bits, in order, and through how much noise."""
        noise = {ALICE: self.channel_noise, BOB: self.question_noise}
        return [Speech(agent, bits, noise[agent]) for agent, bits in read_talk(self.spelled_talk)]

    @cached_property
    def schedule(self) -> Schedule:
        """The turns, and the offsets in an observation."""
        return Schedule(self.cells, self.speeches, self.shared)

    @cached_property
    def resource(self) -> Resource:
        """The law of what the players share."""
        if self.qubits:
            return Qubits(self.born, self.comms_size)
        return Boxes(self.boxes) if self.boxes else Resource()

    @cached_property
    def moves(self) -> BitMoves | OperatorMoves:
        """The checks and spaces of the actions."""
        widths: dict[Seat, int] = dict.fromkeys([*AGENTS, None], self.schedule.width)
        if self.spaces == "role":
            for agent in AGENTS:
                widths[agent] = max(turn.width for turn in self.schedule.turns_of(agent))
        return (OperatorMoves if self.qubits else BitMoves)(self.actions, widths)

    @cached_property
    def boxes(self) -> SharedBoxes | None:
        """`shared` if that is boxes or coins."""
        return self.shared if isinstance(self.shared, SharedBoxes) else None

    @cached_property
    def qubits(self) -> SharedQubits | None:
        """`shared` if that is qubits."""
        return self.shared if isinstance(self.shared, SharedQubits) else None

    @cached_property
    def born(self) -> Born:
        """The Born rule, for code that runs only in games with qubits."""
        return born_rule(cast(SharedQubits, self.shared), self.comms_size)

    @property
    def reward_draws(self) -> int:
        """The uniform draws that the reward takes."""
        return 0 if self.reward_model is None else self.reward_model.num_draws

    def __getstate__(self) -> dict[str, Any]:
        # SB3 pickles a config with each model, and later releases must read it.
        return {name: getattr(self, name) for name in _KEYWORDS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.3.0 also pickled what it had cached.
        self._set(_DEFAULTS | {name: state[name] for name in _KEYWORDS if name in state})

    def _check_parts(self) -> None:
        one_of("spaces", self.spaces, ("uniform", "role"))
        one_of("actions", self.actions, ("discrete", "bits"))
        if not isinstance(self.shared, SharedBoxes | SharedQubits | None):
            raise BadTypeError(
                f"shared must be SharedBoxes, SharedQubits or None, got {self.shared!r}"
            )
        if self.qubits and self.comms_size > 1:
            check_int("with more than one bit, pairs", self.qubits.pairs, 1, MAX_MATRIX_PAIRS)
        if self.shared and self.question_size:
            raise BadValueError(
                f"question_size={self.question_size} cannot be combined with boxes, coins or "
                f"qubits, so shared must be None; got {self.shared!r}"
            )
        if not isinstance(self.reward_model, RewardModel | None):
            raise BadTypeError(
                f"reward_model must be a RewardModel or None, got {self.reward_model!r}"
            )
        check_int("reward_model.num_draws", self.reward_draws, 0)
        if self.fields is not None and (not callable(self.fields) or isinstance(self.fields, type)):
            raise BadTypeError(
                "fields must be a name, a function fields(rng, count, shape) or None, got "
                f"{self.fields!r}"
            )
        for part in (self.fields, self.reward_model):
            if check_shape := getattr(part, "check_shape", None):
                check_shape(self.shape)


class FixedGame:
    """For an environment, whose game is fixed when it is made. An assignment would do nothing."""

    _config: GameConfig

    def _refuse(self, value: Any) -> None:
        raise BadTypeError(
            f"an environment's game is fixed, so it cannot take {value!r}; make a new environment"
        )

    config: GameConfig = property(attrgetter("_config"), _refuse)  # type: ignore[assignment]


for _keyword in (*GameKeywords.__annotations__.keys() - {"config"}, "partner"):
    setattr(FixedGame, _keyword, property(fset=FixedGame._refuse))


def with_suitable_actions(game: Mapping[str, Any], widest_discrete: int) -> GameConfig:
    """The game, with actions="bits" just if a turn of it has more bits than `widest_discrete`."""
    given, inherited = _given_and_inherited(game)
    shared = (inherited | given)["shared"]
    keywords: dict[str, Any] = {**game, "actions": "bits"}
    if isinstance(shared, SharedQubits) or GameConfig(**keywords).schedule.width <= widest_discrete:
        keywords["actions"] = "discrete"
    return GameConfig(**keywords)


def as_plain_keywords(config: GameConfig) -> dict[str, Any] | None:
    """Keywords for this game that are only numbers and text; None if it has no such ones."""
    keywords = config.__getstate__() | {"fields": name_of(config.fields)}
    if config.fields is not None:
        keywords["enemy_probability"] = 0.5
    shared = keywords.pop("shared")
    tasks = [name for name, game in TASK_GAMES.items() if game.shared == shared]
    is_plain = tasks and config.reward_model is None and (keywords["fields"] or not config.fields)
    return keywords | {"task": tasks[0] if shared else None} if is_plain else None


def as_observed(flat: Observations, config: GameConfig, agent: str | None) -> Any:
    """Flat observations (..., D) in the form that `config.spaces` asks for."""
    if config.spaces == "uniform":
        return flat
    return {name: flat[..., part] for name, part in config.schedule.parts(agent).items()}


def _given_and_inherited(game: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The plain keywords that were given, and the values of all from which they start."""
    for keyword in game:
        if keyword not in GameKeywords.__annotations__:
            hint = suggestion(keyword, GameKeywords.__annotations__)
            # These are Python's own words, by which TorchRL learns that it must drop a keyword.
            raise BadTypeError(f"the game got an unexpected keyword argument {keyword!r}; {hint}")
    config = game.get("config")
    if game.get("task") is not None:
        if config is not None:
            raise BadTypeError("give either task= or config=, not both")
        config = TASK_GAMES[task_name(game["task"])]
    if not isinstance(config, GameConfig | None):
        raise BadTypeError(f"config must be a GameConfig, got {config!r}")
    given = _layout_keywords(game) | {name: game[name] for name in _KEYWORDS if name in game}
    return given, config.__getstate__() if config else _DEFAULTS


def _checked(settings: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with their numbers checked and converted. A given one must have an effect."""
    layout = GameLayout(**{name: settings[name] for name in LAYOUT_KEYWORDS})
    name = f"on {counted(layout.cells, 'cell')}, question_size"
    size = check_int(name, settings["question_size"], 0, (layout.cells - 1).bit_length())
    noise = check_float("question_noise", settings["question_noise"], 0, 1)
    if noise and not size and "question_noise" in given:
        raise BadValueError(
            f"question_noise={noise:g} would have no effect, since Bob says nothing; give "
            "question_size or talk"
        )
    is_biased = "enemy_probability" in given and layout.enemy_probability != 0.5
    if is_biased and settings["fields"] is not None:
        raise BadValueError(
            f"enemy_probability={layout.enemy_probability:g} is for independent cells, and would "
            f"have no effect beside fields={settings['fields']!r}; leave one of them out"
        )
    question = {"question_size": size, "question_noise": noise if size else 0.0}
    # Fields that come from a task keep their name at another size.
    fields = settings["fields"]
    if "fields" not in given:
        fields = name_of(fields) or fields
    if isinstance(fields, str):
        fields = named_fields(fields, layout.shape)
    return settings | vars(layout) | question | {"fields": fields}


def _sizes_of(talk: str, given: Mapping[str, Any]) -> dict[str, int]:
    """The two sizes that a talk implies; ValueError if another one is given."""
    sizes = {}
    for name, speaker in (("comms_size", ALICE), ("question_size", BOB)):
        sizes[name] = sum(bits for agent, bits in read_talk(talk) if agent == speaker)
        if name in given and check_int(name, given[name], 0) != sizes[name]:
            raise BadValueError(
                f"{name}={given[name]} disagrees with talk={talk!r}, which makes it {sizes[name]}"
            )
    return sizes


def _layout_keywords(game: Mapping[str, Any]) -> dict[str, Any]:
    if (layout := game.get("layout")) is None:
        return {}
    if clash := [name for name in LAYOUT_KEYWORDS if name in game]:
        raise BadTypeError(f"give either layout= or {clash[0]}=, not both")
    if not hasattr(layout, "field_size"):
        raise BadTypeError(f"layout must be a GameLayout, got {layout!r}")
    return {name: getattr(layout, name, None) for name in LAYOUT_KEYWORDS}
