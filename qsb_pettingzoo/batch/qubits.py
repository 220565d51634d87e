"""The qubits of many games: compiled where the closed form holds, and else as matrices."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.batch.engines import ByLaw, Draws
from qsb_pettingzoo.game.born import POSITIVE, Floats
from qsb_pettingzoo.game.sharing import Qubits
from qsb_pettingzoo.game.sharing.base import Results
from qsb_pettingzoo.game.turns import BOB, Turn
from qsb_pettingzoo.support.jit import kernel, summing_kernel

Array = NDArray[Any]

_USUAL_TYPES = np.dtype(np.float32), np.dtype(np.float64)
_FIRST = np.uint64(1)  # unsigned, so that Numba checks for no negative index
_SAFE_SQUARE = 1e200  # a squared length beyond this, or its inverse, may have lost digits


def qubit_engine(sharing: Qubits, count: int) -> ByLaw:
    """The fastest engine that suits these qubits."""
    return (CompiledQubits if sharing.born.closed_form else MatrixQubits)(sharing, count)


class MatrixQubits(ByLaw):
    """Runs the law, and keeps the last outcomes."""

    def play(self, turn: Turn, checked: Array, draws: Draws) -> Results:
        results = super().play(turn, checked, draws)
        self.outcomes = results["shot" if turn.agent == BOB else "comm"][0]
        return results


class CompiledQubits(ByLaw):
    """For one bit and anticommuting operators, where a state is one vector."""

    def __init__(self, sharing: Qubits, count: int) -> None:
        super().__init__(sharing, count)
        self._hers: Array = np.zeros((count, sharing.born.size))  # her action, but for its offset
        self._scales = np.zeros(count)  # ± 1 / its length by her outcome, or 0 if that was fixed

    @property
    def state(self) -> Floats:
        effects = self._hers * self._scales[:, None]
        effects[:, 0] = 1
        return effects

    def deal(self, draws: Draws) -> Results:
        return {}

    def play(self, turn: Turn, checked: Array, draws: Draws) -> Results:
        return self._measure(turn, checked, draws)[0]

    def play_unchecked(self, turn: Turn, actions: Any, width: int, draws: Draws) -> Results | None:
        is_usual = type(actions) is np.ndarray and actions.dtype in _USUAL_TYPES
        if not (is_usual and actions.shape == self._hers.shape):
            return None
        results, are_sound = self._measure(turn, actions, draws)
        return results if are_sound else None

    def _measure(self, turn: Turn, actions: Array, draws: Draws) -> tuple[Results, bool]:
        """The results, and False if they are void, as an action is not finite or needs scaling."""
        actions, outcomes = np.ascontiguousarray(actions), np.empty(self._count, np.uint8)
        if turn.agent == BOB:
            state, visibility = (self._hers, self._scales), self._sharing.shared.visibility
            are_sound = _bob_measures(actions, draws[0], *state, visibility, POSITIVE, outcomes)
        else:
            if self._hers.dtype != actions.dtype:  # In her own type, float32 takes half the cache.
                self._hers = np.zeros_like(actions)
            state = self._hers, self._scales
            are_sound = _alice_measures(actions, draws[0], *state, POSITIVE, outcomes)
        if are_sound:
            self.outcomes = outcomes
        return {"shot" if turn.agent == BOB else "comm": outcomes}, are_sound


@kernel
def _alice_measures(
    actions: Array, draws: Array, hers: Array, scales: Array, positive: float, out: Array
) -> bool:
    offsets, squares = _keep(actions, hers)
    for game in range(len(actions)):  # a loop of its own, so that it runs on vectors
        chance, scale = _chance(offsets[game], squares[game], positive)
        out[game] = outcome = draws[game] < chance
        scales[game] = scale if outcome else -scale
    return _are_sound(actions, offsets, squares)


@kernel
def _bob_measures(
    actions: Array,
    draws: Array,
    hers: Array,
    scales: Array,
    visibility: float,
    positive: float,
    out: Array,
) -> bool:
    offsets, squares, overlaps = _products(actions, hers)
    for game in range(len(actions)):
        chance, scale = _chance(offsets[game], squares[game], positive)
        out[game] = draws[game] < chance + visibility * overlaps[game] * scale * scales[game] / 2
    return _are_sound(actions, offsets, squares)


@summing_kernel
def _keep(actions: Array, hers: Array) -> tuple[Array, Array]:
    """The first numbers (B,) and the squared lengths of the rest, which is copied to `hers`."""
    offsets, squares = np.empty(len(actions)), np.empty(len(actions))
    for game in range(len(actions)):
        square = 0.0
        for k in range(_FIRST, np.uint64(actions.shape[1])):
            hers[game, k] = part = actions[game, k]
            square += np.float64(part) ** 2
        offsets[game], squares[game] = actions[game, 0], square
    return offsets, squares


@summing_kernel
def _products(actions: Array, hers: Array) -> tuple[Array, Array, Array]:
    """The first numbers (B,), and the dot products of the rest with itself and with `hers`."""
    count = len(actions)
    offsets, squares, overlaps = np.empty(count), np.empty(count), np.empty(count)
    for game in range(count):
        square = overlap = 0.0
        for k in range(_FIRST, np.uint64(actions.shape[1])):
            part = np.float64(actions[game, k])
            square += part * part
            overlap += part * hers[game, k]
        offsets[game], squares[game], overlaps[game] = actions[game, 0], square, overlap
    return offsets, squares, overlaps


@kernel
def _chance(offset: float, squares: float, positive: float) -> tuple[float, float]:
    """The chance of a 1 by itself, and 1 / |z| if the outcome is not fixed, else 0."""
    # Comparing squares saves a root.
    radius, floor = math.sqrt(squares), positive**2 * (squares + offset * offset)
    upper, lower = max(offset + radius, 0) ** 2 > floor, max(offset - radius, 0) ** 2 > floor
    return (int(upper) + int(lower)) / 2, 1 / radius if upper != lower else 0.0


@kernel
def _are_sound(actions: Array, offsets: Array, squares: Array) -> bool:
    """Whether each action is zero, or has a length that floats can hold. NaN has none."""
    lengths = squares + offsets**2
    are_held = (lengths > 1 / _SAFE_SQUARE) & (lengths < _SAFE_SQUARE)
    if np.count_nonzero(are_held) < len(actions):  # This runs on vectors, unlike the loop.
        for game in range(len(actions)):
            if not are_held[game] and actions[game].any():
                return False
    return True
