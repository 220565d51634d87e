"""Known codes, and long codes of few bits."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers, from_bits, to_bits
from qsb_pettingzoo.theory.classical.codes import GroupedCode, LinearCode, TableCode

_GOLAY_POLYNOMIAL = 0b110001110101
_LONG = [*range(17, 256), *range(256, 1024, 8), *range(1024, 4097, 64)]
# Message bits, whether Bob XORs only odd numbers of them, and the most work that scoring may take.
_GROUPINGS = [
    (2, False, 2**24),
    (3, False, 2**25),
    (4, False, 2**27),
    (4, True, 2**27),
    (5, True, 2**25),
]
_CHEAP = 2**14


def scoring_work(bits: int, lengths: Integers) -> int:
    """How many sums a grouped code's `margin` forms for runs of these lengths."""
    return math.prod((lengths[:-1] + 1).tolist()) << bits


def golay_codes() -> Iterator[LinearCode]:
    """Golay's perfect code 23 → 12, and what is left without a few bits or check cells."""
    columns, remainder = [], 1 << 10
    for _ in range(12):
        remainder = min(remainder << 1, remainder << 1 ^ _GOLAY_POLYNOMIAL)
        columns.append(remainder)
    for bits, checks in itertools.product(range(8, 13), range(9, 12)):
        yield LinearCode(bits + checks, bits, np.array(columns[:bits]) % 2**checks)


def linear_tables() -> Iterator[TableCode]:
    """Linear codes on 16 cells from an earlier search. Under a slight bias they can be the best."""
    for rows in ((0x75FB, 0x8AFC), (0xDA6C, 0xEB47, 0xCE3B, 0x9FC9)):
        messages = to_bits(np.arange(2 ** len(rows)), len(rows))
        yield TableCode(16, len(rows), from_bits(messages @ to_bits(rows, 16) % 2))


def nordstrom_robinson() -> Integers:
    """The 256 codewords on 16 cells: the Gray map of the octacode, which is linear modulo 4."""
    rows = np.array([np.roll([3, 1, 2, 1, 0, 0, 0], shift) for shift in range(4)])
    digits = to_bits(np.arange(256), 8).reshape(256, 4, 2) @ [1, 2]
    symbols = digits @ np.c_[rows, -rows.sum(axis=1)] % 4
    return from_bits(to_bits(symbols ^ symbols >> 1, 2).reshape(256, 16))


def grouped_codes(strength: float) -> Iterator[tuple[GroupedCode, float]]:
    """Codes for fair cells, with their margins, of every length that is quick to score."""
    for bits, only_odd, most_work in _GROUPINGS:
        masks = np.arange(1, 2**bits)
        masks = masks[np.bitwise_count(masks) % 2 >= only_odd]
        # The channel weakens an XOR of many bits, so it gets fewer cells.
        shares = strength ** (2.0 * np.bitwise_count(masks))
        for cells in _LONG:
            lengths = _apportion(cells, shares)
            if scoring_work(bits, np.sort(lengths)) > most_work:
                break
            yield _tuned(bits, masks, lengths, strength)


def _apportion(cells: int, shares: Floats) -> Integers:
    exact = cells * shares / shares.sum()
    lengths = exact.astype(np.int64)
    lengths[np.argsort(lengths - exact, kind="stable")[: cells - lengths.sum()]] += 1
    return np.asarray(lengths)


def _tuned(
    bits: int, masks: Integers, lengths: Integers, strength: float
) -> tuple[GroupedCode, float]:
    """Move cells between runs while that pays, if scoring is cheap. Odd runs have fewer ties."""

    def scored(lengths: Integers) -> tuple[GroupedCode, float]:
        order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
        code = GroupedCode(int(lengths.sum()), bits, masks[order], lengths[order])
        return code, code.margin(0.5, strength)

    best, moved = scored(lengths), scoring_work(bits, np.sort(lengths)) <= _CHEAP
    while moved:
        moved = False
        for giver, taker in itertools.permutations(np.eye(len(masks), dtype=np.int64), 2):
            trial = lengths - giver + taker
            if trial.min() >= 0 and (other := scored(trial))[1] > best[1] + 1e-12:
                best, lengths, moved = other, trial, True
    return best
