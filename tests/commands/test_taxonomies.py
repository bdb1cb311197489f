import pytest

from cosimdb import InputError
from tests import shop
from tests.shop import every_method, row

NAMED = [
    {"id": "1", "name": "Men"},
    {"id": "2", "name": "Women"},
    {"id": "11", "name": "Shoes", "parents": ["1"]},
    {"id": "12", "name": "Ties", "parents": ["1"]},
    {"id": "21", "name": "Shoes", "parents": ["2"]},
]


def test_one_name_on_two_paths_is_two_categories(empty):
    empty.ingest([row("a", "brogues", "Men > Shoes"), row("b", "pumps", "Women > Shoes")])
    empty.retrain()
    paths = [
        empty.classify_text(f"red {word}")["candidates"][0]["path"] for word in ("brogues", "pumps")
    ]
    assert paths == [["Men", "Shoes"], ["Women", "Shoes"]]


@every_method
def test_one_id_under_two_parents_is_one_category(empty, tmp_path, method):
    edges = [("all", "men"), ("all", "women"), ("men", "shoes"), ("women", "shoes"), ("men", "tie")]
    rows = [row("a", "brogues", "shoes"), row("b", "silk", "tie")]
    empty.ingest(rows, hierarchy=shop.write_pairs(tmp_path / "dag.tsv", edges))
    empty.retrain(method=method)
    assert shop.candidates(empty, "red brogues").count("shoes") == 1
    found = empty.sql("SELECT category, documents FROM word_scores WHERE word = 'brogues'")
    assert {category["category"]: category["documents"] for category in found} == dict.fromkeys(
        ["all", "men", "women", "shoes"], 1
    )


@every_method
def test_an_inner_category_with_documents_is_a_possible_answer(empty, method):
    rows = [row("a", "general", "A"), row("b", "bees", "A > B"), row("d", "ducks", "A > C > D")]
    empty.ingest(rows)
    empty.retrain(method=method)
    assert shop.first(empty, "general matters") == "A"
    assert "A > C" not in shop.candidates(empty, "general bees ducks c")


def test_a_leaf_with_no_documents_is_reached_by_its_name(empty):
    hierarchy = [*NAMED, {"id": "3", "name": "Kayaks"}]
    empty.ingest([row("a", "brogues", "11"), row("b", "silk", "12")], hierarchy=hierarchy)
    empty.retrain()
    assert shop.first(empty, "red kayak") == "3"
    assert empty.status()["empty_categories"] == 2


@every_method
def test_a_store_of_names_alone_answers(empty, method):
    empty.ingest(hierarchy=NAMED)
    empty.retrain(method=method)
    assert shop.first(empty, "silk ties") == "12"
    empty.ingest([row("a", "pumps", "21")])
    empty.retrain(settings={"drift": 0})
    assert shop.first(empty, "red pumps") == "21"


def test_a_cycle_is_refused_and_shown(store, tmp_path):
    before = shop.contents(store)
    with pytest.raises(
        InputError, match=r"up.tsv: .*cycle: (boats > kayak > boats|kayak > boats > k)"
    ):
        store.ingest(hierarchy=shop.write_pairs(tmp_path / "up.tsv", [("kayak", "boats")]))
    assert shop.contents(store) == before


def test_unique_names_resolve_and_an_ambiguous_one_lists_its_candidates(empty):
    empty.ingest([row("a", "silk", "Ties"), row("b", "pumps", "Women > Shoes")], hierarchy=NAMED)
    assert shop.labels_of(empty) == {"a": ["12"], "b": ["21"]}
    with pytest.raises(InputError, match=r"'11' \(Men > Shoes\), '21' \(Women > Shoes\)"):
        empty.ingest([row("c", "boots", "Shoes")])


def test_labels_that_are_all_unknown_give_one_summary(empty, tmp_path):
    file = tmp_path / "in.csv"
    file.write_text("text,label\n" + "".join(f"text {n},code{n % 7}\n" for n in range(250)))
    with pytest.raises(InputError, match=r"(?s)in.csv, line 2: .*'code0'.*2(49|50)") as raised:
        empty.ingest(file, hierarchy=NAMED)
    assert len(str(raised.value)) < 1000
    assert not empty.path.exists()


@every_method
def test_the_taxonomy_loaded_again_in_another_order_changes_nothing(store, tmp_path):
    before = shop.generation(store)
    store.ingest(hierarchy=shop.write_pairs(tmp_path / "again.tsv", shop.EDGES[::-1]))
    assert store.retrain()["retrained"] == []
    assert shop.generation(store) == before


@every_method
def test_a_move_and_a_new_name_show_after_a_retrain(store):
    store.ingest(hierarchy=[{"id": "lemon", "name": "Citrus", "parents": ["music"]}])
    assert not store.retrain()["full"]
    assert store.classify_text("lemon lemon1")["candidates"][0]["path"] == ["music", "Citrus"]
    query = "SELECT category FROM word_scores WHERE word = 'lemon' ORDER BY 1"
    assert shop.column(store, query) == ["lemon", "music"]
