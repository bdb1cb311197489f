"""A cluster's SC matrix in the default method, and the bridges that come from it.

A *bridge* is weight for a word that a category has never had, but that SC says is like its own.
"""

import numpy as np

from cosimdb.cosim.chisim import Recurrence, column_similarities
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import top_k, top_k_product
from cosimdb.store.similarities import WordSimilarities

# With more of each of these, SC is more complete, and every fit of a cluster is slower.
SAMPLE_DOCUMENTS = 400  # of a cluster, shared evenly between its categories
CENTROID_WORDS = 50
NEIGHBOURS = 10  # the similarities that each word keeps
BRIDGES = 64  # of each category

WEAKEST_SIMILARITY = 0.02
CENTROID_LENGTH = 2
"""Of a centroid as a row of χ-Sim's matrix, where a document has at most 1. With more, sharing a
category counts for more than sharing a document."""


def fit_bridges(
    vectors: Csr, members: Lists, words: np.ndarray, iterations: int
) -> tuple[Csr, Csr]:
    """Return SC between some sorted `words`, and each category's bridges to those.

    `members` has each category's rows of `vectors`. The bridges are √(centroid × SC) on the words
    that the category lacks, scaled to a length of 1.
    """
    width = len(words)
    if not width:
        return Csr.empty(0), Csr.empty(members.height)
    members = members.head(SAMPLE_DOCUMENTS // members.height + 1)
    rows, places = np.unique(members.items, return_inverse=True)
    documents = vectors.take(rows).select_columns(words)
    membership = Lists(members.starts, places.astype(np.int32)).ones()
    sums = top_k_product(membership, documents, width, width)
    centroids = top_k(sums, CENTROID_WORDS).normalised()

    # The centroids are rows of the matrix too, so that words which share a category are alike.
    centroid_rows = centroids._replace(values=CENTROID_LENGTH * centroids.values)
    matrix = ragged.stack([documents, centroid_rows])
    sc = column_similarities(matrix, width, Recurrence.nearest(iterations, NEIGHBOURS))
    sc = sc.astype(np.float32).keep(sc.values >= WEAKEST_SIMILARITY)
    bridges = top_k_product(centroids, sc, width, BRIDGES, sums)
    return sc, bridges._replace(values=np.sqrt(bridges.values)).normalised()


def unite(terms: np.ndarray, parts: list[WordSimilarities]) -> WordSimilarities:
    """Return an SC for some sorted terms, with the greatest similarity that any part has."""
    size = len(terms)
    greatest = Csr.identity(size).to_scipy(size)
    for part in parts:
        _, places, own_places = np.intersect1d(terms, part.terms, return_indices=True)
        shared = part.sc.take(own_places).select_columns(own_places)
        shared = shared._replace(columns=places.astype(np.int32)[shared.columns])
        greatest = greatest.maximum(Csr.empty(size).with_rows(places, shared).to_scipy(size))
    return WordSimilarities(terms.astype(np.int32), Csr.from_scipy(greatest.sorted_indices()))
