"""What the commands of `qsb` have in common."""

from dataclasses import dataclass
from pathlib import Path

from qsb_pettingzoo.settings.flags import GameFlags


@dataclass(frozen=True, kw_only=True)
class GameCommand(GameFlags):
    """The game flags, and a file that can stand in for any flag."""

    config: Path | None = None
    """A TOML file with defaults for these flags, and for a [hazard] table."""
    task: str | None = None
    """A task of the benchmark, such as 4x4-2bit, in place of the game's flags."""
