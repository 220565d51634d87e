"""Fill a field and a message with blocks, for the most gain: a knapsack with two budgets."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qsb_pettingzoo.game.arrays import Floats, Integers

_MAX_WORK = 2**26  # kinds of block × cells × bits


@dataclass(frozen=True)
class Offers:
    """Kinds of block, each of which may be used any number of times."""

    numbers: Integers  # the caller's own
    cells: Integers
    bits: Integers
    gains: Floats

    def within(self, cells: int, bits: int) -> "Offers":
        """The best of each size that fits and gains anything."""
        order = np.lexsort((-self.gains, self.bits, self.cells))
        order = order[((self.cells <= cells) & (self.bits <= bits) & (self.gains > 0))[order]]
        first = np.diff(self.cells[order], prepend=0) | np.diff(self.bits[order], prepend=0)
        return Offers(*(column[order[first != 0]] for column in vars(self).values()))


def pack(offers: Offers, cells: int, bits: int) -> Counter[int]:
    """How many blocks to take, by number.

    Small budgets are solved exactly. Larger ones are first cut down by taking half of what
    would be best if blocks could be split.
    """
    taken: Counter[int] = Counter()
    while (offers := offers.within(cells, bits)).numbers.size:
        cells = min(cells, int((bits * offers.cells // offers.bits).max()))
        if len(offers.numbers) * cells * bits <= _MAX_WORK:
            return taken + _pack_exactly(offers, cells, bits)
        kind, share = _main_kind(offers, cells, bits)
        count = max(1, int(share / offers.bits[kind] / 2))
        taken[int(offers.numbers[kind])] += count
        cells = cells - count * int(offers.cells[kind])
        bits = bits - count * int(offers.bits[kind])
    return taken


def best_gains(offers: Offers, cells: int, bits: int) -> Floats:
    """The most gain (bits + 1, cells + 1) from each smaller budget. All offers must fit."""
    # Each row is padded on the left, so that a block which overruns the field reads −inf.
    table = np.full((bits + 1, 2 * cells + 1), -np.inf)
    table[0, cells:] = 0
    shifted = sliding_window_view(table, cells + 1, axis=1)
    for row in range(1, bits + 1):
        fits = offers.bits <= row
        totals = shifted[row - offers.bits[fits], cells - offers.cells[fits]]
        totals += offers.gains[fits, None]
        table[row, cells:] = np.maximum(table[row - 1, cells:], totals.max(axis=0, initial=0))
    return table[:, cells:]


def _pack_exactly(offers: Offers, cells: int, bits: int) -> Counter[int]:
    table = best_gains(offers, cells, bits)
    taken: Counter[int] = Counter()
    while (fits := np.flatnonzero((offers.cells <= cells) & (offers.bits <= bits))).size:
        totals = offers.gains[fits] + table[bits - offers.bits[fits], cells - offers.cells[fits]]
        kind = fits[totals.argmax()]
        taken[int(offers.numbers[kind])] += 1
        cells = cells - int(offers.cells[kind])
        bits = bits - int(offers.bits[kind])
    return taken


def _main_kind(offers: Offers, cells: int, bits: int) -> tuple[int, float]:
    """The kind that would get the most bits if blocks could be split, and those bits.

    At the right price of a cell, a longer and a shorter kind tie for the most profit per bit,
    and a mix of the two fills both budgets. Bisection finds that price.
    """
    # The last entry stands for leaving a bit unused.
    lengths = np.r_[offers.cells / offers.bits, 0]
    gains = np.r_[offers.gains / offers.bits, 0]
    low = 0.0
    high = 2 * float((offers.gains / offers.cells).max())
    longer = int(gains.argmax())
    shorter = len(gains) - 1
    if lengths[longer] <= cells / bits:
        return longer, bits
    for _ in range(60):
        price = (low + high) / 2
        kind = int((gains - price * lengths).argmax())
        if lengths[kind] > cells / bits:
            low = price
            longer = kind
        else:
            high = price
            shorter = kind
    share = float((cells - bits * lengths[shorter]) / (lengths[longer] - lengths[shorter]))
    return (longer, share) if 2 * share >= bits or not lengths[shorter] else (shorter, bits - share)
