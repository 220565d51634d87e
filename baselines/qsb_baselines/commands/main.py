"""The `qsb-baselines` command."""

from collections.abc import Sequence

from qsb_baselines.commands.benchmark import BenchmarkCommand, LeaderboardCommand
from qsb_baselines.commands.cross_play import CrossPlayCommand
from qsb_baselines.commands.evaluate import EvaluateCommand
from qsb_baselines.commands.learners import LearnersCommand
from qsb_baselines.commands.report import ReportCommand
from qsb_baselines.commands.sanity import SanityCommand
from qsb_baselines.commands.sweep import SweepCommand
from qsb_baselines.commands.train import TrainCommand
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
