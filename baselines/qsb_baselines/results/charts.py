"""A report's figures: one panel for each game, on shared axes, with one legend beneath."""

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_baselines.results.naming import axis_name, game_name
from qsb_baselines.results.summary import Group, interquartile_mean
from qsb_baselines.runs.job import GAME_KEYS
from qsb_pettingzoo.support.figures import FORMATS, new_figure, save_for_print

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACROSS, _DOWN = 4, 4
# Okabe and Ito's palette, which colour-blind readers can tell apart, and two of Tol's.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255"
_LINES = {
    "quantum_best": ("best stored with these qubits", "-."),
    "classical_best": ("best stored classical code", "--"),
    "no_message": ("no message", ":"),
}

Styles = dict[str, dict[str, Any]]  # by the learner's name


def save_curves(folder: Path, groups: list[Group]) -> list[str]:
    """Draw the learning curves, and return the names of the first page's files."""
    results = [run.result for group in groups for run in group.runs.values()]
    units = {result["unit"] for result in results}
    if all(result["games_consumed"] is not None for result in results) and units != {"restarts"}:
        key, unit = "games", "games"
    else:  # Some runs have no count of games.
        key, unit = ("step", units.pop()) if len(units) == 1 else ("", "share of the run")
    return _save_pages(folder, "curves", groups, None, partial(_curves, key), unit)


def save_against(folder: Path, groups: list[Group], x: str) -> list[str]:
    """Draw the win rate against a setting, and return the names of the first page's files."""
    values = list(dict.fromkeys(g.varied[x] for g in groups if g.varied[x] is not None))
    return _save_pages(folder, f"by-{x}", groups, x, partial(_against, x, values), axis_name(x))


