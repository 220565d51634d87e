"""Tell a refusal of bad input, for which one line will do, from a fault that needs a traceback."""

import opcode
import sys
import traceback

_OURS = {"qsb_pettingzoo", "qsb_baselines"}
_CALLED_BY_US = {"filelock", "tyro", *sys.stdlib_module_names}


def refusal(error: BaseException) -> str | None:
    """The error as one line if this package raised it on purpose, or if it names a file.

    None for anything else, and whenever a user's code is in the traceback.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames]
    if not frames or not set(packages) <= _OURS | _CALLED_BY_US:
        return None
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else None
    if isinstance(error, ValueError | TypeError | ModuleNotFoundError) and packages[-1] in _OURS:
        return " ".join(str(error).split()) if _from_a_raise(error) else None
    return None


def _from_a_raise(error: BaseException) -> bool:
    """Whether a `raise` statement began it, and not an operation that failed."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return bool(
        last and last.tb_frame.f_code.co_code[last.tb_lasti] == opcode.opmap["RAISE_VARARGS"]
    )
