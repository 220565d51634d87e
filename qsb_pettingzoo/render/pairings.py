"""A heat map of cross-play."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo.game.arrays import Floats
from qsb_pettingzoo.support.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NUMBERED = 10
_MOST_NAMED = 40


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
            for (alice, bob), rate in np.ndenumerate(rates):
                colour = "black" if rate > low + 0.6 * (high - low) else "white"
                axes.text(bob, alice, f"{rate:.3f}", ha="center", va="center", c=colour, size=7.5)
        axes.set_xticks(shown, labels, rotation=45, ha="right", rotation_mode="anchor", **style)
        axes.set_yticks(shown, labels, **style)
        axes.set_xlabel("Bob from")
        axes.set_title(title, fontsize=10)
    row[0].set_ylabel("Alice from")
    figure.colorbar(image, ax=row, label="win rate", shrink=0.8)
    return figure
