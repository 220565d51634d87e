"""`qsb-baselines sweep`, `qsb-baselines benchmark` and `qsb-baselines leaderboard`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from qsb_baselines.cli.train import Assignments, assignments
from qsb_pettingzoo.support.terminal import print_json, quoted

if TYPE_CHECKING:
    from qsb_baselines.results.ranking import Track

Budget = Literal["full", "small"]


@dataclass(frozen=True, kw_only=True)
class FolderFlags:
    """The flags of the commands that train into a sweep folder."""

    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """The folder. Run again, the command does only what is missing there."""
    resume: bool = False
    """Keep the finished runs of your own learner, unless its source has changed."""
    fresh: bool = False
    """Move the finished runs to earlier/, and train again."""
    workers: int | None = None
    """Local processes; by default one for each core."""
    ray: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None
    """Run the jobs on this Ray cluster, whose nodes need the package but no shared disk."""
    json: bool = False
    """Print only JSON."""


@dataclass(frozen=True, kw_only=True)
class SweepCommand(FolderFlags):
    """Train every job of a grid; run again, it does only what is missing."""

    file: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FILE")]
    """A config file plus a [grid] table of lists."""

    def run(self) -> int:
        from qsb_baselines.sweeps.sweep import sweep

        runs = sweep(
            self.file, self.out, self.workers, self.ray, resume=self.resume, fresh=self.fresh
        )
        kept, trained = (int((runs["status"] == status).sum()) for status in ("kept", "trained"))
        failed = runs.set_index("run")["error"].dropna().to_dict()
        if self.json:
            print_json({"jobs": len(runs), "kept": kept, "trained": trained, "failed": failed})
        else:
            print(f"{trained} trained, {kept} done before, {len(failed)} failed.")
            print(f"Sum them up with: qsb-baselines report {quoted(self.out)}")
        return 1 if failed else 0


@dataclass(frozen=True, kw_only=True)
class BenchmarkCommand(FolderFlags):
    """Run a learner on the benchmark's tasks, and set it beside the leaderboard."""

    algo: Annotated[str, tyro.conf.arg(metavar="NAME")]
    """A name from `qsb-baselines learners`, or your own as my_module:my_learner."""
    tasks: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME ...")] = ()
    """Only these tasks, of any track; by default all that the learner can play. A part of a track
    is a trial."""
    seeds: int = 5
    """Runs on each task. Fewer than five are a trial."""
    budget: Budget = "full"
    """The games in a run: 2^22 for full, and 2^16 for small."""
    options: Assignments = ()
    """The learner's options, for every task."""
    label: str | None = None
    """What tables and figures call this entry; by default the learner's label and options."""

    def run(self) -> int:
        from qsb_baselines.learners import find_learner
        from qsb_baselines.sweeps.benchmark import Entrant
        from qsb_baselines.sweeps.workers import Workers

        names = [name for word in self.tasks for name in word.split(",") if name] or None
        entrant = Entrant(
            find_learner(self.algo), assignments(self.options), self.budget, self.label
        )
        pool = Workers(self.workers, self.ray)
        tracks, failed = entrant.run(self.out, names, self.seeds, pool, self.resume, self.fresh)
        if self.json:
            print_json(_as_json(tracks, self.budget) | {"failed": failed, "folder": str(self.out)})
        else:
            _print(tracks, self.out / "report")
            if failed:
                print(f"{len(failed)} run(s) failed.")
        return 1 if failed else 0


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
        from qsb_baselines.results.leaderboard import write_leaderboard
        from qsb_baselines.results.submissions import rank_folders

        tracks = rank_folders(self.folders, self.budget)
        if self.out:
            write_leaderboard(self.out, tracks)
        if self.json:
            print_json(_as_json(tracks, self.budget))
        else:
            _print(tracks, self.out)
        return 0


def _as_json(tracks: list["Track"], budget: str) -> dict[str, object]:
    entries = [entry for track in tracks for entry in track.entries]
    return {
        "tasks": [task for track in tracks for task in track.tasks],
        "budget": budget,
        "trial": {track.name: track.trial for track in tracks if track.trial},
        "leaderboard": [entry.row | {"by_task": entry.means} for entry in entries],
        "open": {track.name: track.open_tasks for track in tracks},
    }


def _print(tracks: list["Track"], folder: Path | None) -> None:
    from qsb_baselines.results.leaderboard import entered, print_track

    for track in entered(tracks):
        print_track(track)
    if tracks and folder:
        print(f"Saved the tables and the figure in {folder}")
