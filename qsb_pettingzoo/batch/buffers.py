"""Memory for observations, used again once the caller has let go of it.

Fresh pages from the system can cost ten times as much as writing observations into them.
"""

from sys import getrefcount
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_KEPT = 4
_CACHE_LINE = 64
_UNUSED = 2  # references: the list's, and the argument of getrefcount


class Buffers:
    """Hands out float32 arrays of one shape. Each is the caller's for as long as it is wanted."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = shape
        self._kept: list[NDArray[np.float32]] = []

    def take(self) -> NDArray[np.float32]:
        """Return an uninitialised array that shares memory with no living array."""
        # Every view refers to the kept array as its base, however it was derived.
        kept = self._kept
        for place in range(len(kept)):  # always in this order, so that few stay in the cache
            if getrefcount(kept[place]) == _UNUSED:
                return kept[place].view()
        self._kept = [*kept[1 - _MOST_KEPT :], self._allocate()]
        return self._kept[-1].view()

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffers, (self._shape,)

    def _allocate(self) -> NDArray[np.float32]:
        size = 4 * self._shape[0] * self._shape[1]
        raw = np.empty(size + _CACHE_LINE, np.uint8)
        aligned = raw[-raw.ctypes.data % _CACHE_LINE :][:size].data
        # On a memoryview, because views of a view of `raw` would have `raw` as their base.
        return np.frombuffer(aligned, np.dtype((np.float32, self._shape[1:])))
