"""What every code offers, and the three kinds.

A table code lists its codewords. A grouped code is long and has few bits, and its cells fall into
groups that Bob treats alike. A linear code has few check cells, and is encoded and scored through
its syndromes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats, Integers, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.fields import field_probs

MAX_TABLE_CELLS = 16
MAX_COMPARED_BITS = 10  # beyond this, comparing each field with each message takes too long
_CHUNK = 2**17  # numbers that are worked on at once


class Code(ABC):
    """A way to send `cells` cells in `bits` bits.

    Each bit arrives right with probability (1 + strength) / 2, for a strength from 0 to 1.
    """

    cells: int
    bits: int

    @abstractmethod
    def encode(self, fields: Bits, strength: float) -> Bits:
        """Turn fields (B, cells) into messages (B, bits)."""

    @abstractmethod
    def decode(self, messages: Bits, places: Integers) -> Bits:
        """Turn messages (B, bits) and cell numbers (B,) into shots (B,)."""

    @abstractmethod
    def margin(self, probability: float, strength: float) -> float:
        """The exact mean of right cells minus wrong cells, if each is 1 with this probability."""


@dataclass(frozen=True, eq=False)
class TableCode(Code):
    """Bob looks his shot up, and Alice names the message with the best expected score."""

    cells: int
    bits: int
    words: Integers  # by message; bit i is cell i

    def encode(self, fields: Bits, strength: float) -> Bits:
        return to_bits(_replies(self, strength)[0][from_bits(fields)], self.bits)

    def decode(self, messages: Bits, places: Integers) -> Bits:
        return (self.words[from_bits(messages)] >> places & 1).astype(np.uint8)

    def margin(self, probability: float, strength: float) -> float:
        by_enemies = _replies(self, strength)[1]
        return float(field_probs(np.arange(self.cells + 1), self.cells, probability) @ by_enemies)


def signs(values: Numbers, width: int) -> Floats:
    """The lowest bits (..., width) of integers, as ±1."""
    return 2.0 * to_bits(values, width) - 1


def heard(shots: Floats, strength: float) -> Floats:
    """Turn Bob's ±1 shots (2**bits, cells) by received message into their means by sent message."""
    return through_channel(shots, (1 - strength) / 2)


@lru_cache(maxsize=64)
def _replies(code: TableCode, strength: float) -> tuple[Integers, Floats]:
    """Alice's message for each field, and the sum of the margins for each number of enemies."""
    means = heard(signs(code.words, code.cells), strength)
    choose = _compare_all if code.bits <= MAX_COMPARED_BITS else _spread
    messages, margins = choose(means)
    enemies = np.bitwise_count(np.arange(2**code.cells))
    return messages, np.bincount(enemies, margins).astype(float)


def _compare_all(means: Floats) -> tuple[Integers, Floats]:
    """The best message for each field, and its margin, as a sum over two halves of the field."""
    low, high = (
        signs(np.arange(2 ** half.shape[1]), half.shape[1]) @ half.T
        for half in np.array_split(means, 2, axis=1)
    )
    messages = np.array([(low + row).argmax(axis=1) for row in high])
    margins = low[np.arange(len(low)), messages] + np.take_along_axis(high, messages, axis=1)
    return messages.ravel(), margins.ravel()


def _spread(means: Floats) -> tuple[Integers, Floats]:
    """Each message starts at the field that it suits best, and spreads one cell at a time.

    This finds the best message on a clean channel and for a linear code, and else a good one.
    The margins are exact either way.
    """
    cells = means.shape[1]
    fields = np.arange(2**cells)
    peaks = np.abs(means).sum(axis=1)
    order = np.argsort(-peaks, kind="stable")
    homes, first = np.unique(from_bits(means[order] > 0), return_index=True)
    messages = np.zeros(len(fields), np.int64)
    margins = np.full(len(fields), -np.inf)
    messages[homes] = order[first]
    margins[homes] = peaks[order[first]]
    for cell in range(cells):
        offered = messages[fields ^ 1 << cell]
        offers = margins[fields ^ 1 << cell] - 2 * np.abs(means[:, cell])[offered]
        messages = np.where(offers > margins, offered, messages)
        margins = np.fmax(offers, margins)
    return messages, margins


