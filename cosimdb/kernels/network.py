"""The ranker's network, and the scores that it leads to."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import kernel

ABSENT = -1e4
"""The score of a place in a ranking that holds no candidate."""
SHORTLIST_RECALL = 0.95  # about so often, the shortlist holds a right answer
BLOCK = 16  # documents, whose candidates lie side by side for SIMD


class Network(NamedTuple):
    """One layer of rectified units, of which the first is left linear."""

    low: np.ndarray  # each feature is clipped to the range that training saw
    high: np.ndarray
    inner: np.ndarray  # units × features
    context: np.ndarray  # the same, for each feature's best value on the shortlist
    bias: np.ndarray
    outer: np.ndarray
    prior: np.ndarray  # plain weights for the features, which the units correct


@kernel
def log_odds(network: Network, evidence: np.ndarray, shortlist: np.ndarray) -> np.ndarray:
    """Of each candidate's share in a softmax of the network's scores, or else ABSENT."""
    documents, length, width = evidence.shape
    found, room = np.empty(shortlist.shape, np.float32), min(documents, BLOCK)
    clipped, best = (
        np.empty((width, room * length), np.float32),
        np.empty((room, width), np.float32),
    )
    scores, active = np.empty(room * length, np.float32), np.empty(room * length, np.float32)
    for first in range(0, documents, BLOCK):
        count = min(BLOCK, documents - first)
        for row in range(count):
            for place in range(width):
                best[row, place] = network.low[place]
            for rank in range(length):
                score, present = np.float32(0), shortlist[first + row, rank] >= 0
                for place in range(width):
                    value = evidence[first + row, rank, place]
                    score += value * network.prior[place]
                    value = min(max(value, network.low[place]), network.high[place])
                    clipped[place, row * length + rank] = value
                    best[row, place] = max(best[row, place], value if present else best[row, place])
                scores[row * length + rank] = score if present else ABSENT
        for unit in range(len(network.bias)):
            for row in range(count):
                bias = network.bias[unit]
                for place in range(width):
                    bias += network.context[unit, place] * best[row, place]
                for rank in range(length):
                    active[row * length + rank] = bias
            for place in range(width):
                factor = network.inner[unit, place]
                for cell in range(count * length):
                    active[cell] += factor * clipped[place, cell]
            floor, factor = np.float32(0 if unit else ABSENT), network.outer[unit]
            for cell in range(count * length):
                scores[cell] += factor * max(active[cell], floor)
        for row in range(count):
            top, total = np.float32(ABSENT), np.float32(0)
            for rank in range(length):
                top = max(top, scores[row * length + rank])
            for rank in range(length):
                active[rank] = np.exp(max(scores[row * length + rank] - top, np.float32(-20)))
                total += active[rank]
            for rank in range(length):
                odds = np.log(active[rank] / (total / np.float32(SHORTLIST_RECALL) - active[rank]))
                found[first + row, rank] = odds if shortlist[first + row, rank] >= 0 else ABSENT
    return found


@kernel
def best_first(shortlist: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's candidates and their scores, in falling order."""
    categories = np.full(shortlist.shape, -1, np.int32)
    ordered = np.full(shortlist.shape, ABSENT, np.float32)
    for document in range(len(shortlist)):
        size = 0
        for rank in range(shortlist.shape[1]):
            if shortlist[document, rank] >= 0:
                place, score = size, scores[document, rank]
                while place and ordered[document, place - 1] < score:
                    ordered[document, place] = ordered[document, place - 1]
                    categories[document, place] = categories[document, place - 1]
                    place -= 1
                ordered[document, place] = score
                categories[document, place] = shortlist[document, rank]
                size += 1
    return categories, ordered
