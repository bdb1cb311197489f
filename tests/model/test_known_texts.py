"""A stored text gets its stored label, with a probability that is earned."""

import pytest

from tests import shop, topics
from tests.shop import row


def test_one_clerks_code_for_no_answer_is_no_rule(library):
    library.ingest([row("clerk", "N/A", "100")])
    library.retrain()
    answer = library.classify_text("n/a")
    assert answer["known"] and answer["labels"] == ["100"]
    assert answer["candidates"][0]["probability"] < 0.8
    assert library.classify_text("n/a", precision=0.9)["decision"] == "abstained"


def test_a_correction_comes_first(library):
    (document,) = topics.documents(1)
    wanted = "100" if document["labels"] != ["100"] else "101"
    library.ingest([document | {"labels": [wanted]}])
    library.retrain()
    assert library.classify_text(document["text"])["labels"] == [wanted]


def test_rows_without_ids_keep_their_frequencies(library):
    library.ingest([{"text": "sea boat", "labels": [id]} for id in ["100"] * 50 + ["101"]])
    library.retrain()
    answer = library.classify_text("Sea  boat", precision=0.9)
    assert answer["labels"] == ["100"] and 0.9 < answer["candidates"][0]["probability"] < 1
    assert shop.candidates(library, "sea boat")[:2] == ["100", "101"]
    assert library.classify_text("sea boat", level=1)["labels"] == [topics.PARENTS["100"]]


def test_a_text_without_words_is_never_known(store):
    store.ingest([row("a", "", "kayak"), row("b", "?", "kayak"), *shop.documents(1, seed=1)])
    store.retrain()
    for answer in store.classify(["", "?"]):
        assert answer["decision"] == "abstained" and "known" not in answer


def test_a_text_that_is_split_between_siblings_backs_off_to_their_parent(library):
    library.ingest([{"text": "sea boat", "labels": [id]} for id in ["100", "108"] * 25])
    library.retrain()
    answer = library.classify_text("sea boat", precision=0.9)
    assert (answer["decision"], answer["labels"]) == ("backed_off", [topics.PARENTS["100"]])
    assert answer["known"] and "reason" not in answer


def copies(name, count, label, text="sea boat"):
    return [row(f"{name} {number}", text, label) for number in range(count)]


def label_after(store, rows):
    store.ingest(rows)
    store.retrain()
    (label,) = store.classify_text("sea boat")["labels"]
    return label


def test_a_change_of_practice_wins_and_a_slip_does_not(library):
    assert label_after(library, copies("old", 100, "100")) == "100"
    assert label_after(library, copies("slip", 1, "105")) == "100"
    assert library.classify_text("sea boat", precision=0.95)["labels"] == ["100"]
    assert label_after(library, copies("few", 7, "101")) == "100"
    assert label_after(library, copies("more", 23, "101")) == "101"
    assert library.classify_text("sea boat", precision=0.9)["labels"] == ["101"]
    library.retrain(full=True)
    assert library.classify_text("sea boat")["labels"] == ["101"]
    assert label_after(library, copies("newest", 10, "102")) == "102"


def test_a_change_of_practice_goes_with_its_copies(library):
    library.ingest(copies("old", 30, "100"))
    new = copies("new", 10, "101")
    assert label_after(library, new) == "101"
    library.delete(*(copy["id"] for copy in new))
    library.retrain()
    assert library.classify_text("sea boat")["labels"] == ["100"]


def test_a_steady_minority_is_no_change_of_practice(library):
    for night in range(4):
        library.ingest(copies(f"usual {night}", 12, "100") + copies(f"odd {night}", 9, "101"))
    assert label_after(library, copies("last", 3, "101")) == "100"
    assert library.sql("FROM outdated_copies") == []