def _save_pages(
    folder: Path,
    stem: str,
    groups: list[Group],
    x: str | None,
    draw: Callable[["Axes", list[Group], Styles], None],
    x_label: str,
) -> list[str]:
    """Write STEM, then STEM-2 and so on, with 16 games to a page, in each format."""
    by_game = defaultdict(list)
    for group in groups:
        by_game[game_name(group, x)].append(group)
    looks = zip(
        itertools.cycle(itertools.product(("-", "--", ":"), _COLOURS)), itertools.cycle("osD^vPX<>")
    )
    styles = {
        name: {"ls": line, "color": colour, "marker": marker, "ms": 4, "label": name, "zorder": 3}
        for name, ((line, colour), marker) in zip(
            dict.fromkeys(group.labelled(x) for group in groups), looks, strict=False
        )
    }
    games, page = list(by_game), 0
    for page, first in enumerate(range(0, len(games), _ACROSS * _DOWN), 1):
        shown = games[first : first + _ACROSS * _DOWN]
        down = -(-len(shown) // _ACROSS)
        across = -(-len(shown) // down)
        figure = new_figure(*(5.5, 3.4) if len(shown) == 1 else (2.8 * across + 0.5, 2.6 * down))
        grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
        for place, axes in enumerate(grid.flat):
            if place >= len(shown):
                axes.remove()
                continue
            draw(axes, by_game[shown[place]], styles)
            title = textwrap.fill(shown[place], 70 if len(shown) == 1 else 36)
            axes.set_title(title, fontsize=9, parse_math=False)
            axes.tick_params(labelsize=8, labelbottom=place + across >= len(shown))
            axes.set_xlabel(x_label * (place + across >= len(shown)), size=9, parse_math=False)
            axes.set_ylabel("win rate" * (place % across == 0), size=9)
        _finish(figure, styles)
        save_for_print(figure, folder, stem if page == 1 else f"{stem}-{page}")
    while (folder / f"{stem}-{(page := page + 1)}.png").exists():
        for ending in FORMATS:  # This page is left from an earlier, longer report.
            (folder / f"{stem}-{page}.{ending}").unlink(missing_ok=True)
    return [f"{stem}.{ending}" for ending in FORMATS]


def _curves(key: str, axes: "Axes", groups: list[Group], styles: Styles) -> None:
    """Each learner's IQM over seeds, in a band from its worst seed to its best."""
    for group in groups:
        style = dict(styles[group.labelled()])
        curves = [
            np.array([(point[key or "step"], point["win_rate"]) for point in run.metrics], float).T
            for run in group.runs.values()
        ]
        steps = np.unique(np.concatenate([curve[0] for curve in curves]))
        if len(steps) == 1:  # A learner that plays no games has one point.
            style["marker"] = ""
            axes.axhline(group.row["iqm"], **style)
            continue
        rates = np.array([np.interp(steps, *curve) for curve in curves])
        x = steps if key else steps / steps[-1]
        axes.plot(x, interquartile_mean(rates), markevery=[-1], **style)
        _band(axes, x, rates.min(axis=0), rates.max(axis=0), style["color"])
    _limits(axes, [groups[0].row] * 2, np.array([0, 1]), transform=axes.get_yaxis_transform())
    axes.locator_params("x", nbins=4)
    if key:
        axes.xaxis.set_major_formatter(_short_count)


def _against(x: str, values: list[Any], axes: "Axes", groups: list[Group], styles: Styles) -> None:
    """Each learner's IQM with its interval."""
    numeric = all(type(value) in (int, float) for value in values)
    values = sorted(values) if numeric else values
    places = np.array(values if numeric else range(len(values)), float)

    def rows_of(some: list[Group]) -> tuple[Any, list[dict[str, Any]]]:
        """Places and rows. A learner that does not have this option gets one row everywhere."""
        found = {group.varied[x]: group.row for group in some}
        rows = [found.get(value, None if x in GAME_KEYS else found.get(None)) for value in values]
        return places[[bool(row) for row in rows]], list(filter(None, rows))

    for name in dict.fromkeys(group.labelled(x) for group in groups):
        own = [group for group in groups if group.labelled(x) == name]
        at, rows = rows_of(own)
        varies = any(group.varied[x] is not None for group in own)
        style: dict[str, Any] = styles[name] | ({} if varies else {"marker": ""})
        axes.plot(at, _column(rows, "iqm"), **style)
        axes.vlines(at, _column(rows, "low"), _column(rows, "high"), style["color"], zorder=3)
    at, rows = rows_of(groups)
    _limits(axes, rows, at)
    if numeric and len(values) > 2 and places[0] > 0 and places[-1] > 8 * places[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    if not numeric or len(values) <= 10:
        labels = [str(value) if value != "" else "none" for value in values]
        axes.set_xticks(places, labels, parse_math=False)


def _limits(axes: "Axes", rows: list[dict[str, Any]], x: Any, **place: Any) -> None:
    """The limits in greys: what classical codes reach, and from there to the ceiling."""
    floor, best, top = (_column(rows, name) for name in ("no_message", "classical_best", "ceiling"))
    bands = [("classical codes reach this", floor, best, "0.94")]
    bands.append(("from there to the ceiling", best, top, "0.82"))
    for label, low, high, grey in bands:
        if (high > low).any():
            axes.fill_between(x, low, high, color=grey, lw=0, label=label, zorder=0, **place)
    for name, (label, line) in ({"ceiling": ("proven ceiling", "-")} | _LINES).items():
        if not np.isnan(rates := _column(rows, name)).all():
            axes.plot(x, rates, line, color="0.15", lw=0.8, label=label, **place)


def _finish(figure: "Figure", styles: Styles) -> None:
    """Add the legend, with the learners first, and make the figure taller by its height."""
    drawn = [part for axes in figure.axes for part in (*axes.lines, *axes.collections)]
    # Matplotlib gives a part without a label one that begins with _child.
    parts = {str(p.get_label()): p for p in drawn if not str(p.get_label()).startswith("_child")}
    names = sorted(parts, key=lambda name: name not in styles)
    width, height = figure.get_size_inches()
    labels = [textwrap.fill(name, 70) for name in names]
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = max(1, int(width / (0.6 + 0.06 * longest)))
    legend = figure.legend(
        [parts[name] for name in names],
        ["x"] * len(names),  # Matplotlib would drop a name that begins with _.
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=8,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_size_inches(width, height + 0.17 * -(-lines // columns) + 0.15)


def _column(rows: list[dict[str, Any]], name: str) -> Any:
    return np.array([row[name] for row in rows], float)


def _band(axes: "Axes", x: Any, low: Any, high: Any, colour: str) -> None:
    axes.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)


def _short_count(value: float, _: Any) -> str:
    unit, mark = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{value / unit:g}{mark}"
