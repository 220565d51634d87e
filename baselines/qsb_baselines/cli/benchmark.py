"""`qsb-baselines benchmark` and `qsb-baselines leaderboard`."""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from qsb_baselines.cli.train import assignments
from qsb_baselines.extra import require_baselines
from qsb_pettingzoo.support.terminal import print_json

if TYPE_CHECKING:
    from qsb_baselines.results.leaderboard.ranking import Track

Budget = Literal["full", "small"]


@dataclass(frozen=True, kw_only=True)
class BenchmarkCommand:
    """Run a learner on the benchmark's tasks, and set it beside the leaderboard."""

    algo: Annotated[str, tyro.conf.arg(metavar="NAME")]
    """A name from `qsb-baselines learners`, or your own as my_module:my_learner."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """The sweep folder. Finished runs in it are kept, so choose a new one after changing code."""
    tasks: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME ...")] = ()
    """Only these tasks, of any track; by default all that the learner can play. A part of a track
    is a trial."""
    seeds: int = 5
    """Runs on each task. Fewer than five are a trial."""
    budget: Budget = "full"
    """The games in a run: 2^22 for full, and 2^16 for small."""
    options: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME=VALUE ...")] = ()
    """The learner's options, for every task."""
    workers: int | None = None
    """Local processes; by default one for each core."""
    ray: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None
    """Run the jobs on this Ray cluster."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.sweeps.benchmark import run_benchmark

        names = [name for word in self.tasks for name in word.split(",") if name] or None
        options = assignments(self.options)
        found = run_benchmark(
            self.algo, self.out, names, self.seeds, options, self.workers, self.ray, self.budget
        )
        if self.json:
            report = _as_json(found.tracks, self.budget)
            print_json(report | {"failed": found.failed, "folder": str(self.out)})
        else:
            _print(found.tracks, found.files, self.out / "report")
            if found.failed:
                print(f"{len(found.failed)} run(s) failed.")
        return 1 if found.failed else 0


@dataclass(frozen=True, kw_only=True)
class LeaderboardCommand:
    """Show the stored leaderboard, with your methods from any benchmark folders."""

    folders: Annotated[
        tuple[Path, ...], tyro.conf.Positional, tyro.conf.arg(metavar="[DIR ...]")
    ] = ()
    """Folders that `qsb-baselines benchmark` wrote, one for each method."""
    budget: Budget = "full"
    """The leaderboard of 2^22 games a run, which is full, or of 2^16, which is small."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Also write its tables and its figure to this folder."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.results.leaderboard.files import write_leaderboard
        from qsb_baselines.sweeps.benchmark import rank_folders

        tracks = rank_folders(self.folders, self.budget)
        files = write_leaderboard(self.out, tracks) if self.out else []
        if self.json:
            print_json(_as_json(tracks, self.budget))
        else:
            _print(tracks, files, self.out)
        return 0


def _as_json(tracks: list["Track"], budget: str) -> dict[str, object]:
    entries = [entry for track in tracks for entry in track.entries]
    return {
        "tasks": [task for track in tracks for task in track.tasks],
        "budget": budget,
        "trial": {track.name: track.trial for track in tracks if track.trial},
        "leaderboard": [entry.row | {"by_task": entry.task_means} for entry in entries],
        "open": [task for track in tracks for task in track.open_tasks],
    }


def _print(tracks: list["Track"], files: list[str], folder: Path | None) -> None:
    from qsb_baselines.results.leaderboard.text import print_track

    for track in tracks:
        print_track(track)
    if not tracks:
        print("There are no runs at this budget.")
    if files:
        print(textwrap.fill(f"Saved {', '.join(files)}", 100, break_on_hyphens=False))
        print(f"in {folder}")
