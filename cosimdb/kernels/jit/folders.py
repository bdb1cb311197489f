"""The folders in which compiled kernels are kept, and what users are told about them.

A folder is named for the source of all the kernels. numba by itself checks only a kernel's own
file, so it would run stale code after a change to a function or constant in another file.
"""

import hashlib
import logging
import os
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba

log = logging.getLogger("cosimdb")

PACKAGE = Path(__file__).parents[2]
SOURCES = ("kernels", "text")
"""Kernels, and the constants that are compiled into them, live in these folders only."""
_IN_PACKAGE = PACKAGE / "__pycache__"


@cache
def candidates() -> list[Path]:
    """Return the folders to look in, and to write to, in order of preference."""
    name = f"kernels-{_source_digest()}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, name).absolute()]
    parents = [_IN_PACKAGE]
    with suppress(RuntimeError):  # a container's user may have no home
        parents.append(_user_cache())
    return [parent / name for parent in parents if parent.is_absolute()]


def writable() -> Path | None:
    """Return the first of the folders that can be written to, making it if need be."""
    for folder in candidates():
        with suppress(OSError):
            if folder.parent == _IN_PACKAGE and not folder.exists():
                _remove_other_versions(folder)
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@cache
def announce_compiling() -> None:
    """Say, once in a process, that kernels are being compiled and whether they will be kept."""
    if writable():
        log.info("Compiling for this processor, which takes some seconds. The result is kept.")
    else:
        log.warning(f"Compiling, as at every start, since {unwritable_message()}")


def unwritable_message() -> str:
    places = " or ".join(str(folder.parent) for folder in candidates())
    return (
        f"compiled code cannot be kept in {places}. "
        "Run `cosimdb warm` as a user who can write there, or set NUMBA_CACHE_DIR."
    )


def _source_digest() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for name in SOURCES:
        for file in sorted((PACKAGE / name).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _user_cache() -> Path:
    """Return the platform's usual cache folder. Raise RuntimeError if that needs a missing home."""
    if sys.platform == "win32":
        local = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local"
        return Path(local, "cosimdb/cosimdb/Cache")
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/cosimdb"
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(caches, "cosimdb")


def _remove_other_versions(current: Path) -> None:
    """Remove older code from beside the package. Elsewhere, another install may still use it."""
    for folder in _IN_PACKAGE.glob("kernels-*"):
        if folder != current:  # which another process may just have made
            shutil.rmtree(folder, ignore_errors=True)
