"""How the hot loops are compiled by numba, and how their machine code is kept between runs.

Other code needs only the decorators `kernel` and `inline`, and `warm`. Behind them are:

- `folders`: where machine code is kept.
- `signatures`: the list of what `warm` compiles.
- `internals`: our own cache, for the versions of numba that we have tested. No other module uses
  numba's private names.
- `second_process`: fills that cache from another core.
- `fallback`: numba's own cache, for any other version. It is slower to start, and needs a folder
  that it can write to.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from cosimdb.kernels.jit import signatures

TESTED_NUMBA = ("0.62.", "0.63.", "0.64.", "0.65.", "0.66.", "0.67.", "0.68.")
"""To admit a version, add it here and run the tests with it."""

if numba.__version__.startswith(TESTED_NUMBA):
    from cosimdb.kernels.jit import internals as backend
else:
    from cosimdb.kernels.jit import fallback as backend  # type: ignore[no-redef]

Function = TypeVar("Function", bound=Callable)

_OPTIONS: dict[str, Any] = {
    # A thread pool can run kernels side by side.
    "nogil": True,
    # A division does not check for zero.
    "error_model": "numpy",
    # Sums may be reordered, and so vectorised. Infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "nsz", "arcp"},
}


def kernel(function: Function) -> Function:
    """Compile a function when it is first called, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return cast(Function, backend.njit_cached(function, _OPTIONS))


def inline(function: Function) -> Function:
    """Compile a function into each kernel that calls it.

    It must not allocate arrays, and only compiled code may call it: see `internals.INLINE_OPTIONS`.
    """
    decorate = numba.njit(forceinline=True, **_OPTIONS, **backend.INLINE_OPTIONS)
    return cast(Function, decorate(function))


def warm() -> Path:
    """Compile all that any command needs, and return the folder in which it is kept."""
    return backend.warm([signature for job in signatures.jobs() for signature in job])
