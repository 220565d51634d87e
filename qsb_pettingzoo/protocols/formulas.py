"""A protocol with boxes or coins, as formulas in text and in a picture."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo.game.arrays import Bits, Integers, to_bits
from qsb_pettingzoo.game.turns import ALICE, BOB, Turn
from qsb_pettingzoo.protocols.protocol import Protocol, digits
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEY = "x: cell, m: message bit, s and a: Alice's setting and outcome, t and b: Bob's"
_WRAP = 90
_MOST_TERMS = 4  # of a part that is written out


class BoxProtocol(Protocol):
    """A formula needs every field, so with a list of fields the moves are listed instead."""

    def __str__(self) -> str:
        if self._listed:
            hers = self._listing(ALICE, ["field", "has seen", "plays"], _in_words)
            his = self._listing(BOB, ["gun", "has seen", "plays"], _in_words)
            return f"{hers}\n\n{his}"
        guns = [
            f"gun {gun}: {'; '.join(self._formulas(BOB, gun))}" for gun in range(self.config.cells)
        ]
        return "\n".join([_KEY, "", "Alice", *self._formulas(ALICE), "", "Bob", *guns])

    def plot(self) -> "Figure":
        """Alice's lines above the field, with Bob's in each cell. Cells alike share a colour."""
        if self._listed:
            return super().plot()
        rows, cols = self.config.shape
        wrap = max(18, _WRAP // cols - 4)
        hers = _wrapped(self._formulas(ALICE), _WRAP)
        his = [_wrapped(self._formulas(BOB, gun), wrap) for gun in range(rows * cols)]
        top = 0.2 * hers.count("\n") + 0.3
        bottom = rows * (0.17 * max(text.count("\n") for text in his) + 0.55)
        figure = new_figure(max(7, 1.4 * cols), top + bottom + 1.1)
        above, below = figure.subplots(2, height_ratios=(top, bottom))
        above.text(0, 1, hers, va="top", fontsize=9.5, linespacing=1.4)
        _, kinds = np.unique(his, return_inverse=True)
        colours = kinds.reshape(rows, cols) % 12
        below.pcolormesh(colours, cmap="Set3", vmin=0, vmax=12, edgecolors="white", linewidth=2)
        for gun, text in enumerate(his):
            row, col = divmod(gun, cols)
            below.text(col + 0.5, row + 0.5, f"gun {gun}\n{text}", ha="center", va="center", size=9)
        below.invert_yaxis()
        for axes, title in ((above, "Alice"), (below, "Bob, by gun")):
            axes.set_title(title, loc="left", fontsize=11, weight="bold")
            axes.set_axis_off()
        figure.supxlabel(_KEY, fontsize=8.5)
        return figure

    def _formulas(self, agent: str, gun: int = 0) -> list[str]:
        """A line of "name = formula" for each bit that Alice chooses, or that Bob does at a gun."""
        schedule = self.config.schedule
        setting, outcome = "sa" if agent == ALICE else "tb"
        settings = _names(setting, schedule.boxes)
        if schedule.setting_bits > 1:
            settings = [f"{box}[{bit}]" for box in settings for bit in range(schedule.setting_bits)]
        history = [
            *_names("m", self.config.comms_size),
            *settings,
            *_names(outcome, schedule.boxes),
        ]
        cells = _names("x", self.config.cells) if agent == ALICE else []
        lines = []
        for turn in schedule.turns_of(agent):
            moves = self._table(turn) if agent == ALICE else self._table(turn)[:, gun]
            variables = cells + [history[place] for place in self._received(turn)]
            for bit, name in enumerate(history[turn.move.rows] if turn.move else ["shot"]):
                lines.append(f"{name} = {formula(moves[..., bit].ravel(), variables)}")
        return lines


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{number}" for number in range(count)]


def _in_words(turn: Turn, move: Bits) -> str:
    return f"{turn.kind} {digits(move)}"


def _wrapped(lines: list[str], width: int) -> str:
    return "\n".join(textwrap.fill(line, width, subsequent_indent="      ") for line in lines)


def formula(table: Bits, names: Sequence[str]) -> str:
    """A formula for the table (2**V,), in whose row number bit i is the variable `names[i]`.

    Parts with no variable in common are XORed. Each is a variable, a majority or another threshold,
    a few products, or else f(its variables).
    """
    terms = np.flatnonzero(_normal_form(table))
    parts = []
    constant = int(table[0])
    for mask in _independent_sets(terms):
        used = [place for place in range(len(names)) if mask >> place & 1]
        # With the other variables at 0, the other parts are 0.
        own = table[to_bits(np.arange(2 ** len(used)), len(used)) @ 2 ** np.array(used)] ^ table[0]
        text, flipped = _part(own, [names[place] for place in used])
        parts.append(text)
        constant ^= flipped
    if constant:
        parts.append("1")
    return " ⊕ ".join(parts) or "0"


def _normal_form(table: Bits) -> Bits:
    """The coefficient (2**V,) of each product of variables, by Möbius's transform."""
    terms = table.copy()
    for place in range(len(table).bit_length() - 1):
        halves = terms.reshape(-1, 2, 2**place)
        halves[:, 1] ^= halves[:, 0]
    return terms


def _independent_sets(terms: Integers) -> list[int]:
    """The smallest sets of variables, as bit masks, that no product crosses."""
    masks = []
    left = int(np.bitwise_or.reduce(terms))
    while left:
        mask = left & -left
        while (wider := int(np.bitwise_or.reduce(terms[terms & mask > 0]))) != mask:
            mask = wider
        masks.append(mask)
        left &= ~mask
    return masks


def _part(table: Bits, names: list[str]) -> tuple[str, int]:
    """Words for a table that is 0 in its first row, and 1 if they give its opposite."""
    terms = np.flatnonzero(_normal_form(table))
    inputs = to_bits(np.arange(len(table)), len(names))
    if len(names) > 2 and len(terms) > 1 and (found := _threshold(table, inputs, names)):
        return found
    if len(terms) > _MOST_TERMS:
        return f"f({', '.join(names)})", 0
    return " ⊕ ".join("·".join(np.compress(inputs[term], names)) for term in terms), 0


def _threshold(table: Bits, inputs: Bits, names: list[str]) -> tuple[str, int] | None:
    """The table or its opposite as "at least k of these hold", with the fewest negations."""
    against = inputs[table > 0].mean(axis=0) < 0.5
    flipped = int(against.mean() > 0.5)
    against = against ^ bool(flipped)
    table = table ^ np.uint8(flipped)
    votes = (inputs ^ against).sum(axis=1)
    needed = votes[table > 0].min()
    if not np.array_equal(votes >= needed, table):
        return None
    listed = ", ".join(
        f"¬{name}" if sign else name for sign, name in zip(against, names, strict=True)
    )
    is_majority = 2 * needed == len(names) + 1
    return f"maj({listed})" if is_majority else f"atleast({needed}; {listed})", flipped
