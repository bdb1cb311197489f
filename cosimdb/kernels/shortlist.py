"""The inverted index, which finds the few categories that are worth a closer look.

A category's score for a document is Σ x × strength over the document's terms, where x is the term's
weight in the document. With w as its entry in the category's centroid,

    strength = w / ‖centroid‖ + SHARE_WEIGHT × w / (the term's document frequency + 1)

The first part adds up to the cosine, and the second is the category's share of the term.

The index keeps each term's strongest categories. A *posting* is one int32 for one of those:

    bits 8-30    the category
    bits 0-7     the strength on a logarithmic scale, as a place in STRENGTHS
"""

import numpy as np

from cosimdb.kernels.allowed import Allowed, clear_forbidden, is_restricted
from cosimdb.kernels.counts import Counts, cell_weight
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.lookup import search
from cosimdb.kernels.patched import Patched, locate
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import entries, largest, longest_row

SHARE_WEIGHT = 0.5
"""Raising it favours the categories that have a term to themselves, over those that are like the
whole text."""

# The fields of a posting.
_CATEGORY_SHIFT = 8
MOST_CATEGORIES = 1 << 23
_LEVEL_MASK = 255  # also the highest level
_LEVELS_PER_DOUBLING = 16
"""More would round strengths less, and cover a narrower range than the present 2⁻¹⁵ to 2."""
_LEVEL_OF_ONE = 239
STRENGTHS = (2 ** ((np.arange(256) - _LEVEL_OF_ONE) / _LEVELS_PER_DOUBLING)).astype(np.float32)

POSTING_COST = 4
"""Visiting a posting again costs about as much as scanning so many scores. Raising it has more
documents scan every category."""


@inline
def _pack_posting(category: int, strength: np.float32) -> int:
    level = _LEVELS_PER_DOUBLING * np.log2(strength) + _LEVEL_OF_ONE + 0.5
    return category << _CATEGORY_SHIFT | int(min(max(level, 0), _LEVEL_MASK))


@inline
def _posting_category(posting: np.int32) -> np.uint32:
    return np.uint32(np.uint32(posting) >> np.uint32(_CATEGORY_SHIFT))


@inline
def _posting_strength(posting: np.int32) -> np.float32:
    return STRENGTHS[np.uint32(posting) & np.uint32(_LEVEL_MASK)]


@inline
def _cell_strength(counts: Counts, category: int, term: int, cell: np.int32) -> np.float32:
    one = np.float32(1)
    inverse_norm = one / np.sqrt(max(np.float32(counts.squared_norms[category]), one))
    frequency = counts.document_frequency[np.uint32(term)]
    return cell_weight(cell) * (inverse_norm + np.float32(SHARE_WEIGHT) / (frequency + one))


@kernel
def strengths_between(counts: Counts, cells: Csr, terms: np.ndarray, low: int, high: int) -> Csr:
    """Return the strengths of the cells in the columns from `low` to `high`, renumbered from 0.

    `cells` has a row for each category, and `terms` has the term that each column stands for.
    """
    categories = len(cells.starts) - 1
    starts = np.zeros(categories + 1, np.int64)
    firsts = np.empty(categories, np.int64)
    for category in range(categories):
        firsts[category] = _bisect(cells, category, low)
        count = _bisect(cells, category, high) - firsts[category]
        starts[category + 1] = starts[category] + count

    columns = np.empty(starts[-1], np.int32)
    strengths = np.empty(starts[-1], np.float32)
    for category in range(categories):
        for place in range(starts[category], starts[category + 1]):
            entry = np.uint64(firsts[category] + place - starts[category])
            column = cells.columns[entry]
            columns[place] = column - low
            strengths[place] = _cell_strength(counts, category, terms[column], cells.values[entry])
    return Csr(starts, columns, strengths)


@inline
def _bisect(rows: Csr, row: int, column: int) -> int:
    """Return the place of a sorted row's first entry in that column or a later one."""
    low = rows.starts[row]
    high = rows.starts[row + 1]
    while low < high:
        middle = (low + high) // 2
        if rows.columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def merge_postings(old: Lists, new: Csr, categories: int, limit: int) -> Lists:
    """Return each term's strongest postings, after some of its categories got new strengths.

    `new` is terms × categories. A strength of 0 there takes the old posting away.
    """
    starts = np.zeros(len(old.starts), np.int64)
    postings = np.empty(len(old.items) + len(new.columns), np.int32)
    renewed_for = np.zeros(categories, np.int32)  # 1 + the last term with a new strength for it
    candidates = np.empty(categories, np.int32)
    strengths = np.empty(categories, np.float32)
    places = np.empty(limit, np.int32)
    best = np.empty(limit, np.float32)
    size = 0
    for term in range(len(starts) - 1):
        count = 0
        for entry in entries(new.starts, term):
            renewed_for[new.columns[entry]] = term + 1
            if new.values[entry] > 0:
                candidates[count] = new.columns[entry]
                strengths[count] = new.values[entry]
                count += 1
        for entry in entries(old.starts, term):
            category = _posting_category(old.items[entry])
            if renewed_for[category] != term + 1:
                candidates[count] = category
                strengths[count] = _posting_strength(old.items[entry])
                count += 1

        too_many = count > limit
        if too_many:
            count = largest(strengths[:count], places, best)
        for rank in range(count):
            place = places[rank] if too_many else rank
            postings[size] = _pack_posting(candidates[place], strengths[place])
            size += 1
        starts[term + 1] = size
    return Lists(starts, postings[:size])


