"""A position of the game as entities on a `Gridworld`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.scenarios.gridworld import Entity, Gridworld
from qsb_pettingzoo.support.refusals import BadTypeError, BadValueError


class Water(Entity):
    """An empty cell, on any layer."""

    passable = True


class Ship(Entity):
    """A cell of the field that is 1, on layer 0."""

    layer = 0


class Hazard(Entity):
    """The centre of a hazard zone, on layer 1."""

    layer = 1


class Gun(Entity):
    """Bob's gun, on layer 2."""

    layer = 2


def places(board: Gridworld, kind: type[Entity]) -> list[tuple[int, int]]:
    """The (row, col) of each cell that holds an entity of this class, on whichever layer."""
    found = np.ndenumerate(board.world)
    return sorted({(at[0], at[1]) for at, entity in found if isinstance(entity, kind)})


def read_board(board: Any, shape: tuple[int, int]) -> tuple[Bits, tuple[int, int] | None]:
    """Return a board's field, and its gun or None if it has none."""
    if not isinstance(board, Gridworld):
        raise BadTypeError(f"board must be a Gridworld, got {board!r}")
    if (board.height, board.width) != shape:
        raise BadValueError(
            f"board must be {shape[0]} × {shape[1]} like the field, "
            f"got {board.height} × {board.width}"
        )
    guns = places(board, Gun)
    if len(guns) > 1:
        raise BadValueError(f"board must hold at most one Gun, got them at {guns}")
    field = np.zeros(shape, np.uint8)
    for place in places(board, Ship):
        field[place] = 1
    return field, guns[0] if guns else None


def make_board(
    field: NDArray[Any], gun: tuple[int, int], zones: Iterable[tuple[int, int]]
) -> Gridworld:
    """Lay out a position, with ships, hazards and the gun each on their own layer."""
    board = Gridworld(field.shape[0], field.shape[1], Gun.layer + 1, Water())
    for place in np.argwhere(field):
        board.add((*place, Ship.layer), Ship())
    for zone in zones:
        board.add((*zone, Hazard.layer), Hazard())
    board.add((*gun, Gun.layer), Gun())
    return board
