"""Types for the laws of the game.

A law is a pure function of arrays and of uniform draws that are passed in. It takes any leading
axes, writes nothing in place and never branches on a value, so NumPy and JAX run the same lines.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any  # NumPy's or JAX's
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def library_of(array: Array) -> Any:
    """`numpy` or `jax.numpy`, whichever made the array."""
    return array.__array_namespace__()
