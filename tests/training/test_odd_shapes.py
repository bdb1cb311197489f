import pytest

from cosimdb import CosimError
from tests import shop
from tests.shop import every_method, row

TAXONOMY = [{"id": "1", "name": "Kayaks", "parents": ["0"]}, {"id": "2", "parents": ["0"]}]


def ask_everything(store, text):
    """Gives the plain answer's labels. No other way of asking may fail."""
    store.classify_text(text, precision=0.9, level=1, explain=True)
    store.evaluate([row("test", text, "1")], precision=0.9)
    store.audit()
    return store.classify_text(text, explain=True)["labels"]


def test_a_store_with_no_category_is_told_so(empty):
    empty.ingest([{"text": "paddle"}], unlabelled=True)
    with pytest.raises(CosimError, match="ingest"):
        empty.retrain()


@every_method
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([], {}),
        ([{"text": f"kayaks item{n}"} for n in range(150)], {"unlabelled": True}),
        ([row(str(n), "kayaks", "1") for n in range(150)], {"gold": True}),
        ([row(str(n), "?" * (1 + n % 3), "12"[n % 2]) for n in range(150)], {}),
        ([row(str(n), "the same", "12"[n % 2]) for n in range(150)], {}),
    ],
    ids=["no documents", "unlabelled", "gold", "no words", "one text"],
)
def test_a_store_with_next_to_nothing_answers_and_grows(empty, method, rows, options):
    empty.ingest(hierarchy=TAXONOMY)
    if rows:
        empty.ingest(rows, **options)
    empty.retrain(method=method, settings={"drift": 0, "word_share": 1})
    assert ask_everything(empty, "red kayaks") == ["1"]
    empty.ingest([row("late", "tent pegs", "2")])
    assert not empty.retrain()["full"]
    assert ask_everything(empty, "pegs") == ["2"]


@every_method
def test_a_retired_category_is_no_answer_until_it_has_a_successor(store):
    store.revise([("kayak", None), ("piano", "keys")], force=True)
    assert not store.retrain()["full"]
    assert "kayak" not in shop.candidates(store, shop.documents()[0]["text"])
    assert store.classify_text("piano", level=2, explain=True)["labels"] == ["keys"]


def test_settings_that_change_back_give_the_first_answers(store):
    before = store.classify_text("kayak1 music2")["candidates"]
    store.retrain(settings={"terms": "words", "cost": 0, "without": "words.siblings"})
    assert store.classify_text("kayak1 music2")["candidates"] != before
    store.retrain(method="paper")
    store.retrain(method="cosim", settings={"terms": "auto", "cost": 3, "without": ""})
    assert store.classify_text("kayak1 music2")["candidates"] == before


def test_a_store_that_has_grown_is_rebuilt_however_large_its_taxonomy(empty):
    empty.ingest(
        shop.documents(2), hierarchy=[{"id": str(n)} for n in range(3000)], add_categories=True
    )
    empty.retrain()
    empty.ingest(shop.documents(2, seed=1))
    assert empty.retrain()["full"]
