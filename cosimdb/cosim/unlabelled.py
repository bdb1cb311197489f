"""Enter what unlabelled texts taught in the clusters' SC matrices, where people look for it."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import HOLDERS_SHIFT
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import restrict, strongest
from cosimdb.model.collection import Collection
from cosimdb.signals.cosimilarity.signal import CosimilaritySignal
from cosimdb.signals.counts import cells_of
from cosimdb.store.similarities import Similarities, WordSimilarities

NEIGHBOURS, MOST_WORDS = 10, 3000


def with_unlabelled(similarities: Similarities, collection: Collection) -> Similarities:
    """A cluster that was not fitted changes only to lose a word whose texts were all deleted."""
    signal = collection.signals.find(CosimilaritySignal)
    if signal is None:
        return similarities
    vocabulary, fitted = collection.signals.words.lexicon.vocabulary, {}
    taught = signal.similar._replace(sc=strongest(signal.similar.sc, NEIGHBOURS))
    for cluster, own in similarities.fitted.items():
        (members,) = ragged.row(collection.clusters.members, cluster)
        more = _by_relevance(taught, cells_of(signal.taught.counts, members))
        more = more[vocabulary.are_words(more) & np.isin(more, own.terms, invert=True)]
        room = max((collection.settings.cluster_words or MOST_WORDS) - len(own.terms), 0)
        fitted[cluster] = _united(np.union1d(own.terms, more[:room]), own, taught)
    for cluster in similarities.stored:
        own = similarities[cluster]
        if not (known := vocabulary.are_words(own.terms)).all():
            fitted[cluster] = _united(own.terms[known], own)
    return similarities.refitted(fitted, collection.clusters.live)


def _by_relevance(taught: WordSimilarities, cells: Rows) -> np.ndarray:
    """The words of a cluster's names, documents and guesses, and those like them, best first."""
    (terms, sc), cells = taught, restrict(cells, taught.terms)
    own = np.bincount(cells.columns, cells.values >> HOLDERS_SHIFT, len(terms))
    relevance = own + np.bincount(sc.columns, own[ragged.owners(sc)] * sc.values, len(terms))
    return terms[np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]]


def _united(terms: np.ndarray, *parts: WordSimilarities) -> WordSimilarities:
    """Between some sorted terms, the greatest similarity that any part has, and a diagonal of 1."""
    count = len(terms)
    pairs, values = [np.arange(count) * (count + 1)], [np.ones(count, np.float32)]
    for words, sc in parts:
        places = np.where(np.isin(words, terms), terms.searchsorted(words), -1)
        rows, columns = places[ragged.owners(sc)], places[sc.columns]
        inside = (rows >= 0) & (columns >= 0)
        pairs.append((rows * count + columns)[inside])
        values.append(sc.values[inside])
    cells, which = np.unique(np.concatenate(pairs), return_inverse=True)
    greatest = np.zeros(len(cells), np.float32)
    np.maximum.at(greatest, which, np.concatenate(values))
    rows, columns = np.divmod(cells, max(count, 1))
    sc = Rows(ragged.grouped(rows, count), columns.astype(np.int32), greatest)
    return WordSimilarities(terms.astype(np.int32), sc)
