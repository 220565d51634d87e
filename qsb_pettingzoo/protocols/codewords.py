"""Protocols with nothing shared, shown as small grids of the field's shape.

Bob's *codewords* are his shots, by all that Alice said. A talk also gets a grid for each way in
which each turn can be reached on a clean channel.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qsb_pettingzoo.evaluation import tables, thresholds
from qsb_pettingzoo.evaluation.examiner import Examiner
from qsb_pettingzoo.evaluation.language import cell_information
from qsb_pettingzoo.game.arrays import Bits, Integers, Numbers, from_bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.game.policy import Policy
from qsb_pettingzoo.game.turns import ALICE, BOB
from qsb_pettingzoo.protocols.protocol import Protocol, digits
from qsb_pettingzoo.scenarios.field_set import listed_fields
from qsb_pettingzoo.support.checks import check_int
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CODEWORDS = 256
MOST_TALK_CELLS = 4096
_MOST_BEGINNINGS = 64  # No more ways to reach a turn are shown.
_SAMPLED_CELLS = 2**20  # in all fields, where they cannot be listed
_MOST_LABELLED = 16
_LINE = 80


class Grids(NamedTuple):
    """Grids (G, rows, cols) under one title, each with a name.

    Attributes:
        labels: What is written in each cell. A dot stands for nothing, and # for a shot.
        shades: Each cell's place from 0 to 1 on the colour map `colours`; NaN for a blank.
    """

    title: str
    names: list[str]
    labels: Numbers
    shades: Numbers
    colours: str


class CodeProtocol(Protocol):
    """The players only talk."""

    @property
    def questions(self) -> Integers | None:
        if len(self.config.speeches) != 2:
            return None
        return from_bits(self._table(self.config.turns[0])).reshape(self.config.shape)

    @property
    def codebook(self) -> Bits:
        return self._table(self.config.turns[-1]).reshape(-1, *self.config.shape).copy()

    @property
    def messages(self) -> Integers | None:
        if self._listed or self.config.talk:
            return None
        sent = from_bits(self._table(self.config.turns[-2]))
        return sent[0] if len(sent) == 1 else sent

    def plot(self) -> "Figure":
        if self.config.question_size:
            return talk_figure(self, self.config)
        side = 4.5 if len(self.codebook) <= 16 else 10
        figure = new_figure(side, side)
        draw_codewords(figure.subplots(), self.codebook, self.config.comms_size)
        return figure

    def __str__(self) -> str:
        turns = _turns(Examiner(self, self.config, 0)) if self.config.question_size else ()
        codewords = _codewords(self.codebook, self.config.comms_size, "#")
        return "\n\n".join(map(_as_text, [*turns, codewords]))


def talk_figure(policy: Policy, config: GameConfig) -> "Figure":
    """Draw a deterministic policy's talk turn by turn. If need be, Alice's fields are sampled.

    Raises:
        ValueError: The field has over `MOST_TALK_CELLS` cells.
    """
    check_int("for a picture of a talk, the cells", config.cells, 1, MOST_TALK_CELLS)
    rows, cols = config.shape
    examiner = Examiner(policy, config, 0)
    codebook = first_codewords(examiner, _MOST_BEGINNINGS)
    sections = [*_turns(examiner), _codewords(codebook, config.comms_size, "yellow")]
    counts = np.array([len(grids.names) for grids in sections])
    across = int(counts.max().clip(4, 8))
    heights = np.ceil(counts / across) * (0.3 + 1.4 * min(2, rows / cols))
    figure = new_figure(1.6 * across + 0.4, heights.sum() + 0.55 * len(sections))
    for axes, grids in zip(
        figure.subplots(len(sections), height_ratios=heights), sections, strict=True
    ):
        _draw(axes, grids, across)
    return figure


def first_codewords(examiner: Examiner, most: int) -> Bits:
    """Bob's shots (messages, rows, cols) for the first messages of a game with nothing shared."""
    config = examiner.config
    messages = np.arange(min(2**config.comms_size, most))
    (shots,) = tables.replies(examiner, np.arange(config.cells), messages)
    return np.reshape(shots.T, (-1, *config.shape))


def draw_codewords(axes: "Axes", codebook: Bits, bits: int) -> None:
    """Draw the codewords (messages, rows, cols) in a square, each under its message."""
    grids = _codewords(codebook, bits, "yellow")
    count, rows, cols = grids.shades.shape
    _draw(
        axes,
        grids,
        int(np.clip(2 ** np.ceil(np.log2(count * (rows + 1) / (cols + 1)) / 2), 1, count)),
    )


def _codewords(codebook: Bits, bits: int, mark: str) -> Grids:
    shown = codebook[:MOST_CODEWORDS]
    names = [digits(message) for message in to_bits(np.arange(len(shown)), bits)]
    title = f"Where Bob fires ({mark}), by message{_cut(len(shown), 2**bits)}"
    return Grids(title, names, np.where(shown, "#", "."), 0.15 + 0.75 * shown, "cividis")


