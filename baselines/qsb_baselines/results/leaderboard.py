"""The leaderboard's two tables for each track: in a terminal, as Markdown and as LaTeX."""

import textwrap
from pathlib import Path

from qsb_baselines.results.output import renewing
from qsb_baselines.results.ranking import Entry, Track, has_advantage
from qsb_baselines.results.tables import (
    as_csv,
    as_latex,
    as_markdown,
    boxed,
    escaped,
    interval,
    markdown_text,
    number,
)
from qsb_pettingzoo.support.files import write_file
from qsb_pettingzoo.support.terminal import print_table

Cells = dict[Entry, dict[str, str]]  # Each entry has a cell under each heading.

_OVERALL = (
    "The mean is over tasks and seeds, with Welch's interval. The untrained score is that mean "
    "before training. Coupling is what passes between the players in training."
)
_ADVANTAGE = " The advantage is the score with each task's classical optimum as 0."
_INDEPENDENT = (
    " A number after the coupling is the rank among independent methods: general ones that learn "
    "from rewards and share at most weights."
)
_BY_TASK = "Mean scores by task."


def write_leaderboard(folder: Path, tracks: list[Track]) -> None:
    """Write the tables and the figures, in place of any earlier ones."""
    from qsb_baselines.results import leaderboard_figure  # Printing the tables needs no matplotlib.

    entries = [entry for track in tracks for entry in track.entries]
    for_paper = entered(tracks)
    files = {
        "leaderboard.csv": as_csv([entry.row for entry in entries]),
        "leaderboard-tasks.csv": as_csv([row for e in entries for row in e.task_rows()]),
        "leaderboard.md": "\n\n".join(["# Leaderboard", *map(track_as_markdown, tracks)]) + "\n",
        "leaderboard-compact.tex": "\n".join(map(compact_table, for_paper)),
        "leaderboard-scores.tex": "\n".join(map(scores_table, for_paper)),
    }
    with renewing(folder / ".leaderboard") as drafts:
        if not tracks:
            return
        for name, text in files.items():
            write_file(drafts / name, text)
        leaderboard_figure.save_leaderboard(drafts, for_paper)
        for track in for_paper:
            leaderboard_figure.save_track_curves(drafts, track)


def entered(tracks: list[Track]) -> list[Track]:
    """The tracks on which the user has a method, or all if there is none."""
    played = [track for track in tracks if not all(e.row["stored"] for e in track.entries)]
    return played or tracks


def overall(track: Track) -> Cells:
    """The cells of the standings."""
    cells: Cells = {}
    for entry in track.entries:
        row = entry.row
        cells[entry] = {
            "division": row["division"],
            "learns from": row["learns_from"],
            "coupling": row["coupling"],
            "untrained": number(row["untrained"], 2),
            "mean": number(row["mean"]),
            "95% interval": interval(row["mean_low"], row["mean_high"]),
            "worst task": number(row["worst_task"]),
        }
        if has_advantage(track.name):
            cells[entry]["advantage"] = number(row["advantage"])
        if row["independent_rank"]:
            cells[entry]["coupling"] += f" ({row['independent_rank']})"
    return cells


def by_task(track: Track) -> Cells:
    """The cells of the mean scores on each task."""
    return {
        entry: {"division": entry.row["division"]}
        | {task: number(entry.means.get(task)) for task in track.tasks}
        for entry in track.entries
    }


def print_track(track: Track) -> None:
    """Print a track's standings, its scores by task, and the remarks on its entries."""
    for heading, cells in (
        (f"{track.title}. {track.scale}{_on_independence(track)}", overall(track)),
        (_BY_TASK, by_task(track)),
    ):
        head, *rows = as_text(track, cells)
        print_table(
            textwrap.fill(f"{heading} {track.notice}", 100),
            [words.replace("-", "\n").replace(" ", "\n") for words in head],
            [[textwrap.fill(cell, 20) for cell in row] for row in rows],
        )
    for text, letter in track.letters.items():
        print(textwrap.fill(f"{letter}: {text}", 100, subsequent_indent="   "))
    print(textwrap.fill(open_tasks(track), 100, break_on_hyphens=False), end="\n\n")


