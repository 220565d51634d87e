"""A user's generator function as a learner."""

import ast
import contextlib
import dataclasses
import importlib
import importlib.machinery
import inspect
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator

from qsb_baselines.learners.base import LEARNS_FROM, Learner
from qsb_baselines.learners.options import Options
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.counting import GameCounter
from qsb_pettingzoo.game.policy import GamePolicy, Observations, Player, Policy
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.protocols.tabulate import tabulate
from qsb_pettingzoo.support.checks import is_list, one_of, unknown
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError
from qsb_pettingzoo.theory.tasks import TRACKS

Function = Callable[..., Iterator[tuple[int, Policy]]]
_FORM = "def my_learner(config, seed, steps, *, option=1.0), which yields (games so far, policy)"
_COUPLINGS = "none", "weights", "critic", "gradients"


class UsersLearner(Learner):
    """Runs a generator function. It has no checkpoint, so an interrupted run starts again.

    Attributes:
        counted: The games that the function had played on our engines by its latest yield.
        games: The larger of that count and the one that it yielded.
    """

    function: ClassVar[Function]
    unit = "games"

    def __init__(self, config: GameConfig, options: Options, steps: int | None, seed: int) -> None:
        self.config, self.options, self.steps, self._seed = config, options, steps, seed
        self._policy: GamePolicy | None = None
        self.counted = self._claimed = 0

    def points(self, first: int, seed_of: Callable[[int], int]) -> Iterator[int]:
        for point, counted in _with_counts(self._points()):
            self.counted = counted
            self._claimed, policy = self._checked(point)
            self.games = max(self._claimed, self.counted)
            if self.games and self._policy is None:
                warnings.warn(
                    f"{self.name} first yields after {self.games} games, but that point is "
                    "reported as untrained; yield (0, policy) before training",
                    stacklevel=1,
                )
            played = _Played(self.config, policy)
            # A table can be stored, and stays as it is when the learner goes on to change things.
            table = tabulate(played, self.config)
            self._policy = played if isinstance(table, str) else table
            yield self.games
        if self._policy is None:
            raise BadValueError(f"{self.name} yielded nothing; write it as {_FORM}")
        if self.counted > self._claimed:
            warnings.warn(
                f"{self.name} reports {self._claimed:,} games but played {self.counted:,}, which "
                "is the count that is stored; a call of evaluate plays every gun on each field",
                stacklevel=1,
            )

    def policy(self) -> GamePolicy:
        if self._policy is None:
            raise RuntimeError(f"{self.name} has yielded no policy yet")
        return self._policy

    def _points(self) -> Iterator[Any]:
        """What the function yields, and then any last point that it returns."""
        function: Any = type(self).function
        last = yield from function(self.config, self._seed, self.steps, **vars(self.options))
        if is_list(last) and len(last) == 2 and isinstance(last[0], Real):
            yield last
        elif last is not None:
            warnings.warn(
                f"{self.name} returned {reprlib.repr(last)}, which is ignored; its result is the "
                "last (games so far, policy) that it yields",
                stacklevel=1,
            )

    def _checked(self, point: Any) -> tuple[int, Any]:
        if not is_list(point) or len(point) != 2:
            raise BadTypeError(
                f"{self.name} must yield (games so far, policy), got {reprlib.repr(point)}"
            )
        games, policy = point
        is_number = isinstance(games, int | float | np.integer | np.floating)
        if not (is_number and games % 1 == 0 and games >= self._claimed):
            raise BadValueError(
                f"{self.name} must yield the games so far, a whole number of at least "
                f"{self._claimed}, before its policy; got {reprlib.repr(games)}"
            )
        return int(games), policy


def _with_counts(points: Iterator[Any]) -> Iterator[tuple[Any, int]]:
    """Each point with the games played so far. Those that score a point are not among them."""
    counter, end = GameCounter(), object()
    while True:
        with counter.counting():
            point = next(points, end)
        if point is end:
            return
        yield point, counter.games


class _Played(GamePolicy):
    """Any policy, with its answers checked and its game attached."""

    def __init__(self, config: GameConfig, policy: Policy, rng: Any = None) -> None:
        super().__init__(config)
        self._given, rng = policy, np.random.default_rng(rng)
        self._players = {agent: Player(policy, agent, config, rng) for agent in AGENTS}

    def _move(self, turn: Turn, observations: Observations) -> Any:
        return self._players[turn.agent](observations, turn)

    def _drawing_from(self, rng: np.random.Generator) -> GamePolicy:
        return _Played(self.config, self._given, rng)


