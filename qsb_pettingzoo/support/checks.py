"""Refusals of bad input, and checks that name the keyword, the value and what is allowed.

A command prints a refusal as one line, and any other error with its traceback.
"""

import difflib
import importlib.util
import math
import re
import sys
import traceback
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_OURS_OR_CALLED_BY_US = {"qsb_pettingzoo", "qsb_baselines", "filelock", "tyro"}
MAX_BYTES = 2 * 10**9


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


def check_int(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return an integer in [low, high], which may be any library's scalar, as an int."""
    number = _python_scalar(name, value)
    if isinstance(number, bool) or not isinstance(number, int):
        raise BadTypeError(f"{name} must be an integer {_span(low, high)}, got {value!r}")
    if not low <= number <= high:
        raise BadValueError(f"{name} must be an integer {_span(low, high)}, got {number}")
    return int(number)


def check_float(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """Return a finite number in [low, high], which may be any library's scalar, as a float."""
    number = _python_scalar(name, value)
    if isinstance(number, bool) or not isinstance(number, int | float | np.floating):
        raise BadTypeError(f"{name} must be a number {_span(low, high)}, got {value!r}")
    if not (low <= number <= high and math.isfinite(number)):
        raise BadValueError(f"{name} must be a finite number {_span(low, high)}, got {value}")
    return float(number)


def as_numbers(values: Any) -> NDArray[Any] | None:
    """Return real numbers of any shape as an array of one of NumPy's own types, or else None."""
    if hasattr(values, "detach"):  # NumPy reads neither torch's bfloat16 nor a GPU's memory.
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        return None
    if array.dtype.kind in "biuf":
        return array
    return array.astype(np.float32) if np.can_cast(array.dtype, np.float32) else None  # bfloat16


def positives(name: str, values: Any) -> tuple[int, ...]:
    """Return a non-empty sequence of positive integers as a tuple."""
    if isinstance(values, str) or not np.iterable(values):
        raise BadTypeError(f"{name} must be a sequence of integers such as (2, 1), got {values!r}")
    checked = tuple(check_int(f"each of {name}", value, 1) for value in values)
    if not checked:
        raise BadValueError(f"{name} must hold at least one integer, got {values!r}")
    return checked


def is_list(value: Any) -> bool:
    """Whether a value is an array or a sequence of any class, other than text."""
    if hasattr(value, "ndim"):
        return bool(value.ndim > 0)
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def one_of(name: str, value: Any, allowed: Collection[Any]) -> None:
    """Refuse a value that is not among the allowed ones."""
    if not any(isinstance(value, type(option)) and value == option for option in allowed):
        options = ", ".join(map(repr, allowed))
        raise BadValueError(f"{name} must be one of {options}, got {value!r}")


def checked_seed(seed: Any) -> int | None:
    """Return a seed as a non-negative int, or None."""
    return None if seed is None else check_int("seed", seed, 0)


def nearest(word: Any, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the name that `word` most likely misspells, if any."""
    typed = str(word).lower()
    for name in difflib.get_close_matches(typed, list(names), cutoff=cutoff):
        # A shared word, such as "size", is no sign that two names mean the same quantity.
        ours, theirs = (re.split(r"[_.]", each) for each in (name, typed))
        meant = "".join(part for part in ours if part not in theirs)
        given = "".join(part for part in theirs if part not in ours)
        is_close = difflib.SequenceMatcher(None, meant, given).ratio() >= cutoff
        if is_close or meant.startswith(given) or not meant:
            return name
    return None


def unknown(kind: str, word: Any, names: Collection[str]) -> str:
    """Word the error for a name that is not among `names`."""
    return f"unknown {kind} {word!r}; {suggestion(word, names)}"


def suggestion(word: Any, names: Collection[str]) -> str:
    """Ask whether the nearest of the names was meant, or else list them."""
    guess = nearest(word, names)
    return f"did you mean {guess!r}?" if guess else f"valid names: {', '.join(names) or 'none'}"


def counted(count: int, noun: str) -> str:
    """Words such as "1 bit" and "2 bits"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def fits_memory(what: str, size: float, remedy: str) -> None:
    """Refuse an allocation of `size` bytes that is over the limit, before it is made."""
    if size > MAX_BYTES:
        raise BadValueError(
            f"{what} needs {min(size, 1e300) / 1e9:.3g} GB, over the limit of "
            f"{MAX_BYTES / 1e9:g} GB; {remedy}"
        )


def _python_scalar(name: str, value: Any) -> Any:
    """The number in an array without axes, or else the value as it is."""
    if getattr(value, "shape", None) != ():
        return value
    try:
        return value.item()
    except TypeError:  # JAX raises this for a value that it is tracing.
        raise BadTypeError(
            f"{name} cannot be traced, since keywords and seeds are static; got {value!r}"
        ) from None


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"


def require_extra(extra: str, *modules: str) -> None:
    """Raise ModuleNotFoundError, naming the extra to install, unless all the modules are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"this needs the {extra!r} extra ({module} is missing): "
                f'run pip install ".[{extra}]" in the qsb-pettingzoo folder',
                name=module,
            )
