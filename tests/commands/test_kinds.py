"""Unlabelled and gold documents, fields, and rows without ids."""

import pytest

from cosimdb import CosimError
from tests import shop
from tests.shop import row

WAITING = [{"id": f"u{number}", "text": f"kayak{number} for sale"} for number in range(30)]
GOLD = [row("g1", "kayak2 boats1", "kayak"), row("g2", "piano2", "piano")]


def gold_of(store):
    return {document["id"]: document["labels"] for document in store.sql("FROM gold")}


def test_unlabelled_rows_wait_and_are_labelled_by_an_ordinary_update(store):
    assert store.ingest(WAITING, unlabelled=True)["added"] == 30
    status = store.status()
    assert (status["documents"], status["unlabelled"], status["behind"]) == (102, 30, True)
    store.retrain()
    assert (
        store.ingest([document | {"labels": ["kayak"]} for document in WAITING])["labelled"] == 30
    )
    assert shop.column(store, "SELECT labels FROM superseded") == [[]] * 30
    store.retrain()
    assert store.status()["unlabelled"] == 0


def test_an_unlabelled_row_leaves_stored_labels_alone(store):
    before = shop.labels_of(store)
    rows = [
        {"id": document["id"], "text": document["text"], "note": "x"}
        for document in shop.documents()
    ]
    assert store.ingest(rows, unlabelled=True)["annotated"] == 72
    assert shop.labels_of(store) == before


def test_sync_deletes_only_its_own_kind(store):
    store.ingest(WAITING, unlabelled=True)
    store.ingest(GOLD, gold=True)
    assert store.ingest(shop.documents()[1:], sync=True)["deleted"] == 1
    assert store.ingest(WAITING[1:], unlabelled=True, sync=True)["deleted"] == 1
    assert store.ingest(GOLD[1:], gold=True, sync=True)["deleted"] == 1
    status = store.status()
    assert (status["documents"], status["unlabelled"], status["gold"]) == (100, 29, 1)


def test_a_gold_id_stays_out_of_the_documents(store):
    first = shop.documents()[0]
    assert store.ingest([first | {"labels": ["canoe"]}], gold=True)["made_gold"] == 1
    assert store.status()["pending"]["to_forget"] == 1
    store.ingest(shop.documents(), sync=True)
    store.ingest([first | {"text": "changed"}], unlabelled=True)
    assert first["id"] not in shop.labels_of(store)
    assert gold_of(store) == {first["id"]: ["canoe"]}


def test_gold_is_deleted_and_revised_like_the_rest(store):
    store.ingest(GOLD, gold=True)
    assert store.status()["behind"]
    store.revise([("kayak", "canoe")])
    store.delete("g2")
    assert gold_of(store) == {"g1": ["canoe"]}


def test_gold_needs_labels(store):
    with pytest.raises(CosimError, match="not both"):
        store.ingest(GOLD, gold=True, unlabelled=True)


def test_an_export_has_a_file_for_each_kind(store, empty, tmp_path):
    store.ingest(WAITING, unlabelled=True)
    store.ingest(GOLD, gold=True)
    documents, taxonomy, unlabelled, gold = store.export(tmp_path / "out")["files"]
    empty.ingest(documents, hierarchy=taxonomy)
    empty.ingest(unlabelled, unlabelled=True)
    empty.ingest(gold, gold=True)
    assert shop.contents(empty) == shop.contents(store)
    assert gold_of(empty) == gold_of(store)


def test_rows_without_ids_keep_their_frequencies(store):
    rows = [{"text": "Dry bag", "label": "kayak", "day": day} for day in range(50)]
    rows.insert(7, {"text": "Dry bag", "label": "canoe", "day": 0})
    assert store.ingest(rows)["added"] == 51
    labels = shop.column(store, "SELECT labels[1] FROM documents WHERE text = 'Dry bag'")
    assert (labels.count("kayak"), labels.count("canoe")) == (50, 1)
    assert store.ingest(rows[::-1])["summary"] == "Documents: none changed."


def test_a_later_row_without_an_id_corrects_the_earlier_one(store):
    store.ingest([{"text": "Dry bag", "label": "kayak"}])
    assert store.ingest([{"text": "Dry bag", "label": "canoe"}])["relabelled"] == 1


def test_categories_know_their_level_path_and_documents(store):
    store.ingest([row("x", "oar", "kayak", "boats")], names=[{"id": "boats", "name": "Boats"}])
    store.delete("kayak-0-0", "kayak-0-1")
    query = (
        "SELECT level, path, documents FROM categories WHERE id IN ('boats', 'kayak') ORDER BY id"
    )
    assert [list(record.values()) for record in store.sql(query)] == [
        [1, ["Boats"], 1],
        [2, ["Boats", "kayak"], 7],
    ]
