"""One bit about a block of cells, with anticommuting operators.

Each cell of a *frame* has a unit vector. Alice measures along their sum, signed by her cells, and
Bob along his cell's, reversed if the message is 0. He gets more cells right than wrong by the sum's
length, times the visibility.

On the block's other cells, the *followers*, Bob shoots the message itself. Alice sends their
majority, and measures nothing, whenever its lead is worth more than that length.
"""

import math
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.theory.classical.blocks import block_sizes, equal_blocks
from qsb_pettingzoo.theory.classical.codes import signs

MAX_STORED_CELLS = 16
_STEP = 0.25  # of the trapezoid rule, whose error is then about exp(−π² / step)


@cache
def stored() -> dict[str, Floats]:
    """The arrays that scripts/search_measurements.py found, by name."""
    with (files(__package__) / "measurements.npz").open("rb") as stream:
        return dict(np.load(stream))


def frame(cells: int, pairs: int) -> tuple[Integers, Floats]:
    """The sizes (G,) of groups of cells that share a vector, and those vectors (G, 2 pairs + 1)."""
    axes = 2 * pairs + 1
    if axes < cells <= MAX_STORED_CELLS:
        return np.ones(cells, np.int64), stored()[f"frame {cells} {pairs}"]
    sizes = block_sizes(equal_blocks(cells, min(cells, axes)))
    return sizes, np.eye(len(sizes), axes)


@lru_cache(maxsize=256)
def mean_length(cells: int, pairs: int, probability: float) -> float:
    """The mean length of the signed sum over the `frame`, for independent cells."""
    if cells <= 2 * pairs + 1:
        return math.sqrt(cells)
    if cells > MAX_STORED_CELLS:
        return _on_axes(frame(cells, pairs)[0], probability)
    lengths, probs = _lengths(cells, pairs, probability)
    return float(probs @ lengths)


def surplus(cells: int, pairs: int, probability: float, visibility: float) -> Floats:
    """For each lead from 0 to `MAX_STORED_CELLS`, the mean of max(0, visibility · length − lead).

    The frame has at most `MAX_STORED_CELLS` cells.
    """
    lengths, probs = _lengths(cells, pairs, probability)
    worths = visibility * lengths
    leads = np.arange(MAX_STORED_CELLS + 1)
    prob, total = (
        np.bincount(worths.astype(np.intp), weights, len(leads))[::-1].cumsum()[::-1]
        for weights in (probs, probs * worths)
    )
    return np.asarray(total - leads * prob)


def lead_probs(followers: Integers, probability: float) -> Floats:
    """The probability (..., leads) that a majority of (...) leads by 0 to `MAX_STORED_CELLS`."""
    from scipy.special import gammaln, xlog1py, xlogy

    total = followers[..., None]
    leads = np.arange(MAX_STORED_CELLS + 1)
    fewer, odd = np.divmod(total - leads, 2)
    possible = (fewer >= 0) & (odd == 0)
    fewer = fewer.clip(min=0)
    ways = gammaln(total + 1) - gammaln(fewer + 1) - gammaln(total - fewer + 1)
    both_ways = sum(
        np.exp(ways + xlogy(enemies, probability) + xlog1py(total - enemies, -probability))
        for enemies in (fewer, total - fewer)
    )
    return np.asarray(possible * both_ways / np.where(leads, 1, 2))


@lru_cache(maxsize=64)
def _lengths(cells: int, pairs: int, probability: float) -> tuple[Floats, Floats]:
    """The lengths that the signed sum of a small frame can have, and their probabilities."""
    if cells <= 2 * pairs + 1:
        return np.array([math.sqrt(cells)]), np.ones(1)
    # A field and its opposite have the same length, so the last cell is taken to be empty.
    low, high = (
        signs(np.arange(2 ** len(half)), len(half)) @ half
        for half in np.array_split(frame(cells, pairs)[1], 2)
    )
    sums = (high[: len(high) // 2, None] + low).reshape(-1, low.shape[1])
    by_enemies = field_probs(np.arange(cells + 1), cells, probability)
    probs = (by_enemies + by_enemies[::-1])[np.bitwise_count(np.arange(len(sums)))]
    return np.sqrt(np.einsum("fk,fk->f", sums, sums)), probs


def _on_axes(sizes: Integers, probability: float) -> float:
    """E √Q, where Q adds the squares of the groups' sums.

    √Q = ∫ (1 − exp(−t Q)) t^(−3/2) dt / (2 √π), and in that the groups are independent factors.
    """
    from scipy.stats import binom

    times = np.exp(np.arange(-110, 80, _STEP))
    log_mean = np.zeros(len(times))
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        probs = binom.pmf(np.arange(size + 1), size, probability)
        (enemies,) = np.nonzero(probs > 1e-20)
        squares = (2.0 * enemies - size) ** 2
        # Below this range of t the mean grows in proportion to t, and above it is constant.
        inside, place = np.unique(times.clip(1e-16 / (1 + squares.max()), 50), return_inverse=True)
        lost = (-np.expm1(-np.outer(inside, squares)) @ probs[enemies])[place]
        lost *= np.minimum(times / inside[0], 1)
        log_mean += count * np.log1p(-lost.clip(max=1 - 1e-16))
    return float(-np.expm1(log_mean) @ times**-0.5) * _STEP / (2 * math.sqrt(math.pi))
