"""Turn dataclasses into subcommands whose errors are one line and exit status 2."""

import argparse
import contextlib
import io
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tyro

from qsb_pettingzoo import __version__
from qsb_pettingzoo.settings.config_file import read_settings
from qsb_pettingzoo.support.checks import unknown


def run_command(program: str, commands: Mapping[str, type], argv: Sequence[str] | None) -> int:
    """Build the named dataclass from flags, call its `run`, and return the exit status.

    A dataclass with a `config` field takes its defaults from that file. One with a `defaults`
    method is asked for further ones, which the file and the flags override.
    """
    name, *flags = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an ASCII terminal must not cost a result
    try:
        if name in ("-h", "--help", "--version"):
            print(__version__ if name == "--version" else _overview(program, commands))
            return 0
        if name not in commands:
            raise ValueError(unknown("command", name, commands))
        status: int = _parse(f"{program} {name}", commands[name], flags).run()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, TypeError, OSError, ModuleNotFoundError) as error:
        print(f"{program}: error: {_one_line(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print("; ".join([f"{program}: interrupted", *interrupt.args]), file=sys.stderr)
        return 130


def _overview(program: str, commands: Mapping[str, type]) -> str:
    lines = [
        f"  {name:<12}{(kind.__doc__ or '').splitlines()[0]}" for name, kind in commands.items()
    ]
    usage = f"usage: {program} COMMAND [OPTIONS]"
    return "\n".join([usage, "", *lines, "", f"'{program} COMMAND --help' lists the options."])


def _parse(program: str, command: Any, flags: list[str]) -> Any:
    if not hasattr(command, "config"):
        return _from_flags(program, command, flags)
    from_file: dict[str, Any] = {}
    if (path := _config_flag(flags)) is not None:
        from_file = read_settings(path, command)
        if "config" in from_file:
            raise ValueError(f"{path}: a config file cannot name another")
    parsed = _from_flags(program, command, flags, default=command(**from_file))
    if hasattr(command, "defaults") and (further := parsed.defaults()):
        return _from_flags(program, command, flags, default=command(**further | from_file))
    return parsed


def _config_flag(flags: list[str]) -> Path | None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", type=Path, nargs="?")
    path: Path | None = parser.parse_known_args(flags)[0].config
    return path


def _from_flags(program: str, command: Any, flags: list[str], **default: Any) -> Any:
    with contextlib.redirect_stderr(io.StringIO()) as complaint:
        try:
            return tyro.cli(command, prog=program, args=flags, **default)
        except SystemExit as stop:
            if not stop.code:
                raise
    # tyro draws its complaint in a box of sections; keep the words before the general advice.
    text = re.sub(r"\x1b\[[0-9;]*m", "", complaint.getvalue())
    body = " ".join(re.sub(r"[│|]\s*$|^[│|]", "", line) for line in text.splitlines()[1:])
    words = re.split(r"Argument helptext|For full helptext|Got errors", body)[0]
    raise ValueError(re.sub(r"─+", ";", words).strip(" ;") + f" (see {program} --help)")


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split()).replace(" ;", ";")
