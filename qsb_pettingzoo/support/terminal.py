"""What commands print. Results go to standard output, and progress to standard error."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text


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
    if not console.is_terminal:  # a file or a pipe has no edge at which to fold
        console.width = 1000
    console.print(table)
    print()


def progress_bar() -> Progress:
    """A progress display, to be used in a `with` block."""
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    description = TextColumn("{task.description}", markup=False)
    return Progress(description, *columns, console=Console(stderr=True), redirect_stdout=False)


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.6f}" if isinstance(value, float) else str(value)
