"""Turn dataclasses into subcommands that refuse bad input with exit status 2."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tyro

from qsb_pettingzoo import __version__
from qsb_pettingzoo.settings.config_file import errors_named, read_toml
from qsb_pettingzoo.settings.flags import GameFlags, displaced, task_flags, without_task
from qsb_pettingzoo.settings.values import typed_values
from qsb_pettingzoo.support.checks import BadValueError, refusal, unknown
from qsb_pettingzoo.support.terminal import note


def run_command(program: str, commands: Mapping[str, type], argv: Sequence[str] | None) -> int:
    """Build the named dataclass from flags, call its `run`, and return the exit status.

    A dataclass with a `config` field takes its defaults from that file, through its `from_table`
    method if it has one. One with a `defaults` method is asked for further ones, which the file
    and the flags override.
    """
    name, *flags = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An ASCII terminal cannot print ×.
    try:
        if name in ("-h", "--help", "--version"):
            print(__version__ if name == "--version" else _overview(program, commands))
            return 0
        if name not in commands:
            raise BadValueError(unknown("command", name, commands))
        with warnings.catch_warnings():
            warnings.showwarning = lambda words, *_, **__: note(f"{program}: warning: {words}")
            status: int = parse(f"{program} {name}", commands[name], flags).run()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has stopped reading.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt as interrupt:
        note("; ".join([f"{program}: interrupted", *interrupt.args]))
        return 130
    except Exception as error:
        if (line := refusal(error)) is None:
            raise
        note(f"{program}: error: {line}")
        return 2


def parse(program: str, command: Any, flags: list[str]) -> Any:
    """Build a command. For a bad flag tyro prints its own message, and exits with status 2."""
    if not hasattr(command, "config"):
        return tyro.cli(command, prog=program, args=flags)
    path, task = _early_flags(flags)
    from_file = _from_file(command, path) if path else {}
    if task is not None:  # A task replaces all of the game's flags.
        from_file |= vars(GameFlags(**task_flags(task)))
    parsed = tyro.cli(command, prog=program, args=flags, default=command(**from_file))
    if hasattr(command, "defaults") and (further := parsed.defaults()):
        parsed = tyro.cli(command, prog=program, args=flags, default=command(**further | from_file))
    typed = {flag[2:].partition("=")[0].replace("-", "_") for flag in flags if flag[:2] == "--"}
    return replace(parsed, **displaced({key: vars(parsed)[key] for key in typed & {*vars(parsed)}}))


def _overview(program: str, commands: Mapping[str, type]) -> str:
    lines = [
        f"  {name:<13}{(kind.__doc__ or '').splitlines()[0]}" for name, kind in commands.items()
    ]
    usage = f"usage: {program} COMMAND [OPTIONS]"
    return "\n".join([usage, "", *lines, "", f"'{program} COMMAND --help' lists the options."])


def _from_file(command: Any, path: Path) -> dict[str, Any]:
    table = read_toml(path)
    with errors_named(path):
        table = without_task(table)
        own = hasattr(command, "from_table")
        values: dict[str, Any] = command.from_table(table) if own else typed_values(table, command)
        if "config" in values:
            raise BadValueError("a config file cannot name another")
    return values


def _early_flags(flags: list[str]) -> tuple[Path | None, str | None]:
    """--config and --task, which give the other flags their defaults."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", type=Path, nargs="?")
    parser.add_argument("--task", nargs="?")
    found = parser.parse_known_args(flags)[0]
    return found.config, found.task


@dataclass(frozen=True, kw_only=True)
class GameCommand(GameFlags):
    """The game flags, and a file that can stand in for any flag."""

    config: Path | None = None
    """A TOML file with defaults for these flags, and for a [hazard] table."""
    task: str | None = None
    """A task of the benchmark, such as 4x4-2bit, in place of the game's flags."""
