"""Upper bounds on the win rate. SciPy is imported late, since it is slow to load."""

import math

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.biased_bound import biased_bound
from qsb_pettingzoo.theory.majority import channel_strength, rarer_chance

_ROUNDING = 2e-15  # for each cell; a ceiling is rounded up


def classical_bound(layout: GameLayout) -> float:
    """The tightest of our general ceilings for classical players."""
    return min(information_causality(layout), matching_bound(layout) or biased_bound(layout) or 1.0)


def matching_bound(layout: GameLayout) -> float | None:
    """A classical bound for p = ½ and any noise; on a clean channel it is sphere covering.

    On average 2**m · P(distance ≤ t) codewords lie within t cells of a field. At best they are
    the ones that the channel most often delivers.
    """
    from scipy.special import xlog1py, xlogy

    if layout.enemy_probability != 0.5:
        return None
    cells = layout.cells
    bits = layout.comms_size
    noise = (1 - channel_strength(layout.channel_noise)) / 2
    flips = np.arange(bits + 1)
    # All counts are logarithms, as they can have a million bits.
    near = _log_cumulative(_log_binomials(cells)) + bits * math.log(2)
    patterns = _log_binomials(bits)
    fewer = np.r_[-np.inf, _log_cumulative(patterns)[:-1] + bits * math.log(2)]
    chances = np.exp(patterns + xlogy(flips, noise) + xlog1py(bits - flips, -noise))
    chances /= chances.sum()
    last = np.searchsorted(fewer, near) - 1  # the most flips that those codewords cover
    covered = np.exp(near - patterns[last]) - np.exp(fewer[last] - patterns[last])
    within = (np.cumsum(chances) - chances)[last] + chances[last] * np.minimum(covered, 1)
    return float(within[:-1].mean()) + (cells + 16) * _ROUNDING


def information_causality(layout: GameLayout) -> float:
    """1 − d, where h(d) = h(p) − m (1 − h(c)) / N (arXiv:0905.2292)."""
    from scipy.optimize import brentq

    rarer = rarer_chance(layout.enemy_probability)
    carried = layout.comms_size * _capacity(channel_strength(layout.channel_noise)) / layout.cells
    prior = 1 - 2 * rarer
    known = _capacity(prior) + carried
    if known >= 1:
        return 1.0
    return (1 + float(brentq(lambda edge: _capacity(edge) - known, prior, 1, xtol=1e-17))) / 2


def _capacity(strength: float) -> float:
    """1 − h((1 − strength) / 2), in forms that keep their digits near both ends."""
    if strength >= 1:
        return 1.0
    if strength > 0.5:
        return sum((1 + s) * math.log1p(s) for s in (strength, -strength)) / math.log(4)
    return (strength * math.atanh(strength) + math.log1p(-(strength**2)) / 2) / math.log(2)


def _log_binomials(count: int) -> Floats:
    """log C(count, j) for j = 0 to `count`."""
    from scipy.special import gammaln

    factorials = gammaln(np.arange(count + 1) + 1)
    return np.asarray(factorials[-1] - factorials - factorials[::-1])


def _log_cumulative(logs: Floats) -> Floats:
    """The logarithms of the running sums, as shares of the whole."""
    sums: Floats = np.logaddexp.accumulate(logs - logs.max())
    return np.asarray(sums - sums[-1])
