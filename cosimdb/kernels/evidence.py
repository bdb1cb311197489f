"""The second pass: what the counts say about each shortlisted category."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.counts import NAMED, Counts, cell_documents, cell_weight
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.matching import (
    end_of_run,
    enter,
    fetch,
    longest_row,
    search_cells,
    table_size,
    worth_entering,
)
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import entries

FEATURES = (
    "closeness",  # the best cosine of any candidate, unknown terms included
    "cosine",  # with the centroid
    "name_cosine",
    "precision",  # Σ x² P(category | term)
    "recall",  # Σ x² √P(term | category)
    "cp",  # Σ x² √CP
    "seen",  # Σ x² n / (n + 1), where n of the category's documents have the term
    "best_precision",  # the largest P(category | term)
    "siblings",  # the cosines of the other shortlisted categories with the same parent
    "size",
    "length",
    "known_share",
)
CLOSENESS, COSINE, PRECISION, BEST, SIBLINGS, SIZE, LENGTH, KNOWN = map(
    FEATURES.index,
    (
        "closeness",
        "cosine",
        "precision",
        "best_precision",
        "siblings",
        "size",
        "length",
        "known_share",
    ),
)
WIDTH = len(FEATURES)
ZERO, ONE, FINE = np.float32(0), np.float32(1), np.float32(1 << 14)


class Scratch(NamedTuple):
    table: np.ndarray
    places: np.ndarray
    cells: np.ndarray
    rarities: np.ndarray  # for each entry of the batch: 1 / √(the term's support + 1)


@kernel
def gather_evidence(
    documents: Csr, pairs: np.ndarray, counts: Counts, name_starts: np.ndarray, out: np.ndarray
) -> None:
    """Fill in the features that compare one document with one category."""
    longest, rarities = longest_row(documents), np.empty(len(documents.columns), np.float32)
    for entry in range(len(rarities)):
        rarities[entry] = ONE / np.sqrt(
            counts.document_frequency[np.uint32(documents.columns[entry])] + ONE
        )
    table = np.zeros(table_size(documents, len(counts.document_frequency)), np.int32)
    scratch = Scratch(table, np.empty(longest, np.uint32), np.empty(longest, np.int32), rarities)
    _gather(documents, pairs, counts, name_starts, scratch, out)


@inline
def _gather(
    documents: Csr,
    pairs: np.ndarray,
    counts: Counts,
    name_starts: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    first, (table, places, cells, rarities) = 0, scratch
    while first < len(pairs):
        category, stop = pairs[first] >> 32, end_of_run(pairs, first)
        length = 0
        for rows in (counts.base, counts.changes):
            length += rows.starts[category + 1] - rows.starts[category]
        entered = worth_entering(table, documents, stop - first, length)
        for rows in (counts.base, counts.changes):
            enter(table, rows, rows.starts[category], rows.starts[category + 1] * entered, 1)
        size, per_name = (
            max(counts.sizes[category], ONE),
            ONE / max(np.float32(name_starts[category + 1] - name_starts[category]), ONE),
        )
        per_length = np.float32(1 / np.sqrt(max(counts.squared_norms[category], 0.25)))
        per_size, log_size = ONE / np.sqrt(size), np.log(size)
        for pair in range(first, stop):
            document, rank = divmod(np.uint32(pairs[pair]), np.uint32(out.shape[1]))
            row = slice(documents.starts[document], documents.starts[document + 1])
            if entered:
                fetch(table, documents.columns[row], cells)
            else:
                search_cells(counts, category, documents.columns[row], places, cells)
            sums = _sums(documents.values[row], rarities[row], cells)
            dot, in_name, of_name, precision, recall, cp, seen, best = sums
            cosine, name_cosine = dot * per_length, np.sqrt(in_name * of_name * per_name)
            found = cosine, name_cosine, precision, recall * per_size, cp * per_size, seen, best
            for place in range(len(found)):
                out[document, rank, COSINE + place] = found[place]
            out[document, rank, SIZE] = log_size
        for rows in (counts.base, counts.changes):
            enter(table, rows, rows.starts[category], rows.starts[category + 1] * entered, 0)
        first = stop


@inline
def _sums(values: np.ndarray, rarities: np.ndarray, cells: np.ndarray) -> tuple:
    dot = in_name = of_name = precision = recall = cp = seen = ZERO
    best = np.int32(0)
    for term in range(len(values)):
        x, n = values[term], cell_documents(cells[term])
        named, root_share = np.float32(cells[term] & np.int32(NAMED) != 0), n * rarities[term]
        share = root_share * rarities[term]
        dot += x * cell_weight(cells[term])
        in_name += x * x * named
        of_name += named
        precision += x * x * share
        recall += x * x * np.sqrt(n)
        cp += x * x * root_share
        seen += x * x * n / (n + ONE)
        best = max(best, np.int32(share * FINE))
    return dot, in_name, of_name, precision, recall, cp, seen, np.float32(best) / FINE


@kernel
def add_context(
    documents: Csr, shortlist: np.ndarray, counts: Counts, parents: np.ndarray, out: np.ndarray
) -> None:
    """Fill in what depends on the whole document and on the other candidates.

    Matches are scaled as if the document had only its known terms. Their square roots are kept,
    which spread the many small values apart.
    """
    length, scales = shortlist.shape[1], np.ones(SIBLINGS, np.float32)
    families, powers = np.empty(length, np.int32), np.empty(length, np.float32)
    for document in range(len(out)):
        known, terms, best = np.float32(1e-6), 1, ZERO
        for entry in entries(documents.starts, document):
            is_known = counts.document_frequency[np.uint32(documents.columns[entry])] > 0
            known += np.float32(is_known) * documents.values[entry] ** 2
            terms += is_known
        for place in range(BEST):
            scales[place] = 1 / np.sqrt(known) if place < PRECISION else 1 / known
        for rank in range(length):
            best = max(best, out[document, rank, COSINE])
            for place in range(SIBLINGS):
                out[document, rank, place] = np.sqrt(out[document, rank, place] * scales[place])
            category = shortlist[document, rank]
            families[rank] = parents[category] if category >= 0 else -1
            powers[rank] = out[document, rank, COSINE] ** 4 if families[rank] >= 0 else 0
        closeness, log_length = np.sqrt(best), np.log(np.float32(terms))
        for rank in range(length):
            siblings, powers[rank], own = ZERO, 0, powers[rank]
            for other in range(length):
                siblings += powers[other] * np.float32(families[other] == families[rank])
            powers[rank], out[document, rank, SIBLINGS] = own, np.sqrt(np.sqrt(siblings))
            out[document, rank, CLOSENESS], out[document, rank, KNOWN] = closeness, known
            out[document, rank, LENGTH] = log_length
