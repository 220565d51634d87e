"""The choice of Bob's codewords for listed fields.

A *word* is Bob's shots for one message, as an integer whose bit i is cell i. A *loss* is the mean
number of cells on which he is wrong. Sums avoid `@`, whose rounding differs between machines.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, from_bits
from qsb_pettingzoo.game.channel import through_channel

ROUNDING = 1e-11  # in cells; far more than any sum here can be off by
_MAX_DENOMINATOR = 10**6
_CHUNK = 256  # fields at a time, to save memory


class Problem:
    """Fields (F, N) with their probabilities (F,), and a channel of `bits` bits with noise up to ½.

    Attributes:
        numbers: The fields (F,) as integers.
        size: K, the number of messages.
        unit: Every loss is a whole multiple of this; 0 if no such number is known.
    """

    def __init__(self, fields: Bits, weights: Floats, bits: int, noise: float) -> None:
        self.fields = fields
        self.weights = np.array(weights)
        self.bits = bits
        self.noise = noise
        self.numbers = from_bits(fields)
        self.cells = fields.shape[1]
        self.size = 2**bits
        self.unit = 0.0 if noise else _common_unit(weights)

    def distances(self, words: Integers) -> Bits:
        """On how many cells each field differs from each word, as (F, words)."""
        fields = self.numbers.astype(np.uint16)
        short = words.astype(np.uint16)
        distances = np.empty((len(fields), len(words)), np.uint8)
        for start in range(0, len(fields), _CHUNK):
            part = slice(start, start + _CHUNK)
            np.bitwise_count(fields[part, None] ^ short, out=distances[part])
        return distances

    def loss(self, words: Integers) -> float:
        """The loss of a code (K,), if Alice sends the best message for each field."""
        by_sent = through_channel(self.distances(words), self.noise, axis=1)
        return float((self.weights * by_sent.min(axis=1)).sum())

    def rules_out(self, bounds: Any, loss: float) -> Any:
        """Whether each lower bound leaves no room for a smaller loss than a code's `loss`."""
        return bounds >= loss - max(self.unit - ROUNDING, ROUNDING)

    def certain(self, bound: float) -> float:
        """The least loss that a computed lower bound allows, whichever way it was rounded."""
        bound -= ROUNDING
        return math.ceil(bound / self.unit) * self.unit - ROUNDING if self.unit else bound


def _common_unit(weights: Floats) -> float:
    """1 / D if the weights are whole multiples of it but for rounding, and else 0."""
    denominator = 1
    for weight in np.unique(weights).tolist():
        fraction = Fraction(weight).limit_denominator(_MAX_DENOMINATOR)
        denominator = math.lcm(denominator, fraction.denominator)
        if denominator > _MAX_DENOMINATOR or not math.isclose(fraction, weight, rel_tol=1e-14):
            return 0.0
    return 1 / denominator
