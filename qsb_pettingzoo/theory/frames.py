"""One bit about a block of cells, with anticommuting operators.

Each cell has a unit vector. Alice measures along their sum, signed by her cells, and Bob along his
cell's, reversed if the message is 0. He gets more cells right than wrong by the sum's length.
"""

import math
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import to_bits
from qsb_pettingzoo.game.born import Floats
from qsb_pettingzoo.game.fields import field_chances
from qsb_pettingzoo.theory.blocks import equal_blocks

MAX_STORED_CELLS = 16
_STEP = 0.25  # of the trapezoid rule, whose error is then about exp(−π² / step)


@cache
def stored() -> dict[str, Floats]:
    """The arrays that scripts/search_measurements.py found, by name."""
    with (files(__package__) / "measurements.npz").open("rb") as stream:
        return dict(np.load(stream))


def frame(cells: int, pairs: int) -> tuple[NDArray[np.int64], Floats]:
    """The sizes (G,) of groups of cells that share a vector, and those vectors (G, 2 pairs + 1)."""
    axes = 2 * pairs + 1
    if axes < cells <= MAX_STORED_CELLS:
        return np.ones(cells, np.int64), stored()[f"frame {cells} {pairs}"]
    groups = equal_blocks(cells, min(cells, axes))
    sizes = np.concatenate([np.full(part.count, part.cells) for part in groups])
    return sizes, np.eye(len(sizes), axes)


@lru_cache(maxsize=256)
def mean_length(cells: int, pairs: int, probability: float) -> float:
    """The mean length of the signed sum over the `frame`, for independent cells."""
    if cells <= 2 * pairs + 1:
        return math.sqrt(cells)
    sizes, vectors = frame(cells, pairs)
    if cells > MAX_STORED_CELLS:
        return _on_axes(sizes, probability)
    fields = to_bits(np.arange(2**cells), cells)
    lengths = np.linalg.norm((2.0 * fields - 1) @ vectors, axis=1)
    return float(field_chances(fields.sum(axis=1), cells, probability) @ lengths)


def _on_axes(sizes: NDArray[np.int64], probability: float) -> float:
    """E √Q, where Q adds the squares of the groups' sums.

    √Q = ∫ (1 − exp(−t Q)) t^(−3/2) dt / (2 √π), and in that the groups are independent factors.
    """
    from scipy.stats import binom

    times = np.exp(np.arange(-110, 80, _STEP))
    log_mean = np.zeros(len(times))
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        chances = binom.pmf(np.arange(size + 1), size, probability)
        (enemies,) = np.nonzero(chances > 1e-20)
        lost = -np.expm1(-np.outer(times, (2.0 * enemies - size) ** 2)) @ chances[enemies]
        log_mean += count * np.log1p(-lost.clip(max=1 - 1e-16))
    return float(-np.expm1(log_mean) @ times**-0.5) * _STEP / (2 * math.sqrt(math.pi))
