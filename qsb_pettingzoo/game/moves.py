"""A move is bits or an operator. Each kind has its check, its space and its dtype."""

import reprlib
from collections.abc import Mapping
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import (
    MAX_INTEGER_BITS,
    Array,
    Bits,
    Floats,
    Integers,
    Numbers,
    are_bits,
    from_bits,
    library_of,
)
from qsb_pettingzoo.game.born import scaled
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, as_numbers

MAX_DISCRETE_BITS = 16

Seat = str | None  # an agent, or None for one policy that moves for both


class BitMoves:
    """Bits, given one by one or as an integer whose lowest bit comes first.

    Args:
        actions: The game keyword, "discrete" or "bits".
        widths: The width of each seat's action space.
    """

    dtype = np.uint8

    def __init__(self, actions: str, widths: Mapping[Seat, int]) -> None:
        self.discrete = actions == "discrete"
        self.widths = widths

    def check(self) -> None:
        """Refuse a kind of action that does not suit the turns."""
        if self.discrete and self.widths[None] > MAX_DISCRETE_BITS:
            raise BadValueError(
                f"the widest turn has {self.widths[None]} bits, but actions='discrete' allows "
                f'{MAX_DISCRETE_BITS}; pass actions="bits"'
            )

    def space(self, spaces: ModuleType, seat: Seat) -> Any:
        """A seat's action space, made of the classes in a module such as `gymnasium.spaces`."""
        width = self.widths[seat]
        return spaces.Discrete(2**width) if self.discrete else spaces.MultiDiscrete([2] * width)

    def checked(self, action: Any, turn: Turn, seat: Seat) -> tuple[int, ...]:
        """The move (turn.width,) of one action; TypeError or ValueError if it is not allowed."""
        if self.discrete and type(action) in (int, np.int64):  # the usual case needs no array
            number = int(action)
        else:
            array = as_numbers(action)
            if array is None:
                raise BadTypeError(self._complaint(action, turn, seat))
            if not (self.discrete and array.size == 1):
                if array.ndim == 1 and len(array) in self.lengths(turn) and are_bits(array):
                    return tuple(array[: turn.width].astype(int).tolist())
                raise BadValueError(self._complaint(action, turn, seat))
            number = array.item()
        if not 0 <= number < 1 << self.widths[seat] or number % 1:
            raise BadValueError(self._complaint(action, turn, seat))
        return _lowest_bits(int(number), turn.width)

    def checked_batch(self, actions: Any, count: int, turn: Turn, seat: Seat) -> Bits:
        """The moves (count, turn.width) of a batch of actions, likewise."""
        lengths = self.lengths(turn)
        array = as_numbers(actions)
        if array is None:
            raise BadTypeError(
                f"{turn.agent}: actions must be numbers, got {reprlib.repr(actions)}"
            )
        if array.shape == (count, 1) and self.discrete:
            array = array[:, 0]
        if array.shape == (count,) and turn.width <= MAX_INTEGER_BITS:
            limit = 1 << min(self.widths[seat], MAX_INTEGER_BITS)
            if array.dtype.kind in "iu":
                valid = (array >= 0) & (array < limit)
            else:
                values = array.astype(float)
                valid = (values >= 0) & (values < limit) & (np.floor(values) == values)
            _refuse_invalid(array, valid, turn, f"an integer from 0 to {limit - 1}")
            # Games lie along the last axis in memory, as the batch engine wants them.
            kind: Any = np.uint8 if turn.width <= 8 else np.int64
            numbers = array.astype(np.int64, copy=False).astype(kind, copy=False)
            bits: Numbers = numbers >> np.arange(turn.width, dtype=kind)[:, None] & 1
            return bits.astype(np.uint8, copy=False).T
        if array.ndim == 2 and len(array) == count and array.shape[1] in lengths:
            if not are_bits(array):
                _refuse_invalid(array, np.isin(array, (0, 1)).all(axis=1), turn, "bits of 0 or 1")
            return array[:, : turn.width].astype(np.uint8)
        shapes = " or ".join(f"({count}, {length})" for length in lengths)
        integers = f"({count},) integers or " if turn.width <= MAX_INTEGER_BITS else ""
        raise BadValueError(
            f"{turn.agent}: actions must be {integers}{shapes} bits, got shape {array.shape}"
        )

    def traced(self, action: Array) -> Array:
        """The move (W,) of one action in JAX, where only its shape and type can be checked."""
        width = self.widths[None]
        if not library_of(action).isdtype(action.dtype, ("bool", "integral")):
            raise BadTypeError(
                f"without qubits, the action must be integers or bools, got {action.dtype}"
            )
        is_number = action.shape == () or (action.shape == (1,) and self.discrete)
        if is_number and width < 32:
            return (action.astype(np.int32).reshape(1) >> np.arange(width, dtype="i4") & 1) != 0
        if action.shape == (width,):
            return action.astype(bool)
        allowed = "an integer, or bits" if width < 32 else "bits"
        raise BadValueError(
            f"the action must be {allowed} of shape {(width,)}, got shape {action.shape}"
        )

    def as_actions(self, moves: Array) -> Integers:
        """Moves (B, W) as actions of the space."""
        return from_bits(moves) if self.discrete else moves.astype(np.int64)

    def lengths(self, turn: Turn) -> list[int]:
        """How long a sequence of bits may be on this turn."""
        return sorted({turn.width, self.widths[turn.agent], self.widths[None]})

    def _complaint(self, action: Any, turn: Turn, seat: Seat) -> str:
        allowed = f"a sequence of {' or '.join(map(str, self.lengths(turn)))} bits"
        if self.discrete:
            allowed = f"an integer from 0 to {2 ** self.widths[seat] - 1}, or {allowed}"
        return f"{turn.agent}: the action must be {allowed}, got {reprlib.repr(action)}"


