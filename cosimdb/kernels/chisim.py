"""χ-Sim: documents are similar if their words are, and words if their documents are."""

from typing import Any, NamedTuple

import numpy as np

from cosimdb.errors import CosimError
from cosimdb.kernels import kernel, ragged, tight
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import add_row, append_largest, dot_row, entries, transpose


class Recurrence(NamedTuple):
    pseudo_norm: float = 0.8  # k
    pruning: float = 0.6  # p: the share of the lowest similarities that each step sets to 0
    iterations: int = 4  # t
    neighbours: int = 0  # each step keeps so many similarities a row; 0 keeps all
    ceiling: float = np.inf  # after pruning, a similarity can pass 1


def cosimilarity(
    counts: Any, k: float = 0.8, p: float = 0.6, iterations: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """The similarities between the documents (SR) and between the words (SC) of a matrix.

    `counts` is documents × words, dense or sparse. `k` is the pseudo-norm, and each iteration
    sets the lowest share `p` of the similarities to 0. An empty row resembles only itself.

    "Sea" and "ocean" never meet here, but both go with "waves":

    >>> SR, SC = cosimilarity([[1, 0, 1], [0, 1, 1]], k=1, p=0, iterations=2)
    >>> SC[0].round(2).tolist()
    [1.0, 0.5, 0.87]
    """
    # A dense copy is smaller than the results.
    matrix = np.asarray(counts.toarray() if hasattr(counts, "toarray") else counts, np.float64)
    if matrix.ndim != 2 or not np.all(np.isfinite(matrix) & (matrix >= 0)):
        raise CosimError("counts must be a documents × words matrix of numbers, none negative.")
    if not (k > 0 and 0 <= p < 1 and iterations >= 0):
        raise CosimError("χ-Sim needs k > 0, 0 ≤ p < 1 (a share) and iterations ≥ 0.")
    rows, columns = np.nonzero(matrix)
    documents = Rows(
        ragged.grouped(rows, len(matrix)), columns.astype(np.int32), matrix[rows, columns]
    )
    recurrence = Recurrence(float(k), float(p), iterations)
    words = transpose(documents, matrix.shape[1])
    return (
        to_dense(column_similarities(words, matrix.shape[0], recurrence)),
        to_dense(column_similarities(documents, matrix.shape[1], recurrence)),
    )


def column_similarities(matrix: Rows, width: int, recurrence: Recurrence) -> Rows:
    """SC after the last iteration.

    SC(t) comes from SR(t − 1), which comes from SC(t − 2): one of χ-Sim's two chains is enough.
    """
    rows = matrix._replace(values=matrix.values.astype(np.float64) ** recurrence.pseudo_norm)
    sides = transpose(rows, width), rows
    size = ragged.height(sides[recurrence.iterations % 2])
    similar = Rows(np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size))
    for remaining in reversed(range(recurrence.iterations)):
        items, features = sides[remaining % 2], sides[1 - remaining % 2]
        limit = min(recurrence.neighbours + 1 if recurrence.neighbours else np.inf, len(items[0]))
        similar = _step(items, features, similar, int(limit))
        values = np.minimum(similar.values ** (1 / recurrence.pseudo_norm), recurrence.ceiling)
        similar = _prune(similar._replace(values=values), recurrence.pruning)
    return similar


def to_dense(square: Rows) -> np.ndarray:
    dense = np.zeros((ragged.height(square),) * 2)
    dense[ragged.owners(square), square.columns] = square.values
    return dense


def _prune(similar: Rows, share: float) -> Rows:
    """Drop what lies below the given quantile of the whole matrix, zeros included."""
    cells = ragged.height(similar) ** 2
    lowest = int(share * cells) - (cells - len(similar.values))
    if lowest <= 0:
        return similar
    # The margin keeps equal values together, whichever way their sums were rounded.
    floor = min(np.partition(similar.values, lowest)[lowest], 1) * (1 - 1e-9)
    return ragged.keep(similar, similar.values >= floor)


@kernel
def _step(items: Rows, features: Rows, similar: Rows, limit: int) -> Rows:
    """items × similar × itemsᵀ, scaled to a diagonal of 1. `features` is itemsᵀ."""
    count = len(items.starts) - 1
    reach, total = np.empty(len(features.starts) - 1), np.empty(count)
    scale = np.empty(count)
    for item in range(count):
        spread(items, item, similar, reach)
        own = dot_row(items, item, reach)
        scale[item] = 1 / np.sqrt(own) if own > 0 else 0
    starts = np.zeros(count + 1, np.int64)
    columns, values = np.empty(count * limit, np.int32), np.empty(count * limit)
    for item in range(count):
        spread(items, item, similar, reach)
        total[:] = 0
        for feature in range(len(reach)):
            if reach[feature]:
                add_row(features, feature, reach[feature] * scale[item], total)
        for other in range(count):
            total[other] *= scale[other]
        total[item] = 0
        size = starts[item] + 1
        columns[size - 1], values[size - 1] = item, 1
        starts[item + 1] = append_largest(total, limit - 1, columns, values, size)
    return Rows(starts, columns[: starts[count]], values[: starts[count]])


@tight
def spread(items: Rows, item: int, similar: Rows, reach: np.ndarray) -> None:
    """reach = items[item] × similar"""
    reach[:] = 0
    for entry in entries(items.starts, item):
        add_row(similar, items.columns[entry], items.values[entry], reach)
