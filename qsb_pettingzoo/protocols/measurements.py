"""A protocol with qubits, as a list, on the Bloch sphere and as a Qiskit circuit."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_pettingzoo.game.arrays import Floats, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.fields import chosen_field, chosen_gun
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.protocols.protocol import Protocol, digits
from qsb_pettingzoo.render.labels import describe_action
from qsb_pettingzoo.support.checks import require_extra
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_POINTS = 2048
_MOST_ARROWS = 32
_COLOUR = "#1f4fb0"
MAX_PAIRS = 3


class QubitProtocol(Protocol):
    """The tables hold operators."""

    def actions(self, agent: str) -> Floats:
        """Bob's (N, 2**m, A), or Alice's (F, 2**m − 1, A) as `Born.message_effects` takes them."""
        turns = self.config.schedule.turns_of(agent)
        return np.concatenate([self._table(turn) for turn in turns]).swapaxes(0, 1)

    def plot(self) -> "Figure":
        born = self.config.born
        if born.qubits.pairs > 1:
            return super().plot()
        return bloch_figure(born.effects(self.actions(ALICE)), born.effects(self.actions(BOB)))

    def circuit(self, field: Any, gun: Any) -> Any:
        config = self.config
        shape = config.shape
        if config.comms_size > 1 or config.born.qubits.pairs > MAX_PAIRS:
            return super().circuit(field, gun)
        (row,) = self._rows(chosen_field(field, shape).reshape(1, -1))
        cell = np.ravel_multi_index(chosen_gun(gun, shape), shape)
        return as_circuit(self.actions(ALICE)[row, 0], self.actions(BOB)[cell], config)

    def __str__(self) -> str:
        def words(turn: Turn, action: Floats) -> str:
            return describe_action(action, self.config.born)

        hers = self._listing(ALICE, ["field", "sent", "measures"], words)
        his = self._listing(BOB, ["gun", "message", "measures the transpose (Y → −Y) of"], words)
        return f"{hers}\n\n{his}"


def bloch_figure(alice: Floats, bob: Floats) -> "Figure":
    """Draw the directions of the outcome 1, from effects (fields, ·, 4) and (guns, messages, 4)."""
    figure = new_figure(9.4, 4.9)
    hers, his = (_sphere(figure.add_subplot(1, 2, place, projection="3d")) for place in (1, 2))
    points = 2 * alice[alice[..., 0] == 0.5][:, 1:]
    shown = np.random.default_rng(0).permutation(points)[:_MOST_POINTS]
    hers.scatter(*shown.T, s=40 if len(shown) <= 64 else 5, color=_COLOUR, linewidths=0)
    hers.set_title(f"Alice, by field\n{_share(alice)}", fontsize=11)

    bits = bob.shape[1].bit_length() - 1
    arrows = np.argwhere(bob[..., 0] == 0.5)
    opposite = bits == 1 and np.allclose(bob[:, 0, 1:], -bob[:, 1, 1:], atol=0.1)
    if opposite:
        arrows = arrows[arrows[:, 1] == 1]
    for gun, message in arrows[:_MOST_ARROWS]:
        tip = 2 * bob[gun, message, 1:]
        his.quiver(0, 0, 0, *tip, color=_COLOUR, arrow_length_ratio=0.1, linewidth=1.2)
        name = str(gun) if opposite else f"{gun}:{digits(to_bits(message, bits))}"
        his.text(*1.12 * tip, name, ha="center", va="center", fontsize=9, color=_COLOUR)
    by = "gun, on a 1; on a 0 about the opposite" if opposite else "gun:message"
    cut = f" (the first {_MOST_ARROWS})" if len(arrows) > _MOST_ARROWS else ""
    his.set_title(f"Bob, by {by}{cut}\n{_share(bob)}, with Y reversed", fontsize=11)
    return figure


def _share(effects: Floats) -> str:
    measured = effects[..., 0] == 0.5
    return f"{measured.sum():,} of {measured.size:,} moves measure the qubit"


def _sphere(axes: Any) -> Any:
    turn = np.linspace(0, 2 * np.pi, 100)
    around, down = np.meshgrid(turn[::3], turn[:51:3])
    surface = np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)
    axes.plot_surface(*surface, color="0.6", alpha=0.07, linewidth=0, shade=False)
    for axis, name in enumerate("XYZ"):
        axes.plot(*np.roll([0 * turn, np.cos(turn), np.sin(turn)], axis, 0), color="0.75", lw=0.6)
        axes.plot(*np.outer(np.eye(3)[axis], (-1, 1)), color="0.6", lw=0.6)
        axes.text(*1.3 * np.eye(3)[axis], name, ha="center", va="center", color="0.35")
    axes.set(xlim=(-1, 1), ylim=(-1, 1), zlim=(-1, 1))
    axes.set_box_aspect((1, 1, 1), zoom=1.35)
    axes.set_axis_off()
    return axes


def as_circuit(alice: Floats, bob: Floats, config: GameConfig) -> Any:
    """The circuit for Alice's action (A,), and Bob's (2, A) by the bit that he receives.

    Each move is copied to a qubit of its own and Bob's is controlled by the message's, so that all
    measuring comes last. The statistics are the same.
    """
    require_extra("qiskit", "qiskit")
    from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister

    born = config.born
    pairs = born.qubits.pairs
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


def _angle(prob: float) -> float:
    return 2 * math.asin(math.sqrt(prob))
