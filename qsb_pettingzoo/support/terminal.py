"""What commands print. Results go to standard output, and progress to standard error."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from tqdm import tqdm


def print_json(report: Any) -> None:
    """Print a report as strict JSON; arrays become lists."""
    print(json.dumps(report, indent=2, allow_nan=False, default=lambda array: array.tolist()))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print rows under a title. Floats get six decimals, None a dash, and names stay plain text."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for column in columns:
        table.add_column(Text(column), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    print(title)
    console = Console()
    if not console.is_terminal:  # Lines in a file or a pipe need no wrapping.
        console.width = 1000
    console.print(table)
    print()


def quoted(word: object) -> str:
    """One word of a command that the user is to paste, as this system's shell reads it."""
    # To cmd.exe, a single quote is part of the word.
    return f'"{word}"' if sys.platform == "win32" else shlex.quote(str(word))


def note(message: str) -> None:
    """Print a line to standard error, above any progress bar."""
    tqdm.write(message, file=sys.stderr)


def progress_bar(description: str, total: float | None, done: float = 0) -> "tqdm[NoReturn]":
    """A progress line for a `with` block. It is plain text, so a notebook needs no widgets."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        mininterval=0.1 if watched else 30,  # A log file would keep every update.
        miniters=0,
        bar_format="{l_bar}{bar:24}| {elapsed}{postfix}" if total else "{desc}: {elapsed}{postfix}",
    )


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.6f}" if isinstance(value, float) else str(value)
