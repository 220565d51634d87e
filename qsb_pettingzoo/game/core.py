"""QSeaBattle's `GameEnv`: the deal, the channel and the score of one game.

Every engine also counts here the games that it scores, so that a budget needs no trust.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qsb_pettingzoo.game.arrays import Floats, Integers, Numbers
from qsb_pettingzoo.game.channel import transmit
from qsb_pettingzoo.game.layout import GameLayout, field_shape
from qsb_pettingzoo.support.checks import BadTypeError


class GameEnv:
    """The rules of one game, with the interface of QSeaBattle's class of the same name.

    Args:
        game_layout: Any object with the attributes of `GameLayout`; by default `GameLayout()`.
        rng: The source of randomness. With None it is NumPy's global state, so that
            `np.random.seed` reproduces a script.
    """

    def __init__(self, game_layout: Any = None, *, rng: np.random.Generator | None = None) -> None:
        if rng is not None and not hasattr(rng, "random"):
            raise BadTypeError(f"rng must be a numpy.random.Generator or None, got {rng!r}")
        self.game_layout = GameLayout() if game_layout is None else game_layout
        self.rng = rng
        self._field: Integers | None = None
        self._gun: Integers | None = None
        # Making and searching the two grids is slow, so it waits until someone asks for one.
        self._lacks_grids = False

    @property
    def field(self) -> Integers | None:
        """(rows, cols) ints of 0 and 1, or None before `reset`. May be assigned to."""
        self._make_grids()
        return self._field

    @field.setter
    def field(self, field: Integers | None) -> None:
        self._make_grids()
        self._field = field

    @property
    def gun(self) -> Integers | None:
        """(rows, cols) ints with a single 1, or None before `reset`. May be assigned to."""
        self._make_grids()
        return self._gun

    @gun.setter
    def gun(self, gun: Integers | None) -> None:
        self._make_grids()
        self._gun = gun

    def reset(self) -> None:
        """Deal a field of independent cells and a uniformly placed gun."""
        rows, cols = self._shape = field_shape(self.game_layout)
        draws = self._uniforms(rows * cols + 1)
        self._enemies: Numbers = draws[:-1] < float(self.game_layout.enemy_probability)
        self._gun_cell = int(draws.item(-1) * (rows * cols))
        self._lacks_grids = True

    def provide(self) -> tuple[Integers, Integers]:
        """Return copies of the field and the gun, each of shape (N,).

        Raises:
            RuntimeError: Nothing has been dealt.
        """
        field, gun = self._position()
        return field.astype(int).ravel(), gun.astype(int).ravel()

    def evaluate(self, shoot: int) -> float:
        """Return 1.0 if `int(shoot)` equals the cell under the gun, else 0.0.

        Raises:
            RuntimeError: Nothing has been dealt, or the gun does not hold exactly one 1.
        """
        if self._lacks_grids:
            target = self._enemies.item(self._gun_cell)
        else:  # The caller may have changed them.
            field, gun = self._position()
            targets = field.ravel()[gun.ravel() == 1]
            if targets.size != 1:
                raise RuntimeError(f"gun must hold exactly one 1, but holds {targets.size}")
            target = targets.item()
        count_games(1)
        return float(int(shoot) == target)

    def apply_channel_noise(self, comm: ArrayLike) -> Integers:
        """Return a new int array like `comm`, each entry flipped with probability `channel_noise`.

        Neither the length nor the values of `comm` are checked.
        """
        return self._with_noise(comm, float(self.game_layout.channel_noise))

    def _with_noise(self, comm: ArrayLike, noise: float) -> Integers:
        bits = np.array(comm, dtype=int)
        if noise <= 0.0:
            return bits
        draws = np.zeros(bits.shape) if noise >= 1.0 else self._uniforms(bits.shape)
        return np.asarray(transmit(bits, noise, draws))

    def _uniforms(self, size: int | tuple[int, ...]) -> Floats:
        return np.random.random(size) if self.rng is None else self.rng.random(size)  # noqa: NPY002

    def _make_grids(self) -> None:
        if self._lacks_grids:
            self._field = self._enemies.astype(int).reshape(self._shape)
            self._gun = np.zeros(self._shape, dtype=int)
            self._gun.flat[self._gun_cell] = 1
            self._lacks_grids = False

    def _position(self) -> tuple[Numbers, Numbers]:
        if self.field is None or self.gun is None:
            raise RuntimeError("there is no field or gun yet: call reset() first")
        return np.asarray(self.field), np.asarray(self.gun)


@dataclass(eq=False)
class GameCounter:
    """The games in which a shot was scored. A score over F fields and N guns counts as F · N."""

    games: int = 0

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """Count the games that any thread of the process plays while the block runs."""
        _counters.append(self)
        try:
            yield
        finally:
            _counters.remove(self)


_counters: list[GameCounter] = []
_is_counted = ContextVar("is_counted", default=True)


@contextlib.contextmanager
def uncounted() -> Iterator[None]:
    """Hide from every counter the games that this thread plays within the block."""
    token = _is_counted.set(False)
    try:
        yield
    finally:
        _is_counted.reset(token)


def count_games(games: int) -> None:
    """Tell whoever is counting that so many games have been scored."""
    if _counters and _is_counted.get():
        for counter in _counters:
            counter.games += games
