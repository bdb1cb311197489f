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


def test_later_changes_stay_pending(store, empty, tmp_path):
    harp = {"id": "harp", "name": "Harps", "parents": ["strings"]}
    store.ingest(hierarchy=[harp, {"id": "lemon", "name": "Wrong"}, {"id": "unused"}])
    night(store, "bad")
    store.ingest([row("later", "pedal", "harp")], hierarchy=[{"id": "lemon", "parents": ["music"]}])
    store.delete("kayak-0-0")
    assert "pending: 1 added, 1 deleted" in store.rollback()["summary"]
    store.retrain()

    edges = [*shop.EDGES[:-1], ("music", "lemon")]
    empty.ingest(hierarchy=shop.write_pairs(tmp_path / "edges.tsv", edges))
    empty.ingest([*shop.documents()[1:], row("later", "pedal", "harp")], hierarchy=[harp])
    empty.retrain()
    assert shop.contents(store) == shop.contents(empty)
    assert shop.word_scores(store) == shop.word_scores(empty)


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
    assert [run["id"] for run in store.rollback()["undone"]] == [5, 7, 8]
    assert state(store) == before


def test_a_pending_revision_is_undone_by_way_of_a_retrain(store):
    before = state(store)
    night(store, "a")
    store.revise([("kayak", None)])
    with pytest.raises(CosimError, match="retrain and then roll back"):
        store.rollback()
    store.retrain()
    assert commands(store.rollback()) == ["revise", "retrain"]
    assert store.status()["unfiled"] == 0
    store.rollback()
    assert state(store) == before


def test_a_change_of_method_is_undone(store):
    store.retrain(method="paper")
    store.rollback()
    assert store.status()["method"] == shop.model_of(store).settings.method == "cosim"
