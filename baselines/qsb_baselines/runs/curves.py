"""Learning curves against the limits of the game."""

from pathlib import Path

from qsb_baselines.runs.folder import Metrics
from qsb_baselines.runs.limits import draw_limits
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.render.labels import describe_game
from qsb_pettingzoo.support.figures import new_figure, save_figure


def save_curve(path: Path, metrics: Metrics, config: GameConfig, label: str, unit: str) -> None:
    """Draw one run's win rate, with its interval where it was sampled."""
    steps, rates, low, high = (
        [row[k] for row in metrics] for k in ("step", "win_rate", "low", "high")
    )
    axes = (figure := new_figure()).subplots()
    axes.plot(steps, rates, "o-", color="#1f4fb0", markersize=3, label=label, zorder=3)
    axes.fill_between(steps, low, high, color="#1f4fb0", alpha=0.15, linewidth=0)
    draw_limits(axes, config)
    axes.set(xlabel=unit, ylabel="win rate")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=6)
    axes.set_title(describe_game(config), fontsize=10)
    axes.legend(frameon=False, loc="best")
    save_figure(figure, path)
