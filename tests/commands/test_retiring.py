"""A declared taxonomy is closed, and what has left a taxonomy does not come back by a slip."""

import pytest

from cosimdb import CosimError, InputError
from cosimdb.records import Category
from cosimdb.taxonomy import Crosswalk, Taxonomy
from tests import shop
from tests.shop import row

OLD_HIERARCHY = [{"id": leaf, "parents": [above]} for above, leaf in shop.EDGES]
NO_BOATS = [(leaf, "piano") for leaf in shop.DEPARTMENTS["boats"]]


def ids(store):
    return set(shop.column(store, "SELECT id FROM categories"))


def test_one_unknown_label_among_many_rows_is_a_bad_row(store):
    rows = [*shop.documents(30, seed=1), row("odd", "a cable", "#REF!")]
    with pytest.raises(InputError, match="'#REF!'"):
        store.ingest(rows)


@pytest.mark.parametrize("add_categories", [False, True])
def test_an_old_export_does_not_undo_a_merge(store, add_categories):
    store.revise([("kayak", "canoe")])
    store.revise([("canoe", "paddled")])
    with pytest.raises(InputError, match=r"'kayak' is retired.* taken by 'paddled'"):
        store.ingest(shop.documents(), hierarchy=OLD_HIERARCHY, add_categories=add_categories)


def test_an_old_hierarchy_changes_nothing_that_was_revised(store):
    store.revise([("kayak", "canoe"), ("music", "sound"), ("fruit", None)])
    before = shop.contents(store)
    assert store.ingest(hierarchy=OLD_HIERARCHY)["categories"] == 0
    assert shop.contents(store) == before


def test_a_parent_that_is_left_empty_is_no_answer(store):
    store.ingest(hierarchy=[{"id": "boats", "name": "Boats", "parents": ["outdoors"]}])
    store.revise(NO_BOATS)
    store.ingest(hierarchy=OLD_HIERARCHY)
    assert not ids(store) & {"boats", "outdoors"}
    store.retrain()
    assert not {"boats", "outdoors"} & set(shop.candidates(store, "boats outdoors"))


@pytest.mark.parametrize(
    "night",
    [
        {"hierarchy": [{"id": "raft", "parents": ["boats"]}]},
        {"rows": [row("x", "a hull", "Boats")]},
    ],
)
def test_an_emptied_parent_returns_with_a_child_or_a_document(store, night):
    store.ingest(hierarchy=[{"id": "boats", "name": "Boats", "parents": ["outdoors"]}])
    store.revise(NO_BOATS)
    store.ingest(night.get("rows", []), hierarchy=night.get("hierarchy"))
    paths = shop.column(store, "SELECT path FROM categories WHERE id = 'boats'")
    assert paths == [["outdoors", "Boats"]]


def test_a_parent_that_takes_its_childrens_place_stays(store):
    store.revise([(leaf, "boats") for leaf in shop.DEPARTMENTS["boats"]])
    assert "boats" in ids(store)


def test_a_crosswalk_brings_a_retired_category_back(store):
    store.revise([("kayak", "canoe")])
    store.revise([("kayak", "kayak")])
    assert store.ingest([row("x", "sea kayak", "kayak")])["added"] == 1
    assert shop.column(store, "SELECT parent FROM edges WHERE child = 'kayak'") == ["boats"]


def test_a_deprecated_category_is_retired_and_its_documents_wait(store):
    report = store.ingest(
        hierarchy=[Category("kayak", retired=True), Category("gone", retired=True)]
    )
    assert (report["unfiled"], store.status()["unfiled"]) == (8, 8)
    assert not ids(store) & {"kayak", "gone"}
    with pytest.raises(InputError, match="'gone' is retired"):
        store.ingest([row("x", "old", "gone")], add_categories=True)
    with pytest.raises(CosimError, match="retires the labels of 16"):
        store.ingest(hierarchy=[Category(id, retired=True) for id in ("piano", "cello")])


def test_an_export_keeps_the_retired_ids(store, empty, tmp_path):
    store.revise([("kayak", "canoe")])
    documents, taxonomy = store.export(tmp_path / "out")["files"]
    assert store.ingest(documents, hierarchy=taxonomy)["summary"] == "Documents: none changed."
    empty.ingest(documents, hierarchy=taxonomy)
    assert shop.column(empty, "SELECT id FROM retired") == ["kayak"]


def test_a_parent_in_another_case_is_a_slip(store, tmp_path):
    with pytest.raises(
        InputError, match=r"edges.tsv.* 'Boats' of 'raft' differs from the id 'boats'"
    ):
        store.ingest(hierarchy=shop.write_pairs(tmp_path / "edges.tsv", [("Boats", "raft")]))
    named = [{"id": "Boats", "name": "Toy boats"}, {"id": "raft", "parents": ["Boats"]}]
    assert store.ingest(hierarchy=named)["categories"] == 2


@pytest.mark.parametrize(
    "crosswalk",
    [
        [("kayak", "canoe"), ("canoe", "oars")],
        [("kayak", "piano"), ("piano", "kayak")],
        [("kayak", "canoe")],
        [("kayak", "kayak"), ("kayak", "raft")],
    ],
)
def test_a_crosswalk_is_applied_once(store, crosswalk):
    assert not store.revise(crosswalk)["already_applied"]
    before = shop.generation(store)
    assert store.revise(crosswalk[::-1])["already_applied"]
    assert shop.generation(store) == before


def test_a_crosswalk_that_has_grown_is_not_half_applied_again(store):
    swap = [("kayak", "piano"), ("piano", "kayak")]
    before = shop.labels_of(store)
    store.revise(swap)
    with pytest.raises(CosimError, match="has applied the row for 'kayak'"):
        store.revise([*swap, ("apple", "melon")])
    store.revise(swap, force=True)
    assert shop.labels_of(store) == before


def test_a_rename_that_was_taken_back_can_be_made_again(store):
    for move in (("kayak", "k"), ("k", "kayak"), ("kayak", "k")):
        assert store.revise([move])["moved"] == 8


def test_a_deep_lattice_is_revised_without_walking_each_path():
    layers = [(f"a{depth}", f"b{depth}") for depth in range(60)]
    lattice = [
        Category(id, parents=layers[n]) for n, layer in enumerate(layers[1:]) for id in layer
    ]
    gone = {id: () for layer in layers[1:-1] for id in layer}
    after = Taxonomy(Crosswalk(Taxonomy(lattice), gone).categories())
    assert after.parents("a59") == ("a0", "b0")


def test_a_revision_also_retires_what_its_new_edition_deprecates(store):
    edition = [Category("kayak", retired=True), Category("piano", retired=True)]
    report = store.revise([("kayak", "canoe")], hierarchy=edition)
    assert (report["merged"], report["retired"], len(report["unfiled"])) == (1, 1, 8)
