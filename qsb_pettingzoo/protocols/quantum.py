"""Protocols whose moves are measurements."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation.budgets import table_chunks
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import Bits, to_bits
from qsb_pettingzoo.game.fields import chosen_field, chosen_gun
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.sharing import Qubits
from qsb_pettingzoo.game.turns import Turn
from qsb_pettingzoo.protocols.bloch import bloch_figure
from qsb_pettingzoo.protocols.circuit import MAX_PAIRS, as_circuit
from qsb_pettingzoo.protocols.tables import Protocol, Tables, first_rows, listing
from qsb_pettingzoo.render.operators import describe_action
from qsb_pettingzoo.strategies.measurements import looked_up

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class QubitProtocol(Protocol):
    """Holds "alice" and "bob", the tables of actions that `looked_up` takes."""

    @staticmethod
    def ask(examiner: Examiner, fields: Bits) -> Tables:
        config, qubits = examiner.config, cast(Qubits, examiner.config.sharing)
        guns, messages = np.arange(config.layout.cells), np.arange(2**config.comms_size)
        alice = np.empty((len(fields), len(messages) - 1, config.born.size), np.float32)
        for rows in table_chunks(len(fields), config):
            alice[rows] = qubits.alice_actions(examiner, fields[rows])
        bob = qubits.bob_actions(examiner, guns, messages)
        return {"alice": alice, "bob": bob.astype(np.float32)}

    def plot(self) -> "Figure":
        born = self.config.born
        if born.qubits.pairs > 1:
            return super().plot()
        return bloch_figure(born.effects(self.tables["alice"]), born.effects(self.tables["bob"]))

    def circuit(self, field: Any, gun: Any) -> Any:
        config, shape = self.config, self.config.layout.shape
        if config.comms_size > 1 or config.born.qubits.pairs > MAX_PAIRS:
            return super().circuit(field, gun)
        (row,) = self._rows(chosen_field(field, shape).reshape(1, -1))
        cell = np.ravel_multi_index(chosen_gun(gun, shape), shape)
        return as_circuit(self.tables["alice"][row, 0], self.tables["bob"][cell], config)

    def __str__(self) -> str:
        born, alice, bob = self.config.born, self.tables["alice"], self.tables["bob"]
        field, place = first_rows(*alice.shape[:2])
        gun, message = first_rows(*bob.shape[:2])
        hers: dict[str, Any] = {"field": self._fields(field)}
        if self.config.comms_size > 1:  # place + 1 is a 1 in front of the earlier bits
            hers["sent"] = [f"{number + 1:b}"[:0:-1] or "-" for number in place]
        hers["measures"] = [describe_action(action, born) for action in alice[field, place]]
        his = {"gun": gun[:, None], "message": to_bits(message, self.config.comms_size)}
        words = [describe_action(action, born) for action in bob[gun, message]]
        replies = {"measures the transpose (Y → −Y) of": words}
        counts = alice[..., 0].size, bob[..., 0].size
        return f"{listing('Alice', counts[0], hers)}\n\n{listing('Bob', counts[1], his | replies)}"

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        tables = self.tables["alice"], self.tables["bob"]
        return looked_up(*tables, observations, self.config, self._rows)
