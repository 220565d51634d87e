"""The closed form of the Born rule, compiled for many games."""

import math

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, Numbers
from qsb_pettingzoo.game.born import POSITIVE, Born
from qsb_pettingzoo.game.resources import Resource, Results, State
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.support.jit import kernel, summing_kernel

_USUAL_TYPES = np.dtype(np.float32), np.dtype(np.float64)
_FIRST = np.uint64(1)  # unsigned, so that Numba checks for no negative index
_SAFE_SQUARE = 1e200  # a squared length beyond this, or its inverse, may have lost digits


class CompiledQubits(Resource):
    """Stands in for `Qubits` with one bit and anticommuting operators. It keeps its own state."""

    def __init__(self, born: Born, count: int) -> None:
        self._visibility = born.qubits.visibility
        # This is her action, but for its offset.
        self._hers: Numbers = np.zeros((count, born.size))
        self._scales = np.zeros(count)  # These are ± 1 / its length by her outcome, or 0 if fixed.

    def effects(self) -> Floats:
        """The effect (B, A) of Alice's outcome in each game, as `Born.effect_of` gives it."""
        effects = self._hers * self._scales[:, None]
        effects[:, 0] = 1
        return effects

    def measure(
        self, state: State, turn: Turn, move: Numbers, draws: Numbers
    ) -> tuple[State, Results]:
        return state, self.if_sound(turn, move.astype(float, copy=False), draws[:, 0])

    def if_sound(self, turn: Turn, actions: Numbers, draws: Numbers) -> Results:
        """The results of unchecked actions; none unless they are floats (B, A) of a safe size."""
        if actions.dtype not in _USUAL_TYPES or actions.shape != self._hers.shape:
            return ()
        actions = np.ascontiguousarray(actions)
        out = np.empty(len(actions), np.uint8)
        if turn.agent == ALICE:
            if self._hers.dtype != actions.dtype:  # In her own type, float32 takes half the cache.
                self._hers = np.zeros_like(actions)
            are_sound = _alice_measures(actions, draws, self._hers, self._scales, POSITIVE, out)
        else:
            state = self._hers, self._scales, self._visibility
            are_sound = _bob_measures(actions, draws, *state, POSITIVE, out)
        return (out[:, None],) if are_sound else ()


@kernel
def _alice_measures(
    actions: Numbers, draws: Numbers, hers: Numbers, scales: Numbers, positive: float, out: Numbers
) -> bool:
    offsets, squares = _keep(actions, hers)
    for game in range(len(actions)):  # a loop of its own, so that it runs on vectors
        prob, scale = _prob(offsets[game], squares[game], positive)
        out[game] = outcome = draws[game] < prob
        scales[game] = scale if outcome else -scale
    return _are_sound(actions, offsets, squares)


@kernel
def _bob_measures(
    actions: Numbers,
    draws: Numbers,
    hers: Numbers,
    scales: Numbers,
    visibility: float,
    positive: float,
    out: Numbers,
) -> bool:
    offsets, squares, overlaps = _products(actions, hers)
    for game in range(len(actions)):
        prob, scale = _prob(offsets[game], squares[game], positive)
        out[game] = draws[game] < prob + visibility * overlaps[game] * scale * scales[game] / 2
    return _are_sound(actions, offsets, squares)


@summing_kernel
def _keep(actions: Numbers, hers: Numbers) -> tuple[Numbers, Numbers]:
    """The first numbers (B,) and the squared lengths of the rest, which is copied to `hers`."""
    offsets = np.empty(len(actions))
    squares = np.empty(len(actions))
    for game in range(len(actions)):
        square = 0.0
        for k in range(_FIRST, np.uint64(actions.shape[1])):
            hers[game, k] = part = actions[game, k]
            square += np.float64(part) ** 2
        offsets[game] = actions[game, 0]
        squares[game] = square
    return offsets, squares


@summing_kernel
def _products(actions: Numbers, hers: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The first numbers (B,), and the dot products of the rest with itself and with `hers`."""
    count = len(actions)
    offsets = np.empty(count)
    squares = np.empty(count)
    overlaps = np.empty(count)
    for game in range(count):
        square = overlap = 0.0
        for k in range(_FIRST, np.uint64(actions.shape[1])):
            part = np.float64(actions[game, k])
            square += part * part
            overlap += part * hers[game, k]
        offsets[game] = actions[game, 0]
        squares[game] = square
        overlaps[game] = overlap
    return offsets, squares, overlaps


@kernel
def _prob(offset: float, squares: float, positive: float) -> tuple[float, float]:
    """The probability of a 1 by itself, and 1 / |z| if the outcome is not fixed, else 0."""
    # Comparing squares saves a root.
    radius = math.sqrt(squares)
    floor = positive**2 * (squares + offset * offset)
    upper = max(offset + radius, 0) ** 2 > floor
    lower = max(offset - radius, 0) ** 2 > floor
    return (int(upper) + int(lower)) / 2, 1 / radius if upper != lower else 0.0


@kernel
def _are_sound(actions: Numbers, offsets: Numbers, squares: Numbers) -> bool:
    """Whether each action is zero, or has a length that floats can hold. NaN has none."""
    lengths = squares + offsets**2
    are_held = (lengths > 1 / _SAFE_SQUARE) & (lengths < _SAFE_SQUARE)
    if np.count_nonzero(are_held) < len(actions):  # This runs on vectors, unlike the loop.
        for game in range(len(actions)):
            if not are_held[game] and actions[game].any():
                return False
    return True
