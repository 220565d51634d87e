"""A report's figures: one panel for each game, on shared axes, with one legend beneath."""

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from qsb_baselines.results.aggregate import Row, interquartile_mean
from qsb_baselines.results.groups import FLAG_WORDS, SHOWN_LIMITS, Group
from qsb_baselines.runs.job import GAME_KEYS
from qsb_pettingzoo.support.figures import new_figure, save_for_print

# Users' names are plain text, in which $ starts no formula.
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "text.parse_math": False,
    "legend.frameon": False,
}
_ACROSS = 4
_ON_A_PAGE = 16
# These are from Okabe and Ito's palette and from Tol's, which both suit colour-blind readers.
ORANGE = "#d55e00"
OTHERS = "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#332288", "#882255", "#999933", "#555555"
_LIMIT_LINES = ":", (0, (6, 2)), "--", "-.", "-"

Styles = dict[str, Row]  # Each learner has one, by its name.


def save_curves(folder: Path, groups: list[Group]) -> None:
    """Draw the learning curves."""
    counts = [group.row["games"] for group in groups]
    by_games = any(counts) and None not in counts
    label = "games" if by_games else "share of the run"
    _save_pages(folder, "curves", groups, None, partial(_curves, by_games), label)


def save_against(folder: Path, groups: list[Group], x: str) -> None:
    """Draw the win rate against a setting."""
    values = list(dict.fromkeys(g.varied[x] for g in groups if g.varied[x] is not None))
    label = FLAG_WORDS[x][1] if x in FLAG_WORDS else x.replace("_", " ")
    _save_pages(folder, f"by-{x}", groups, x, partial(_against, x, values), label)


@matplotlib.rc_context(STYLE)
def _save_pages(
    folder: Path,
    stem: str,
    groups: list[Group],
    x: str | None,
    draw: Callable[[Axes, list[Group], Styles], None],
    x_label: str,
) -> None:
    """Write STEM, then STEM-2 and so on, in each format."""
    by_game = defaultdict(list)
    for group in groups:
        by_game[group.game(x)].append(group)
    # The user's learner gets the first colour, and a name has the same one whatever x is.
    ordered = sorted(groups, key=lambda group: group.runs["source_hash"].hasnans)
    names = [group.method(without) for without in (None, x) for group in ordered]
    styles = styles_for(names, ORANGE, *OTHERS)
    for page, start in enumerate(range(0, len(by_game), _ON_A_PAGE)):
        shown = list(by_game)[start : start + _ON_A_PAGE]
        figure = panels(shown, x_label, "win rate")
        for game, axes in zip(shown, figure.axes, strict=True):
            draw(axes, by_game[game], styles)
        add_legend(figure, names)
        save_for_print(figure, folder, f"{stem}-{page + 1}" if page else stem)


def styles_for(names: Iterable[str], *colours: str) -> Styles:
    """A line for each of some names, which tells it from the others."""
    lines = itertools.cycle(itertools.product(("-", "--", ":"), colours))
    return {
        name: dict(ls=line, c=colour, marker=marker, ms=4, label=name, zorder=3)
        for name, (line, colour), marker in zip(
            dict.fromkeys(names), lines, itertools.cycle("osD^vPX")
        )
    }


