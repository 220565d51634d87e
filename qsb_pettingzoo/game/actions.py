"""Check actions, and turn them into the bits of a turn, or with qubits into its operator."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import MAX_INTEGER_BITS, Bits, are_bits, to_bits
from qsb_pettingzoo.game.born import scaled
from qsb_pettingzoo.game.config import GameConfig, action_width
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError


def checked_action(action: Any, turn: Turn, config: GameConfig, seat: str | None) -> Any:
    """One action in `seat`'s space, as `Match.play_checked` takes it."""
    if config.qubits:
        return _operators(action, (turn.width,), turn)
    return _action_bits(action, turn, config, seat)


def checked_actions(
    actions: Any, count: int, turn: Turn, config: GameConfig, width: int
) -> NDArray[Any]:
    """A batch of actions as (count, turn.width) bits, or with qubits as `scaled` floats."""
    if config.qubits:
        return _operators(actions, (count, turn.width), turn)
    return _batch_bits(actions, count, turn, config, width)


def _operators(actions: Any, shape: tuple[int, ...], turn: Turn) -> NDArray[np.float64]:
    wanted = f"{turn.agent}: with qubits, actions must be finite numbers of shape {shape}"
    if (array := _numbers(actions)) is None:
        raise BadTypeError(f"{wanted}, got {reprlib.repr(actions)}")
    if array.shape != shape:
        raise BadValueError(f"{wanted}, got shape {array.shape}")
    rows = array.reshape(-1, turn.width)
    _refuse_invalid(rows, np.isfinite(rows).all(axis=1), turn, "finite numbers")
    return scaled(array)


def _action_bits(action: Any, turn: Turn, config: GameConfig, seat: str | None) -> list[int]:
    """Return the `turn.width` bits of one action in `seat`'s space.

    Raises:
        TypeError, ValueError: The action is not allowed.
    """
    width = action_width(config, seat)
    discrete = config.actions == "discrete"
    if discrete and type(action) in (int, np.int64):  # the usual case skips the array
        number = int(action)
    else:
        array = _numbers(action)
        if array is None:
            raise BadTypeError(_bad_action(action, turn, config, width))
        if not (discrete and array.size == 1):
            if array.ndim == 1 and len(array) in _lengths(turn, config) and are_bits(array):
                return [int(bit) for bit in array[: turn.width].tolist()]
            raise BadValueError(_bad_action(action, turn, config, width))
        number = array.item()
    if not 0 <= number < 1 << width or number % 1:
        raise BadValueError(_bad_action(action, turn, config, width))
    if turn.width == 1:
        return [int(number) & 1]
    return [int(number) >> place & 1 for place in range(turn.width)]


def _batch_bits(actions: Any, count: int, turn: Turn, config: GameConfig, width: int) -> Bits:
    """Return the (count, turn.width) bits of (count,) integers below 2**width, or of rows of bits.

    Raises:
        TypeError, ValueError: The actions are not that.
    """
    lengths = _lengths(turn, config)
    array = _numbers(actions)
    if array is None:
        raise BadTypeError(f"{turn.agent}: actions must be numbers, got {reprlib.repr(actions)}")
    if array.shape == (count, 1) and config.actions == "discrete":
        array = array[:, 0]
    if array.shape == (count,) and turn.width <= MAX_INTEGER_BITS:
        limit = 1 << min(width, MAX_INTEGER_BITS)
        values = array if array.dtype.kind in "iu" else array.astype(float)
        valid = (values >= 0) & (values < limit) & (np.floor(values) == values)
        _refuse_invalid(array, valid, turn, f"an integer from 0 to {limit - 1}")
        return to_bits(array, turn.width)
    if array.ndim == 2 and len(array) == count and array.shape[1] in lengths:
        if not are_bits(array):
            _refuse_invalid(array, np.isin(array, (0, 1)).all(axis=1), turn, "bits of 0 or 1")
        return array[:, : turn.width].astype(np.uint8)
    shapes = " or ".join(f"({count}, {length})" for length in lengths)
    integers = f"({count},) integers or " if turn.width <= MAX_INTEGER_BITS else ""
    raise BadValueError(
        f"{turn.agent}: actions must be {integers}{shapes} bits, got shape {array.shape}"
    )


def _lengths(turn: Turn, config: GameConfig) -> list[int]:
    return sorted({turn.width, action_width(config, turn.agent), config.schedule.width})


def _numbers(values: Any) -> NDArray[Any] | None:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biuf" else None


def _refuse_invalid(actions: NDArray[Any], valid: Any, turn: Turn, allowed: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        got = reprlib.repr(actions[row].tolist())
        raise BadValueError(f"{turn.agent}: each action must be {allowed}, got {got} in row {row}")


def _bad_action(action: Any, turn: Turn, config: GameConfig, width: int) -> str:
    allowed = f"a sequence of {' or '.join(map(str, _lengths(turn, config)))} bits"
    if config.actions == "discrete":
        allowed = f"an integer from 0 to {2**width - 1}, or {allowed}"
    return f"{turn.agent}: the action must be {allowed}, got {reprlib.repr(action)}"
