"""Heat maps of what a message says about each cell, and of cross-play."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.support.figures import as_png, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LABELLED = 6
_MOST_NUMBERED = 10
_MOST_NAMED = 40


def draw_heat_map(information: Floats, axes: "Axes | None") -> "Axes":
    """Draw bits per cell (rows, cols) on `axes`, or on a new figure."""
    if axes is None:
        figure = new_figure(5)
        axes = figure.subplots()
        vars(axes)["_repr_png_"] = partial(as_png, figure)  # so that a notebook shows it
    top = max(float(information.max()), 1e-3)  # so that rounding noise stays dark
    image = axes.imshow(information, cmap="viridis", vmin=0, vmax=top)
    axes.figure.colorbar(image, ax=axes, label="bits", shrink=0.8)
    if max(information.shape) <= _MOST_LABELLED:
        _write_in(axes, information, 0.6 * top, size=9)
    axes.set_title("What the message says about each cell", fontsize=11)
    axes.set(xticks=[], yticks=[])
    return axes


def draw_pairings(panels: Mapping[str, Floats], names: Sequence[str]) -> "Figure":
    """Draw each table of win rates (P, P) under its title, all on one colour scale."""
    side = float(np.clip(0.5 * len(names), 2.6, 6))
    margin = 0.065 * min(60, max(map(len, names)))
    figure = new_figure(side * len(panels) + 1.6 + margin, side + 0.9 + 0.7 * margin)
    every = np.array(list(panels.values()))
    low = every.min()
    high = max(every.max(), every.min() + 1e-3)
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    shown = range(0, len(names), -(-len(names) // _MOST_NAMED))
    labels = [names[place] for place in shown]
    style = {"fontsize": 8, "parse_math": False}
    for axes, (title, rates) in zip(row, panels.items(), strict=True):
        image = axes.imshow(rates, cmap="viridis", vmin=low, vmax=high)
        if len(names) <= _MOST_NUMBERED:
            _write_in(axes, rates, low + 0.6 * (high - low), size=7.5)
        axes.set_xticks(shown, labels, rotation=45, ha="right", rotation_mode="anchor", **style)
        axes.set_yticks(shown, labels, **style)
        axes.set_xlabel("Bob from")
        axes.set_title(title, fontsize=10)
    row[0].set_ylabel("Alice from")
    figure.colorbar(image, ax=row, label="win rate", shrink=0.8)
    return figure


def _write_in(axes: "Axes", values: Floats, bright: float, size: float) -> None:
    """Write each value in its cell, in black if it is above `bright` and else in white."""
    for (row, col), value in np.ndenumerate(values):
        colour = "black" if value > bright else "white"
        axes.text(col, row, f"{value:.3f}", ha="center", va="center", color=colour, size=size)
