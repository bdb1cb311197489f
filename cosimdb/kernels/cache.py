"""Where compiled kernels are kept.

numba's own cache misses a change to a kernel in another file, outlives an upgrade, and ignores a
folder that it cannot write to. This one is a folder that is named for the source of all the
kernels, and that needs to be writable only when something is missing from it.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

PACKAGE = Path(__file__).parent.parent
SOURCES = "kernels", "text"
"""Kernels, and the constants that are compiled into them, live in these folders only."""
_IN_PACKAGE = PACKAGE / "__pycache__"


def source_digest(package: Path) -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for file in sorted(file for name in SOURCES for file in (package / name).glob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


@cache
def folders() -> list[Path]:
    """The places to look in, and then to write to, in order."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    homes = [Path(chosen)] if chosen else [_IN_PACKAGE, Path(AppDirs("cosimdb").user_cache_dir)]
    name = f"kernels-{source_digest(PACKAGE)}"
    return [home / name for home in homes]


class _Locator:
    """The cache finds its own folders, so numba need not look for a writable one."""

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls()

    def get_disambiguator(self) -> str:
        return "0"


class _Format(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # type: ignore[list-item]  # noqa: RUF012


class KernelCache(caching.NullCache):
    def __init__(self, function: Any) -> None:
        self._format = _Format(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for folder in folders():
            with suppress(OSError):
                if found := self._index(folder).load((sig, target_context.codegen().magic_tuple())):
                    # numba would load its whole compiler here; machine code needs the runtime only.
                    rtsys.initialize(target_context)
                    return self._format.rebuild(target_context, found)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        for folder in folders() if self._format.check_cachable(cres) else ():
            with suppress(OSError):
                _make(folder)
                key = sig, cres.codegen.magic_tuple()
                return self._index(folder).save(key, self._format.reduce(cres))
        return None

    def _index(self, folder: Path) -> Any:
        return caching.IndexDataCacheFile(str(folder), self._format.filename_base, folder.name)


def _make(folder: Path) -> None:
    """Beside the package, the code of earlier versions is of use to nobody."""
    if folder.parent == _IN_PACKAGE and not folder.exists():
        for earlier in _IN_PACKAGE.glob("kernels-*"):
            shutil.rmtree(earlier, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