def panels(titles: list[str], x_label: str, y_label: str) -> Figure:
    """A figure with axes for each title, which share their scales."""
    down = -(-len(titles) // _ACROSS)
    across = -(-len(titles) // down)
    figure = new_figure(max(5.5, 2.8 * across + 0.5), 2.6 * down + 0.4)
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
    for place, axes in enumerate(grid.flat):
        if place >= len(titles):
            axes.remove()
            continue
        axes.set_title(textwrap.fill(titles[place], 36 if across > 1 else 70))
        if place + across >= len(titles):
            axes.set_xlabel(x_label, visible=True)
            axes.tick_params(labelbottom=True)
    figure.supylabel(y_label)
    return figure


def _curves(by_games: bool, axes: Axes, groups: list[Group], styles: Styles) -> None:
    """Each learner's IQM over seeds, in a band from its worst seed to its best."""
    for group in groups:
        style = styles[group.method()]
        curves = list(map(pd.DataFrame, group.runs["curve"]))
        key = "games" if by_games else "step"
        steps = np.unique(pd.concat(curves)[key])
        if len(steps) == 1:  # A learner that plays no games has one point.
            axes.axhline(group.row["iqm"], **style).set_marker("")
            continue
        rates = np.array([np.interp(steps, curve[key], curve.win_rate) for curve in curves])
        x = steps if by_games else steps / steps[-1]
        axes.plot(x, interquartile_mean(rates), markevery=[-1], **style)
        axes.fill_between(x, rates.min(0), rates.max(0), color=style["c"], alpha=0.2, lw=0)
    rows = pd.DataFrame([groups[0].row] * 2)
    _limits(axes, rows, [0, 1], transform=axes.get_yaxis_transform())
    axes.locator_params("x", nbins=4)
    if by_games:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _against(x: str, values: list[Any], axes: Axes, groups: list[Group], styles: Styles) -> None:
    """Each learner's IQM with its interval."""
    numeric = all(type(value) in (int, float) for value in values)
    values = sorted(values) if numeric else values
    places = values if numeric else range(len(values))

    def rows_of(some: list[Group]) -> pd.DataFrame:
        """Rows by place. A learner that does not have this option gets one row everywhere."""
        found = {group.varied[x]: group.row for group in some}
        rows = [found.get(value, None if x in GAME_KEYS else found.get(None)) for value in values]
        by_place = {place: row for place, row in zip(places, rows, strict=True) if row}
        return pd.DataFrame.from_dict(by_place, "index")

    for name, style in styles.items():
        rows = rows_of([group for group in groups if group.method(x) == name])
        if not rows.empty:
            axes.plot(rows.iqm, **style)
            axes.vlines(rows.index, rows.low.astype(float), rows.high.astype(float), style["c"])
    rows = rows_of(groups)
    _limits(axes, rows, rows.index)
    if numeric and len(values) > 2 and 0 < 8 * values[0] < values[-1]:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    if not numeric or len(values) <= 10:
        axes.set_xticks(places, [str(value) or "none" for value in values])


def _limits(axes: Axes, rows: pd.DataFrame, x: Any, **place: Any) -> None:
    """The limits in greys: what classical codes reach, and from there to the ceiling."""
    rates = rows.reindex(columns=list(SHOWN_LIMITS)).astype(float)
    for label, low, high, grey in [
        ("classical codes reach this", rates.no_message, rates.classical_best, "0.94"),
        ("from there to the ceiling", rates.classical_best, rates.ceiling, "0.82"),
    ]:
        if (high > low + 1e-9).any():
            axes.fill_between(x, low, high, color=grey, lw=0, label=label, zorder=0, **place)
    for (name, label), line in zip(SHOWN_LIMITS.items(), _LIMIT_LINES, strict=True):
        if rates[name].notna().any():
            axes.plot(x, rates[name], ls=line, c="0.15", lw=0.8, label=label, **place)


def add_legend(figure: Figure, first: list[str]) -> None:
    """Name all that is drawn, beginning with `first`, and make the figure taller to hold that."""
    drawn = [part for axes in figure.axes for part in (*axes.lines, *axes.collections)]
    parts = {str(part.get_label()): part for part in drawn}
    # Matplotlib gives a part without a label one that begins with _child.
    names = sorted(
        (name for name in parts if not name.startswith("_child")),
        key=lambda name: name not in first,
    )
    labels = [textwrap.fill(name, 70) for name in names]
    lines = "\n".join(labels).splitlines()
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.6 + 0.06 * max(map(len, lines)))))
    figure.legend(
        [parts[name] for name in names], labels, loc="outside lower center", ncols=columns
    )
    figure.set_figheight(height + 0.17 * -(-len(lines) // columns) + 0.15)
