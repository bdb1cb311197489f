import itertools
import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Timer

import duckdb
import pytest

import cosimdb
from cosimdb import CosimError, StoreBusyError
from cosimdb.store.generations import Folder
from tests import shop
from tests.shop import row


def night(store, number):
    store.ingest([row(f"night{number}", f"paddle word{number}", "canoe")])
    store.retrain()


def test_a_second_writer_is_refused_while_readers_go_on(store, cli):
    with Folder(store.path).locked(wait=0):
        with pytest.raises(StoreBusyError, match="--wait"):
            store.retrain()
        assert cli("delete", store.path, "kayak-0-0", "--wait", 0.05).code == 75
        assert shop.first(store, "kayak") == "kayak"
        assert store.status()["documents"] == 72


def test_a_waiting_writer_builds_on_what_the_first_one_stored(store):
    reading = Event()
    go_on = Event()

    def slowly():
        reading.set()
        go_on.wait()
        yield row("first", "paddle", "canoe")

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(store.ingest, slowly())
        reading.wait()
        second = pool.submit(cosimdb.open(store.path, wait=100).ingest, [row("2nd", "a", "canoe")])
        with pytest.raises(TimeoutError):
            second.result(0.2)
        go_on.set()
    assert first.result()["added"] == second.result()["added"] == 1
    assert store.status()["documents"] == 74


def test_a_long_lived_reader_picks_up_each_generation(store):
    reader = cosimdb.open(store.path)
    assert shop.first(reader, "paddle") is None
    night(store, 1)
    assert shop.first(reader, "paddle") == "canoe"
    store.rollback()
    assert shop.first(reader, "paddle") is None


@shop.every_method
def test_old_generations_are_pruned_and_what_had_them_open_goes_on(store):
    stream = store.classify(["paddle kayak"], explain=True)
    with duckdb.connect(store.path / "current/cosimdb.duckdb", read_only=True) as shell:
        for number in range(3):
            night(store, number)
        kept = sorted(int(path.name[:6]) for path in (store.path / "generations").iterdir())
        assert kept == [4, 6, 8]
        assert shell.sql("SELECT count(*) FROM documents").fetchall() == [(72,)]
    assert next(stream)["labels"] == ["kayak"]


def test_an_ingest_shares_the_model_file(store):
    before = (store.path / "current/clusters.h5").stat()
    store.delete("kayak-0-0")
    assert (store.path / "current/clusters.h5").stat().st_ino == before.st_ino


@pytest.mark.parametrize("link", ["kept", "followed", "dropped", "made a file"])
def test_a_copy_works_whatever_became_of_the_link(store, tmp_path, link):
    night(store, 1)
    copy = cosimdb.open(shutil.copytree(store.path, tmp_path / "it's é", link != "followed"))
    if link in ("dropped", "made a file"):
        (copy.path / "current").unlink()
    if link == "made a file":
        (copy.path / "current").write_text("generations/000004")
    shutil.rmtree(store.path)
    assert shop.first(copy, "paddle") == "canoe"
    copy.ingest([row("more", "oar", "canoe")])
    assert copy.status()["documents"] == 74
    copy.rollback()
    copy.rollback()
    assert shop.first(copy, "paddle") is None
    assert (copy.path / "current/cosimdb.duckdb").exists()


def test_a_newer_format_is_refused_and_left_alone(store):
    manifest = store.path / "current/manifest.json"
    manifest.write_text(json.dumps({"format": 99, "novelty": 1}))
    before = sorted(store.path.glob("generations/*/*"))
    for action in (store.status, store.retrain, lambda: store.ingest(shop.documents())):
        with pytest.raises(CosimError, match=r"format version 99.*Upgrade"):
            action()
    assert sorted(store.path.glob("generations/*/*")) == before


def test_a_copy_of_current_alone_is_a_store(store, tmp_path):
    shutil.copytree(store.path / "current", tmp_path / "copy/current")
    copy = cosimdb.open(tmp_path / "copy")
    assert shop.first(copy, "kayak") == "kayak"
    night(copy, 1)
    assert shop.first(copy, "paddle") == "canoe"


def listing(store):
    return sorted(str(path.relative_to(store.path)) for path in store.path.rglob("*"))


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_fault_at_any_step_leaves_the_old_store_or_the_new(store, monkeypatch, fault):
    countdown = -1

    def failing(call):
        def wrapper(*arguments, **keywords):
            nonlocal countdown
            countdown -= 1
            if countdown == -1:
                raise fault
            return call(*arguments, **keywords)

        return wrapper

    for name in ("fsync", "link", "symlink", "replace"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    failures = 0
    for step in itertools.count():
        before = listing(store)
        name = Folder(store.path).current_name()
        countdown = step
        try:
            store.delete(shop.documents()[step]["id"])
        except (CosimError, KeyboardInterrupt) as error:
            failures += 1
            if Folder(store.path).current_name() == name:
                assert listing(store) == before
            else:
                assert isinstance(error, KeyboardInterrupt)
        else:
            assert Folder(store.path).current_name() != name
        assert sorted(path.name for path in store.path.iterdir()) == [
            "current",
            "generations",
            "lock",
            "origin",
        ]
        if countdown >= 0:
            break
    assert failures > 3


@pytest.mark.parametrize("there", [False, True])
def test_a_first_ingest_that_fails_leaves_nothing(tmp_path, there):
    def interrupted():
        yield row("a", "paddle", "canoe")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cosimdb.open(tmp_path if there else tmp_path / "new").ingest(interrupted())
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_query_raises_what_the_signal_did(store, request):
    # A shell's background job starts with this signal ignored.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        store.sql("SELECT sum(hash(range)) FROM range(1000000000000)")
