"""Where pure functions run: on a pool of threads, or on a Dask cluster."""

import gc
import logging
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
"""Is told the stage of some long work, how much is done, and the total if that is known."""
WORKER_TIMEOUT = 300
"""Seconds for which a Dask cluster may have no worker, unless Dask's configuration gives others."""
POLL_SECONDS = 0.5


class Workers:
    """Results come in order, and only a few items are under way at a time."""

    def __init__(
        self,
        threads: int | None = None,
        client: Any = None,
        progress: Progress | None = None,
        memory: int | None = None,
    ) -> None:
        self.threads = threads or usable_cores()
        self.client, self.memory = client, memory
        self.progress = progress or (lambda stage, done, total: None)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], stage: str = ""
    ) -> Iterator[Result]:
        """Apply a function on this machine."""
        total = len(items) if isinstance(items, Sized) else None
        return self._reporting(self._on_threads(function, iter(items)), stage, total)

    def spread(
        self,
        function: Callable[[Any, Item], Result],
        shared: Any,
        items: Iterable[Any],
        prepare: Callable[[Any], Item],
        stage: str = "",
    ) -> Iterator[Result]:
        """function(shared, prepare(item)) for each item. Only `function` may run on Dask."""
        if self.client is None:
            return self.map(lambda item: function(shared, prepare(item)), items, stage)
        return self._on_dask(function, shared, self.map(prepare, items, stage))

    @contextmanager
    def beside(self, job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
        """Run a job while the block runs. It gives a function that waits for the job's result."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(job)
            if self.threads == 1:
                future.result()
            yield future.result
            future.result()

    def _on_threads(self, function: Callable, items: Iterator) -> Iterator:
        first = list(islice(items, 2))
        if len(first) < 2 or self.threads == 1:
            yield from map(function, chain(first, items))
            return
        with ThreadPoolExecutor(self.threads) as pool, one_blas_thread():
            futures = (pool.submit(function, item) for item in chain(first, items))
            for future in _started_ahead(futures, 2 * self.threads):
                yield future.result()

    def _on_dask(self, function: Callable, shared: Any, items: Iterable) -> Iterator:
        submit = partial(self.client.submit, pure=False)
        try:
            threads = sum(self.client.nthreads().values())
            # A task, unlike scattered data, is run again when the worker that holds it dies.
            held = submit(_Sealed.open, _Sealed(shared))
            futures = (submit(_call, function, held, _Sealed(item)) for item in items)
            for future in _started_ahead(futures, 2 * max(threads, self.threads)):
                yield _dask_result(self.client, future)
        except CosimError:
            raise
        except Exception as error:  # Dask's own errors have no common base
            cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
            raise CosimError(f"the work on the Dask cluster failed. {cause}") from error

    def _reporting(self, results: Iterator, stage: str, total: int | None) -> Iterator:
        for done, result in enumerate(results, 1):
            if stage:
                self.progress(stage, done, total)
            yield result


def usable_cores(quota: Path = Path("/sys/fs/cgroup")) -> int:
    """Those that this process may run on, or as many as its container's CPU quota pays for."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # "max" is no quota, and neither is -1
            allowed, period = map(int, " ".join((quota / it).read_text() for it in names).split())
            cores = min(cores, -(-allowed // period)) if allowed > 0 else cores
    return cores


class _Sealed:
    """Keeps Dask from searching a value for task names."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return self.value


def _call(function: Callable, shared: Any, item: _Sealed) -> Any:
    return function(shared, item.open())


def _started_ahead(futures: Iterator, ahead: int) -> Iterator:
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
        if future.done():
            seconds_to_fetch *= 2
        _require_worker(client)
    return future.result()  # raises what the task did, which may be a TimeoutError


def _require_worker(client: Any) -> None:
    """Wait until the cluster has a worker that takes tasks, or raise after the time limit."""
    from dask import config, utils

    if _has_worker(client, within=POLL_SECONDS):
        return
    limit = utils.parse_timedelta(config.get("cosimdb.worker-timeout", WORKER_TIMEOUT))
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
    """Millions of small records are made, in no cycles. Searching them would double the time."""

    def __init__(self) -> None:
        self._lock, self._users, self._usual = Lock(), 0, gc.get_threshold()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._usual = first, *rest = gc.get_threshold()
                gc.set_threshold(first and max(first, 200_000), *rest)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    gc.set_threshold(*self._usual)


rarely_collecting = _RarelyCollecting()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The matrices here are small, and the cores are busy with the pool."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
