"""Probabilities for ranked candidates."""

import numpy as np

from cosimdb.kernels import kernel

SIGNS = (
    "logit",  # of the candidate's share of the softmax
    "log_share",
    "closeness",
    "best_score",
    "entropy",
    "one",
)
WIDTH = len(SIGNS)


@kernel
def odds_features(categories: np.ndarray, scores: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """The SIGNS of each candidate; all 0 where there is none."""
    features = np.zeros((*scores.shape, WIDTH), np.float32)
    shares = np.empty(scores.shape[1])
    for document in range(len(scores)):
        count, total, entropy = 0, 0.0, 0.0
        while count < len(shares) and categories[document, count] >= 0:
            gap = max(scores[document, count] - scores[document, 0], -30.0)
            shares[count] = np.exp(gap)
            total += shares[count]
            entropy -= shares[count] * gap
            count += 1
        for rank in range(count):
            share, row = shares[rank] / total, features[document, rank]
            row[1] = np.log(share)
            row[0], row[2] = row[1] - np.log(1.002 - share), closeness[document]
            row[3], row[4], row[5] = scores[document, 0] / 4, entropy / total + np.log(total), 1
    return features


@kernel
def to_probabilities(features: np.ndarray, weights: np.ndarray, one_label: bool) -> np.ndarray:
    """They never rise down a ranking. With one label a document, they add up to at most 1.

    The first answer matters most, so it has a row of weights of its own.
    """
    probabilities = np.zeros(features.shape[:2], np.float32)
    for document in range(len(features)):
        ceiling, rest = 1.0, 0.0
        for rank in range(features.shape[1]):
            if features[document, rank, 5]:
                odds = 0.0
                for sign in range(WIDTH):
                    odds += features[document, rank, sign] * weights[min(rank, 1), sign]
                ceiling = min(ceiling, 1 / (1 + np.exp(-odds)))
                probabilities[document, rank] = ceiling
                rest += ceiling * (rank > 0)
        room = 1 - probabilities[document, 0]
        if one_label and rest > room:
            for rank in range(1, features.shape[1]):
                probabilities[document, rank] *= room / rest
    return probabilities
