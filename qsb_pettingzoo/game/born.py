"""The Born rule for shared qubits, over any leading axes.

An *effect* is the operator E whose expectation is the chance of some outcomes. It is kept as its
coefficients on P₀, P₁, ..., so e₀ = Tr(E) / d is that chance. With Bob's operators transposed,
Alice's effect and his occur together with chance Tr(E F) / d = e · f.
"""

from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.qubits import SharedQubits, action_size, anticommute

Floats = NDArray[np.float64]
State = NDArray[Any]

POSITIVE = 1e-6  # an eigenvalue must exceed this share of the action's length
SAFE_SQUARE = 1e200  # a squared length beyond this, or its inverse, may have lost digits
_PAULI = {"I": np.eye(2), "X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": [[1, 0], [0, -1]]}


def scaled(actions: NDArray[Any]) -> Floats:
    """Finite actions (..., A) with their largest entry at ±1, so that no square overflows."""
    largest = np.abs(actions := np.asarray(actions, float)).max(axis=-1, keepdims=True)
    return np.asarray(actions / np.where(largest > 0, largest, 1))


def directions(actions: NDArray[Any]) -> Floats:
    """Actions (..., A) at length 1; zero stays zero."""
    actions = np.asarray(actions, float)
    squares = np.einsum("...k,...k", actions, actions)[..., None]
    if not ((squares > 1 / SAFE_SQUARE) & (squares < SAFE_SQUARE)).all():
        actions = scaled(actions)
        squares = np.einsum("...k,...k", actions, actions)[..., None].clip(min=1)
    return np.asarray(actions / np.sqrt(squares))


