"""A classical bound for biased cells; docs/proofs.md has its proof.

Pairs of a field and a received message are counted twice, for each number of enemies in the field:
by the flips between the sent and the received message, and by the distance between the field and
Bob's codeword. Any prices on the distances give a bound, and a linear programme finds good ones.
"""

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.fields import field_chances
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.majority import channel_strength, rarer_chance

_MAX_CELLS = 32
_MAX_VARIABLES = 12_000
_RELATIVE_ROUNDING = 1e-13  # a ceiling is rounded up


def biased_bound(layout: GameLayout) -> float | None:
    """No classical players win more. None where the programme would take too long."""
    from scipy.special import comb

    cells = layout.cells
    bits = layout.comms_size
    if cells > _MAX_CELLS or (cells + 1) ** 2 * (bits + 1) > _MAX_VARIABLES:
        return None
    counts = np.arange(cells + 1)
    flips = np.arange(bits + 1)
    noise = (1 - channel_strength(layout.channel_noise)) / 2
    enemies = comb(cells, counts) * field_chances(
        counts, cells, rarer_chance(layout.enemy_probability)
    )
    # What a pair adds to the loss rate, by enemies, flips and distance. The unit is one received
    # message for each field with that many enemies.
    losses = np.einsum("w,j,d->wjd", enemies, field_chances(flips, bits, noise), counts / cells)
    patterns = comb(bits, flips)
    distances = 2**bits * _distance_chances(cells)
    prices = _good_prices(losses, patterns, distances)
    if prices is None:
        return None
    # The bound is worked out from the prices alone, so the solver's tolerance cannot break it.
    earned = (losses + prices[:, None]).min(axis=2) @ patterns
    paid = (distances * prices).sum(axis=(1, 2)).max()
    return float(1 - earned.sum() + paid + _RELATIVE_ROUNDING * (1 + np.abs(earned).sum() + paid))


def _distance_chances(cells: int) -> Floats:
    """The chance of each distance, by the 1s in a codeword, those in a field, and the distance."""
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
