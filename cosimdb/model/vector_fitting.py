"""Fit the co-similarity vectors to a collection: choose the terms, and gather the lessons.

The vectors remember the documents that they were fitted to, and cannot take one out again. So each
function here is given the rows that are `left_out`, and nothing of those documents gets in.
"""

from dataclasses import replace

import numpy as np

from cosimdb.cosim.vector_training import STEPS, train, train_categories
from cosimdb.cosim.vectors import WIDTH, CosimVectors, TermVectors, as_vectors
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import count_columns, top_k
from cosimdb.kernels.vectors import Lessons
from cosimdb.model.collection import Collection
from cosimdb.model.method import in_batches
from cosimdb.settings import CHISIM_START, VECTORS
from cosimdb.signals.pseudo_labels import PseudoLabelSignal
from cosimdb.workers import Workers

MIN_DF = 4
"""A term in fewer texts gets no vector. It would only help to learn those texts by heart."""
SMALL_STORE_TEXTS = 2000
SMALL_STORE_MIN_DF = 2
"""Under so many texts, too few terms would be left."""
MOST_TERMS = 50_000
"""Twice as many gain nothing on the largest corpora, and take a fifth longer."""
HEAVIEST_TERMS = 128
"""A document teaches with so many of its terms. Half as many are quicker, and lose 0.1 points."""
MOST_PROPOSABLE = 4000
"""Each answer searches the vectors of so many of the largest categories. That bounds its time, and
on a corpus with four times as many it lost nothing."""
BATCH_ROWS = 10_000


def fit_vectors(
    collection: Collection,
    examples: Patched,
    left_out: np.ndarray,
    word_scores: WordScores,
    workers: Workers,
) -> CosimVectors:
    """Return new vectors for the terms and for all the categories.

    `examples` has a row for each document, with its rival categories.
    """
    if collection.settings.leaves_out(VECTORS):
        return CosimVectors()
    terms = _choose_terms(collection, left_out, word_scores)
    if not len(terms):
        return CosimVectors()
    places = np.full(terms[-1] + 1, -1, np.int32)
    places[terms] = np.arange(len(terms))

    rows = np.setdiff1d(np.flatnonzero(collection.documents.is_labelled), left_out)
    everything = np.arange(len(collection.categories))
    lessons = _gather_lessons(collection, examples, rows, everything, places, workers)
    unlabelled = _stored_rows(collection, _unlabelled_sample(collection), places, workers)
    steps = 0 if collection.settings.leaves_out(CHISIM_START) else STEPS
    term_vectors, categories = train(lessons, unlabelled, len(terms), steps, workers)
    vectors = CosimVectors(TermVectors.of(places, term_vectors))
    return _with_categories(vectors, collection, as_vectors(categories).values, left_out)


def refit_categories(
    vectors: CosimVectors,
    collection: Collection,
    examples: Patched,
    left_out: np.ndarray,
    categories: np.ndarray,
    workers: Workers,
) -> CosimVectors:
    """Return the vectors after a night, in which those of some categories are learnt afresh.

    The terms keep their vectors, but for those that no text has any longer.
    """
    if not vectors:
        return vectors
    terms = vectors.terms.terms
    term_vectors = vectors.terms.without(terms[collection.lexicon.text_frequency[terms] == 0])
    values = np.zeros((len(collection.categories), WIDTH), np.int8)
    values[: len(vectors.category_values)] = vectors.category_values
    values[~collection.categories.answerable] = 0
    if len(categories):
        rows = np.setdiff1d(_concerned_rows(collection, examples, categories), left_out)
        lessons = _gather_lessons(
            collection, examples, rows, categories, term_vectors.places, workers
        )
        values[categories] = 0
        pool = np.union1d(lessons.pool, np.flatnonzero(values.any(axis=1))).astype(np.int32)
        floats = term_vectors.values * term_vectors.steps[:, None]
        has_unlabelled = len(_unlabelled_sample(collection)) > 0
        fitted = train_categories(
            lessons._replace(pool=pool), floats, values, has_unlabelled, workers
        )
        values[categories] = as_vectors(fitted[categories]).values
    return _with_categories(replace(vectors, terms=term_vectors), collection, values, left_out)


def _unlabelled_sample(collection: Collection) -> np.ndarray:
    """Return the rows of the unlabelled documents that the model learns from."""
    signal = collection.signals.find(PseudoLabelSignal)
    return np.empty(0, np.int32) if signal is None or signal.rows is None else signal.rows


