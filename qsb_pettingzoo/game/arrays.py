"""The types of arrays, and integers as bits and back, least significant first.

A *law* of the game is a pure function of arrays and of uniform draws that are passed in. It takes
any leading axes, writes nothing in place and never branches on a value, so NumPy and JAX run the
same lines.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = Any  # NumPy's or JAX's
Numbers = NDArray[Any]  # NumPy's, of any type
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Bits = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Observations = NDArray[np.float32]
MAX_INTEGER_BITS = 62


def library_of(array: Array) -> Any:
    """`numpy` or `jax.numpy`, whichever made the array."""
    return array.__array_namespace__()


def to_bits(values: ArrayLike, width: int) -> Bits:
    """Turn integers (...) into their lowest bits (..., width)."""
    wide = np.asarray(values, dtype="<i8", order="C")[..., None]
    return np.unpackbits(wide.view(np.uint8), axis=-1, count=width, bitorder="little")


def from_bits(bits: Numbers) -> Integers:
    """Turn bits (..., width) into integers (...); width is at most `MAX_INTEGER_BITS`."""
    return bits.astype(np.int64) @ (1 << np.arange(bits.shape[-1]))


def distinct_rows(bits: Bits) -> tuple[Integers, Integers]:
    """Where each distinct row of bits (B, N) first stands, and which of those each row (B,) is."""
    packed = np.packbits(bits, axis=1)
    keys = packed.view((np.void, packed.shape[1])).ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, inverse


def are_bits(values: Numbers) -> bool:
    """Whether an array holds real numbers that are all 0 or 1."""
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())
