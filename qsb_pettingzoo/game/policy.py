"""What a policy is, how random and recurrent ones are made, and how the package calls one."""

import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig, GameKeywords
from qsb_pettingzoo.game.stream import Stream
from qsb_pettingzoo.game.turns import AGENTS, Turn
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, as_numbers, one_of

Observations = NDArray[np.float32]
PolicyFunction = Callable[[Observations], Any]
Step = Callable[[Any, Observations], tuple[Any, Any]]
Start = Callable[[int], Any]
Policy = PolicyFunction | Mapping[str, PolicyFunction]

_ROUNDING = 0.01  # A softmax in bfloat16 may miss a sum of 1 by nearly this much.
_PROBS_IN_A_CALL = 2**22


class GamePolicy:
    """A policy for one game, which it carries as `config`."""

    # Whether a row's answer can change. It is None if that depends on a user's code.
    _varies: bool | None = False

    def __init__(self, config: GameConfig) -> None:
        self.config = config

    def __call__(self, observations: Observations) -> Numbers:
        """Map flat observations (B, D) to (B,) integers, or to (B, W) bits with actions="bits".

        With qubits the actions are (B, A) float32 from −1 to 1. Rows may mix roles and turns; a
        waiting player's action is 0. A single observation (D,) gives a single action.

        Raises:
            ValueError: The observations are not those of `config`.
        """
        rows = np.asarray(observations)
        size = self.config.schedule.size
        if rows.ndim not in (1, 2) or rows.shape[-1] != size:
            raise BadValueError(
                f"this policy takes flat observations of shape (B, {size}), got {rows.shape}"
            )
        actions = self._actions(rows.reshape(-1, size))
        return actions if rows.ndim == 2 else actions[0]

    def _actions(self, observations: Observations) -> Numbers:
        return self.config.moves.as_actions(self._moves(observations))

    def _moves(self, observations: Observations) -> Numbers:
        schedule = self.config.schedule
        moves = np.zeros((len(observations), schedule.width), self.config.moves.dtype)
        for played, turn in enumerate(schedule.turns):
            role, number = schedule.markers(turn.agent, played)
            moving = (observations[:, role] > 0) & (observations[:, number] > 0)
            if moving.any():
                rows = slice(None) if moving.all() else moving  # a slice copies nothing
                moves[rows, : turn.width] = self._move(turn, observations[rows])
        return moves

    def _move(self, turn: Turn, observations: Observations) -> Numbers:
        """Return the (B, turn.width) bits or operators to play, for rows that are all on `turn`."""
        raise NotImplementedError

    def _drawing_from(self, rng: np.random.Generator) -> "GamePolicy":
        """Return this policy, or if it is random a copy that uses `rng`."""
        return self

    def _side(self, agent: str) -> PolicyFunction:
        """Return this policy, or another one to which it leaves all of the agent's turns."""
        return self


class Recurrent(GamePolicy):
    """A policy with a memory, which it builds anew for each answer; see `recurrent`."""

    _varies = None

    def __init__(self, step: Step, start: Start, config: GameConfig, waits: bool) -> None:
        super().__init__(config)
        self._step = step
        self._start = start
        self._waits = waits

    def _actions(self, observations: Observations) -> Numbers:
        # A row of a player who waits is on no turn, and gets the answer from a blank memory.
        ticks = np.zeros(len(observations), int)
        for played, turn in enumerate(self.config.turns):
            markers = self.config.schedule.markers(turn.agent, played)
            ticks[observations[:, markers].all(axis=1)] = played
        answers = [self._answer(observations[ticks == tick], tick) for tick in np.unique(ticks)]
        return np.concatenate(answers)[ticks.argsort(kind="stable").argsort()]

    def _answer(self, observations: Observations, tick: int) -> Numbers:
        schedule = self.config.schedule
        agent = schedule.turns[tick].agent
        memory = self._start(len(observations))
        for played, turn in enumerate(schedule.turns[:tick]):
            if self._waits or turn.agent == agent:
                earlier = np.zeros_like(observations)
                field_and_gun = slice(schedule.history.start)
                for part in (field_and_gun, *schedule.seen(agent, played).values()):
                    earlier[:, part] = observations[:, part]
                earlier[:, schedule.markers(agent, played)] = 1
                memory, _ = self._step(memory, earlier)
        _, answer = self._step(memory, observations)
        if (numbers := as_numbers(answer)) is None:
            raise BadTypeError(f"step must answer with numbers, got {reprlib.repr(answer)}")
        return numbers


