"""Draw docs/images/visibility.png: `quantum_best` on 4 × 4 against the visibility.

Usage: python -m scripts.draw_visibility
"""

import math
from pathlib import Path

import numpy as np

import qsb_pettingzoo as qsb
from qsb_pettingzoo.render.labels import LIMIT_STYLES
from qsb_pettingzoo.support.figures import new_figure, save_figure

PICTURE = Path(__file__).parents[1] / "docs/images/visibility.png"
COLOURS = {8: "#b0339a", 2: "#1f4fb0", 1: "#d98a1f"}  # by pairs
THRESHOLD = 1 / math.sqrt(2)


def main() -> None:
    visibilities, known = np.linspace(0.65, 1, 351), qsb.limits()
    whole, close = (figure := new_figure(9, 4)).subplots(1, 2)
    for pairs, colour in COLOURS.items():
        qubits = (qsb.SharedQubits(pairs, visibility=visibility) for visibility in visibilities)
        rates = [qsb.limits(shared=shared).quantum_best for shared in qubits]
        for axes in (whole, close):
            axes.plot(visibilities, rates, color=colour, label=f"{pairs} pair{'s' * (pairs > 1)}")
    for axes in (whole, close):
        axes.axhline(
            known.classical_best, label="classical optimum", **LIMIT_STYLES["classical_best"]
        )
        axes.axhline(known.quantum_bound, label="quantum bound", **LIMIT_STYLES["quantum_bound"])
        axes.axvline(THRESHOLD, color="0.8", zorder=0, label="1/√2")
        axes.set(xlabel="visibility", ylabel="win rate")
    whole.set(title="Best known play on 4 × 4, one bit", xlim=(0.65, 1))
    whole.legend(loc="upper left", bbox_to_anchor=(0.17, 0.93), frameon=False)
    close.set(title="Near the threshold", xlim=(0.68, 0.88), ylim=(0.598, 0.601))
    close.set_xticks([0.7, 0.75, 0.8, 0.85])
    save_figure(figure, PICTURE)


if __name__ == "__main__":
    main()
