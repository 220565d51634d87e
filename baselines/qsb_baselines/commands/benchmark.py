"""`qsb-baselines benchmark` and `qsb-baselines leaderboard`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from qsb_baselines.commands.train import assignments
from qsb_baselines.extra import require_baselines
from qsb_baselines.storage.given import joined
from qsb_pettingzoo import tasks
from qsb_pettingzoo.support.terminal import print_json, print_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class BenchmarkCommand:
    """Run a learner on the benchmark's tasks, and set it beside the leaderboard."""

    algo: Annotated[str, tyro.conf.arg(metavar="NAME")]
    """A name from `qsb-baselines learners`, or your own as my_module:my_learner."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """The sweep folder. Finished runs in it are kept, so choose a new one after changing code."""
    tasks: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME ...")] = ()
    """Only these tasks; by default all that the learner can play."""
    seeds: int = 5
    """Runs on each task."""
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
        from qsb_baselines.experiments.benchmarking import run_benchmark

        names = [name for word in self.tasks for name in word.split(",") if name] or None
        options = assignments(self.options)
        found = run_benchmark(
            self.algo, self.out, names, self.seeds, options, self.workers, self.ray
        )
        _show(found.runs, found.tasks, self.json, failed=found.failed, folder=str(self.out))
        if not self.json:
            print(f"Saved {', '.join(found.files)} in {self.out / 'report'}")
            if found.failed:
                print(f"{len(found.failed)} run(s) failed.")
        return 1 if found.failed else 0


@dataclass(frozen=True, kw_only=True)
class LeaderboardCommand:
    """Show how the built-in learners do on the benchmark."""

    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Also write its tables and its figure to this folder."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        require_baselines()
        from qsb_baselines.experiments.leaderboard import stored_runs
        from qsb_baselines.experiments.leaderboard_files import write_leaderboard

        runs, names = stored_runs(), list(tasks())
        files = write_leaderboard(self.out, runs, names) if self.out else []
        _show(runs, names, self.json)
        if files and not self.json:
            print(f"Saved {', '.join(files)} in {self.out}")
        return 0


def _show(runs: "pd.DataFrame", names: list[str], json: bool, **more: object) -> None:
    from qsb_baselines.experiments.leaderboard import entries, open_tasks
    from qsb_baselines.experiments.leaderboard_files import as_text

    tracks, unsolved = entries(runs, names), open_tasks(runs, names)
    if json:
        rows = [entry.row for own in tracks.values() for entry in own]
        print_json({"tasks": names, "leaderboard": rows, "open": unsolved} | more)
        return
    shown = ["rank", "learner", "learns from", "untrained", "IQM", "95% interval"]
    for track, own in tracks.items():  # One table for all tracks would not fit a terminal.
        table = [
            [*map(as_text(row).get, shown), joined(row["given"], row["note"]) or "-"]
            for row in (entry.row for entry in own)
        ]
        title = f"Scores on the {track} track: 0 is no message, 1 the reference"
        print_table(title, [*shown, "given, and notes"], table)
    print(f"Open tasks: {', '.join(unsolved) or 'none'}")
