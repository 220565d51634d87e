"""The qubits of many games: compiled where the closed form holds, and else as matrices."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.born import POSITIVE, SAFE_SQUARE, Born, Floats
from qsb_pettingzoo.support.jit import kernel

Array = NDArray[Any]


class MatrixQubits:
    """Holds what Alice's measurements have done in `count` games."""

    def __init__(self, born: Born, count: int) -> None:
        self._born, self._count = born, count
        self._state = born.untouched(count)

    def suits(self, actions: Any) -> bool:
        """Whether `measure` takes these actions unchecked."""
        return False

    def measure(self, played: int, last: bool, actions: Array, draws: Floats) -> Bits | None:
        """The outcomes (B,) of the turn after `played`, which is Bob's if it is the `last`."""
        born = self._born
        if last:
            return np.asarray(draws < born.bob_fires(self.effects(), born.effects(actions)), "u1")
        state = self._state if played else born.untouched(self._count)
        outcomes, self._state = born.alice_measures(state, actions, draws)
        return outcomes.view(np.uint8)

    def effects(self) -> Floats:
        """The effect (B, A) of Alice's outcomes, given that they occurred."""
        return self._born.effect_of(self._state)


class CompiledQubits(MatrixQubits):
    """The same for one bit and anticommuting operators, where a state is one vector."""

    def __init__(self, born: Born, count: int) -> None:
        self._born, self._count = born, count
        self._hers = np.zeros((count, born.size))  # her action, as she gave it
        self._scales = np.zeros(count)  # ± 1 / its length by her outcome, or 0 if that was fixed

    def suits(self, actions: Any) -> bool:
        return (
            type(actions) is np.ndarray
            and actions.dtype in (np.float32, np.float64)
            and actions.shape == self._hers.shape
        )

    def measure(self, played: int, last: bool, actions: Array, draws: Floats) -> Bits | None:
        """None, with nothing changed that matters, if an action is not finite or needs scaling."""
        actions, outcomes = np.ascontiguousarray(actions), np.empty(self._count, np.uint8)
        state = self._hers, self._scales
        if last:
            done = _bob_measures(actions, draws, *state, self._born.qubits.visibility, outcomes)
        else:
            done = _alice_measures(actions, draws, *state, outcomes)
        return outcomes if done else None

    def effects(self) -> Floats:
        effects = self._hers * self._scales[:, None]
        effects[:, 0] = 1
        return effects


@kernel
def _alice_measures(actions: Array, draws: Array, hers: Array, scales: Array, out: Array) -> bool:
    sound = True
    for game in range(len(actions)):
        squares = 0.0
        for k in range(1, actions.shape[1]):
            hers[game, k] = part = np.float64(actions[game, k])
            squares += part * part
        sound &= _is_sound(actions, game, squares)
        chance, scale = _chance(np.float64(actions[game, 0]), squares)
        out[game] = outcome = draws[game] < chance
        scales[game] = scale * (2 * outcome - 1)
    return sound


@kernel
def _bob_measures(
    actions: Array, draws: Array, hers: Array, scales: Array, visibility: float, out: Array
) -> bool:
    sound = True
    for game in range(len(actions)):
        squares = overlap = 0.0
        for k in range(1, actions.shape[1]):
            part = np.float64(actions[game, k])
            squares += part * part
            overlap += part * hers[game, k]
        sound &= _is_sound(actions, game, squares)
        chance, scale = _chance(np.float64(actions[game, 0]), squares)
        out[game] = draws[game] < chance + visibility * overlap * scale * scales[game] / 2
    return sound


@kernel
def _chance(offset: float, squares: float) -> tuple[float, float]:
    """The chance of a 1 by itself, and 1 / |z| if the outcome is not fixed, else 0."""
    radius, floor = math.sqrt(squares), POSITIVE * math.sqrt(squares + offset * offset)
    upper, lower = offset + radius > floor, offset - radius > floor
    return (int(upper) + int(lower)) / 2, 1 / radius if upper != lower else 0.0


@kernel
def _is_sound(actions: Array, game: int, squares: float) -> bool:
    """Whether an action is zero, or has a length that floats can hold. NaN has none."""
    if 1 / SAFE_SQUARE < squares + np.float64(actions[game, 0]) ** 2 < SAFE_SQUARE:
        return True
    for k in range(actions.shape[1]):  # noqa: SIM110, as Numba takes no generator
        if actions[game, k] != 0:
            return False
    return True