@dataclass(frozen=True, eq=False)
class GroupedCode(Code):
    """For each run of cells Bob shoots the XOR of some bits of the message.

    Only the number of enemies in each run matters, so the score is a sum over those numbers.
    """

    cells: int
    bits: int
    masks: Integers  # for each run, the bits that Bob XORs; not 0
    lengths: Integers  # of each run; not 0

    @property
    def degrees(self) -> Integers:
        """How many bits Bob XORs for each cell."""
        return np.bitwise_count(self.masks).astype(np.int64).repeat(self.lengths)

    def encode(self, fields: Bits, strength: float) -> Bits:
        runs = np.split(fields, np.cumsum(self.lengths)[:-1], axis=1)
        margins = np.zeros((len(fields), 2**self.bits))
        # A matrix product could round by batch size, and so break ties differently in each batch.
        for run, means in zip(runs, self._means(strength), strict=True):
            margins += np.outer(2 * run.sum(axis=1, dtype=np.int32) - run.shape[1], means)
        return to_bits(margins.argmax(axis=1), self.bits)

    def decode(self, messages: Bits, places: Integers) -> Bits:
        runs = np.arange(len(self.masks)).repeat(self.lengths)[places]
        return (self._shots()[runs, from_bits(messages)] > 0).astype(np.uint8)

    def margin(self, probability: float, strength: float) -> float:
        *runs, (length, last) = zip(self.lengths.tolist(), self._means(strength), strict=True)
        # The last run adds its sum to half of the messages and takes it from the others, so its
        # share depends only on how far the best of one half leads the best of the other.
        order = np.argsort(self._shots()[-1], kind="stable")
        leads, shares = _shares_by_lead(length, probability, float(np.abs(last).max()))
        # The other runs go into two tables, each of margins by message and state, with the states'
        # probabilities. One is kept small enough for the processor's cache.
        tables: list[tuple[Floats, Floats]] = [(np.zeros((len(order), 1)), np.ones(1))] * 2
        for length, means in runs:
            sums, probs = run_sums(length, probability)
            side = int(tables[0][0].size * len(sums) > _CHUNK)
            margins = tables[side][0][:, :, None] + np.outer(means[order], sums)[:, None]
            tables[side] = (
                margins.reshape(len(order), -1),
                np.outer(tables[side][1], probs).ravel(),
            )
        (inner, inner_probs), (outer, outer_probs) = tables
        means_by_state = []
        for state in outer.T:
            holding, shooting = (inner + state[:, None]).reshape(2, len(order) // 2, -1).max(axis=1)
            share = np.interp(shooting - holding, leads, shares)
            means_by_state.append(inner_probs @ (np.maximum(holding, shooting) + share))
        return float(outer_probs @ means_by_state)

    def _shots(self) -> Floats:
        """Bob's shot as ±1, by run and message."""
        ones = np.bitwise_count(self.masks[:, None] & np.arange(2**self.bits))
        return np.where(ones % 2, 1.0, -1.0)

    def _means(self, strength: float) -> Floats:
        return heard(self._shots().T, strength).T


@lru_cache(maxsize=512)
def run_sums(length: int, probability: float) -> tuple[Floats, Floats]:
    """The values that a run's sum of ±1 cells can take, rising, and their probabilities."""
    probs = np.ones(1)
    for _ in range(length):
        probs = np.convolve(probs, [1 - probability, probability])
    return np.arange(-length, length + 1, 2.0), probs


def _shares_by_lead(length: int, probability: float, worth: float) -> tuple[Floats, Floats]:
    """The corners of E max(lead + X, −X) − max(lead, 0), for X = worth × a run's sum."""
    sums, probs = run_sums(length, probability)
    leads = np.union1d(-2 * worth * sums, [0.0])
    best = np.maximum(leads[:, None] + worth * sums, -worth * sums) @ probs
    return leads, best - np.maximum(leads, 0)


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

    def decode(self, messages: Bits, places: Integers) -> Bits:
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
        return float(worth.sum() - self._syndrome_probs(probability) @ lost)

    def _syndrome_probs(self, probability: float) -> Floats:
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


def walsh_transform(table: Numbers) -> Floats:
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
