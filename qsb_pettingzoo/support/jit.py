"""How every Numba kernel in the package is compiled."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.errors import NumbaError

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile at the first call, without the GIL, and cache the code where that is possible.

    The cache notices edits within a kernel's own folder, so a kernel must read no kernel
    or constant from another folder.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # Numba found no folder that it can write to.
            _enable_cache(compiled, function)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder sums and fuse them with products. NaN and infinity still count."""
    return kernel(function, fastmath={"reassoc", "contract"})


def require_compiler() -> None:
    """Raise RuntimeError if Numba is switched off, for kernels that cannot run as Python."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "NUMBA_DISABLE_JIT is set, but the batch engine and evaluate need compiled kernels; "
            "unset it"
        )


def _enable_cache(compiled: Any, function: Callable[..., Any]) -> None:
    # Numba names cache files after the function. With a checksum of the sources in that name, a
    # file never holds older code, even if a write fails halfway or only a called kernel is edited.
    name = function.__qualname__
    function.__qualname__ = tagged = f"{name}_{_checksum(Path(inspect.getfile(function)).parent):x}"
    try:
        compiled.enable_caching()
    finally:
        function.__qualname__ = name
    folder = Path(compiled.stats.cache_path)
    pattern = f"*.{tagged}-*.nb?"
    compiled.compile = partial(_despite_the_cache, compiled.compile, folder, pattern)


def _despite_the_cache(
    compile_for: Callable[[Any], Any], folder: Path, pattern: str, signature: Any
) -> Any:
    """Compile, and if Numba cannot read or write a kernel's cache files, delete them and retry.

    Reading can fail once and then writing once. Numba keeps code that it could not write.
    """
    for _ in range(2):
        try:
            return compile_for(signature)
        except NumbaError:
            raise
        except Exception:  # Unpickling a damaged file can raise anything.
            for file in folder.glob(pattern):
                file.unlink(missing_ok=True)
    return compile_for(signature)


@cache
def _checksum(folder: Path) -> int:
    """Changes with the folder's sources, with the options in this file, and with Numba."""
    files = [*sorted(folder.glob("[!.]*.py")), Path(__file__)]
    return zlib.crc32(b"".join(file.read_bytes() for file in files) + numba.__version__.encode())
