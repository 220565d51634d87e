"""Write the leaderboard's tables and its figure."""

from pathlib import Path

from qsb_baselines.results.leaderboard import paper
from qsb_baselines.results.leaderboard.figure import save_leaderboard
from qsb_baselines.results.leaderboard.ranking import Track
from qsb_baselines.results.leaderboard.text import as_markdown
from qsb_baselines.results.tables import as_csv
from qsb_pettingzoo.support.figures import FORMATS
from qsb_pettingzoo.support.files import write_file


def write_leaderboard(folder: Path, tracks: list[Track]) -> list[str]:
    """Write all files, and return their names. Without a track there is nothing to write."""
    if not tracks:
        return []
    entries = [entry for track in tracks for entry in track.entries]
    # A paper has no use for the tracks on which its author has no method.
    played = [track for track in tracks if not all(e.about["stored"] for e in track.entries)]
    for_paper = played or tracks
    files = {
        "leaderboard.csv": as_csv([entry.row for entry in entries]),
        "leaderboard-tasks.csv": as_csv([row for e in entries for row in e.task_rows.values()]),
        "leaderboard.md": "# Leaderboard\n\n" + as_markdown(tracks),
        "leaderboard-compact.tex": "\n".join(map(paper.compact_table, for_paper)),
        "leaderboard-scores.tex": "\n".join(map(paper.scores_table, for_paper)),
        "leaderboard.tex": "\n".join(map(paper.win_rates_table, for_paper)),
    }
    for name, text in files.items():
        write_file(folder / name, text)
    save_leaderboard(folder, for_paper)
    return [*files, *(f"leaderboard.{ending}" for ending in FORMATS)]