def track_as_markdown(track: Track) -> str:
    """A heading, the standings, and the mean scores by task."""
    notice = f" **{markdown_text(track.notice)}**" if track.trial else ""
    remarks = [f"- ({letter}) {markdown_text(text)}" for text, letter in track.letters.items()]
    blocks = [
        f"## {track.title}",
        track.scale + _on_independence(track) + notice,
        as_markdown(as_text(track, overall(track))),
        "\n".join(remarks),
        _BY_TASK + notice,
        as_markdown(as_text(track, by_task(track))),
        open_tasks(track),
    ]
    return "\n\n".join(filter(None, blocks))


def as_text(track: Track, cells: Cells) -> list[list[str]]:
    """The headings, and a row for each entry, which begins with its rank and its name."""
    table = [["rank", "learner", *cells[track.entries[0]]]]
    for entry, own in cells.items():
        name = track.marked_name(entry) + ("" if entry.row["stored"] else ", yours")
        table.append([str(entry.row["rank"] or "-"), name, *own.values()])
    return table


def open_tasks(track: Track) -> str:
    """Sentences that list the tasks that no entry of a group closes."""
    return " ".join(
        f"Open {open_to(group)}: {', '.join(tasks) or 'none'}."
        for group, tasks in track.open_tasks.items()
    )


def open_to(group: str) -> str:
    """The words that say for whom a task is open."""
    return "to independent methods" if group == "independent" else f"in the {group} division"


def compact_table(track: Track) -> str:
    """The standings for a paper."""
    words = _OVERALL + _ADVANTAGE * has_advantage(track.name) + _on_independence(track)
    return _paper_table(track, "compact", words, overall(track))


def scores_table(track: Track) -> str:
    """The mean scores by task for a paper."""
    return _paper_table(track, "scores", _BY_TASK, by_task(track))


def _on_independence(track: Track) -> str:
    return _INDEPENDENT * any(entry.row["independent_rank"] for entry in track.entries)


def _paper_table(track: Track, kind: str, words: str, cells: Cells) -> str:
    entries = track.entries
    seeds = ", ".join(map(str, sorted({entry.row["seeds"] for entry in entries})))
    caption = (
        f"The QSeaBattle benchmark, version 1. {track.title}; seeds a task: {seeds}. {track.scale} "
        f"{words} The best of each division is in bold."
    )
    if len({entry.row["stored"] for entry in entries}) > 1:
        caption += " We ran the methods in italics; the others are published with the benchmark."
    caption = escaped(caption)
    if track.trial:
        caption = rf"\textbf{{{escaped(track.notice)}}} {caption}"

    _, *headings = cells[entries[0]]  # The first is the division, which stands above its rows.
    head = ["method"]
    for heading in headings:
        lines = map(escaped, heading.replace("-", " ").split())
        head.append(r"\shortstack{" + r"\\".join(lines) + "}")
    sections: dict[str | None, list[list[str]]] = {}
    for entry, own in cells.items():
        row = [_method(track, entry)]
        for heading in headings:
            text = escaped(own[heading]).replace("{-}", "$-$")
            is_score = heading in ("mean", "worst task", "advantage", *track.tasks)
            rivals = [cells[e][heading] for e in entries if e.section == entry.section]
            if is_score and entry.is_ranked and own[heading] == max(rivals, key=float):
                text = rf"\textbf{{{text}}}"
            row.append(text)
        title = f"{entry.section.capitalize()} division" if entry.section else "Not ranked"
        heading_row = [rf"\multicolumn{{{len(head)}}}{{@{{}}l}}{{\textsc{{{title}}}}}"]
        sections.setdefault(entry.section, [heading_row]).append(row)
    notes = [
        rf"\textsuperscript{{{letter}}}{escaped(text[0].upper() + text[1:].rstrip('.'))}."
        for text, letter in track.letters.items()
    ]
    # Tables of both budgets can stand in one paper.
    label = f"{kind}-{track.name}-{track.budget}".removesuffix("-full")
    return as_latex(caption, label, head, list(sections.values()), notes)


def _method(track: Track, entry: Entry) -> str:
    text = escaped(entry.row["label"])
    if not entry.row["stored"]:
        text = rf"\textit{{{text}}}"
    return boxed(0.27, [rf"{text}\textsuperscript{{{track.marks(entry)}}}"], "raggedright")
