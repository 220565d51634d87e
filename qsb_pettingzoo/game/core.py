"""QSeaBattle's `GameEnv`: the deal, the channel and the score of one game.

Every engine also counts here the games that it scores, so that a budget needs no trust.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qsb_pettingzoo.game.arrays import Floats, Numbers
from qsb_pettingzoo.game.channel import transmit
from qsb_pettingzoo.game.layout import GameLayout, field_shape
from qsb_pettingzoo.support.checks import BadTypeError


class GameEnv:
    """The rules of one game, with the interface of QSeaBattle's class of the same name.

    Args:
        game_layout: Any object with the attributes of `GameLayout`; by default `GameLayout()`.
        rng: The source of randomness. With None it is NumPy's global state, so that
            `np.random.seed` reproduces a script.

    Attributes:
        field: (rows, cols) ints of 0 and 1, or None before `reset`. May be assigned to.
        gun: (rows, cols) ints with a single 1, or None before `reset`. May be assigned to.
    """

    def __init__(self, game_layout: Any = None, *, rng: np.random.Generator | None = None) -> None:
        if rng is not None and not hasattr(rng, "random"):
            raise BadTypeError(f"rng must be a numpy.random.Generator or None, got {rng!r}")
        self.game_layout = GameLayout() if game_layout is None else game_layout
        self.rng = rng
        self.field: NDArray[np.int_] | None = None
        self.gun: NDArray[np.int_] | None = None

    def reset(self) -> None:
        """Deal a field of independent cells and a uniformly placed gun."""
        rows, cols = shape = field_shape(self.game_layout)
        draws = self._uniforms(rows * cols + 1)
        enemies = draws[:-1] < float(self.game_layout.enemy_probability)
        self.field = enemies.astype(int).reshape(shape)
        self.gun = np.zeros(shape, dtype=int)
        self.gun[divmod(int(draws.item(-1) * (rows * cols)), cols)] = 1

    def provide(self) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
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
        field, gun = self._position()
        targets = field.ravel()[gun.ravel() == 1]
        if targets.size != 1:
            raise RuntimeError(f"gun must hold exactly one 1, but holds {targets.size}")
        count_games(1)
        return float(int(shoot) == targets.item())

    def apply_channel_noise(self, comm: ArrayLike) -> NDArray[np.int_]:
        """Return a new int array like `comm`, each entry flipped with probability `channel_noise`.

        Neither the length nor the values of `comm` are checked.
        """
        bits = np.array(comm, dtype=int)
        noise = float(self.game_layout.channel_noise)
        if noise <= 0.0:
            return bits
        draws = np.zeros(bits.shape) if noise >= 1.0 else self._uniforms(bits.shape)
        return np.asarray(transmit(bits, noise, draws))

    def _uniforms(self, size: int | tuple[int, ...]) -> Floats:
        return np.random.random(size) if self.rng is None else self.rng.random(size)  # noqa: NPY002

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
