"""Linear codes of any length with few check cells, encoded and scored through their syndromes."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.bits import Bits, to_bits
from qsb_pettingzoo.theory.codes import Code


@dataclass(frozen=True, eq=False)
class LinearCode(Code):
    """Bob reads the first `bits` cells from the message, and each check cell as an XOR of them.

    A field's syndrome marks the check cells at which it breaks that rule. Alice flips the cheapest
    cells that clear the syndrome, and sends the first cells of the result.
    """

    cells: int
    bits: int
    columns: Integers  # for each bit of the message, a mask of the check cells that it enters

    @property
    def checks(self) -> int:
        return self.cells - self.bits

    @property
    def syndromes(self) -> Integers:
        """What flipping each cell does to the syndrome."""
        return np.concatenate([self.columns, 1 << np.arange(self.checks)])

    @property
    def degrees(self) -> Integers:
        """How many bits Bob XORs for each cell. The channel scales his margin once for each."""
        entering = to_bits(self.columns, self.checks).sum(axis=0, dtype=np.int64)
        return np.concatenate([np.ones(self.bits, np.int64), entering])

    def encode(self, fields: Bits, strength: float) -> Bits:
        words = fields.copy()
        first = _first_flips(self, strength)
        syndromes = self.syndromes.astype(np.int32)
        left = np.bitwise_xor.reduce(fields * syndromes, axis=1)
        while (rows := np.flatnonzero(left)).size:
            cell = first[left[rows]]
            words[rows, cell] ^= 1
            left[rows] ^= syndromes[cell]
        return words[:, : self.bits]

    def decode(self, messages: Bits, places: NDArray[np.intp]) -> Bits:
        shots: Bits = messages[np.arange(len(places)), np.minimum(places, self.bits - 1)]
        rows = np.flatnonzero(places >= self.bits)
        checks = np.bitwise_xor.reduce(messages[rows] * self.columns.astype(np.int32), axis=1)
        shots[rows] = checks >> (places[rows] - self.bits) & 1
        return shots

    def margin(self, probability: float, strength: float) -> float:
        worth = strength**self.degrees
        syndromes = self.syndromes
        first = _first_flips(self, strength)
        left = np.arange(2**self.checks)
        lost = np.zeros(len(left))
        while (rows := np.flatnonzero(left)).size:
            cell = first[left[rows]]
            lost[rows] += 2 * worth[cell]
            left[rows] ^= syndromes[cell]
        return float(worth.sum() - self._syndrome_chances(probability) @ lost)

    def _syndrome_chances(self, probability: float) -> Floats:
        """An XOR of n cells, as ±1, has the mean (1 − 2p)**n; these means are the transform."""
        counts = np.bincount(self.syndromes, minlength=2**self.checks)
        entering = (self.cells - walsh_transform(counts)) / 2
        return walsh_transform((1 - 2 * probability) ** entering) / len(counts)


@cache
def hamming(checks: int) -> LinearCode:
    """Hamming's code on 2**checks − 1 cells, in which one flip clears any syndrome."""
    masks = np.arange(2**checks)
    return LinearCode(2**checks - 1, 2**checks - 1 - checks, masks[np.bitwise_count(masks) > 1])


def hamming_margin(checks: Integers, strength: float) -> Floats:
    """`hamming(checks).margin` for fair cells, without building the codes."""
    worth = (2**checks - 1 - checks) * strength + checks * strength ** (2 ** (checks - 1) - 1)
    return np.asarray(worth * (1 - 2 / 2**checks))


def walsh_transform(table: NDArray[Any]) -> Floats:
    """Entry u becomes the sum over v of (−1)**popcount(u & v) · entry v, along the first axis."""
    result = np.array(table, float, order="C")  # so that reshaping gives views
    for bit in range(len(table).bit_length() - 1):
        even, odd = result.reshape(len(table) >> bit + 1, 2, -1).swapaxes(0, 1)
        even[:], odd[:] = even + odd, even - odd
    return result


@lru_cache(maxsize=16)
def _first_flips(code: LinearCode, strength: float) -> Integers:
    """For each syndrome, a cell among the cheapest that clear it."""
    every = np.arange(2**code.checks)
    syndromes = code.syndromes
    first = np.zeros(len(every), np.int64)
    first[syndromes] = np.arange(code.cells)
    if len(every) > 2**12 and np.array_equal(syndromes[first[1:]], every[1:]):
        return first  # in a long Hamming code one flip always serves, and a search would be slow
    # Whole prices above 0 keep the flips from running in circles.
    prices = np.round(2**30 * strength**code.degrees) + 1
    costs = np.where(every, np.inf, 0)
    for cell, (syndrome, price) in enumerate(zip(syndromes, prices, strict=True)):
        offers = costs[every ^ syndrome] + price
        first[offers < costs] = cell
        costs = np.minimum(costs, offers)
    return first
