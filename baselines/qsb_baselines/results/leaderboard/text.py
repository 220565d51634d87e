"""The leaderboard as text, for a terminal and as Markdown."""

import textwrap

from qsb_baselines.results.leaderboard import words
from qsb_baselines.results.leaderboard.ranking import Entry, Track, has_advantage, stored_tracks
from qsb_baselines.results.tables import markdown_table, markdown_text
from qsb_pettingzoo.support.terminal import print_table

_LINE, _NAME = 100, 28  # the most characters in a terminal's line, and in its column of names


def print_track(track: Track) -> None:
    """Print a track's standings, its scores by task, and the remarks on its entries."""
    notes = words.Footnotes.of(track)
    standings, by_task = [], []
    for entry in track.entries:
        name = textwrap.fill(words.marked_name(entry), _NAME)
        marks = textwrap.fill(notes.marks(entry), 7)
        row = {"rank": _rank(entry), "learner": name} | _overall(entry) | {"notes": marks}
        standings.append(row)
        means = {"\n".join(words.task_label(task)): _mean_on(entry, task) for task in track.tasks}
        by_task.append({"learner": name} | means | _extremes(entry))
    for rows, heading in (
        (standings, f"{words.title(track)}: {words.scale(track)}."),
        (by_task, "Mean scores by task."),
    ):
        lines = (textwrap.fill(line, _LINE) for line in (heading, words.trial_notice(track)))
        heads = [{"learns from": "learns\nfrom"}.get(head, head) for head in rows[0]]
        print_table("\n".join(filter(None, lines)), heads, [list(row.values()) for row in rows])
    for text, letter in notes.letters.items():
        print(textwrap.fill(f"{letter}: {text}", _LINE, subsequent_indent="   "))
    print(textwrap.fill(_open_tasks(track), _LINE, break_on_hyphens=False), end="\n\n")


def stored_markdown(budget: str = "full", level: int = 2) -> str:
    """The stored leaderboard of a budget, as `as_markdown` writes it."""
    return as_markdown(stored_tracks(budget), level)


def as_markdown(tracks: list[Track], level: int = 2) -> str:
    """For each track a heading of this level, the standings, and the mean scores by task."""
    blocks = []
    for track in tracks:
        trial = f"**{markdown_text(words.trial_notice(track))}**" if track.trial else ""
        notes = words.Footnotes.of(track)
        standings = [_markdown_row(entry, notes.marks(entry)) for entry in track.entries]
        remarks = [f"- ({mark}) {markdown_text(text)}" for text, mark in notes.letters.items()]
        by_task = [
            {"learner": words.marked_name(entry)}
            | {task: _mean_on(entry, task) for task in track.tasks}
            | {"IQM": words.number(entry.row["iqm"])}
            for entry in track.entries
        ]
        blocks += [f"{'#' * level} {words.title(track)}", trial, f"{words.scale(track)}."]
        blocks += [_as_table(standings), "\n".join(remarks)]
        blocks += [f"Mean scores by task. {trial}".strip(), _as_table(by_task), _open_tasks(track)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_row(entry: Entry, marks: str) -> dict[str, str]:
    name = words.marked_name(entry) + (f" ({marks})" if marks else "")
    row = {"rank": _rank(entry), "learner": name} | _overall(entry) | _extremes(entry)
    return row | {"games": f"{entry.row['games']:,}"}


def _as_table(rows: list[dict[str, str]]) -> str:
    return markdown_table([list(rows[0]), *(list(row.values()) for row in rows)])


def _rank(entry: Entry) -> str:
    return str(entry.rank or "-")


def _overall(entry: Entry) -> dict[str, str]:
    row = entry.row
    low, high = words.number(row["mean_low"]), words.number(row["mean_high"])
    return {
        "learns from": row["learns_from"],
        "coupling": row["coupling"],
        "untrained": words.number(row["untrained"], 2),
        "mean": words.number(row["mean"]),
        "95% interval": "-" if row["mean_low"] is None else f"{low} to {high}",
    }


def _extremes(entry: Entry) -> dict[str, str]:
    """The worst task, and the advantage on a track that has one."""
    cells = {"worst task": words.number(entry.row["worst_task"])}
    if has_advantage(entry.track):
        cells["advantage"] = words.number(entry.row["advantage"])
    return cells


def _mean_on(entry: Entry, task: str) -> str:
    return words.number(entry.task_means.get(task))


def _open_tasks(track: Track) -> str:
    return f"Open tasks: {', '.join(track.open_tasks) or 'none'}."
