"""Short histories in which a decision must outlast a rollback."""

import pytest

from tests import shop

SPLIT = [("kayak", "sea"), ("kayak", "river")]
MERGE = [("kayak", "sea"), ("canoe", "sea")]


def labels(store, id):
    return store.review.look(id)["labels"]


def correct_and_run_again(store, night):
    """Run a night of two changes, correct its document, roll both back and run it again."""
    night()
    store.review.decide("new", ["piano"])
    store.rollback()
    store.rollback()
    night()


def test_a_decision_returns_with_a_split_into_categories_that_were_there(store):
    crosswalk = [("kayak", "canoe"), ("kayak", "yacht")]
    store.revise(crosswalk)
    store.review.decide("kayak-0-0", ["canoe"])
    store.rollback()
    assert labels(store, "kayak-0-0") == []
    store.revise(crosswalk)
    assert labels(store, "kayak-0-0") == ["canoe"]


@pytest.mark.parametrize("crosswalk", [SPLIT, MERGE], ids=["split", "merge"])
def test_a_correction_outlasts_the_same_night_with_a_revision_in_it(store, crosswalk):
    def night():
        store.revise(crosswalk, force=True)
        store.ingest([shop.row("new", "old piano", "sea")])

    correct_and_run_again(store, night)
    assert labels(store, "new") == ["piano"]


def test_a_correction_outlasts_the_same_night_with_two_labels_in_it(store):
    def night():
        store.ingest([shop.row("new", "old piano", "kayak")])
        store.ingest([shop.row("new", "old piano", "canoe")])

    correct_and_run_again(store, night)
    assert labels(store, "new") == ["piano"]


def test_a_copy_outlasts_a_rollback_of_the_decided_document(store):
    store.ingest([{"id": "early", "text": "old piano"}], unlabelled=True)
    store.ingest([{"id": "late", "text": "old piano"}], unlabelled=True, force=True)
    store.review.decide("late", ["piano"])
    store.rollback()
    assert labels(store, "early") == ["piano"]


def test_a_copy_outlasts_a_rollback_of_the_split_that_it_answered(store):
    store.ingest([shop.row(id, "surf ski", "kayak") for id in ("one", "other")])
    store.revise(SPLIT)
    store.review.decide("one", ["sea"])
    store.rollback()
    store.revise(SPLIT)
    assert labels(store, "other") == ["sea"]


def test_a_decision_keeps_its_part_of_a_split_whose_ids_were_swapped(store):
    store.revise(SPLIT)
    store.revise([("sea", "river"), ("river", "sea")])
    store.review.decide("kayak-0-0", ["sea"])
    store.rollback()
    store.rollback()
    store.revise(SPLIT)
    assert labels(store, "kayak-0-0") == ["river"]


def test_a_decision_on_a_missing_category_does_not_pass_to_another_with_its_id(store):
    store.ingest(hierarchy=[{"id": "harp", "parents": ["music"]}])
    store.review.decide("piano-0-0", ["harp"])
    store.rollback()
    store.revise([("melon", "harp")])
    assert labels(store, "piano-0-0") == []
