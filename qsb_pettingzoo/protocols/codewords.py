"""Protocols with nothing shared, shown by Bob's codewords (messages, rows, cols)."""

import math
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Integers, from_bits, to_bits
from qsb_pettingzoo.game.turns import ALICE
from qsb_pettingzoo.protocols.protocol import Protocol, digits
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CODEWORDS = 256
_MOST_LABELLED = 16
_LINE = 80
_COLOURS = np.array([(0.13, 0.31, 0.49), (0.96, 0.75, 0.33)])


class CodeProtocol(Protocol):
    """Alice sends one message, and Bob has a codeword for each."""

    @property
    def codebook(self) -> Bits:
        shots = self._table(self.config.schedule.turns[-1])
        return shots.reshape(-1, *self.config.layout.shape).copy()

    @property
    def messages(self) -> Integers | None:
        if self._listed:
            return None
        sent = from_bits(self._table(self.config.schedule.turns_of(ALICE)[0]))
        return sent[0] if len(sent) == 1 else sent

    def plot(self) -> "Figure":
        side = _side(self.codebook)
        figure = new_figure(side, side)
        draw_codewords(figure.subplots(), self.codebook, self.config.comms_size)
        return figure

    def __str__(self) -> str:
        return _as_text(self.codebook, self.config.comms_size)


class DialogueProtocol(CodeProtocol):
    """Bob asks first, and his questions are shown beside the codewords."""

    @property
    def questions(self) -> Integers:
        asked = self._table(self.config.schedule.turns[0])
        return from_bits(asked).reshape(self.config.layout.shape)

    def plot(self) -> "Figure":
        side = _side(self.codebook)
        figure = new_figure(side + 4, side)
        left, right = figure.subplots(1, 2, width_ratios=(4, side))
        _draw_questions(left, self.questions)
        draw_codewords(right, self.codebook, self.config.comms_size)
        return figure

    def __str__(self) -> str:
        width = len(str(self.questions.max()))
        grid = [" ".join(f"{question:>{width}}" for question in row) for row in self.questions]
        return "\n".join(["What Bob asks, by gun", "", *grid, "", super().__str__()])


def _as_text(codebook: Bits, bits: int) -> str:
    """The codewords side by side, each under its message, first bit first."""
    blocks = [
        [name, *map(" ".join, np.where(word, "#", "."))]
        for name, word in zip(_names(codebook, bits), codebook, strict=False)
    ]
    width = max(map(len, blocks[0])) + 3
    across = 2 ** int(math.log2(max(1, _LINE // width)))
    lines = [_title(len(blocks), bits, "#")]
    for first in range(0, len(blocks), across):
        rows = zip(*blocks[first : first + across], strict=True)
        lines += ["", *("".join(part.ljust(width) for part in row).rstrip() for row in rows)]
    return "\n".join(lines)


def _side(codebook: Bits) -> float:
    """The inches that a picture of the codewords takes."""
    return 4.5 if len(codebook) <= 16 else 10


def draw_codewords(axes: "Axes", codebook: Bits, bits: int) -> None:
    """Draw the codewords in a grid, each under its message."""
    names = _names(codebook, bits)
    _, rows, cols = codebook.shape
    across = min(len(names), 2 ** math.ceil(math.log2(len(names) * (rows + 1) / (cols + 1)) / 2))
    across = max(1, int(across))
    gap = max(rows, cols) / 3
    for number, name in enumerate(names):
        top, left = np.multiply(divmod(number, across), (rows + gap, cols + gap / 2))
        axes.pcolormesh(
            left + np.arange(cols + 1),
            top + np.arange(rows + 1),
            _COLOURS[codebook[number]],
            edgecolors="white",
            linewidth=(0.8 if len(names) <= 16 else 0.2) * (max(rows, cols) <= 16),
        )
        size = 9 if len(names) <= 16 else 5
        axes.text(left + cols / 2, top, name, ha="center", va="bottom", fontsize=size)
    _frame(axes, _title(len(names), bits, "yellow"))


def _draw_questions(axes: "Axes", questions: Integers) -> None:
    """Guns with the same question share a colour."""
    _, sets = np.unique(questions, return_inverse=True)
    colours = sets.reshape(questions.shape) % 12
    axes.pcolormesh(colours, cmap="Set3", vmin=0, vmax=12, edgecolors="white", linewidth=1)
    if max(questions.shape) <= _MOST_LABELLED:
        for (row, col), question in np.ndenumerate(questions):
            axes.text(col + 0.5, row + 0.5, str(question), ha="center", va="center", size=9)
    _frame(axes, "What Bob asks,\nby gun")


def _frame(axes: "Axes", title: str) -> None:
    axes.set_title(title, fontsize=11, pad=18)
    axes.set_aspect("equal")
    axes.invert_yaxis()
    axes.set_axis_off()


def _names(codebook: Bits, bits: int) -> list[str]:
    messages = to_bits(np.arange(min(len(codebook), MOST_CODEWORDS)), bits)
    return [digits(message) for message in messages]


def _title(shown: int, bits: int, mark: str) -> str:
    cut = f", the first {shown} of {2**bits}" if shown < 2**bits else ""
    return f"Where Bob fires ({mark}), by message{cut}"
