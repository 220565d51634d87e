"""A report's learning curves: one panel for each game, with its limits drawn in."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_baselines.experiments.summary import Setting, interquartile_mean
from qsb_baselines.plots.curves import draw_limits
from qsb_pettingzoo.support.figures import new_figure, save_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ACROSS, _DOWN = 4, 4
_COLOURS = "#1f4fb0", "#c8404a", "#3aa6c9", "#7a4b1e", "#d05fb0", "#222222", "#9aa81c"


def save_curves(folder: Path, settings: list[Setting]) -> None:
    """Write curves.png, then curves-2.png and so on, with 16 games to a page."""
    by_task = defaultdict(list)
    for setting in settings:
        by_task[setting.task].append(setting)
    learners = list(dict.fromkeys(setting.learner for setting in settings))
    tasks = list(by_task)
    page = 0
    for page, first in enumerate(range(0, len(tasks), _ACROSS * _DOWN), 1):
        shown = tasks[first : first + _ACROSS * _DOWN]
        across = min(len(shown), _ACROSS)
        down = -(-len(shown) // across)
        width, height = 4.6 * across + 0.4, 3.6 * down
        figure = new_figure(width, height)
        figure.set_layout_engine("none")  # fixed margins draw several times as fast
        margins = {"left": 0.75 / width, "right": 1 - 0.3 / width, "wspace": 0.24, "hspace": 0.38}
        grid = figure.add_gridspec(
            down, across, bottom=0.55 / height, top=1 - 0.4 / height, **margins
        )
        for place, task in enumerate(shown):
            _panel(figure.add_subplot(grid[place]), task, by_task[task], learners)
        save_figure(figure, folder / ("curves.png" if page == 1 else f"curves-{page}.png"))
    while (stale := folder / f"curves-{(page := page + 1)}.png").exists():
        stale.unlink()  # a further page of an earlier, longer report


def _panel(axes: "Axes", task: str, settings: list[Setting], learners: list[str]) -> None:
    """Each learner's IQM over seeds, in a band from its worst seed to its best."""
    units = {run.result["unit"] for setting in settings for run in setting.runs}
    for setting in settings:
        steps = np.array([point["step"] for point in setting.runs[0].metrics])
        rates = np.array([_rates_at(steps, run.metrics) for run in setting.runs])
        x = steps if len(units) == 1 else steps / steps[-1]
        colour = _COLOURS[learners.index(setting.learner) % len(_COLOURS)]
        axes.plot(x, interquartile_mean(rates), color=colour, label=setting.learner, zorder=3)
        axes.fill_between(x, rates.min(axis=0), rates.max(axis=0), color=colour, alpha=0.15, lw=0)
    draw_limits(axes, settings[0].config)
    axes.set(xlabel=units.pop() if len(units) == 1 else "share of the run", ylabel="win rate")
    axes.set_title(task, fontsize=9, wrap=True, parse_math=False)
    axes.ticklabel_format(axis="x", scilimits=(0, 4))
    axes.locator_params(nbins=5)
    axes.legend(frameon=False, fontsize=7, loc="lower right", borderaxespad=1.6)


def _rates_at(steps: Any, metrics: list[dict[str, float]]) -> Any:
    return np.interp(steps, [row["step"] for row in metrics], [row["win_rate"] for row in metrics])