def recurrent(step: Step, start: Start, *, config: GameConfig, waits: bool) -> GamePolicy:
    """Turn a policy with a memory into one without, which can be scored exactly.

    An observation holds its player's whole history. So for each answer, the result replays that
    player's earlier observations from a blank memory. The players never share a memory.

    Args:
        step: `step(memory, observations)` takes flat observations (B, D), and returns
            `(memory, answer)`. The answer is B actions, or inside `stochastic` their probabilities.
        start: `start(B)` returns a blank memory for B games.
        config: The game.
        waits: Whether the network was also stepped on the ticks on which its player waited. That
            is so in the parallel form, and so through SuperSuit, and in JaxMARL. It is not so in
            the AEC form, `batch_env`, `jax_env` and the Gymnasium views.

    Raises:
        TypeError, ValueError: An argument is not allowed.
    """
    if not (callable(step) and callable(start) and isinstance(config, GameConfig)):
        raise BadTypeError(
            f"recurrent takes two functions and a GameConfig, got {step!r}, {start!r}, {config!r}"
        )
    one_of("waits", waits, (False, True))
    return Recurrent(step, start, config, waits)


class Stochastic:
    """A policy that samples from known probabilities; see `stochastic`."""

    def __init__(self, probs: PolicyFunction) -> None:
        self.probs = probs
        self.config = getattr(probs, "config", None)
        self._stream = Stream()

    def __call__(self, observations: Observations) -> Numbers:
        rows = np.atleast_2d(observations)
        actions = _sampled(_checked_probs(self.probs(rows), len(rows)), self._stream.rng)
        return actions.reshape(np.shape(observations)[:-1])


def stochastic(chances: PolicyFunction) -> PolicyFunction:
    """Make a random policy whose probabilities are known, so that `evaluate` can sum over them.

    Args:
        chances: Maps flat observations (B, D) to the probabilities (B, 2**W) of the actions, or to
            those (B, 2**bits) of the turn's own moves. The result carries any `config` that
            it has.

    Returns:
        A policy that samples (B,) integers. It raises ValueError if a row of probabilities has a
        negative number, or does not add up to 1. It is for games without qubits.
    """
    if not callable(chances):
        raise BadTypeError(f"chances must be a function of observations, got {chances!r}")
    return Stochastic(chances)


def _checked_probs(answer: Any, count: int, sizes: Collection[int] = ()) -> Floats:
    """Rows of probabilities that add up to exactly 1, of one of these sizes if any are given."""
    probs = as_numbers(answer)
    is_table = probs is not None and probs.ndim == 2 and len(probs) == count
    if probs is None or not is_table or (sizes and probs.shape[1] not in sizes):
        got = reprlib.repr(answer) if probs is None else probs.shape
        shapes = " or ".join(f"({count}, {size})" for size in sizes) or f"({count}, 2**W)"
        raise BadValueError(f"probabilities must be numbers of shape {shapes}, got {got}")
    totals = probs.sum(axis=1, keepdims=True, dtype=float)
    valid = (probs >= 0) & (abs(totals - 1) <= _ROUNDING)
    if not valid.all():
        row = probs[valid.all(axis=1).argmin()]
        raise BadValueError(
            f"probabilities must be at least 0 and add up to 1 in each row, got {row}"
        )
    return np.asarray(probs / totals)


def _sampled(probs: Floats, rng: np.random.Generator) -> Numbers:
    return np.asarray((probs.cumsum(axis=1)[:, :-1] <= rng.random((len(probs), 1))).sum(axis=1))


