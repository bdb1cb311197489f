"""Find the terms that documents share with their shortlisted categories.

The work goes category by category, so that a category's row is read once for a whole batch.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import kernel, tight
from cosimdb.kernels.ragged import Rows

SEARCH_COST = 16
"""A binary search costs about as much as entering this many terms in a lookup table."""


class Matcher(NamedTuple):
    slots: np.ndarray  # for each term: 1 + its place in the latest opened row to have it
    places: np.ndarray  # the same for each term of one document; a miss lies before the row
    mean_length: float  # of the documents


def by_category(shortlist: np.ndarray) -> np.ndarray:
    """(category << 32) + cell, for each filled cell of a shortlist, in order."""
    pairs = (shortlist.ravel().astype(np.int64) << 32) + np.arange(shortlist.size)
    pairs.sort()
    return pairs[pairs.searchsorted(0) :]


@kernel
def new_matcher(documents: Rows, terms: int) -> Matcher:
    longest = 0
    for document in range(len(documents.starts) - 1):
        longest = max(longest, documents.starts[document + 1] - documents.starts[document])
    worth_a_table = len(documents.columns) * 200 > terms
    return Matcher(
        np.zeros(terms if worth_a_table else 0, np.uint32),
        np.empty(longest + 1, np.uint32),
        len(documents.columns) / len(documents.starts),
    )


@tight
def end_of_run(pairs: np.ndarray, first: int) -> int:
    stop = first
    while stop < len(pairs) and pairs[stop] >> 32 == pairs[first] >> 32:
        stop += 1
    return stop


@tight
def open_row(matcher: Matcher, terms: np.ndarray, first: int, stop: int, searches: float) -> bool:
    """Enter a row in the lookup table, if that beats searching. Later rows lie further on, so
    what earlier ones left in the table need not be cleared."""
    if len(matcher.slots) == 0 or searches * SEARCH_COST < stop - first:
        return False
    for place in range(np.uint64(first), np.uint64(stop)):
        matcher.slots[np.uint32(terms[place])] = place + np.uint64(1)
    return True


@tight
def match(
    matcher: Matcher, terms: np.ndarray, first: int, stop: int, opened: bool, wanted: np.ndarray
) -> None:
    """Fill `places` for the wanted terms. No branch and no address written depends on the data,
    so the processor can wait for many cache misses at once."""
    places = matcher.places
    if opened:
        for term in range(len(wanted)):
            places[term] = matcher.slots[np.uint32(wanted[term])]
        return
    size = stop - first
    for term in range(len(wanted)):
        places[term] = first
    while size > 1:
        half = np.uint32(size >> 1)
        for term in range(len(wanted)):
            places[term] += half * np.uint32(terms[places[term] + half] <= wanted[term])
        size -= np.int64(half)
    for term in range(len(wanted)):
        places[term] = (places[term] + 1) * (terms[places[term]] == wanted[term])


@tight
def found_at(matcher: Matcher, term: int, first: int) -> tuple[np.uint32, np.float32]:
    """A term's place in the row and 1, or for a miss, the row's first place and 0."""
    slot, floor = matcher.places[term], np.uint32(first)
    return np.uint32(max(slot, np.uint32(floor + 1)) - 1), np.float32(slot > floor)


@kernel
def dots(documents: Rows, pairs: np.ndarray, length: int, rows: Rows, terms: int) -> np.ndarray:
    """Each document's dot products with its candidates' rows."""
    products = np.zeros((len(documents.starts) - 1) * length, np.float32)
    _fill_dots(documents, pairs, length, rows, new_matcher(documents, terms), products)
    return products.reshape((len(documents.starts) - 1, length))


@tight
def _fill_dots(
    documents: Rows,
    pairs: np.ndarray,
    length: int,
    rows: Rows,
    matcher: Matcher,
    products: np.ndarray,
) -> None:
    first = 0
    while first < len(pairs):
        category, stop = pairs[first] >> 32, end_of_run(pairs, first)
        begin, end = rows.starts[category], rows.starts[category + 1]
        opened = open_row(matcher, rows.columns, begin, end, (stop - first) * matcher.mean_length)
        for pair in range(first, stop if end > begin else first):
            cell, total = np.uint32(pairs[pair]), np.float32(0)
            document = cell // np.uint32(length)
            row = slice(documents.starts[document], documents.starts[document + 1])
            match(matcher, rows.columns, begin, end, opened, documents.columns[row])
            weights = documents.values[row]
            for term in range(len(weights)):
                place, hit = found_at(matcher, term, begin)
                total += hit * weights[term] * rows.values[place]
            products[cell] = total
        first = stop
