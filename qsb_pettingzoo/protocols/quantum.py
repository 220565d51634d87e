"""Protocols whose moves are measurements."""

from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.game.fields import chosen_field, chosen_gun
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.protocols.bloch import bloch_figure
from qsb_pettingzoo.protocols.circuit import MAX_PAIRS, as_circuit
from qsb_pettingzoo.protocols.tables import Protocol
from qsb_pettingzoo.render.operators import describe_action

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        shape = self.config.layout.shape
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
