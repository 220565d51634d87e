"""The leaderboard as a figure with a panel for each track, and each track's learning curves."""

import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from qsb_baselines.results.aggregate import Row
from qsb_baselines.results.charts import (
    ORANGE,
    OTHERS,
    STYLE,
    Styles,
    add_legend,
    panels,
    styles_for,
)
from qsb_baselines.results.ranking import STORED, Track, classical_score, has_advantage
from qsb_baselines.results.tables import interval, number
from qsb_pettingzoo import tasks
from qsb_pettingzoo.support.figures import new_figure, save_for_print

_MEAN = "mean, with its 95% interval"
_MARKERS: dict[str, Row] = {
    _MEAN: dict(marker="o", ms=5, zorder=4),
    "not ranked": dict(marker="o", ms=5, mfc="white", zorder=4),
    "one task": dict(marker="|", ms=7, alpha=0.55),
    "before training": dict(marker="x", ms=4, mew=0.8),
    "one task, off the scale": dict(marker="<", ms=6, alpha=0.55),
    "before training, off the scale": dict(marker="3", ms=7, mew=0.8),
}
_LEFT = -0.5  # To show a single score under this would squeeze all the rest.


@matplotlib.rc_context(STYLE)
def save_leaderboard(folder: Path, tracks: list[Track]) -> None:
    """Write leaderboard.png, .pdf and .svg."""
    notes = list(map(_footnotes, tracks))
    inches = [
        0.27 * len(t.entries) + 0.13 * text.count("\n") + 1.2
        for t, text in zip(tracks, notes, strict=True)
    ]
    figure = new_figure(7.5, sum(inches))
    parts = figure.subfigures(len(tracks), height_ratios=inches, squeeze=False)
    for track, text, panel in zip(tracks, notes, parts.flat, strict=True):
        _draw_track(panel.subplots(), track)
        panel.supxlabel(text, x=0.015, ha="left", size=7, color="0.25")
    add_legend(figure, [_MEAN])
    # A colour stands for a method, so the legend of the marks has none.
    for mark in figure.legends[0].get_lines():
        mark.set_color("0.15")
    save_for_print(figure, folder, "leaderboard")


@matplotlib.rc_context(STYLE)
def save_track_curves(folder: Path, track: Track) -> None:
    """Write curves-TRACK in each format: the mean scores of the entries that have curves."""
    entries = [entry for entry in track.entries if all(entry.runs["curve"])]
    if not entries:
        return
    titles = [f"{track.title}. {track.notice}".strip(". "), *track.tasks]
    figure = panels(titles, "games", "mean score, and the range of the seeds")
    styles = _styles(track)
    for entry in entries:
        style = styles[entry.row["label"]]
        games = np.linspace(0, entry.row["games"], 33)
        by_task = []
        for task, own in entry.runs.groupby("task"):
            curves = map(pd.DataFrame, own["curve"])
            rates = [np.interp(games, curve.games, curve.win_rate, np.nan) for curve in curves]
            by_task.append(tasks()[str(task)].score(np.array(rates)))
            _draw_curve(figure.axes[titles.index(str(task))], games, by_task[-1:], style)
        _draw_curve(figure.axes[0], games, by_task, style)
    # An untrained score can lie far under 0, so the axis follows the final ones.
    finals = [score for entry in entries for score in entry.means.values()]
    figure.axes[0].set_ylim(min(0, *finals) - 0.3, max(1, *finals) + 0.05)
    figure.axes[0].xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure, [])
    save_for_print(figure, folder, f"curves-{track.name}")


def _styles(track: Track) -> Styles:
    """The user's methods are orange. A stored one has its own colour at any track and budget."""
    yours = sorted(entry.row["label"] for entry in track.entries if not entry.row["stored"])
    return _stored_styles() | styles_for(yours, ORANGE)


@cache
def _stored_styles() -> Styles:
    # Those with curves come first, since only they are told apart by colour.
    stored = pd.read_csv(STORED).sort_values("curve", key=pd.Series.isna, kind="stable")
    return styles_for(stored["label"], *OTHERS)


def _draw_curve(axes: Axes, games: Any, by_task: list[Any], style: Row) -> None:
    """The mean over tasks, in a band from the worst seed to the best. Each seed has a row."""
    mean = np.mean([scores.mean(axis=0) for scores in by_task], axis=0)
    # Only the seeds that every task has can be averaged over the tasks.
    by_seed = np.mean(list(zip(*by_task, strict=False)), axis=1)
    width, shade = (2.5, 0.25) if style["c"] == ORANGE else (1, 0.08)
    axes.plot(games, mean, markevery=[-1], lw=width, **style)
    axes.fill_between(games, by_seed.min(0), by_seed.max(0), color=style["c"], alpha=shade, lw=0)


def _draw_track(axes: Axes, track: Track) -> None:
    styles = _styles(track)
    left = min(_LEFT, *(entry.row["mean"] for entry in track.entries))
    names = []
    for place, entry in enumerate(track.entries):
        row = entry.row
        colour = styles[row["label"]]["c"]
        marks = [(score, "one task") for score in entry.means.values()]
        marks.append((row["mean"], _MEAN if entry.is_ranked else "not ranked"))
        if row["untrained"] is not None:
            marks.append((row["untrained"], "before training"))
        for score, meaning in marks:
            if score < left:
                meaning += ", off the scale"
            axes.plot(max(score, left), place, ls="", c=colour, label=meaning, **_MARKERS[meaning])
        words = number(row["mean"])
        if row["mean_low"] is not None and row["mean_high"] is not None:
            axes.hlines(place, max(row["mean_low"], left), row["mean_high"], colour, lw=2.2)
            words += f" ({interval(row['mean_low'], row['mean_high'])})"
        words += f"  {row['division']}{', indep.' * row['independent']}"
        axes.text(1.015, place, words, transform=axes.get_yaxis_transform(), va="center")
        if place and entry.section != track.entries[place - 1].section:
            axes.axhline(place - 0.5, c="0.15", lw=0.6)
        names.append(textwrap.fill(track.marked_name(entry), 38))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    for end in (0, 1):
        axes.axvline(end, c="0.6", lw=0.6, zorder=0)
    if has_advantage(track.name):
        classical = float(np.mean(list(map(classical_score, track.tasks))))
        axes.axvline(classical, c="0.15", lw=0.8, ls="--", label="the best classical play")
    axes.grid(axis="y", color="0.92")
    axes.set(axisbelow=True, xlabel="score")
    axes.set_title(f"{track.title}\n{textwrap.fill(track.notice, 60)}".strip(), loc="left")


def _footnotes(track: Track) -> str:
    sentences = [track.scale, "Each division is ranked by itself."]
    if any(entry.row["independent"] for entry in track.entries):
        sentences.append("Indep. players learn from rewards, and share at most weights.")
    if not all(entry.row["stored"] for entry in track.entries):
        sentences.append("We ran the methods in orange.")
    # The space after a letter does not break.
    sentences += [f"({mark})\u00a0{text.rstrip('.')}." for text, mark in track.letters.items()]
    return textwrap.fill(" ".join(sentences), 128)
