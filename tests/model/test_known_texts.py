"""A stored text gets its stored label, with a probability that is earned."""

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
