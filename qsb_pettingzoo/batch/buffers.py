"""Memory for observations, used again once the caller has let go of it.

Fresh pages from the system can cost ten times as much as writing observations into them.
"""

import math
from sys import getrefcount
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_MOST_KEPT = 4
_CACHE_LINE = 64
_UNUSED = 2  # references: the list's, and the argument of getrefcount


class Buffers:
    """Hands out arrays of one shape and type. Each is the caller's for as long as it is wanted."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> None:
        self._shape = shape
        self._dtype = np.dtype(dtype)
        self._kept: list[NDArray[Any]] = []

    def take(self) -> NDArray[Any]:
        """Return an uninitialised array that shares memory with no living array."""
        # Every view refers to the kept array as its base, however it was derived.
        kept = self._kept
        for place in range(len(kept)):  # always in this order, so that few stay in the cache
            if getrefcount(kept[place]) == _UNUSED:
                return kept[place].view()
        self._kept = [*kept[1 - _MOST_KEPT :], self._allocate()]
        return self._kept[-1].view()

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffers, (self._shape, self._dtype)

    def _allocate(self) -> NDArray[Any]:
        size = self._dtype.itemsize * math.prod(self._shape)
        raw = np.empty(size + _CACHE_LINE, np.uint8)
        aligned = raw[-raw.ctypes.data % _CACHE_LINE :][:size].data
        # On a memoryview, because views of a view of `raw` would have `raw` as their base.
        return np.frombuffer(aligned, np.dtype((self._dtype, self._shape[1:])))
