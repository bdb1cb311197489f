"""Find the terms that documents share with their shortlisted categories.

The work goes category by category, so that a category's row is read once for a whole batch.
"""

from typing import Any, NamedTuple

import numpy as np

from cosimdb.kernels import inlined, kernel
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import entries

SEARCH_COST = 8
"""A binary search costs about as much as entering this many terms in a lookup table."""


class Matcher(NamedTuple):
    slots: np.ndarray  # for each term: 1 + its place in the latest opened row to have it
    here: np.ndarray  # the matched entries of the document
    there: np.ndarray  # and of the row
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
        np.empty(longest + 1, np.uint64),
        np.empty(longest + 1, np.uint32),
        len(documents.columns) / len(documents.starts),
    )


@kernel
def end_of_run(pairs: np.ndarray, first: int) -> int:
    stop = first
    while stop < len(pairs) and pairs[stop] >> 32 == pairs[first] >> 32:
        stop += 1
    return stop


@inlined
def open_row(matcher: Matcher, terms: np.ndarray, first: int, stop: int, searches: float) -> bool:
    """Enter a row in the lookup table, if that beats searching. Later rows lie further on, so
    what earlier ones left in the table need not be cleared."""
    if len(matcher.slots) == 0 or searches * SEARCH_COST < stop - first:
        return False
    for place in range(np.uint64(first), np.uint64(stop)):
        matcher.slots[np.uint32(terms[place])] = place + np.uint64(1)
    return True


@inlined
def match(
    matcher: Matcher,
    terms: np.ndarray,
    first: int,
    stop: int,
    opened: bool,
    documents: Rows,
    document: int,
) -> Any:
    """Fill `here` and `there`; returns the number of matches. No branch depends on the data."""
    found, one = np.uint64(0), np.uint64(1)
    if opened:
        for entry in entries(documents.starts, document):
            slot = matcher.slots[np.uint32(documents.columns[entry])]
            matcher.here[found], matcher.there[found] = entry, slot - one
            found += np.uint64(slot > np.uint32(first))
    elif stop > first:
        # All searches advance together, so that their cache misses overlap.
        begin, end = (
            np.uint64(documents.starts[document]),
            np.uint64(documents.starts[document + 1]),
        )
        low, size = matcher.there, stop - first
        for term in range(end - begin):
            low[term] = first
        while size > 1:
            half = np.uint32(size >> 1)
            for term in range(end - begin):
                beyond = terms[low[term] + half] <= documents.columns[begin + np.uint64(term)]
                low[term] += half * np.uint32(beyond)
            size -= np.int64(half)
        for entry in range(begin, end):
            place = low[entry - begin]
            matcher.here[found], matcher.there[found] = entry, place
            found += np.uint64(terms[place] == documents.columns[entry])
    return np.int64(found)


@kernel
def dots(documents: Rows, pairs: np.ndarray, length: int, rows: Rows, terms: int) -> np.ndarray:
    """Each document's dot products with its candidates' rows."""
    products = np.zeros((len(documents.starts) - 1) * length, np.float32)
    matcher, first = new_matcher(documents, terms), 0
    while first < len(pairs):
        category, stop = pairs[first] >> 32, end_of_run(pairs, first)
        begin, end = rows.starts[category], rows.starts[category + 1]
        opened = open_row(matcher, rows.columns, begin, end, (stop - first) * matcher.mean_length)
        for pair in range(first, stop):
            cell, total = np.uint32(pairs[pair]), np.float32(0)
            document = cell // np.uint32(length)
            for hit in range(match(matcher, rows.columns, begin, end, opened, documents, document)):
                total += documents.values[matcher.here[hit]] * rows.values[matcher.there[hit]]
            products[cell] = total
        first = stop
    return products.reshape((len(documents.starts) - 1, length))
