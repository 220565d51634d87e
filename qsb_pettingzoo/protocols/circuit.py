"""One game as a Qiskit circuit."""

import math
from typing import Any

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.support.extras import require_extra

MAX_PAIRS = 3


def as_circuit(alice: Floats, bob: Floats, config: GameConfig) -> Any:
    """The circuit for Alice's action (A,), and Bob's (2, A) by the bit that he receives.

    Each move is copied to a qubit of its own and Bob's is controlled by the message's, so that all
    measuring comes last. The statistics are the same.
    """
    require_extra("qiskit", "qiskit")
    from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

    born = config.born
    pairs = config.born.qubits.pairs
    hers = QuantumRegister(pairs, "alice")
    his = QuantumRegister(pairs, "bob")
    moves = QuantumRegister(3, "moves")
    circuit = QuantumCircuit(hers, his, moves)
    sent, received, shot = moves
    circuit.h(hers)
    circuit.cx(hers, his)
    if (visibility := born.qubits.visibility) < 1:
        # Bob's halves are swapped for those of other pairs, which to the players is white noise.
        noise = QuantumRegister(2 * pairs + 1, "noise")
        circuit.add_register(noise)
        switch, *spare = noise
        circuit.h(spare[:pairs])
        circuit.cx(spare[:pairs], spare[pairs:])
        circuit.ry(_angle(1 - visibility), switch)
        circuit.cswap([switch] * pairs, his, spare[:pairs])
    circuit.unitary(_copy(born.projectors(alice)), [*hers[::-1], sent], label="Alice")
    if config.channel_noise:
        circuit.ry(_angle(config.channel_noise), received)
    circuit.cx(sent, received)
    on_zero, on_one = (_copy(projector.T) for projector in born.projectors(bob))
    by_message = np.kron(np.diag([1, 0]), on_zero) + np.kron(np.diag([0, 1]), on_one)
    circuit.unitary(by_message, [*his[::-1], shot, received], label="Bob")
    for name, qubit in zip(("sent", "received", "shot"), moves, strict=True):
        register = ClassicalRegister(1, name)
        circuit.add_register(register)
        circuit.measure(qubit, register)
    return circuit


def _copy(projector: Any) -> Any:
    """The unitary that flips one more qubit, the most significant, just within the projector."""
    rest = np.eye(len(projector)) - projector
    return np.block([[rest, projector], [projector, rest]])


def _angle(chance: float) -> float:
    return 2 * math.asin(math.sqrt(chance))
