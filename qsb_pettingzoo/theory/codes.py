"""What every code offers, and the kind that is a plain table of codewords."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.game.fields import field_chances

MAX_TABLE_CELLS = 16
MAX_COMPARED_BITS = 10  # beyond this, comparing each field with each message takes too long


class Code(ABC):
    """A way to send `cells` cells in `bits` bits.

    Each bit arrives right with chance (1 + strength) / 2, for a strength from 0 to 1.
    """

    cells: int
    bits: int

    @abstractmethod
    def encode(self, fields: Bits, strength: float) -> Bits:
        """Turn fields (B, cells) into messages (B, bits)."""

    @abstractmethod
    def decode(self, messages: Bits, places: NDArray[np.intp]) -> Bits:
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

    def decode(self, messages: Bits, places: NDArray[np.intp]) -> Bits:
        return (self.words[from_bits(messages)] >> places & 1).astype(np.uint8)

    def margin(self, probability: float, strength: float) -> float:
        by_enemies = _replies(self, strength)[1]
        return float(field_chances(np.arange(self.cells + 1), self.cells, probability) @ by_enemies)


def signs(values: NDArray[Any], width: int) -> Floats:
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
