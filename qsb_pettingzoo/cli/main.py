"""The `qsb` command."""

from collections.abc import Sequence

from qsb_pettingzoo.cli.limits import LimitsCommand
from qsb_pettingzoo.cli.play import PlayCommand
from qsb_pettingzoo.cli.render import RenderCommand
from qsb_pettingzoo.cli.tournament import TournamentCommand
from qsb_pettingzoo.settings.command import run_command

COMMANDS = {
    "limits": LimitsCommand,
    "tournament": TournamentCommand,
    "play": PlayCommand,
    "render": RenderCommand,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run `qsb` and return its exit status."""
    return run_command("qsb", COMMANDS, argv)
