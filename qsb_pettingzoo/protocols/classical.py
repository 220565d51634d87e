"""Protocols whose moves are bits."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.protocols import codewords
from qsb_pettingzoo.protocols.boxes import Formulas
from qsb_pettingzoo.protocols.tables import MOST_ROWS, Protocol, Tables, first_rows, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BitProtocol(Protocol):
    """Alice has a row for each field and run of outcomes; Bob for each message, gun and run."""

    @staticmethod
    def ask(examiner: Examiner, fields: Bits) -> Tables:
        config, schedule = examiner.config, examiner.config.schedule
        bits, boxes = config.comms_size, schedule.boxes
        field, hers = np.indices((len(fields), 2**boxes)).reshape(2, -1)
        sent, her_settings = examiner.answers(
            schedule.turns_of(ALICE), field=fields[field], outcomes=to_bits(hers, boxes)
        )
        message, gun, his = np.indices((2**bits, config.layout.cells, 2**boxes)).reshape(3, -1)
        shots, his_settings = examiner.answers(
            schedule.turns_of(BOB),
            gun=gun,
            comm=to_bits(message, bits),
            outcomes=to_bits(his, boxes),
        )
        settings = {"alice_settings": her_settings, "bob_settings": his_settings}
        return {"sent": sent, "shots": shots} | settings

    @property
    def codebook(self) -> Bits | None:
        if self.config.shared:
            return None
        return self.tables["shots"].reshape(-1, *self.config.layout.shape).copy()

    @property
    def messages(self) -> NDArray[np.int64] | None:
        return None if self.config.shared or self._listed else from_bits(self.tables["sent"])

    def plot(self) -> "Figure":
        if (codebook := self.codebook) is None:
            return (
                super().plot() if self._listed else Formulas.of(self.config, self.tables).figure()
            )
        return codewords.as_figure(codebook, self.config.comms_size)

    def __str__(self) -> str:
        config, bits, boxes = self.config, self.config.comms_size, self.config.schedule.boxes
        if (codebook := self.codebook) is not None:
            return codewords.as_text(codebook, bits)
        if not self._listed:  # a formula needs every field
            return str(Formulas.of(config, self.tables))
        first = {name: table[:MOST_ROWS] for name, table in self.tables.items()}
        sent, shots = len(self.tables["sent"]), len(self.tables["shots"])
        field, hers = first_rows(sent >> boxes, 2**boxes)
        message, gun, his = first_rows(2**bits, config.layout.cells, 2**boxes)
        alice = {"field": self._fields(field), "settings": first["alice_settings"]}
        alice |= {"outcomes": to_bits(hers, boxes), "sends": first["sent"]}
        bob = {"message": to_bits(message, bits), "gun": gun[:, None]}
        bob |= {"settings": first["bob_settings"], "outcomes": to_bits(his, boxes)}
        bob["shoots"] = first["shots"]
        return f"{listing('Alice', sent, alice)}\n\n{listing('Bob', shots, bob)}"

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        if turn.agent == ALICE:
            context = self._rows(self._part(observations, "field"))
        else:
            message = from_bits(self._part(observations, "comm"))
            context = message * self.config.layout.cells + self._gun(observations)
        # Outcomes still to come are 0 in an observation, and no earlier move depends on them.
        schedule = self.config.schedule
        rows = context << schedule.boxes | from_bits(self._part(observations, "outcomes"))
        if turn.kind != "measure":
            return self.tables["sent" if turn.agent == ALICE else "shots"].take(rows, axis=0)
        settings = self.tables["alice_settings" if turn.agent == ALICE else "bob_settings"]
        return to_bits(settings[rows][:, turn.boxes], schedule.setting_bits).reshape(len(rows), -1)
