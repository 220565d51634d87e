"""Bob's codewords (messages, rows, cols) as text and as a picture."""

import math
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo.game.bits import Bits, to_bits
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CODEWORDS = 256
_LINE = 80
_COLOURS = np.array([(0.13, 0.31, 0.49), (0.96, 0.75, 0.33)])


def as_text(codebook: Bits, bits: int) -> str:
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


def as_figure(codebook: Bits, bits: int) -> "Figure":
    """A new figure with the codewords."""
    side = 4.5 if len(codebook) <= 16 else 10
    picture = new_figure(side, side)
    draw_codewords(picture.subplots(), codebook, bits)
    return picture


def draw_codewords(axes: "Axes", codebook: Bits, bits: int) -> None:
    """Draw the codewords in a grid, each under its message."""
    names, (_, rows, cols) = _names(codebook, bits), codebook.shape
    across = min(len(names), 2 ** math.ceil(math.log2(len(names) * (rows + 1) / (cols + 1)) / 2))
    across, gap = max(1, int(across)), max(rows, cols) / 3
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
    axes.set_title(_title(len(names), bits, "yellow"), fontsize=11, pad=18)
    axes.set_aspect("equal")
    axes.invert_yaxis()
    axes.set_axis_off()


def _names(codebook: Bits, bits: int) -> list[str]:
    messages = to_bits(np.arange(min(len(codebook), MOST_CODEWORDS)), bits)
    return ["".join(map(str, message)) for message in messages]


def _title(shown: int, bits: int, mark: str) -> str:
    cut = f", the first {shown} of {2**bits}" * (shown < 2**bits)
    return f"Where Bob fires ({mark}), by message{cut}"
