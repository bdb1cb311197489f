"""The ranker's features: what the counts of terms say about each shortlisted category.

For one document and one category, the sums run over the document's terms, where

    x     is the term's weight in the document, whose vector has length 1
    n     is the number of the category's documents that have the term
    P(category | term) = n / (the number of all documents that have the term + 1)
    P(term | category) = n / the category's size
    CP = P(category | term) × P(term | category)

A term is *known* if any counted document has it. `gather_evidence` computes the *matches*, from
"cosine" to "best_precision". `add_context` then rescales them, and adds the other features.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.counts import Counts, cell_documents, cell_is_named, cell_weight
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.lookup import (
    clear,
    end_of_group,
    gather,
    pair_category,
    pair_place,
    scatter,
    search_cells,
    table_is_faster,
    table_size,
)
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import entries, longest_row

FEATURES = (
    "closeness",  # √(the best cosine of any candidate, with unknown terms counted in the length)
    "cosine",  # with the centroid
    "name_cosine",  # √(Σ x² over the name's terms × the share of those that the document has)
    "precision",  # Σ x² P(category | term)
    "recall",  # Σ x² √P(term | category)
    "cp",  # Σ x² √CP
    "seen",  # Σ x² n / (n + 1)
    "best_precision",  # the largest P(category | term)
    "siblings",  # ⁴√(Σ cosine²), over the other shortlisted categories with the same parent
    "size",  # ln(the category's size)
    "length",  # ln(1 + the number of known terms)
    "known_share",  # Σ x² over the known terms
)
WIDTH = len(FEATURES)
CLOSENESS = FEATURES.index("closeness")
COSINE = FEATURES.index("cosine")
NAME_COSINE = FEATURES.index("name_cosine")
PRECISION = FEATURES.index("precision")
RECALL = FEATURES.index("recall")
CP = FEATURES.index("cp")
SEEN = FEATURES.index("seen")
BEST_PRECISION = FEATURES.index("best_precision")
SIBLINGS = FEATURES.index("siblings")
SIZE = FEATURES.index("size")
LENGTH = FEATURES.index("length")
KNOWN = FEATURES.index("known_share")

# A plain 0 or 1 would turn float32 arithmetic into float64.
_ZERO = np.float32(0)
_ONE = np.float32(1)

_PRECISION_STEPS = np.float32(1 << 14)
"""The best precision is found in whole steps, since a maximum of floats would rule out SIMD."""
_SMALLEST_SQUARED_NORM = 0.25
"""A floor that keeps the cosine with an empty centroid finite."""
_SMALLEST_KNOWN_SHARE = np.float32(1e-6)


class _Scratch(NamedTuple):
    table: np.ndarray  # a cell for every term, or empty
    cursors: np.ndarray  # for binary searches
    cells: np.ndarray  # one category's cell for each term of one document
    rarities: np.ndarray  # for each entry of the batch: 1 / √(the term's document frequency + 1)


class _CategoryFactors(NamedTuple):
    """What the features need to know of a category, whatever the document."""

    inverse_norm: np.float32  # of its centroid
    inverse_name_terms: np.float32
    inverse_root_size: np.float32
    log_size: np.float32


@kernel
def gather_evidence(
    documents: Csr, pairs: np.ndarray, counts: Counts, name_starts: np.ndarray, out: np.ndarray
) -> None:
    """Write each pair's matches and its category's size into out[document, rank].

    `name_starts` are the starts of a table with the terms of each category's name.
    """
    rarities = np.empty(len(documents.columns), np.float32)
    for entry in range(len(rarities)):
        frequency = counts.document_frequency[np.uint32(documents.columns[entry])]
        rarities[entry] = _ONE / np.sqrt(frequency + _ONE)
    longest = longest_row(documents)
    scratch = _Scratch(
        np.zeros(table_size(documents, len(counts.document_frequency)), np.int32),
        np.empty(longest, np.uint32),
        np.empty(longest, np.int32),
        rarities,
    )
    _match_pairs(documents, pairs, counts, name_starts, scratch, out)


@inline
def _match_pairs(
    documents: Csr,
    pairs: np.ndarray,
    counts: Counts,
    name_starts: np.ndarray,
    scratch: _Scratch,
    out: np.ndarray,
) -> None:
    table, cursors, cells, rarities = scratch
    layers = (counts.base, counts.changes)
    stop = 0
    while stop < len(pairs):
        first = stop
        stop = end_of_group(pairs, first)
        category = pair_category(pairs[first])
        factors = _category_factors(counts, name_starts, category)

        row_length = 0
        for rows in layers:
            row_length += rows.starts[category + 1] - rows.starts[category]
        use_table = table_is_faster(table, documents, stop - first, row_length)
        if use_table:
            for rows in layers:
                scatter(table, rows, rows.starts[category], rows.starts[category + 1])

        for pair in range(first, stop):
            document, rank = pair_place(pairs[pair], out.shape[1])
            row = slice(documents.starts[document], documents.starts[document + 1])
            if use_table:
                gather(table, documents.columns[row], cells)
            else:
                search_cells(counts, category, documents.columns[row], cursors, cells)
            _match(documents.values[row], rarities[row], cells, factors, out[document, rank])

        if use_table:
            for rows in layers:
                clear(table, rows, rows.starts[category], rows.starts[category + 1])


@inline
def _category_factors(counts: Counts, name_starts: np.ndarray, category: int) -> _CategoryFactors:
    squared_norm = max(counts.squared_norms[category], _SMALLEST_SQUARED_NORM)
    name_terms = max(np.float32(name_starts[category + 1] - name_starts[category]), _ONE)
    size = max(counts.sizes[category], _ONE)
    return _CategoryFactors(
        inverse_norm=np.float32(1 / np.sqrt(squared_norm)),
        inverse_name_terms=_ONE / name_terms,
        inverse_root_size=_ONE / np.sqrt(size),
        log_size=np.log(size),
    )


@inline
def _match(
    values: np.ndarray,
    rarities: np.ndarray,
    cells: np.ndarray,
    factors: _CategoryFactors,
    features: np.ndarray,
) -> None:
    """Write the features of one document and one category, given the cell for each term."""
    dot = _ZERO
    share_in_name = _ZERO
    terms_in_name = _ZERO
    precision = _ZERO
    recall = _ZERO
    cp = _ZERO
    seen = _ZERO
    best_steps = np.int32(0)
    for term in range(len(values)):
        x = values[term]
        n = cell_documents(cells[term])
        in_name = np.float32(cell_is_named(cells[term]))
        # √CP = n / √(frequency + 1) / √size. The size comes in after the loop, as for the recall.
        unscaled_root_cp = n * rarities[term]
        term_precision = unscaled_root_cp * rarities[term]
        dot += x * cell_weight(cells[term])
        share_in_name += x * x * in_name
        terms_in_name += in_name
        precision += x * x * term_precision
        recall += x * x * np.sqrt(n)
        cp += x * x * unscaled_root_cp
        seen += x * x * n / (n + _ONE)
        best_steps = max(best_steps, np.int32(term_precision * _PRECISION_STEPS))
    features[COSINE] = dot * factors.inverse_norm
    features[NAME_COSINE] = np.sqrt(share_in_name * terms_in_name * factors.inverse_name_terms)
    features[PRECISION] = precision
    features[RECALL] = recall * factors.inverse_root_size
    features[CP] = cp * factors.inverse_root_size
    features[SEEN] = seen
    features[BEST_PRECISION] = np.float32(best_steps) / _PRECISION_STEPS
    features[SIZE] = factors.log_size


@kernel
def add_context(
    documents: Csr, shortlist: np.ndarray, counts: Counts, parents: np.ndarray, out: np.ndarray
) -> None:
    """Finish the features, with what depends on the whole document and on the other candidates.

    The matches are scaled as if the document had only its known terms. Each is then replaced by its
    square root, which spreads the many small values apart.
    """
    length = shortlist.shape[1]
    scales = np.ones(BEST_PRECISION + 1, np.float32)
    families = np.empty(length, np.int32)
    squared_cosines = np.empty(length, np.float32)
    for document in range(len(out)):
        known_share = _SMALLEST_KNOWN_SHARE
        known_terms = 0
        for entry in entries(documents.starts, document):
            is_known = counts.document_frequency[np.uint32(documents.columns[entry])] > 0
            known_share += np.float32(is_known) * documents.values[entry] ** 2
            known_terms += is_known
        for feature in range(COSINE, PRECISION):  # these are linear in x
            scales[feature] = 1 / np.sqrt(known_share)
        for feature in range(PRECISION, BEST_PRECISION):  # and these in x²
            scales[feature] = 1 / known_share

        best_cosine = _ZERO
        for rank in range(length):
            best_cosine = max(best_cosine, out[document, rank, COSINE])
            for feature in range(BEST_PRECISION + 1):
                scaled = out[document, rank, feature] * scales[feature]
                out[document, rank, feature] = np.sqrt(scaled)
            category = shortlist[document, rank]
            families[rank] = parents[category] if category >= 0 else -1
            squared_cosines[rank] = out[document, rank, COSINE] ** 4 if families[rank] >= 0 else 0

        closeness = np.sqrt(best_cosine)
        log_length = np.log(np.float32(1 + known_terms))
        for rank in range(length):
            siblings = _sum_over_siblings(squared_cosines, families, rank)
            out[document, rank, SIBLINGS] = np.sqrt(np.sqrt(siblings))
            out[document, rank, CLOSENESS] = closeness
            out[document, rank, LENGTH] = log_length
            out[document, rank, KNOWN] = known_share


@inline
def _sum_over_siblings(values: np.ndarray, families: np.ndarray, rank: int) -> np.float32:
    """Return the sum of the values of the other candidates in one candidate's family."""
    total = _ZERO
    for other in range(len(values)):
        if families[other] == families[rank] and other != rank:
            total += values[other]
    return total
