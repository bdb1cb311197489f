"""The forward pass of the ranker's network, and the ranking that it leads to.

For a candidate with the features x:

    c = x, clipped to the range from `low` to `high`
    b = each feature's largest c on the document's shortlist
    h = inner × c + context × b + bias
    score = prior · x + outer[0] × h[0] + Σ outer[u] × max(h[u], 0), over the units u ≥ 1
    p = SHORTLIST_RECALL × softmax(the shortlist's scores)
    log-odds = ln(p / (1 − p))

No loop here may both write to an array and add up floats. The compiler would make a SIMD and a
scalar version of it, and choose at run time by how close the arrays lie in memory. The two add in
different orders, so the last bit would differ from run to run.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.sparse import insert_sorted

ABSENT = -1e4
"""The score of a place in a ranking that holds no candidate."""
SHORTLIST_RECALL = 0.95
"""About how often a shortlist holds a right answer. Raising it lets a clear winner be surer, also
where the right answer is missing."""
BLOCK_DOCUMENTS = 16
"""The documents that are scored together. More give longer SIMD loops, and need more cache."""
_LOWEST_EXPONENT = np.float32(-20)
"""A score counts as at most this far below the best, which keeps its log-odds finite."""


class Network(NamedTuple):
    """One layer of rectified units, of which the first is left linear."""

    low: np.ndarray  # each feature is clipped to the range that training saw
    high: np.ndarray
    inner: np.ndarray  # units × features
    context: np.ndarray  # the same, for each feature's best value on the shortlist
    bias: np.ndarray
    outer: np.ndarray  # each unit's weight in the score
    prior: np.ndarray  # plain weights for the features, which the units correct


class _Block(NamedTuple):
    """Scratch space for a few documents, whose candidates lie side by side."""

    clipped: np.ndarray  # c: features × candidates
    best: np.ndarray  # b: documents × features
    hidden: np.ndarray  # h of one unit, for each candidate
    scores: np.ndarray  # for each candidate


@kernel
def log_odds(network: Network, evidence: np.ndarray, shortlist: np.ndarray) -> np.ndarray:
    """Return each candidate's log-odds, or ABSENT. `evidence` is documents × ranks × features."""
    documents, length, width = evidence.shape
    room = min(documents, BLOCK_DOCUMENTS)
    block = _Block(
        np.empty((width, room * length), np.float32),
        np.empty((room, width), np.float32),
        np.empty(room * length, np.float32),
        np.empty(room * length, np.float32),
    )
    out = np.empty(shortlist.shape, np.float32)
    _forward(network, evidence, shortlist, block, out)
    return out


@inline
def _forward(
    network: Network, evidence: np.ndarray, shortlist: np.ndarray, block: _Block, out: np.ndarray
) -> None:
    documents, length = shortlist.shape
    for first in range(0, documents, BLOCK_DOCUMENTS):
        count = min(BLOCK_DOCUMENTS, documents - first)
        for row in range(count):
            _load_document(network, evidence[first + row], shortlist[first + row], block, row)
        for unit in range(len(network.bias)):
            _add_unit(network, unit, block, count, length)
        for row in range(count):
            scores = block.scores[row * length : (row + 1) * length]
            _softmax_log_odds(scores, shortlist[first + row], out[first + row])


@inline
def _load_document(
    network: Network, evidence: np.ndarray, candidates: np.ndarray, block: _Block, row: int
) -> None:
    """Put a document's c and b into a row of the block, and start its scores at prior · x."""
    length, width = evidence.shape
    best = block.best[row]
    for feature in range(width):
        best[feature] = network.low[feature]
    for rank in range(length):
        place = np.uint64(row * length + rank)
        is_present = candidates[rank] >= 0
        block.scores[place] = _add_dot(0, network.prior, evidence[rank]) if is_present else ABSENT
        for feature in range(width):
            value = min(max(evidence[rank, feature], network.low[feature]), network.high[feature])
            block.clipped[feature, place] = value
            if is_present:
                best[feature] = max(best[feature], value)


@inline
def _add_unit(network: Network, unit: int, block: _Block, count: int, length: int) -> None:
    """Add one unit's part to the scores of the block's first `count` documents."""
    clipped, best, hidden, scores = block
    for row in range(count):
        shared = _add_dot(network.bias[unit], network.context[unit], best[row])
        for rank in range(length):
            hidden[np.uint64(row * length + rank)] = shared
    for feature in range(len(clipped)):
        weight = network.inner[unit, feature]
        for place in range(count * length):
            hidden[place] += weight * clipped[feature, place]
    floor = np.float32(ABSENT if unit == 0 else 0)  # too low to rectify the first unit
    outer = network.outer[unit]
    for place in range(count * length):
        scores[place] += outer * max(hidden[place], floor)


@inline
def _add_dot(start: float, left: np.ndarray, right: np.ndarray) -> np.float32:
    """Return start + left · right."""
    total = np.float32(start)
    for place in range(len(left)):
        total += left[place] * right[place]
    return total


@inline
def _softmax_log_odds(scores: np.ndarray, candidates: np.ndarray, out: np.ndarray) -> None:
    """Write the log-odds for one document's scores, which are overwritten.

    With e = exp(score − the best score), p / (1 − p) = e / (Σ e / SHORTLIST_RECALL − e).
    """
    best = np.float32(ABSENT)
    for rank in range(len(scores)):
        best = max(best, scores[rank])
    exponentials = scores
    for rank in range(len(scores)):
        exponentials[rank] = np.exp(max(scores[rank] - best, _LOWEST_EXPONENT))
    total = np.float32(0)
    for rank in range(len(scores)):
        total += exponentials[rank]
    for rank in range(len(scores)):
        others = total / np.float32(SHORTLIST_RECALL) - exponentials[rank]
        out[rank] = np.log(exponentials[rank] / others) if candidates[rank] >= 0 else ABSENT


@kernel
def best_first(shortlist: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each document's candidates and their scores, in falling order. Ties keep theirs."""
    categories = np.full(shortlist.shape, -1, np.int32)
    ordered = np.full(shortlist.shape, ABSENT, np.float32)
    for document in range(len(shortlist)):
        size = 0
        for rank in range(shortlist.shape[1]):
            category = shortlist[document, rank]
            if category >= 0:
                score = scores[document, rank]
                insert_sorted(ordered[document], categories[document], size, score, category)
                size += 1
    return categories, ordered
