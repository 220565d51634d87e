"""Learning curves against the limits of the game."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qsb_baselines.storage.run_folder import Metrics
from qsb_pettingzoo import GameConfig, limits
from qsb_pettingzoo.game.boxes import TSIRELSON_P_HIGH
from qsb_pettingzoo.render.labels import LIMIT_STYLES, describe_game, limit_rows
from qsb_pettingzoo.support.figures import new_figure, save_figure
from qsb_pettingzoo.theory.limits import Limits

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@cache
def known_limits(config: GameConfig) -> Limits:
    """`limits`, remembered, since a report asks about each game many times."""
    return limits(config=config)


def ceiling(config: GameConfig) -> str | None:
    """The name of the tightest limit that binds this game's players; strong boxes escape all."""
    names = ["quantum_bound", "information_causality"]
    if config.shared is None:
        names.insert(0, "classical_bound")
    elif np.abs(config.shared.table).max() > 2 * TSIRELSON_P_HIGH - 1 + 1e-9:
        return None  # the commands make PR-shaped tables only, for which this is Tsirelson's bound
    bounds = {name: getattr(known_limits(config), name) for name in names}
    return min((name for name in names if bounds[name]), key=bounds.__getitem__, default=None)


def main_limits(config: GameConfig) -> dict[str, tuple[str, float, str]]:
    """The limits that a learner is held against: labels, values and standings by name."""
    known = known_limits(config)
    names: list[str | None] = ["no_message", "majority", "classical_best"]
    if config.shared or not known.proven:
        names.append(ceiling(config))
    rows = limit_rows(known).items()
    return {name: (label, rate, how) for name, (label, rate, how) in rows if name in names and rate}


def draw_limits(axes: "Axes", config: GameConfig) -> None:
    """Draw a game's main limits as labelled horizontal lines."""
    for name, (label, rate, _) in main_limits(config).items():
        axes.axhline(rate, label=f"{label} {rate:.4f}", linewidth=1.2, **LIMIT_STYLES[name])


def save_curve(path: Path, metrics: Metrics, config: GameConfig, label: str, unit: str) -> None:
    """Draw one run's win rate, with its interval where it was sampled."""
    steps, rates, low, high = (
        [row[k] for row in metrics] for k in ("step", "win_rate", "low", "high")
    )
    axes = (figure := new_figure()).subplots()
    axes.plot(steps, rates, "o-", color="#1f4fb0", markersize=3, label=label, zorder=3)
    axes.fill_between(steps, low, high, color="#1f4fb0", alpha=0.15, linewidth=0)
    draw_limits(axes, config)
    axes.set(xlabel=unit, ylabel="win rate of the deterministic policy")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=6)
    axes.set_title(describe_game(config), fontsize=10)
    axes.legend(frameon=False, loc="best")
    save_figure(figure, path)
