"""Words that a category never had, each with the one of its own that SC links it to."""

from collections.abc import Iterator, Mapping

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import HOLDERS_SHIFT, STEPS
from cosimdb.model.model import Model
from cosimdb.records import Bridge
from cosimdb.signals.cosimilarity.signal import CosimilaritySignal
from cosimdb.signals.counts import cells_of

COMMON_SHARE, COMMON_CATEGORIES, COMMON_DOCUMENTS = 0.02, 3, 20
"""A common word is in more than this share, average categories' worth and number of documents."""

Link = tuple[int, int, float]
"""A term of the text, another term, and their similarity."""


def find_bridges(model: Model, category: int, terms: Mapping[str, int]) -> list[Bridge]:
    """For the text's words, given with their terms. The strongest bridge comes first."""
    _, own, cells = cells_of(model.collection.signals.words.counts, np.array([category]))
    weights = np.where(are_common(model, own), 0, (cells >> HOLDERS_SHIFT) * (cells & STEPS) ** 2.0)
    weight_of = dict(zip(own.tolist(), weights.tolist(), strict=True))
    words = {term: word for word, term in terms.items() if term >= 0 and term not in weight_of}
    new = np.array(list(words), np.int32)
    links = [*_from_clusters(model, category, new), *_from_unlabelled(model, new)]
    similarities, spelled = model.method.similarities, dict[int, str]()
    for cluster in model.collection.clusters.of(category) if links else ():
        spelled |= zip(
            similarities[cluster].terms.tolist(), similarities.words(cluster), strict=True
        )
    best: dict[int, Link] = {}
    for term, other, similarity in sorted(links, key=lambda it: -weight_of.get(it[1], 0) * it[2]):
        if weight_of.get(other) and other in spelled:
            best.setdefault(term, (term, other, similarity))
    return [
        Bridge(word=words[term], similar_to=spelled[other], similarity=round(similarity, 3))
        for term, other, similarity in best.values()
    ]


def are_common(model: Model, terms: np.ndarray) -> np.ndarray:
    """Which terms, like "and", are spread too widely to be a reason. It holds in any language."""
    collection = model.collection
    share = max(COMMON_SHARE, COMMON_CATEGORIES / collection.categories.answerable.sum())
    support = collection.signals.words.counts.support[terms]
    return support > max(share * collection.documents.labelled, COMMON_DOCUMENTS)


def _from_clusters(model: Model, category: int, terms: np.ndarray) -> Iterator[Link]:
    used = model.method.bridged(model.collection, category, terms)
    for cluster in model.collection.clusters.of(category) if len(used) else ():
        words, sc = model.method.similarities[cluster]
        yield from _links(words[sc.columns], words[ragged.owners(sc)], sc.values, used)


def _from_unlabelled(model: Model, terms: np.ndarray) -> Iterator[Link]:
    if signal := model.collection.signals.find(CosimilaritySignal):
        words, sc = signal.similar
        rows = np.flatnonzero(np.isin(words, terms))
        sc = ragged.take(sc, rows)
        yield from _links(words[rows[ragged.owners(sc)]], words[sc.columns], sc.values, terms)


def _links(
    terms: np.ndarray, others: np.ndarray, similarities: np.ndarray, wanted: np.ndarray
) -> Iterator[Link]:
    kept = np.isin(terms, wanted)
    return zip(
        terms[kept].tolist(), others[kept].tolist(), similarities[kept].tolist(), strict=True
    )
