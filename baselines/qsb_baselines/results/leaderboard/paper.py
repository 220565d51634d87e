"""The leaderboard's LaTeX tables, each for one track. They need the package booktabs alone."""

from collections.abc import Callable, Iterable
from itertools import groupby

from qsb_baselines.results import tables
from qsb_baselines.results.latex import NEEDS_BOOKTABS, Cell, Table, breakable, escaped
from qsb_baselines.results.leaderboard import words
from qsb_baselines.results.leaderboard.ranking import Entry, Track, has_advantage
from qsb_baselines.results.leaderboard.rows import BUDGETS
from qsb_pettingzoo.theory.tasks import every_task

Column = tuple[list[str], list[str]]  # the lines of a heading, and a cell in LaTeX for each entry

_LONGEST_LABEL = 28  # A longer one is wrapped, so that the table fits the page.
_STANDINGS = (
    "The score is the mean over tasks and seeds, with its 95% bootstrap interval: {scale}. "
    "The score before training is an interquartile mean. Coupling is what passes between the "
    "players in training."
)
_ADVANTAGE = "The advantage is the score with each task's classical optimum as 0."


def compact_table(track: Track) -> str:
    """One line for each method, with its overall score."""
    entries = track.entries
    columns = [
        (["Learns", "from"], [escaped(entry.row["learns_from"]) for entry in entries]),
        (["Coupling"], [escaped(entry.row["coupling"]) for entry in entries]),
        (["Before", "training"], [_signed(entry.row["untrained"], 2) for entry in entries]),
        (["Score"], _best_in_bold(entries, lambda entry: entry.row["mean"])),
        (["95% interval"], [_interval(entry) for entry in entries]),
        (["Worst", "task"], _best_in_bold(entries, lambda entry: entry.row["worst_task"])),
    ]
    caption = _STANDINGS.format(scale=words.scale(track))
    if has_advantage(track.name):
        advantages = _best_in_bold(entries, lambda entry: entry.row["advantage"])
        columns.append((["Advantage"], advantages))
        caption += f" {_ADVANTAGE}"
    return _table(track, "compact", caption, columns, "llrrcrr")


def scores_table(track: Track) -> str:
    """One line for each method, with its mean score on each task."""

    def column(task: str) -> Column:
        cells = _best_in_bold(track.entries, lambda entry: entry.task_means.get(task))
        return words.task_label(task), cells

    caption = f"Each entry is a task's mean score over the seeds: {words.scale(track)}."
    if track.name == "dialogue":
        caption += " A task is named by its field, the message, and the bits that Bob asks."
    return _table(track, "scores", caption, list(map(column, track.tasks)), "r" * len(track.tasks))


def win_rates_table(track: Track) -> str:
    """The win rates on each task, with their intervals, above the task's limits."""
    known, methods = every_task(), []
    for entry in track.entries:
        name, learns_from = words.marked_name(entry), entry.about["learns_from"]
        head = tables.method_cell(name, learns_from, entry.about["given"], *entry.shortfalls)
        cells = [tables.score_cell(entry.task_rows.get(task)) for task in track.tasks]
        methods.append([head, *cells])
    limits: list[list[Cell]] = [
        [(limit, ""), *((tables.rounded(getattr(known[task], limit)), "") for task in track.tasks)]
        for limit in ("floor", "reference", "ceiling")
    ]
    caption = f"{_opening(track)} {tables.CELLS}"
    if any(entry.is_reference for entry in track.entries):
        caption += " Learners that know the model are references, and have no budget."
    label, notice = _label("benchmark", track), words.trial_notice(track)
    return Table(caption, label, ["method", *track.tasks], methods, limits, notice).as_booktabs()


