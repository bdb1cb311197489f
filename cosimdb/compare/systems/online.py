"""Learning one document at a time, and a committee of the models along the way (jhuang)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import SEED, Corpus, Predictor
from cosimdb.compare.systems.selection import only_positive, predictor
from cosimdb.compare.systems.vectors import presence, tf_idf

LINKS = 32


class Links(NamedTuple):
    """Each term's weights for at most LINKS categories, which is what bounds the model."""

    categories: np.ndarray  # terms × LINKS
    weights: np.ndarray

    def add(self, category: int, amounts: np.ndarray) -> None:
        """Add to each term's link to the category. A new link replaces the term's weakest."""
        linked = self.categories == category
        slots = np.where(linked, -1, np.abs(self.weights)).argmin(axis=1)
        cells = np.arange(len(slots)), slots
        self.weights[cells] = self.weights[cells] * linked[cells] + amounts
        self.categories[cells] = category

    def matrix(self, width: int) -> csr_array:
        cells = self.weights.nonzero()
        entries = self.weights[cells], (cells[0], self.categories[cells])
        return csr_array(entries, shape=(len(self.weights), width))


class Trial(NamedTuple):
    """How the model did on one label of one document."""

    values: np.ndarray  # of the document's terms
    category: int
    leads: np.ndarray  # of that category over each wrong one; infinite over true ones


Update = Callable[[Links, Trial], None]
"""Changes the links of the document's terms in place."""


def committee(corpus: Corpus, update: Update, passes: int) -> Predictor:
    """The models as they stand after each pass vote by adding their scores."""
    weigh, labels = tf_idf(corpus.counts), presence(corpus.labels)
    vectors, rng = weigh(corpus.counts), np.random.default_rng(SEED)
    shape = (vectors.shape[1], LINKS)
    links = Links(np.zeros(shape, dtype=np.int32), np.zeros(shape, dtype=np.float32))
    total = links.matrix(labels.shape[1])
    for _ in range(passes):
        for document in rng.permutation(vectors.shape[0]):
            _learn(links, vectors, labels, document, update)
        total += links.matrix(labels.shape[1])
    return predictor(corpus, lambda counts: only_positive((weigh(counts) @ total).toarray()))


def _learn(
    links: Links, vectors: csr_array, labels: csr_array, document: int, update: Update
) -> None:
    span = slice(*vectors.indptr[document : document + 2])
    terms, values = vectors.indices[span], vectors.data[span]
    truth = labels.indices[slice(*labels.indptr[document : document + 2])]
    active = Links(links.categories[terms], links.weights[terms])
    for category in truth if len(terms) else ():
        votes = active.weights * values[:, None]
        scores = np.bincount(active.categories.ravel(), votes.ravel(), labels.shape[1])
        leads = scores[category] - scores
        leads[truth] = np.inf
        update(active, Trial(values, category, leads))
    links.categories[terms], links.weights[terms] = active
