"""The placing of fleets and the hazard rules, compiled."""

import math
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Numbers
from qsb_pettingzoo.support.jit import kernel


@kernel
def place_fleets(fields: Bits, ships: Numbers, rng: np.random.Generator, budget: int) -> bool:
    """Fill zeroed fields (B, rows, cols); False if more than `budget` cells had to be tried.

    An overlap starts the whole fleet again. Retrying the last ship alone would favour some
    placements over others.
    """
    count, rows, cols = fields.shape
    taken = np.empty(ships.sum(), np.int64)
    for game in range(count):
        field = fields[game].reshape(-1)
        ship = filled = 0
        while ship < len(ships):
            length = ships[ship]
            budget -= length
            if budget < 0:
                return False
            start, stride = _berth(length, rows, cols, rng.random())
            ship += 1
            for cell in range(start, start + length * stride, stride):
                if field[cell]:
                    for earlier in range(filled):
                        field[taken[earlier]] = 0
                    ship = filled = 0
                    break
                field[cell] = 1
                taken[filled] = cell
                filled += 1
    return True


@kernel
def _berth(length: int, rows: int, cols: int, draw: float) -> tuple[int, int]:
    """The first cell and the stride of a uniformly chosen place for one ship."""
    per_row = max(cols - length + 1, 0)
    across = rows * per_row
    down = max(rows - length + 1, 0) * cols
    pick = int(draw * (across + down))
    if pick < across:
        return pick // per_row * cols + pick % per_row, 1
    return pick - across, cols


def hazard_law(cell: Any, shot: Any, prob: Any, draw: Any, penalty: float, zero_mean: bool) -> Any:
    """The whole reward of one game, if the hazard acts with this probability. JAX runs this too."""
    cost = prob * (2 * (draw < 0.5) - 1) if zero_mean else 1.0 * (draw < prob)
    return (cell == shot) - penalty * cost * shot


_compiled_law = kernel(hazard_law)


@kernel
def exposure(row: int, col: int, centres: Numbers, reach: float, decays: bool) -> float:
    """The probability that the hazard acts on a shot at (row, col)."""
    nearest = math.inf
    for zone in range(len(centres)):
        nearest = min(nearest, (row - centres[zone, 0]) ** 2 + (col - centres[zone, 1]) ** 2)
    # Distances, not their squares, so that a radius of sqrt(13) includes that distance.
    distance = math.sqrt(nearest)
    return math.exp(-distance / reach) if decays else 1.0 * (distance <= reach)


@kernel
def rewards(
    out: Numbers,
    cells: Numbers,
    guns: Numbers,
    shots: Numbers,
    draws: Numbers,
    centres: Numbers,
    reach: float,
    decays: bool,
    penalty: float,
    zero_mean: bool,
) -> None:
    """Write each game's reward to `out`."""
    for i in range(len(out)):
        prob = exposure(guns[i, 0], guns[i, 1], centres, reach, decays)
        out[i] = _compiled_law(cells[i], shots[i], prob, draws[i, 0], penalty, zero_mean)


@kernel
def exposures(out: Numbers, guns: Numbers, centres: Numbers, reach: float, decays: bool) -> None:
    """Write each gun's exposure to `out`."""
    for i in range(len(out)):
        out[i] = exposure(guns[i, 0], guns[i, 1], centres, reach, decays)
