"""What a policy is, and how one is made by turn, with a memory, or from probabilities."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any, cast

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Numbers, Observations
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.stream import Stream, stream_from
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, as_numbers, one_of

PolicyFunction = Callable[[Observations], Any]
Step = Callable[[Any, Observations], tuple[Any, Any]]
Start = Callable[[int], Any]
Act = Callable[[Turn, Seen], Any]
Policy = PolicyFunction | Mapping[str, PolicyFunction]

_ROUNDING = 0.01  # A softmax in bfloat16 may miss a sum of 1 by nearly this much.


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
        schedule = self.config.schedule
        moves = np.zeros((len(observations), schedule.width), self.config.moves.dtype)
        indices = schedule.turn_indices(observations)
        found = np.unique(indices) if len(indices) > 1 else indices
        for index in found[found >= 0]:
            turn = schedule.turns[index]
            rows = indices == index if len(found) > 1 else slice(None)  # A slice copies nothing.
            moves[rows, : turn.width] = self._move(turn, Seen(schedule, turn, observations[rows]))
        return self.config.moves.as_actions(moves)

    def _bits(self, turn: Turn, observations: Observations) -> Bits:
        """The moves (B, turn.width) for rows that are known to be on a turn of bits."""
        moves = self._move(turn, Seen(self.config.schedule, turn, observations))
        return np.asarray(moves, np.uint8)

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        """Return the (B, turn.width) bits or operators to play."""
        raise NotImplementedError

    def _drawing_from(self, rng: np.random.Generator) -> "GamePolicy":
        """Return this policy, or if it is random a copy that uses `rng`."""
        return self

    def _side(self, agent: str) -> PolicyFunction:
        """Return this policy, or another one to which it leaves all of the agent's turns."""
        return self


class ByTurn(GamePolicy):
    """A user's function of the turn and of what its player sees; see `policy`."""

    _varies = None

    def __init__(self, act: Act, config: GameConfig) -> None:
        super().__init__(config)
        self.act = act

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        count = len(seen.observations)
        return self.config.moves.checked_batch(self.act(turn, seen), count, turn, None)


def policy(act: Act, config: GameConfig) -> GamePolicy:
    """Make a policy from a function that plays one turn at a time.

    The result carries `config`, and takes a single observation, mixed turns and waiting players.

    Args:
        act: `act(turn, seen)` gets one of `config.turns`, and `config.parse` of that turn's rows as
            NumPy arrays. It returns their moves: (B,) integers, (B, `turn.bits`) bits or, with
            qubits, (B, A) numbers. Inside `stochastic` it returns their probabilities,
            (B, 2 ** `turn.bits`).
        config: The game.

    Raises:
        TypeError: An argument is not allowed.
    """
    if not (callable(act) and isinstance(config, GameConfig)):
        raise BadTypeError(f"policy takes a function and a GameConfig, got {act!r}, {config!r}")
    return ByTurn(act, config)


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
        ticks = self.config.schedule.turn_indices(observations).clip(min=0)
        answers = [self._answer(observations[ticks == tick], tick) for tick in np.unique(ticks)]
        return np.concatenate(answers)[ticks.argsort(kind="stable").argsort()]

    def _bits(self, turn: Turn, observations: Observations) -> Bits:
        actions = self._answer(observations, turn.index)
        return np.asarray(self.config.moves.checked_batch(actions, len(observations), turn, None))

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

    def __init__(self, probs: PolicyFunction, rng: np.random.Generator | None) -> None:
        self.probs = probs
        self.config = getattr(probs, "config", None)
        self._stream = Stream(rng)

    def __call__(self, observations: Observations) -> Numbers:
        if isinstance(self.probs, ByTurn):
            return ByTurn(self._draw, self.probs.config)(observations)
        rows = np.atleast_2d(observations)
        actions = sampled(_checked_probs(self.probs(rows), len(rows)), self._stream.rng)
        return actions.reshape(np.shape(observations)[:-1])

    def on_turn(self, turn: Turn, rows: Observations, config: GameConfig) -> Floats:
        """The probabilities (B, 2**turn.width) of the moves, for rows that are all on this turn."""
        if isinstance(self.probs, ByTurn):
            answer = self.probs.act(turn, Seen(config.schedule, turn, rows))
        else:
            answer = self.probs(rows)
        own = max(each.width for each in config.schedule.turns_of(turn.agent))
        sizes = [2**bits for bits in sorted({turn.width, own, config.schedule.width})]
        # A turn reads only the lowest bits of an action.
        probs = _checked_probs(answer, len(rows), sizes).reshape(len(rows), -1, sizes[0])
        return np.asarray(probs.sum(axis=1))

    def _draw(self, turn: Turn, seen: Seen) -> Numbers:
        probs = self.on_turn(turn, seen.observations, cast(GameConfig, self.config))
        return sampled(probs, self._stream.rng)


def stochastic(chances: PolicyFunction, *, seed: int | None = None) -> PolicyFunction:
    """Make a random policy whose probabilities are known, so that `evaluate` can sum over them.

    Args:
        chances: Maps flat observations (B, D) to the probabilities (B, 2**W) of the actions, or to
            those (B, 2**bits) of the turn's own moves. It may be made by `policy`. The result
            carries any `config` that it has.
        seed: Repeats the draws in your own loop. `evaluate` draws from its own `seed`.

    Returns:
        A policy that samples (B,) integers. It raises ValueError if a row of probabilities has a
        negative number, or does not add up to 1. It is for games without qubits.
    """
    if not callable(chances):
        raise BadTypeError(f"chances must be a function of observations, got {chances!r}")
    return Stochastic(chances, stream_from(seed))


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


def sampled(probs: Floats, rng: np.random.Generator) -> Numbers:
    """Draw an action (B,) from each row of probabilities."""
    return np.asarray((probs.cumsum(axis=1)[:, :-1] <= rng.random((len(probs), 1))).sum(axis=1))
