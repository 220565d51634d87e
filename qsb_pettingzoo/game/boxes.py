"""Correlated devices that Alice and Bob share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.support.checks import (
    BadTypeError,
    BadValueError,
    as_numbers,
    check_float,
    check_int,
    positives,
)

MAX_BOXES = 2**20
TSIRELSON_P_HIGH = (1 + math.sqrt(0.5)) / 2

# These directions give the correlations of a PR box at Tsirelson's bound.
_ALICE_CHSH = ((0, 0, 1), (1, 0, 0))
_BOB_CHSH = ((1, 0, 1), (-1, 0, 1))


@dataclass(frozen=True)
class SharedBoxes:
    """K boxes that share one table of correlations. Build them with the class methods.

    Each player gives a box a setting and gets an outcome that is a fair coin by itself, so no box
    can signal. With settings x and y, the two outcomes agree with probability
    (1 + table[x][y]) / 2.

    Attributes:
        table: Correlations in [-1, 1], by Alice's setting and then Bob's.
        rounds: Boxes measured in each round; empty for coins, which need no measuring.
        count: K, at most 2**20.

    Raises:
        TypeError, ValueError: From every constructor, for a value of the wrong type or range.
    """

    table: tuple[tuple[float, ...], ...]
    rounds: tuple[int, ...]
    count: int

    def __post_init__(self) -> None:
        table = _matrix("correlations", self.table)
        if np.abs(table).max() > 1 + 1e-12:  # the slack admits rounded products of unit vectors
            raise BadValueError(f"correlations must lie in [-1, 1], got {table.tolist()}")
        checked = vars(self)
        checked["table"] = tuple(map(tuple, table.clip(-1, 1).tolist()))
        checked["count"] = check_int("the count of boxes", self.count, 1, MAX_BOXES)
        if self.rounds or self.table != ((1.0,),):
            checked["rounds"] = positives("rounds", self.rounds)
            if sum(self.rounds) != self.count:
                raise BadValueError(f"rounds {self.rounds} must add up to count, {self.count}")

    @classmethod
    def from_table(cls, correlations: ArrayLike, rounds: Sequence[int] = (1,)) -> Self:
        """Boxes with any (Alice's settings, Bob's settings) table of correlations in [-1, 1]."""
        rounds = positives("rounds", rounds)
        table = _matrix("correlations", correlations)
        return cls(tuple(map(tuple, table)), rounds, sum(rounds))

    @classmethod
    def pr(cls, p_high: float, rounds: Sequence[int] = (1,)) -> Self:
        """PR boxes: the outcomes' XOR is the settings' AND with probability `p_high`, 0 to 1."""
        strength = 2 * check_float("p_high", p_high, 0, 1) - 1
        return cls.from_table([[strength, strength], [strength, -strength]], rounds)

    @classmethod
    def entangled(
        cls,
        rounds: Sequence[int] = (1,),
        visibility: float = 1.0,
        *,
        alice: ArrayLike | None = None,
        bob: ArrayLike | None = None,
    ) -> Self:
        """Qubit pairs, correlated by `visibility` (0 to 1) times the directions' dot product.

        `alice` and `bob` are (S, 3) Bloch directions, one for each setting, of any non-zero
        length. The defaults make the pairs equal to `pr(0.853553...)`.
        """
        hers = _directions("alice", _ALICE_CHSH if alice is None else alice)
        his = _directions("bob", _BOB_CHSH if bob is None else bob)
        return cls.from_table(check_float("visibility", visibility, 0, 1) * hers @ his.T, rounds)

    @classmethod
    def coins(cls, count: int) -> Self:
        """Fair coins that both players see from the start."""
        return cls(((1.0,),), (), count)

    @property
    def settings(self) -> tuple[int, int]:
        """How many settings Alice has, and Bob."""
        return len(self.table), len(self.table[0])

    @property
    def setting_bits(self) -> int:
        """Bits that one setting takes in an action or an observation."""
        return max(1, (max(self.settings) - 1).bit_length())


def disagreement(boxes: SharedBoxes | None) -> Floats:
    """The probability that the two outcomes of a box differ, by Alice's setting and Bob's."""
    table: Floats = np.array(boxes.table if boxes else [[1.0]])
    return (1 - table) / 2


def box_kernel(boxes: SharedBoxes | None) -> Floats:
    """The probability of a box's two outcomes, by Alice's setting, her outcome, Bob's and his."""
    differ = disagreement(boxes)[:, None, :, None]
    equal = np.eye(2, dtype=bool)[None, :, None, :]
    return np.where(equal, 1 - differ, differ) / 2


def _matrix(name: str, values: ArrayLike) -> Floats:
    if (matrix := as_numbers(values)) is None:
        raise BadTypeError(f"{name} must be a 2-D array of real numbers, got {values!r}")
    if matrix.ndim != 2 or matrix.size == 0 or not np.isfinite(matrix).all():
        raise BadValueError(
            f"{name} must be a non-empty 2-D array of finite numbers, got {values!r}"
        )
    return matrix.astype(float)


def _directions(name: str, values: ArrayLike) -> Floats:
    vectors = _matrix(name, values)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if vectors.shape[1] != 3 or not lengths.all():
        raise BadValueError(
            f"{name} must be non-zero Bloch directions, shape (S, 3), got {values!r}"
        )
    return np.asarray(vectors / lengths)
