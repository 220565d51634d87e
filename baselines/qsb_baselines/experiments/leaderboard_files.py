"""The leaderboard as tables and as a figure."""

import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from qsb_baselines.experiments import tables
from qsb_baselines.experiments.latex import Cell, Table
from qsb_baselines.experiments.leaderboard import Entry, by_task, entries, open_tasks
from qsb_baselines.experiments.summary import Row
from qsb_baselines.storage.given import joined
from qsb_pettingzoo import tasks
from qsb_pettingzoo.support.figures import FORMATS, new_figure, save_for_print
from qsb_pettingzoo.support.files import write_file
from qsb_pettingzoo.theory.tasks import BUDGET

_CAPTION = (
    "The QSeaBattle benchmark, version 1, on its {track} track, with a budget of "
    f"{BUDGET:,} games a run. {tables.CELLS} Learners that know the model are references, and "
    "have no budget."
)


def readable(rows: pd.DataFrame) -> list[list[str]]:
    """Standings as a reader wants them, headings first."""
    texts = [as_text(row) for row in _records(rows)]
    return [list(texts[0]), *(list(text.values()) for text in texts)]


def as_text(row: Row) -> dict[str, str]:
    """A row of the standings as text, by heading."""
    return {
        "track": row["track"],
        "rank": str(row["rank"] or "-"),
        "learner": _name(row),
        "learns from": row["learns_from"],
        "given": row["given"] or "-",
        "seeds": str(row["seeds"]),
        "million games": f"{row['games'] / 1e6:.1f}",
        "untrained": _untrained(row),
        "IQM": f"{row['iqm']:.3f}",
        "95% interval": "-" if row["low"] is None else f"{row['low']:.3f} to {row['high']:.3f}",
        "note": row["note"],
    }


def write_leaderboard(folder: Path, runs: pd.DataFrame, names: list[str]) -> list[str]:
    """Write the standings and the table by task for these tasks, and return the files' names."""
    tracks, each = entries(runs, names), _records(by_task(runs[runs["task"].isin(names)]))
    rows = [entry.row for own in tracks.values() for entry in own]
    page = readable(pd.DataFrame(rows, dtype=object))
    unsolved = f"\nOpen tasks: {', '.join(open_tasks(runs, names)) or 'none'}.\n"
    files = {
        "leaderboard.csv": tables.as_csv(rows),
        "leaderboard-tasks.csv": tables.as_csv(each),
        "leaderboard.md": tables.as_markdown("Leaderboard", page, {}) + unsolved,
        "leaderboard.tex": "\n".join(
            _by_task(track, own, each, names).as_booktabs() for track, own in tracks.items()
        ),
    }
    for name, text in files.items():
        write_file(folder / name, text)
    _draw(tracks, folder)
    return [*files, *(f"leaderboard.{ending}" for ending in FORMATS)]


def _records(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows with None for what is missing."""
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def _name(row: Row) -> str:
    return str(row["learner"]) + ("" if row["stored"] else " (yours)")


def _by_task(track: str, standing: list[Entry], each: list[Row], names: list[str]) -> Table:
    """The win rates on one track, with the learners in the order of their standing."""
    known, methods = tasks(), []
    names = [name for name in names if known[name].config.sharing.track == track]
    found = {(row["learner"], row["stored"], row["task"]): row for row in each}
    for entry in standing:
        row = entry.about
        cells = [found.get((row["learner"], row["stored"], name)) for name in names]
        head = tables.method_cell(_name(row), row["learns_from"], row["given"], *entry.shortfalls)
        methods.append([head, *map(tables.score_cell, cells)])
    limits: list[list[Cell]] = [
        [(limit, ""), *((tables.rounded(getattr(known[name], limit)), "") for name in names)]
        for limit in ("floor", "reference", "ceiling")
    ]
    caption = _CAPTION.format(track=track)
    return Table(caption, f"benchmark {track}", ["method", *names], methods, limits)


def _terms(entry: Entry) -> str:
    """What a reader needs to know beside an entry's score."""
    row = entry.row
    terms = [f"from {row['learns_from']}", row["given"], f"untrained {_untrained(row)}"]
    return textwrap.fill(joined(*terms, *entry.shortfalls), 48)


def _untrained(row: Row) -> str:
    return f"{round(row['untrained'], 2) + 0:.2f}"  # Adding 0 turns -0.0 into 0.0.


def _draw(tracks: dict[str, list[Entry]], folder: Path) -> None:
    """A panel for each track, with each learner's IQM and interval."""
    heights = [len(own) + 0.6 for own in tracks.values()]
    figure = new_figure(7.5, 0.3 * sum(heights) + 0.35 * len(tracks) + 0.6)
    panels = figure.subplots(len(tracks), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (track, own) in zip(panels, tracks.items(), strict=True):
        for place, entry in enumerate(own):
            row = entry.row
            colour = "#d55e00" if not row["stored"] else "#0072b2" if entry.is_ranked else "0.45"
            face = colour if entry.is_ranked else "white"
            axes.plot([row["low"], row["high"]], [place] * 2, color=colour, lw=2)
            axes.plot(row["iqm"], place, "o", color=colour, mfc=face, ms=4.5)
            beside = axes.get_yaxis_transform()
            axes.text(
                1.02, place, _terms(entry), transform=beside, va="center", size=7, parse_math=False
            )
        axes.set_yticks(range(len(own)), [_name(entry.row) for entry in own], parse_math=False)
        axes.set_ylim(len(own) - 0.4, -0.6)
        axes.axvline(1, color="0.15", lw=0.8, ls="--", zorder=0)
        axes.grid(axis="y", color="0.92")
        axes.tick_params(labelsize=8)
        axes.set_title(f"{track} track", fontsize=9, loc="left")
    panels[-1].set_xlabel("IQM score, 95% interval (0: no message, 1: the reference)", size=9)
    save_for_print(figure, folder, "leaderboard")
