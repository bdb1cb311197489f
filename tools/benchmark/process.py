"""Run one command under a job's limits, and measure its wall time and peak memory (Linux)."""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple

from tools.peers.job import Job

PROJECT = Path(__file__).parents[2]
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
WATCH_INTERVAL = 0.05  # seconds


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


class DidNotFinish(Exception):
    """The process broke a limit or failed; the message says which."""


def run(job: Job, *command: object) -> Usage:
    log = job.folder / "output.log"
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(job.threads))
    start = time.perf_counter()
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=PROJECT, env=environment, stdout=output, stderr=output
        )
    with _Watch(process.pid, job) as watch:
        # Without reaping, so that the watch can never signal a process id that has been reused.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise DidNotFinish(watch.broken_limit or _failure(process.returncode, log))
    return Usage(seconds, usage.ru_maxrss * 1024 / 1e6)


def _failure(code: int, log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1] if lines and code > 0 else f"exit code {code}"


class _Watch(threading.Thread):
    """Kills a process that breaks a limit.

    It watches resident memory: a cap on address space would punish memory-mapped models.
    """

    def __init__(self, pid: int, job: Job) -> None:
        super().__init__()
        self.pid, self.job = pid, job
        self.deadline = time.perf_counter() + job.limit
        self.ended = threading.Event()
        self.broken_limit = ""

    def __enter__(self) -> "_Watch":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()
        self.join()

    def run(self) -> None:
        while not self.broken_limit and not self.ended.wait(WATCH_INTERVAL):
            pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
            if pages * os.sysconf("SC_PAGE_SIZE") > self.job.memory:
                self._kill(f"over {self.job.memory / 1e9:g} GB")
            elif time.perf_counter() > self.deadline:
                self._kill(f"over {self.job.limit:g} s")

    def _kill(self, reason: str) -> None:
        self.broken_limit = reason
        os.kill(self.pid, signal.SIGKILL)
