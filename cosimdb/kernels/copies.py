"""Find documents that are near copies of each other, without comparing every pair."""

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import add_row, dot_row, entries

HASHES = 8
_WAITS = (-np.log((np.arange(256) + 0.5) / 256)).astype(np.float32)
_MIX = np.uint64(0x9E3779B97F4A7C15)


@kernel
def find_representatives(
    vectors: Csr, hashes: np.ndarray, strata: np.ndarray, lowest: float
) -> np.ndarray:
    """For each document, an earlier leader of its stratum with at least that cosine, or itself.

    Every copy is near the leader, so a chain of small steps does not make one group. Only those
    documents are compared that agree in two weighted MinHashes of their terms' `hashes`.
    """
    count, size = len(strata), 64
    while size < 2 * HASHES * count:
        size *= 2
    leaders, slots = np.empty(count, np.int32), np.zeros(size, np.int32)
    dense, chosen = np.zeros(len(hashes), np.float32), np.empty(HASHES, np.uint64)
    soonest, places = np.empty(HASHES, np.float32), np.empty(HASHES, np.uint64)
    for document in range(count):
        _min_hashes(vectors, document, hashes, soonest, chosen)
        leaders[document], spread, tried = document, False, -1
        for band in range(HASHES):
            key = (chosen[band] * _MIX + chosen[(band + 1) % HASHES]) * _MIX
            key = (key + np.uint64(strata[document] * HASHES + band)) * _MIX
            places[band] = (key >> np.uint64(32)) & np.uint64(size - 1)
            other = slots[places[band]] - 1
            if other >= 0 and other != tried and strata[other] == strata[document]:
                if not spread:
                    add_row(vectors, document, np.float32(1), dense)
                spread, tried = True, other
                if dot_row(vectors, other, dense) >= lowest:
                    leaders[document] = other
                    break
        if spread:
            add_row(vectors, document, np.float32(-1), dense)
        for band in range(HASHES if leaders[document] == document else 0):
            slots[places[band]] = document + 1
    return leaders


@inline
def _min_hashes(
    vectors: Csr, document: int, hashes: np.ndarray, soonest: np.ndarray, chosen: np.ndarray
) -> None:
    """Each draws one of the document's terms, with a chance in proportion to its squared weight."""
    for draw in range(HASHES):
        soonest[draw], chosen[draw] = np.inf, 0
    for entry in entries(vectors.starts, document):
        term, slowness = hashes[vectors.columns[entry]], np.float32(1) / vectors.values[entry] ** 2
        for draw in range(HASHES):
            wait = slowness * _WAITS[(term * _MIX >> np.uint64(8 * draw)) & np.uint64(255)]
            sooner = wait < soonest[draw]
            soonest[draw] = wait if sooner else soonest[draw]
            chosen[draw] = term if sooner else chosen[draw]
