"""The game with qubits as a textbook would simulate it. It shares no code with the package."""

import itertools
from functools import reduce

import numpy as np

PAULI = {
    "I": np.array([[1, 0], [0, 1]]),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.array([[1, 0], [0, -1]]),
}


def operators(pairs, observables):
    names = ["".join(name) for name in itertools.product("IXYZ", repeat=pairs)]
    if observables == "anticommuting":
        names = ["I" * pairs]
        for j in range(pairs):
            names += ["Z" * j + letter + "I" * (pairs - j - 1) for letter in "XY"]
        names.append("Z" * pairs)
    return [reduce(np.kron, [PAULI[letter] for letter in name]) for name in names]


def projector(action, basis):
    values, vectors = np.linalg.eigh(
        sum(z * matrix for z, matrix in zip(action, basis, strict=True))
    )
    positive = vectors[:, values > 1e-6 * np.linalg.norm(action)]
    return positive @ positive.conj().T


def observation(cells, bits, field=(), gun=None, comm=(), turn=0):
    row = np.zeros(2 * cells + 2 * bits + 2, np.float32)
    row[: len(field)] = field
    row[2 * cells : 2 * cells + len(comm)] = comm
    if gun is not None:
        row[cells + gun] = 1
    row[2 * cells + bits + (gun is not None)] = row[2 * cells + bits + 2 + turn] = 1
    return row[None]


def firing(policy, field, gun, bits, noise, pairs, observables, visibility):
    """The probability that Bob fires, from the state vectors of both players' qubits."""
    basis, size, cells = operators(pairs, observables), 2**pairs, len(field)
    one = np.eye(size)
    # White noise is an even mixture of the basis states.
    mixture = [(visibility, one.ravel() / np.sqrt(size))]
    mixture += [((1 - visibility) / size**2, state) for state in np.eye(size**2)]
    weights, start = np.array([w for w, _ in mixture]), np.array([s for _, s in mixture]).T
    total = 0.0
    for sent in itertools.product((0, 1), repeat=bits):
        states = start
        for turn, bit in enumerate(sent):
            hers = projector(
                policy(observation(cells, bits, field, None, sent[:turn], turn))[0], basis
            )
            states = np.kron(hers if bit else one - hers, one) @ states
        for received in itertools.product((0, 1), repeat=bits):
            flips = sum(a != b for a, b in zip(sent, received, strict=True))
            action = policy(observation(cells, bits, gun=gun, comm=received))[0]
            fired = np.kron(one, projector(action, [matrix.T for matrix in basis])) @ states
            prob = weights @ (np.abs(fired) ** 2).sum(axis=0)
            total += noise**flips * (1 - noise) ** (bits - flips) * prob
    return total


def wins(policy, cells, p, *rest):
    """The probability of each field, and the probability of winning by field and gun."""
    fields = list(itertools.product((0, 1), repeat=cells))
    fires = np.array(
        [[firing(policy, field, gun, *rest) for gun in range(cells)] for field in fields]
    )
    return np.where(fields, p, 1 - p).prod(axis=1), np.where(fields, fires, 1 - fires)
