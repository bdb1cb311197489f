"""Where compiled kernels are kept.

numba's own cache misses a change to a kernel in another file, outlives an upgrade, ignores a
folder that it cannot write to, and can mix up two signatures that two processes save at once.
This one is a folder that is named for the source of all the kernels, with a file for each
signature. It needs to be writable only when something is missing from it.
"""

import hashlib
import os
import pickle
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.misc.appdirs import AppDirs

from cosimdb.kernels.jit.linking import lean, name_runtime
from cosimdb.kernels.jit.signatures import spell

PACKAGE = Path(__file__).parents[2]
SOURCES = "kernels", "text"
"""Kernels, and the constants that are compiled into them, live in these folders only."""
_IN_PACKAGE = PACKAGE / "__pycache__"


def source_digest(package: Path) -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for file in sorted(file for name in SOURCES for file in (package / name).rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


@cache
def folders() -> list[Path]:
    """The places to look in, and then to write to, in order."""
    name = f"kernels-{source_digest(PACKAGE)}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, name).absolute()]
    homes = _IN_PACKAGE, Path(AppDirs("cosimdb").user_cache_dir)
    return [home / name for home in homes if home.is_absolute()]  # a user may have no home


def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            _make(folder)
            if os.access(folder, os.W_OK):
                return folder
    return None


def find(signature: str) -> Path | None:
    files = (folder / _file_name(signature) for folder in folders())
    return next((file for file in files if os.access(file, os.R_OK)), None)


class KernelCache(caching.NullCache):
    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if file := find(spell(self._function, sig)):
            name_runtime()
            # What cannot be read is compiled again.
            with suppress(OSError, EOFError, pickle.UnpicklingError), lean(target_context):
                parts = *pickle.loads(file.read_bytes()), ()
                return CompileResult._rebuild(target_context, *parts)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals and (folder := writable_folder()):
            # The last part is the Python objects of inner functions, which use none.
            draft = folder / f"{os.urandom(8).hex()}.tmp"
            with suppress(OSError):
                try:
                    draft.write_bytes(serialize.dumps(cres._reduce()[:-1]))
                    draft.replace(folder / _file_name(spell(self._function, sig)))
                finally:
                    draft.unlink(missing_ok=True)


def _file_name(signature: str) -> str:
    processor = cpu_target.target_context.codegen().magic_tuple()
    key = repr((signature, processor, sys.implementation.cache_tag))
    return f"{signature.partition('(')[0]}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def _make(folder: Path) -> None:
    """Beside the package, the code of earlier versions is of use to nobody."""
    if folder.parent == _IN_PACKAGE and not folder.exists():
        for earlier in _IN_PACKAGE.glob("kernels-*"):
            if earlier != folder:  # which another process may just have made
                shutil.rmtree(earlier, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