def _choose_terms(
    collection: Collection, left_out: np.ndarray, word_scores: WordScores
) -> np.ndarray:
    """Return the terms that get a vector, sorted.

    The words that SQL selects come first, by their score, and may take half of the places. Then
    come, by their number of texts, the terms that SQL has no score for: pairs, pieces, and the
    words of names and of unlabelled texts.
    """
    lexicon = collection.lexicon
    frequency = collection.term_counts.document_frequency.copy()
    count_columns(lexicon.stored(left_out).columns, -1, frequency)
    unlabelled = lexicon.stored(_unlabelled_sample(collection))
    count_columns(unlabelled.columns, 1, frequency)
    texts = collection.documents.labelled + unlabelled.height
    is_common = frequency >= (MIN_DF if texts >= SMALL_STORE_TEXTS else SMALL_STORE_MIN_DF)

    words = collection.word_scores_without(word_scores, left_out).best_words()
    words = words[is_common[words]][: MOST_TERMS // 2]
    is_other = ~lexicon.vocabulary.are_words(slice(None))
    is_other[unlabelled.columns] = True
    is_other[collection.name_vectors.columns] = True
    is_other[words] = False
    others = np.flatnonzero(is_other & is_common)
    # A tie goes by the hash. The terms' numbers would favour the first categories.
    order = np.lexsort((lexicon.vocabulary.hashes[others], -frequency[others]))
    return np.union1d(words, others[order[: MOST_TERMS - len(words)]])


def _concerned_rows(
    collection: Collection, examples: Patched, categories: np.ndarray
) -> np.ndarray:
    """Return the rows of the documents that have one of the categories as a label or a rival."""
    count = len(collection.categories)
    is_wanted = np.zeros(count, bool)
    is_wanted[categories] = True
    rivals = examples.merged().pattern
    own_rows = collection.documents.members(categories, count).items
    return np.union1d(own_rows, rivals.entry_rows[is_wanted[rivals.items]])


def _gather_lessons(
    collection: Collection,
    examples: Patched,
    rows: np.ndarray,
    categories: np.ndarray,
    places: np.ndarray,
    workers: Workers,
) -> Lessons:
    """Return the lessons of some labelled rows, and of the names of the categories to be fitted."""
    names = _by_place(collection.name_vectors.take(categories), places)
    documents = ragged.stack([_stored_rows(collection, rows, places, workers), names])
    labels = ragged.stack([collection.documents.labels.take(rows), Lists.singles(categories)])
    rivals = examples.take(rows).pattern.pad(documents.height)
    useful = np.flatnonzero(documents.lengths)
    labels = labels.take(useful)
    is_fitted = np.zeros(len(collection.categories), bool)
    is_fitted[categories] = True
    pool = np.flatnonzero(np.bincount(labels.items)).astype(np.int32)
    # A category with no lesson of its own gets no vector, and must not get one by being a rival.
    is_fitted[np.setdiff1d(categories, pool)] = False
    return Lessons(documents.take(useful), labels, rivals.take(useful), pool, is_fitted)


def _stored_rows(
    collection: Collection, rows: np.ndarray, places: np.ndarray, workers: Workers
) -> Csr:
    """Return some stored documents, as `_by_place` does."""

    def gather(some: np.ndarray) -> Csr:
        return _by_place(collection.lexicon.stored(some), places)

    return ragged.stack(workers.map(gather, in_batches(rows, BATCH_ROWS)))


def _by_place(documents: Csr, places: np.ndarray) -> Csr:
    """Return each document's heaviest terms among those with vectors, by their rows of E."""
    columns = np.append(places, np.int32(-1)).take(documents.columns, mode="clip")
    return top_k(documents._replace(columns=columns).keep(columns >= 0), HEAVIEST_TERMS)


def _with_categories(
    vectors: CosimVectors, collection: Collection, values: np.ndarray, left_out: np.ndarray
) -> CosimVectors:
    """Return the vectors with these for the categories, of which the largest can be proposed."""
    lost = np.bincount(collection.documents.labels.take(left_out).items, minlength=len(values))
    sizes = collection.categories.documents - lost
    have_vectors = np.flatnonzero(values.any(axis=1))
    largest = have_vectors[np.argsort(-sizes[have_vectors], kind="stable")[:MOST_PROPOSABLE]]
    return replace(vectors, category_values=values, proposable=np.sort(largest).astype(np.int32))
