"""The `qsb-baselines` command."""

from collections.abc import Sequence

from qsb_baselines.cli.evaluate import EvaluateCommand
from qsb_baselines.cli.report import CrossPlayCommand, ReportCommand
from qsb_baselines.cli.sanity import SanityCommand
from qsb_baselines.cli.sweep import BenchmarkCommand, LeaderboardCommand, SweepCommand
from qsb_baselines.cli.train import LearnersCommand, TrainCommand
from qsb_baselines.extra import require_baselines
from qsb_pettingzoo.settings.command import run_command
from qsb_pettingzoo.support.checks import MissingExtraError
from qsb_pettingzoo.support.terminal import note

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
    try:
        return run_command("qsb-baselines", COMMANDS, argv)
    except ModuleNotFoundError:
        try:
            require_baselines()
        except MissingExtraError as error:
            note(f"qsb-baselines: error: {error}")
            return 2
        raise  # What is missing is for a user's learner.
