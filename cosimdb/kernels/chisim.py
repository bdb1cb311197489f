"""The inner loop of χ-Sim, which `cosim/chisim.py` describes."""

import numpy as np

from cosimdb.kernels.jit import kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import add_row, append_largest, dot_row, multiply_row


@kernel
def similarity_step(items: Csr, features: Csr, similar: Csr) -> Csr:
    """Return the similarities between the items, given those between their features.

        P = items × similar × itemsᵀ
        result[i, j] = P[i, j] / √(P[i, i] × P[j, j])

    `features` is itemsᵀ. Each row starts with its diagonal entry, which is always 1.
    """
    count = len(items.starts) - 1
    expanded = np.empty(len(features.starts) - 1)  # one row of items × similar

    scales = np.empty(count)
    for item in range(count):
        multiply_row(items, item, similar, expanded)
        diagonal = dot_row(items, item, expanded)
        scales[item] = 1 / np.sqrt(diagonal) if diagonal > 0 else 0

    starts = np.zeros(count + 1, np.int64)
    columns = np.empty(count * count, np.int32)
    values = np.empty(count * count)
    row = np.empty(count)
    size = 0
    for item in range(count):
        multiply_row(items, item, similar, expanded)
        row[:] = 0
        for feature in range(len(expanded)):
            if expanded[feature] != 0:
                add_row(features, feature, expanded[feature] * scales[item], row)
        for other in range(count):
            row[other] *= scales[other]

        columns[size] = item
        values[size] = 1
        row[item] = 0
        size = append_largest(row, count, columns, values, size + 1)
        starts[item + 1] = size
    return Csr(starts, columns[:size], values[:size])
