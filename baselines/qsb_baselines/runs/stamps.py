"""How stored files are stamped and locked, and how a damaged one is found and named."""

import contextlib
import csv
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from safetensors import SafetensorError

from qsb_baselines.runs import upgrade
from qsb_baselines.runs.job import Table
from qsb_pettingzoo.support.checks import BadValueError
from qsb_pettingzoo.support.files import remove_drafts

FORMAT = 4
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    RuntimeError,
    csv.Error,
    SafetensorError,
)


class LaterFormatError(BadValueError):
    """A file is from a later release, so it must be neither read nor replaced."""


def checksum(value: Any, *blobs: bytes) -> str:
    """SHA-256 of a value and any bytes. It ignores how the value was laid out in its file."""
    content = json.dumps(value, sort_keys=True).encode() + b"".join(blobs)
    return hashlib.sha256(content).hexdigest()


def stamped(notes: Table, *blobs: bytes) -> Table:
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
    rest = {key: value for key, value in notes.items() if key != "checksum"}
    if upgrade.has_checksum(notes) and notes.get("checksum") != checksum(rest, *blobs):
        raise BadValueError(f"{path} is damaged: it does not match its checksum")


def read_stamped(path: Path) -> Table:
    """The contents of a JSON file that was `stamped`."""
    with damage_named(path):
        notes: Table = json.loads(path.read_bytes())
    check_stamp(path, notes)
    return notes


@contextlib.contextmanager
def damage_named(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one ValueError that names it."""
    try:
        yield
    except FileNotFoundError:
        raise BadValueError(f"{path} is missing") from None
    except _DAMAGE as error:
        raise BadValueError(f"{path} is damaged ({type(error).__name__}: {error})") from None


@contextlib.contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes out.

    The system frees the lock after a kill. On a disk without flock, however, the file itself is the
    lock, and another machine cannot tell that its owner has died.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise BadValueError(
            f"{folder} is in use by another process; if that was killed, and none is running on "
            f"any machine, delete {lock.lock_file}"
        ) from None
    except (OSError, NotImplementedError) as error:
        raise BadValueError(f"{folder} cannot be locked ({error}); choose another disk") from None
    try:
        remove_drafts(folder)
        yield
    finally:
        lock.release()
