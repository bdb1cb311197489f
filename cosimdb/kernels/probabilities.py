"""Probabilities for ranked candidates."""

import numpy as np

from cosimdb.kernels.jit import kernel

CALIBRATION_FEATURES = (
    "one",
    "logit",  # of the candidate's share of the softmax
    "log_share",
    "score",
    "best_score",
    "entropy",
)
"""What a probability is fitted to. Each signal's closeness comes after these."""
FIXED = len(CALIBRATION_FEATURES)


@kernel
def calibration_features(
    categories: np.ndarray, scores: np.ndarray, closeness: np.ndarray
) -> np.ndarray:
    """The signs of each candidate; all 0 where there is none."""
    features = np.zeros((*scores.shape, FIXED + closeness.shape[1]), np.float32)
    shares = np.empty(scores.shape[1])
    for document in range(len(scores)):
        count, total, entropy, best = 0, 0.0, 0.0, scores[document, 0]
        while count < len(shares) and categories[document, count] >= 0:
            gap = max(scores[document, count] - best, -30.0)
            shares[count] = np.exp(gap)
            total += shares[count]
            entropy -= shares[count] * gap
            count += 1
        log_total = np.log(total)
        for rank in range(count):
            log_share = max(scores[document, rank] - best, -30.0) - log_total
            logit = log_share - np.log(1.002 - shares[rank] / total)
            signs = 1.0, logit, log_share, scores[document, rank] / 4, best / 4
            for place in range(len(signs)):
                features[document, rank, place] = signs[place]
            features[document, rank, FIXED - 1] = entropy / total + log_total
            for signal in range(closeness.shape[1]):
                features[document, rank, FIXED + signal] = closeness[document, signal]
    return features


@kernel
def to_probabilities(
    features: np.ndarray, weights: np.ndarray, one_label: bool, most: float
) -> np.ndarray:
    """They never rise down a ranking. With one label a document, they add up to at most 1.

    The first answer matters most, so it has a row of weights of its own. All are scaled by `most`.
    """
    probabilities = np.zeros(features.shape[:2], np.float32)
    for document in range(len(features)):
        ceiling, rest = 1.0, 0.0
        for rank in range(features.shape[1]):
            if features[document, rank, 0]:
                odds = 0.0
                for sign in range(features.shape[2]):
                    odds += features[document, rank, sign] * weights[min(rank, 1), sign]
                ceiling = min(ceiling, most / (1 + np.exp(-odds)))
                probabilities[document, rank] = ceiling
                rest += ceiling * (rank > 0)
        room = 1 - probabilities[document, 0]
        if one_label and rest > room:
            for rank in range(1, features.shape[1]):
                probabilities[document, rank] *= room / rest
    return probabilities