def _turns(examiner: Examiner) -> Iterator[Grids]:
    """Follow the fields and guns through the talk, parting them by the moves that they lead to."""
    config = examiner.config
    cells = config.cells
    listed = listed_fields(config) if thresholds.exact_rows(config) else None
    fields, probs = listed or tables.some_fields(examiner, max(4096, _SAMPLED_CELLS // cells))
    inputs: dict[str, Numbers] = {ALICE: fields, BOB: np.arange(cells)}
    blank = np.zeros((config.schedule.history_size, 1), np.uint8)
    # Each beginning has a name, a history, and the rows of each player's inputs that lead to it.
    beginnings = [("after", blank, {ALICE: np.flatnonzero(probs), BOB: inputs[BOB]})]
    for played, (turn, span) in enumerate(
        zip(config.turns, config.schedule.channels, strict=False)
    ):
        shown = beginnings[:_MOST_BEGINNINGS]
        cut = _cut(len(shown), len(beginnings))
        values: Integers = np.full((len(shown), cells), -1)
        beginnings = []
        for grid, (name, history, rows) in zip(values, shown, strict=True):
            own = rows[turn.agent]
            moves = examiner.answers(played, inputs[turn.agent][own], history.repeat(len(own), 1))
            made, first, kinds = np.unique(from_bits(moves), return_index=True, return_inverse=True)
            if turn.agent == ALICE:
                grid[:] = np.rint(100 * cell_information(fields[own], kinds, probs[own]))
                grid[grid <= grid.max() / 50] = -1  # Such traces would only hide the rest.
            else:
                grid[own] = made[kinds]
            for kind, bits in enumerate(moves[first[: _MOST_BEGINNINGS + 1]]):
                longer = history.copy()
                longer[span.rows, 0] = bits
                word = digits(bits) if turn.agent == ALICE else f"q{made[kind]}"
                beginnings.append(
                    (f"{name} {word}", longer, rows | {turn.agent: own[kinds == kind]})
                )
        values = values.reshape(-1, *config.shape)
        if turn.agent == BOB:
            title, shades, colours = "What Bob asks, by gun", values % 12 / 11, "Set3"
        else:
            title = "What Alice tells of each cell alone, in % of a bit"
            title += "" if listed else " (sampled)"
            shades, colours = 0.15 + values / 200, "Greens"
        names = [name if played else "" for name, _, _ in shown]
        labels = np.where(values < 0, ".", values.astype(str))
        shades = np.where(values < 0, np.nan, shades)
        yield Grids(f"Turn {played + 1}. {title}{cut}", names, labels, shades, colours)


def _cut(shown: int, count: int) -> str:
    return f", the first {shown}" if shown < count else ""


def _as_text(grids: Grids) -> str:
    """The grids side by side, each under its name."""
    labels = np.strings.rjust(grids.labels, np.strings.str_len(grids.labels).max())
    blocks = [[name, *map(" ".join, grid)] for name, grid in zip(grids.names, labels, strict=True)]
    width = max(len(line) for block in blocks for line in block) + 3
    across = 2 ** int(math.log2(max(1, _LINE // width)))
    lines = [grids.title]
    for first in range(0, len(blocks), across):
        rows = zip(*blocks[first : first + across], strict=True)
        lines += ["", *("".join(part.ljust(width) for part in row).rstrip() for row in rows)]
    return "\n".join(lines).replace("\n\n\n", "\n\n")


def _draw(axes: "Axes", grids: Grids, across: int) -> None:
    count, rows, cols = grids.shades.shape
    side = max(rows, cols)
    gap = side / 3
    for number, name in enumerate(grids.names):
        top, left = np.multiply(divmod(number, across), (rows + gap, cols + gap / 2))
        mesh = axes.pcolormesh(
            left + np.arange(cols + 1),
            top + np.arange(rows + 1),
            grids.shades[number],
            cmap=grids.colours,
            clim=(0, 1),
            edgecolors="white",
            linewidth=(0.8 if count <= 16 else 0.2) * (side <= _MOST_LABELLED),
        )
        mesh.set_cmap(mesh.cmap.with_extremes(bad="0.93"))
        axes.text(
            left + cols / 2, top, name, ha="center", va="bottom", size=9 if across <= 8 else 5
        )
        for (row, col), label in np.ndenumerate(grids.labels[number]):
            if label.isdigit() and side <= _MOST_LABELLED:
                x, y = left + col + 0.5, top + row + 0.5
                axes.text(x, y, label, ha="center", va="center", size=min(10, 36 / side))
    axes.set_title(grids.title, fontsize=11, pad=18, loc="left")
    axes.set(aspect="equal", xlim=(0, across * (cols + gap / 2) - gap / 2))
    axes.invert_yaxis()
    axes.set_axis_off()
