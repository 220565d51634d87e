"""The hazard rules, compiled."""

import math
from typing import Any

from numpy.typing import NDArray

from qsb_pettingzoo.support.jit import kernel

Array = NDArray[Any]


def hazard_law(
    cell: Any, shot: Any, chance: Any, draw: Any, penalty: float, zero_mean: bool
) -> Any:
    """The whole reward of one game, if the hazard acts with this chance. JAX runs this too."""
    cost = chance * (2 * (draw < 0.5) - 1) if zero_mean else 1.0 * (draw < chance)
    return (cell == shot) - penalty * cost * shot


_compiled_law = kernel(hazard_law)


@kernel
def exposure(row: int, col: int, centres: Array, reach: float, decays: bool) -> float:
    """The chance that the hazard acts on a shot at (row, col)."""
    nearest = math.inf
    for zone in range(len(centres)):
        nearest = min(nearest, (row - centres[zone, 0]) ** 2 + (col - centres[zone, 1]) ** 2)
    # Distances, not their squares, so that a radius of sqrt(13) includes that distance.
    distance = math.sqrt(nearest)
    return math.exp(-distance / reach) if decays else 1.0 * (distance <= reach)


@kernel
def rewards(
    out: Array,
    cells: Array,
    guns: Array,
    shots: Array,
    draws: Array,
    centres: Array,
    reach: float,
    decays: bool,
    penalty: float,
    zero_mean: bool,
) -> None:
    """Write each game's reward to `out`."""
    for i in range(len(out)):
        chance = exposure(guns[i, 0], guns[i, 1], centres, reach, decays)
        out[i] = _compiled_law(cells[i], shots[i], chance, draws[i, 0], penalty, zero_mean)


@kernel
def exposures(out: Array, guns: Array, centres: Array, reach: float, decays: bool) -> None:
    """Write each gun's exposure to `out`."""
    for i in range(len(out)):
        out[i] = exposure(guns[i, 0], guns[i, 1], centres, reach, decays)
