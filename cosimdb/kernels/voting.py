"""Nearest documents under a matrix of word similarities (SC), and their vote."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import dot_row, entries, largest, multiply_row

_LARGEST_FRACTION = 0.99
"""Keeps the fraction that breaks ties from rounding up to a whole vote."""


class Nearest(NamedTuple):
    """queries × clusters searched × ranks, the nearest first. A similarity of 0 is padding."""

    documents: np.ndarray
    similarities: np.ndarray


class Poll(NamedTuple):
    """For each query, its categories by falling strength, padded with -1."""

    categories: np.ndarray
    strengths: np.ndarray
    median_labels: np.ndarray  # the median number of labels that its voters have, and at least 1


@kernel
def pseudo_normalise(matrix: Csr, sc: Csr) -> Csr:
    """Return the matrix with each row x scaled so that x × SC × xᵀ = 1."""
    values = matrix.values.copy()
    expanded = np.empty(len(sc.starts) - 1, np.float32)
    for row in range(len(matrix.starts) - 1):
        multiply_row(matrix, row, sc, expanded)
        length = np.sqrt(dot_row(matrix, row, expanded))
        for entry in entries(matrix.starts, row):
            values[entry] /= length
    return Csr(matrix.starts, matrix.columns, values)


@kernel
def find_nearest(
    queries: Csr, query_keys: np.ndarray, sc: Csr, documents: Csr, keys: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the similarities of each query's `depth` nearest documents.

    A similarity is query × SC × documentᵀ. A query never finds a document that has its own key.
    """
    rows = np.zeros((len(query_keys), depth), np.int32)
    best = np.zeros((len(query_keys), depth), np.float32)
    expanded = np.empty(len(sc.starts) - 1, np.float32)
    similarities = np.empty(len(keys), np.float32)
    for query in range(len(query_keys)):
        multiply_row(queries, query, sc, expanded)
        for document in range(len(keys)):
            is_itself = keys[document] == query_keys[query]
            similarities[document] = 0 if is_itself else dot_row(documents, document, expanded)
        largest(similarities, rows[query], best[query])
    return rows, best


@kernel
def vote(nearest: Nearest, labels: Lists, voters: int, count: int, width: int) -> Poll:
    """Return each query's `width` strongest categories, of `count` in all.

    The first `voters` documents of each cluster vote for their labels. With s as the similarity of
    the nearest document that has the label, voter or not,

        strength = votes + s / (1 + s)

    The fraction breaks ties, and ranks the categories that had no vote.
    """
    queries, routes, depth = nearest.documents.shape
    categories = np.full((queries, width), -1, np.int32)
    strengths = np.zeros((queries, width), np.float32)
    median_labels = np.empty(queries, np.int32)
    tally = np.empty(count, np.float32)
    label_counts = np.empty(routes * voters, np.int32)
    for query in range(queries):
        tally[:] = 0
        voted = 0
        for route in range(routes):
            for rank in range(depth):
                similarity = nearest.similarities[query, route, rank]
                if similarity == 0:
                    break
                document = nearest.documents[query, route, rank]
                is_voter = rank < voters
                _tally_labels(labels, document, similarity, is_voter, tally)
                if is_voter:
                    label_counts[voted] = labels.starts[document + 1] - labels.starts[document]
                    voted += 1
        largest(tally, categories[query], strengths[query])
        median_labels[query] = _lower_median(label_counts[:voted])
    return Poll(categories, strengths, median_labels)


@inline
def _tally_labels(
    labels: Lists, document: int, similarity: float, is_voter: bool, tally: np.ndarray
) -> None:
    """Update the strengths of one near document's labels."""
    fraction = min(similarity / (1 + similarity), _LARGEST_FRACTION)
    for entry in entries(labels.starts, document):
        category = labels.items[entry]
        votes, earlier_fraction = divmod(tally[category], 1)
        if is_voter:
            votes += 1
        tally[category] = votes + max(earlier_fraction, fraction)


@inline
def _lower_median(counts: np.ndarray) -> int:
    """Return the least number from 1 up that half of the counts do not exceed."""
    median = 1
    while True:
        not_above = 0
        for count in counts:
            if count <= median:
                not_above += 1
        if 2 * not_above >= len(counts):
            return median
        median += 1


@kernel
def fill_up(categories: np.ndarray, routes: np.ndarray, members: Lists, count: int) -> None:
    """Fill each query's padding with the other categories of the clusters that it was routed to.

    `members` lists each cluster's categories, of `count` in all.
    """
    listed_for = np.full(count, -1, np.int32)  # the last query that has the category
    for query in range(len(categories)):
        row = categories[query]
        size = 0
        while size < len(row) and row[size] >= 0:
            listed_for[row[size]] = query
            size += 1
        for cluster in routes[query]:
            if cluster < 0:
                continue
            for entry in entries(members.starts, cluster):
                category = members.items[entry]
                if size < len(row) and listed_for[category] != query:
                    listed_for[category] = query
                    row[size] = category
                    size += 1
