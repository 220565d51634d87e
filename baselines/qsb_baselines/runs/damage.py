"""How stored files are stamped, and how a damaged one is found and named."""

import contextlib
import csv
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qsb_baselines.runs.upgrade import needs_checksum
from qsb_pettingzoo.support.refusals import BadValueError

FORMAT = 2


class LaterFormatError(BadValueError):
    """A file is from a later release, so it must be neither read nor replaced."""


def checksum(value: Any, *blobs: bytes) -> str:
    """SHA-256 of a value and any bytes. It ignores how the value was laid out in its file."""
    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode())
    for blob in blobs:
        digest.update(blob)
    return digest.hexdigest()


def stamped(notes: dict[str, Any], *blobs: bytes) -> dict[str, Any]:
    """The notes with the format and a checksum."""
    notes = {"format": FORMAT} | notes
    return notes | {"checksum": checksum(notes, *blobs)}


def check_stamp(path: Path, notes: Any, *blobs: bytes) -> None:
    """Refuse what is from a later release, or has changed since it was `stamped`."""
    with damage_named(path):
        version = int(notes["format"])
    if version > FORMAT:
        raise LaterFormatError(
            f"{path} has format {version}, but this release reads up to {FORMAT}; upgrade it"
        )
    if needs_checksum(notes):
        rest = {key: value for key, value in notes.items() if key != "checksum"}
        if notes.get("checksum") != checksum(rest, *blobs):
            raise BadValueError(f"{path} is damaged: it does not match its checksum")


@contextlib.contextmanager
def damage_named(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one ValueError that names it."""
    faults: tuple[type[Exception], ...] = (ValueError, TypeError, LookupError, csv.Error, *also)
    try:
        yield
    except FileNotFoundError:
        raise BadValueError(f"{path} is missing") from None
    except faults as error:
        raise BadValueError(f"{path} is damaged ({type(error).__name__}: {error})") from None
