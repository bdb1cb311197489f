"""The inner loop of χ-Sim, which `cosim/chisim.py` describes."""

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import add_row, append_largest, dot_row, entries


@kernel
def similarity_step(items: Csr, features: Csr, similar: Csr, limit: int) -> Csr:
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
    return Csr(starts, columns[: starts[count]], values[: starts[count]])


@inline
def spread(items: Csr, item: int, similar: Csr, reach: np.ndarray) -> None:
    """reach = items[item] × similar"""
    reach[:] = 0
    for entry in entries(items.starts, item):
        add_row(similar, items.columns[entry], items.values[entry], reach)
