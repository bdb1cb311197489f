"""What a store finds from its taxonomy alone: names, paths, plurals and exclusions."""

import numpy as np
import pytest

import cosimdb
from cosimdb.kernels.network import log_odds
from cosimdb.model.ranker import add_features, train_ranker
from tests import bazaar, shop
from tests.bazaar import DOG_FOOD, PATHS
from tests.shop import first, row

FARMS = [
    "Crops > Oilseed (except Soybean) Farming",
    "Crops > Soybean Farming",
    "Livestock (except Poultry) > Cattle",
    "Livestock (except Poultry) > Sheep",
    "Birds > Poultry Hatcheries and Egg Production",
]


@pytest.fixture(scope="module")
def cold(tmp_path_factory):
    return bazaar.with_paths(tmp_path_factory.mktemp("cold"))


def signals(store):
    return [signal.name for signal in shop.model_of(store).collection.signals]


def test_each_path_finds_its_category(cold):
    assert [first(cold, path) for path in PATHS] == PATHS


def test_a_path_that_goes_deeper_finds_its_last_known_step(cold):
    assert first(cold, "Pets > Cats > Toys > Wands") == "Pets > Cats > Toys"
    assert first(cold, "Pets > Dogs > Dog Food > Puppy") == DOG_FOOD


def test_a_synonym_is_as_good_as_the_name(empty):
    sofas = {"id": "1", "name": "Sofas", "synonyms": ["couches"]}
    empty.ingest(
        hierarchy=[sofas, {"id": "2", "name": "Couch covers"}, {"id": "3", "name": "Beds"}]
    )
    empty.retrain()
    assert [first(empty, text) for text in ("couch", "sofa", "couch cover")] == ["1", "1", "2"]


def test_names_and_paths_count_in_every_language(tmp_path):
    def translated(path):
        return " > ".join(step[::-1] if step != "Dogs" else step for step in path.split(" > "))

    store = bazaar.with_paths(tmp_path)
    names = {path: translated(path).split(" > ")[-1] for path in PATHS}
    store.ingest(names=names, language="xx")
    store.retrain()
    assert [first(store, path) for path in PATHS] == PATHS
    assert [first(store, translated(path)) for path in PATHS] == PATHS
    assert store.classify_text("Pets > Dogs > Toys", only="Pets > Cats")["labels"] == [
        "Pets > Cats > Toys"
    ]


def test_an_unmeasured_answer_is_no_less_sure_at_a_higher_level(cold):
    exact, broad = (cold.classify_text(DOG_FOOD, level=level) for level in (None, 1))
    assert exact["candidates"][0]["probability"] <= broad["candidates"][0]["probability"] <= 0.7


def test_the_path_tells_equal_names_apart(tmp_path):
    store = bazaar.with_paths(tmp_path, ["Cats > Toys", "Dogs > Toys", "Dogs > Leads"])
    for pet in ("Dogs", "Cats"):
        best, second, *_ = store.classify_text(f"squeaky rubber toys for {pet}")["candidates"]
        assert best["category"] == f"{pet} > Toys"
        assert best["probability"] > 2 * second["probability"]


def test_paths_propose_what_the_names_would_not(tmp_path):
    paths = [f"Shelf{number}x > Other" for number in range(80)]
    store = bazaar.with_paths(tmp_path, paths)
    assert [first(store, path) for path in paths] == paths


@pytest.mark.parametrize("terms", ["auto", "words"])
def test_a_singular_finds_its_plural(tmp_path, terms):
    store = bazaar.with_paths(tmp_path, terms=terms)
    found = [store.classify_text(text) for text in ("laptop", "wig", "dress")]
    assert [answer["labels"] for answer in found] == [
        ["Electronics > Laptops"],
        ["Clothing > Wigs"],
        ["Clothing > Dresses"],
    ]


def test_a_night_reads_new_paths_and_keeps_them(tmp_path):
    store = bazaar.with_paths(tmp_path)
    added = ["Garden > Ponds", "Garden > Ponds > Toys"]
    bazaar.add_paths(store, added)
    assert not store.retrain()["full"]
    store.ingest([row("1", "goldfish bowl", "Pets > Aquariums")])
    assert not store.retrain()["full"]
    store.export(tmp_path / "model", model_only=True)
    for reader in (store, cosimdb.open(tmp_path / "model")):
        assert [first(reader, path) for path in PATHS + added] == PATHS + added


@shop.every_method
def test_an_excluded_word_counts_for_neither_the_category_nor_its_children(tmp_path, method):
    store = bazaar.with_paths(tmp_path, FARMS, method=method)
    assert first(store, "soybean") == FARMS[1]
    assert first(store, "poultry") == FARMS[4]
    if method == "cosim":  # the paper fills a ranking up with the rest of a cluster
        assert shop.candidates(store, "soybean") == [FARMS[1]]
        assert shop.candidates(store, "poultry") == [FARMS[4]]
    answer = store.classify_text("soybean farming", explain=True)
    matches = {
        candidate["category"]: sorted(candidate["explanation"]["name_matches"])
        for candidate in answer["candidates"]
    }
    assert (matches[FARMS[0]], matches[FARMS[1]]) == (["farming"], ["farming", "soybean"])


