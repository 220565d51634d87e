"""Write files so that a crash, or a second writer, leaves one whole file and never half."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qsb_pettingzoo.support.checks import BadValueError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `path` when the block ends without an error.

    Raises:
        OSError: The write failed; the error names `path`.
    """
    if path.is_dir():
        raise BadValueError(f"{path} is a folder; give the name of a file")
    try:
        # A pipe or a device can only be written to.
        with path.open("wb") if path.exists() and not path.is_file() else _draft(path) as stream:
            yield stream
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write_file(path: Path, content: str | bytes) -> None:
    """Write text, as UTF-8, or bytes."""
    with replacing(path) as stream:
        stream.write(printable(content).encode() if isinstance(content, str) else content)


def remove_drafts(folder: Path) -> None:
    """Delete what killed writers left in a folder that nobody else is using."""
    for draft in folder.glob(".*.part"):
        draft.unlink()


def printable(text: str) -> str:
    """Text with an escape for each byte of a file name that is not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextlib.contextmanager
def _draft(path: Path) -> Iterator[BinaryIO]:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
