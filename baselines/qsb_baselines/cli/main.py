"""The `qsb-baselines` command."""

from collections.abc import Sequence

from qsb_baselines.cli.benchmark import BenchmarkCommand, LeaderboardCommand
from qsb_baselines.cli.cross_play import CrossPlayCommand
from qsb_baselines.cli.evaluate import EvaluateCommand
from qsb_baselines.cli.learners import LearnersCommand
from qsb_baselines.cli.report import ReportCommand
from qsb_baselines.cli.sanity import SanityCommand
from qsb_baselines.cli.sweep import SweepCommand
from qsb_baselines.cli.train import TrainCommand
from qsb_pettingzoo.settings.command import run_command

COMMANDS = {
    "train": TrainCommand,
    "learners": LearnersCommand,
    "evaluate": EvaluateCommand,
    "sanity": SanityCommand,
    "sweep": SweepCommand,
    "report": ReportCommand,
    "cross-play": CrossPlayCommand,
    "benchmark": BenchmarkCommand,
    "leaderboard": LeaderboardCommand,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run `qsb-baselines` and return its exit status."""
    return run_command("qsb-baselines", COMMANDS, argv)
