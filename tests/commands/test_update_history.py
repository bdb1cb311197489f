"""Whatever the history of updates, the counts are those of the documents that are stored now."""

import random
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cosimdb
from cosimdb import saving
from cosimdb.kernels.counts import DOCUMENTS_SHIFT, NAMED, WEIGHT_STEPS
from cosimdb.model.classifier import Classifier
from cosimdb.model.documents import Role
from cosimdb.options import ClassifyOptions
from cosimdb.records import Inputs
from cosimdb.signals.counts import cells_of
from cosimdb.training import publishing
from tests import shop
from tests.kernels.matrices import to_dense

WORDS = [f"w{number}" for number in range(40)]
ADDITIONS = "add", "add_unlabelled", "relabel", "move", "rename", "new_leaf", "new_id"
ACTIONS = *ADDITIONS, "reword", "refield", "label_waiting", "delete"


class History:
    """Does each action to a store, and to plain dicts that say what it should hold."""

    def __init__(self, store, seed):
        self.store, self.draw, self.serial = store, random.Random(seed), iter(range(10**6))
        self.parents = {leaf: {above} for above, leaf in shop.EDGES}
        self.parents |= {above: set() for above in shop.DEPARTMENTS}
        self.documents, self.waiting = {}, {}
        store.ingest(hierarchy=self.taxonomy(), force=True)
        self.put({f"first{number}": (self.text(), self.labels()) for number in range(230)})
        self.add_unlabelled()

    def taxonomy(self):
        return [{"id": id, "parents": sorted(above)} for id, above in self.parents.items()]

    def text(self):
        rare = [f"rare{next(self.serial)}"] * self.draw.randrange(2)
        return " ".join(self.draw.choices(WORDS, k=self.draw.randint(1, 6)) + rare)

    def labels(self):
        return self.draw.sample(sorted(self.parents), self.draw.choice([1, 1, 2]))

    def some(self):
        return self.draw.sample(sorted(self.documents), 4)

    def lineage(self, category):
        return {category}.union(*map(self.lineage, self.parents[category]))

    def put(self, documents, brand="acme"):
        self.documents |= documents
        rows = [
            shop.row(id, text, *labels, brand=brand) for id, (text, labels) in documents.items()
        ]
        self.store.ingest(rows, field_columns=["brand"], force=True)

    def add_unlabelled(self):
        texts = {f"u{next(self.serial)}": self.text() for _ in range(8)}
        self.waiting |= texts
        rows = [{"id": id, "text": text, "brand": "acme"} for id, text in texts.items()]
        self.store.ingest(rows, unlabelled=True)

    def label_waiting(self):
        id = self.draw.choice(sorted(self.waiting))
        self.put({id: (self.waiting.pop(id), self.labels())})

    def refield(self):
        self.put({id: self.documents[id] for id in self.some()}, f"brand{next(self.serial)}")

    def add(self):
        self.put({f"d{next(self.serial)}": (self.text(), self.labels()) for _ in range(5)})

    def reword(self):
        self.put({id: (self.text(), self.documents[id][1]) for id in self.some()})

    def relabel(self):
        self.put({id: (self.documents[id][0], self.labels()) for id in self.some()})

    def delete(self):
        ids = self.some()
        self.documents = {id: it for id, it in self.documents.items() if id not in ids}
        self.store.delete(*ids)

    def move(self):
        moved = self.draw.choice([id for id in sorted(self.parents) if self.parents[id]])
        places = [id for id in sorted(self.parents) if moved not in self.lineage(id)]
        self.parents[moved] = set(self.draw.sample(places, self.draw.choice([1, 2])))
        self.store.ingest(hierarchy=self.taxonomy(), force=True)

    def rename(self):
        self.store.ingest(names=[{"id": self.labels()[0], "name": self.text()}])

    def new_leaf(self):
        self.parents[f"leaf{next(self.serial)}"] = {self.labels()[0]}
        self.store.ingest(hierarchy=self.taxonomy(), force=True)

    def new_id(self):
        old, new = self.labels()[0], f"code{next(self.serial)}"
        self.store.revise([(old, new)], force=True)

        def recoded(ids):
            return [new if id == old else id for id in ids]

        self.parents[new] = self.parents.pop(old)
        self.parents = {id: set(recoded(above)) for id, above in self.parents.items()}
        self.documents = {id: (text, recoded(it)) for id, (text, it) in self.documents.items()}

    def literal_scores(self):
        together, sizes, holders = Counter(), Counter(), Counter()
        for text, labels in self.documents.values():
            words, categories = set(text.split()), set().union(*map(self.lineage, labels))
            holders.update(words)
            sizes.update(categories)
            together.update((category, word) for category in categories for word in words)
        return {
            (category, word): (n, n * n / (sizes[category] * holders[word]))
            for (category, word), n in together.items()
        }


