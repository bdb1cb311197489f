import json
import operator
import os
import signal
import time
from itertools import count, islice
from threading import Event

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

import cosimdb
from cosimdb import CosimError, workers
from cosimdb.workers import Workers, usable_cores
from tests import shop

ROWS = shop.vague_documents(500)
ASKED = shop.vague_documents(200, seed=1)
SETTINGS = {"max_clusters": 9, "drift": 0}


def on_loopback(size):
    return LocalCluster(
        n_workers=size,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=60,
    )


@pytest.fixture(scope="module")
def client():
    with on_loopback(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def tasks_run(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def kill_a_worker(client):
    """The oldest: Dask does not replace a worker that dies while it is starting."""
    pids = client.run(os.getpid).values()
    os.kill(min(pids, key=lambda pid: psutil.Process(pid).create_time()), signal.SIGKILL)


def test_threads_give_results_in_order_without_reading_far_ahead():
    numbers = count()
    assert list(islice(Workers(3).map(str, numbers), 20)) == list(map(str, range(20)))
    assert next(numbers) < 30


@shop.every_method
def test_dask_gives_the_local_results(client, cli, tmp_path, method):
    local, remote = (shop.stocked(tmp_path / name, ROWS) for name in ("local", "remote"))
    local.retrain(method=method, settings=SETTINGS)
    before = tasks_run(client)
    address = ("--scheduler", client.scheduler.address)
    options = "--method", method, "--set", "max_clusters=9", "--set", "drift=0"
    assert cli("retrain", remote.path, *options, *address).code == 0
    assert tasks_run(client) >= before + 9
    remote = cosimdb.open(remote.path, client=client)
    for store in (local, remote):
        store.ingest(shop.vague_documents(5, seed=2))
        store.retrain()
    before = tasks_run(client)
    expected = list(local.classify(ASKED, precision=0.7))
    assert list(remote.classify(ASKED, precision=0.7)) == expected
    assert tasks_run(client) > before
    out = cli("classify", remote.path, "--text", "kayak1 any2", "--explain", *address).out
    assert json.loads(out) == local.classify_text("kayak1 any2", explain=True)


@shop.every_method
def test_a_worker_killed_during_a_retrain_changes_no_result(client, tmp_path, method):
    killed = []

    def progress(stage, done, total):
        if stage == "Fitting clusters" and done == 6 and not killed:
            killed.append(kill_a_worker(client))

    client.wait_for_workers(2, timeout=120)
    remote = shop.stocked(tmp_path / "remote", ROWS, client=client, progress=progress)
    remote.retrain(method=method, settings=SETTINGS)
    local = shop.trained(tmp_path / "local", ROWS, method, **SETTINGS)
    assert killed
    assert list(cosimdb.open(remote.path).classify(ASKED)) == list(local.classify(ASKED))


def test_a_worker_killed_during_classifying_changes_no_result(client, vague):
    client.wait_for_workers(2, timeout=120)
    texts = [document["text"] for document in ASKED] * 80
    answers = cosimdb.open(vague.path, client=client).classify(texts, top=1)
    first = next(answers)
    kill_a_worker(client)
    assert [first, *answers] == list(vague.classify(texts, top=1))


def test_a_scheduler_that_goes_away_gives_a_message_and_changes_nothing(store):
    def progress(stage, done, total):
        if stage == "Fitting clusters":
            cluster.close()

    with (
        on_loopback(0) as cluster,
        Client(cluster, set_as_default=False, timeout=1) as client,
        pytest.raises(CosimError, match="Dask"),
    ):
        cosimdb.open(store.path, client=client, progress=progress).retrain(full=True)
    assert shop.generation(store) == 2


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


def test_a_job_runs_beside_a_block_or_with_one_thread_before_it():
    entered = Event()
    order = []
    with Workers(2).in_background(lambda: entered.wait(60)) as result:
        entered.set()
        assert result() is True
    with Workers(1).in_background(lambda: order.append("job")):
        order.append("block")
    assert order == ["job", "block"]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failure_beside_a_block_is_raised_though_nobody_asked_for_the_result(threads):
    with pytest.raises(ZeroDivisionError), Workers(threads).in_background(lambda: 1 / 0):
        pass


@pytest.fixture
def one_worker():
    with on_loopback(1) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def remove_workers(client):
    client.cluster.scale(0)
    client.cluster.sync(client.cluster._correct_state)


def test_a_cluster_that_never_gets_a_worker_is_given_up(store, caplog):
    with (
        on_loopback(0) as cluster,
        Client(cluster, set_as_default=False) as client,
        dask.config.set({"cosimdb.worker-timeout": 1}),
    ):
        remote = cosimdb.open(store.path, client=client)
        with pytest.raises(CosimError, match="no running worker for 1 seconds"):
            remote.retrain(full=True)
        with pytest.raises(CosimError, match="no running worker for 1 seconds"):
            list(remote.classify(["kayak"]))
    assert "Waiting up to 1 seconds" in caplog.text
    assert shop.generation(store) == 2
    assert store.delete("kayak-0-0")["deleted"] == 1


def test_a_cluster_that_loses_its_last_worker_is_given_up(one_worker):
    results = Workers(1, one_worker).map_distributed(operator.add, 1, range(50), int)
    assert next(results) == 1
    remove_workers(one_worker)
    with (
        dask.config.set({"cosimdb.worker-timeout": 1}),
        pytest.raises(CosimError, match="no running worker"),
    ):
        list(results)


def test_a_worker_that_comes_back_is_waited_for(one_worker, monkeypatch):
    warnings = []

    def come_back(message):
        warnings.append(message)
        one_worker.cluster.scale(1)

    monkeypatch.setattr(workers.log, "warning", come_back)
    results = Workers(1, one_worker).map_distributed(operator.add, 1, range(50), int)
    first = next(results)
    remove_workers(one_worker)
    assert [first, *results] == list(range(1, 51))
    assert len(warnings) == 1


def test_a_slow_task_is_waited_for_and_its_own_timeout_is_its_failure(client):
    def slowly(seconds, fails):
        time.sleep(seconds)
        if fails:
            raise TimeoutError("its own")
        return "done"

    client.wait_for_workers(2, timeout=120)
    with dask.config.set({"cosimdb.worker-timeout": 0}):
        results = Workers(1, client).map_distributed(slowly, 3 * workers.POLL_SECONDS, [0, 1], bool)
        assert next(results) == "done"
        with pytest.raises(CosimError, match="TimeoutError: its own"):
            next(results)
