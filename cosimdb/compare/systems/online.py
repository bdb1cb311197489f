"""The two systems that learn one document at a time (entry jhuang).

Both are flat linear models: a category scores Σ value × weight over the document's terms. They
differ only in how they update the weights. Each answers with a committee, which is the sum of the
models as they stood after each pass.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.common import (
    SEED,
    Corpus,
    Predictor,
    binary,
    fit_tf_idf,
    keep_positive,
    make_predictor,
    reciprocal,
)

LINKS_PER_TERM = 32
"""The categories that a term has weights for. More would forget less, and cost time and memory."""


class Links(NamedTuple):
    """Each term's weights for a few categories."""

    categories: np.ndarray  # terms × LINKS_PER_TERM
    weights: np.ndarray  # the same shape

    def add(self, category: int, amounts: np.ndarray) -> None:
        """Add to each term's link to the category. A new link replaces the term's weakest."""
        is_linked = self.categories == category
        # An existing link counts as -1, so that it is chosen before the weakest.
        slots = np.where(is_linked, -1, np.abs(self.weights)).argmin(axis=1)
        cells = (np.arange(len(slots)), slots)
        self.weights[cells] = self.weights[cells] * is_linked[cells] + amounts
        self.categories[cells] = category

    def to_matrix(self, category_count: int) -> csr_array:
        """Return the weights as terms × categories."""
        terms, slots = self.weights.nonzero()
        weights = self.weights[terms, slots]
        categories = self.categories[terms, slots]
        return csr_array((weights, (terms, categories)), shape=(len(self.weights), category_count))


class Example(NamedTuple):
    """One label of one training document, as the model scores it now."""

    values: np.ndarray  # the tf-idf of the document's terms
    category: int
    margins: np.ndarray  # its score less each category's; infinite for the true categories


Update = Callable[[Links, Example], None]
"""Changes the links of the example's terms in place."""


def passive_aggressive(corpus: Corpus, largest_step: float = 0.25, passes: int = 5) -> Predictor:
    """Learn by the PA-I update: the least change that puts a label 1 ahead of its best rival.

    The label gains τ x and the rival loses it, where τ = min(C, (1 − margin) / (2 |x|²)).
    C is `largest_step`, and |x| is 1.
    """

    def update(links: Links, example: Example) -> None:
        rival = int(example.margins.argmin())
        margin = example.margins[rival]
        if margin == np.inf:  # every category is true, so there is no rival
            links.add(example.category, largest_step * example.values)
        elif margin < 1:
            step = min(largest_step, (1 - margin) / 2)
            links.add(example.category, step * example.values)
            links.add(rival, -step * example.values)

    return _train_committee(corpus, update, passes)


def ooz(corpus: Corpus, rate: float = 0.1, margin: float = 0.01, passes: int = 5) -> Predictor:
    """Learn in the style of OoZ, where each term has one unit of weight to share out.

    When a rival comes within `margin` of a label, each term moves `rate` × its value to the label.
    """

    def update(links: Links, example: Example) -> None:
        is_rival = example.margins < margin
        if is_rival.any() or not links.weights.any():
            move_weight(links, example.category, is_rival, rate * example.values)

    return _train_committee(corpus, update, passes)


def move_weight(links: Links, category: int, is_rival: np.ndarray, wanted: np.ndarray) -> None:
    """Give the category up to the wanted weight of each term.

    It comes first from the rivals, in proportion to what they hold, and then from what is unspent.
    """
    unspent = np.maximum(0, 1 - links.weights.sum(axis=1))
    rival_weights = links.weights * is_rival[links.categories]
    rival_totals = rival_weights.sum(axis=1)
    from_rivals = np.minimum(wanted, rival_totals)
    from_unspent = np.minimum(wanted - from_rivals, unspent)
    share_taken = from_rivals * reciprocal(rival_totals)
    links.weights[:] -= rival_weights * share_taken[:, None]
    links.add(category, from_rivals + from_unspent)


def _train_committee(corpus: Corpus, update: Update, passes: int) -> Predictor:
    """Pass over the documents in random orders, and predict with the sum of each pass's model."""
    vectorise = fit_tf_idf(corpus.counts)
    vectors = vectorise(corpus.counts)
    labels = binary(corpus.labels)
    document_count, term_count = vectors.shape
    category_count = labels.shape[1]
    shape = (term_count, LINKS_PER_TERM)
    links = Links(np.zeros(shape, dtype=np.int32), np.zeros(shape, dtype=np.float32))
    committee = csr_array((term_count, category_count), dtype=np.float32)
    rng = np.random.default_rng(SEED)
    for _ in range(passes):
        for document in rng.permutation(document_count):
            _learn_document(links, vectors, labels, document, update)
        committee += links.to_matrix(category_count)

    def score(counts: csr_array) -> np.ndarray:
        return keep_positive((vectorise(counts) @ committee).toarray())

    return make_predictor(corpus, score)


def _learn_document(
    links: Links, vectors: csr_array, labels: csr_array, document: int, update: Update
) -> None:
    """Update the links of one document's terms, once for each of its labels."""
    terms, values = _row_entries(vectors, document)
    if not len(terms):
        return
    true_categories, _ = _row_entries(labels, document)
    active = Links(links.categories[terms], links.weights[terms])  # a copy
    for category in true_categories:
        votes = active.weights * values[:, None]
        scores = np.bincount(active.categories.ravel(), votes.ravel(), minlength=labels.shape[1])
        margins = scores[category] - scores
        margins[true_categories] = np.inf
        update(active, Example(values, category, margins))
    links.categories[terms] = active.categories
    links.weights[terms] = active.weights


def _row_entries(matrix: csr_array, row: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a row's columns and values. scipy's own indexing would build a matrix each time."""
    entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[entries], matrix.data[entries]
