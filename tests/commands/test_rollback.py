import pytest

from cosimdb import CosimError
from tests import shop
from tests.shop import every_method, row


def night(store, id):
    store.ingest([row(id, f"paddle {id}", "piano")])
    store.retrain()


def state(store):
    return shop.contents(store), shop.word_scores(store), store.classify_text("paddle kayak1")


def commands(report):
    return [run["command"] for run in report["undone"]]


@every_method
def test_a_bad_batch_is_undone_and_does_not_come_back(store):
    before = state(store)
    store.delete("kayak-0-0")
    store.ingest(hierarchy=[{"id": "harp", "parents": ["music"]}])
    night(store, "bad")
    assert commands(store.rollback()) == ["delete", "ingest", "ingest", "retrain"]
    assert state(store) == before
    assert store.retrain()["summary"] == "Nothing has changed."
    assert [run["id"] for run in store.status()["runs"]] == [7, 6, 5, 4, 3, 2, 1]


def test_straight_after_a_bad_ingest_only_that_is_undone(store):
    night(store, "good")
    before = state(store)
    store.ingest([row("kayak-0-0", "junk", "piano")])
    assert commands(store.rollback()) == ["ingest"]
    assert state(store) == before
    assert store.retrain()["summary"] == "Nothing has changed."


def test_bad_labels_do_not_survive_through_a_change_to_another_column(store):
    before = state(store)
    night(store, "bad")
    store.ingest([row("bad", "paddle bad", "piano", price=3)])
    assert commands(store.rollback()) == ["ingest"]
    assert commands(store.rollback()) == ["ingest", "retrain"]
    assert state(store) == before


def test_a_change_that_was_pending_before_stays_pending(store):
    store.ingest([row("good", "paddle", "canoe")])
    store.delete("kayak-0-0")
    assert store.rollback()["behind"]
    store.retrain()
    assert shop.first(store, "paddle") == "canoe"
    assert store.status()["documents"] == 73


def test_a_dry_run_tells_the_same_and_changes_nothing(store):
    night(store, "bad")
    before = state(store), shop.generation(store)
    told = store.rollback(dry_run=True)
    assert (state(store), shop.generation(store)) == before
    assert told["undone"] == store.rollback()["undone"]


def test_of_many_pending_changes_the_earliest_go_together_and_only_by_force(store):
    before = state(store)
    for number in range(5):
        store.delete(f"kayak-0-{number}")
    assert len(list(store.path.glob("generations/*"))) == 4
    assert [store.rollback()["undone"][0]["id"] for _ in range(2)] == [7, 6]
    with pytest.raises(CosimError, match=r"these 3 changes.*--force"):
        store.rollback()
    assert commands(store.rollback(force=True)) == ["delete"] * 3
    assert state(store) == before


def test_a_store_without_a_model_goes_back_as_far_as_its_first_ingest(empty):
    empty.ingest([row("a", "paddle", "canoe")])
    empty.ingest([row("b", "pedal", "piano")])
    empty.rollback()
    assert shop.labels_of(empty) == {"a": ["canoe"]}
    with pytest.raises(CosimError, match="nothing to go back to"):
        empty.rollback()


def test_two_retrains_can_be_undone_and_no_more(store):
    night(store, "a")
    before = state(store)
    night(store, "b")
    night(store, "c")
    assert commands(store.rollback()) == commands(store.rollback()) == ["ingest", "retrain"]
    assert state(store) == before
    with pytest.raises(CosimError, match="nothing to go back to"):
        store.rollback()


def test_a_rollback_names_only_what_no_earlier_one_undid(store):
    before = state(store)
    night(store, "a")
    store.ingest([row("pending", "oar", "canoe")])
    store.rollback()
    night(store, "b")
    assert [run["id"] for run in store.rollback()["undone"]] == [7, 8]
    assert [run["id"] for run in store.rollback()["undone"]] == [3, 4]
    assert state(store) == before


def test_every_table_goes_back_but_the_history(store):
    def tables():
        names = shop.column(store, "SELECT table_name FROM duckdb_tables() WHERE NOT temporary")
        restored = set(names) - {"runs", "editions"}
        return {name: store.sql(f"FROM {name} ORDER BY ALL") for name in restored}

    before = tables()
    store.revise([("kayak", None)])
    store.ingest([row("trusted", "pedal", "piano")], gold=True)
    assert commands(store.rollback()) + commands(store.rollback()) == ["ingest", "revise"]
    assert tables() == before


def test_a_change_of_method_is_undone(store):
    store.retrain(method="paper")
    store.rollback()
    assert store.status()["method"] == shop.model_of(store).collection.settings.method == "cosim"
