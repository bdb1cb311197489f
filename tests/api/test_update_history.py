"""Whatever the history of updates, the counts are those of the documents that are stored now."""

import random
from collections import Counter

import numpy as np
import pytest

import cosimdb
from cosimdb.kernels import ragged
from cosimdb.kernels.counts import UNIT
from tests import shop

WORDS = [f"w{number}" for number in range(40)]
ACTIONS = "add", "add", "reword", "relabel", "delete", "move", "rename", "new_leaf", "new_id"


class History:
    """Does each action to a store, and to plain dicts that say what it should hold."""

    def __init__(self, store, seed):
        self.store, self.draw, self.serial = store, random.Random(seed), iter(range(10**6))
        self.parents = {leaf: {above} for above, leaf in shop.EDGES}
        self.parents |= {above: set() for above in shop.DEPARTMENTS}
        self.documents = {}
        store.ingest(hierarchy=self.taxonomy())
        self.put({f"first{number}": (self.text(), self.labels()) for number in range(230)})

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

    def put(self, documents):
        self.documents |= documents
        self.store.ingest(shop.row(id, text, *labels) for id, (text, labels) in documents.items())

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
        self.store.ingest(hierarchy=self.taxonomy())

    def rename(self):
        self.store.ingest(names=[{"id": self.labels()[0], "name": self.text()}])

    def new_leaf(self):
        self.parents[f"leaf{next(self.serial)}"] = {self.labels()[0]}
        self.store.ingest(hierarchy=self.taxonomy())

    def new_id(self):
        old, new = self.labels()[0], f"code{next(self.serial)}"
        self.store.revise([(old, new)])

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
    basis = shop.model_of(history.store).basis
    texts, labels = zip(*history.documents.values(), strict=True)
    filed = np.array([[id in row for row in labels] for id in basis.catalogue.ids], float)

    def dense(rows, values):
        table = np.zeros((ragged.height(rows), len(basis.lexicon.idf)))
        table[ragged.owners(rows), rows[1]] = values
        return table

    vectors, counts = basis.lexicon.read(texts).vectors, basis.tally.counts
    weights, names = dense(vectors, vectors.values), dense(basis.names, basis.names.values)
    assert basis.census.documents == len(texts)
    np.testing.assert_array_equal(basis.category_documents, filed.sum(axis=1))
    np.testing.assert_array_equal(dense(counts, counts.documents), filed @ (weights > 0))
    np.testing.assert_array_equal(basis.tally.support, (weights > 0).sum(0) + (names > 0).sum(0))
    np.testing.assert_array_equal(dense(counts, counts.weights), filed @ np.rint(weights * UNIT))


@pytest.mark.parametrize(("method", "seed"), [("cosim", 1), ("cosim", 2), ("paper", 3)])
def test_counts_equal_a_recount_after_any_updates(empty, tmp_path, method, seed):
    history = History(empty, seed)
    empty.retrain(method=method, settings={"drift": 0, "cluster_documents": 60})
    for _ in range(4):
        for action in history.draw.sample(ACTIONS, 4):
            getattr(history, action)()
        assert not empty.retrain(tolerance=history.draw.choice([0, 0.1]))["full"]
        check_word_scores(history)
        check_counts(history)
    documents, taxonomy = empty.export(tmp_path)["files"]
    fresh = cosimdb.open(tmp_path / "fresh")
    fresh.ingest(documents, hierarchy=taxonomy)
    fresh.retrain(method=method)
    assert shop.word_scores(empty) == shop.word_scores(fresh)
