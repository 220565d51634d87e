"""Read TOML as people save it."""

import codecs
import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qsb_pettingzoo.settings.values import read_float
from qsb_pettingzoo.support.refusals import BadValueError, refusal


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a file in any common encoding and with any line ends; ValueError if it is empty."""
    data = path.read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    lines = re.split(r"\r\n?|\n", text.replace("\N{NO-BREAK SPACE}", " "))
    try:
        table = tomllib.loads("\n".join([*lines, ""]), parse_float=read_float)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = f": {lines[int(at[1]) - 1].strip()[:80]!r}" if at else ""
        raise BadValueError(f"{path} is not valid TOML: {error}{line}") from None
    if not table:
        raise BadValueError(f"{path} sets nothing; is it empty by mistake?")
    return table


@contextlib.contextmanager
def errors_named(where: object) -> Iterator[None]:
    """Put the name of a file, or of a part of one, before any refusal of its values."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if refusal(error) is None:
            raise
        raise BadValueError(f"{where}: {error}") from None
