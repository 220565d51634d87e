"""The optimal codes of two bits for fair cells, at every noise, in exact whole numbers.

With Alice's messages held fixed, a code's margin is s · (a + b s) at strength s. The optimum is
the upper envelope of the lines a + b s. An envelope is convex, so two lines that still lead where
they cross lead all the way between.
"""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from qsb_pettingzoo.game.arrays import Integers, from_bits, to_bits
from qsb_pettingzoo.support.jit import kernel
from qsb_pettingzoo.theory.classical.codes import TableCode

# Bob's ways to read two bits, up to sign and but for a constant: his shot by message. Ways 1, 2, 4
# and 7 single out a message, 3 and 5 read one bit, and 6 is the XOR.
_WAYS = to_bits(np.arange(1, 8), 4).astype(np.int64)
_ONE_BIT = np.array([[1, 0, 0, -1], [0, 1, -1, 0], [0, -1, 1, 0], [-1, 0, 0, 1]]) * 2
_BOTH_BITS = np.outer([1, -1, -1, 1], [1, -1, -1, 1])


class _Line(NamedTuple):
    intercept: int
    slope: int
    counts: tuple[int, ...]  # of cells, by way
    strength: Fraction  # at which it leads

    def at(self, strength: Fraction) -> Fraction:
        return self.intercept + self.slope * strength


def optimal_codes(cells: int) -> list[tuple[TableCode, float]]:
    """Codes of which one is optimal at any strength, each with a strength that suits it."""
    choices = _counts(cells)
    ways = np.array([[math.comb(n, k) for k in range(cells + 1)] for n in range(cells + 1)])

    def leader(strength: Fraction) -> _Line:
        ratio = np.array([strength.denominator, strength.numerator])
        lines = _lines(choices, _WAYS @ _ONE_BIT, _WAYS @ _BOTH_BITS, ways, ratio)
        best = (lines @ ratio).argmax()
        return _Line(int(lines[best, 0]), int(lines[best, 1]), tuple(choices[best]), strength)

    def between(left: _Line, right: _Line) -> list[_Line]:
        if left.slope == right.slope:
            return []
        crossing = Fraction(left.intercept - right.intercept, right.slope - left.slope)
        middle = leader(crossing)
        if middle.at(crossing) == left.at(crossing):
            return []
        return [*between(left, middle), middle, *between(middle, right)]

    ends = leader(Fraction(0)), leader(Fraction(1))
    strengths = {line.counts: line.strength for line in [ends[0], *between(*ends), ends[1]]}
    return [
        (TableCode(cells, 2, from_bits(_WAYS.repeat(counts, axis=0).T)), float(strength) or 0.01)
        for counts, strength in strengths.items()
    ]


def _counts(cells: int) -> Integers:
    """All shares of the cells among the seven ways, up to flips and swaps of the two bits."""
    bars = np.array(list(itertools.combinations(range(cells + 6), 6)))
    counts = np.diff(bars, prepend=-1, append=cells + 6) - 1
    first = (counts[:, 0] >= counts[:, [1, 3, 6]].max(axis=1)) & (counts[:, 2] >= counts[:, 4])
    return np.asarray(counts[first])


@kernel
def _lines(
    choices: Integers, constant: Integers, rising: Integers, ways: Integers, ratio: Integers
) -> Integers:
    """Each choice's (a, b), up to one factor, when Alice replies best at ratio[1] / ratio[0]."""
    lines = np.zeros((len(choices), 2), np.int64)
    enemies = np.zeros(7, np.int64)
    for choice, counts in enumerate(choices):
        for _ in range(np.prod(counts + 1)):
            best, best_intercept, best_slope, fields = -(2**62), 0, 0, 1
            for message in range(4):
                intercept = slope = 0
                for way in range(7):
                    intercept += (2 * enemies[way] - counts[way]) * constant[way, message]
                    slope += (2 * enemies[way] - counts[way]) * rising[way, message]
                score = intercept * ratio[0] + slope * ratio[1]
                if score > best:
                    best, best_intercept, best_slope = score, intercept, slope
            for way in range(7):
                fields *= ways[counts[way], enemies[way]]
            lines[choice, 0] += fields * best_intercept
            lines[choice, 1] += fields * best_slope
            for way in range(7):  # count up, like an odometer
                enemies[way] = 0 if enemies[way] == counts[way] else enemies[way] + 1
                if enemies[way]:
                    break
    return lines
