"""Hot loops, compiled by numba. They release the GIL, so a thread pool runs them side by side."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from cosimdb.kernels.jit.compiling import Kernel

Function = TypeVar("Function", bound=Callable)
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function when it is first called, and keep the result on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return cast(Function, Kernel(function, {"nopython": True, "boundscheck": None, **_OPTIONS}))


def inline(function: Function) -> Function:
    """The inner part of a kernel. It may not allocate, and so need not count references to arrays,
    which would cost more than the work itself."""
    inner = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**inner, **_OPTIONS)(function))
