"""A report's tables as CSV, Markdown and LaTeX, and its runs as marl-eval's JSON."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from qsb_baselines.results.latex import Cell, Table, escaped
from qsb_baselines.results.naming import game_name
from qsb_baselines.results.summary import Group, Row
from qsb_baselines.runs.given import describe_given, joined

_LIMITS = {
    "no_message": "no message",
    "classical_best": "best stored classical code",
    "quantum_best": "best stored with these qubits",
    "ceiling": "proven ceiling",
}
_SCORE_HEADS = "learns from", "given", "seeds", "untrained", "IQM", "95% interval"
_LIMIT_HEADS = "classical", "gap", "ceiling", "gap", "kind"
CELLS = (
    "Each entry is the interquartile mean of the win rate over seeds, above its 95% bootstrap "
    "interval and its value before training. † marks sampled rates; the others are exact."
)


def rounded(rate: float) -> str:
    """A win rate to four places. Exact ones often end in 5, and float noise must not split them."""
    return f"{rate + 1e-9:.4f}"


def varied_as_text(group: Group) -> dict[str, str]:
    """A group's values of what differs within the report."""
    return {key: "" if value is None else str(value) for key, value in group.varied.items()}


def readable(groups: list[Group]) -> list[list[str]]:
    """The columns that a reader wants, headings first."""
    table = [[*groups[0].varied, *_SCORE_HEADS, *_LIMIT_HEADS]]
    for group in groups:
        row, kind = group.row, group.row["ceiling_kind"]
        method = [row["learns_from"], row["given"] or "-", str(row["seeds"])]
        interval = "-" if row["low"] is None else _interval(row)
        score = rounded(row["iqm"]) + ("" if row["exact"] else " (sampled)")
        cells = [
            *varied_as_text(group).values(),
            *method,
            rounded(row["untrained"]),
            score,
            interval,
        ]
        for name in ("classical_best", "ceiling"):
            rate, gap = row[name], row[f"gap_{name}"]
            cells += ["-", "-"] if rate is None else [rounded(rate), f"{round(gap, 4) + 0:+.4f}"]
        table.append([*cells, _in_words(kind) or "-"])
    return table


def as_frame(rows: list[Row]) -> pd.DataFrame:
    """Rows as a table in which a missing number is NaN, and any other missing value is None."""
    frame = pd.DataFrame(rows)
    for name, column in frame.items():
        if column.hasnans and not pd.api.types.is_numeric_dtype(column):
            frame[name] = column.astype(object).where(column.notna(), None)
    return frame


def as_csv(rows: list[Row]) -> str:
    """Rows under the first one's keys."""
    return _csv_line(rows[0]) + "".join(_csv_line(row.values()) for row in rows)


def _csv_line(values: Iterable[Any]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    # The writer quotes a cell with a carriage return only if its own lines end in one.
    csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(
        f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value
        for value in values
    )
    return line.getvalue().removesuffix("\r\n") + "\n"


def as_markdown(title: str, table: list[list[str]], skipped: dict[str, str]) -> str:
    """A heading, the table, and the runs that were left out."""
    lines = [f"# {markdown_text(title)}", "", markdown_table(table)]
    if skipped:
        lines += ["", "Left out:", ""]
        lines += [f"- Run {markdown_text(f'{name}: {why}')}" for name, why in skipped.items()]
    return "\n".join(lines) + "\n"


def markdown_table(table: list[list[str]]) -> str:
    """Rows of text, headings first."""
    head, *body = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in table)
    return "\n".join([head, "|" + " --- |" * len(table[0]), *body])


def as_latex(title: str, table: list[list[str]]) -> str:
    """A table environment that needs no package. To fit a page, the limits go below the scores."""
    names, limits = -len(_SCORE_HEADS + _LIMIT_HEADS), -len(_LIMIT_HEADS)
    lines = [r"\begin{table}", r"\centering\scriptsize\setlength{\tabcolsep}{3pt}"]
    lines.append(rf"\caption{{{escaped(title)}}}")
    for part in ([row[:limits] for row in table], [row[:names] + row[limits:] for row in table]):
        head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in part)
        lines += [rf"\begin{{tabular}}{{{'l' * len(part[0])}}}", r"\hline", head, r"\hline", *body]
        lines += [r"\hline", r"\end{tabular}\par\medskip"]
    return "\n".join([*lines, r"\end{table}"]) + "\n"


def methods_by_games(title: str, groups: list[Group]) -> Table:
    """A row for each learner and a column for each game, above the limits."""
    games = {game_name(group): group.row for group in groups}
    learners: dict[str, list[Group]] = {}
    for group in groups:
        learners.setdefault(group.labelled(), []).append(group)
    methods = []
    for name, own in learners.items():
        rows = {game_name(group): group.row for group in own}
        given = describe_given([group.given for group in own])
        cells = [score_cell(rows.get(game)) for game in games]
        methods.append([method_cell(name, own[0].row["learns_from"], given), *cells])
    limits = [
        [(label, ""), *(_limit_cell(row, name) for row in games.values())]
        for name, label in _LIMITS.items()
        if any(row[name] for row in games.values())
    ]
    seeds = sorted({group.row["seeds"] for group in groups})
    count = " to ".join(map(str, dict.fromkeys([seeds[0], seeds[-1]])))
    caption = f"{title}. {CELLS} Seeds for each entry: {count}."
    return Table(caption, title, ["method", *games], methods, limits)


def method_cell(name: str, learns_from: str, *terms: str) -> Cell:
    """A learner's name, above what it may see and the other terms of its score."""
    return name, joined(f"learns from {learns_from}", *terms)


def score_cell(row: Row | None) -> Cell:
    """What `CELLS` describes."""
    if row is None:
        return ("-",)
    spread = [] if row["low"] is None else [_interval(row)]
    return (
        rounded(row["iqm"]) + "†" * (not row["exact"]),
        *spread,
        f"untrained {row['untrained']:.3f}",
    )


def _interval(row: Row) -> str:
    return f"{rounded(row['low'])} to {rounded(row['high'])}"


def _limit_cell(row: Row, name: str) -> Cell:
    if row[name] is None:
        return ("-",)
    standing = {
        "ceiling": row["ceiling_kind"],
        "classical_best": "optimal" * row["classical_best_proven"],
    }
    return rounded(row[name]), _in_words(standing.get(name))


def _in_words(kind: str | None) -> str:
    """A kind of ceiling, for a table that already calls it a ceiling."""
    return (kind or "").removesuffix("_bound").replace("_", " ")


def as_marl_eval(groups: list[Group]) -> dict[str, Any]:
    """Environment, task, algorithm, run, and then step_k and absolute_metrics."""

    def metrics(point: Row) -> dict[str, list[float]]:
        return {"win_rate": [point["win_rate"]], "return": [point["mean_reward"]]}

    tasks: dict[str, Any] = {}
    for group in groups:
        learner = group.learner().replace(", ", " ").replace(",", "+")  # marl-eval refuses commas.
        runs = tasks.setdefault(group.task(), {}).setdefault(learner, {})
        for run in group.runs.values():
            steps = {
                f"step_{k}": {"step_count": point["step"], **metrics(point)}
                for k, point in enumerate(run.metrics, 1)
            }
            runs[f"seed_{run.job.seed}"] = steps | {"absolute_metrics": metrics(run.result)}
    return {"qsb": tasks}


def markdown_text(text: str) -> str:
    """Text on one line, in which Markdown finds no markup."""
    return re.sub(r"([\\`*_\[\]<>|#&~$!])", r"\\\1", " ".join(text.split()))
