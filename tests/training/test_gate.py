import pytest

from cosimdb import CosimError
from tests import shop, topics


@pytest.mark.parametrize("full", [False, True], ids=["night", "full build"])
def test_a_night_that_is_shifted_by_one_row_is_not_published(library, full):
    model = library.classify_text("any")["model"]
    library.ingest(topics.shifted(topics.documents(3000, seed=2)))
    with pytest.raises(CosimError, match=r"worse.*rollback.*--force"):
        library.retrain(full=full)
    assert library.classify_text("any")["model"] == model
    library.retrain(full=full, force=True)
    assert library.classify_text("any")["model"] > model


def test_stored_labels_that_come_back_shifted_are_not_published(library):
    library.ingest(topics.shifted(topics.documents(1200)), force=True)
    with pytest.raises(CosimError, match="worse"):
        library.retrain()


def swap_two_categories(store):
    other = {"100": ["101"], "101": ["100"], "102": ["103"], "103": ["102"]}
    rows = [it for it in topics.documents(1200) if it["labels"][0] in other]
    store.ingest([it | {"labels": other[it["labels"][0]]} for it in rows], force=True)


def merge_and_rename(store):
    store.revise([(id, f"new {int(id) // 2}") for id in topics.IDS[:20]], force=True)


def add_categories(store):
    ids = [str(number) for number in range(200, 220)]
    store.ingest(topics.documents(600, seed=2, ids=ids), add_categories=True)


def add_another_dialect(store):
    store.ingest(topics.documents(600, seed=2, dialect=1))


@pytest.mark.parametrize("full", [False, True], ids=["night", "full build"])
@pytest.mark.parametrize(
    "change", [swap_two_categories, merge_and_rename, add_categories, add_another_dialect]
)
def test_an_honest_change_passes(library, change, full):
    change(library)
    assert library.retrain(full=full)["held_out_accuracy"] > 0.6


def test_a_chosen_setting_passes_though_it_is_worse(library):
    before = shop.model_of(library).measures.accuracy
    worse = library.retrain(method="paper", settings={"sample_size": 10})
    assert worse["held_out_accuracy"] < before - 0.2
