"""What a store says of its accuracy after a night is true of the model that then answers."""

import pytest

from cosimdb.training import held_out
from tests import shop, topics

FRESH = topics.documents(3000, seed=9)


def assert_true_claim(store, report):
    assert not report["full"]
    real = store.evaluate(FRESH)["accuracy"]
    assert report["held_out_accuracy"] == pytest.approx(real, abs=0.06)
    assert store.evaluate()["accuracy"] == pytest.approx(report["held_out_accuracy"], abs=1e-4)


def test_a_store_that_loses_most_documents_is_measured_on_the_rest(library):
    before = library.evaluate()["accuracy"]
    library.ingest(topics.documents(300), sync=True, force=True)
    report = library.retrain(force=True)
    assert_true_claim(library, report)
    assert report["held_out_accuracy"] < before - 0.1
    measured = shop.model_of(library).validation.held_out.keys
    assert len(measured) == len(set(measured)) > 250
    assert set(measured) <= set(shop.column(library, "SELECT key FROM documents"))


@pytest.mark.parametrize("first", [60, 200], ids=["too small to measure", "measured"])
@shop.every_method
def test_a_store_that_grows_is_measured_on_its_new_documents_too(tmp_path, first, method):
    rows = topics.documents(1500)
    store = topics.stocked(tmp_path)
    store.ingest(rows[:first])
    store.retrain(method=method, settings={"drift": 0})
    store.ingest(rows[first:])
    report = store.retrain()
    assert_true_claim(store, report)
    assert report["measured"] > 1000


@pytest.mark.parametrize("enough", [100, 2000], ids=["one held-out set", "several in turn"])
def test_a_nights_near_copies_of_held_out_documents_are_not_learnt(tmp_path, monkeypatch, enough):
    monkeypatch.setattr(held_out, "ENOUGH_MEASURED", enough)
    rows = topics.documents(1200)
    store = topics.stocked(tmp_path)
    store.ingest(rows)
    before = store.retrain(settings={"drift": 0})["held_out_accuracy"]
    store.ingest([row | {"id": f"{row['id']} b", "text": f"{row['text']} xl"} for row in rows])
    assert store.retrain()["held_out_accuracy"] < before + 0.04


def test_a_large_store_ranks_its_held_out_documents_with_each_new_model(tmp_path, monkeypatch):
    monkeypatch.setattr(held_out, "ENOUGH_MEASURED", 100)
    monkeypatch.setattr("cosimdb.training.plan.SMALL_STORE_DOCUMENTS", -(10**6))
    store = topics.stocked(tmp_path)
    store.ingest(topics.documents(1500))
    before = store.retrain(settings={"drift": 0})
    documents = shop.model_of(store).collection.documents
    learnt = documents.keys[~documents.is_held_out].tolist()
    store.delete(*shop.column(store, "SELECT id FROM documents WHERE key IN ?", learnt[200:]))
    after = store.retrain(force=True)
    assert after["measured"] == before["measured"]
    assert after["held_out_accuracy"] < before["held_out_accuracy"] - 0.3
