"""Compile kernels that are not in the cache, on two cores, and say so.

numba compiles one function at a time. So a second process works through the job's signatures from
the last to the first, and this one finds them in the cache when it gets there.
"""

import atexit
import gc
import logging
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.registry import CPUDispatcher

from cosimdb.errors import CosimError
from cosimdb.kernels.jit import cache, signatures
from cosimdb.kernels.jit.linking import lean

log = logging.getLogger("cosimdb")
progress = logging.getLogger("cosimdb.progress")
"""Its debug records have a stage, the steps done and their total as arguments."""
WORTH_A_HELPER = 4
_HELPER = "from cosimdb.kernels.jit.compiling import help_out; help_out()"


class Kernel(CPUDispatcher):
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._cache = cache.KernelCache(function)
        compiler = self._compiler  # type: ignore[attr-defined]
        self._usual_compile, compiler.compile = compiler.compile, self._compile_afresh

    def _compile_afresh(self, arguments: Any, result: Any) -> Any:
        _work.begin(signatures.spell(self.py_func, arguments))
        self.targetctx.refresh()  # numba sets itself up in its usual way
        with lean(self.targetctx):
            return self._usual_compile(arguments, result)


class _Work:
    """What this process expects to compile."""

    def __init__(self) -> None:
        self.expected: list[str] = []
        self.begun: set[str] = set()
        self.helper: subprocess.Popen | None = None
        self.is_helper = False

    def begin(self, signature: str) -> None:
        if self.is_helper:
            return
        if signature not in self.expected:
            self.expect(next((job for job in signatures.jobs() if signature in job), [signature]))
        done = sum(it in self.begun or bool(cache.find(it)) for it in self.expected)
        progress.debug("%s: %d of %d", "Compiling", done, len(self.expected))
        self.begun.add(signature)

    def expect(self, job: list[str]) -> None:
        missing, kept = [it for it in job if not cache.find(it)], cache.writable_folder()
        if missing and not self.expected and kept:
            log.info("Compiling for this processor, which takes some seconds. The result is kept.")
        elif missing and not self.expected:
            log.warning(f"Compiling, as at every start, since {_nowhere()}")
        self.expected += missing
        idle = self.helper is None or self.helper.poll() is not None
        if kept and idle and len(missing) >= WORTH_A_HELPER:
            with suppress(OSError):  # this process can do it all
                self.helper = _start_helper(missing[:0:-1])


_work = _Work()


def warm() -> Path:
    """Compile all that any command needs, so that no later run has to. Returns where it is kept."""
    wanted = [signature for job in signatures.jobs() for signature in job]
    if not all(map(cache.find, wanted)) and not cache.writable_folder():
        raise CosimError(_nowhere())
    _work.expect(wanted)
    for kernel, arguments in map(signatures.parse, wanted):
        kernel.compile(arguments)
    files = [file for file in map(cache.find, wanted) if file]
    if len(files) < len(wanted):
        raise CosimError(f"not all compiled code was kept. Is {cache.writable_folder()} full?")
    return files[-1].parent


def help_out() -> None:
    gc.set_threshold(200_000)
    _work.is_helper = True
    for kernel, arguments in map(signatures.parse, sys.argv[1:]):
        kernel.compile(arguments)


def _start_helper(wanted: list[str]) -> subprocess.Popen | None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Where Python is embedded, the executable is another program.
    if cores == 1 or not Path(sys.executable or "").name.lower().startswith("python"):
        return None
    helper = subprocess.Popen(
        [sys.executable, "-P", "-c", _HELPER, *wanted],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    atexit.register(helper.wait)
    atexit.register(helper.kill)
    return helper


def _nowhere() -> str:
    return (
        f"compiled code cannot be kept in {' or '.join(str(it.parent) for it in cache.folders())}. "
        "Run `cosimdb warm` as a user who can write there, or set NUMBA_CACHE_DIR."
    )
