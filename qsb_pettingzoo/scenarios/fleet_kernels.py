"""Random placement of ships, compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.support.jit import kernel


@kernel
def place_fleets(fields: Bits, ships: NDArray[Any], rng: np.random.Generator, budget: int) -> bool:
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