def check_word_scores(history):
    scores = shop.word_scores(history.store)
    found = {(it["category"], it["word"]): (it["documents"], it["cp"]) for it in scores}
    assert found == history.literal_scores()


def check_counts(history):
    collection = shop.model_of(history.store).collection
    signal, ids, documents = (
        collection.signals.words,
        collection.categories.ids,
        collection.documents,
    )
    texts, labels = zip(*history.documents.values(), strict=True)
    filed = np.array([[id in row for row in labels] for id in ids], float)
    width, counts = len(signal.lexicon.idf), signal.counts
    weights, names = (
        to_dense(it, width) for it in (signal.lexicon.encode(texts).vectors, signal.names)
    )
    cells = to_dense(cells_of(counts, np.arange(len(ids))), width)
    holders, centroids = cells >> DOCUMENTS_SHIFT, filed @ weights + names
    assert documents.labelled == len(texts)
    assert np.sum(documents.roles != Role.DEPARTED) == len(texts) + len(history.waiting)
    assert_array_equal(collection.categories.documents, filed.sum(axis=1))
    assert_array_equal(holders, filed @ (weights > 0) + (names > 0))
    assert_array_equal(cells & NAMED > 0, names > 0)
    assert_array_equal(
        counts.document_frequency, (weights > 0).sum(axis=0) + (names > 0).sum(axis=0)
    )
    assert_allclose(
        holders * ((cells & WEIGHT_STEPS) / WEIGHT_STEPS) ** 2, centroids, rtol=0.02, atol=0.01
    )
    assert_allclose(counts.squared_norms, (centroids**2).sum(axis=1), rtol=0.01, atol=0.01)


def check_reloading(history, in_memory):
    asked = Inputs([history.text() for _ in range(30)], [{"brand": "acme"}] * 30)
    one, other = (
        Classifier(model).answer(asked.texts, asked, ClassifyOptions(precision=0.6))
        for model in (in_memory, shop.model_of(history.store))
    )
    assert one == other


@pytest.mark.parametrize(
    ("method", "seed", "actions"),
    [("cosim", 1, ACTIONS), ("cosim", 2, ADDITIONS), ("paper", 3, ACTIONS)],
)
def test_a_model_equals_a_recount_after_any_updates(
    empty, tmp_path, monkeypatch, method, seed, actions
):
    saved, save, segments = [], saving.save_model, []
    monkeypatch.setattr(publishing, "save_model", lambda *it: (saved.append(it[0]), save(*it)))
    monkeypatch.setattr(saving, "MOST_SEGMENTS", 3)
    monkeypatch.setattr(saving, "MOST_GROWTH", 99)
    history = History(empty, seed)
    empty.retrain(method=method, settings={"drift": 0, "cluster_documents": 60})
    turns = history.draw.sample(actions, len(actions)) + ["add"] * 2
    for night in range(4):
        for action in turns[night::4]:
            getattr(history, action)()
        assert not empty.retrain(tolerance=history.draw.choice([0, 0.1]), force=True)["full"]
        check_word_scores(history)
        check_counts(history)
        check_reloading(history, saved[-1])
        segments.append(len(shop.segments(empty)))
    assert actions is ACTIONS or segments == [2, 3, 1, 2]
    documents, taxonomy, *_ = empty.export(tmp_path)["files"]
    fresh = cosimdb.open(tmp_path / "fresh")
    fresh.ingest(documents, hierarchy=taxonomy)
    fresh.retrain(method=method)
    assert shop.word_scores(empty) == shop.word_scores(fresh)
