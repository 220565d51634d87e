"""A user's generator function as a learner."""

import ast
import contextlib
import copy
import importlib
import importlib.machinery
import inspect
import reprlib
import sys
import typing
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from enum import Enum
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator
from pydantic.fields import FieldInfo

from qsb_baselines.learners.frame import Learner, Players
from qsb_baselines.learners.options import OWN_WEIGHTS, Values
from qsb_baselines.learners.source import Source
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.game.arrays import Numbers
from qsb_pettingzoo.game.core import GameCounter, uncounted
from qsb_pettingzoo.game.player import Player
from qsb_pettingzoo.game.policy import GamePolicy, Policy, PolicyFunction
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.protocols.protocol import Protocol
from qsb_pettingzoo.protocols.tabulate import tabulate
from qsb_pettingzoo.support.checks import (
    BadTypeError,
    BadValueError,
    as_numbers,
    fits_memory,
    is_list,
    one_of,
    unknown,
)
from qsb_pettingzoo.theory.tasks import TRACKS

Function = Callable[..., Iterator[tuple[Any, ...]]]
_FORM = "def my_learner(config, seed, steps, *, option=1.0), which yields (games so far, policy)"
_REQUIRED = "(required)"  # This stands as the default of an option that has none.
_SCALARS = (bool, int, float, str, Path)
_DECLARED = "label", "division", "learns_from", "coupling", "prior", "plays", "version"
_CHOICES = {
    "division": ("general", "shaped", "wired"),
    "learns_from": ("rewards", "labels", "model"),
    "coupling": ("none", "weights", "critic", "gradients"),
}


class UsersLearner(Learner):
    """Runs a generator function. It has no checkpoint, so an interrupted run starts again.

    Attributes:
        games: The larger of `counted` and the count that it last yielded.
        weights: The arrays of its latest yield.
    """

    function: ClassVar[Function]
    source: ClassVar[Source]
    weights: dict[str, Numbers]
    counted: int = 0

    def __init__(self, config: GameConfig, given: Values, steps: int | None) -> None:
        self.config = config
        self.steps = steps
        defaults = {name: field.default for name, field in self.option_fields.items()}
        for name, default in defaults.items():
            if default is _REQUIRED and name not in given:
                raise BadValueError(f"{self.name} needs the option {name}, which has no default")
        self._options = defaults | given

    def resolved_options(self) -> Values:
        return self._options

    def points(self, first: int, seed: int) -> Generator[int]:
        counter = GameCounter()
        claimed = None
        # Its threads may play on between two yields, so the count never pauses.
        with counter.counting(), self.source.running():
            for point in self._points(seed):
                claimed, policy, self.weights = self._checked(point, claimed or 0)
                self.counted = counter.games
                self.games = max(claimed, self.counted)
                self._played = _Played(self.config, policy)
                vars(self).pop("table", None)
                yield self.games
        if claimed is None:
            raise BadValueError(f"{self.name} yielded nothing; write it as {_FORM}")
        if counter.games > self.counted:
            raise BadValueError(
                f"{self.name} played {counter.games - self.counted:,} games after its last yield; "
                "end it with a yield of the final policy"
            )
        if self.counted > claimed:
            warnings.warn(
                f"{self.name} reports {claimed:,} games but played {self.counted:,}, which is the "
                "count that is stored; a call of evaluate plays every gun on each field",
                stacklevel=1,
            )
        vars(self).pop("table", None)  # Training must see any change since the last yield.

    @cached_property
    def table(self) -> Protocol | None:
        """Its latest policy as tables, if it has them. They are made only when they are wanted."""
        with uncounted():
            table = tabulate(self._played, self.config)
        return table if isinstance(table, Protocol) else None

    def policy(self) -> GamePolicy:
        # Tables stay as they are whatever the user goes on to do, but some lack undealt fields.
        table = vars(self).get("table")
        return self._played if table is None or "fields" in table.tables else table

    def players(self) -> Players | None:
        arrays = {OWN_WEIGHTS + name: array for name, array in self.weights.items()}
        if self.table:
            return self.table.tables | arrays, {"kind": "protocol"}
        return (arrays, {"kind": None}) if arrays else None

    def _points(self, seed: int) -> Iterator[Any]:
        """What the function yields, and then any last point that it returns."""
        function: Any = type(self).function
        # The function may change a list that it is given.
        options = {
            name: copy.copy(value) if isinstance(value, list) else value
            for name, value in self._options.items()
        }
        last = yield from function(self.config, seed, self.steps, **options)
        if last is not None:
            yield last

    def _checked(self, point: Any, before: int) -> tuple[int, Any, dict[str, Numbers]]:
        if not is_list(point) or len(point) not in (2, 3):
            raise BadTypeError(
                f"{self.name} must yield (games so far, policy), with or without weights, and "
                f"return the same or nothing; got {reprlib.repr(point)}"
            )
        games, policy, *rest = point
        if not (isinstance(games, Real) and games % 1 == 0 and before <= float(games)):
            raise BadValueError(
                f"{self.name} must yield the games so far, a whole number of at least {before}, "
                f"before its policy; got {reprlib.repr(games)}"
            )
        return int(point[0]), policy, self._copied(*rest) if rest else {}

    def _copied(self, weights: Any) -> dict[str, Numbers]:
        """Arrays of our own, since training goes on to change the function's."""
        wanted = f"{self.name} must yield its weights as a flat dict of arrays by name"
        if not isinstance(weights, Mapping):
            raise BadTypeError(f"{wanted}, such as a state_dict(); got {reprlib.repr(weights)}")
        size = sum(getattr(value, "nbytes", 0) for value in weights.values())
        fits_memory(f"a copy of the weights of {self.name}", size, "yield fewer")
        copies = {}
        for name, value in weights.items():
            if not isinstance(name, str) or (array := as_numbers(value)) is None:
                raise BadTypeError(f"{wanted}; got {name!r}: {reprlib.repr(value)}")
            copies[name] = array.copy()
        return copies


