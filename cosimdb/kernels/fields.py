"""What the counts of a document's field values say about each shortlisted category."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.counts import Counts, cell_documents
from cosimdb.kernels.jit import kernel
from cosimdb.kernels.matching import longest_row, search_cells
from cosimdb.kernels.ragged import Csr

FEATURES = (
    "closeness",  # the greatest association of any known term
    "values",  # Σ ln(P(category | term) / P(category)), over whole values
    "words",  # the same, over their words
    "ranges",  # and over the ranges that hold numbers
    "precision",  # the largest P(category | term)
    "siblings",  # the same, for all shortlisted categories with the same parent
    "seen",  # Σ association × n / (n + 1), where n of the category's documents have the term
)
WHOLE, WORD, RANGE = range(3)
CLOSENESS, LIFTS, PRECISION, SIBLINGS, SEEN = 0, 1, 4, 5, 6


class Readings(NamedTuple):
    """For each entry of some documents: how its term was read, and how far that can be trusted."""

    kinds: np.ndarray  # WHOLE, WORD or RANGE
    associations: np.ndarray  # from 0, where terms tell nothing, to 1, where they settle the label


@kernel
def field_evidence(
    documents: Csr,
    readings: Readings,
    shortlist: np.ndarray,
    counts: Counts,
    parents: np.ndarray,
    total: float,
) -> np.ndarray:
    """P(category | term) starts at the category's share of the `total` of documents.

    It moves to what the counts say as the term is seen more, and the sooner the more it tells.
    """
    length, longest = shortlist.shape[1], longest_row(documents)
    out = np.zeros((len(shortlist), length, len(FEATURES)), np.float32)
    places, cells = np.empty(longest, np.uint32), np.empty(longest, np.int32)
    for document in range(len(shortlist)):
        row = slice(documents.starts[document], documents.starts[document + 1])
        terms, shares = documents.columns[row], documents.values[row]
        kinds, associations = readings.kinds[row], readings.associations[row]
        for rank, category in enumerate(shortlist[document]):
            if category < 0:
                continue
            search_cells(counts, category, terms, places, cells)
            usual, found = (counts.sizes[category] + 1) / (total + 1), out[document, rank]
            for term in range(len(terms)):
                association, n = associations[term], cell_documents(cells[term])
                support = counts.document_frequency[terms[term]]
                step = association / (support * association + 1 - association)
                lift = 1 + step * (n / usual - support)
                found[CLOSENESS] = max(found[CLOSENESS], association * (support > 0))
                found[LIFTS + kinds[term]] += shares[term] * np.log(lift)
                found[PRECISION] = max(found[PRECISION], np.sqrt(step * n))
                found[SEEN] += shares[term] * association * n / (n + 1)
        for rank, category in enumerate(shortlist[document]):
            family = 0.0
            for place, other in enumerate(shortlist[document]):
                if min(category, other) >= 0 and parents[other] == parents[category] >= 0:
                    family += out[document, place, PRECISION] ** 2
            out[document, rank, SIBLINGS] = np.sqrt(family)
    return out
