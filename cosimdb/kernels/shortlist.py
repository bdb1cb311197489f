"""The first pass: an inverted index finds the few categories that are worth a closer look."""

import numpy as np

from cosimdb.kernels import kernel, tight
from cosimdb.kernels.counts import UNIT, Counts, Tally
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import entries, largest

SHARE_WEIGHT = 0.5  # of the category's share of each term, beside the cosine


@tight
def posting_scale(square: float, support: float) -> float:
    """Turns a centroid's entry into its part of the cosine, plus the category's share of a term."""
    return 1 / np.sqrt(max(square, 1.0)) + SHARE_WEIGHT / (support + 1)


@kernel
def postings_between(tally: Tally, categories: np.ndarray, low: int, high: int) -> Rows:
    """For each of the categories, its postings for a range of terms, which is numbered from 0."""
    counts, starts = tally.counts, np.zeros(len(categories) + 1, np.int64)
    firsts = np.empty(len(categories), np.int64)
    for row, category in enumerate(categories):
        firsts[row] = _first_from(counts, category, low)
        starts[row + 1] = starts[row] + _first_from(counts, category, high) - firsts[row]
    terms, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for row, category in enumerate(categories):
        for place in range(starts[row], starts[row + 1]):
            entry = np.uint64(firsts[row] + place - starts[row])
            term, centroid = counts.terms[entry], counts.weights[entry] + counts.names[entry]
            scale = posting_scale(tally.squares[category], tally.support[term])
            terms[place], values[place] = term - low, centroid * scale / UNIT
    return Rows(starts, terms, values)


@tight
def _first_from(counts: Counts, category: int, term: int) -> int:
    low, high = counts.starts[category], counts.starts[category + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if counts.terms[middle] < term else (low, middle)
    return low


@kernel
def shortlist(documents: Rows, own: Lists, index: Rows, tally: Tally, length: int) -> np.ndarray:
    """The best categories for each document, padded with -1.

    A stored document comes with its `own` categories, and is taken out of them first.
    """
    count, categories = len(documents.starts) - 1, len(tally.sizes)
    found = np.full((count, length), -1, np.int32)
    scores, gathered = np.zeros(categories, np.float32), np.empty(categories + 1, np.float32)
    seen, best = np.empty(categories + 1, np.int32), np.empty(length, np.float32)
    for document in range(count):
        postings = 0
        for entry in entries(documents.starts, document):
            term, weight = documents.columns[entry], documents.values[entry]
            for posting in entries(index.starts, term):
                scores[np.uint32(index.columns[posting])] += weight * index.values[posting]
            postings += index.starts[term + 1] - index.starts[term]
        for label in entries(own.starts, document):
            scores[own.items[label]] = _left_out(
                documents, document, own.items[label], index, tally
            )
        if categories < 4 * postings:
            largest(scores, found[document], best)
            scores[:] = 0
        else:
            size = _gather(documents, document, index, scores, seen, gathered)
            for rank in range(largest(gathered[:size], found[document], best)):
                found[document, rank] = seen[found[document, rank]]
    return found


@tight
def _left_out(documents: Rows, document: int, category: int, index: Rows, tally: Tally) -> float:
    """The score that a category would have without this document of its own."""
    square, dot, shares = tally.squares[category], 0.0, 0.0
    for entry in entries(documents.starts, document):
        term, weight = documents.columns[entry], documents.values[entry]
        value = np.float32(0)
        for posting in entries(index.starts, term):
            value += index.values[posting] * np.float32(index.columns[posting] == category)
        rest = value / posting_scale(square, tally.support[term]) - weight
        if rest > 0.01 * weight:
            dot += weight * rest
            shares += weight * rest * SHARE_WEIGHT / tally.support[term]
    return dot / np.sqrt(max(square - 1 - 2 * dot, 1.0)) + shares


@tight
def _gather(
    documents: Rows,
    document: int,
    index: Rows,
    scores: np.ndarray,
    seen: np.ndarray,
    gathered: np.ndarray,
) -> int:
    """Collect and clear the scores by way of the postings: cheaper when categories abound."""
    size = 0
    for entry in entries(documents.starts, document):
        for posting in entries(index.starts, documents.columns[entry]):
            category = np.uint32(index.columns[posting])
            seen[size], gathered[size] = category, scores[category]
            size += scores[category] > 0
            scores[category] = 0
    return size
