"""Classical strategies as blocks of the field, each with its own part of the message."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.layout import GameLayout
from qsb_pettingzoo.theory.codes import Code
from qsb_pettingzoo.theory.majority import majority_gains, no_message, rarer_chance

_TIE = 1e-13  # relative, so that it also suits an almost dead channel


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


def gain(plan: Sequence[Blocks], layout: GameLayout, strength: float) -> float:
    """How many more cells a plan gets right than a guess, exactly.

    Each bit arrives right with chance (1 + strength) / 2.
    """
    rarer = rarer_chance(layout.enemy_probability)
    gains = majority_gains(layout.cells, rarer, strength)
    each = (
        _code_gain(part.code, rarer, strength) if part.code else gains[part.cells] for part in plan
    )
    return float(sum(part.count * own for part, own in zip(plan, each, strict=True)))


def win_rate(plan: Sequence[Blocks], layout: GameLayout, strength: float) -> float:
    """The exact win rate of a plan, likewise."""
    return min(
        1.0, no_message(layout.enemy_probability) + gain(plan, layout, strength) / layout.cells
    )


def equal_blocks(cells: int, bits: int) -> list[Blocks]:
    """One majority block for each bit, as equal as can be, the longer ones first."""
    size, longer = divmod(cells, bits)
    return [part for part in (Blocks(longer, size + 1), Blocks(bits - longer, size)) if part.count]


class Majorities:
    """Chooses majority blocks for one layout's probability and a channel's strength."""

    def __init__(self, layout: GameLayout, strength: float) -> None:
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
