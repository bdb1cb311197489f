"""Time one contender in a process of its own, so that the peak memory is its alone.

`run_in_subprocess` starts this module as a program, which reads its job from stdin and writes its
result to stdout, both as JSON.
"""

import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import orjson

from cosimdb.compare.contenders import Contender
from cosimdb.compare.learners import Labeller, learn
from cosimdb.errors import CosimError
from cosimdb.records import Inputs
from cosimdb.settings import Settings
from cosimdb.store.database import Database, Limits
from cosimdb.workers import Workers, one_blas_thread

WARM_UP_TEXTS = 10
"""So many of the test documents are classified before the clock starts."""


class Task(NamedTuple):
    """What every contender is given."""

    training_database: str  # the path of a copy of the store's database
    warm_up_database: str  # a tiny one, on which the code is loaded before the clock starts
    texts: list[str]  # to be classified
    fields: list[dict[str, str | float]]  # for each text
    threads: int
    memory: int | None


class Result(NamedTuple):
    labels: list[list[str]]  # for each text
    train_seconds: float
    classify_seconds: float
    peak_mb: int


def run_in_subprocess(contender: Contender, task: Task) -> Result:
    """Return the result of `run` in a new process."""
    job = {
        "title": contender.title,
        "settings": asdict(contender.settings) if contender.settings else None,
        "sets_without": contender.sets_without,
        "task": task._asdict(),
    }
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=orjson.dumps(job),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if child.returncode < 0:
        raise CosimError(f"{contender.title} was killed, perhaps for want of memory. Leave it out.")
    if child.returncode:
        _, _, last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")
        raise CosimError(f"{contender.title} failed: {last_line}")
    return Result(**orjson.loads(child.stdout))


def run(contender: Contender, task: Task) -> Result:
    """Train the contender and classify the texts in this process, and time both."""
    workers = Workers(task.threads)
    limits = Limits(task.threads, task.memory)
    with one_blas_thread():
        _warm_up(contender, task, limits, workers)
        started = time.perf_counter()
        label = _train(contender, task.training_database, limits, workers)
        trained = time.perf_counter()
        labels = label(Inputs(task.texts, task.fields))
    return Result(
        labels=labels,
        train_seconds=round(trained - started, 3),
        classify_seconds=round(time.perf_counter() - trained, 3),
        peak_mb=round(_peak_bytes() / 1e6),
    )


def _warm_up(contender: Contender, task: Task, limits: Limits, workers: Workers) -> None:
    """Take the contender through all its steps, so that no import or compilation is timed."""
    label = _train(contender, task.warm_up_database, limits, workers)
    # The first text has words of the warm-up database, so that at least one gets candidates.
    texts = ["w0 w1", *task.texts[:WARM_UP_TEXTS]]
    fields = [{}, *task.fields[:WARM_UP_TEXTS]]
    label(Inputs(texts, fields))


def _train(contender: Contender, path: str, limits: Limits, workers: Workers) -> Labeller:
    with Database.open(Path(path), limits, writable=True) as database:
        label = learn(contender, database, workers)
        database.abandon()
    return label


def _peak_bytes() -> int:
    """Return the most memory that this process has held."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    status = Path("/proc/self/status")
    if not status.exists():  # macOS
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage would report the parent's peak if that is higher.
    _, _, after_name = status.read_text().partition("VmHWM:")
    kibibytes = int(after_name.split()[0])
    return 1024 * kibibytes


def _main() -> None:
    job = orjson.loads(sys.stdin.buffer.read())
    settings = Settings(**job["settings"]) if job["settings"] else None
    contender = Contender(job["title"], settings, job["sets_without"])
    try:
        result = run(contender, Task(**job["task"]))
    except CosimError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(orjson.dumps(result._asdict()))


if __name__ == "__main__":
    _main()
