"""Entangled qubit pairs that the players measure as they like."""

import itertools
from dataclasses import dataclass
from typing import Literal

from qsb_pettingzoo.support.checks import check_float, check_int, one_of

MAX_PAIRS = 512
MAX_MATRIX_PAIRS = 4  # wherever the state must be held as a matrix


@dataclass(frozen=True)
class SharedQubits:
    """Maximally entangled qubit pairs. Every move is a measurement, and its outcome is the move.

    An action is a real vector z, for the operator H = Σ zₖ Pₖ. The move is 1 if the outcome lies in
    H's positive eigenspace. P₀ is the identity, so (±1, 0, ...) is a classical move.

    An eigenvalue under 1e-6 of the length of z does not count as positive; in JAX without
    jax_enable_x64 that is 3e-5. Any finite z is taken.

    Attributes:
        pairs: At least 1. At most 512 with one bit and anticommuting operators, and else 4.
        observables: P₁, P₂, ... are 2 · pairs + 1 "anticommuting" operators, or "all" the
            4**pairs − 1 other Pauli strings.
        visibility: From 0 to 1; with the remaining probability the whole state is white noise.

    Raises:
        TypeError, ValueError: A value has the wrong type or is out of range.
    """

    pairs: int = 1
    observables: Literal["anticommuting", "all"] = "anticommuting"
    visibility: float = 1.0

    def __post_init__(self) -> None:
        one_of("observables", self.observables, ("anticommuting", "all"))
        if self.observables == "all":
            check_int("with observables='all', pairs", self.pairs, 1, MAX_MATRIX_PAIRS)
        vars(self)["pairs"] = check_int("pairs", self.pairs, 1, MAX_PAIRS)
        vars(self)["visibility"] = check_float("visibility", self.visibility, 0, 1)

    @property
    def operators(self) -> tuple[str, ...]:
        """P₀, P₁, ... as Pauli strings, pair 0 first. An action has one number for each."""
        pairs = self.pairs
        if self.observables == "all":
            return tuple(map("".join, itertools.product("IXYZ", repeat=pairs)))
        chain = (("Z" * pair + last).ljust(pairs, "I") for pair in range(pairs) for last in "XY")
        return "I" * pairs, *chain, "Z" * pairs


def action_size(qubits: SharedQubits) -> int:
    """A, the length of an action."""
    return 2 * qubits.pairs + 2 if anticommute(qubits) else int(4**qubits.pairs)


def anticommute(qubits: SharedQubits) -> bool:
    """Whether P₁, P₂, ... all anticommute, as X, Y and Z on one pair do."""
    return qubits.observables == "anticommuting" or qubits.pairs == 1
