"""The leaderboard as tables and as a figure."""

import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from qsb_baselines.experiments import tables
from qsb_baselines.experiments.latex import Cell, Table
from qsb_baselines.experiments.leaderboard import by_task, open_tasks, standings, track_of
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
    head = ["track", "rank", "learner", "learns from", "given", "seeds", "million games"]
    table = [[*head, "untrained", "IQM", "95% interval", "note"]]
    for row in rows.to_dict("records"):
        rank = "-" if pd.isna(row["rank"]) else str(row["rank"])
        method = [_name(row), row["learns_from"], row["given"] or "-", str(row["seeds"])]
        spread = "-" if pd.isna(row["low"]) else f"{row['low']:.3f} to {row['high']:.3f}"
        scores = [_untrained(row), f"{row['iqm']:.3f}", spread]
        table.append(
            [row["track"], rank, *method, f"{row['games'] / 1e6:.1f}", *scores, row["note"]]
        )
    return table


def write_leaderboard(folder: Path, runs: pd.DataFrame, names: list[str]) -> list[str]:
    """Write the standings and the table by task for these tasks, and return the files' names."""
    runs = runs[runs["task"].isin(names)]
    rows, each = standings(runs, names), by_task(runs)
    unsolved = f"\nOpen tasks: {', '.join(open_tasks(runs, names)) or 'none'}.\n"
    files = {
        "leaderboard.csv": tables.as_csv(records(rows)),
        "leaderboard-tasks.csv": tables.as_csv(records(each)),
        "leaderboard.md": tables.as_markdown("Leaderboard", readable(rows), {}) + unsolved,
        "leaderboard.tex": "\n".join(
            _by_task(str(track), own, each, names).as_booktabs()
            for track, own in rows.groupby("track", sort=False)
        ),
    }
    for name, text in files.items():
        write_file(folder / name, text)
    _draw(rows, folder)
    return [*files, *(f"leaderboard.{ending}" for ending in FORMATS)]


def records(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows with None for what is missing."""
    return rows.astype(object).where(rows.notna(), None).to_dict("records")


def _name(row: dict[Any, Any]) -> str:
    return str(row["learner"]) + ("" if row["stored"] else " (yours)")


def _by_task(track: str, standing: pd.DataFrame, each: pd.DataFrame, names: list[str]) -> Table:
    """The win rates on one track, with the learners in the order of their standing."""
    known, methods = tasks(), []
    names = [name for name in names if track_of(known[name].config) == track]
    found = {(row["learner"], row["stored"], row["task"]): row for row in records(each)}
    for row in records(standing):
        cells = [found.get((row["learner"], row["stored"], name)) for name in names]
        row["given"] += f"; {_caveat(row)}"
        methods.append([tables.method_cell(_name(row), row), *map(tables.score_cell, cells)])
    limits: list[list[Cell]] = [
        [(limit, ""), *((tables.rounded(getattr(known[name], limit)), "") for name in names)]
        for limit in ("floor", "reference", "ceiling")
    ]
    caption = _CAPTION.format(track=track)
    return Table(caption, f"benchmark {track}", ["method", *names], methods, limits)


def _terms(row: dict[Any, Any]) -> str:
    """What a score cannot be read without."""
    terms = [f"from {row['learns_from']}", row["given"], f"untrained {_untrained(row)}"]
    return textwrap.fill("; ".join(filter(None, [*terms, _caveat(row)])), 48)


def _caveat(row: dict[Any, Any]) -> str:
    """A row's note, less what `learns_from` says."""
    return str(row["note"]).removeprefix("knows the model").removeprefix("; ")


def _untrained(row: dict[Any, Any]) -> str:
    return f"{round(row['untrained'], 2) + 0:.2f}"  # adding 0 turns -0.0 into 0.0


def _draw(rows: pd.DataFrame, folder: Path) -> None:
    """A panel for each track, with each learner's IQM and interval."""
    tracks = [records(own) for _, own in rows.groupby("track", sort=False)]
    heights = [len(own) + 0.6 for own in tracks]
    figure = new_figure(7.5, 0.3 * sum(heights) + 0.35 * len(tracks) + 0.6)
    panels = figure.subplots(len(tracks), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, own in zip(panels, tracks, strict=True):
        for place, row in enumerate(own):
            colour = "#d55e00" if not row["stored"] else "0.45" if row["note"] else "#0072b2"
            face = "white" if row["note"] else colour
            axes.plot([row["low"], row["high"]], [place] * 2, color=colour, lw=2)
            axes.plot(row["iqm"], place, "o", color=colour, mfc=face, ms=4.5)
            beside = axes.get_yaxis_transform()
            axes.text(
                1.02, place, _terms(row), transform=beside, va="center", size=7, parse_math=False
            )
        axes.set_yticks(range(len(own)), [_name(row) for row in own], parse_math=False)
        axes.set_ylim(len(own) - 0.4, -0.6)
        axes.axvline(1, color="0.15", lw=0.8, ls="--", zorder=0)
        axes.grid(axis="y", color="0.92")
        axes.tick_params(labelsize=8)
        axes.set_title(f"{own[0]['track']} track", fontsize=9, loc="left")
    panels[-1].set_xlabel("IQM score, 95% interval (0: no message, 1: the reference)", size=9)
    save_for_print(figure, folder, "leaderboard")
