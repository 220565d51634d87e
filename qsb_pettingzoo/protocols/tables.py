"""What all protocols have in common."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.game.bits import Bits, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.strategies.scripted import Scripted
from qsb_pettingzoo.support.refusals import BadValueError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tables = dict[str, NDArray[Any]]
MOST_ROWS = 64  # of one player, in print


class Protocol(Scripted):
    """A deterministic policy as tables; see `protocol`.

    `tables` is not a public interface, but its names and rows are part of a run folder's format.
    It has "fields" only if not all of them are listed.
    """

    def __init__(self, config: GameConfig, tables: Tables) -> None:
        super().__init__(config)
        self.tables = tables
        self._listed = {field.tobytes(): row for row, field in enumerate(tables.get("fields", []))}

    @staticmethod
    def ask(examiner: Examiner, fields: Bits) -> Tables:
        """The tables of a deterministic policy, with Alice's rows for these fields (F, N)."""
        raise NotImplementedError

    @property
    def questions(self) -> NDArray[np.int64] | None:
        """Bob's question (rows, cols) by gun, as a number; None in a game without a question."""
        return None

    @property
    def codebook(self) -> Bits | None:
        """Bob's shots (2**m, rows, cols) by message; None if the players share anything."""
        return None

    @property
    def messages(self) -> NDArray[np.int64] | None:
        """Alice's message (2**N,) for each field, in whose number bit i is cell i.

        With a question it is (2**k, 2**N), by question and field.
        None if the players share anything, or if only the fields of a fleet could be listed.
        """
        return None

    def plot(self) -> "Figure":
        """Draw on a new figure: up to 256 codewords, formulas for boxes, or one pair's directions.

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

    def _rows(self, fields: Bits) -> NDArray[np.int64]:
        """The place of each field (B, N) in Alice's tables."""
        if not self._listed:
            return from_bits(fields)
        try:
            return np.array([self._listed[field.tobytes()] for field in fields], np.int64)
        except KeyError:
            raise BadValueError(
                "this protocol knows only the fields that its own game deals"
            ) from None

    def _fields(self, rows: NDArray[Any]) -> Bits:
        """The fields (B, N) at some places in Alice's tables."""
        cells = self.config.layout.cells
        return np.asarray(self.tables["fields"][rows]) if self._listed else to_bits(rows, cells)


def listing(player: str, count: int, columns: dict[str, Any]) -> str:
    """A player's first rows of `count` under headings. A row of bits is written without spaces."""
    cells = [[name, *("".join(map(str, row)) for row in rows)] for name, rows in columns.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join([player, *lines, *[f"and {count - MOST_ROWS} more"] * (count > MOST_ROWS)])


def first_rows(*shape: int) -> tuple[NDArray[np.intp], ...]:
    """The indices of the rows of a table that are printed."""
    return np.unravel_index(np.arange(min(MOST_ROWS, math.prod(shape))), shape)
