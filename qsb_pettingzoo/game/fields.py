"""Fields and guns that a user gives, and the probabilities of independent cells."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qsb_pettingzoo.game.arrays import Bits, Floats, Numbers, are_bits
from qsb_pettingzoo.support.checks import BadValueError, as_numbers, check_int, is_list

FieldGenerator = Callable[[np.random.Generator, int, tuple[int, int]], ArrayLike]


def draw_fields(
    generator: FieldGenerator, rng: np.random.Generator, count: int, shape: tuple[int, int]
) -> Bits:
    """Call a user's generator, and return its fields checked, as (count, N)."""
    fields = generator(rng, count, shape)
    return _field_bits("fields must return", fields, (count, *shape)).reshape(count, -1)


def field_probs(enemies: Numbers, cells: int, probability: float) -> Floats:
    """The probability of each field of independent cells, from its number of enemies."""
    count = enemies.astype(np.int64)
    return np.power(probability, count) * np.power(1 - probability, cells - count)


def chosen_field(field: Any, shape: tuple[int, int]) -> Bits:
    """Check a field given as (rows, cols) or as (N,)."""
    return _field_bits("field must be", field, shape, (shape[0] * shape[1],)).reshape(shape)


def chosen_gun(gun: Any, shape: tuple[int, int]) -> tuple[int, int]:
    """Check a gun given as a cell number or as (row, col)."""
    rows, cols = shape
    if not is_list(gun):
        return divmod(check_int("gun", gun, 0, rows * cols - 1), cols)
    if len(gun) != 2:
        raise BadValueError(f"gun must be a cell number or (row, col), got {gun!r}")
    return check_int("gun's row", gun[0], 0, rows - 1), check_int("gun's col", gun[1], 0, cols - 1)


def _field_bits(subject: str, values: Any, *shapes: tuple[int, ...]) -> Bits:
    wanted = f"{subject} an array of 0s and 1s with shape {' or '.join(map(str, shapes))}"
    if (array := as_numbers(values)) is None:
        raise BadValueError(f"{wanted}, got {reprlib.repr(values)}")
    if array.shape not in shapes:
        raise BadValueError(f"{wanted}, got {type(values).__name__} with shape {array.shape}")
    if not are_bits(array):
        raise BadValueError(f"{wanted}, got {np.array2string(array.ravel(), threshold=16)}")
    return array.astype(np.uint8)
