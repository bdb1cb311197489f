"""Where pure functions run: on a pool of threads, or on a Dask cluster."""

import gc
import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from cosimdb.errors import CosimError

log = logging.getLogger("cosimdb")
Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int | None], None]
"""A callback for long work. It gets the stage, how much is done, and the total if known."""
WORKER_TIMEOUT_SECONDS = 300
"""How long a Dask cluster may have no worker, unless Dask's `cosimdb.worker-timeout` is set. A
longer time outlasts a slower restart, and is slower to report a cluster that is gone."""
POLL_SECONDS = 0.5
"""How long to wait for a Dask task between checks that the cluster still has a worker."""
TASKS_PER_THREAD = 2
"""How many items are under way for each thread. More avoid idle threads, but use more memory."""
GC_THRESHOLD = 200_000
"""New objects between collections, in `rarely_collecting`. More save time, but keep garbage."""


class Workers:
    """Applies a function to many items, in parallel.

    Results come in order, and only a few items are under way at a time.
    """

    def __init__(
        self,
        threads: int | None = None,
        client: Any = None,
        progress: Progress | None = None,
        memory: int | None = None,
    ) -> None:
        self.threads = threads or usable_cores()
        self.client = client  # Dask's, or None to run everything on this machine
        self.memory = memory  # the limit in bytes, if there is one
        self.progress = progress or (lambda stage, done, total: None)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], stage: str = ""
    ) -> Iterator[Result]:
        """Yield `function(item)` for each item, on this machine. A `stage` reports progress."""
        total = len(items) if isinstance(items, Sized) else None
        return self._with_progress(self._on_threads(function, iter(items)), stage, total)

    def map_distributed(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Iterable[Any],
        prepare: Callable[[Any], Item],
        stage: str = "",
    ) -> Iterator[Result]:
        """Yield `function(shared, prepare(item))` for each item, on Dask if there is a client.

        `prepare` always runs on this machine, and `shared` is sent to the cluster only once.
        """
        if self.client is None:
            return self.map(lambda item: function(shared, prepare(item)), items, stage)
        return self._on_dask(function, shared, self.map(prepare, items, stage))

    @contextmanager
    def in_background(self, job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
        """Run a job on another thread during a block, and yield a function that gets its result.

        With one thread, the job runs before the block.
        """
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(job)
            if self.threads == 1:
                future.result()
            yield future.result
            future.result()  # raises the job's error, even if the block did not ask

    def _on_threads(self, function: Callable, items: Iterator) -> Iterator:
        first_two = list(islice(items, 2))
        items = chain(first_two, items)
        if len(first_two) < 2 or self.threads == 1:  # a pool would gain nothing
            yield from map(function, items)
            return
        with ThreadPoolExecutor(self.threads) as pool, one_blas_thread():
            futures = (pool.submit(function, item) for item in items)
            for future in _submitted_ahead(futures, TASKS_PER_THREAD * self.threads):
                yield future.result()

    def _on_dask(self, function: Callable, shared: Any, items: Iterable) -> Iterator:
        submit = partial(self.client.submit, pure=False)
        try:
            cluster_threads = sum(self.client.nthreads().values())
            ahead = TASKS_PER_THREAD * max(cluster_threads, self.threads)
            # A task, unlike scattered data, is run again when the worker that holds it dies.
            shared_future = submit(_Opaque.unwrap, _Opaque(shared))
            futures = (submit(_call, function, shared_future, _Opaque(item)) for item in items)
            for future in _submitted_ahead(futures, ahead):
                yield _dask_result(self.client, future)
        except CosimError:
            raise
        except Exception as error:  # Dask's own errors have no common base
            cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise CosimError(f"the work on the Dask cluster failed. {cause}") from error

    def _with_progress(self, results: Iterator, stage: str, total: int | None) -> Iterator:
        for done, result in enumerate(results, 1):
            if stage:
                self.progress(stage, done, total)
            yield result


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Return how many cores this process may run on, within its container's CPU quota."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    version_2 = [cgroup / "cpu.max"]
    version_1 = [cgroup / "cpu/cpu.cfs_quota_us", cgroup / "cpu/cpu.cfs_period_us"]
    for files in (version_2, version_1):
        cores = min(cores, _cores_in_quota(files) or cores)
    return cores


def _cores_in_quota(files: list[Path]) -> int | None:
    """Return a cgroup's CPU time divided by its period, rounded up, or None if it has no quota."""
    try:
        text = " ".join(file.read_text() for file in files)
        cpu_time, period = map(int, text.split())
    except (OSError, ValueError):  # version 2 says "max" for no quota
        return None
    if cpu_time <= 0:  # version 1 says -1
        return None
    return math.ceil(cpu_time / period)


class _Opaque:
    """A wrapper that keeps Dask from searching a value for the names of tasks."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def unwrap(self) -> Any:
        return self._value


def _call(function: Callable, shared: Any, item: _Opaque) -> Any:
    return function(shared, item.unwrap())


def _submitted_ahead(futures: Iterator, ahead: int) -> Iterator:
    """Yield lazily submitted futures in order, with so many under way at a time."""
    running = deque(islice(futures, ahead))
    while running:
        yield running.popleft()
        running.extend(islice(futures, 1))


def _dask_result(client: Any, future: Any) -> Any:
    """Return a task's result. Dask alone would wait for ever if no worker is left."""
    seconds_to_fetch = 10 * POLL_SECONDS
    while True:
        with suppress(TimeoutError):
            if future.exception(timeout=POLL_SECONDS) is not None:
                break
            # The fetch has a limit too, since a result is lost with the worker that holds it.
            return future.result(timeout=seconds_to_fetch)
        if future.done():  # so it was the fetch that ran out of time
            seconds_to_fetch *= 2
        _require_worker(client)
    return future.result()  # raises what the task did, which may be a TimeoutError


def _require_worker(client: Any) -> None:
    """Wait until the cluster has a worker that takes tasks, or raise after the time limit."""
    from dask import config, utils

    if _has_worker(client, within=POLL_SECONDS):
        return
    limit = utils.parse_timedelta(config.get("cosimdb.worker-timeout", WORKER_TIMEOUT_SECONDS))
    log.warning(f"The Dask cluster has no running worker. Waiting up to {limit:g} seconds for one.")
    if not _has_worker(client, within=max(limit, POLL_SECONDS)):  # to Dask, 0 is no limit
        raise CosimError(
            f"the Dask cluster had no running worker for {limit:g} seconds. Start one and try "
            "again, or set DASK_COSIMDB__WORKER_TIMEOUT to more seconds."
        )


def _has_worker(client: Any, within: float) -> bool:
    try:
        client.wait_for_workers(1, timeout=within)
    except TimeoutError:
        return False
    return True


class _RarelyCollecting:
    """Makes the garbage collector run rarely during a block. Several threads' blocks may overlap.

    Millions of small records are made, in no cycles. Searching them would double the time.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._open_blocks = 0
        self._usual_thresholds = gc.get_threshold()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._open_blocks += 1
            if self._open_blocks == 1:
                self._usual_thresholds = gc.get_threshold()
                youngest, *older = self._usual_thresholds
                if youngest:  # 0 means that collecting is turned off
                    gc.set_threshold(max(youngest, GC_THRESHOLD), *older)
        try:
            yield
        finally:
            with self._lock:
                self._open_blocks -= 1
                if not self._open_blocks:
                    gc.set_threshold(*self._usual_thresholds)


rarely_collecting = _RarelyCollecting()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread in a block. The matrices are small, and the pool has the cores."""
    with _threadpool_controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _threadpool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
