"""The qubits of many games: compiled where the closed form holds, and else as matrices."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits
from qsb_pettingzoo.game.born import POSITIVE, SAFE_SQUARE, Born, Floats
from qsb_pettingzoo.support.jit import kernel, summing_kernel

Array = NDArray[Any]
_FIRST = np.uint64(1)  # unsigned, so that Numba checks for no negative index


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
        self._hers: Array = np.zeros((count, born.size))  # her action, as she gave it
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
        if last:
            state = self._hers, self._scales, self._born.qubits.visibility
            done = _bob_measures(actions, draws, *state, outcomes)
        else:
            self._hers = actions.copy()  # in her own type, as float32 takes half of the cache
            done = _alice_measures(actions, draws, self._scales, outcomes)
        return outcomes if done else None

    def effects(self) -> Floats:
        effects = self._hers * self._scales[:, None]
        effects[:, 0] = 1
        return effects


@kernel
def _alice_measures(actions: Array, draws: Array, scales: Array, out: Array) -> bool:
    squares, _ = _products(actions, actions)
    offsets = actions[:, 0].astype(np.float64)
    for game in range(len(actions)):  # a loop of its own, so that it runs on vectors
        chance, scale = _chance(offsets[game], squares[game])
        out[game] = outcome = draws[game] < chance
        scales[game] = scale if outcome else -scale
    return _are_sound(actions, offsets, squares)


@kernel
def _bob_measures(
    actions: Array, draws: Array, hers: Array, scales: Array, visibility: float, out: Array
) -> bool:
    squares, overlaps = _products(actions, hers)
    offsets = actions[:, 0].astype(np.float64)
    for game in range(len(actions)):
        chance, scale = _chance(offsets[game], squares[game])
        out[game] = draws[game] < chance + visibility * overlaps[game] * scale * scales[game] / 2
    return _are_sound(actions, offsets, squares)


@summing_kernel
def _products(actions: Array, others: Array) -> tuple[Array, Array]:
    """Each action's dot products (B,) with itself and with another, less their first numbers."""
    squares, overlaps = np.empty(len(actions)), np.empty(len(actions))
    for game in range(len(actions)):
        square = overlap = 0.0
        for k in range(_FIRST, np.uint64(actions.shape[1])):
            part = np.float64(actions[game, k])
            square += part * part
            overlap += part * others[game, k]
        squares[game], overlaps[game] = square, overlap
    return squares, overlaps


@kernel
def _chance(offset: float, squares: float) -> tuple[float, float]:
    """The chance of a 1 by itself, and 1 / |z| if the outcome is not fixed, else 0."""
    radius, floor = math.sqrt(squares), POSITIVE * math.sqrt(squares + offset * offset)
    upper, lower = offset + radius > floor, offset - radius > floor
    return (int(upper) + int(lower)) / 2, 1 / radius if upper != lower else 0.0


@kernel
def _are_sound(actions: Array, offsets: Array, squares: Array) -> bool:
    """Whether each action is zero, or has a length that floats can hold. NaN has none."""
    for game in range(len(actions)):
        if not 1 / SAFE_SQUARE < squares[game] + offsets[game] ** 2 < SAFE_SQUARE:
            for k in range(actions.shape[1]):
                if actions[game, k] != 0:
                    return False
    return True
