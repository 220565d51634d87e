"""A layered board with the interface of Sorrel's `Gridworld`, and the game's entities on it."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Numbers
from qsb_pettingzoo.support.checks import BadTypeError, BadValueError, check_int, fits_memory

Location = tuple[int, int, int]

# A pointer, a bare entity, its attributes and its location.
_BYTES_PER_CELL = 300


class Entity:
    """Something that fills one cell of a `Gridworld`.

    A subclass may set `kind` and `passable` as class attributes.

    Attributes:
        kind: What `get_entities_of_kind` looks for; by default the name of the class.
        passable: Whether another entity may move onto this one, and so replace it.
        location: (row, col, layer), or None when on no board. The board sets it.
    """

    kind: str = "Entity"
    passable: bool = False
    location: Location | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "kind" not in vars(cls):
            cls.kind = cls.__name__

    def __getstate__(self) -> dict[str, Any]:
        # A copy is on no board. When a whole board is copied, it places its entities again.
        return {name: value for name, value in vars(self).items() if name != "location"}

    def __repr__(self) -> str:
        return self.kind if self.location is None else f"{self.kind} at {self.location}"


class Gridworld:
    """A board of height × width × layers cells, each of which holds exactly one entity.

    A location is (row, col, layer). One that is off the board, a negative one too, raises
    IndexError, and one that is not made of integers raises TypeError, before anything changes.
    An entity that leaves the board gets the location None.

    Attributes:
        height: The number of rows.
        width: The number of columns.
        layers: The number of layers.
        default_entity: Deep copies of it fill every cell that holds nothing else.
        world: The entities, an object array (height, width, layers).
        turn: A count of turns, which whoever plays on the board keeps.
        total_reward: The reward of all agents so far, likewise.
    """

    world: Numbers
    turn: int
    total_reward: float

    def __init__(self, height: int, width: int, layers: int, default_entity: Entity) -> None:
        self.height = check_int("height", height, 1)
        self.width = check_int("width", width, 1)
        self.layers = check_int("layers", layers, 1)
        _check_entity("default_entity", default_entity)
        cells = self.height * self.width * self.layers
        fits_memory(f"a board of {cells} cells", cells * _BYTES_PER_CELL, "use a smaller one")
        self.default_entity = default_entity
        self.world = np.empty((0, 0, 0), dtype=object)
        self.create_world()

    def create_world(self) -> None:
        """Fill a new `world` with copies of the default entity; zero `turn` and `total_reward`."""
        for entity in self.world.flat:
            entity.location = None
        self.world = np.empty((self.height, self.width, self.layers), dtype=object)
        for row, col, layer in np.ndindex(self.world.shape):
            self._refill((row, col, layer))
        self.turn = 0
        self.total_reward = 0.0

    def add(self, target_location: Sequence[int], entity: Entity) -> None:
        """Put an entity at a location, in place of whatever is there.

        An entity that is already on this board leaves its old cell. One that is on another
        board raises ValueError.
        """
        location = self._checked("target_location", target_location)
        _check_entity("entity", entity)
        if entity.location is not None:
            if not self._holds(entity):
                raise BadValueError(f"entity {entity!r} is on another board; remove it there first")
            self._refill(entity.location)
        self.world[location].location = None
        self._place(location, entity)

    def remove(self, target_location: Sequence[int]) -> Entity:
        """Take the entity at a location off the board, and leave a default entity there."""
        location = self._checked("target_location", target_location)
        entity: Entity = self.world[location]
        self._refill(location)
        entity.location = None
        return entity

    def move(self, entity: Entity, new_location: Sequence[int]) -> bool:
        """Move an entity onto a passable one, which is removed, and say whether it got there.

        A move onto its own cell changes nothing and returns True. An entity that is not on
        this board raises ValueError.
        """
        location = self._checked("new_location", new_location)
        _check_entity("entity", entity)
        if not self._holds(entity):
            raise BadValueError(f"entity {entity!r} is not on this board; add it first")
        if location == entity.location:
            return True
        if not self.world[location].passable:
            return False
        self.add(location, entity)
        return True

    def observe(self, target_location: Sequence[int]) -> Entity:
        """Return the entity at a location."""
        entity: Entity = self.world[self._checked("target_location", target_location)]
        return entity

    def valid_location(self, index: Sequence[int]) -> bool:
        """Say whether `index` is the (row, col, layer) of a cell."""
        try:
            self._checked("index", index)
        except (IndexError, TypeError):
            return False
        return True

    def get_entities_of_kind(self, kind: str) -> list[Entity]:
        """Return the entities of a kind, ordered by row, then column, then layer."""
        if not isinstance(kind, str):
            raise BadTypeError(f"kind must be a string such as 'Ship', got {kind!r}")
        return [entity for entity in self.world.flat if entity.kind == kind]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for location, entity in np.ndenumerate(self.world):
            entity.location = location

    def _checked(self, name: str, index: Any) -> Location:
        parts = tuple(index) if np.iterable(index) else (None,)
        if any(isinstance(i, bool) or not isinstance(i, int | np.integer) for i in parts):
            raise BadTypeError(f"{name} must be integers (row, col, layer), got {index!r}")
        shape = self.world.shape
        if len(parts) != 3 or not all(0 <= i < size for i, size in zip(parts, shape, strict=True)):
            last = tuple(size - 1 for size in shape)
            raise IndexError(
                f"{name} must be (row, col, layer) from (0, 0, 0) to {last}, got {index!r}"
            )
        row, col, layer = map(int, parts)
        return row, col, layer

    def _holds(self, entity: Entity) -> bool:
        at = entity.location
        return at is not None and self.valid_location(at) and self.world[at] is entity

    def _place(self, location: Location, entity: Entity) -> None:
        self.world[location] = entity
        entity.location = location

    def _refill(self, location: Location) -> None:
        self._place(location, copy.deepcopy(self.default_entity))


def _check_entity(name: str, value: Any) -> None:
    if not isinstance(value, Entity):
        raise BadTypeError(f"{name} must be an Entity instance, got {value!r}")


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


def make_board(field: Numbers, gun: tuple[int, int], zones: Iterable[tuple[int, int]]) -> Gridworld:
    """Lay out a position, with ships, hazards and the gun each on their own layer."""
    board = Gridworld(field.shape[0], field.shape[1], Gun.layer + 1, Water())
    for place in np.argwhere(field):
        board.add((*place, Ship.layer), Ship())
    for zone in zones:
        board.add((*zone, Hazard.layer), Hazard())
    board.add((*gun, Gun.layer), Gun())
    return board
