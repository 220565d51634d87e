"""The best classical plan that we know for a game.

It fills the field and the message with blocks for the most gain: a knapsack with two capacities.
"""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.theory.classical.blocks import (
    Blocks,
    Layout,
    Majorities,
    channel_strength,
    equal_blocks,
    majority_gains,
    rarer_prob,
    win_rate,
)
from qsb_pettingzoo.theory.classical.codes import MAX_TABLE_CELLS, hamming, hamming_margin
from qsb_pettingzoo.theory.classical.library import stored

_MAX_WORK = 2**26  # kinds of block × cells × bits
_LONGEST_PACKED_MAJORITY = 4096
_NEARLY_FAIR = 0.4
_MAX_FORECASTS = 4096  # cells × bits
_RESCORED_WORK = 2**25  # codes × fields × messages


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
        cells -= count * int(offers.cells[kind])
        bits -= count * int(offers.bits[kind])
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
        cells -= int(offers.cells[kind])
        bits -= int(offers.bits[kind])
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


@lru_cache(maxsize=256)
def best_plan(layout: Layout) -> tuple[tuple[Blocks, ...], float]:
    """The plan that `best_classical` plays, and its exact win rate."""
    cells = layout.cells
    bits = layout.comms_size
    rarer = rarer_prob(layout.enemy_probability)
    strength = channel_strength(layout.channel_noise)
    plans = [Majorities(layout, strength).plan(cells, bits), equal_blocks(cells, bits), []]
    if bits > 1:
        plans.append(_packed(cells, bits, rarer, strength))
        if cells <= MAX_TABLE_CELLS:
            plans += _single_codes(cells, bits, rarer, strength)
        elif _NEARLY_FAIR < rarer < 0.5:  # the forecasts of long codes miss what a bias adds
            plans.append(_packed(cells, bits, 0.5, strength))
    rates = [win_rate(plan, layout, strength) for plan in plans]
    return tuple(plans[int(np.argmax(rates))]), max(rates)


def forecast_gains(layout: Layout) -> Floats | None:
    """The forecast gain (m + 1, N + 1) of the best mix in each smaller game; None if too large."""
    cells = layout.cells
    bits = layout.comms_size
    if cells * bits > _MAX_FORECASTS:
        return None
    rarer = rarer_prob(layout.enemy_probability)
    strength = channel_strength(layout.channel_noise)
    return best_gains(_offers(cells, bits, rarer, strength)[0].within(cells, bits), cells, bits)


@lru_cache(maxsize=16)
def _stored_margins(rarer: float, strength: float) -> Floats:
    return stored().margins(rarer, strength)


def _offers(
    cells: int, bits: int, rarer: float, strength: float
) -> tuple[Offers, Integers, Integers]:
    """Majorities, Hamming codes and stored codes; the sizes of the first, and the next's checks."""
    library = stored()
    bias = 1 - 2 * rarer
    sizes = np.arange(1, min(cells, _LONGEST_PACKED_MAJORITY, 4 * cells // bits + 16) + 1)
    checks = np.arange(3, min(cells - bits + 1, (cells + 1).bit_length()))
    code_cells = np.r_[2**checks - 1, library.cells]
    margins = np.r_[hamming_margin(checks, strength), _stored_margins(rarer, strength)]
    offers = Offers(
        numbers=np.arange(len(sizes) + len(code_cells)),
        cells=np.r_[sizes, code_cells],
        bits=np.r_[np.ones_like(sizes), 2**checks - 1 - checks, library.bits],
        gains=np.r_[
            majority_gains(len(sizes), rarer, strength)[1:], (margins - bias * code_cells) / 2
        ],
    )
    return offers, sizes, checks


def _packed(cells: int, bits: int, rarer: float, strength: float) -> list[Blocks]:
    """The mix of majorities, Hamming codes and stored codes with the best forecast."""
    library = stored()
    offers, sizes, checks = _offers(cells, bits, rarer, strength)
    plan = []
    for number, count in sorted(pack(offers, cells, bits).items()):
        if (place := number - len(sizes)) < 0:
            plan.append(Blocks(count, int(sizes[number])))
        else:
            is_stored = place >= len(checks)
            code = library.codes[place - len(checks)] if is_stored else hamming(int(checks[place]))
            plan.append(Blocks(count, code.cells, code))
    return plan


def _single_codes(cells: int, bits: int, rarer: float, strength: float) -> list[list[Blocks]]:
    """The likeliest codes of just this size, since a forecast can be low between two noises.

    For two bits these are all of them, on which the proof of the optimum relies.
    """
    library = stored()
    numbers = np.flatnonzero((library.cells == cells) & (library.bits == bits))
    ranked = numbers[np.argsort(-_stored_margins(rarer, strength)[numbers], kind="stable")]
    count = None if bits == 2 else max(2, _RESCORED_WORK >> cells + bits)
    return [[Blocks(1, cells, library.codes[number])] for number in ranked[:count]]
