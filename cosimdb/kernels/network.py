"""The ranker's network, and the scores that it leads to."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import kernel
from cosimdb.kernels.evidence import COSINE, KNOWN, LENGTH, WIDTH

UNITS = 16
ABSENT = -1e4
"""The score of a place in a ranking that holds no candidate."""
REACHED = 0.95  # about so often, the shortlist holds a right answer
DISTRUST = 0.8


class Ranker(NamedTuple):
    """One layer of rectified units, of which the first is left linear."""

    low: np.ndarray  # evidence is clipped to the range that training saw
    high: np.ndarray
    inner: np.ndarray  # units × evidence
    bias: np.ndarray
    outer: np.ndarray
    prior: np.ndarray  # plain weights for the evidence, which the units correct
    lengths: np.ndarray  # the mean and the spread of the log length of documents


@kernel
def chances(ranker: Ranker, evidence: np.ndarray, shortlist: np.ndarray) -> np.ndarray:
    """The probability of each candidate: a softmax of the network's scores."""
    found, length = np.zeros(shortlist.shape, np.float32), shortlist.shape[1]
    clipped = np.empty((length, WIDTH), np.float32)
    scores = np.empty(length, np.float32)
    for document in range(len(found)):
        for rank in range(length):
            scores[rank] = 0 if shortlist[document, rank] >= 0 else ABSENT
            for place in range(WIDTH):
                value = evidence[document, rank, place]
                clipped[rank, place] = min(max(value, ranker.low[place]), ranker.high[place])
                scores[rank] += value * ranker.prior[place]
        best = np.float32(ABSENT)
        for rank in range(length):
            for unit in range(UNITS):
                total = ranker.bias[unit]
                for place in range(WIDTH):
                    total += clipped[rank, place] * ranker.inner[unit, place]
                scores[rank] += ranker.outer[unit] * (max(total, np.float32(0)) if unit else total)
            best = max(best, scores[rank])
        total = np.float32(0)
        for rank in range(length):
            scores[rank] = np.exp(scores[rank] - best)
            total += scores[rank]
        for rank in range(length):
            found[document, rank] = (
                REACHED * scores[rank] / total * (shortlist[document, rank] >= 0)
            )
    return found


@kernel
def final_ranking(
    ranker: Ranker, evidence: np.ndarray, shortlist: np.ndarray, dots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates and their scores, best first, and each document's closeness.

    A score is the ranker's log-odds plus the dot product with the category's weights. What was
    learnt from titles misleads on whole pages, so an unusually long text leans on the prior.
    """
    likely = chances(ranker, evidence, shortlist)
    categories, scores = np.full_like(shortlist, -1), np.full_like(dots, ABSENT)
    closeness = np.zeros(len(shortlist), np.float32)
    for document in range(len(shortlist)):
        deviations = (evidence[document, 0, LENGTH] - ranker.lengths[0]) / ranker.lengths[1]
        distrust = DISTRUST * min(max(deviations / 2 - 0.75, 0.0), 1.0)
        for rank in range(shortlist.shape[1]):
            if shortlist[document, rank] < 0:
                break
            chance, prior = likely[document, rank], 0.0
            for place in range(WIDTH if distrust else 0):
                prior += evidence[document, rank, place] * ranker.prior[place]
            score = np.log(chance / (1 - chance) + 1e-9) + dots[document, rank]
            score += distrust * (prior - score)
            place = rank
            while place and scores[document, place - 1] < score:
                scores[document, place] = scores[document, place - 1]
                categories[document, place] = categories[document, place - 1]
                place -= 1
            scores[document, place], categories[document, place] = score, shortlist[document, rank]
            closeness[document] = max(closeness[document], evidence[document, rank, COSINE])
        closeness[document] *= evidence[document, 0, KNOWN] ** 0.25
    return categories, scores, closeness
