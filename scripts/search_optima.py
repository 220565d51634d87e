"""Find measurements that meet the quantum ceiling, and add them to measurements.npz.

Usage: python -m scripts.search_optima    (seeded; about a minute on one core)

Here Alice's measurements are matrices (fields, messages, d, d), and Bob's observables are matrices
(cells, messages, d, d). An observable is +1 for a shot of 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import qsb_pettingzoo as qsb
from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.born import Born
from qsb_pettingzoo.game.channel import through_channel
from qsb_pettingzoo.theory.classical.codes import signs
from qsb_pettingzoo.theory.quantum import frames
from qsb_pettingzoo.theory.quantum.ceilings import quantum_bound
from scripts.search_measurements import DATA

Matrices = NDArray[Any]

# Cells, bits, pairs and noise. With two bits the ceiling shrinks just as a single bit does, so
# what meets it under one noise meets it under all.
SEARCHED = (3, 2, 2, 0.1), (5, 2, 3, 0.1), (5, 3, 3, 0.0)
# For some cells and bits, free starts fail, so the search starts with the symmetry of a linear
# code. Each message names a codeword: the cells on which Bob inverts his shot.
CODEWORDS = {(5, 3): np.array([0, 0b00011, 0b01100, 0b01111, 0b10101, 0b10110, 0b11001, 0b11010])}
STARTS = 200
ROUNDS = 1000
MEETS = 1e-11


def matrix_function(matrices: Matrices, function: Any) -> Matrices:
    """Apply a function to the eigenvalues of Hermitian matrices (..., d, d)."""
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors * function(values)[..., None, :]) @ vectors.conj().mT)


def one_bit_fewer(cells: int) -> tuple[Matrices, Matrices]:
    """The closed form for N cells, N − 1 bits and N − 1 pairs, which wins ½ + ½ √((N − 1) / N).

    The fields of even parity label one basis, and those of odd parity another. The hypercube's
    signed adjacency matrix, over √N, turns one into the other. Alice measures in the basis of her
    field's parity, and sends where the outcome differs from her field.
    """
    fields = np.arange(2**cells)
    adjacency = np.zeros((len(fields), len(fields)))
    for cell in range(cells):
        adjacency[fields, fields ^ 1 << cell] = (-1.0) ** np.bitwise_count(fields % 2**cell)
    odd = np.bitwise_count(fields) % 2 == 1
    vectors = np.where(odd[:, None], adjacency / np.sqrt(cells), np.eye(len(fields)))[:, ~odd]
    projectors = vectors[:, :, None] * vectors[:, None, :]
    # The differences have even parity, so the last of them need not be sent.
    messages = np.arange(2 ** (cells - 1))
    differences = messages + len(messages) * odd[messages]
    # Bob measures the sum of his cell's two observables, and undoes the difference there.
    sums = np.tensordot(signs(fields, cells).T, projectors, 1)
    flips = -signs(differences, cells).T
    bob = flips[:, :, None, None] * matrix_function(sums, np.sign)[:, None]
    return projectors[fields[:, None] ^ differences], bob


def see_saw(
    cells: int, bits: int, pairs: int, noise: float, rng: np.random.Generator
) -> tuple[float, Matrices, Matrices]:
    """Climb from a random start, over all POVMs for Alice, and return the win rate too."""
    size = 2**pairs
    fields = signs(np.arange(2**cells), cells)
    channel = through_channel(np.eye(2**bits), noise)
    start = rng.normal(size=(cells, 2**bits, size, size, 2)) @ [1, 1j]
    bob = matrix_function(start + start.conj().mT, np.sign)
    # Each effect is kept as K K†, with twice the rank that a projective measurement would need.
    factors = rng.normal(size=(len(fields), 2**bits, size, 2 * size // 2**bits, 2)) @ [1, 1j]
    if (cells, bits) in CODEWORDS:
        words = CODEWORDS[cells, bits]
        bob = -signs(words, cells).T[:, :, None, None] * bob[:, :1]
        factors = factors[np.arange(len(fields))[:, None] ^ words, 0]
    rate = 0.0
    for _ in range(ROUNDS):
        worth = np.tensordot(fields, np.tensordot(channel, bob, (1, 1)), (1, 1))
        worth += cells * np.eye(size)  # The step needs positive matrices.
        factors = worth @ factors
        total = (factors @ factors.conj().mT).sum(axis=1, keepdims=True)
        factors = matrix_function(total, lambda values: values**-0.5) @ factors
        alice = factors @ factors.conj().mT
        evidence = np.einsum("sr,gsij->grij", channel, np.tensordot(fields.T, alice, 1))
        bob = matrix_function(evidence, np.sign)
        before = rate
        rate = 0.5 + np.vdot(evidence, bob).real / (2 * cells * len(fields) * size)
        if abs(rate - before) < 1e-15:
            break
    return rate, alice, bob


def meeting_the_ceiling(
    cells: int, bits: int, pairs: int, noise: float
) -> tuple[Matrices, Matrices]:
    """The first result of the see-saw that meets the ceiling. Such a POVM is projective."""
    ceiling = quantum_bound(qsb.GameLayout(1, bits, 0.5, noise, field_width=cells)) or 1.0
    rng = np.random.default_rng(0)
    for start in range(STARTS):
        rate, alice, bob = see_saw(cells, bits, pairs, noise, rng)
        print(
            f"{cells} → {bits}, start {start}: {ceiling - rate:.1e} under the ceiling", flush=True
        )
        if ceiling - rate < MEETS:
            return alice, bob
    raise RuntimeError(f"no start met the ceiling of {cells} → {bits}")


def as_actions(alice: Matrices, bob: Matrices) -> dict[str, Floats]:
    """The tables of a `Tabled` block by name, in which Alice measures one bit at a time."""
    cells, messages, size, _ = bob.shape
    bits, pairs = messages.bit_length() - 1, size.bit_length() - 1
    turns = []
    for bit in range(bits):
        # The axes are the later bits, this bit and the earlier ones.
        by_bit = alice.reshape(len(alice), -1, 2, 2**bit, size, size).sum(axis=1)
        turns.append(by_bit[:, 1] - by_bit[:, 0])
    born = Born(qsb.SharedQubits(pairs, "all"))
    tables = {"alice": np.concatenate(turns, axis=1), "bob": bob}
    return {
        f"{player} {cells} {bits} {pairs}": born.coefficients(table).round(12)
        for player, table in tables.items()
    }


def main() -> None:
    arrays = dict(frames.stored())
    for cells in (4, 5):  # Six cells would need five pairs, and three are among the searched.
        arrays |= as_actions(*one_bit_fewer(cells))
    for game in SEARCHED:
        arrays |= as_actions(*meeting_the_ceiling(*game))
    np.savez_compressed(DATA, allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
