"""The setting `answers`, through retrains and everything that shows possible answers."""

import pytest

import cosimdb
from tests import bazaar, shop
from tests.bazaar import DOG_FOOD, PATHS
from tests.shop import every_method, first, row

LEAVES = [path for path in PATHS if not any(other.startswith(f"{path} >") for other in PATHS)]


def shown_as_possible(store):
    """Return whether Dog Food is a possible answer, according to each place that says so."""
    matches = store.review.published("review/search", name="dog food", top=9)
    (found,) = [match for match in matches if match["id"] == DOG_FOOD]
    children = store.review.published("review/children", parent="Pets > Dogs", top=9, skip=0)
    assert children[0]["id"] == DOG_FOOD
    return {
        DOG_FOOD in shop.candidates(store, "dog food"),
        found["possible"],
        children[0]["possible"],
        DOG_FOOD in shop.column(store, "FROM possible_answers"),
        DOG_FOOD in [thin["category"] for thin in store.audit("thin", top=99)],
        DOG_FOOD in cosimdb.CosimClassifier.from_store(store.path).classes_,
    }


@every_method
@pytest.mark.parametrize("answers", ["auto", "any", "leaves"])
def test_everything_agrees_with_the_setting(tmp_path, method, answers):
    store = bazaar.with_paths(tmp_path, answers=answers, method=method)
    assert shown_as_possible(store) == {answers != "leaves"}
    assert (first(store, "Dog Food") == DOG_FOOD) == (answers != "leaves")


@every_method
def test_nights_change_the_verdict_both_ways(tmp_path, method):
    store = bazaar.with_paths(tmp_path, method=method)
    rows = [row(f"d{number}", f"item{number} goods", leaf) for number, leaf in enumerate(LEAVES)]
    store.ingest(rows[:3])
    assert not store.retrain()["full"]
    assert shown_as_possible(store) == {True}
    store.ingest(rows[3:])
    assert not store.retrain()["full"]
    assert shown_as_possible(store) == {False}
    store.delete(*(document["id"] for document in rows[3:]))
    assert not store.retrain(force=True)["full"]
    assert shown_as_possible(store) == {True}
    assert first(store, "Dog Food") == DOG_FOOD


def test_an_inner_answer_is_lifted_to_its_level(tmp_path):
    store = bazaar.with_paths(tmp_path)
    found = [store.classify_text("Dog Food", level=level)["labels"][0] for level in (1, 2, 3, 4)]
    assert found == ["Pets", "Pets > Dogs", DOG_FOOD, DOG_FOOD]


def test_leaves_warns_of_an_inner_category_with_documents(tmp_path, caplog):
    store = bazaar.with_paths(tmp_path, answers="leaves")
    assert "answers=leaves" not in caplog.text
    store.ingest([row("1", "kibble", DOG_FOOD)])
    store.retrain()
    assert "answers=leaves" in caplog.text and DOG_FOOD in caplog.text
    assert first(store, "kibble") == DOG_FOOD


def test_the_first_documents_of_a_bare_taxonomy_start_a_full_build(tmp_path):
    store = bazaar.with_paths(tmp_path, drift=0.25)
    store.ingest([row("1", "kibble", DOG_FOOD)])
    assert store.retrain()["full"]
