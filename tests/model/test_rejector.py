"""A reviewer's "no category fits" teaches the model to abstain."""

import pytest

import cosimdb
from cosimdb.model import reasons
from tests import shop, topics


def spam(count, seed):
    """Return texts with a stored topic's words, and one word that tells them apart."""
    return [f"{row['text']} unsubscribe" for row in topics.documents(count, seed=seed)]


def reject(store, texts):
    rows = [{"id": f"spam {number}", "text": text} for number, text in enumerate(texts)]
    store.ingest(rows, unlabelled=True)
    decisions = [store.review.decide(row["id"], []) for row in rows]
    store.retrain()
    return decisions


def share_rejected(store, texts):
    answers = list(store.classify(texts))
    rejected = [answer for answer in answers if answer.get("reason") in reasons.NO_CATEGORY_FITS]
    assert not any(answer["labels"] for answer in rejected)
    return len(rejected) / len(answers)


def test_texts_like_the_rejected_ones_get_no_label_and_others_do(library):
    reject(library, spam(40, seed=1))
    assert share_rejected(library, spam(200, seed=2)) > 0.9
    assert share_rejected(library, topics.documents(500, seed=3)) < 0.01
    (answer,) = library.classify(spam(1, seed=2), precision=0.7)
    assert answer["reason"] == reasons.LIKE_REJECTED_TEXTS
    assert answer["candidates"][0]["probability"] < 0.5
    assert library.sql("FROM guesses") == []


@shop.every_method
def test_one_rejection_holds_for_its_text_and_spares_the_category(store, method):
    reject(store, ["kayak bumper sticker"])
    answer = store.classify_text("Kayak  bumper sticker", top=2)
    assert (answer["labels"], answer["known"]) == ([], True)
    assert answer["reason"] == reasons.REJECTED_TEXT
    assert [candidate["category"] for candidate in answer["candidates"]][:1] == ["kayak"]
    assert store.classify_text("kayak bumper sticker", level=1, precision=0.5)["labels"] == []
    assert store.classify_text("kayak bumper sticker red")["labels"] == []
    assert store.classify_text("kayak")["labels"] == ["kayak"]


@pytest.mark.parametrize("way", ["undo", "delete"])
def test_a_rejection_that_is_taken_back_is_unlearnt(store, way):
    (decision,) = reject(store, ["kayak bumper sticker"])
    if way == "undo":
        store.review.undo(decision["id"])
    else:
        store.delete("spam 0")
    store.retrain()
    assert share_rejected(store, ["kayak bumper sticker", "kayak bumper sticker red"]) == 0


def test_one_rejection_does_not_outvote_labelled_copies(store):
    store.ingest([shop.row(f"copy {n}", "sea boat", "kayak") for n in range(3)])
    store.review.decide("copy 0", [])
    store.retrain()
    answer = store.classify_text("sea boat", top=2)
    assert answer["labels"] == ["kayak"]
    assert len(answer["candidates"]) == 2
    assert answer["candidates"][0]["probability"] < 0.8


def test_a_model_that_is_exported_alone_still_rejects(library, tmp_path):
    reject(library, spam(40, seed=1))
    library.export(tmp_path / "shipped", model_only=True)
    assert share_rejected(cosimdb.open(tmp_path / "shipped"), spam(50, seed=2)) > 0.9
