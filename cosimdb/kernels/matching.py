"""Find the terms that documents share with their shortlisted categories.

The work goes category by category, so that a category's row is read once for a whole batch.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import inlined, kernel
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import entries

SEARCH_COST = 8
"""A binary search costs about as much as entering this many terms in a lookup table."""


class Matcher(NamedTuple):
    slots: np.ndarray  # for each term: 1 + its place in the open row, or 0
    here: np.ndarray  # the matched entries of the document
    there: np.ndarray  # and of the row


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
    )


@kernel
def end_of_run(pairs: np.ndarray, first: int) -> int:
    stop = first
    while stop < len(pairs) and pairs[stop] >> 32 == pairs[first] >> 32:
        stop += 1
    return stop


@kernel
def open_row(matcher: Matcher, terms: np.ndarray, documents: Rows, visitors: int) -> bool:
    """Enter a row in the lookup table, if enough documents will visit it."""
    searches = visitors * len(documents.columns) / (len(documents.starts) - 1)
    if len(matcher.slots) == 0 or searches * SEARCH_COST < len(terms):
        return False
    for place in range(len(terms)):
        matcher.slots[np.uint32(terms[place])] = place + 1
    return True


@kernel
def close_row(matcher: Matcher, terms: np.ndarray, opened: bool) -> None:
    if opened:
        for term in terms:
            matcher.slots[np.uint32(term)] = 0


@inlined
def match(matcher: Matcher, terms: np.ndarray, opened: bool, documents: Rows, document: int) -> int:
    """Fill `here` and `there`; returns the number of matches. No branch depends on the data."""
    found = np.uint64(0)
    if opened:
        for entry in entries(documents.starts, document):
            slot = matcher.slots[np.uint32(documents.columns[entry])]
            matcher.here[found], matcher.there[found] = entry, slot - 1
            found += np.uint64(slot > 0)
    elif len(terms):
        # All searches advance together, so that their cache misses overlap.
        wanted = documents.columns[documents.starts[document] : documents.starts[document + 1]]
        low, size = matcher.there, len(terms)
        low[: len(wanted)] = 0
        while size > 1:
            half = np.uint32(size >> 1)
            for term in range(len(wanted)):
                low[term] += half * np.uint32(terms[low[term] + half] <= wanted[term])
            size -= half
        for term in range(len(wanted)):
            place = low[term]
            matcher.here[found], matcher.there[found] = documents.starts[document] + term, place
            found += np.uint64(terms[place] == wanted[term])
    return np.int64(found)  # type: ignore[return-value]


@kernel
def dots(documents: Rows, pairs: np.ndarray, length: int, rows: Rows, terms: int) -> np.ndarray:
    """Each document's dot products with its candidates' rows."""
    products = np.zeros((len(documents.starts) - 1, length), np.float32)
    matcher, first = new_matcher(documents, terms), 0
    while first < len(pairs):
        category, stop = pairs[first] >> 32, end_of_run(pairs, first)
        row = slice(rows.starts[category], rows.starts[category + 1])
        columns, values = rows.columns[row], rows.values[row]
        opened = open_row(matcher, columns, documents, stop - first)
        for pair in pairs[first:stop]:
            document, rank = divmod(pair & 0xFFFFFFFF, length)
            total = np.float32(0)
            for hit in range(match(matcher, columns, opened, documents, document)):
                total += documents.values[matcher.here[hit]] * values[matcher.there[hit]]
            products[document, rank] = total
        close_row(matcher, columns, opened)
        first = stop
    return products
