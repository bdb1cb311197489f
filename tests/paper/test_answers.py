import shutil

import numpy as np
import pytest

import cosimdb
from cosimdb.kernels.ragged import Lists
from cosimdb.paper.router import route
from cosimdb.records import Inputs
from tests.paper import shop


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    odd = {"id": "odd", "text": "unheard word", "labels": ["kayak"]}
    return shop.trained(tmp_path_factory.mktemp("shop"), [*shop.documents(), odd], word_share=1)


def encoded(model, texts):
    return model.collection.signals.encode(Inputs(texts))


def routes_of(model, batch):
    return route(model.method.router, batch, model.collection.settings)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"iterations": 0, "routes": 20, "neighbours": 1},
        {"sample_size": 6, "sampling": "medoids", "neighbours": 1},
        {"cluster_words": 2},
        {"selection": "sequential"},
        {"routing": "chisim"},
        {"max_clusters": 9, "levels": 4, "routing": "chisim"},
        {"max_clusters": 1, "levels": 3},
        {"word_score": "bns"},
    ],
    ids=str,
)
def test_new_documents_find_their_category(store, tmp_path, settings):
    copy = cosimdb.open(shutil.copytree(store.path, tmp_path / "copy", symlinks=True), threads=1)
    copy.retrain(settings={"word_share": 0.8} | settings)
    assert copy.evaluate(shop.documents(4, seed=1))["accuracy"] > 0.75


def test_the_similarity_is_equation_3(store):
    model = shop.model_of(store)
    rows = [row for row in shop.documents() if row["labels"][0] in shop.DEPARTMENTS["music"]]
    batch = encoded(model, ["flute1 music2 any3 any3", *(row["text"] for row in rows)])
    query = batch.take(np.array([0]))
    k = model.collection.settings.pseudo_norm
    words, sc = model.method.similarities[routes_of(model, query).item()]
    matrix = batch.terms.astype(float).to_scipy(len(model.collection.lexicon.idf)).toarray()
    powers = matrix[:, words] ** k
    sim = (powers @ sc.to_scipy(sc.height).toarray() @ powers.T) ** (1 / k)
    nearest = (sim[0] / np.sqrt(sim[0, 0] * sim.diagonal()))[1:].max()
    assert nearest < 1 and model.rank(query).closeness[0, 0] == pytest.approx(nearest, rel=1e-4)


def test_the_candidates_are_the_categories_of_the_routed_cluster(store):
    first, *rest = shop.candidates(store, "melon")
    assert first == "melon" and sorted(rest) == ["apple", "lemon"]


def test_a_stored_document_is_left_out(store):
    model = shop.model_of(store)
    (key,) = store.sql("SELECT key FROM versions WHERE id = 'odd'")[0].values()
    new = encoded(model, ["unheard word"])
    kayak = model.collection.categories.numbers["kayak"]
    stored = new._replace(keys=np.array([key], np.int32), labels=Lists.of([[kayak]]))
    assert model.rank(new).categories[0, 0] == kayak
    assert model.rank(stored).categories[0, 0] == -1
    routes = routes_of(model, new)
    assert model.method.score(model.collection, stored, routes).closeness[0, 0] == 0


def test_a_batch_equals_one_at_a_time(store):
    model = shop.model_of(store)
    texts = ["piano any1", "", "kayak boats0", "zzz", "any2"]
    together = model.rank(encoded(model, texts))
    batches = [[]] + [[text] for text in texts]
    apart = [model.rank(encoded(model, batch)) for batch in batches]
    for whole, parts in zip(together, zip(*apart, strict=True), strict=True):
        np.testing.assert_array_equal(whole, np.concatenate(parts))
    assert (together.categories[:, 0] >= 0).tolist() == [True, False, True, False, True]


def test_the_number_of_labels_is_the_voters_median(tmp_path):
    both = [{"text": f"punch bowl{n}", "labels": ["melon", "lemon"]} for n in range(9)]
    store = shop.trained(tmp_path, shop.documents() + both, neighbours=3)
    assert sorted(store.classify_text("punch")["labels"]) == ["lemon", "melon"]
    assert store.classify_text("apple")["labels"] == ["apple"]


def test_a_word_that_a_category_never_had_is_bridged(tmp_path):
    texts = {"sea waves": "kayak", "ocean waves": "canoe", "keys": "piano", "pips": "apple"}
    rows = [{"text": text, "labels": [label]} for text, label in texts.items()]
    store = shop.trained(tmp_path, rows, word_share=1, pruning=0)
    model = shop.model_of(store)
    found = store.classify_text("ocean", explain=True)["candidates"]
    kayak = next(candidate for candidate in found if candidate["category"] == "kayak")
    assert [bridge["word"] for bridge in kayak["explanation"]["bridges"]] == ["ocean"]
    elsewhere = encoded(model, ["keys sea"]).terms.columns
    number = model.collection.categories.numbers["kayak"]
    assert not len(model.method.links(model.collection, number, elsewhere[:1]).terms)


def test_the_audit_finds_a_wrong_label(tmp_path):
    wrong = {"id": "wrong", "text": "cello cello1 music0", "labels": ["apple"]}
    finding = shop.trained(tmp_path, [*shop.documents(), wrong]).audit()[0]
    assert (finding["id"], finding["audit_suggestion"]) == ("wrong", "cello")


@pytest.mark.parametrize(("edges", "expected"), [(shop.EDGES, ["yacht"]), ([("1", "2")], [])])
def test_names_alone_make_a_model(tmp_path, edges, expected):
    store = cosimdb.open(tmp_path / "store")
    store.ingest(hierarchy=shop.write_pairs(tmp_path / "edges.tsv", edges))
    store.retrain(method="paper", settings={"levels": 3, "routing": "chisim"})
    assert shop.candidates(store, "a yacht")[:1] == expected