@kernel
def shortlist(
    documents: Csr, own: Lists, index: Patched, counts: Counts, length: int, allowed: Allowed
) -> np.ndarray:
    """Return the allowed categories with the best scores for each document, padded with -1.

    A stored document that was taken out of the counts is still in the index. It comes with its
    `own` categories, whose strengths are then taken from the counts.
    """
    height = len(documents.starts) - 1
    categories = len(counts.sizes)
    found = np.full((height, length), -1, np.int32)
    scores = np.zeros(categories, np.float32)  # all 0 between documents
    best = np.empty(length, np.float32)
    touched = np.empty(categories + 1, np.int32)
    touched_scores = np.empty(categories + 1, np.float32)
    longest = longest_row(documents)
    cursors = np.empty(longest, np.uint32)
    cells = np.empty(longest, np.int32)
    for document in range(height):
        visited = _add_postings(documents, document, index, scores)
        for label in entries(own.starts, document):
            category = own.items[label]
            if scores[category] > 0:
                scores[category] = _score_from_counts(
                    documents, document, category, index, counts, cursors, cells
                )
        if categories < POSTING_COST * visited and not is_restricted(allowed, document):
            largest(scores, found[document], best)
            scores.fill(0)
        else:
            size = _collect_scores(documents, document, index, scores, touched, touched_scores)
            clear_forbidden(allowed, document, touched[:size], touched_scores)
            count = largest(touched_scores[:size], found[document], best)
            for rank in range(count):
                found[document, rank] = touched[found[document, rank]]
    return found


@inline
def _add_postings(documents: Csr, document: int, index: Patched, scores: np.ndarray) -> int:
    """Add x × strength to the scores for each term's postings. Return how many there were."""
    visited = 0
    for entry in entries(documents.starts, document):
        postings, begin, end = locate(index, documents.columns[entry])
        x = documents.values[entry]
        for place in range(np.uint64(begin), np.uint64(end)):
            posting = postings.items[place]
            scores[_posting_category(posting)] += x * _posting_strength(posting)
        visited += end - begin
    return visited


@inline
def _score_from_counts(
    documents: Csr,
    document: int,
    category: int,
    index: Patched,
    counts: Counts,
    cursors: np.ndarray,
    cells: np.ndarray,
) -> float:
    """Return a left-out document's score for one of its own categories.

    As for any other category, only the terms that have a posting for it count.
    """
    row = slice(documents.starts[document], documents.starts[document + 1])
    terms = documents.columns[row]
    values = documents.values[row]
    # Leaving the document out changed the cell of each of its terms, so none is in the base.
    changes = counts.changes
    search(changes, changes.starts[category], changes.starts[category + 1], terms, cursors, cells)
    for place in range(len(terms)):
        if cells[place] != 0 and not _has_posting(index, terms[place], category):
            cells[place] = 0
    score = np.float32(0)
    for place in range(len(terms)):
        score += values[place] * _cell_strength(counts, category, terms[place], cells[place])
    return score


@inline
def _has_posting(index: Patched, term: int, category: int) -> bool:
    """Return whether the term has a posting for the category.

    The loop stays in 32 bits and has no early exit, so that it can use SIMD.
    """
    postings, begin, end = locate(index, term)
    found = np.uint32(0)
    for place in range(np.uint64(begin), np.uint64(end)):
        is_match = _posting_category(postings.items[place]) == np.uint32(category)
        found = np.uint32(found | np.uint32(is_match))
    return found != 0


@inline
def _collect_scores(
    documents: Csr,
    document: int,
    index: Patched,
    scores: np.ndarray,
    touched: np.ndarray,
    touched_scores: np.ndarray,
) -> int:
    """Move the positive scores to a list, by way of the postings, and return its length."""
    size = 0
    for entry in entries(documents.starts, document):
        postings, begin, end = locate(index, documents.columns[entry])
        for place in range(np.uint64(begin), np.uint64(end)):
            category = _posting_category(postings.items[place])
            # Each is written, and stays only if `size` moves on. A branch would be slower.
            touched[size] = category
            touched_scores[size] = scores[category]
            size += scores[category] > 0
            scores[category] = 0
    return size


@kernel
def unite(proposals: np.ndarray) -> np.ndarray:
    """Return each row of categories without its repeats, and with its padding of -1 at the end."""
    united = np.full(proposals.shape, -1, np.int32)
    for document in range(len(proposals)):
        size = 0
        for category in proposals[document]:
            is_new = category >= 0
            for rank in range(size):
                is_new &= united[document, rank] != category
            if is_new:
                united[document, size] = category
                size += 1
    return united
