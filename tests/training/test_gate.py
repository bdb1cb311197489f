import pytest

from cosimdb import CosimError
from tests import shop, topics


def mislabelled(count, seed):
    """Labels that are wrong in no order, so that only the new model's accuracy shows it."""
    rows = topics.documents(count, seed=seed)
    return [row | {"labels": [str(100 + (int(row["labels"][0]) + 7) % 40)]} for row in rows]


@pytest.mark.parametrize("full", [False, True], ids=["night", "full build"])
@pytest.mark.parametrize(
    "rows", [topics.shifted(topics.documents(3000, 2)), mislabelled(3000, 2)], ids=["slip", "wrong"]
)
def test_a_night_of_wrong_labels_is_not_published(library, rows, full):
    model = library.classify_text("any")["model"]
    library.ingest(rows)
    with pytest.raises(CosimError, match=r"worse.*rollback.*--force"):
        library.retrain(full=full)
    assert library.classify_text("any")["model"] == model
    library.retrain(full=full, force=True)
    assert library.classify_text("any")["model"] > model


def test_stored_labels_that_come_back_shifted_are_not_published(library):
    library.ingest(topics.shifted(topics.documents(1200)), force=True)
    with pytest.raises(CosimError, match="worse"):
        library.retrain()


@pytest.mark.parametrize("settings", [{"routes": 2}, {"cost": 2}, {"method": "paper"}], ids=str)
def test_a_changed_setting_does_not_carry_a_refused_night_through(library, settings):
    library.ingest(mislabelled(3000, 2))
    before = shop.generation(library)
    with pytest.raises(CosimError, match="new model is worse"):
        library.retrain(settings=settings)
    assert shop.generation(library) == before


def test_renaming_the_categories_does_not_carry_a_refused_night_through(library):
    library.ingest(mislabelled(3000, 2))
    library.revise([(id, f"new {id}") for id in topics.IDS], force=True)
    with pytest.raises(CosimError, match="new model is worse"):
        library.retrain()


def test_a_change_that_only_the_gold_sample_contradicts_is_not_published(library):
    library.ingest(topics.documents(600, seed=5), gold=True)
    library.retrain()
    swap_two_categories(library)
    with pytest.raises(CosimError, match=r"worse.*600 gold documents"):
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


@pytest.mark.parametrize("new_documents", [0, 100])
def test_a_chosen_setting_passes_though_it_is_worse(library, new_documents):
    before = shop.model_of(library).validation.accuracy
    library.ingest(topics.documents(new_documents, seed=2))
    worse = library.retrain(method="paper", settings={"sample_size": 10})
    assert worse["held_out_accuracy"] < before - 0.2
    assert library.status()["documents"] == 1200 + new_documents


def test_a_change_of_practice_passes_though_its_copies_swamp_a_category(tmp_path, monkeypatch):
    monkeypatch.setattr("cosimdb.training.gate.STANDARD_ERRORS", 0)
    monkeypatch.setattr("cosimdb.training.gate.SMALLEST_LOSS", 0.01)

    def copies(count, label):
        return [shop.row(f"{label} {number}", "sea boat", label) for number in range(count)]

    store = shop.stocked(tmp_path, shop.vague_documents(450) + copies(400, "kayak"))
    before = store.retrain(settings={"drift": 0})["held_out_accuracy"]
    store.ingest(copies(300, "piano"))
    assert store.retrain()["held_out_accuracy"] < before - 0.015
    assert store.classify_text("sea boat")["labels"] == ["piano"]
