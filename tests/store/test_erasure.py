import pytest

from tests import shop
from tests.shop import row

SECRET = "zebraquux"
TEXT = f"{SECRET} " + "patient " * 9000  # so long that the database does not compress it


def files_with_secret(store):
    files = (path for path in store.path.rglob("*") if path.is_file())
    return [file for file in files if SECRET.encode() in file.read_bytes()]


@pytest.mark.parametrize("nights", ["idle", "busy"])
@pytest.mark.parametrize("kind", ["learnt", "pending", "gold"])
def test_a_deleted_text_is_off_the_disk_after_three_retrains(store, kind, nights):
    store.ingest([row("secret", TEXT, "canoe")], gold=kind == "gold")
    if kind != "pending":
        store.retrain()
    assert files_with_secret(store)
    store.delete("secret")
    for number in range(3):
        if nights == "busy":
            store.ingest([row(f"night{number}", "paddle", "canoe")])
        store.retrain()
        current = (store.path / "current").resolve()
        assert current not in {file.parent for file in files_with_secret(store)}
    assert files_with_secret(store) == []
    generation = shop.generation(store)
    store.retrain()
    assert shop.generation(store) == generation


def test_a_deletion_can_be_undone_after_an_idle_retrain(store):
    store.delete("kayak-0-0")
    store.retrain()
    store.retrain()
    assert [run["command"] for run in store.rollback()["undone"]] == ["delete", "retrain"]
    assert store.status()["documents"] == 72


def test_idle_retrains_cost_no_rollback_when_nothing_was_removed(store):
    store.ingest([row("bad", "paddle", "canoe")])
    for _ in range(5):
        store.retrain()
    store.rollback()
    assert store.status()["documents"] == 72


def test_a_text_that_is_rolled_back_is_off_the_disk_at_once(store):
    store.ingest([row("secret", TEXT, "canoe")])
    store.retrain()
    store.rollback()
    assert files_with_secret(store) == []
