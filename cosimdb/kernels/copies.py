"""Find documents that are near copies of each other, without comparing every pair.

Weighted MinHash draws one term from each document, so that similar documents tend to draw the same:

    draw(x) = the term t with the least E(t) / x[t]²

E(t) is exponentially distributed, and depends only on the term's hash. So t is drawn with a chance
of x[t]² / ‖x‖². A document makes several draws, each with its own E. A *band* is two consecutive
draws, and only documents that agree in a whole band are compared.
"""

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import add_row, dot_row, entries

DRAWS = 8
"""A document's draws, and also its bands. Fewer would be faster, and miss more copies. Each takes
one byte of a 64-bit hash, so there can be no more."""

_EXPONENTIALS = (-np.log((np.arange(256) + 0.5) / 256)).astype(np.float32)
"""For each value of a byte, a quantile of the exponential distribution."""
_BYTE_BITS = 8
_BYTE_MASK = np.uint64(0xFF)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ divided by the golden ratio. The high half of a product with it is well mixed."""
_HIGH_HALF_SHIFT = np.uint64(32)


@kernel
def find_representatives(
    vectors: Csr, hashes: np.ndarray, strata: np.ndarray, lowest: float
) -> np.ndarray:
    """Return each document's leader, which is an earlier document or else itself.

    A copy is in its leader's stratum, and has a cosine of at least `lowest` with it. Only leaders
    can be joined, so a chain of small steps does not make one group. `hashes` has each term's hash.
    """
    count = len(strata)
    table_size = 64
    while table_size < 2 * DRAWS * count:
        table_size *= 2
    table = np.zeros(table_size, np.int32)  # 1 + the last leader with a band in that slot, or 0

    leaders = np.empty(count, np.int32)
    least = np.empty(DRAWS, np.float32)
    drawn = np.empty(DRAWS, np.uint64)
    slots = np.empty(DRAWS, np.uint64)
    dense = np.zeros(len(hashes), np.float32)
    for document in range(count):
        _draw_terms(vectors, document, hashes, least, drawn)
        for band in range(DRAWS):
            slots[band] = _hash_band(drawn, band, strata[document]) & np.uint64(table_size - 1)
        leaders[document] = _find_leader(vectors, document, strata, lowest, table, slots, dense)
        if leaders[document] == document:
            for band in range(DRAWS):
                table[slots[band]] = document + 1
    return leaders


@inline
def _draw_terms(
    vectors: Csr, document: int, hashes: np.ndarray, least: np.ndarray, drawn: np.ndarray
) -> None:
    """Fill `drawn` with the hash of each draw's term, and `least` with its E(t) / x[t]²."""
    for draw in range(DRAWS):
        least[draw] = np.inf
        drawn[draw] = 0
    for entry in entries(vectors.starts, document):
        term = hashes[vectors.columns[entry]]
        random_bytes = term * _MIXER
        inverse_square = np.float32(1) / vectors.values[entry] ** 2
        for draw in range(DRAWS):
            byte = (random_bytes >> np.uint64(_BYTE_BITS * draw)) & _BYTE_MASK
            value = inverse_square * _EXPONENTIALS[byte]
            if value < least[draw]:
                least[draw] = value
                drawn[draw] = term


@inline
def _hash_band(drawn: np.ndarray, band: int, stratum: int) -> np.uint64:
    """Return a 32-bit hash of a band's two terms, its number and the stratum."""
    key = (drawn[band] * _MIXER + drawn[(band + 1) % DRAWS]) * _MIXER
    key = (key + np.uint64(stratum * DRAWS + band)) * _MIXER
    return key >> _HIGH_HALF_SHIFT


@inline
def _find_leader(
    vectors: Csr,
    document: int,
    strata: np.ndarray,
    lowest_cosine: float,
    table: np.ndarray,
    slots: np.ndarray,
    dense: np.ndarray,
) -> int:
    """Return the first leader in the document's slots that is near enough, or else the document.

    `dense` is all 0 before and after. It holds the document's vector once that is needed.
    """
    leader = document
    last_compared = -1
    for band in range(DRAWS):
        other = table[slots[band]] - 1
        if other < 0 or other == last_compared or strata[other] != strata[document]:
            continue
        if last_compared < 0:
            add_row(vectors, document, np.float32(1), dense)
        last_compared = other
        if dot_row(vectors, other, dense) >= lowest_cosine:
            leader = other
            break
    if last_compared >= 0:
        add_row(vectors, document, np.float32(-1), dense)
    return leader