def _table(track: Track, kind: str, caption: str, columns: list[Column], alignment: str) -> str:
    """A table as wide as the page, with the methods down its side and their footnotes beneath."""
    notes = words.Footnotes.of(track)
    columns = [(["Method"], [_method(entry, notes) for entry in track.entries]), *columns]
    alignment = f"l{alignment}"[: len(columns)]
    heads = [_heading(lines, side) for (lines, _), side in zip(columns, alignment, strict=True)]
    lines = [_line(cells) for cells in zip(*(cells for _, cells in columns), strict=True)]
    groups = groupby(zip(track.entries, lines, strict=True), lambda pair: pair[0].is_ranked)
    footnotes = [
        rf"\textsuperscript{{{letter}}}{escaped(text[0].upper() + text[1:].rstrip('.'))}."
        for text, letter in notes.letters.items()
    ]
    trial = rf"\textbf{{{escaped(words.trial_notice(track))}}} " if track.trial else ""
    caption = f"{_opening(track)} {caption} The best of the ranked methods is in bold."
    size = r"\scriptsize" if len(columns) > 7 else r"\footnotesize"
    return NEEDS_BOOKTABS + "\n".join(
        [
            r"\begin{table*}[t]",
            rf"\caption{{{trial}{escaped(caption + _whose(track))}}}",
            rf"\label{{tab:qsb-{_label(kind, track)}}}\medskip",
            rf"{size}\setlength{{\tabcolsep}}{{2pt}}",
            rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{alignment}@{{}}}}",
            r"\toprule",
            _line(heads),
            *(line for _, group in groups for line in [r"\midrule", *(at[1] for at in group)]),
            r"\bottomrule",
            r"\end{tabular*}\par\smallskip",
            r"\parbox{\linewidth}{\scriptsize\raggedright " + "\n".join(footnotes) + "}",
            "\\end{table*}\n",
        ]
    )


def _opening(track: Track) -> str:
    seeds = sorted({entry.seeds for entry in track.entries})
    count = " to ".join(map(str, dict.fromkeys([seeds[0], seeds[-1]])))
    return (
        f"The {track.name} track of the QSeaBattle benchmark, version 1, with a budget of "
        f"{BUDGETS[track.budget]:,} games a run and {count} seed{'s' * (seeds != [1])} a task."
    )


def _whose(track: Track) -> str:
    """A sentence that tells the author's runs from the stored ones, if there are both."""
    ours = [entry.about["label"] for entry in track.entries if not entry.about["stored"]]
    if len(ours) in (0, len(track.entries)):
        return ""
    return " We ran the methods in italics; the other results are published with the benchmark."


def _label(kind: str, track: Track) -> str:
    """Tables of both budgets can stand in one paper."""
    return f"{kind}-{track.name}" + ("" if track.budget == "full" else f"-{track.budget}")


def _method(entry: Entry, notes: words.Footnotes) -> str:
    label = entry.about["label"]
    text = breakable(label) if entry.about["stored"] else rf"\textit{{{breakable(label)}}}"
    if marks := notes.marks(entry):
        text += rf"\textsuperscript{{{marks}}}"
    if len(label) + len(marks) // 2 > _LONGEST_LABEL:
        return rf"\parbox[t]{{0.27\linewidth}}{{\raggedright {text}\strut}}"
    return text


def _heading(lines: list[str], side: str) -> str:
    if len(lines) == 1:
        return escaped(lines[0])
    stacked = r"\\".join(map(escaped, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _best_in_bold(entries: list[Entry], score_of: Callable[[Entry], float | None]) -> list[str]:
    """A column of scores. Those that round to the best of the ranked entries are in bold."""
    scores = [score_of(entry) for entry in entries]
    ranked = [score or 0 for entry, score in zip(entries, scores, strict=True) if entry.is_ranked]
    best = _signed(max(ranked, default=None))
    return [
        rf"\textbf{{{cell}}}" if entry.is_ranked and cell == best else cell
        for entry, cell in zip(entries, map(_signed, scores), strict=True)
    ]


def _interval(entry: Entry) -> str:
    low, high = entry.row["mean_low"], entry.row["mean_high"]
    return "--" if low is None else f"[{_signed(low)}, {_signed(high)}]"


def _signed(score: float | None, places: int = 3) -> str:
    return "--" if score is None else words.number(score, places).replace("-", "$-$")
