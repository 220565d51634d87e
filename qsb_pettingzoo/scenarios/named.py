"""Fields on which Alice knows which question Bob should ask, each with a talk that always wins.

Coins choose how the 4 × 4 field is cut into four pieces, and then the value of each piece. Alice
tells each cut, Bob says which part holds his gun, and at last she gives that piece's value.
"""

from functools import cache
from itertools import product
from typing import Literal

import numpy as np

from qsb_pettingzoo.game.arrays import Integers

FieldsName = Literal["lines", "stripes", "halves"]
TALKS: dict[str, str] = {
    "lines": "A1 B2 A1",
    "stripes": "A2 B2 A1",
    "halves": "A1 B1 A1 B1 A1",
}


@cache
def transcripts(name: str) -> Integers:
    """The moves (C, 16, turns) of that talk, for each fall of the coins and each gun.

    The last move is the cell under the gun, so those moves also spell the field.
    """
    found = []
    for values in product((0, 1), repeat=4):
        for moves, pieces in _cuts(name):
            found.append(np.broadcast_arrays(*moves, np.take(values, pieces)))
    return np.array(found).mT


def _cuts(name: str) -> list[tuple[list[Integers | int], Integers]]:
    """For each way to cut the field: the moves that find the gun's piece, and that piece (16,)."""
    row, col = np.divmod(np.arange(16), 4)
    if name != "halves":
        ways = [row, col] if name == "lines" else [row, col, (row + col) % 4, (row - col) % 4]
        return [([way, line], line) for way, line in enumerate(ways)]
    cuts: list[tuple[list[Integers | int], Integers]] = []
    for first, *seconds in product((0, 1), repeat=3):
        cut, uncut = (col, row) if first else (row, col)
        half = cut // 2
        second = np.take(seconds, half)
        side = np.where(second == first, cut % 2, uncut // 2)
        cuts.append(([first, half, second, side], 2 * half + side))
    return cuts
