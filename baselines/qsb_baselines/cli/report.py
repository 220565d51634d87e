"""`qsb-baselines report` and `qsb-baselines cross-play`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from qsb_pettingzoo.support.terminal import print_json, print_table


@dataclass(frozen=True, kw_only=True)
class FolderCommand:
    """The flags of the commands that read a folder of runs."""

    folder: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DIR")]
    """A sweep folder, or any folder with run folders in it."""
    out: Path | None = None
    """Where the files go; by default report/ in that folder."""
    json: bool = False
    """Print only JSON."""


@dataclass(frozen=True, kw_only=True)
class ReportCommand(FolderCommand):
    """Sum up runs over their seeds, as tables, learning curves and marl-eval's JSON."""

    x: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None
    """Also draw the win rate against this swept setting or option."""

    def run(self) -> int:
        from qsb_baselines.results.frame import find_runs
        from qsb_baselines.results.groups import track_rows
        from qsb_baselines.results.report import readable, readable_tracks, write_report

        found = find_runs(self.folder)
        out = self.out or self.folder / "report"
        groups, files = write_report(found, out, self.x)
        tracks = track_rows(groups)
        if self.json:
            rows = {"settings": [group.row for group in groups], "tracks": tracks}
            print_json(rows | {"skipped": found.skipped, "folder": str(out)})
        else:
            head, *body = readable(groups)
            print_table(f"{found.name}: {len(found.runs)} runs", head, body)
            if tracks:
                print_table("Mean scores over each track's tasks", *readable_tracks(tracks))
            print(f"Saved {', '.join(files)} in {out}")
        return 0


@dataclass(frozen=True, kw_only=True)
class CrossPlayCommand(FolderCommand):
    """Play each run's Alice with each other run's Bob, plainly and with messages relabelled."""

    games: int | None = None
    """Sample this many fields, even where the scores could be exact."""
    seed: int = 0
    """Decides the sampled games."""

    def run(self) -> int:
        from qsb_baselines.results.cross_play import write_cross_play

        out = self.out or self.folder / "report"
        games = write_cross_play(self.folder, out, self.games, self.seed)
        if self.json:
            print_json({"games": games, "folder": str(out)})
            return 0
        head = ["Alice from", "Bob from", "trained together", "other runs", "relabelled"]
        for game in games:
            title = f"{game['game']}: mean win rates ({'exact' if game['exact'] else 'sampled'})"
            print_table(title, head, [list(row.values()) for row in game["means"]])
        print(f"Saved cross-play.csv and a heat map for each game in {out}")
        return 0