class _Played(GamePolicy):
    """Any policy, with its answers checked and its game attached."""

    def __init__(self, config: GameConfig, policy: Policy) -> None:
        super().__init__(config)
        rng = np.random.default_rng()
        self._players = {agent: Player(policy, agent, config, rng) for agent in AGENTS}

    def _move(self, turn: Turn, seen: Seen) -> Any:
        return self._players[turn.agent](seen.observations, turn)

    def _side(self, agent: str) -> PolicyFunction:
        return self._players[agent].function


def learner(**declared: Any) -> Callable[[Function], Function]:
    """Return a decorator that checks a generator function, and sets these as its attributes.

    Keyword Args:
        label: Its name in tables and figures; by default the function's.
        division: "general", "shaped" or "wired". Without it there is no rank.
        learns_from: "rewards", "labels" or "model". Without it there is no rank.
        coupling: What passes between the players in training: "none", "weights", "critic" or
            "gradients".
        prior: In words, anything that is built in.
        plays: The tracks that it can play; by default classical, dialogue and interactive.
        version: A number or text to change whenever its results do; by default 1.

    Raises:
        TypeError, ValueError: A keyword, its value or the function is not allowed.
    """
    for key in declared:
        if key not in _DECLARED:
            raise BadTypeError(unknown("attribute of a learner", key, _DECLARED))

    def declare(function: Function) -> Function:
        _declared(declared, _checked_name(function))
        vars(function).update(declared)
        return function

    return declare


def learner_of(function: Any, name: str | None = None) -> type[Learner]:
    """Check a user's function, and make a learner of it, by default named module:function."""
    own_name = _checked_name(function)
    name = name or own_name
    named = getattr(function, "func", function)
    signature = inspect.signature(function)
    options = [each for each in signature.parameters.values() if each.kind is each.KEYWORD_ONLY]
    try:
        signature.bind(None, None, None, **{option.name: None for option in options})
    except TypeError:
        raise BadTypeError(f"a learner must be {_FORM}; got {name}{signature}") from None
    inner = inspect.unwrap(named)
    attributes = {
        "name": name,
        "function": staticmethod(function),
        "option_fields": {option.name: _field(option, inner.__globals__) for option in options},
        "source": Source(inner),
        "__doc__": named.__doc__,
    }
    return type(name, (UsersLearner,), attributes | _declared(vars(named) | vars(function), name))


