"""Plain `njit(cache=True)`, for a version of numba on which `internals` has not been tested.

Use only numba's public interface here, since this must work on versions that do not exist yet.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from cosimdb.errors import CosimError
from cosimdb.kernels.jit import folders, signatures

INLINE_OPTIONS: dict[str, Any] = {}


def njit_cached(function: Callable, options: dict[str, Any]) -> Any:
    """Return the function as a kernel that is cached in our folder, or else is not cached."""
    folder = _choose_folder()
    if folder:
        with suppress(RuntimeError):  # numba found nowhere to write
            kernel = _njit_in(folder, function, options)
            # If numba cannot use our folder it picks another, where code could go stale.
            if Path(kernel.stats.cache_path).is_relative_to(folder):
                return kernel
    return numba.njit(**options)(function)


def warm(wanted: list[str]) -> Path:
    """Compile the given signatures, and return the folder in which they are kept."""
    folder = folders.writable()
    if not folder:
        raise CosimError(_unwritable_message())
    for signature in wanted:
        kernel, argument_types = signatures.parse(signature)
        if not kernel.stats.cache_path:
            raise CosimError(_unwritable_message())
        kernel.compile(argument_types)
    return folder


@cache
def _choose_folder() -> Path | None:
    """Return the folder for the cache, and tell the user if there will be compiling to wait for."""
    folder = folders.writable()
    if not folder:
        folders.log.warning(f"Compiling, as at every start, since {_unwritable_message()}")
    elif not any(path.is_file() for path in folder.rglob("*")):
        folders.announce_compiling()
    return folder


def _njit_in(folder: Path, function: Callable, options: dict[str, Any]) -> Any:
    # numba reads this setting as it decorates. Other libraries share it, so it is put back.
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=True, **options)(function)
    finally:
        config.CACHE_DIR = usual


def _unwritable_message() -> str:
    return (
        f"{folders.unwritable_message()} With numba {numba.__version__}, which cosimdb has not "
        "been tested on, even a warmed folder must be writable."
    )
