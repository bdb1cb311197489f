import csv

import pytest

from cosimdb import CosimError
from tests import shop
from tests.shop import every_method, row

SPLIT = [("kayak", "k1"), ("kayak", "k2"), ("kayak", "k3")]
NAMES = [{"id": "k1", "name": "kayak1"}, {"id": "k2", "name": "kayak2"}]


def parents(store, category):
    return shop.column(store, "SELECT parent FROM edges WHERE child = ? ORDER BY 1", category)


@every_method
def test_a_split_keeps_its_documents_and_only_suggests(store):
    report = store.revise(SPLIT, names=NAMES)
    assert (report["split"], len(report["unfiled"])) == (1, 8)
    assert [shop.labels_of(store)[document["id"]] for document in report["unfiled"]] == [[]] * 8
    named = [
        document
        for document in report["unfiled"]
        if document["text"].split()[1] in ("kayak1", "kayak2")
    ]
    assert named and all(document["audit_suggested_name"] in document["text"] for document in named)
    assert parents(store, "k3") == ["boats"]
    store.retrain()
    assert "kayak" not in shop.candidates(store, shop.documents()[0]["text"])
    assert store.status()["unfiled"] == 8


def test_the_list_of_unfiled_documents_goes_back_in_once_filled_in(store, cli, tmp_path):
    file = tmp_path / "unfiled.csv"
    cli("revise", store.path, shop.write_pairs(tmp_path / "crosswalk.tsv", SPLIT), "-o", file)
    file.write_text(file.read_text("utf-8-sig").replace(",,kayak,", ",k2,kayak,", 5))
    assert cli("ingest", store.path, file, "--rejects", tmp_path / "later.jsonl").code == 0
    assert list(shop.labels_of(store).values()).count(["k2"]) == 5
    rest = cli("audit", store.path, "--kind", "unfiled", "--format", "csv").out.splitlines()
    assert len(list(csv.DictReader(rest))) == 3
    assert shop.column(store, "SELECT DISTINCT metadata FROM documents") == [None]


@every_method
def test_a_merge_moves_documents_with_their_fields(store):
    store.ingest([row("both", "paddle", "kayak", "canoe", price=3)])
    report = store.revise([("kayak", "canoe"), ("piano", "keys")])
    assert (report["merged"], report["renamed"], report["moved"]) == (1, 1, 17)
    assert store.sql("SELECT labels, metadata FROM documents WHERE id = 'both'") == [
        {"labels": ["canoe"], "metadata": '{"price":3}'}
    ]
    assert not store.retrain()["full"]
    assert [shop.first(store, text) for text in ("kayak kayak1", "piano piano1")] == [
        "canoe",
        "keys",
    ]


def test_a_retired_label_is_dropped_and_the_others_stay(store):
    store.ingest([row("both", "canoe canoe1", "kayak", "piano")])
    unfiled = {document["id"]: document for document in store.revise([("kayak", None)])["unfiled"]}
    assert (unfiled["both"]["labels"], unfiled["both"]["audit_suggestion"]) == (["piano"], "canoe")


@every_method
def test_ids_may_be_reused_within_one_revision(store):
    store.ingest(names=[{"id": "kayak", "name": "Kayaks"}])
    store.revise([("kayak", "piano"), ("piano", "kayak")])
    store.retrain()
    best = store.classify_text("kayak1 kayak2 boats1")["candidates"][0]
    assert (best["category"], best["path"]) == ("piano", ["boats", "Kayaks"])


@pytest.mark.parametrize(
    ("crosswalk", "expected"),
    [
        ([("boats", "craft")], ["craft"]),
        ([("boats", "music")], ["music"]),
        ([("boats", "canoe")], ["canoe"]),
        ([("boats", None)], ["outdoors"]),
        ([("boats", "small"), ("boats", "large")], ["outdoors"]),
        ([("boats", "boats"), ("boats", "ships")], ["boats"]),
    ],
)
def test_the_children_of_a_revised_inner_category_keep_a_place(store, crosswalk, expected):
    store.ingest(hierarchy=[{"id": "boats", "parents": ["outdoors"]}])
    store.revise(crosswalk)
    assert parents(store, "kayak") == expected
    store.retrain()
    assert shop.first(store, "kayak kayak1") == "kayak"


def test_waiting_documents_follow_a_second_revision(store):
    store.revise(SPLIT, names=NAMES)
    unfiled = store.revise([("k1", "n1"), ("k3", None)])["unfiled"]
    assert {tuple(document["audit_options"]) for document in unfiled} == {("k2", "n1")}
    assert "n1" in {document["audit_suggestion"] for document in unfiled} <= {"n1", "k2", None}


def test_a_dry_run_lists_the_same_and_changes_nothing(store):
    before = shop.contents(store)
    plan = store.revise(SPLIT, dry_run=True)
    assert shop.contents(store) == before
    assert store.revise(SPLIT) == plan


@pytest.mark.parametrize(
    ("crosswalk", "message"),
    [
        ([("k1", "kayak")], "old id comes first"),
        ([(id, None) for edge in shop.EDGES for id in edge], "retires every category"),
    ],
)
def test_a_crosswalk_that_cannot_be_meant_is_refused(store, crosswalk, message):
    with pytest.raises(CosimError, match=message):
        store.revise(crosswalk)
    assert not store.status()["behind"]
