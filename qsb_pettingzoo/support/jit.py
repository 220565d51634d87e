"""How every Numba kernel in the package is compiled."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile at the first call, without the GIL, and cache the code where that is possible.

    The cache notices edits within a kernel's own folder, so kernels must not call across folders.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # neither the install folder nor the user's cache is writable
        compiled._cache = _OptionalCache(function)  # what cache=True does, with our own class
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, and so on vectors. NaN and infinity still count."""
    return kernel(function, fastmath={"reassoc"})


def require_compiler() -> None:
    """Raise RuntimeError if Numba is switched off, for kernels that cannot run as Python."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "NUMBA_DISABLE_JIT is set, but the batch engine and evaluate need compiled kernels; "
            "unset it"
        )


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache whose damaged files are written anew, and whose failures cost only a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba watches only the kernel's own file, not those of the kernels that it calls.
        self._sources = _checksum(Path(inspect.getfile(function)).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload((signature, self._sources), context)
        except Exception:  # unpickling a damaged file can raise anything
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload((signature, self._sources), code)


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(folder.glob("[!.]*.py"))))