def test_a_description_excludes_too(tmp_path):
    file = tmp_path / "taxonomy.csv"
    file.write_text("id,name,description\na,Fruit,Apples. Excludes: melons\nb,Gourds,Melons\n")
    store = cosimdb.open(tmp_path / "store", threads=1)
    store.ingest(hierarchy=file)
    store.retrain()
    assert (shop.candidates(store, "melons"), first(store, "apples")) == (["b"], "a")


def test_a_name_with_an_exclusion_finds_itself_also_as_a_stored_text(tmp_path):
    store = bazaar.with_paths(tmp_path, FARMS)
    text = "Oilseed (except Soybean) Farming"
    assert first(store, text) == FARMS[0]
    store.ingest([{"id": "1", "text": "sheep"}, {"id": "2", "text": text}], unlabelled=True)
    store.retrain()
    store.ingest([row("3", "ewes", FARMS[3])])
    store.retrain()
    guesses = shop.column(store, "SELECT guess FROM unlabelled_documents ORDER BY id")
    assert guesses == [FARMS[3], FARMS[0]]
    store.delete("2")
    store.retrain()
    assert not len(shop.model_of(store).collection.signals.others[0].shortened.merged().items)


def test_a_store_has_the_signal_while_labels_are_few(cold, store, tmp_path):
    assert signals(cold) == ["words", "names"]
    assert signals(store) == ["words"]
    assert signals(bazaar.with_paths(tmp_path, without="names")) == ["words"]


def test_a_store_that_outgrows_the_signal_keeps_it_until_a_full_build(tmp_path):
    store = bazaar.with_paths(tmp_path)
    store.ingest([row(str(number), f"kibble {number}", DOG_FOOD) for number in range(50)])
    assert not store.retrain()["full"] and signals(store) == ["words", "names"]
    assert store.retrain(full=True) and signals(store) == ["words"]


@pytest.mark.parametrize(("is_telling", "share"), [(True, 1), (False, 1 / 16)])
def test_labels_decide_what_an_added_feature_keeps_of_its_weight(is_telling, share):
    random = np.random.default_rng(0)
    evidence = random.random((300, 4, 2), np.float32)
    shortlist = np.tile(np.arange(4, dtype=np.int32), (300, 1))
    right = shortlist == evidence[:, :, int(is_telling)].argmax(axis=1)[:, None]
    shortlists = evidence, shortlist, right
    ranker = train_ranker({"old": 5, "new": 20}, np.array([True, False]), *shortlists)
    added = add_features(ranker, np.array([0, 20]), *shortlists)
    assert added.prior.tolist() == [5, 20 * share]
    assert (
        log_odds(added, evidence, shortlist).argmax(axis=1) == right.argmax(axis=1)
    ).mean() > 0.8


def test_labels_that_defy_the_names_lower_their_weight(tmp_path):
    store = bazaar.with_paths(tmp_path, [f"Aisle > {name}" for name in range(100, 140)] + PATHS)
    rows = [row(str(number), f"laptops lot{number}", "Clothing > Wigs") for number in range(60)]
    store.ingest(rows)
    store.retrain(full=True)
    model = shop.model_of(store)
    priors = model.collection.signals.features
    weights = dict(zip(priors, model.method.ranker.prior, strict=True))
    assert 0 < weights["names.match"] < priors["names.match"]
    assert not model.method.ranker.inner[:, -2:].any()


def test_a_pile_of_long_texts_keeps_the_pieces_until_there_are_labels(tmp_path, monkeypatch):
    def has_pieces():
        store.retrain(full=True)
        return shop.model_of(store).collection.lexicon.analyser.pieces

    store = bazaar.with_paths(tmp_path)
    store.ingest([{"id": str(n), "text": f"word{n} " * 50} for n in range(9)], unlabelled=True)
    assert has_pieces()
    with monkeypatch.context() as patch:
        patch.setattr("cosimdb.signals.words.LARGE_PILE", 1000)
        assert not has_pieces()
    store.ingest([row("wig", "hair " * 50, "Clothing > Wigs")])
    assert not has_pieces()


def test_a_loose_likeness_gives_way_as_categories_get_documents(tmp_path):
    store = bazaar.with_paths(tmp_path)
    before = shop.model_of(store).collection.signals.features["names.path"]
    store.ingest([row(path, "goods", path) for path in PATHS[:15]])
    store.retrain()
    assert shop.model_of(store).collection.signals.features["names.path"] == before / 4
