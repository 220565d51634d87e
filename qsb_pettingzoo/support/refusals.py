"""Errors that refuse bad input. A command prints one as a line, and any other with a traceback."""

import sys
import traceback

_OURS_OR_CALLED_BY_US = {"qsb_pettingzoo", "qsb_baselines", "filelock", "tyro"}


class RefusalError(Exception):
    """Raised on purpose, with a message that says what is allowed."""


class BadValueError(RefusalError, ValueError):
    """A value is out of range, or does not suit the rest of the game."""


class BadTypeError(RefusalError, TypeError):
    """A value has the wrong type."""


class MissingExtraError(RefusalError, ModuleNotFoundError):
    """One of the package's extras is not installed."""


def refusal(error: BaseException) -> str | None:
    """The error as one line, if it is a refusal or names a file.

    None for anything else, and whenever a user's code is in the traceback, since its author needs
    to see which of their lines was refused.
    """
    frames = traceback.walk_tb(error.__traceback__)
    packages = {frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames}
    if packages - _OURS_OR_CALLED_BY_US - sys.stdlib_module_names:
        return None
    if isinstance(error, RefusalError):
        return " ".join(str(error).split())
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return None
