"""What a majority bit is worth, and strategies as blocks of the field with bits of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Integers
from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.classical.codes import Code

_TIE = 1e-13  # relative, so that it also suits an almost dead channel


@dataclass(frozen=True)
class Subgame:
    """The game on some of the cells. Unlike a `GameLayout`, it may have more bits than cells."""

    cells: int
    comms_size: int
    enemy_probability: float
    channel_noise: float


Layout = GameLayout | Subgame


def no_message(enemy_probability: float) -> float:
    """The win rate of guessing the likelier value."""
    return max(enemy_probability, 1 - enemy_probability)


def rarer_prob(enemy_probability: float) -> float:
    """The probability of the rarer value of a cell."""
    return min(enemy_probability, 1 - enemy_probability)


def channel_strength(channel_noise: float) -> float:
    """How much of a bit's advantage survives the channel, if Bob inverts when that helps."""
    return abs(1 - 2 * channel_noise)


def majority_gains(cells: int, enemy_probability: float, strength: float) -> Floats:
    """For n = 0 to `cells`: how many more of n cells Bob gets right by their majority bit.

    "More" is against guessing the likelier value, and the bit is right with probability
    (1 + strength) / 2.
    """
    bias = abs(2 * enemy_probability - 1)
    return (
        strength * _extra_margins(cells, bias) - (1 - strength) * bias * np.arange(cells + 1)
    ) / 2


@lru_cache(maxsize=4)
def _extra_margins(cells: int, bias: float) -> Floats:
    """E|S_n| − E S_n for n = 0 to `cells`, where S_n sums n independent ±1 steps of mean `bias`.

    A step adds P(S_n = 0) + bias · E sign(S_n) to E|S_n|, and bias · P(S_n = 0) to E sign(S_n).
    Leaving out E S_n keeps the sums small, and so accurate up to the largest field.
    """
    pairs = np.arange(1, (cells + 1) // 2)
    ties = np.zeros(cells)
    ties[::2] = np.cumprod(np.r_[1.0, (1 - bias**2) * (1 - 0.5 / pairs)])
    signs = bias * np.r_[0.0, np.cumsum(ties[:-1])]
    return np.concatenate([[0.0], np.cumsum(ties - bias * (1 - signs))])


@dataclass(frozen=True)
class Blocks:
    """`count` blocks in a row, of `cells` cells each, sent by a code or else by one majority bit.

    In a list of these, cells and bits follow on from the start. Bob guesses any cells left over.
    A code is played on the field in which the rarer value is written as 1.
    """

    count: int
    cells: int
    code: Code | None = None

    @property
    def bits(self) -> int:
        """Bits for each block."""
        return self.code.bits if self.code else 1


def gain(plan: Sequence[Blocks], layout: Layout, strength: float) -> float:
    """How many more cells a plan gets right than a guess, exactly.

    Each bit arrives right with probability (1 + strength) / 2.
    """
    rarer = rarer_prob(layout.enemy_probability)
    gains = majority_gains(layout.cells, rarer, strength)
    each = (
        _code_gain(part.code, rarer, strength) if part.code else gains[part.cells] for part in plan
    )
    return float(sum(part.count * own for part, own in zip(plan, each, strict=True)))


def win_rate(plan: Sequence[Blocks], layout: Layout, strength: float) -> float:
    """The exact win rate of a plan, likewise."""
    return as_rate(gain(plan, layout, strength), layout)


def as_rate(gain: float, layout: Layout) -> float:
    """The win rate of getting so many more cells right than a guess."""
    return min(1.0, no_message(layout.enemy_probability) + float(gain) / layout.cells)


def block_sizes(plan: Sequence[Blocks]) -> Integers:
    """The cells in each block of a plan."""
    return np.repeat([part.cells for part in plan], [part.count for part in plan])


def equal_blocks(cells: int, bits: int) -> list[Blocks]:
    """One majority block for each bit, as equal as can be, the longer ones first."""
    size, longer = divmod(cells, bits)
    return [part for part in (Blocks(longer, size + 1), Blocks(bits - longer, size)) if part.count]


class Majorities:
    """Chooses majority blocks for one layout's probability and a channel's strength."""

    def __init__(self, layout: Layout, strength: float) -> None:
        gains = majority_gains(layout.cells, layout.enemy_probability, strength)
        # With room for n cells a bit may do best to describe fewer, and leave the rest to a guess.
        self._gain = np.maximum.accumulate(gains)
        is_best = gains >= self._gain * (1 - _TIE)
        self._size = np.maximum.accumulate(np.arange(len(gains)) * is_best)

    def plan(self, cells: int, bits: int) -> list[Blocks]:
        """The better of equal and of odd blocks. For one bit this is the true optimum."""
        split = max(_near_equal_splits(cells, bits), key=self._split_gain)
        return [Blocks(count, int(self._size[room])) for count, room in split if count]

    def gain(self, cells: int, bits: int) -> float:
        """How many more cells that plan gets right than a guess."""
        return max(map(self._split_gain, _near_equal_splits(cells, bits)))

    def _split_gain(self, split: list[tuple[int, int]]) -> float:
        return float(sum(count * self._gain[room] for count, room in split if count))


def _near_equal_splits(cells: int, bits: int) -> list[list[tuple[int, int]]]:
    """Two ways to share cells among bits, as (count, room) pairs.

    Odd blocks have no ties. They may leave a cell over, which would add nothing to any of them.
    """
    splits = []
    for step in (1, 2):
        steps, longer = divmod((cells - bits) // step, bits)
        room = 1 + step * steps
        splits.append([(longer, room + step), (bits - longer, room)])
    return splits


@lru_cache(maxsize=256)
def _code_gain(code: Code, rarer: float, strength: float) -> float:
    """How many more cells the code gets right than guessing the likelier value does."""
    return (code.margin(rarer, strength) - (1 - 2 * rarer) * code.cells) / 2
