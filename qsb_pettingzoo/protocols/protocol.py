"""A policy as the moves that `walk` finds, which is all that protocols have in common."""

from collections.abc import Callable
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Integers, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.seen import Seen
from qsb_pettingzoo.game.turns import ALICE, Turn
from qsb_pettingzoo.render.scene import NAMES
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.support.checks import BadValueError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = dict[str, Numbers]
_MOST_ROWS = 64  # No more of a player's moves are printed.


class Protocol(Scripted):
    """A deterministic policy as tables; see `protocol`.

    `tables` is not a public interface, but it is part of a run folder's format. Under a name such
    as "bob_0 1" it has the moves (R, I, width) of that player's turn, as in a `Branches`. It has
    "fields" only if not all of them are listed.
    """

    def __init__(self, config: GameConfig, tables: Tables) -> None:
        super().__init__(config)
        self.tables = tables
        self._listed = {field.tobytes(): row for row, field in enumerate(tables.get("fields", []))}

    @property
    def questions(self) -> Integers | None:
        """Bob's question (rows, cols) by gun, as a number; None unless the talk is a dialogue."""
        return None

    @property
    def codebook(self) -> Bits | None:
        """Bob's shots (2**m, rows, cols) by message; None if the players share anything."""
        return None

    @property
    def messages(self) -> Integers | None:
        """Alice's message (2**N,) for each field, in whose number bit i is cell i.

        With a question it is (2**k, 2**N), by question and field.
        None if the players share anything, if Alice has several turns, or if only the fields of a
        fleet could be listed.
        """
        return None

    def plot(self) -> "Figure":
        """Draw on a new figure: codewords, a talk, formulas for boxes, or one pair's directions.

        Raises:
            ValueError: The players share several pairs, or boxes with a large fleet; print it.
        """
        raise BadValueError(
            "only codewords, boxes on up to 20 cells and one qubit pair can be drawn; print this "
            "one instead"
        )

    def circuit(self, field: Any, gun: Any) -> Any:
        """Return one game as a Qiskit `QuantumCircuit`; needs the qiskit extra.

        Its registers `sent`, `received` and `shot` hold the bits. Noise and visibility are in it.

        Args:
            field: (rows, cols) or (N,) zeros and ones.
            gun: A cell number, or (row, col).

        Raises:
            ValueError: The game does not have one bit and one to three qubit pairs.
        """
        raise BadValueError("a circuit needs a game with one bit and 1 to 3 qubit pairs")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Show the tables in IPython and in notebooks."""
        printer.text(str(self))

    def _rows(self, fields: Bits) -> Integers:
        """The place of each field (B, N) in Alice's tables."""
        if not self._listed:
            return from_bits(fields)
        try:
            return np.array([self._listed[field.tobytes()] for field in fields], np.int64)
        except KeyError:
            raise BadValueError(
                "this protocol knows only the fields that its own game deals"
            ) from None

    def _table(self, turn: Turn) -> Numbers:
        return self.tables[f"{turn.agent} {turn.number}"]

    def _received(self, turn: Turn) -> list[int]:
        """The places in the history whose bits number the rows of a turn's table."""
        schedule = self.config.schedule
        spans = schedule.received(turn.agent, turn.index)
        return [place for span in spans for place in range(span.start, span.stop)]

    def _move(self, turn: Turn, seen: Seen) -> Numbers:
        received = from_bits(
            seen.observations[:, self.config.schedule.history][:, self._received(turn)]
        )
        inputs = self._rows(self._own(seen)) if turn.agent == ALICE else self._gun(seen)
        return np.asarray(self._table(turn)[received, inputs])

    def _listing(self, agent: str, headings: list[str], words: Callable[[Turn, Any], str]) -> str:
        """A player's first moves, with columns for the field or gun, what came and the move."""
        turns = self.config.schedule.turns_of(agent)
        tables = [self._table(turn) for turn in turns]
        inputs = tables[0].shape[1]
        situations = [
            (turn, received)
            for turn, table in zip(turns, tables, strict=True)
            for received in range(min(len(table), _MOST_ROWS))
        ]
        rows = [headings]
        for number, (turn, received) in islice(product(range(inputs), situations), _MOST_ROWS):
            own = digits(self._field(number)) if agent == ALICE else str(number)
            seen = digits(to_bits(received, len(self._received(turn))))
            rows.append([own, seen or "-", words(turn, self._table(turn)[received, number])])
        columns = [column for column in zip(*rows, strict=True) if {*column[1:]} != {"-"}]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        lines = [NAMES[agent], *("  ".join(row).rstrip() for row in zip(*padded, strict=True))]
        if (more := inputs * sum(map(len, tables)) - _MOST_ROWS) > 0:
            lines.append(f"and {more} more")
        return "\n".join(lines)

    def _field(self, row: int) -> Bits:
        """The field (N,) at one place in Alice's tables."""
        return self.tables["fields"][row] if self._listed else to_bits(row, self.config.cells)


def digits(bits: Bits) -> str:
    """Bits as text, the first bit first."""
    return "".join(map(str, bits))
