import math

import pytest

from cosimdb import saving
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


@shop.every_method
def test_a_deleted_word_leaves_a_model_whose_segments_are_not_due_to_be_merged(store, monkeypatch):
    monkeypatch.setattr(saving, "MOST_GROWTH", math.inf)
    store.ingest([row(f"secret{number}", f"{SECRET} canoe", "canoe") for number in range(3)])
    store.retrain(full=True)
    assert any(file.suffix == ".h5" for file in files_with_secret(store))
    store.delete("secret0", "secret1", "secret2")
    assert not store.retrain()["full"]
    store.retrain()
    store.retrain()
    assert files_with_secret(store) == []


@pytest.mark.parametrize("nights", ["idle", "busy"])
@pytest.mark.parametrize(
    ("first", "then", "label"),
    [
        ({}, {}, "canoe"),
        ({}, {}, "kayak"),
        ({}, {"gold": True}, "canoe"),
        ({"gold": True}, {"gold": True}, "canoe"),
        ({"unlabelled": True}, {"unlabelled": True}, "canoe"),
        ({"unlabelled": True}, {}, "canoe"),
        ({"field_columns": ["contact"]}, {}, "kayak"),
    ],
    ids=["labelled", "relabelled", "made gold", "gold", "unlabelled", "given a label", "field"],
)
def test_a_blanked_value_is_off_the_disk_after_three_retrains(store, first, then, label, nights):
    store.ingest([row("customer", "paddle", "canoe", contact=TEXT)], **first)
    store.retrain()
    assert files_with_secret(store)
    store.ingest([row("customer", "paddle", label, contact="")], **then)
    for number in range(3):
        if nights == "busy":
            store.ingest([row(f"night{number}", "paddle", "canoe")])
        store.retrain()
    assert files_with_secret(store) == []


def test_a_decision_keeps_no_metadata_on_the_disk(store):
    store.ingest([row("customer", "paddle", contact=TEXT)], unlabelled=True)
    store.review.decide("customer", ["canoe"])
    store.ingest([row("customer", "paddle", contact="withheld")], unlabelled=True)
    for _ in range(3):
        store.retrain()
    assert shop.labels_of(store)["customer"] == ["canoe"]
    assert files_with_secret(store) == []


def test_new_metadata_costs_no_rollback(store):
    store.ingest([shop.documents()[0] | {"price": 2}])
    for _ in range(4):
        store.retrain()
    assert [run["command"] for run in store.rollback()["undone"]] == ["ingest"]
