"""Look up a document's terms in the sorted row of each category on its shortlist.

The work goes category by category. A row that many documents ask about is scattered into a *table*
with a place for every term. In any other, the terms are found by binary search.

A *pair* is one int64 for a document and one of its candidates:

    bits 32-62    the category
    bits  0-31    its place in the flattened shortlist: document × length + rank
"""

import numpy as np

from cosimdb.kernels.counts import Counts
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.patched import Patched, locate
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import longest_row

_CATEGORY_SHIFT = 32

SEARCH_COST = 10
"""A binary search costs about as much as scattering so many entries and clearing them again.
Raising it sends more rows through the table. It changes only the speed."""
TABLE_PLACES_PER_ENTRY = 200
"""A batch gets a table only if that has fewer places than this for each entry of the batch.
Raising it spares smaller batches their searches, but has them zero a whole table."""


@kernel
def pairs_by_category(shortlist: np.ndarray, categories: int) -> np.ndarray:
    """Return a pair for each candidate on a shortlist, grouped by category.

    This is a counting sort. The groups come in order of first appearance, so that a small batch
    need not visit every category.
    """
    candidates = shortlist.reshape(-1)
    cursors = np.zeros(categories, np.int32)  # each group's size, and later its next free place
    distinct = np.empty(len(candidates), np.int32)
    groups = 0
    for category in candidates:
        if category >= 0:
            if cursors[category] == 0:
                distinct[groups] = category
                groups += 1
            cursors[category] += 1

    total = 0
    for category in distinct[:groups]:
        group_size = cursors[category]
        cursors[category] = total
        total += group_size

    pairs = np.empty(total, np.int64)
    for place in range(len(candidates)):
        category = candidates[place]
        if category >= 0:
            pairs[cursors[category]] = np.int64(category) << _CATEGORY_SHIFT | place
            cursors[category] += 1
    return pairs


@inline
def pair_category(pair: np.int64) -> int:
    return pair >> _CATEGORY_SHIFT


@inline
def pair_place(pair: np.int64, length: int) -> tuple[int, int]:
    """Return a pair's document and rank, on a shortlist of the given length."""
    return divmod(np.uint32(pair), np.uint32(length))


@inline
def end_of_group(pairs: np.ndarray, first: int) -> int:
    """Return the place of the next pair that has another category."""
    category = pair_category(pairs[first])
    stop = first
    while stop < len(pairs) and pair_category(pairs[stop]) == category:
        stop += 1
    return stop


@inline
def table_size(documents: Csr, terms: int) -> int:
    """Return the number of terms, or 0 if the batch is too small to pay for a table."""
    height = len(documents.starts) - 1
    if height > 1 and len(documents.columns) * TABLE_PLACES_PER_ENTRY > terms:
        return terms
    return 0


@inline
def table_is_faster(table: np.ndarray, documents: Csr, askers: int, row_length: int) -> bool:
    """Return whether to scatter a row that so many documents of the batch ask about."""
    searches = askers * len(documents.columns) / len(documents.starts)
    return len(table) > 0 and searches * SEARCH_COST > row_length


@inline
def scatter(table: np.ndarray, rows: Csr, begin: int, end: int) -> None:
    """Write the entries from `begin` to `end` into the table."""
    for entry in range(np.uint64(begin), np.uint64(end)):
        table[np.uint32(rows.columns[entry])] = rows.values[entry]


@inline
def clear(table: np.ndarray, rows: Csr, begin: int, end: int) -> None:
    """Set what `scatter` wrote back to 0."""
    for entry in range(np.uint64(begin), np.uint64(end)):
        table[np.uint32(rows.columns[entry])] = 0


@inline
def gather(table: np.ndarray, terms: np.ndarray, found: np.ndarray) -> None:
    """Fill `found` with the table's value for each term."""
    for place in range(len(terms)):
        found[place] = table[np.uint32(terms[place])]


@inline
def search(
    rows: Csr, begin: int, end: int, terms: np.ndarray, cursors: np.ndarray, found: np.ndarray
) -> None:
    """Fill `found` with each term's value among the entries from `begin` to `end`, or else 0."""
    for place in range(len(terms)):
        found[place] = 0
    _search_over(rows, begin, end, terms, cursors, found)


@inline
def search_cells(
    counts: Counts, category: int, terms: np.ndarray, cursors: np.ndarray, found: np.ndarray
) -> None:
    """Fill `found` with the category's cell for each term, or else 0."""
    for place in range(len(terms)):
        found[place] = 0
    for rows in (counts.base, counts.changes):
        _search_over(rows, rows.starts[category], rows.starts[category + 1], terms, cursors, found)


@inline
def _search_over(
    rows: Csr, begin: int, end: int, terms: np.ndarray, cursors: np.ndarray, found: np.ndarray
) -> None:
    """Overwrite `found` for the terms that the row has. `cursors` is scratch space.

    The binary searches of all the terms advance in step, and no branch depends on the data. So the
    processor can wait for many cache misses at once.
    """
    remaining = end - begin
    if remaining == 0:
        return
    for place in range(len(terms)):
        cursors[place] = begin
    while remaining > 1:
        half = np.uint32(remaining >> 1)
        for place in range(len(terms)):
            in_upper_half = rows.columns[cursors[place] + half] <= terms[place]
            cursors[place] += half * np.uint32(in_upper_half)
        remaining -= np.int64(half)
    for place in range(len(terms)):
        value = rows.values[cursors[place]]
        is_hit = rows.columns[cursors[place]] == terms[place]
        found[place] = value if is_hit else found[place]


@kernel
def add_dot_products(
    documents: Csr, pairs: np.ndarray, weights: Patched, terms: int, unit: float, out: np.ndarray
) -> None:
    """Add unit × (documents[document] · weights[category]) to out[document, rank], for each pair.

    The weights are int8, and have `terms` columns.
    """
    longest = longest_row(documents)
    table = np.zeros(table_size(documents, terms), np.int8)
    cursors = np.empty(longest, np.uint32)
    found = np.empty(longest, np.int8)
    _add_dot_products(documents, pairs, weights, unit, table, cursors, found, out)


@inline
def _add_dot_products(
    documents: Csr,
    pairs: np.ndarray,
    weights: Patched,
    unit: float,
    table: np.ndarray,
    cursors: np.ndarray,
    found: np.ndarray,
    out: np.ndarray,
) -> None:
    stop = 0
    while stop < len(pairs):
        first = stop
        stop = end_of_group(pairs, first)
        rows, begin, end = locate(weights, pair_category(pairs[first]))
        if begin == end:
            continue
        use_table = table_is_faster(table, documents, stop - first, end - begin)
        if use_table:
            scatter(table, rows, begin, end)
        for pair in range(first, stop):
            document, rank = pair_place(pairs[pair], out.shape[1])
            row = slice(documents.starts[document], documents.starts[document + 1])
            terms = documents.columns[row]
            values = documents.values[row]
            if use_table:
                gather(table, terms, found)
            else:
                search(rows, begin, end, terms, cursors, found)
            out[document, rank] += unit * _dot(values, found)
        if use_table:
            clear(table, rows, begin, end)


@inline
def _dot(values: np.ndarray, weights: np.ndarray) -> np.float32:
    total = np.float32(0)
    for place in range(len(values)):
        total += values[place] * np.float32(weights[place])
    return total