class OperatorMoves:
    """The real coefficients of an operator to measure. Only their direction matters.

    The methods mean what those of `BitMoves` do.
    """

    dtype = np.float64

    def __init__(self, actions: str, widths: Mapping[Seat, int]) -> None:
        self._actions = actions
        self.widths = widths

    def check(self) -> None:
        if self._actions == "bits":
            raise BadValueError(
                "actions='bits' does not apply to qubits, whose actions are real vectors"
            )

    def space(self, spaces: ModuleType, seat: Seat) -> Any:
        return spaces.Box(-1, 1, (self.widths[seat],), np.float32)

    def checked(self, action: Any, turn: Turn, seat: Seat) -> Floats:
        return self._checked(action, (turn.width,), turn)

    def checked_batch(self, actions: Any, count: int, turn: Turn, seat: Seat) -> Floats:
        return self._checked(actions, (count, turn.width), turn)

    def traced(self, action: Array) -> Array:
        shape = (self.widths[None],)
        if action.shape != shape:
            raise BadValueError(
                f"with qubits, the action must have shape {shape}, got {action.shape}"
            )
        xp = library_of(action)
        action = action.astype(float)
        return scaled(xp.where(xp.isfinite(action).all(), action, 0))

    def as_actions(self, moves: Array) -> Numbers:
        return np.asarray(scaled(moves), np.float32)

    def _checked(self, actions: Any, shape: tuple[int, ...], turn: Turn) -> Floats:
        wanted = f"{turn.agent}: with qubits, actions must be finite numbers of shape {shape}"
        if (array := as_numbers(actions)) is None:
            raise BadTypeError(f"{wanted}, got {reprlib.repr(actions)}")
        if array.shape != shape:
            raise BadValueError(f"{wanted}, got shape {array.shape}")
        rows = array.reshape(-1, turn.width)
        _refuse_invalid(rows, np.isfinite(rows).all(axis=1), turn, "finite numbers")
        return np.asarray(scaled(np.asarray(array, float)))


@lru_cache(maxsize=1024)
def _lowest_bits(number: int, width: int) -> tuple[int, ...]:
    return tuple(number >> place & 1 for place in range(width))


def _refuse_invalid(actions: Numbers, valid: Any, turn: Turn, allowed: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        got = reprlib.repr(actions[row].tolist())
        raise BadValueError(f"{turn.agent}: each action must be {allowed}, got {got} in row {row}")
