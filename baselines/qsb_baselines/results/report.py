"""A report on a folder of runs."""

import itertools
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qsb_baselines.results import charts
from qsb_baselines.results.aggregate import Row, given_to
from qsb_baselines.results.frame import Found, find_runs
from qsb_baselines.results.groups import SHOWN_LIMITS, Group, groups_of, track_rows
from qsb_baselines.results.output import renewing
from qsb_baselines.results.tables import (
    as_csv,
    as_frame,
    as_latex,
    as_markdown,
    boxed,
    escaped,
    interval,
    markdown_text,
    number,
)
from qsb_pettingzoo.settings.values import spelled
from qsb_pettingzoo.support.checks import BadValueError, unknown
from qsb_pettingzoo.support.files import write_file

_GAMES_ACROSS = 4  # A page holds this many columns of methods.tex,
_METHODS_DOWN = 11  # and this many rows.
_CAPTION = (
    "{}. Each entry is the interquartile mean of the win rate over seeds, above its 95% interval "
    "and its value before training. † marks sampled rates; the others are exact. Seeds for each "
    "entry: {}."
)


def report(
    folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None, x: str | None = None
) -> pd.DataFrame:
    """Sum up runs over their seeds, write the tables and charts, and return summary.csv's rows.

    It imports no user's learner. A run that is damaged, unfinished or a repeat of another is left
    out, with a warning.

    Args:
        folder: A sweep folder, or any folder with run folders in it.
        out: Where the files go; by default report/ in that folder.
        x: Also draw the win rate against this setting or option, which must vary.

    Raises:
        ValueError: The folder holds no finished run, `x` does not vary in it, or it has runs of
            your learner from before and after an edit, under one `version`.
    """
    found = find_runs(Path(folder))
    groups, _ = write_report(found, Path(out or Path(folder, "report")), x)
    return as_frame([group.row for group in groups])


def write_report(found: Found, out: Path, x: str | None) -> tuple[list[Group], list[str]]:
    """Do the work of `report`, and return the groups and the names of the files."""
    found.warn()
    groups = groups_of(found.runs)
    if not groups:
        raise BadValueError(f"{found.name} holds no finished run")
    varied = [key for key in groups[0].varied if key != "algo"]
    if x is not None:
        x = spelled(x, varied)
        if x not in varied:
            raise BadValueError(f"x must vary between the runs: {unknown('setting', x, varied)}")
    page = [f"# {markdown_text(found.name)}", as_markdown(readable(groups))]
    page += [markdown_text(f"Left out {name}: {why}") for name, why in found.skipped.items()]
    files = {
        "summary.csv": as_csv([group.row for group in groups]),
        "runs.csv": as_csv([row for group in groups for row in group.run_rows()]),
        "summary.md": "\n\n".join(page) + "\n",
        "methods.tex": _methods_by_games(found.name, groups),
        "marl-eval.json": json.dumps(_marl_eval(groups)) + "\n",
    }
    if by_track := track_rows(groups):
        files["tracks.csv"] = as_csv(by_track)
    with renewing(out / ".report") as drafts:
        for name, text in files.items():
            write_file(drafts / name, text)
        charts.save_curves(drafts, groups)
        for key in varied:
            # A figure that an earlier call asked for is drawn again, from today's runs.
            if key == x or (out / f"by-{key}.png").exists():
                charts.save_against(drafts, groups, key)
        return groups, sorted(path.name for path in drafts.iterdir())


def readable(groups: list[Group]) -> list[list[str]]:
    """The columns that a reader wants, headings first."""
    heads = "learns from", "given", "seeds", "untrained", "IQM", "95% interval"
    table = [[*groups[0].varied, *heads, "classical", "gap", "ceiling", "gap", "kind"]]
    for group in groups:
        row = group.row
        varied = group.varied | {"algo": row["label"]}
        cells = list(map(_text, varied.values()))
        cells += [row["learns_from"], row["given"] or "-", str(row["seeds"])]
        cells.append(number(row["untrained"], 4))
        cells.append(number(row["iqm"], 4) + ("" if row["exact"] else " (sampled)"))
        cells.append(interval(row["low"], row["high"], 4))
        for name in ("classical_best", "ceiling"):
            cells += [number(row[name], 4), number(row[f"gap_{name}"], 4)]
        table.append([*cells, _kind_of_ceiling(row) or "-"])
    return table