def _checked_name(function: Any) -> str:
    """Its module:function; TypeError unless it is a generator function."""
    if not any(map(inspect.isgeneratorfunction, (function, inspect.unwrap(function)))):
        raise BadTypeError(f"a learner must be a generator function, {_FORM}; got {function!r}")
    named = getattr(function, "func", function)  # A partial has no name of its own.
    return f"{named.__module__}:{named.__qualname__.replace('.<locals>', '')}"


def imported(name: str, folders: Sequence[Path]) -> Any:
    """Import "module:function" from one of the folders, or else from the installed packages."""
    module, _, function = name.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise BadValueError(f"a learner of your own is named as my_module:my_learner, got {name!r}")
    importlib.invalidate_caches()
    places = list(dict.fromkeys(str(folder.resolve()) for folder in folders))
    for place in reversed(places):
        if importlib.machinery.PathFinder.find_spec(module.partition(".")[0], [place]):
            # It stays on the path, for the module's own imports and for a sweep's workers.
            sys.path[:] = [place, *(entry for entry in sys.path if entry != place)]
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # The module is there, but one that it imports is not.
        hint = "; leave out .py" if module.endswith(".py") else ""
        raise BadValueError(
            f"no module {module!r} is in {', '.join(places)} or installed{hint}"
        ) from None
    if not hasattr(found, function):
        learners = [key for key, value in vars(found).items() if inspect.isgeneratorfunction(value)]
        raise BadValueError(unknown(f"learner in {module}", function, learners))
    return getattr(found, function)


def _declared(attributes: dict[str, Any], name: str) -> dict[str, Any]:
    """Check what a function says about itself, and fill in the rest."""
    version = attributes.get("version", 1)
    if type(version) not in (int, str):
        raise BadTypeError(f"{name}.version must be an integer or text, got {version!r}")
    plays = attributes.get("plays", ("classical", "dialogue", "interactive"))
    if not (is_list(plays) or isinstance(plays, set)):
        plays = [plays]
    for track in plays:
        one_of(f"{name}.plays", track, TRACKS)
    declared = {"version": version, "plays": tuple(plays)}
    for key in ("prior", "label"):
        declared[key] = attributes.get(key)
        if not isinstance(declared[key], str | None):
            raise BadTypeError(f"{name}.{key} must be text, got {declared[key]!r}")
    for key, allowed in _CHOICES.items():
        if attributes.get(key) is not None:
            one_of(f"{name}.{key}", attributes[key], allowed)
        declared[key] = attributes.get(key) or "unstated"
    return declared


def _field(option: inspect.Parameter, namespace: dict[str, Any]) -> FieldInfo:
    """An option's type and default. Without an annotation, it has the type of its default."""
    kind = option.annotation
    default = option.default
    try:
        # Each is read by itself, so that one undefined name spoils no other option.
        annotated = SimpleNamespace(__annotations__={"kind": kind})
        kind = typing.get_type_hints(annotated, namespace, include_extras=True)["kind"]
    except NameError:
        kind = option.empty
    if kind is not option.empty:
        kind = kind | None if default is None else kind
    elif isinstance(default, Enum):
        kind = type(default)
    elif isinstance(default, _SCALARS):
        kind = next(scalar for scalar in _SCALARS if isinstance(default, scalar))
    else:
        kind = Annotated[Any, BeforeValidator(partial(_like, type(default)))]
    field = FieldInfo.from_annotation(kind)
    field.default = _REQUIRED if default is option.empty else default
    return field


def _like(kind: type, value: Any) -> Any:
    """Read the value of an option that has no annotation, and a default of this class."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, SyntaxError):  # Any other text stays text.
            value = ast.literal_eval(value)
    if kind in (list, tuple):
        if isinstance(value, str):
            return kind(value.split(","))
        if isinstance(value, Sequence | Real):
            return kind(value if isinstance(value, Sequence) else [value])
    return value
