"""A policy that looks every move up."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Observations
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.protocols import codewords
from qsb_pettingzoo.strategies.scripted import Scripted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = dict[str, NDArray[Any]]


class Protocol(Scripted):
    """A deterministic policy as tables; see `protocol`.

    Alice has a row for each field and run of outcomes, and Bob one for each message, gun and run.
    `tables` is not a public interface, but its names and rows are part of a run folder's format.
    """

    def __init__(self, config: GameConfig, tables: Tables) -> None:
        super().__init__(config)
        self.tables = tables
        self._listed = None
        if "fields" in tables:
            self._listed = {field.tobytes(): row for row, field in enumerate(tables["fields"])}

    @property
    def codebook(self) -> Bits | None:
        """Bob's shots (2**m, rows, cols) by message; None if the players share anything."""
        if self.config.shared:
            return None
        return self.tables["shots"].reshape(-1, *self.config.layout.shape).copy()

    @property
    def messages(self) -> NDArray[np.int64] | None:
        """Alice's message (2**N,) for each field, in whose number bit i is cell i.

        None if the players share anything, or if only the fields of a fleet could be listed.
        """
        return None if self.config.shared or self._listed else from_bits(self.tables["sent"])

    def plot(self) -> "Figure":
        """Draw up to 256 codewords on a new matplotlib figure; needs the plot extra.

        Raises:
            ValueError: The players share boxes or coins, so there are no codewords.
        """
        if (codebook := self.codebook) is None:
            raise ValueError("with boxes or coins there are no codewords to draw; print it instead")
        return codewords.as_figure(codebook, self.config.comms_size)

    def __str__(self) -> str:
        if (codebook := self.codebook) is not None:
            return codewords.as_text(codebook, self.config.comms_size)
        config, tables = self.config, self.tables
        cells, boxes = config.layout.cells, config.schedule.boxes
        fields = tables["fields"] if self._listed else to_bits(np.arange(2**cells), cells)
        field, hers = np.divmod(np.arange(len(tables["sent"])), 2**boxes)
        message, gun, his = np.indices((2**config.comms_size, cells, 2**boxes)).reshape(3, -1)
        alice = {"field": fields[field], "settings": tables["alice_settings"]}
        alice |= {"outcomes": to_bits(hers, boxes), "sends": tables["sent"]}
        bob: Tables = {"message": to_bits(message, config.comms_size), "gun": gun[:, None]}
        bob |= {"settings": tables["bob_settings"], "outcomes": to_bits(his, boxes)}
        bob["shoots"] = tables["shots"]
        return "\n".join(["Alice", *_listing(alice), "", "Bob", *_listing(bob)])

    def _move(self, turn: Turn, observations: Observations) -> NDArray[Any]:
        if turn.agent == ALICE:
            context = field_rows(self._part(observations, "field"), self._listed)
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


def field_rows(fields: Bits, listed: dict[bytes, int] | None) -> NDArray[np.int64]:
    """The place of each field (B, N) among the listed ones, or else among all."""
    if listed is None:
        return from_bits(fields)
    try:
        return np.array([listed[field.tobytes()] for field in fields], np.int64)
    except KeyError:
        raise ValueError("this protocol knows only the fields of its own game's fleet") from None


def _listing(columns: Tables, most: int = 64) -> list[str]:
    count = len(next(iter(columns.values())))
    cells = [
        [name, *((" " if name == "settings" else "").join(map(str, row)) for row in rows[:most])]
        for name, rows in columns.items()
    ]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return lines + [f"and {count - most} more rows"] * (count > most)
