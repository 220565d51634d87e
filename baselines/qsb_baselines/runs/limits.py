"""The limits that a learner is held against."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from qsb_pettingzoo import GameConfig, limits
from qsb_pettingzoo.game.boxes import TSIRELSON_P_HIGH
from qsb_pettingzoo.render.labels import LIMIT_STYLES, limit_rows
from qsb_pettingzoo.theory.limits import Limits

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@cache
def known_limits(config: GameConfig) -> Limits:
    """`limits`, remembered, since a report asks about each game many times."""
    return limits(config=config)


def ceiling(config: GameConfig) -> str | None:
    """The name of the tightest limit that binds this game's players, if any does."""
    names = ["quantum_bound", "information_causality"]
    if config.shared is None:
        names.insert(0, "classical_bound")
    elif config.boxes and np.abs(config.boxes.table).max() > 2 * TSIRELSON_P_HIGH - 1 + 1e-9:
        # The commands make only PR boxes, which escape every limit above Tsirelson's bound.
        return None
    bounds = {name: getattr(known_limits(config), name) for name in names}
    return min((name for name in names if bounds[name]), key=bounds.__getitem__, default=None)


def main_limits(config: GameConfig) -> dict[str, tuple[str, float, str]]:
    """The limits that a learner is held against: labels, values and standings by name."""
    known = known_limits(config)
    names: list[str | None] = ["no_message", "majority", "classical_best", "quantum_best"]
    if config.shared or not known.proven:
        names.append(ceiling(config))
    rows = limit_rows(known).items()
    return {name: (label, rate, how) for name, (label, rate, how) in rows if name in names and rate}


def draw_limits(axes: "Axes", config: GameConfig) -> None:
    """Draw a game's main limits as labelled horizontal lines."""
    for name, (label, rate, _) in main_limits(config).items():
        axes.axhline(rate, label=f"{label} {rate:.4f}", linewidth=1.2, **LIMIT_STYLES[name])
