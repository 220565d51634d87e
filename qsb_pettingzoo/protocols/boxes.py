"""A protocol with boxes or coins, as formulas in text and in a picture."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from qsb_pettingzoo.game.bits import Bits, to_bits
from qsb_pettingzoo.game.config import GameConfig
from qsb_pettingzoo.protocols.formulas import formula
from qsb_pettingzoo.protocols.tables import Tables
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KEY = "x: cell, m: message bit, s and a: Alice's setting and outcome, t and b: Bob's"
_WRAP = 90


@dataclass(frozen=True)
class Formulas:
    """Alice's moves, and Bob's for each gun, as lines of "name = formula"."""

    shape: tuple[int, int]
    alice: list[str]
    bob: list[list[str]]

    @classmethod
    def of(cls, config: GameConfig, tables: Tables) -> "Formulas":
        """Read the tables of a protocol that lists every field."""
        cells, bits, boxes = config.layout.cells, config.comms_size, config.schedule.boxes
        hers, his = _names("x", cells) + _names("a", boxes), _names("m", bits) + _names("b", boxes)

        def lines(moves: dict[str, Bits], names: list[str]) -> list[str]:
            """Each move is (·, 2**K) by the player's outcomes, which become the last variables."""
            return [f"{name} = {formula(move.T.ravel(), names)}" for name, move in moves.items()]

        alice = _settings("s", tables["alice_settings"].reshape(-1, 2**boxes, boxes), config)
        sent = tables["sent"].reshape(-1, 2**boxes, bits)
        alice |= {name: sent[..., bit] for bit, name in enumerate(_names("m", bits))}
        settings = tables["bob_settings"].reshape(-1, cells, 2**boxes, boxes)
        shots = tables["shots"].reshape(-1, cells, 2**boxes)
        bob = [
            lines(_settings("t", settings[:, gun], config) | {"shot": shots[:, gun]}, his)
            for gun in range(cells)
        ]
        return cls(config.layout.shape, lines(alice, hers), bob)

    def __str__(self) -> str:
        guns = [f"gun {gun}: {'; '.join(lines)}" for gun, lines in enumerate(self.bob)]
        return "\n".join([_KEY, "", "Alice", *self.alice, "", "Bob", *guns])

    def figure(self) -> "Figure":
        """Alice's lines above the field, with Bob's in each cell. Cells alike share a colour."""
        (rows, cols), wrap = self.shape, max(18, _WRAP // self.shape[1] - 4)
        hers, his = _wrapped(self.alice, _WRAP), [_wrapped(lines, wrap) for lines in self.bob]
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


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{number}" for number in range(count)]


def _settings(letter: str, settings: NDArray[Any], config: GameConfig) -> dict[str, Bits]:
    """Each bit of each setting (·, ·, K) by name. A coin has no setting."""
    schedule = config.schedule
    bits = to_bits(settings, schedule.setting_bits)
    return {
        f"{letter}{box}" + f"[{bit}]" * (schedule.setting_bits > 1): bits[:, :, box, bit]
        for box in range(schedule.boxes - schedule.coins)
        for bit in range(schedule.setting_bits)
    }


def _wrapped(lines: list[str], width: int) -> str:
    return "\n".join(textwrap.fill(line, width, subsequent_indent="      ") for line in lines)