class Player:
    """One agent's side of a user's policy, with its answers checked.

    Attributes:
        varies: Whether a row's answer can change; None unless the policy is one of our own.
    """

    def __init__(
        self, policy: Policy, agent: str, config: GameConfig, rng: np.random.Generator
    ) -> None:
        function = side_of(policy, agent)
        _check_interface(function, config)
        if isinstance(function, GamePolicy):
            function = function._side(agent)
        if isinstance(function, GamePolicy):
            function = function._drawing_from(rng)
        if isinstance(function, Stochastic):
            _check_interface(function.probs, config)
            if config.qubits:
                raise BadValueError("stochastic is for moves of bits, but this game has qubits")
        self.function: PolicyFunction = function
        self.varies = function._varies if isinstance(function, GamePolicy) else None
        self._config = config
        self._rng = rng

    def __call__(self, observations: Observations, turn: Turn) -> Numbers:
        """Return the checked actions (B, turn.width) that the policy plays on `turn`."""
        if isinstance(self.function, Stochastic):
            parts = self._probs(self.function, observations, turn)
            actions = np.concatenate([_sampled(probs, self._rng) for probs in parts])
        else:
            actions = self.function(observations)
        return self._config.moves.checked_batch(actions, len(observations), turn, None)

    def with_means(self, observations: Observations, turn: Turn) -> tuple[Numbers, Numbers]:
        """The moves and their `means`, from one call of the policy."""
        if not isinstance(self.function, Stochastic):
            moves = self(observations, turn)
            return moves, moves
        bits = to_bits(np.arange(2**turn.width), turn.width)
        parts = [
            (bits[_sampled(probs, self._rng)], probs @ bits)
            for probs in self._probs(self.function, observations, turn)
        ]
        moves, means = map(np.concatenate, zip(*parts, strict=True))
        return moves, means

    def means(self, observations: Observations, turn: Turn) -> Numbers:
        """The probability (B, turn.width) that each bit is 1, if that is stated; else the moves."""
        return self.with_means(observations, turn)[1]

    def probs(self, observations: Observations, turn: Turn) -> Floats:
        """The probability (B, 2**turn.width) of each move, if that is stated or never varies."""
        if isinstance(self.function, Stochastic):
            return np.concatenate([*self._probs(self.function, observations, turn)])
        moves = np.arange(2**turn.width)
        return np.asarray(from_bits(self(observations, turn))[:, None] == moves, float)

    def _probs(
        self, policy: Stochastic, observations: Observations, turn: Turn
    ) -> Iterator[Floats]:
        """The probabilities of the turn's moves, for some of the rows at a time."""
        own = max(each.width for each in self._config.schedule.turns_of(turn.agent))
        sizes = [2**bits for bits in sorted({turn.width, own, self._config.schedule.width})]
        step = max(1, _PROBS_IN_A_CALL // sizes[-1])
        for start in range(0, len(observations), step):
            rows = observations[start : start + step]
            probs = _checked_probs(policy.probs(rows), len(rows), sizes)
            # A turn reads only the lowest bits of an action.
            yield probs.reshape(len(rows), -1, 2**turn.width).sum(axis=1)


def side_of(policy: Policy, agent: str) -> PolicyFunction:
    """The function that plays one agent's turns."""
    function = policy.get(agent) if isinstance(policy, Mapping) else policy
    if not callable(function):
        raise BadTypeError(
            f"a policy must be a function of observations, or a dict of one for each of "
            f"{AGENTS}; got {policy!r}"
        )
    return function


def _check_interface(function: PolicyFunction, config: GameConfig) -> None:
    if isinstance(function, GamePolicy) and _interface(function.config) != _interface(config):
        raise BadValueError(
            f"the policy was made for other observations or turns: {function.config}"
        )


def _interface(config: GameConfig) -> tuple[Any, ...]:
    """All that must stay the same for a policy's observations and actions to keep their meaning."""
    return config.schedule.slices, config.turns, config.qubits and config.qubits.operators


def game_of(policies: Iterable[Policy], game: GameKeywords) -> GameConfig:
    """The game that the keywords describe, starting from any `config` that the policies carry."""
    if game.get("config") is not None:
        return GameConfig(**game)
    sides = [side_of(policy, agent) for policy in policies for agent in AGENTS]
    carried = [getattr(side, "config", None) for side in sides]
    configs = [config for config in carried if isinstance(config, GameConfig)]
    if not configs and all(value is None for value in game.values()):
        raise BadTypeError(
            "the policy carries no .config, so name its game by keywords or by config=; "
            "config=qsb.GameConfig() is the default game"
        )
    if not configs:
        return GameConfig(**game)
    first, *others = (GameConfig(**game | {"config": config}) for config in configs)
    if any(other != first for other in others):
        raise BadValueError("the policies were made for different games; pass config=")
    return first