def readable_tracks(rows: list[Row]) -> tuple[list[str], list[list[str]]]:
    """The headings and the cells of tracks.csv."""
    scores = "untrained", "score", "low", "high", "worst_task"
    heads = [key for key in rows[0] if key != "algo"]
    return heads, [
        [number(row[key]) if key in scores else _text(row[key]) for key in heads] for row in rows
    ]


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _methods_by_games(title: str, groups: list[Group]) -> str:
    """A row for each learner and a column for each game, above the limits."""
    games = {group.game(): group.row for group in groups}
    methods = []
    for name in dict.fromkeys(group.method() for group in groups):
        own = [group for group in groups if group.method() == name]
        given = given_to(pd.concat(group.runs for group in own))
        about = "; ".join([f"learns from {own[0].row['learns_from']}", *given])
        scores = {group.game(): _score_lines(group.row) for group in own}
        methods.append([[name, about], *(scores.get(game, ["-"]) for game in games)])
    limits = [
        [[label], *(_limit_lines(row, name) for row in games.values())]
        for name, label in SHOWN_LIMITS.items()
        if any(row[name] for row in games.values())
    ]
    seeds = sorted({group.row["seeds"] for group in groups})
    caption = _CAPTION.format(title, ", ".join(map(str, seeds)))
    label = "-".join(re.findall(r"[a-z0-9]+", title.lower()))

    def cells(row: list[list[str]], start: int) -> list[str]:
        name, *scores = ([*map(escaped, lines)] for lines in row)
        shown = [boxed(0.175, lines) for lines in scores[start : start + _GAMES_ACROSS]]
        return [boxed(0.25, name, "raggedright"), *shown]

    tables: list[str] = []
    for top, left in itertools.product(
        range(0, len(methods), _METHODS_DOWN), range(0, len(games), _GAMES_ACROSS)
    ):
        parts = [[row] for row in methods[top : top + _METHODS_DOWN]] + [limits]
        tables.append(
            as_latex(
                rf"Table~\ref{{tab:qsb-{label}}}, continued." if tables else escaped(caption),
                f"{label}-{len(tables) + 1}" if tables else label,
                cells([[text] for text in ["method", *games]], left),
                [[cells(row, left) for row in rows] for rows in parts],
            )
        )
    return "\n".join(tables)


def _score_lines(row: Row) -> list[str]:
    return [
        number(row["iqm"], 4) + ("" if row["exact"] else "†"),
        interval(row["low"], row["high"], 4),
        f"untrained {number(row['untrained'])}",
    ]


def _limit_lines(row: Row, name: str) -> list[str]:
    lines = [number(row[name], 4)]
    if name == "ceiling":
        lines.append(_kind_of_ceiling(row))
    if name == "classical_best" and row["classical_best_proven"]:
        lines.append("optimal")
    return lines


def _kind_of_ceiling(row: Row) -> str:
    return str(row["ceiling_kind"] or "").removesuffix("_bound").replace("_", " ")


def _marl_eval(groups: list[Group]) -> dict[str, Any]:
    """Environment, task, algorithm, run, and then step_k and absolute_metrics.

    marl-eval draws every run at even steps from 0, so the curves are interpolated on one such grid
    of games. Runs that have no count of games, or no score before training, are left out.
    """
    groups = [g for g in groups if None not in (g.row["games"], g.row["untrained"])]
    curves = [curve for group in groups for curve in group.runs["curve"]]
    if not curves:
        return {}
    last = max(group.row["games"] for group in groups)
    grid = np.linspace(0, last, max(2, *map(len, curves)), dtype=int).tolist()
    tasks: dict[str, Any] = {}
    for group in groups:
        method = group.method().replace(", ", " ").replace(",", "+")  # marl-eval refuses commas.
        runs = tasks.setdefault(group.game(), {}).setdefault(method, {})
        for run in group.runs.to_dict("records"):
            curve = pd.DataFrame(run["curve"])
            rates = np.interp(grid, curve.games, curve.win_rate)
            returns = np.interp(grid, curve.games, curve.mean_reward)
            steps = {
                f"step_{k + 1}": {
                    "step_count": games,
                    "win_rate": [rates[k]],
                    "return": [returns[k]],
                }
                for k, games in enumerate(grid)
            }
            # marl-eval's step is the mean rise in the count, which a count of 0 would pull down.
            del steps["step_1"]["step_count"]
            final = {"win_rate": [run["win_rate"]], "return": [run["mean_reward"]]}
            runs[f"seed_{run['seed']}"] = steps | {"absolute_metrics": final}
    return {"qsb": tasks}
