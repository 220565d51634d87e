"""Fields on which Alice knows which question Bob should ask, each with a talk that always wins.

Coins choose how a field of side n is cut into n pieces, and then the value of each piece. Alice
tells each cut, Bob says which part holds his gun, and at last she gives that piece's value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from qsb_pettingzoo.game.arrays import Array, Bits, Integers, library_of
from qsb_pettingzoo.support.checks import BadValueError

FieldsName = Literal["lines", "stripes", "halves"]
SIDES = 4, 8, 16, 32, 64


@dataclass(frozen=True, repr=False)
class Pieces:
    """The field generator that has a name, at one side."""

    name: str
    side: int

    @property
    def rounds(self) -> int:
        """The bits that number a piece."""
        return self.side.bit_length() - 1

    @property
    def coins(self) -> int:
        """The coins of a field: first the values of its pieces, and then those of its cuts."""
        return self.side + {"lines": 1, "stripes": 2, "halves": self.side - 1}[self.name]

    @property
    def talk(self) -> str:
        """The talk that wins every game."""
        if self.name == "halves":
            return "A1 B1 " * self.rounds + "A1"
        return f"A{self.coins - self.side} B{self.rounds} A1"

    @cached_property
    def ways(self) -> Integers:
        """For lines and stripes, the piece (W, N) that holds each cell, in each way to cut."""
        row, col = np.divmod(np.arange(self.side**2), self.side)
        ways = np.array([row, col, (row + col) % self.side, (row - col) % self.side])
        return ways[: 2 ** (self.coins - self.side)]

    def fields(self, coins: Array) -> Array:
        """The law that makes fields (B, N) from their coins (B, `coins`), as uint8."""
        library = library_of(coins)
        cuts = coins[:, self.side :]
        if self.name == "halves":
            pieces = self._halves(cuts)
        else:
            way = cuts[:, -1] if self.name == "lines" else 2 * cuts[:, 0] + cuts[:, 1]
            pieces = library.asarray(self.ways.astype(np.uint8))[way]
        return _picked(coins, pieces)

    def _halves(self, cuts: Array) -> Array:
        """The piece (B, N) that holds each cell. A cut of 0 goes across a piece, and 1 down it."""
        library = library_of(cuts)
        pieces = downs = library.zeros((len(cuts), 1, 1), np.uint8)
        # After r rounds no piece is narrower than 1 / 2**r of the side, so a coarse grid will do.
        for done in range(self.rounds):
            cut = _picked(cuts, pieces + np.uint8(2**done - 1))
            cut, pieces, downs = (
                grid.repeat(2, axis=2).repeat(2, axis=1) for grid in (cut, pieces, downs)
            )
            row, col = np.indices((1, *pieces.shape[1:]), np.uint8)[1:]
            part = cut * (col >> (done - downs)) + (1 - cut) * (row >> downs)
            pieces = 2 * pieces + (part & 1)
            downs = downs + cut
        return pieces.reshape(len(cuts), -1)

    def __call__(self, rng: np.random.Generator, count: int, shape: tuple[int, int]) -> Bits:
        """Return (count, side, side) fields."""
        self.check_shape(shape)
        coins = rng.integers(2, size=(count, self.coins), dtype=np.uint8)
        return np.reshape(self.fields(coins), (count, *shape))

    def check_shape(self, shape: tuple[int, int]) -> None:
        """Raise ValueError unless these are fields of (rows, cols)."""
        if tuple(shape) != (self.side, self.side):
            raise BadValueError(
                f"fields: these have the side {self.side}, not {shape[0]} × {shape[1]}; pass "
                f"fields={self.name!r}, which fits itself to the game"
            )

    def __repr__(self) -> str:
        return repr(self.name)


def _picked(coins: Array, places: Array) -> Array:
    """Each game's coins (B, K) at its own places (B, ...)."""
    starts = np.arange(len(coins), dtype=np.int32) * coins.shape[1]
    return coins.ravel().take(
        starts.reshape(-1, *[1] * (places.ndim - 1)) + places.astype(np.int32)
    )
