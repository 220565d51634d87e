"""A report's pictures: one panel for each game, with its limits drawn in."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_baselines.experiments.summary import Group, interquartile_mean
from qsb_baselines.plots.limits import draw_limits
from qsb_baselines.storage.job import GAME_KEYS
from qsb_pettingzoo.render.labels import LIMIT_STYLES, limit_rows
from qsb_pettingzoo.support.figures import new_figure, save_figure
from qsb_pettingzoo.theory.limits import Limits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ACROSS, _DOWN = 4, 4
_COLOURS = "#1f4fb0", "#c8404a", "#3aa6c9", "#7a4b1e", "#d05fb0", "#222222", "#9aa81c"

Styles = dict[str, dict[str, Any]]  # by the learner's name


def save_curves(folder: Path, groups: list[Group]) -> str:
    """Draw the learning curves, and return the name of the first file."""
    return _save_pages(folder, "curves", groups, None, _curves)


def save_against(folder: Path, groups: list[Group], x: str) -> str:
    """Draw the win rate against a setting, and return the name of the first file."""
    return _save_pages(folder, f"by-{x}", groups, x, partial(_against, x))


def _save_pages(
    folder: Path,
    stem: str,
    groups: list[Group],
    x: str | None,
    draw: Callable[["Axes", list[Group], Styles], None],
) -> str:
    """Write STEM.png, then STEM-2.png and so on, with 16 games to a page."""
    by_task = defaultdict(list)
    for group in groups:
        by_task[group.task(x)].append(group)
    learners = dict.fromkeys(group.learner(x) for group in groups)
    looks = itertools.cycle(itertools.product(("-", "--", ":"), _COLOURS))
    styles = {name: dict(zip(("ls", "color"), next(looks), strict=True)) for name in learners}
    tasks, page = list(by_task), 0
    for page, first in enumerate(range(0, len(tasks), _ACROSS * _DOWN), 1):
        shown = tasks[first : first + _ACROSS * _DOWN]
        across = min(len(shown), _ACROSS)
        down = -(-len(shown) // across)
        width, height = (6.4, 4.2) if len(shown) == 1 else (4.6 * across + 0.4, 3.6 * down)
        figure = new_figure(width, height)
        figure.set_layout_engine("none")  # fixed margins draw several times as fast
        margins = {"left": 0.8 / width, "right": 1 - 0.3 / width, "wspace": 0.24, "hspace": 0.38}
        grid = figure.add_gridspec(
            down, across, bottom=0.55 / height, top=1 - 0.4 / height, **margins
        )
        for place, task in enumerate(shown):
            draw(axes := figure.add_subplot(grid[place]), by_task[task], styles)
            axes.set_ylabel("win rate")
            axes.set_title(task, fontsize=9, wrap=True, parse_math=False)
            legend = axes.legend(frameon=False, fontsize=7, loc="lower right", borderaxespad=1.6)
            for text in legend.get_texts():
                text.set_parse_math(False)
        save_figure(figure, folder / (f"{stem}.png" if page == 1 else f"{stem}-{page}.png"))
    while (stale := folder / f"{stem}-{(page := page + 1)}.png").exists():
        stale.unlink()  # a further page of an earlier, longer report
    return f"{stem}.png"


def _curves(axes: "Axes", groups: list[Group], styles: Styles) -> None:
    """Each learner's IQM over seeds, in a band from its worst seed to its best."""
    runs = [run for group in groups for run in group.runs.values()]
    units = {run.result["unit"] for run in runs}
    counted = len(units) > 1 and all(run.result["games_consumed"] for run in runs)
    key, unit = ("games", "games") if counted else ("step", units.pop() if len(units) == 1 else "")
    for group in groups:
        curves = [
            np.array([(point[key], point["win_rate"]) for point in run.metrics], float).T
            for run in group.runs.values()
        ]
        steps = np.unique(np.concatenate([curve[0] for curve in curves]))
        rates = np.array([np.interp(steps, *curve) for curve in curves])
        x, name = steps if unit else steps / max(1, steps[-1]), group.learner()
        marker = "o" * (len(x) == 1)
        axes.plot(x, interquartile_mean(rates), marker=marker, label=name, zorder=3, **styles[name])
        _band(axes, x, rates.min(axis=0), rates.max(axis=0), styles[name]["color"])
    draw_limits(axes, groups[0].config)
    axes.set_xlabel(unit or "share of the run")
    axes.ticklabel_format(axis="x", scilimits=(0, 4))
    axes.locator_params(nbins=5)


def _against(x: str, axes: "Axes", groups: list[Group], styles: Styles) -> None:
    """Each learner's IQM with its interval, over the band from classical play to the ceiling."""
    values = list(dict.fromkeys(g.varied[x] for g in groups if g.varied[x] is not None))
    numeric = all(type(value) in (int, float) for value in values)
    values = sorted(values) if numeric else values
    places = np.array(values if numeric else range(len(values)), float)

    def column(some: list[Group], name: str) -> Any:
        """By x. A learner that does not have this option gets the same value everywhere."""
        found = {group.varied[x]: group.row[name] for group in some}
        return np.array(
            [found.get(value, None if x in GAME_KEYS else found.get(None)) for value in values],
            float,
        )

    for name in dict.fromkeys(group.learner(x) for group in groups):
        own = [group for group in groups if group.learner(x) == name]
        marker = "o" * any(group.varied[x] is not None for group in own)
        axes.plot(places, column(own, "iqm"), marker=marker, label=name, zorder=3, **styles[name])
        _band(axes, places, column(own, "low"), column(own, "high"), styles[name]["color"])
    proven = all(group.row["classical_best_proven"] for group in groups)
    labels, kinds = limit_rows(Limits(proven=proven)), {g.row["ceiling_kind"] for g in groups}
    best, top = column(groups, "classical_best"), column(groups, "ceiling")
    if (top > best).any():
        kind = kinds.pop() if len(kinds) == 1 else None
        label = labels[kind][0] if kind else "tightest proven bound"
        axes.plot(places, top, label=label, **LIMIT_STYLES[kind or "information_causality"])
        _band(axes, places, best, top, "0.7")
    for name in ("quantum_best", "classical_best"):
        if not np.isnan(rates := column(groups, name)).all():
            axes.plot(places, rates, label=labels[name][0], **LIMIT_STYLES[name])
    if numeric and len(values) > 2 and places[0] > 0 and places[-1] >= 8 * places[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    if not numeric or len(values) <= 10:
        axes.set_xticks(places, [str(value) if value != "" else "none" for value in values])
    axes.set_xlabel(x)


def _band(axes: "Axes", x: Any, low: Any, high: Any, colour: str) -> None:
    axes.fill_between(x, low, high, color=colour, alpha=0.15, lw=0)