def distinct(rows: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One of each set of rows (B, K) that are equal to 12 decimals, and for each row its set."""
    rounded = np.rint(rows * 1e12)
    # Sorting by one number a row is much faster than by all; a tie in it merely splits a set.
    order = np.einsum("bk,k", rounded, np.sin(np.arange(1, rows.shape[1] + 1))).argsort()
    starts = np.r_[True, np.diff(rounded[order], axis=0).any(axis=1)][: len(rows)]
    inverse = np.empty_like(order)
    inverse[order] = starts.cumsum() - 1
    return order[starts], inverse


@cache
def pauli_matrices(qubits: SharedQubits) -> NDArray[np.complex128]:
    """P₀, P₁, ... (A, d, d), where d = 2**pairs."""
    strings = ([np.array(_PAULI[letter], complex) for letter in name] for name in qubits.operators)
    return np.array([reduce(np.kron, factors) for factors in strings])


class Born:
    """Chances and collapse for `qubits`, of which Alice measures `bits` bits.

    A *state* says what her measurements so far have done. It is the product of their projectors,
    or, where one measurement of anticommuting operators is all, just its effect.
    """

    def __init__(self, qubits: SharedQubits, bits: int) -> None:
        self.qubits, self.size = qubits, action_size(qubits)
        self.closed_form = anticommute(qubits) and bits == 1
        self.floats = self.size if self.closed_form else 2 * 4**qubits.pairs  # in one state
        self.identity = np.eye(1, self.size)[0]
        # White noise keeps each player's own chances, and removes what links them.
        self.weights = np.where(self.identity, 1, qubits.visibility)

    def effects(self, actions: NDArray[Any]) -> Floats:
        """The effect (..., A) of the outcome 1 of a first measurement."""
        if not anticommute(self.qubits):
            return self.coefficients(self.projectors(actions))
        # z₀ + z · P has the eigenvalues z₀ ± |z|, each on half of the space.
        effects = directions(actions)
        offset, axis = effects[..., 0], effects[..., 1:]
        radius = np.sqrt(np.einsum("...k,...k", axis, axis))
        upper, lower = (offset + radius > POSITIVE) / 2, (offset - radius > POSITIVE) / 2
        effects *= ((upper - lower) / np.maximum(radius, 1e-100))[..., None]
        effects[..., 0] = upper + lower
        return effects

    def projectors(self, actions: NDArray[Any]) -> NDArray[np.complex128]:
        """The projector (..., d, d) on each action's positive eigenspace."""
        if anticommute(self.qubits):
            return self.matrices(self.effects(actions))
        unit = directions(actions).reshape(-1, self.size)
        # z₀ only shifts the eigenvalues, and a batch often has few different actions beside it.
        axes = directions(rest := unit * (1 - self.identity))
        first, inverse = distinct(axes)
        values, vectors = (part[inverse] for part in np.linalg.eigh(self.matrices(axes[first])))
        positive = unit[:, :1] + np.vecdot(rest, axes)[:, None] * values > POSITIVE
        projectors = (vectors * positive[:, None]) @ vectors.conj().mT
        return np.asarray(projectors).reshape(*actions.shape[:-1], *projectors.shape[1:])

    def matrices(self, coefficients: Floats) -> NDArray[np.complex128]:
        """Σ cₖ Pₖ (..., d, d)."""
        paulis = pauli_matrices(self.qubits)
        parts = coefficients.reshape(-1, self.size) @ paulis.view(float).reshape(self.size, -1)
        return np.asarray(parts.view(complex)).reshape(*coefficients.shape[:-1], *paulis.shape[1:])

    def coefficients(self, matrices: NDArray[np.complex128]) -> Floats:
        """Tr(M Pₖ) / d (..., A) of Hermitian matrices."""
        paulis = pauli_matrices(self.qubits).view(float).reshape(self.size, -1)
        parts = np.ascontiguousarray(matrices).view(float).reshape(-1, paulis.shape[1])
        return np.asarray(parts @ paulis.T / matrices.shape[-1]).reshape(*matrices.shape[:-2], -1)

    def untouched(self, *shape: int) -> State:
        """The state of games in which nobody has measured."""
        one = self.identity if self.closed_form else np.eye(2**self.qubits.pairs, dtype=complex)
        return np.broadcast_to(one, (*shape, *one.shape))

    def branches(self, state: State, actions: NDArray[Any]) -> tuple[State, State]:
        """The states after Alice's outcomes 0 and 1, each weighted by its chance."""
        one = self.effects(actions) if self.closed_form else self.projectors(actions) @ state
        return state - one, one

    def effect_of(self, state: State) -> Floats:
        """The effect (..., A) of Alice's outcomes so far."""
        return state if self.closed_form else self.coefficients(state.conj().mT @ state)

    def message_effects(self, actions: NDArray[Any]) -> Floats:
        """The effect (B, 2**m, A) of each message, from Alice's actions (B, 2**m − 1, A).

        Her action for bit t, after earlier bits that make the number k, is at 2**t − 1 + k.
        """
        state = self.untouched(len(actions), 1)
        while (count := state.shape[1]) <= actions.shape[1]:
            turn = actions[:, count - 1 : 2 * count - 1]
            state = np.concatenate(self.branches(state, turn), axis=1)
        return self.effect_of(state)

    def alice_measures(
        self, state: State, actions: NDArray[Any], draws: Floats
    ) -> tuple[NDArray[np.bool_], State]:
        """Her outcomes (B,) for uniform draws, and the states that are left, at weight 1."""
        zero, one = self.branches(state, actions)
        outcomes = draws < self._weight(one).ravel()
        left = np.where(outcomes.reshape(-1, *[1] * (one.ndim - 1)), one, zero)
        return outcomes, left / self._weight(left) ** (1 if self.closed_form else 0.5)

    def bob_fires(self, hers: Floats, his: Floats) -> Floats:
        """The chance (...) of her effects together with his."""
        return np.asarray(np.vecdot(hers * self.weights, his))

    def fires(self, hers: Floats, his: Floats) -> Floats:
        """The chance (F, N) of a shot, from effects (F, M, A) and (N, M, A) by sent message."""
        together = hers.reshape(len(hers), -1) @ (his * self.weights).reshape(len(his), -1).T
        return np.asarray(together.clip(0, 1))

    def _weight(self, state: State) -> Floats:
        if self.closed_form:
            return state[:, :1]
        return np.asarray((np.abs(state) ** 2).sum(axis=(1, 2), keepdims=True) / state.shape[1])
