"""The Born rule for shared qubits, written as laws over any leading axes.

An *effect* is the operator E whose expectation is the probability of some outcomes. It is kept as
its coefficients on P₀, P₁, ..., so e₀ = Tr(E) / d is that probability. With Bob's operators
transposed, Alice's effect and his occur together with probability Tr(E F) / d = e · f.
"""

from functools import cache, reduce
from typing import ClassVar

import numpy as np

from qsb_pettingzoo.game.arrays import Array, Floats, Integers, Numbers, library_of
from qsb_pettingzoo.game.qubits import SharedQubits, action_size, anticommute

POSITIVE = 1e-6  # an eigenvalue must exceed this share of the action's length
_POSITIVE_IN_FLOAT32 = 3e-5  # There, rounding alone can lift an eigenvalue of 0 over the other.
_PAULI = {"I": np.eye(2), "X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": [[1, 0], [0, -1]]}


def scaled(actions: Array) -> Array:
    """Finite actions (..., A) with their largest entry at ±1, so that no square overflows."""
    return _divided(actions, abs(actions).max(axis=-1, keepdims=True))


def directions(actions: Array) -> Array:
    """Actions (..., A) of a moderate size, such as `scaled` ones, at length 1. Zero stays zero."""
    actions = actions.astype(float)  # From float32, a projector is too rough for Qiskit.
    return _divided(actions, _lengths(actions))


def distinct(rows: Floats) -> tuple[Integers, Integers]:
    """One of each set of rows (B, K) that are equal to 12 decimals, and for each row its set."""
    rounded = np.rint(rows * 1e12)
    # Sorting by one number a row is much faster than by all; a tie in it merely splits a set.
    order = np.einsum("bk,k", rounded, np.sin(np.arange(1, rows.shape[1] + 1))).argsort()
    starts = np.r_[True, np.diff(rounded[order], axis=0).any(axis=1)][: len(rows)]
    inverse = np.empty_like(order)
    inverse[order] = starts.cumsum() - 1
    return order[starts], inverse


@cache
def pauli_matrices(qubits: SharedQubits) -> Numbers:
    """P₀, P₁, ... (A, d, d), where d = 2**pairs."""
    strings = ([np.array(_PAULI[letter], complex) for letter in name] for name in qubits.operators)
    return np.array([reduce(np.kron, factors) for factors in strings])


def born_rule(qubits: SharedQubits, bits: int) -> "Born":
    """The cheapest form of the rule that holds if Alice measures `bits` times."""
    if not anticommute(qubits):
        return Born(qubits)
    return ClosedForm(qubits) if bits == 1 else Anticommuting(qubits)


