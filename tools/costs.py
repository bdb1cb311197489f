"""What a command costs: time, memory and disk (Linux)."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# The peak that a parent is told of would count the parent's own memory.
_REPORTING = """
import atexit, re, sys
from cosimdb.cli import main
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print("\\n", re.search(r"VmHWM:\\s*(\\d+)", status())[1], file=sys.stderr))
main()
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e6:,.0f} MB"


def command(*arguments: object) -> Cost:
    """Run cosimdb as a process of its own."""
    started, words = time.perf_counter(), list(map(str, arguments))
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    ran = subprocess.run([sys.executable, "-c", _REPORTING, *words], text=True, **streams)
    if ran.returncode:
        sys.exit(f"cosimdb {' '.join(words)} failed:\n{ran.stderr}")
    return Cost(time.perf_counter() - started, 1024 * int(ran.stderr.split()[-1]))


def file_sizes(folder: Path, pattern: str = "*") -> dict[tuple[int, int], int]:
    """A file with several links is listed once. The time tells a reused inode from the old one."""
    files = (path.stat() for path in folder.rglob(pattern) if path.is_file())
    return {(file.st_ino, file.st_mtime_ns): file.st_size for file in files}


def size_on_disk(folder: Path, pattern: str = "*") -> int:
    return sum(file_sizes(folder, pattern).values())


def twin(store: Path, name: str) -> Path:
    """A copy beside a store. Published files never change, so the two can share them."""
    return shutil.copytree(store, store.with_name(name), symlinks=True, copy_function=os.link)
