"""Nearest documents under a matrix of word similarities, and their vote."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.chisim import spread
from cosimdb.kernels.jit import kernel
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import add_row, dot_row, entries, largest


class Nearest(NamedTuple):
    """queries × clusters searched × ranks, the nearest first. A similarity of 0 is padding."""

    documents: np.ndarray
    similarities: np.ndarray


class Poll(NamedTuple):
    """For each query, its categories by falling strength, padded with -1."""

    categories: np.ndarray
    strengths: np.ndarray
    median_labels: np.ndarray  # of its voters


@kernel
def dense_product(left: Csr, right: Csr, width: int) -> np.ndarray:
    total = np.zeros((len(left.starts) - 1, width), np.float32)
    for row in range(len(total)):
        for entry in entries(left.starts, row):
            add_row(right, left.columns[entry], left.values[entry], total[row])
    return total


@kernel
def pseudo_normalise(matrix: Csr, sc: Csr) -> Csr:
    """Each row x, scaled so that x × SC × xᵀ = 1."""
    values, reach = matrix.values.copy(), np.empty(len(sc.starts) - 1, np.float32)
    for row in range(len(matrix.starts) - 1):
        spread(matrix, row, sc, reach)
        length = np.sqrt(dot_row(matrix, row, reach))
        for entry in entries(matrix.starts, row):
            values[entry] /= length
    return Csr(matrix.starts, matrix.columns, values)


@kernel
def find_nearest(
    queries: Csr, query_keys: np.ndarray, sc: Csr, documents: Csr, keys: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """The largest of query × SC × documentsᵀ, and their places. No key finds itself."""
    places = np.zeros((len(query_keys), depth), np.int32)
    best = np.zeros((len(query_keys), depth), np.float32)
    reach, total = np.empty(len(sc.starts) - 1, np.float32), np.empty(len(keys), np.float32)
    for query in range(len(query_keys)):
        spread(queries, query, sc, reach)
        for document in range(len(keys)):
            itself = keys[document] == query_keys[query]
            total[document] = 0 if itself else dot_row(documents, document, reach)
        largest(total, places[query], best[query])
    return places, best


@kernel
def vote(nearest: Nearest, labels: Lists, voters: int, count: int, width: int) -> Poll:
    """The first documents of each cluster vote for their labels, which are below `count`.

    A strength is the votes, plus a fraction that grows with the nearest document's similarity.
    That breaks ties, and ranks the categories that had no vote.
    """
    queries, searched, depth = nearest.documents.shape
    categories = np.full((queries, width), -1, np.int32)
    strengths, medians = np.zeros((queries, width), np.float32), np.ones(queries, np.int32)
    total, sizes = np.empty(count, np.float32), np.empty(searched * voters, np.int32)
    for query in range(queries):
        total[:], voted = 0, 0
        for route in range(searched):
            for rank in range(depth):
                similarity = nearest.similarities[query, route, rank]
                if similarity == 0:
                    break
                document = nearest.documents[query, route, rank]
                fraction = min(similarity / (1 + similarity), 0.99)
                for entry in entries(labels.starts, document):
                    votes, earlier = divmod(total[labels.items[entry]], 1)
                    total[labels.items[entry]] = votes + (rank < voters) + max(earlier, fraction)
                if rank < voters:
                    sizes[voted] = labels.starts[document + 1] - labels.starts[document]
                    voted += 1
        largest(total, categories[query], strengths[query])
        while 2 * (sizes[:voted] <= medians[query]).sum() < voted:
            medians[query] += 1
    return Poll(categories, strengths, medians)


@kernel
def fill_up(categories: np.ndarray, routes: np.ndarray, members: Lists, count: int) -> None:
    """Put the other members of each query's clusters into its free places."""
    listed = np.full(count, -1, np.int32)
    for query in range(len(categories)):
        row, size = categories[query], 0
        while size < len(row) and row[size] >= 0:
            listed[row[size]] = query
            size += 1
        for cluster in routes[query]:
            if cluster >= 0:
                for entry in entries(members.starts, cluster):
                    if size < len(row) and listed[members.items[entry]] != query:
                        row[size] = members.items[entry]
                        size += 1
                        listed[members.items[entry]] = query
