"""The ranker's features from structured fields, such as a brand or a price.

A field gives terms: its whole value, the words of that, or the ranges that hold its number. For one
document and one category, the sums run over those terms, each weighted by its value in the
document's vector, where

    n     is the number of the category's documents that have the term
    N     is its frequency: the number of all documents that have it
    a     is its association, from 0 to 1

P(category | term) is smoothed with m imaginary documents that follow P(category). So it moves to
what the counts say as the term is seen more, and the sooner the higher its association:

    m = (1 − a) / a
    P(category | term) = (n + m × P(category)) / (N + m)
    lift = P(category | term) / P(category) = 1 + (n / P(category) − N) / (N + m)
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.counts import Counts, cell_documents
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.lookup import search_cells
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import longest_row

FEATURES = (
    "closeness",  # the largest a of any term with N > 0
    "values",  # Σ ln(lift), over whole values
    "words",  # the same, over their words
    "ranges",  # and over the ranges that hold numbers
    "precision",  # the largest √(n / (N + m))
    "siblings",  # √(Σ precision²), over the shortlisted children of its parent, itself included
    "seen",  # Σ a × n / (n + 1)
)
CLOSENESS = FEATURES.index("closeness")
FIRST_LIFT = FEATURES.index("values")
PRECISION = FEATURES.index("precision")
SIBLINGS = FEATURES.index("siblings")
SEEN = FEATURES.index("seen")

# The kinds of terms, in the order of their features.
WHOLE = 0
WORD = 1
RANGE = 2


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
    """Return the features, as documents × ranks × FEATURES. `total` is the number of documents."""
    height, length = shortlist.shape
    out = np.zeros((height, length, len(FEATURES)), np.float32)
    longest = longest_row(documents)
    cursors = np.empty(longest, np.uint32)
    cells = np.empty(longest, np.int32)
    for document in range(height):
        row = slice(documents.starts[document], documents.starts[document + 1])
        terms = documents.columns[row]
        weights = documents.values[row]
        kinds = readings.kinds[row]
        associations = readings.associations[row]
        for rank in range(length):
            category = shortlist[document, rank]
            if category < 0:
                continue
            search_cells(counts, category, terms, cursors, cells)
            prior = (counts.sizes[category] + 1) / (total + 1)  # P(category)
            features = out[document, rank]
            for place in range(len(terms)):
                a = associations[place]
                n = cell_documents(cells[place])
                frequency = counts.document_frequency[terms[place]]
                per_document = a / (frequency * a + 1 - a)  # 1 / (N + m), also where a is 0
                lift = 1 + per_document * (n / prior - frequency)
                if frequency > 0:
                    features[CLOSENESS] = max(features[CLOSENESS], a)
                features[FIRST_LIFT + kinds[place]] += weights[place] * np.log(lift)
                features[PRECISION] = max(features[PRECISION], np.sqrt(per_document * n))
                features[SEEN] += weights[place] * a * n / (n + 1)
        _add_siblings(shortlist[document], parents, out[document])
    return out


@inline
def _add_siblings(candidates: np.ndarray, parents: np.ndarray, features: np.ndarray) -> None:
    """Write the "siblings" feature of one document's candidates. With no parent, it stays 0."""
    for rank, category in enumerate(candidates):
        if category < 0 or parents[category] < 0:
            continue
        total = 0.0
        for other_rank, other in enumerate(candidates):
            if other >= 0 and parents[other] == parents[category]:
                total += features[other_rank, PRECISION] ** 2
        features[rank, SIBLINGS] = np.sqrt(total)
