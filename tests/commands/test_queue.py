"""`classify --queue`: what it takes, what it draws, and how that reaches the store."""

import pandas as pd
import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.store import queue
from cosimdb.store.generations import Folder
from cosimdb.store.journal import JOURNAL
from tests import shop
from tests.shop import labels_of, row

ANSWERED = [{"id": f"a{number}", "text": f"kayak kayak1 {number}"} for number in range(400)]
UNKNOWN = [{"id": f"u{number}", "text": f"qqq{'x' * number}"} for number in range(60)]


def asked(store, kind):
    return {question["id"] for question in store.audit(kind)}


def ids(rows):
    return {row["id"] for row in rows}


@pytest.fixture
def queued(store):
    store.classify(ANSWERED + UNKNOWN, queue=True)
    return store


def test_it_takes_the_unanswered_rows_and_draws_from_all(queued):
    drawn = asked(queued, "random")
    assert 10 < len(drawn) < 40
    assert drawn & ids(ANSWERED) and drawn & ids(UNKNOWN)
    assert asked(queued, "next") == ids(UNKNOWN) - drawn
    assert queued.status()["unlabelled"] == len(drawn | ids(UNKNOWN))


def test_a_rerun_adds_nothing_before_or_after_a_retrain(queued):
    waiting = asked(queued, "random"), asked(queued, "next")
    for _ in range(2):
        journal = (queued.path / JOURNAL).read_bytes()
        queued.classify(ANSWERED + UNKNOWN, queue=True)
        assert (queued.path / JOURNAL).read_bytes() == journal
        queued.retrain()
        assert (asked(queued, "random"), asked(queued, "next")) == waiting


def test_it_needs_no_lock_and_no_rollback_undoes_it(store):
    with store._access.transaction():
        cosimdb.open(store.path).classify(UNKNOWN, queue=True)
    assert "Queued documents: 60 taken in." in store.retrain()["summary"]
    store.rollback()
    assert asked(store, "next") | asked(store, "random") == ids(UNKNOWN)


def test_a_labelled_document_is_passed_over(store):
    store.classify(shop.documents(), queue=True)
    assert asked(store, "random") == set()


def test_a_check_is_gold_and_its_undo_puts_it_back(queued):
    id = min(asked(queued, "random"))
    decision = queued.review.decide(id, [])
    queued.retrain()
    assert queued.sql("SELECT id, labels FROM gold") == [{"id": id, "labels": []}]
    queued.review.undo(decision["id"])
    assert id in asked(queued, "random")


def test_the_drawn_documents_go_back_as_a_spreadsheet(queued, tmp_path):
    drawn = asked(queued, "random")
    path = tmp_path / "check.csv"
    queued.audit("random", output=path)
    with pytest.raises(CosimError, match="has no label"):
        queued.ingest(path, gold=True)
    pd.read_csv(path).assign(labels="kayak").to_csv(path, index=False)
    queued.ingest(path, gold=True)
    assert set(shop.column(queued, "SELECT id FROM gold")) == drawn
    assert asked(queued, "random") == set()


def test_a_drawn_document_is_asked_whatever_is_known_of_its_text(store):
    store.ingest([{"id": "first", "text": "kayak"}], unlabelled=True)
    store.review.decide("first", ["canoe"])
    store.classify([{"id": str(number), "text": "kayak"} for number in range(200)], queue=True)
    drawn = asked(store, "random")
    store.ingest([row(min(drawn), "kayak", "yacht")])
    assert len(drawn) > 3 and asked(store, "random") == drawn
    assert store.review.decide(max(drawn), ["piano"])["copies"] == 0


def test_no_more_are_drawn_than_may_wait(store, monkeypatch):
    monkeypatch.setattr(queue, "MOST_DRAWN", 8)
    store.classify(ANSWERED, queue=True)
    numbers = sorted(int(id[1:]) for id in asked(store, "random"))
    assert len(numbers) == 8 and numbers[-1] > 200  # and they are not merely the first ones
    store.classify(UNKNOWN, queue=True)
    assert (len(asked(store, "random")), asked(store, "next")) == (8, ids(UNKNOWN))


def test_a_row_with_no_id_gets_one_of_its_own(store):
    store.ingest([{"text": "qqq"}], unlabelled=True)
    first = [answer["id"] for answer in store.classify(["qqq", "qqq"], queue=True)]
    again = [answer["id"] for answer in store.classify(["qqq", "qqq"], queue=True)]
    later = [answer["id"] for answer in store.classify(["qqq", "zzz"], queue=True)]
    assert first == again
    assert len({*first, *later}) == 4
    assert {*first, *later} < labels_of(store).keys()


def test_an_id_that_belongs_to_another_text_overwrites_nothing(store, caplog):
    before = store.review.look("kayak-0-0")
    store.classify([{"id": "kayak-0-0", "text": "qqq"}], queue=True)
    (id,) = asked(store, "next") | asked(store, "random")
    assert id.startswith("kayak-0-0~") and id in caplog.text
    assert store.review.look("kayak-0-0") == before


def test_a_sync_spares_queued_documents_until_an_export_has_listed_them(queued):
    first, second = sorted(asked(queued, "next"))[:2]
    text = queued.review.look(first)["text"]
    queued.review.decide(second, ["piano"])
    queued.ingest([{"id": "inbox", "text": "oar"}], unlabelled=True, sync=True)
    queued.ingest([*shop.documents(), row(first, text, "piano")], sync=True)
    queued.ingest(shop.documents(), sync=True)
    assert ids(UNKNOWN) - labels_of(queued).keys() == {first}


def test_the_label_of_an_unanswered_row_is_picked(queued):
    first, second = sorted(asked(queued, "next"))[:2]
    queued.review.decide(first, ["piano"])
    queued.ingest([row(second, queued.review.look(second)["text"], "piano")])
    assert set(shop.column(queued, "SELECT document FROM standings WHERE picked")) == {
        first,
        second,
    }


def test_a_deleted_text_leaves_the_journal_too(store):
    store.classify([{"id": "secret", "text": "qqqsecretqqq"}], queue=True)
    assert b"qqqsecretqqq" in (store.path / JOURNAL).read_bytes()
    store.delete("secret")
    for _ in range(3):
        store.retrain()
    assert b"qqqsecretqqq" not in (store.path / JOURNAL).read_bytes()


def test_every_way_of_classifying_can_queue(store, cli):
    store.classify_text("qqqa", queue=True)
    store.classify_frame(pd.DataFrame({"text": ["qqqb"]}), queue=True)
    store.classify_rows(["qqqc"], queue=True)
    assert "Queued: 1 " in cli("classify", store.path, "--text", "qqqd", "--queue").err
    texts = shop.column(store, "SELECT text FROM unlabelled_documents ORDER BY text")
    assert texts == ["qqqa", "qqqb", "qqqc", "qqqd"]


def test_a_store_that_cannot_take_them_is_refused_before_any_work(store, tmp_path, monkeypatch):
    store.export(tmp_path / "model", model_only=True)
    with pytest.raises(CosimError, match="model-only"):
        cosimdb.open(tmp_path / "model").classify(UNKNOWN, queue=True)
    monkeypatch.setattr(Folder, "writable", lambda _: False)
    with pytest.raises(CosimError, match="read-only"):
        store.classify(UNKNOWN, queue=True)
