"""Ceilings for entangled players on fair cells; docs/entangled-limits.md has their proofs.

Each bounds the sum of Bob's squared biases over the cells, which is here called the *weight*.
"""

import math
from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.classical.blocks import channel_strength
from qsb_pettingzoo.theory.classical.bounds import information_causality

_MAX_CELLS = 64  # for the linear programme
_ROUNDING = 1e-14  # a ceiling is rounded up


def quantum_bound(layout: GameLayout) -> float | None:
    """The tightest of our ceilings with entanglement; None unless p = ½."""
    if layout.enemy_probability != 0.5:
        return None
    if layout.comms_size == 1:  # the pyramid meets it (arXiv:0906.0524)
        return formula(layout)
    return min(formula(layout), programme(layout), information_causality(layout))


def formula(layout: GameLayout) -> float:
    """½ + (s / 2) √(2**(m − 1) / N), which is above 1 for long messages."""
    scale = math.sqrt(layout.cells / 2 ** min(layout.comms_size - 1, 512))
    return 0.5 + channel_strength(layout.channel_noise) / (2 * scale)


def programme(layout: GameLayout) -> float:
    """The ceiling from the linear programme, or from the prices that suit any size."""
    cells = layout.cells
    bits = layout.comms_size
    if not 2 < bits <= _MAX_CELLS:  # up to two bits, the formula is at least as tight
        return 1.0
    total = (1 + channel_strength(layout.channel_noise)) ** bits
    weight = 2 * (math.sqrt(max(total, 4)) - 1)
    if cells <= _MAX_CELLS:
        weight = min(weight, _most_weight(cells, total))
    return 0.5 + math.sqrt(weight / cells) / 2 + _ROUNDING


@lru_cache(maxsize=256)
def _most_weight(cells: int, total: float) -> float:
    """A bound on A₁, where A₀ = 1, Aⱼ ≥ 0, Σ Aⱼ ≤ total and every f(w) = Σ Aⱼ k(w, j) ≥ 0."""
    from scipy.optimize import linprog

    means = _mean_characters(cells)[1:, 1:]
    wanted = np.eye(1, cells)[0]
    result = linprog(
        -wanted, A_ub=np.vstack([-means, np.ones(cells)]), b_ub=np.r_[np.ones(cells), total - 1]
    )
    if not result.success:
        return math.inf
    # The bound is worked out from the prices alone, so the solver's tolerance cannot break it:
    # A₁ ≤ A₁ + Σ prices · f, in which each Aⱼ but A₀ has a factor of at most `largest`.
    prices = np.maximum(-result.ineqlin.marginals[:-1], 0)
    largest = max(0, (wanted + prices @ means).max()) + _ROUNDING * (1 + prices.sum())
    return float(prices.sum() + largest * (total - 1))


@lru_cache(maxsize=4)
def _mean_characters(cells: int) -> Floats:
    """k(w, j): the mean product of j cells, as ±1, of a field with w of them at −1.

    These are Krawtchouk's polynomials over their values at 0, from a recurrence in whole numbers.
    """
    slopes = np.array([cells - 2 * flipped for flipped in range(cells + 1)], object)
    columns = [slopes**0, slopes]
    for size in range(1, cells):
        columns.append((slopes * columns[-1] - (cells - size + 1) * columns[-2]) // (size + 1))
    return np.array([column / column[0] for column in columns], float).T
