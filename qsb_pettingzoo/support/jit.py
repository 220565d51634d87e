"""How every Numba kernel in the package is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile at the first call, without the GIL, and cache the code where that is possible.

    Numba notices edits only to a kernel's own file, so kernels must not call across files.
    """
    try:
        compiled = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither the install folder nor the user's cache folder is writable
        compiled = numba.njit(function, nogil=True, error_model="numpy")
    return cast(Function, compiled)
