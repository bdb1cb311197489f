"""Fit the co-similarity vectors to a collection: choose the terms, and gather the *lessons*, which
are the documents to learn from, with their labels and rivals.

The vectors remember the documents that they were fitted to, and cannot take one out again. So a
model may have two sets. Nothing of the held-out documents gets into the last, which is measured.
The first, which answers, has the same terms, and learns from all the documents.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from cosimdb.cosim.vector_training import ITERATIONS, train, train_categories
from cosimdb.cosim.vectors import CosimVectors, TermVectors
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.refinement import Lessons
from cosimdb.kernels.sparse import count_columns, top_k
from cosimdb.kernels.vectors import WIDTH, as_vectors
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
MOST_PROPOSABLE = 2000
"""Each answer searches the vectors of so many of the largest categories. That bounds its time, and
twice as many gained 0.03 points on corpora of up to 16,000 categories."""
LATE_LEAD = 2
"""A rare term is late once nights have added so many more documents with it than it had before."""
BATCH_ROWS = 10_000


def fit_vectors(
    collection: Collection,
    examples: Patched,
    set_count: int,
    word_scores: WordScores,
    workers: Workers,
) -> list[CosimVectors]:
    """Return one or two sets of new vectors, for the terms and for all the categories.

    `examples` has a row for each document, with the labels and rivals on its shortlist.
    """
    if collection.settings.leaves_out(VECTORS):
        return [CosimVectors()] * set_count
    frequency = _training_frequency(collection)
    terms = _choose_terms(collection, frequency, word_scores)
    if not len(terms):
        return [CosimVectors()] * set_count
    first_frequency = np.minimum(frequency, 255).astype(np.uint8)
    places = np.full(len(collection.lexicon.idf), -1, np.int32)
    places[terms] = np.arange(len(terms))
    rows = np.flatnonzero(collection.documents.is_labelled)
    categories = np.arange(len(collection.categories))
    unlabelled = _by_place(collection.lexicon.stored(_unlabelled_sample(collection)), places)
    iterations = 0 if collection.settings.leaves_out(CHISIM_START) else ITERATIONS

    fitted = []
    for lessons in _lessons_by_set(
        collection, examples, rows, categories, places, set_count, workers
    ):
        term_floats, category_floats = train(lessons, unlabelled, len(terms), iterations, workers)
        values = as_vectors(category_floats).values
        term_vectors = TermVectors.of(places, term_floats)
        proposable = _proposable(collection, values)
        fitted.append(CosimVectors(term_vectors, values, proposable, first_frequency))
    return fitted


def refit_categories(
    sets: list[CosimVectors],
    collection: Collection,
    examples: Patched,
    categories: np.ndarray,
    workers: Workers,
) -> list[CosimVectors]:
    """Return the sets after a night, in which the vectors of some categories are learnt afresh.

    The terms keep their vectors, but for those that no text has any longer.
    """
    if not sets[0]:
        return sets
    terms = sets[0].terms.terms
    forgotten = terms[collection.lexicon.text_frequency[terms] == 0]
    places = sets[0].terms.places
    late_terms = _late_terms(sets[0], collection)
    rows = _concerned_rows(collection, examples, categories)
    all_lessons = _lessons_by_set(
        collection, examples, rows, categories, places, len(sets), workers
    )

    fitted = []
    for vectors, lessons in zip(sets, all_lessons, strict=True):
        term_vectors = vectors.terms.without(forgotten)
        values = np.zeros((len(collection.categories), WIDTH), np.int8)
        values[: len(vectors.category_values)] = vectors.category_values
        values[~collection.categories.answerable] = 0
        values[categories] = 0
        if lessons.is_fitted.any():
            pool = np.flatnonzero(values.any(axis=1) | lessons.is_fitted).astype(np.int32)
            floats = train_categories(
                lessons._replace(pool=pool), term_vectors.floats, values, workers
            )
            values[categories] = as_vectors(floats[categories]).values
        fitted.append(
            replace(
                vectors,
                terms=term_vectors,
                category_values=values,
                proposable=_proposable(collection, values),
                late_terms=late_terms,
            )
        )
    return fitted


def unlabelled_signal(collection: Collection) -> PseudoLabelSignal | None:
    """Return the signal whose sample the vectors learn from, if any. Only χ-Sim can use it."""
    if collection.settings.leaves_out(CHISIM_START):
        return None
    return collection.signals.find(PseudoLabelSignal)


def _unlabelled_sample(collection: Collection) -> np.ndarray:
    """Return the rows of the unlabelled documents that the vectors learn from."""
    signal = unlabelled_signal(collection)
    return np.empty(0, np.int32) if signal is None or signal.rows is None else signal.rows


def _training_frequency(collection: Collection) -> np.ndarray:
    """Return how many labelled documents have each term, without those that are held out."""
    held_out = np.flatnonzero(collection.documents.is_held_out)
    frequency = collection.term_counts.document_frequency.copy()
    count_columns(collection.lexicon.stored(held_out).columns, -1, frequency)
    return frequency


def _late_terms(vectors: CosimVectors, collection: Collection) -> np.ndarray:
    """Return the terms that were too rare for a vector, and that nights have taught since."""
    frequency = _training_frequency(collection)
    before = ragged.widen(vectors.first_frequency, len(frequency)).astype(np.int32)
    added = frequency - before
    is_late = (before < MIN_DF) & (added >= before + LATE_LEAD)
    is_late[vectors.terms.terms] = False
    return np.flatnonzero(is_late).astype(np.int32)


def _choose_terms(
    collection: Collection, training_frequency: np.ndarray, word_scores: WordScores
) -> np.ndarray:
    """Return the terms that get a vector, sorted. The held-out documents have no say.

    The words that SQL selects come first, by their score, and may take half of the places. Then
    come, by their number of texts, the terms that SQL has no score for: pairs, pieces, and the
    words of names and of unlabelled texts.
    """
    lexicon = collection.lexicon
    held_out = np.flatnonzero(collection.documents.is_held_out)
    frequency = training_frequency.copy()
    unlabelled = lexicon.stored(_unlabelled_sample(collection))
    count_columns(unlabelled.columns, 1, frequency)
    texts = collection.documents.labelled - len(held_out) + unlabelled.height
    is_common = frequency >= (MIN_DF if texts >= SMALL_STORE_TEXTS else SMALL_STORE_MIN_DF)

    words = collection.word_scores_without(word_scores, held_out).best_words()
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


def _lessons_by_set(
    collection: Collection,
    examples: Patched,
    rows: np.ndarray,
    categories: np.ndarray,
    places: np.ndarray,
    set_count: int,
    workers: Workers,
) -> Iterator[Lessons]:
    """Yield each set's lessons: some labelled rows, and the names of the categories to fit.

    Their pool has only those categories, to which a night must add the others. The sets share the
    documents, which are large, and differ in which of them keep their labels.
    """

    def gather(some: np.ndarray) -> Csr:
        return _by_place(collection.lexicon.stored(some), places)

    names = _by_place(collection.name_vectors.take(categories), places)
    documents = ragged.stack(chain(workers.map(gather, in_batches(rows, BATCH_ROWS)), [names]))
    labels = ragged.stack([collection.documents.labels.take(rows), Lists.singles(categories)])
    rivals = examples.take(rows).pattern.pad(documents.height)
    is_held_out = ragged.widen(collection.documents.is_held_out[rows], documents.height)
    for number in range(set_count):
        is_measured = number == set_count - 1
        is_used = (documents.lengths > 0) & ~(is_measured & is_held_out)
        own_labels = labels.keep(is_used[labels.entry_rows])
        # A category with neither a document nor a name stays out, or it would get a vector by
        # being a rival.
        pool = np.intersect1d(own_labels.items, categories).astype(np.int32)
        is_fitted = np.zeros(len(collection.categories), bool)
        is_fitted[pool] = True
        yield Lessons(documents, own_labels, rivals, pool, is_fitted)


def _by_place(documents: Csr, places: np.ndarray) -> Csr:
    """Return each document's heaviest terms among those with vectors, by their rows of E."""
    columns = np.append(places, np.int32(-1)).take(documents.columns, mode="clip")
    return top_k(documents._replace(columns=columns).keep(columns >= 0), HEAVIEST_TERMS)


def _proposable(collection: Collection, category_values: np.ndarray) -> np.ndarray:
    """Return the largest categories that have a vector. Held-out documents do not count."""
    documents = collection.documents
    held_out = documents.labels.take(np.flatnonzero(documents.is_held_out)).items
    sizes = collection.categories.documents - np.bincount(held_out, minlength=len(category_values))
    categories = np.flatnonzero(category_values.any(axis=1))
    largest = categories[np.argsort(-sizes[categories], kind="stable")[:MOST_PROPOSABLE]]
    return np.sort(largest).astype(np.int32)
