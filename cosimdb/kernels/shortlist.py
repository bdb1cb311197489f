"""The first pass: an inverted index finds the few categories that are worth a closer look.

A posting is one 32-bit number: a category, and in the lowest byte how strongly the term speaks
for it, as a place in STRENGTHS.
"""

import numpy as np

from cosimdb.kernels.counts import Counts, cell_weight
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.matching import longest_row, search
from cosimdb.kernels.patched import Patched, locate
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import entries, largest

SHARE_WEIGHT = 0.5  # of the category's share of each term, beside the cosine
PER_OCTAVE, UNITY = 16, 239
STRENGTHS = (2 ** ((np.arange(256) - UNITY) / PER_OCTAVE)).astype(np.float32)
MOST_CATEGORIES = 1 << 23


@inline
def strength(counts: Counts, category: int, term: int, cell: np.int32) -> np.float32:
    """A term's part of the cosine with a category, plus the category's share of the term."""
    one = np.float32(1)
    per_length = one / np.sqrt(max(np.float32(counts.squared_norms[category]), one))
    return cell_weight(cell) * (
        per_length + np.float32(SHARE_WEIGHT) / (counts.document_frequency[np.uint32(term)] + one)
    )


@kernel
def strengths_between(counts: Counts, cells: Csr, terms: np.ndarray, low: int, high: int) -> Csr:
    """The strengths of some columns of `cells`, numbered from 0. Its columns stand for `terms`."""
    categories = len(cells.starts) - 1
    starts, firsts = np.zeros(categories + 1, np.int64), np.empty(categories, np.int64)
    for category in range(categories):
        firsts[category] = _first_from(cells, category, low)
        starts[category + 1] = (
            starts[category] + _first_from(cells, category, high) - firsts[category]
        )
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for category in range(categories):
        for place in range(starts[category], starts[category + 1]):
            entry = np.uint64(firsts[category] + place - starts[category])
            column = cells.columns[entry]
            columns[place] = column - low
            values[place] = strength(counts, category, terms[column], cells.values[entry])
    return Csr(starts, columns, values)


@inline
def _first_from(rows: Csr, row: int, column: int) -> int:
    low, high = rows.starts[row], rows.starts[row + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows.columns[middle] < column else (low, middle)
    return low


@kernel
def merge_postings(old: Lists, new: Csr, categories: int, limit: int) -> Lists:
    """Each term's best postings, after some of its categories got new strengths, perhaps of 0."""
    starts, size = np.zeros(len(old.starts), np.int64), 0
    postings = np.empty(len(old.items) + len(new.columns), np.int32)
    owners, values = np.empty(categories, np.int32), np.empty(categories, np.float32)
    places, best = np.empty(limit, np.int32), np.empty(limit, np.float32)
    renewed = np.zeros(categories, np.int32)
    for term in range(len(starts) - 1):
        count = 0
        for entry in entries(new.starts, term):
            renewed[new.columns[entry]] = term + 1
            if new.values[entry] > 0:
                owners[count], values[count] = new.columns[entry], new.values[entry]
                count += 1
        for entry in entries(old.starts, term):
            if renewed[old.items[entry] >> 8] != term + 1:
                owners[count] = old.items[entry] >> 8
                values[count] = STRENGTHS[old.items[entry] & 255]
                count += 1
        crowded = count > limit
        for rank in range(largest(values[:count], places, best) if crowded else count):
            place = places[rank] if crowded else rank
            step = min(max(PER_OCTAVE * np.log2(values[place]) + UNITY + 0.5, 0), 255)
            postings[size] = owners[place] << 8 | int(step)
            size += 1
        starts[term + 1] = size
    return Lists(starts, postings[:size])


@kernel
def shortlist(
    documents: Csr, own: Lists, index: Patched, counts: Counts, length: int
) -> np.ndarray:
    """The best categories for each document, padded with -1.

    A stored document that was taken out of the counts is still in the index. It comes with its
    `own` categories, whose strengths are then taken from the counts.
    """
    count, categories = len(documents.starts) - 1, len(counts.sizes)
    found, longest = np.full((count, length), -1, np.int32), longest_row(documents)
    scores, gathered = np.zeros(categories, np.float32), np.empty(categories + 1, np.float32)
    seen, best = np.empty(categories + 1, np.int32), np.empty(length, np.float32)
    places, cells = np.empty(longest, np.uint32), np.empty(longest, np.int32)
    for document in range(count):
        postings = _accumulate(documents, document, index, scores)
        for label in entries(own.starts, document):
            category = own.items[label]
            if scores[category] > 0:
                scores[category] = _recounted(
                    documents, document, category, index, counts, places, cells
                )
        if categories < 4 * postings:
            largest(scores, found[document], best)
            scores.fill(0)
        else:
            size = _gather(documents, document, index, scores, seen, gathered)
            for rank in range(largest(gathered[:size], found[document], best)):
                found[document, rank] = seen[found[document, rank]]
    return found


@inline
def _accumulate(documents: Csr, document: int, index: Patched, scores: np.ndarray) -> int:
    total = 0
    for entry in entries(documents.starts, document):
        postings, begin, end = locate(index, documents.columns[entry])
        x = documents.values[entry]
        for place in range(np.uint64(begin), np.uint64(end)):
            posting = np.uint32(postings.items[place])
            scores[posting >> np.uint32(8)] += x * STRENGTHS[posting & np.uint32(255)]
        total += end - begin
    return total


@inline
def _recounted(
    documents: Csr,
    document: int,
    category: int,
    index: Patched,
    counts: Counts,
    places: np.ndarray,
    cells: np.ndarray,
) -> float:
    row, score = slice(documents.starts[document], documents.starts[document + 1]), np.float32(0)
    terms, values = documents.columns[row], documents.values[row]
    # Leaving the document out changed the cell of each of its terms.
    for term in range(len(terms)):
        cells[term] = 0
    changes, wanted = counts.changes, np.uint32(category)
    search(changes, changes.starts[category], changes.starts[category + 1], terms, places, cells)
    for term in range(len(terms)):
        if cells[term]:
            (postings, begin, end), posted = locate(index, terms[term]), np.uint32(0)
            for place in range(np.uint64(begin), np.uint64(end)):
                owner = np.uint32(np.uint32(postings.items[place]) >> np.uint32(8))
                posted = np.uint32(posted | np.uint32(owner == wanted))
            cells[term] *= posted
    for term in range(len(terms)):
        score += values[term] * strength(counts, category, terms[term], cells[term])
    return score


@inline
def _gather(
    documents: Csr,
    document: int,
    index: Patched,
    scores: np.ndarray,
    seen: np.ndarray,
    gathered: np.ndarray,
) -> int:
    """Collect and clear the scores by way of the postings: cheaper when categories abound."""
    size = 0
    for entry in entries(documents.starts, document):
        postings, begin, end = locate(index, documents.columns[entry])
        for place in range(np.uint64(begin), np.uint64(end)):
            category = np.uint32(postings.items[place] >> 8)
            seen[size], gathered[size] = category, scores[category]
            size += scores[category] > 0
            scores[category] = 0
    return size


@kernel
def unite(proposals: np.ndarray) -> np.ndarray:
    """Each row without its repeats, and with its padding at the end."""
    united = np.full(proposals.shape, -1, np.int32)
    for document in range(len(proposals)):
        size = 0
        for category in proposals[document]:
            new = category >= 0
            for rank in range(size):
                new &= united[document, rank] != category
            if new:
                united[document, size] = category
                size += 1
    return united
