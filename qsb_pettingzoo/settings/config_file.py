"""Read TOML as people save it."""

import contextlib
import math
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from qsb_pettingzoo.settings.values import read_float
from qsb_pettingzoo.support.checks import BadValueError, refusal

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# A comment or a string, which is kept as it is, or else a no-break space, which TOML refuses.
_PASTED_SPACE = re.compile(r"""(#.*|("{3}|'{3}|"|')(?:[^\\]|\\[\s\S])*?\2)|\xa0""")


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a file in UTF-8, UTF-16 or cp1252, with any line ends; ValueError if it is empty."""
    # The default threshold would refuse a short file that is rich in symbols.
    decoded = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf
    ).best()
    if decoded is None:
        raise BadValueError(f"{path} is not text in UTF-8, UTF-16 or cp1252; save it as UTF-8")
    text = re.sub(r"\r\n?", "\n", str(decoded)) + "\n"
    text = _PASTED_SPACE.sub(lambda found: found[1] or " ", text)
    try:
        table = tomllib.loads(text, parse_float=read_float)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        lines = text.split("\n")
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
