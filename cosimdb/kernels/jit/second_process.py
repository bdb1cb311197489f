"""Compile on a second core, which shortens a first retrain from about 23 s to 14 s.

numba compiles one function at a time. So another process works through a job's signatures from
the last to the first, and this one finds them in the cache when it gets there. Nothing waits for
that process, or depends on its success. The fallback does without it, because numba's own cache is
not safe for two writers.
"""

import atexit
import gc
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from cosimdb.kernels.jit import signatures

MIN_SIGNATURES = 4
"""For fewer than this, a process would spend most of its time on starting up."""
_PROGRAM = f"from {__name__} import main; main()"
_may_start = True


def start(missing: list[str]) -> subprocess.Popen | None:
    """Start to compile the signatures in reverse, unless that was done before or would not help."""
    global _may_start
    # Where Python is embedded, the executable is another program.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if not _may_start or not is_python or len(missing) < MIN_SIGNATURES or _count_cores() == 1:
        return None
    _may_start = False
    with suppress(OSError):
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *reversed(missing)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        atexit.register(process.wait)
        atexit.register(process.kill)  # the last to be registered runs first
        return process
    return None


def main() -> None:
    """Compile the signatures on the command line, as the second process."""
    global _may_start
    _may_start = False
    gc.set_threshold(200_000)  # the compiler makes many small objects
    for signature in sys.argv[1:]:
        kernel, argument_types = signatures.parse(signature)
        kernel.compile(argument_types)


def _count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