class Born:
    """Probabilities and collapse for any operators.

    A *state* says what Alice's measurements so far have done: it is the product of their
    projectors (..., d, d).

    Attributes:
        size: A, the numbers in an action or an effect.
        identity: The effect (A,) that always occurs.
        weights: A factor (A,) on each coefficient. White noise keeps each player's own
            probabilities, and removes what links them.
    """

    closed_form: ClassVar[bool] = False

    def __init__(self, qubits: SharedQubits) -> None:
        self.qubits = qubits
        self.size = action_size(qubits)
        self.identity = np.eye(1, self.size)[0]
        self.weights = np.where(self.identity, 1, qubits.visibility)

    @property
    def floats(self) -> int:
        """The real numbers in one state."""
        return int(2 * 4**self.qubits.pairs)

    def effects(self, actions: Array) -> Array:
        """The effect (..., A) of the outcome 1 of a first measurement."""
        return self.coefficients(self.projectors(actions))

    def projectors(self, actions: Array) -> Array:
        """The projector (..., d, d) on each action's positive eigenspace."""
        unit = directions(actions)
        rest = unit * (1 - self.identity)  # z₀ only shifts the eigenvalues
        values, vectors = self._eigh(directions(rest))
        positive = unit[..., :1] + _lengths(rest) * values > _least_positive(unit)
        return library_of(unit).where(positive[..., None, :], vectors, 0) @ vectors.conj().mT

    def matrices(self, coefficients: Array) -> Array:
        """Σ cₖ Pₖ (..., d, d)."""
        paulis = pauli_matrices(self.qubits)
        entries = coefficients.reshape(-1, self.size).astype(complex) @ paulis.reshape(
            self.size, -1
        )
        return entries.reshape(*coefficients.shape[:-1], *paulis.shape[1:])

    def coefficients(self, matrices: Array) -> Array:
        """Tr(M Pₖ) / d (..., A) of Hermitian matrices."""
        paulis = pauli_matrices(self.qubits).reshape(self.size, -1)
        traces = (matrices.reshape(-1, paulis.shape[1]) @ paulis.conj().T).real
        return traces.reshape(*matrices.shape[:-2], self.size) / matrices.shape[-1]

    def untouched(self) -> Array:
        """The state of a game in which nobody has measured."""
        return np.eye(2**self.qubits.pairs, dtype=complex)

    def branches(self, state: Array, actions: Array) -> tuple[Array, Array]:
        """The states after Alice's outcomes 0 and 1, each weighted by its probability."""
        one = self.projectors(actions) @ state
        return state - one, one

    def effect_of(self, state: Array) -> Array:
        """The effect (..., A) of Alice's outcomes so far."""
        return self.coefficients(state.conj().mT @ state)

    def alice_measures(self, state: Array, actions: Array, draws: Array) -> tuple[Array, Array]:
        """Her outcomes (..., 1) for uniform draws (..., 1), and the states that they leave."""
        zero, one = self.branches(state, actions)
        outcomes = draws < self._prob(one)[..., 0]
        left = library_of(one).where(outcomes[..., None], one, zero)
        return outcomes, _divided(left, self._prob(left) ** 0.5)

    def bob_measures(self, state: Array, actions: Array, draws: Array) -> Array:
        """His outcomes (..., 1) for uniform draws (..., 1), once Alice has measured."""
        together = self.effect_of(state) * self.weights * self.effects(actions)
        return draws < together.sum(axis=-1, keepdims=True)

    def message_effects(self, actions: Floats) -> Floats:
        """The effect (B, 2**m, A) of each message, from Alice's actions (B, 2**m − 1, A).

        Her action for bit t, after earlier bits that make the number k, is at 2**t − 1 + k.
        """
        state = self.untouched()[None, None]
        while (count := state.shape[1]) <= actions.shape[1]:
            turn = actions[:, count - 1 : 2 * count - 1]
            state = np.concatenate(self.branches(state, turn), axis=1)
        return np.asarray(self.effect_of(state))

    def _prob(self, state: Array) -> Array:
        return (abs(state) ** 2).sum(axis=(-2, -1), keepdims=True) / state.shape[-1]

    def _eigh(self, axes: Array) -> tuple[Array, ...]:
        if not isinstance(axes, np.ndarray):
            return tuple(library_of(axes).linalg.eigh(self.matrices(axes)))
        # A batch often holds few different actions, and NumPy can skip the repeats.
        rows = axes.reshape(-1, self.size)
        first, inverse = distinct(rows)
        found = np.linalg.eigh(self.matrices(rows[first]))
        return tuple(part[inverse.reshape(axes.shape[:-1])] for part in found)


class Anticommuting(Born):
    """Operators that all anticommute, whose eigenspaces have a formula."""

    def effects(self, actions: Array) -> Array:
        # z₀ + z · P has the eigenvalues z₀ ± |z|, each on half of the space.
        unit = directions(actions)
        offset = unit[..., :1]
        axis = unit[..., 1:]
        radius = _lengths(axis)
        upper = (offset + radius > _least_positive(unit)).astype(float) / 2
        lower = (offset - radius > _least_positive(unit)).astype(float) / 2
        parts = [upper + lower, axis * _divided(upper - lower, radius)]
        return library_of(unit).concat(parts, axis=-1)

    def projectors(self, actions: Array) -> Array:
        return self.matrices(self.effects(actions))


class ClosedForm(Anticommuting):
    """One such measurement of Alice's, after which the state is just her effect (..., A)."""

    closed_form = True

    @property
    def floats(self) -> int:
        return self.size

    def untouched(self) -> Array:
        return self.identity

    def branches(self, state: Array, actions: Array) -> tuple[Array, Array]:
        one = self.effects(actions)
        return state - one, one

    def effect_of(self, state: Array) -> Array:
        return state

    def alice_measures(self, state: Array, actions: Array, draws: Array) -> tuple[Array, Array]:
        zero, one = self.branches(state, actions)
        outcomes = draws < one[..., :1]
        left = library_of(one).where(outcomes, one, zero)
        return outcomes, _divided(left, left[..., :1])


def _least_positive(actions: Array) -> float:
    return _POSITIVE_IN_FLOAT32 if actions.dtype == np.float32 else POSITIVE


def _lengths(vectors: Array) -> Array:
    xp = library_of(vectors)
    return xp.sqrt(xp.einsum("...k,...k", vectors, vectors))[..., None]


def _divided(values: Array, sizes: Array) -> Array:
    """`values / sizes`, where a size of 0 leaves its values as they are."""
    return values / library_of(sizes).where(sizes > 0, sizes, 1).astype(values.dtype)