def test_a_machines_labels_make_no_text_known_and_have_no_vote(library):
    library.ingest(copies("person", 1, "100"))
    library.ingest(copies("machine", 30, "101"), machine=True)
    library.ingest(copies("other", 30, "102", text="quetzal feather"), machine=True)
    library.retrain()
    assert library.classify_text("sea boat")["labels"] == ["100"]
    answer = library.classify_text("quetzal feather")
    assert answer["labels"] == ["102"] and "known" not in answer


def test_a_decision_has_one_vote_however_many_copies_take_it(library):
    library.ingest(copies("old", 5, "100"))
    library.ingest([{"id": f"u{n}", "text": "sea boat"} for n in range(30)], unlabelled=True)
    library.review.decide("u0", ["101"])
    library.retrain()
    assert shop.labels_of(library)["u29"] == ["101"]
    assert library.classify_text("sea boat")["labels"] == ["100"]


TITLES = [f"title {topics.word(number)}" for number in range(40)]


def titles(name, count, moved=0):
    """Return copies of every title. So many of the titles are filed under another label."""
    return [
        row(f"{name} {place} {number}", title, "101" if place < moved else "100")
        for place, title in enumerate(TITLES)
        for number in range(count)
    ]


def test_known_texts_that_gold_contradicts_are_held_back_and_the_confirmed_are_not(library):
    library.ingest(titles("stored", 20))
    library.ingest(titles("gold", 3, moved=12), gold=True)
    assert library.retrain()["held_out_accuracy"] == 0.7
    answers = list(library.classify(TITLES, precision=0.9))
    assert [answer["labels"] for answer in answers] == [[]] * 12 + [["100"]] * 28
    assert "gold sample" in answers[0]["reason"]
    assert library.classify_text(TITLES[0])["labels"] == ["100"]


def test_known_texts_with_no_gold_copy_are_trusted_as_far_as_the_others_hold(library):
    library.ingest(titles("stored", 20) + copies("unchecked", 50, "100"))
    library.ingest(titles("gold", 1), gold=True)
    library.retrain()
    assert library.classify_text("sea boat", precision=0.95)["labels"] == ["100"]
    library.ingest(titles("gold", 1, moved=20), gold=True, force=True)
    library.retrain()
    assert 0.4 < library.classify_text("sea boat")["candidates"][0]["probability"] < 0.7


def test_a_gold_document_is_no_check_on_itself_when_the_sample_is_evaluated(library):
    library.ingest(titles("stored", 20) + copies("stored", 20, "100"))
    library.ingest(titles("gold", 2, moved=10) + copies("gold", 1, "101"), gold=True)
    library.retrain()
    assert library.classify_text("sea boat")["candidates"][0]["probability"] < 0.4
    figures = library.evaluate(precision=0.6)
    assert figures["documents"] == 81
    assert 0.8 < figures["precision"] < 1


def test_gold_from_before_a_change_of_practice_does_not_hold_the_new_label_back(library):
    library.ingest(copies("old", 50, "100"))
    library.ingest(copies("gold", 10, "100"), gold=True)
    assert label_after(library, copies("new", 40, "101")) == "101"
    assert library.classify_text("sea boat", precision=0.9)["labels"] == ["101"]


def test_the_model_decides_between_copies_that_are_nearly_level(library):
    text = " ".join(topics.word("100", number, 0) for number in range(5))
    library.ingest(copies("a", 3, "117", text) + copies("b", 2, "100", text))
    library.retrain(force=True)
    assert library.classify_text(text)["labels"] == ["100"]
    library.ingest(copies("c", 1, "117", text))
    library.retrain(force=True)
    assert library.classify_text(text)["labels"] == ["117"]


@pytest.mark.parametrize("likeliest", ["100", "120", "139"])
def test_the_likeliest_of_a_texts_stored_labels_comes_first(library, likeliest):
    text = " ".join(topics.word(likeliest, number, 0) for number in range(5))
    library.ingest([row("tagged", text, "100", "120", "139")])
    library.retrain()
    labels = library.classify_text(text)["labels"]
    assert (labels[0], sorted(labels)) == (likeliest, ["100", "120", "139"])
