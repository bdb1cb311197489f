"""Hot loops, compiled by numba. They release the GIL, so a thread pool runs them side by side."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from cosimdb.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable)
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "nsz", "arcp"},
}


class _FirstCompilation(event.Listener):
    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("cosimdb"):
            self.told = True
            logging.getLogger("cosimdb").info(
                "Compiling. This is done once, in about half a minute."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def kernel(function: Function) -> Function:
    """Compile a function when it is first called, and keep the result on disk."""
    compiled: Any = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def tight(function: Function) -> Function:
    """The inner part of a kernel. It may not allocate, and so need not count references to arrays,
    which would cost more than the work itself."""
    inner = {
        "forceinline": True,
        "_nrt": False,
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": True,
    }
    return cast(Function, numba.njit(**inner, **_OPTIONS)(function))
