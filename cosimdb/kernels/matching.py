"""Find the values that a category's sorted row has for a document's terms.

The work goes category by category. A row that many documents ask about is entered in a table with
a place for every term, and any other is searched.
"""

import numpy as np

from cosimdb.kernels.counts import Counts
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.patched import Patched, locate
from cosimdb.kernels.ragged import Csr

SEARCH_COST = 10
"""A binary search costs about as much as entering so many terms in the table, and clearing them."""


@kernel
def pairs_by_category(shortlist: np.ndarray, categories: int) -> np.ndarray:
    """(category << 32) + cell, for each filled cell of a shortlist, grouped by category."""
    places, order, size = np.zeros(categories, np.int32), np.empty(shortlist.size, np.int32), 0
    cells = shortlist.reshape(-1)
    for category in cells:
        if category >= 0:
            order[size] = category
            size += places[category] == 0
            places[category] += 1
    total = 0
    for category in order[:size]:
        places[category], total = total, total + places[category]
    pairs = np.empty(total, np.int64)
    for cell in range(len(cells)):
        if cells[cell] >= 0:
            pairs[places[cells[cell]]] = np.int64(cells[cell]) << 32 | cell
            places[cells[cell]] += 1
    return pairs


@inline
def longest_row(documents: Csr) -> int:
    longest = 0
    for document in range(len(documents.starts) - 1):
        longest = max(longest, documents.starts[document + 1] - documents.starts[document])
    return longest


@inline
def table_size(documents: Csr, terms: int) -> int:
    """A few documents do not pay for a table."""
    return terms if len(documents.columns) * 200 > terms and len(documents.starts) > 2 else 0


@inline
def end_of_run(pairs: np.ndarray, first: int) -> int:
    stop = first
    while stop < len(pairs) and pairs[stop] >> 32 == pairs[first] >> 32:
        stop += 1
    return stop


@inline
def worth_entering(table: np.ndarray, documents: Csr, asked: int, length: int) -> bool:
    searches = asked * len(documents.columns) / len(documents.starts)
    return len(table) > 0 and searches * SEARCH_COST > length


@inline
def enter(table: np.ndarray, rows: Csr, begin: int, end: int, factor: int) -> None:
    """Put a row in the table, or with a factor of 0, take it out."""
    for place in range(np.uint64(begin), np.uint64(end)):
        table[np.uint32(rows.columns[place])] = rows.values[place] * factor


@inline
def fetch(table: np.ndarray, wanted: np.ndarray, found: np.ndarray) -> None:
    for term in range(len(wanted)):
        found[term] = table[np.uint32(wanted[term])]


@inline
def search(
    rows: Csr, begin: int, end: int, wanted: np.ndarray, places: np.ndarray, found: np.ndarray
) -> None:
    """Overwrite `found` where the row has a wanted term. No branch depends on the data, so the
    processor can wait for many cache misses at once."""
    size = end - begin
    for term in range(len(wanted)):
        places[term] = begin
    while size > 1:
        half = np.uint32(size >> 1)
        for term in range(len(wanted)):
            places[term] += half * np.uint32(rows.columns[places[term] + half] <= wanted[term])
        size -= np.int64(half)
    for term in range(len(wanted) * size):
        value, hit = rows.values[places[term]], rows.columns[places[term]] == wanted[term]
        found[term] = value if hit else found[term]


@inline
def search_cells(
    counts: Counts, category: int, wanted: np.ndarray, places: np.ndarray, found: np.ndarray
) -> None:
    """A category's cell for each wanted term."""
    for term in range(len(wanted)):
        found[term] = 0
    for rows in (counts.base, counts.changes):
        if rows.starts[category + 1] > rows.starts[category]:
            search(rows, rows.starts[category], rows.starts[category + 1], wanted, places, found)


@kernel
def add_dot_products(
    documents: Csr, pairs: np.ndarray, weights: Patched, terms: int, unit: float, out: np.ndarray
) -> None:
    """Add each document's dot products with its candidates' rows of multiples of a unit."""
    longest = longest_row(documents)
    table, found = np.zeros(table_size(documents, terms), np.int8), np.empty(longest, np.int8)
    _fill_dots(documents, pairs, weights, table, np.empty(longest, np.uint32), found, unit, out)


@inline
def _fill_dots(
    documents: Csr,
    pairs: np.ndarray,
    weights: Patched,
    table: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    unit: float,
    out: np.ndarray,
) -> None:
    first = 0
    while first < len(pairs):
        stop = end_of_run(pairs, first)
        rows, begin, end = locate(weights, pairs[first] >> 32)
        entered = worth_entering(table, documents, stop - first, end - begin)
        enter(table, rows, begin, end * entered, 1)
        for pair in range(first, stop if end > begin else first):
            document, rank = divmod(np.uint32(pairs[pair]), np.uint32(out.shape[1]))
            row = slice(documents.starts[document], documents.starts[document + 1])
            wanted, values, total = documents.columns[row], documents.values[row], np.float32(0)
            if entered:
                fetch(table, wanted, found)
            else:
                for term in range(len(wanted)):
                    found[term] = 0
                search(rows, begin, end, wanted, places, found)
            for term in range(len(wanted)):
                total += values[term] * np.float32(found[term])
            out[document, rank] += unit * total
        enter(table, rows, begin, end * entered, 0)
        first = stop
