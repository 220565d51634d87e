"""Upper bounds on the win rate. SciPy is imported late, since it is slow to load."""

import math

import numpy as np

from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.majority import channel_strength


def sphere_covering(layout: GameLayout) -> float | None:
    """A classical bound for p = ½ and a clean channel.

    At best each of the 2**m codewords serves the 2**(N − m) fields that are nearest to it.
    """
    from scipy.special import gammaln

    if layout.enemy_probability != 0.5 or channel_strength(layout.channel_noise) != 1:
        return None
    cells = layout.cells
    distance = np.arange(cells + 1)
    log_count = gammaln(cells + 1) - gammaln(distance + 1) - gammaln(cells - distance + 1)
    shares = np.exp(np.minimum(log_count - (cells - layout.comms_size) * math.log(2), 0))
    further = np.maximum(1 - np.cumsum(shares), 0)  # the share of fields beyond each distance
    return 1 - float(further.sum()) / cells


def quantum_bound(layout: GameLayout) -> float | None:
    """The most that entanglement and one bit can win at p = ½ (arXiv:0906.0524)."""
    if layout.enemy_probability != 0.5 or layout.comms_size != 1:
        return None
    return 0.5 + channel_strength(layout.channel_noise) / (2 * math.sqrt(layout.cells))


def information_causality(layout: GameLayout) -> float:
    """1 − d, where h(d) = h(p) − m (1 − h(c)) / N (arXiv:0905.2292)."""
    from scipy.optimize import brentq

    rarer = min(layout.enemy_probability, 1 - layout.enemy_probability)
    carried = layout.comms_size * _capacity(channel_strength(layout.channel_noise)) / layout.cells
    prior = 1 - 2 * rarer
    known = _capacity(prior) + carried
    if known >= 1:
        return 1.0
    return (1 + float(brentq(lambda edge: _capacity(edge) - known, prior, 1, xtol=1e-17))) / 2


def _capacity(strength: float) -> float:
    """1 − h((1 − strength) / 2), in a form that keeps its digits when the strength is tiny."""
    if strength >= 1:
        return 1.0
    return (strength * math.atanh(strength) + math.log1p(-(strength**2)) / 2) / math.log(2)
