"""The leaderboard as a figure, with a panel for each track."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qsb_baselines.results.leaderboard import words
from qsb_baselines.results.leaderboard.ranking import (
    Entry,
    Track,
    classical_score,
    has_advantage,
)
from qsb_pettingzoo.support.figures import new_figure, save_for_print

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH, _ROW, _TEXT_LINE, _MARGINS = 7.0, 0.24, 0.13, 0.62  # inches
_YOURS, _STORED, _GREY = "#d55e00", "#0072b2", "0.45"
_KEY: dict[str, dict[str, Any]] = {
    "mean, with its 95% interval": {"marker": "o", "ms": 5, "ls": "", "zorder": 4},
    "not ranked": {"marker": "o", "ms": 5, "ls": "", "mfc": "white", "zorder": 4},
    "one task": {"marker": "|", "ms": 7, "ls": "", "alpha": 0.55},
    "before training": {"marker": "x", "ms": 4, "ls": "", "mew": 0.8},
    "off the scale": {"marker": "<", "ms": 4, "ls": ""},
}
_STYLES: list[dict[str, Any]] = [style | {"label": meaning} for meaning, style in _KEY.items()]
_MEAN, _UNRANKED, _TASK, _UNTRAINED, _OFF_SCALE = _STYLES
_FAR_OFF = -0.5  # To show a single score under this would squeeze all the rest.


def save_leaderboard(folder: Path, tracks: list[Track]) -> None:
    """Write leaderboard.png, .pdf and .svg."""
    footnotes = [_footnotes(track) for track in tracks]
    heights = []
    for track, text in zip(tracks, footnotes, strict=True):
        lines = sum(1 + 0.4 * _name(entry).count("\n") for entry in track.entries)
        heights += [_ROW * (lines + 0.4), _TEXT_LINE * (text.count("\n") + 2)]
    titles = sum(_title(track).count("\n") for track in tracks)
    figure = new_figure(_WIDTH, sum(heights) + _MARGINS * len(tracks) + 0.16 * titles + 0.35)
    panels = figure.subplots(len(heights), height_ratios=heights, sharex=True)
    left = _lowest_shown([entry for track in tracks for entry in track.entries]) - 0.1
    for track, text, axes, beneath in zip(
        tracks, footnotes, panels[::2], panels[1::2], strict=True
    ):
        _draw_track(axes, track, left)
        # The text starts at the figure's edge, so that it also uses the room beneath the names.
        place = beneath.annotate(
            text, (0.015, 1), xycoords=("figure fraction", "axes fraction"), va="top", size=7
        )
        place.set(parse_math=False, color="0.25", in_layout=False, annotation_clip=False)
        beneath.set_axis_off()
    drawn = {line.get_label() for axes in panels for line in axes.lines}
    key = [meaning for meaning in _KEY if meaning in drawn]
    handles = [panels[0].plot([], [], color="0.2", **_KEY[meaning])[0] for meaning in key]
    figure.legend(handles, key, loc="outside lower center", ncols=5, frameon=False, fontsize=8)
    panels[0].set_xlim(left=left - 0.02)
    save_for_print(figure, folder, "leaderboard")


def _lowest_shown(entries: list[Entry]) -> float:
    """The scale holds 0, each mean with its interval, and the scores that are not far off."""
    scores = [0.0]
    for entry in entries:
        singles = entry.row["untrained"], *entry.task_means.values()
        scores += [entry.mean, entry.row["mean_low"] or 0, *(at for at in singles if at > _FAR_OFF)]
    return min(scores)


def _draw_track(axes: "Axes", track: Track, left: float) -> None:
    notes, entries = words.Footnotes.of(track), track.entries
    for place, entry in enumerate(entries):
        row, means = entry.row, list(entry.task_means.values())
        colour = _YOURS if not row["stored"] else _STORED if entry.is_ranked else _GREY
        for score in means:
            style = _TASK if score > left else _OFF_SCALE
            axes.plot(max(score, left), place, color=colour, **style)
        if row["untrained"] > left:
            axes.plot(row["untrained"], place, color=_GREY, **_UNTRAINED)
        else:
            # It stands a little higher, or it would hide a task that is off the scale too.
            axes.plot(left, place - 0.25 * (min(means) <= left), color=_GREY, **_OFF_SCALE)
        if row["mean_low"] is not None:
            axes.plot([row["mean_low"], row["mean_high"]], [place] * 2, color=colour, lw=2.2)
        axes.plot(row["mean"], place, color=colour, **(_MEAN if entry.is_ranked else _UNRANKED))
        beside = _score(entry) + f"  from {row['learns_from']}" * (row["learns_from"] != "unstated")
        axes.text(1.015, place, beside, transform=axes.get_yaxis_transform(), va="center", size=7.5)
    names = [_name(entry) + (f" [{m}]" if (m := notes.marks(entry)) else "") for entry in entries]
    axes.set_yticks(range(len(entries)), names, parse_math=False)
    for name, entry in zip(axes.get_yticklabels(), entries, strict=True):
        name.set_color("black" if entry.about["stored"] else _YOURS)
    axes.set_ylim(len(entries) - 0.4, -0.6)
    for end in (0, 1):
        axes.axvline(end, color="0.6", lw=0.6, zorder=0)
    if has_advantage(track.name):
        classical = float(np.mean([classical_score(task) for task in track.tasks]))
        axes.axvline(classical, color="0.15", lw=0.8, ls="--", zorder=0)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=8, labelbottom=True)
    axes.xaxis.label.set_visible(True)
    axes.set_xlabel("score", size=8, labelpad=1)
    axes.set_title(_title(track), fontsize=9, loc="left", parse_math=False)


def _title(track: Track) -> str:
    return f"{words.title(track)}\n{textwrap.fill(words.trial_notice(track), 70)}".strip()


def _name(entry: Entry) -> str:
    return textwrap.fill(entry.about["label"], 28)


def _score(entry: Entry) -> str:
    mean, low, high = (words.number(entry.row[key]) for key in ("mean", "mean_low", "mean_high"))
    return mean if entry.row["mean_low"] is None else f"{mean} [{low}, {high}]"


def _footnotes(track: Track) -> str:
    sentences = [f"A score of {words.scale(track)}."]
    if has_advantage(track.name):
        sentences.append("The dashed line is the mean of the best classical play.")
    if not all(entry.about["stored"] for entry in track.entries):
        sentences.append("We ran the methods in orange.")
    letters = words.Footnotes.of(track).letters
    # The space after a letter does not break.
    sentences += [f"[{letter}]\u00a0{text.rstrip('.')}." for text, letter in letters.items()]
    return textwrap.fill(" ".join(sentences), 132)
