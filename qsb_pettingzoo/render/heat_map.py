"""A heat map of what a message says about each cell."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.support.figures import as_png, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELLED = 6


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
        for (row, col), bits in np.ndenumerate(information):
            colour = "black" if bits > 0.6 * top else "white"
            axes.text(col, row, f"{bits:.3f}", ha="center", va="center", color=colour, fontsize=9)
    axes.set_title("What the message says about each cell", fontsize=11)
    axes.set(xticks=[], yticks=[])
    return axes
