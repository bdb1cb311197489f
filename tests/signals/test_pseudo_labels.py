import random

import h5py
import numpy as np
import pytest

import cosimdb
from cosimdb.signals.pseudo_labels import PseudoLabelSignal
from tests import shop
from tests.shop import row
from tests.topics import word

TOPICS = {
    "sea": ["ocean", "waves", "harbour", "tide"],
    "forest": ["woods", "timber", "moss", "pine"],
    "desert": ["dunes", "camel", "sand", "cactus"],
}


def pile(count=120, seed=0):
    """A topic's name is in only some of its texts."""
    draw, topics = random.Random(seed), list(TOPICS.items()) * (count // 3)
    texts = (" ".join(draw.sample([name, *words], 3)) for name, words in topics)
    return [{"id": f"u{seed}-{n}", "text": text} for n, text in enumerate(texts)]


def stocked(folder, rows, **settings):
    store = cosimdb.open(folder / "store", threads=1)
    store.ingest(names=[{"id": name, "name": name} for name in TOPICS])
    store.ingest(rows, unlabelled=True)
    store.retrain(settings={"drift": 0} | settings)
    return store


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    return stocked(tmp_path_factory.mktemp("pile"), pile())


def signal_of(store):
    return shop.model_of(store).collection.signals.find(PseudoLabelSignal)


def test_words_that_only_unlabelled_texts_have_find_their_category(unlabelled):
    for name, words in TOPICS.items():
        assert [unlabelled.classify_text(text)["labels"] for text in words] == [[name]] * 4
    assert unlabelled.classify_text("qqq")["decision"] == "abstained"


def test_the_clusters_show_what_they_taught(unlabelled):
    assert {it["word"] for it in unlabelled.similar("sea")} == set(TOPICS["sea"])
    with h5py.File(unlabelled.path / "current" / "clusters.h5") as file:
        (cluster,) = file["clusters"].values()
        assert b"ocean" in cluster["words"][:].tolist()
    first, *_ = unlabelled.classify_text("ocean", explain=True)["candidates"]
    (bridge,) = first["explanation"]["bridges"]
    assert (bridge["word"], bridge["similar_to"]) == ("ocean", "sea")


def test_without_the_vectors_no_co_similarity_is_found(tmp_path):
    store = stocked(tmp_path, pile(), without="vectors")
    assert store.similar("ocean") == []
    assert store.classify_text("ocean")["labels"] == ["sea"]
    store.retrain(settings={"without": "cosimilarity"})
    assert store.classify_text("ocean")["decision"] == "abstained"


def test_a_guess_does_not_flatter_the_document_that_led_to_it(tmp_path):
    store = stocked(tmp_path, pile() + [{"id": n, "text": f"igloo snow{n}"} for n in range(9)])
    store.ingest([row("teacher", "igloo", "desert")])
    store.retrain(full=True)
    collection = shop.model_of(store).collection
    rows = np.flatnonzero(np.diff(collection.documents.labels.starts))
    text, desert = collection.batch(rows).terms, collection.categories.numbers["desert"]

    def cosine(view):
        taught = view.signals.find(PseudoLabelSignal).augmented
        return taught.evidence(text, np.array([[desert]], np.int32))[0, 0, 1]

    assert store.classify_text("snow3")["labels"] == ["desert"]
    assert cosine(collection) > 0.5
    assert cosine(collection.without(rows)) == 0


def test_nights_keep_the_similarities_and_follow_labels_deletions_and_revisions(tmp_path):
    secrets = [{"id": f"secret{n}", "text": "sea zebraquux"} for n in range(2)]
    store = stocked(tmp_path, pile() + secrets)
    before = store.similar("moss")
    assert "zebraquux" in [it["word"] for it in store.similar("sea")]
    store.ingest(pile(6, seed=1), unlabelled=True)
    store.delete("secret0", "secret1")
    for _ in range(3):
        assert store.retrain()["retrained"] == []
    files = [it for it in store.path.rglob("*") if it.is_file()]
    assert not any(b"zebraquux" in it.read_bytes() for it in files)
    assert store.classify_text("zebraquux")["decision"] == "abstained"

    store.ingest([pile()[0] | {"labels": ["sea"]}, row("new", "glacier", "forest")])
    store.revise([("desert", "forest")])
    assert not store.retrain()["full"]
    assert store.similar("moss")[0]["similarity"] == before[0]["similarity"]
    assert [shop.first(store, it) for it in ("ocean", "glacier")] == ["sea", "forest"]
    assert "desert" not in shop.candidates(store, "camel dunes")


def test_a_few_waiting_documents_do_not_start_a_full_build(store):
    store.ingest(pile(15), unlabelled=True)
    assert not store.retrain()["full"]
    assert signal_of(store) is None


@pytest.mark.parametrize("change", ["name", "id", "swapped ids"])
def test_pseudo_labels_follow_a_category_that_is_renamed(tmp_path, change):
    store = stocked(tmp_path, pile())
    expected = {"name": "sea", "id": "marine", "swapped ids": "forest"}[change]
    if change == "name":
        store.ingest(names=[{"id": "sea", "name": "sea life"}])
    elif change == "id":
        store.revise([("sea", "marine")])
    else:
        store.revise([("sea", "forest"), ("forest", "sea")])
    assert not store.retrain()["full"]
    assert store.classify_text("ocean")["labels"] == [expected]


def test_a_pile_that_reaches_few_categories_does_not_give_them_the_others_texts(tmp_path):
    """Each text has its category's name, and common words, some of which are names too."""
    draw = random.Random(0)

    def texts(count):
        for number in range(count):
            category = draw.randrange(20, 2000)
            common = [word(draw.randrange(-40, 20)) for _ in range(6)]
            yield row(f"{count}-{number}", " ".join([word(category), *common]), str(category))

    store = cosimdb.open(tmp_path, threads=1)
    store.ingest(names=[{"id": str(number), "name": word(number)} for number in range(2000)])
    store.ingest(texts(400), unlabelled=True)
    store.retrain(settings={"terms": "words"})
    assert store.evaluate(texts(500))["accuracy"] > 0.8  # fully trusted, the pile gives a third
