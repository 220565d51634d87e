"""Ceilings on the win rate, and whether the best known plan is the classical optimum.

docs/proofs.md has the proofs. No test of optimality accepts a score because it is close to a bound.
SciPy is imported late, since it is slow to load.

For biased cells, pairs of a field and a received message are counted twice, for each number of
enemies in the field: by the flips between the sent and the received message, and by the distance
between the field and Bob's codeword. Any prices on the distances give a bound, and a linear
programme finds good ones.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.fields import field_probs
from qsb_pettingzoo.theory.classical.blocks import Blocks, Layout, channel_strength, rarer_prob
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS, GroupedCode

_ROUNDING = 2e-15  # for each cell; a ceiling is rounded up
_MAX_CELLS = 32
_MAX_VARIABLES = 12_000
_RELATIVE_ROUNDING = 1e-13  # a ceiling is rounded up
_MAX_CHECKS = 32  # beyond this no plan is a perfect covering, and floats would not be exact


def classical_bound(layout: Layout) -> float:
    """The tightest of our general ceilings for classical players."""
    return min(information_causality(layout), matching_bound(layout) or biased_bound(layout) or 1.0)


def matching_bound(layout: Layout) -> float | None:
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
    probs = np.exp(patterns + xlogy(flips, noise) + xlog1py(bits - flips, -noise))
    probs /= probs.sum()
    last = np.searchsorted(fewer, near) - 1  # the most flips that those codewords cover
    covered = np.exp(near - patterns[last]) - np.exp(fewer[last] - patterns[last])
    within = (np.cumsum(probs) - probs)[last] + probs[last] * np.minimum(covered, 1)
    return float(within[:-1].mean()) + (cells + 16) * _ROUNDING


def information_causality(layout: Layout) -> float:
    """1 − d, where h(d) = h(p) − m (1 − h(c)) / N (arXiv:0905.2292)."""
    from scipy.optimize import brentq

    rarer = rarer_prob(layout.enemy_probability)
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


def biased_bound(layout: Layout) -> float | None:
    """No classical players win more. None where the programme would take too long."""
    from scipy.special import comb

    cells = layout.cells
    bits = layout.comms_size
    if cells > _MAX_CELLS or (cells + 1) ** 2 * (bits + 1) > _MAX_VARIABLES:
        return None
    counts = np.arange(cells + 1)
    flips = np.arange(bits + 1)
    noise = (1 - channel_strength(layout.channel_noise)) / 2
    enemies = comb(cells, counts) * field_probs(counts, cells, rarer_prob(layout.enemy_probability))
    # What a pair adds to the loss rate, by enemies, flips and distance. The unit is one received
    # message for each field with that many enemies.
    losses = np.einsum("w,j,d->wjd", enemies, field_probs(flips, bits, noise), counts / cells)
    patterns = comb(bits, flips)
    distances = 2**bits * _distance_probs(cells)
    prices = _good_prices(losses, patterns, distances)
    if prices is None:
        return None
    # The bound is worked out from the prices alone, so the solver's tolerance cannot break it.
    earned = (losses + prices[:, None]).min(axis=2) @ patterns
    paid = (distances * prices).sum(axis=(1, 2)).max()
    return float(1 - earned.sum() + paid + _RELATIVE_ROUNDING * (1 + np.abs(earned).sum() + paid))


def _distance_probs(cells: int) -> Floats:
    """The probability of each distance, by the 1s in a codeword and those in a field."""
    from scipy.special import comb

    word, field, distance = np.indices((cells + 1,) * 3)
    shared, odd = np.divmod(word + field - distance, 2)
    ways = comb(word, shared) * comb(cells - word, field - shared)
    return np.where(odd, 0, ways / comb(cells, field))


def _good_prices(losses: Floats, patterns: Floats, distances: Floats) -> Floats | None:
    """The prices, by enemies and distance, of the matching of the two counts that loses least."""
    from scipy import sparse
    from scipy.optimize import linprog

    size, kinds, _ = losses.shape
    # The variables are the pairs, as in `losses`, then the share of codewords by their 1s.
    by_flips = sparse.kron(sparse.eye(size * kinds), np.ones((1, size)))
    by_distance = sparse.kron(sparse.eye(size), sparse.hstack([sparse.eye(size)] * kinds))
    scale = patterns.sum()  # brings the losses nearer to 1, where the solver's tolerance suits them
    result = linprog(
        np.r_[scale * losses.ravel(), np.zeros(size)],
        A_ub=sparse.hstack([by_distance, -distances.reshape(size, -1).T]),
        b_ub=np.zeros(size**2),
        A_eq=sparse.block_diag([by_flips, np.ones((1, size))]),
        b_eq=np.r_[np.tile(patterns, size), 1],
    )
    if not result.success:
        return None
    return np.asarray(np.maximum(-result.ineqlin.marginals, 0).reshape(size, size) / scale)


def is_optimal(plan: Sequence[Blocks], layout: Layout) -> bool:
    """Whether `plan`, which is `best_plan(layout)`, is proven to be the best without boxes."""
    cells = layout.cells
    bits = layout.comms_size
    clean = layout.channel_noise in (0, 1)
    if bits == 1 or (bits == cells and clean) or _no_message_helps(layout):
        return True
    if layout.enemy_probability != 0.5:
        return False
    if bits >= cells - 1 or (bits == 2 and cells <= MAX_TABLE_CELLS):
        return True
    return clean and cells - bits <= _MAX_CHECKS and _covers_perfectly(plan, cells, bits)


def _no_message_helps(layout: Layout) -> bool:
    """Whether even the most telling message leaves the odds of each cell on the same side."""
    rarer = rarer_prob(layout.enemy_probability)
    noise = min(layout.channel_noise, 1 - layout.channel_noise)
    if rarer == 0 or noise == 0.5:
        return True
    if noise == 0:
        return False
    evidence = layout.comms_size * math.log1p((1 - 2 * noise) / noise)
    return evidence * (1 + 1e-12) < math.log1p((1 - 2 * rarer) / rarer)  # rounding errs towards no


def _covers_perfectly(plan: Sequence[Blocks], cells: int, bits: int) -> bool:
    """Whether a plan meets sphere covering, in exact fractions."""
    margin = Fraction()
    for part in plan:
        if isinstance(part.code, GroupedCode):
            return False  # its score is rounded
        if part.code:  # whole numbers over a power of two, which a float holds exactly
            margin += part.count * Fraction(part.code.margin(0.5, 1.0))
        elif part.cells:
            others = part.cells - 1
            margin += part.count * Fraction(part.cells * math.comb(others, others // 2), 2**others)
    left = 2 ** (cells - bits)
    distance = 0
    wrong = 0
    while left:
        taken = min(left, math.comb(cells, distance))
        left -= taken
        wrong += taken * distance
        distance += 1
    return margin == cells - 2 * Fraction(wrong, 2 ** (cells - bits))
