"""Decisions through the life of a store: retrains, syncs, revisions, rollbacks and backups."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.commands.review import RefusedError
from cosimdb.store.journal import JOURNAL
from tests import shop
from tests.shop import labels_of, row

KAYAK = "kayak-0-0"
NEW = [{"id": f"new {n}", "text": f"piano piano{n} music1", "shelf": n} for n in range(4)]


def states(store):
    return shop.column(store, "SELECT state FROM decisions ORDER BY id")


def asked(store, kind):
    return {question["id"] for question in store.audit(kind)}


def revise(store, *pairs):
    store.revise(shop.write_pairs(store.path.parent / "crosswalk.tsv", pairs))


def test_a_decision_shows_at_once_and_the_next_retrain_learns_it(store):
    text = store.review.look(KAYAK)["text"]
    store.review.decide(KAYAK, ["piano"], reviewer="Ann")
    query = "SELECT reviewer, document, old_labels, names, state FROM decisions"
    assert [list(decision.values()) for decision in cosimdb.open(store.path).sql(query)] == [
        ["Ann", KAYAK, ["kayak"], ["piano"], "waiting"]
    ]
    assert store.status()["pending"]["decisions"] == 1
    store.retrain(dry_run=True)
    assert states(store) == ["waiting"]
    assert "Decisions: 1 taken in." in store.retrain()["summary"]
    assert store.classify_text(text)["labels"] == ["piano"]
    assert states(store) == ["applied"]
    assert store.retrain()["summary"] == "Nothing has changed."


def test_many_reviewers_decide_while_a_writer_holds_the_lock(store):
    def decide(id):
        desk = cosimdb.open(store.path, threads=1).review
        return desk.decide(id, ["melon"], version=desk.look(id)["version"])["id"]

    ids = sorted(labels_of(store))[:12]
    with store._access.transaction(), ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(decide, ids)) == list(range(1, 13))
    store.retrain()
    assert [labels_of(store)[id] for id in ids] == [["melon"]] * 12


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (
            lambda store, text: store.review.decide(KAYAK, ["kayak"], reviewer="Bo"),
            "Bo has decided",
        ),
        (lambda store, text: store.ingest([row(KAYAK, text, "canoe")]), "labels have changed"),
        (lambda store, text: store.ingest([row(KAYAK, "other", "kayak")]), "text has changed"),
        (lambda store, text: store.delete(KAYAK), "may have been deleted"),
        (lambda store, text: revise(store, ("piano", "flute"), ("flute", "piano")), "was revised"),
    ],
)
def test_a_stale_decision_is_refused_with_the_reason(store, meanwhile, reason):
    seen = store.review.look(KAYAK)
    meanwhile(store, seen["text"])
    with pytest.raises(RefusedError, match=reason):
        store.review.decide(KAYAK, ["piano"], version=seen["version"])
    assert store.sql("FROM decisions WHERE labels = ['piano']") == []


def test_a_retrain_or_a_change_elsewhere_makes_no_decision_stale(store):
    store.review.decide(KAYAK, ["canoe"])
    seen = store.review.look(KAYAK)
    store.ingest([row("more", "piano1", "piano")])
    store.retrain()
    assert store.review.decide(KAYAK, "yacht", version=seen["version"])["old_labels"] == ["canoe"]
    with pytest.raises(RefusedError, match="'harp' is not in the taxonomy"):
        store.review.decide(KAYAK, ["harp"])


def test_a_decision_that_an_ingest_overtakes_lapses(store):
    def rows():
        store.review.decide(KAYAK, ["piano"])  # while the ingest runs
        yield row(KAYAK, "a new text", "canoe")

    store.ingest(rows())
    assert "1 lapsed" in store.retrain()["summary"]
    assert labels_of(store)[KAYAK] == ["canoe"]
    assert shop.column(store, "SELECT reason FROM decisions") == ["the document's text has changed"]


def test_decisions_are_undone_last_first_even_when_learnt(store):
    first, second = (store.review.decide(KAYAK, [label])["id"] for label in ("piano", "flute"))
    store.retrain()
    with pytest.raises(RefusedError, match=f"undo decision {second} first"):
        store.review.undo(first)
    store.review.undo(second)
    assert store.review.look(KAYAK)["labels"] == ["piano"]
    store.review.undo(first)
    for number, reason in [(first, "undone already"), (99, "no decision")]:
        with pytest.raises(RefusedError, match=reason):
            store.review.undo(number)
    store.retrain()
    assert labels_of(store)[KAYAK] == ["kayak"]
    assert states(store) == ["undone", "undone"]


def test_a_decided_document_is_not_asked_again_until_it_changes(store):
    twins = [row("a", "Same words", "piano"), row("b", "same words", "cello")]
    store.ingest(twins)
    stays = store.review.decide("a", ["piano"])["id"]
    assert asked(store, "labels") == {"b"}
    store.retrain()
    store.retrain(full=True)
    assert asked(store, "labels") == {"b"}
    store.review.undo(stays)
    assert asked(store, "labels") == {"a", "b"}
    store.review.decide("a", ["piano"])
    store.ingest([row("a", "Same words", "flute")])
    assert asked(store, "labels") == {"a", "b"}


@pytest.mark.parametrize("learnt", [False, True])
def test_an_unchanged_source_does_not_undo_decisions(store, learnt):
    store.ingest(NEW, unlabelled=True)
    store.review.decide(KAYAK, ["piano"])
    store.review.decide("kayak-0-1", [])
    store.review.decide("new 0", ["piano"])
    store.review.decide("new 1", ["piano"], gold=True)
    if learnt:
        store.retrain()
    assert store.ingest(shop.documents(), sync=True)["upheld"] == 2
    store.ingest(NEW, unlabelled=True, sync=True)
    store.ingest(NEW[2:], unlabelled=True, sync=True)
    store.ingest([row("trusted", "melon1", "melon")], gold=True, sync=True)
    store.retrain()
    labels = labels_of(store)
    assert [labels[id] for id in (KAYAK, "kayak-0-1", "new 0")] == [["piano"], [], ["piano"]]
    assert shop.column(store, "SELECT id FROM gold ORDER BY id") == ["new 1", "trusted"]
    assert asked(store, "next") == {"new 2", "new 3"}


def test_a_changed_source_wins(store):
    source = shop.documents()
    for document in source[:3]:
        store.review.decide(document["id"], ["piano"])
    store.retrain()
    store.ingest(
        [source[0] | {"labels": ["canoe"]}, source[1] | {"text": "new"}, *source[3:]], sync=True
    )
    assert [labels_of(store).get(document["id"]) for document in source[:3]] == [
        ["canoe"],
        ["kayak"],
        None,
    ]


def test_a_gold_decision_is_undone_with_all_that_the_document_had(store):
    store.ingest(NEW, unlabelled=True)
    before = shop.contents(store)
    number = store.review.decide("new 1", ["piano"], gold=True)["id"]
    store.retrain()
    assert "new 1" not in labels_of(store)
    store.review.undo(number)
    store.retrain()
    assert shop.contents(store) == before
    assert store.sql("FROM gold") == []
    with pytest.raises(RefusedError, match="arrived unlabelled"):
        store.review.decide(KAYAK, ["piano"], gold=True)


def test_decisions_follow_a_revision(store):
    moved = store.review.decide(KAYAK, ["piano"])["id"]
    store.review.decide("kayak-0-1", ["melon"])
    revise(store, ("piano", "keys"), ("kayak", "paddled"), ("melon", "apple"), ("melon", "lemon"))
    assert states(store) == ["applied", "lapsed"]
    assert "kayak-0-1" in asked(store, "unfiled")
    assert store.ingest([shop.documents()[0] | {"labels": ["paddled"]}])["upheld"] == 1
    assert labels_of(store)[KAYAK] == ["keys"]
    assert store.review.undo(moved)["labels"] == ["paddled"]
    store.review.decide("kayak-0-1", [])
    assert "kayak-0-1" not in asked(store, "unfiled")
    store.retrain()
    assert store.status()["unfiled"] == 8


def test_a_rollback_lets_the_decisions_wait_again(store):
    store.ingest(NEW, unlabelled=True)
    store.retrain()
    store.review.decide(KAYAK, ["piano"])
    store.review.decide("new 0", ["piano"], gold=True)
    store.ingest([row("bad", "kayak1", "lemon")])
    store.review.decide("bad", ["kayak"])
    store.retrain()
    store.rollback()
    assert labels_of(store)[KAYAK] == ["kayak"]
    store.retrain()
    assert labels_of(store)[KAYAK] == ["piano"]
    assert states(store) == ["applied", "applied", "waiting"]
    store.ingest([row("bad", "kayak1", "lemon")])
    assert labels_of(store)["bad"] == ["kayak"]
    assert states(store) == ["applied"] * 3


def test_an_export_has_the_waiting_decisions(store, tmp_path):
    store.review.decide(KAYAK, ["piano"])
    store.export(tmp_path / "export")
    rows = map(json.loads, (tmp_path / "export/documents.jsonl").read_bytes().splitlines())
    assert [document["labels"] for document in rows if document["id"] == KAYAK] == [["piano"]]


def test_the_journal_keeps_no_text_and_may_be_older_than_the_store(store, tmp_path):
    store.review.decide(KAYAK, ["piano"])
    assert store.review.look(KAYAK)["text"].encode() not in (store.path / JOURNAL).read_bytes()
    shutil.copy(store.path / JOURNAL, tmp_path)
    store.review.decide(KAYAK, ["flute"])
    store.retrain()
    shutil.copy(tmp_path / JOURNAL, store.path)
    assert store.review.decide(KAYAK, ["cello"])["id"] == 3
    store.retrain()
    assert labels_of(store)[KAYAK] == ["cello"]


def test_numbers_are_taken_as_ids(empty):
    empty.ingest([row(7, "kayak", 110), row("a", "tent", 111)])
    assert empty.review.decide(7, [111])["labels"] == ["111"]


def test_a_damaged_journal_is_named_with_the_way_out(store):
    (store.path / JOURNAL).write_bytes(b"not a database" * 100)
    with pytest.raises(CosimError, match=r"decisions\.sqlite is damaged.*move it away"):
        store.retrain()
