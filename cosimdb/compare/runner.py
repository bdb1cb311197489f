"""Time one contender in a process of its own, so that the peak memory is its alone."""

import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import orjson

from cosimdb.compare.contenders import Contender
from cosimdb.errors import CosimError
from cosimdb.records import Inputs
from cosimdb.settings import Settings


class Course(NamedTuple):
    """What every contender is given."""

    database: str
    texts: list[str]
    fields: list[dict[str, str | float]]  # for each text
    rehearsal: str  # a tiny database, to load the code on before the clock starts
    threads: int
    memory: int | None


class Result(NamedTuple):
    labels: list[list[str]]
    train_seconds: float
    classify_seconds: float
    peak_mb: int


def run_apart(contender: Contender, course: Course) -> Result:
    settings = contender.settings and asdict(contender.settings)
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=orjson.dumps([contender.title, settings, *course]),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if child.returncode < 0:
        raise CosimError(f"{contender.title} was killed, perhaps for want of memory. Leave it out.")
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CosimError(f"{contender.title} failed: {cause}")
    return Result(*orjson.loads(child.stdout))


def run(contender: Contender, course: Course) -> Result:
    from cosimdb.compare.learners import learn
    from cosimdb.store.database import Database, Limits
    from cosimdb.workers import Workers, one_blas_thread

    workers, limits = Workers(course.threads), Limits(course.threads, course.memory)
    with one_blas_thread():
        with Database.open(Path(course.rehearsal), limits, writable=True) as database:
            first = Inputs(["w0 w1", *course.texts[:10]], [{}, *course.fields[:10]])
            learn(contender, database, workers)(first)
            database.abandon()
        started = time.perf_counter()
        with Database.open(Path(course.database), limits, writable=True) as database:
            label = learn(contender, database, workers)
            database.abandon()
        trained = time.perf_counter()
        labels = label(Inputs(course.texts, course.fields))
    seconds = round(trained - started, 3), round(time.perf_counter() - trained, 3)
    return Result(labels, *seconds, round(_peak_bytes() / 1e6))


def _peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    status = Path("/proc/self/status")
    if not status.exists():  # macOS
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage would report the parent's peak if that is higher.
    return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])


if __name__ == "__main__":
    title, values, *fields = orjson.loads(sys.stdin.buffer.read())
    try:
        result = run(Contender(title, values and Settings(**values)), Course(*fields))
    except CosimError as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(orjson.dumps(list(result)))
