"""Fields made of straight ships."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Floats
from qsb_pettingzoo.support.checks import BadValueError, positives

Shape = tuple[int, int]
Distribution = tuple[Bits, Floats]

_MAX_LISTED_CELLS = 256
_MAX_LISTING_STEPS = 400_000
_CELLS_PER_FIELD = 500_000  # the most placing work that an average field may take, about 2 ms
_TRIAL_FIELDS = 20


@dataclass(frozen=True)
class Fleet:
    """A field generator: straight ships, placed uniformly over all ways that do not overlap.

    Ships may touch.

    Args:
        ships: The length of each ship, at least 1.

    Raises:
        ValueError: As soon as it meets a field on which it cannot fit, or which it would crowd so
            that placing it at random would take too long.
    """

    ships: Sequence[int] = (3, 2)

    def __post_init__(self) -> None:
        vars(self)["ships"] = positives("ships", self.ships)

    def __call__(self, rng: np.random.Generator, count: int, shape: Shape) -> Bits:
        """Return (count, rows, cols) fields of 0s and 1s."""
        rows, cols = shape
        if listed := distribution(self, (rows, cols)):
            fields, probs = listed
            return fields[rng.choice(len(fields), count, p=probs)].reshape(count, rows, cols)
        # A hundred times the average work that the trial allowed: a bound, never reached.
        return _place(self, rng, count, (rows, cols), patience=100)

    def check_shape(self, shape: Shape) -> None:
        """Raise ValueError unless the fleet can be placed on a field of (rows, cols)."""
        distribution(self, shape)


@lru_cache(maxsize=16)
def distribution(fleet: Fleet, shape: Shape) -> Distribution | None:
    """Every field (F, N) with its probability (F,), or None if there are too many to list."""
    rows, cols = shape
    fits = max(fleet.ships) <= max(shape) and sum(fleet.ships) <= rows * cols
    ways = _count_ways(fleet, shape) if fits else Counter()
    if ways is None:
        _place(fleet, np.random.default_rng(0), _TRIAL_FIELDS, shape, patience=1)
        return None
    if not ways:
        raise BadValueError(f"fields: ships {fleet.ships} cannot fit on a {rows} × {cols} field")
    size = (rows * cols + 7) // 8
    packed = np.frombuffer(b"".join(mask.to_bytes(size, "little") for mask in ways), np.uint8)
    fields = np.unpackbits(packed.reshape(-1, size), axis=1, count=rows * cols, bitorder="little")
    total = ways.total()
    return fields, np.array([count / total for count in ways.values()])


def _count_ways(fleet: Fleet, shape: Shape) -> Counter[int] | None:
    """How many placements give each field, a bit mask; None if counting would take too long."""
    if shape[0] * shape[1] > _MAX_LISTED_CELLS:
        return None
    ways = Counter({0: 1})
    steps = 0
    for length in sorted(fleet.ships, reverse=True):
        berths = _berths(length, shape)
        steps += len(ways) * len(berths)
        if steps > _MAX_LISTING_STEPS:
            return None
        grown: Counter[int] = Counter()
        for taken, count in ways.items():
            for berth in berths:
                if not taken & berth:
                    grown[taken | berth] += count
        ways = grown
    return ways


def _berths(length: int, shape: Shape) -> list[int]:
    rows, cols = shape
    across = (1 << length) - 1
    down = sum(1 << step * cols for step in range(length))
    starts = range(rows * cols)
    return sorted(
        {across << start for start in starts if start % cols + length <= cols}
        | {down << start for start in starts if start // cols + length <= rows}
    )


def _place(fleet: Fleet, rng: np.random.Generator, count: int, shape: Shape, patience: int) -> Bits:
    from qsb_pettingzoo.scenarios.kernels import place_fleets  # Numba is slow to import

    fields = np.zeros((count, *shape), np.uint8)
    budget = patience * count * (_CELLS_PER_FIELD + sum(fleet.ships))
    if not place_fleets(fields, np.array(sorted(fleet.ships, reverse=True)), rng, budget):
        raise BadValueError(
            f"fields: ships {fleet.ships} cannot fit on a {shape[0]} × {shape[1]} field, or crowd "
            "it too much to be placed at random; use fewer ships or a larger field"
        )
    return fields
