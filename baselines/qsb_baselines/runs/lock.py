"""Keep two processes from writing to one folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from qsb_pettingzoo.support.files import remove_drafts
from qsb_pettingzoo.support.refusals import BadValueError


@contextlib.contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes out. The system frees the lock after a kill."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise BadValueError(f"{folder} is in use by another process") from None
    try:
        remove_drafts(folder)
        yield
    finally:
        lock.release()
