"""Draw the pictures of docs/entanglement.md, both for one bit on 4 × 4.

Usage: python -m scripts.draw_entanglement
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import qsb_pettingzoo as qsb
from qsb_pettingzoo.render.labels import LIMIT_STYLES, limit_rows
from qsb_pettingzoo.support.figures import new_figure, save_figure

ROOT = Path(__file__).parents[1]
COLOURS = {8: "#b0339a", 2: "#1f4fb0", 1: "#d98a1f"}  # by pairs
THRESHOLD = 1 / math.sqrt(2)


def draw_limits(axes: Axes) -> None:
    rows = limit_rows(qsb.limits())
    for name in ("quantum_bound", "classical_best"):
        label, rate, _ = rows[name]
        axes.axhline(rate or math.nan, label=label, **LIMIT_STYLES[name])


def draw_pairs() -> None:
    """The median of `born`'s stored runs against the number of pairs."""
    rates = pd.read_csv(ROOT / "baselines/results/born.csv").groupby("pairs")["win_rate"].median()
    axes = (figure := new_figure(6.4, 4)).subplots()
    axes.plot(rates, "o-", color=COLOURS[2], label="born, median of five seeds")
    draw_limits(axes)
    axes.set(xlabel="pairs", ylabel="win rate", xticks=rates.index)
    axes.legend(loc="center right", frameon=False)
    save_figure(figure, ROOT / "docs/images/pairs.png")


def draw_visibility() -> None:
    """`quantum_best` against the visibility."""
    visibilities = np.linspace(0.65, 1, 351)
    whole, close = (figure := new_figure(9, 4)).subplots(1, 2)
    for pairs, colour in COLOURS.items():
        qubits = (qsb.SharedQubits(pairs, visibility=visibility) for visibility in visibilities)
        rates = [qsb.limits(shared=shared).quantum_best for shared in qubits]
        for axes in (whole, close):
            axes.plot(visibilities, rates, color=colour, label=f"{pairs} pair{'s' * (pairs > 1)}")
    for axes in (whole, close):
        draw_limits(axes)
        axes.axvline(THRESHOLD, color="0.8", zorder=0, label="1/√2")
        axes.set(xlabel="visibility", ylabel="win rate")
    whole.set(title="Best known play on 4 × 4, one bit", xlim=(0.65, 1))
    whole.legend(loc="upper left", bbox_to_anchor=(0.17, 0.93), frameon=False)
    close.set(title="Near the threshold", xlim=(0.68, 0.88), ylim=(0.598, 0.601))
    close.set_xticks([0.7, 0.75, 0.8, 0.85])
    save_figure(figure, ROOT / "docs/images/visibility.png")


if __name__ == "__main__":
    draw_pairs()
    draw_visibility()
