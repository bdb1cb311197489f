"""Our own cache of compiled kernels, and every use of numba's private names.

This module is imported only on the versions in `TESTED_NUMBA`. The times below are CPU seconds
with numba 0.68, each measured by switching one part off.

A cache of our own, with one file for each signature
    numba's cache ignores a folder that it cannot write to, so a read-only container would compile
    at every start, for about 20 s. It can also mix up two signatures that two processes save at
    once. Ours needs:

    - `Dispatcher._cache` and `caching.NullCache`, to take the place of numba's;
    - `CompileResult._reduce` and `._rebuild`, `serialize.dumps` and `library.has_dynamic_globals`,
      to turn a compiled function into bytes and back;
    - `cpu_target` and its code generator's `magic_tuple`, to tell processors apart.

Loading without setting up the compiler
    Before it loads anything, numba imports all that it can compile, and compiles its runtime.
    Skipping that saves 0.2 s a command, of the 0.8 s that `classify --text` would take. It needs
    `_nrt_python.c_helpers` and llvmlite's `add_symbol`.

Loading only the machine code
    numba also parses each kernel's bitcode, and rebuilds the Python objects of every function that
    it calls, though a kernel that is only run needs neither. Skipping that saves 0.12 s of the
    0.64 s that classifying a small file would take, and as much in a retrain. It needs the
    subclass of `JITCodeLibrary` below, and the code generator's `unserialize_library`.

No reference counting in `inline` functions
    The option `_nrt=False` saves about a fifth of a large retrain: 21 s against 26 s on 267,000
    titles.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import _nrt_python  # type: ignore[attr-defined]

from cosimdb.errors import CosimError
from cosimdb.kernels.jit import folders, second_process, signatures

INLINE_OPTIONS: dict[str, Any] = {"_nrt": False}
"""Without numba's runtime a function cannot allocate, and does not count references to the arrays
that it is passed. In an inner loop the counting can cost more than the work."""


def njit_cached(function: Callable, options: dict[str, Any]) -> Any:
    """Return the function as a kernel that uses our cache."""
    kernel = numba.njit(**options)(function)
    kernel._cache = KernelCache(function)
    return kernel


def warm(wanted: list[str]) -> Path:
    """Compile those of the signatures that are missing, and return the folder that holds them."""
    if not all(map(find, wanted)) and not folders.writable():
        raise CosimError(folders.unwritable_message())
    for signature in wanted:
        kernel, argument_types = signatures.parse(signature)
        kernel.compile(argument_types)
    files = [file for file in map(find, wanted) if file]
    if len(files) < len(wanted):
        raise CosimError(f"not all compiled code was kept. Is {folders.writable()} full?")
    return files[-1].parent


def find(signature: str) -> Path | None:
    """Return the file that holds a signature's machine code, if there is one."""
    for folder in folders.candidates():
        file = folder / _file_name(signature)
        if os.access(file, os.R_OK):
            return file
    return None


class KernelCache(caching.NullCache):
    """The cache of one kernel. numba calls it while holding its compiler lock."""

    def __init__(self, function: Callable) -> None:
        self.function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the kernel as compiled for these argument types, or None to have it compiled."""
        signature = signatures.spell(self.function, sig)
        if file := find(signature):
            _register_runtime()
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return _rebuild(target_context, pickle.loads(file.read_bytes()))
        folders.announce_compiling()
        _share_compiling(signature)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Keep a newly compiled kernel, if there is somewhere to keep it."""
        folder = folders.writable()
        # Dynamic globals are addresses, which hold only in this process.
        if not folder or cres.library.has_dynamic_globals:
            return
        file = folder / _file_name(signatures.spell(self.function, sig))
        *parts, _callees_objects = cres._reduce()
        with suppress(OSError):
            _write_atomically(file, serialize.dumps(parts))


class _LazyLibrary(JITCodeLibrary):
    """Machine code, whose bitcode is parsed only if a kernel that calls it has to be compiled."""

    def __init__(self, codegen: Any, saved: Any) -> None:
        name, _, (machine_code, bitcode) = saved
        super().__init__(codegen, name)
        self._bitcode = bitcode
        self.enable_object_caching()
        self._set_compiled_object(machine_code)
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        if self._shared_module is None:
            self._shared_module = binding.parse_bitcode(self._bitcode)
        return self._shared_module

    def get_pointer_to_function(self, name: str) -> int:
        # numba would first look for the name among those that the bitcode defines.
        return self._codegen._engine.get_function_address(name)


def _rebuild(context: Any, parts: list[Any]) -> CompileResult:
    """Turn what `save_overload` kept into a compiled kernel, with a `_LazyLibrary`.

    The caller holds numba's compiler lock, so no other user of numba sees the borrowed method.
    """
    codegen = context.codegen()
    codegen.unserialize_library = partial(_LazyLibrary, codegen)
    try:
        return CompileResult._rebuild(context, *[*parts, ()])  # with no objects of callees
    finally:
        del codegen.unserialize_library


def _share_compiling(signature: str) -> None:
    """Offer a second process what else is missing from the job that needs this signature."""
    for job in signatures.jobs():
        if signature in job and folders.writable():
            second_process.start([other for other in job if other != signature and not find(other)])


@cache
def _register_runtime() -> None:
    """Tell LLVM the addresses of the C functions in numba's runtime, under numba's names for them.

    The rest of the runtime, which numba would compile here, is already in each kernel's code.
    """
    for name, address in _nrt_python.c_helpers.items():
        symbol = name if name.startswith("_") else f"NRT_{name}"
        binding.add_symbol(symbol, address)


def _file_name(signature: str) -> str:
    processor = cpu_target.target_context.codegen().magic_tuple()
    key = repr((signature, processor, sys.implementation.cache_tag))
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    kernel_name = signature.partition("(")[0]
    return f"{kernel_name}-{digest}"


def _write_atomically(file: Path, content: bytes) -> None:
    draft = file.with_name(f"{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