def learner_of(function: Any, name: str | None = None) -> type[Learner]:
    """Check a user's function, and make a learner of it, by default named module:function."""
    named = getattr(function, "func", function)  # A partial has no name of its own.
    if not any(map(inspect.isgeneratorfunction, (function, inspect.unwrap(function)))):
        raise BadTypeError(f"a learner must be a generator function, {_FORM}; got {function!r}")
    name = name or f"{named.__module__}:{named.__qualname__.replace('.<locals>', '')}"
    signature = inspect.signature(function)
    options = [each for each in signature.parameters.values() if each.kind is each.KEYWORD_ONLY]
    try:
        signature.bind(None, None, None, **{option.name: None for option in options})
    except TypeError:
        raise BadTypeError(f"a learner must be {_FORM}; got {name}{signature}") from None
    namespace = getattr(inspect.unwrap(named), "__globals__", {})
    fields = [_field(option, namespace) for option in options]
    own = dataclasses.make_dataclass("Options", fields, bases=(Options,), frozen=True, kw_only=True)
    own.__module__ = named.__module__
    attributes = {"name": name} | _declared(vars(named) | vars(function), name)
    attributes |= {"Options": own, "function": staticmethod(function), "__doc__": named.__doc__}
    return type(name, (UsersLearner,), attributes)


def _declared(attributes: dict[str, Any], name: str) -> dict[str, Any]:
    """Check what a function says about itself, and fill in the rest."""
    version, plays = attributes.get("version", 1), attributes.get("plays", Learner.plays)
    if type(version) not in (int, str):
        raise BadTypeError(f"{name}.version must be an integer or text, got {version!r}")
    plays = tuple(plays) if (is_list(plays) or isinstance(plays, set)) and len(plays) else (plays,)
    for track in plays:
        one_of(f"{name}.plays", track, TRACKS)
    declared = {"version": version, "plays": plays}
    for key in ("prior", "label"):
        if not isinstance(text := attributes.get(key), str | None):
            raise BadTypeError(f"{name}.{key} must be text, got {text!r}")
        declared[key] = text
    for key, allowed in {"learns_from": LEARNS_FROM, "coupling": _COUPLINGS}.items():
        if (value := attributes.get(key)) is not None:
            one_of(f"{name}.{key}", value, allowed)
        declared[key] = value or "unstated"
    return declared


def imported(name: str, folders: Sequence[Path]) -> Any:
    """Import "module:function" from one of the folders, or else from the installed packages."""
    module, _, function = name.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise BadValueError(f"a learner of your own is named as my_module:my_learner, got {name!r}")
    importlib.invalidate_caches()
    for folder in (str(folder.resolve()) for folder in reversed(folders)):
        if importlib.machinery.PathFinder.find_spec(module.partition(".")[0], [folder]):
            # It stays on the path, for the module's own imports and for a sweep's workers.
            sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # The module is there, but one that it imports is not.
        places = ", ".join(dict.fromkeys(str(folder.resolve()) for folder in folders))
        hint = "; leave out .py" * module.endswith(".py")
        raise BadValueError(f"no module {module!r} is in {places} or installed{hint}") from None
    if not hasattr(found, function):
        learners = [key for key, value in vars(found).items() if inspect.isgeneratorfunction(value)]
        raise BadValueError(unknown(f"learner in {module}", function, learners))
    return getattr(found, function)


def _field(option: inspect.Parameter, namespace: dict[str, Any]) -> tuple[str, Any, Any]:
    """An option's dataclass field. Without an annotation, it has the type of its default."""
    kind, default = option.annotation, option.default
    if isinstance(kind, str):
        try:
            # `typing.get_type_hints` would fail for all options if one name were undefined.
            kind = eval(kind, namespace)
        except NameError:
            kind = option.empty
    if kind is option.empty:
        kind = next((k for k in (bool, int, float, str) if isinstance(default, k)), Any)
        if kind is Any:
            kind = Annotated[Any, BeforeValidator(partial(_like, type(default)))]
    elif default is None:
        kind = kind | None
    if default is option.empty:
        return option.name, kind, dataclasses.field()
    return option.name, kind, dataclasses.field(default_factory=lambda: default)


def _like(kind: type, value: Any) -> Any:
    """Read the value of an option that has no annotation, and a default of this class."""
    if isinstance(value, str):
        if issubclass(kind, Path):
            return Path(value)
        with contextlib.suppress(ValueError, SyntaxError):  # Any other text stays text.
            value = ast.literal_eval(value)
    if kind in (list, tuple):
        if isinstance(value, str):
            return kind(value.split(","))
        if isinstance(value, Sequence | Real):
            return kind(value if isinstance(value, Sequence) else [value])
    return value
