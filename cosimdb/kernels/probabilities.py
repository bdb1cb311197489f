"""Turn a ranking's scores into probabilities, by a logistic regression on features of them."""

import numpy as np

from cosimdb.kernels.jit import inline, kernel

# A candidate's *share* is its part of the softmax over its document's scores.
CALIBRATION_FEATURES = (
    "one",  # the intercept, which also marks that there is a candidate
    "logit",  # ln(share / (_SHARE_CEILING − share))
    "log_share",
    "score",  # divided by _SCORE_SCALE
    "best_score",  # the same, of the document's first candidate
    "entropy",  # −Σ share × ln(share)
)
"""What a probability is fitted to. Each signal's closeness comes after these."""
_ONE = CALIBRATION_FEATURES.index("one")
_LOGIT = CALIBRATION_FEATURES.index("logit")
_LOG_SHARE = CALIBRATION_FEATURES.index("log_share")
_SCORE = CALIBRATION_FEATURES.index("score")
_BEST_SCORE = CALIBRATION_FEATURES.index("best_score")
_ENTROPY = CALIBRATION_FEATURES.index("entropy")
_FIRST_CLOSENESS = len(CALIBRATION_FEATURES)

# Saved calibrations were fitted with these three, and would be wrong with others.
_LOWEST_GAP = -30.0
"""A score counts as at most this far below the best, which bounds the features."""
_SHARE_CEILING = 1.002
"""Nearer to 1, the logit tells more sure answers apart, and has larger outliers."""
_SCORE_SCALE = 4
"""Raising it makes the scores smaller beside the other features, so a penalty holds them more."""


@kernel
def calibration_features(
    categories: np.ndarray, scores: np.ndarray, closeness: np.ndarray
) -> np.ndarray:
    """Return documents × ranks × features, for a ranking that has its best candidates first.

    `closeness` is documents × signals. All the features are 0 where there is no candidate.
    """
    documents, length = scores.shape
    signals = closeness.shape[1]
    features = np.zeros((documents, length, _FIRST_CLOSENESS + signals), np.float32)
    exponentials = np.empty(length)
    for document in range(documents):
        # With gap = score − best, share = exp(gap) / total.
        # So the entropy is ln(total) − Σ exp(gap) × gap / total.
        best = scores[document, 0]
        total = 0.0
        weighted_gaps = 0.0
        count = 0
        while count < length and categories[document, count] >= 0:
            gap = max(scores[document, count] - best, _LOWEST_GAP)
            exponentials[count] = np.exp(gap)
            total += exponentials[count]
            weighted_gaps += exponentials[count] * gap
            count += 1
        log_total = np.log(total)
        entropy = log_total - weighted_gaps / total

        for rank in range(count):
            score = scores[document, rank]
            share = exponentials[rank] / total
            log_share = max(score - best, _LOWEST_GAP) - log_total
            features[document, rank, _ONE] = 1
            features[document, rank, _LOGIT] = log_share - np.log(_SHARE_CEILING - share)
            features[document, rank, _LOG_SHARE] = log_share
            features[document, rank, _SCORE] = score / _SCORE_SCALE
            features[document, rank, _BEST_SCORE] = best / _SCORE_SCALE
            features[document, rank, _ENTROPY] = entropy
            for signal in range(signals):
                features[document, rank, _FIRST_CLOSENESS + signal] = closeness[document, signal]
    return features


@kernel
def to_probabilities(
    features: np.ndarray, weights: np.ndarray, one_label: bool, most: float
) -> np.ndarray:
    """Return most × sigmoid(weights · features) for each candidate, capped by the one before it.

    The first answer matters most, so it has the first row of weights, and the others share the
    second. With `one_label`, the others are scaled down until all add up to at most 1.
    """
    documents, length, _ = features.shape
    probabilities = np.zeros((documents, length), np.float32)
    for document in range(documents):
        probability = 1.0
        others = 0.0
        for rank in range(length):
            if features[document, rank, _ONE] == 0:
                continue
            log_odds = _dot(features[document, rank], weights[min(rank, 1)])
            probability = min(probability, most / (1 + np.exp(-log_odds)))
            probabilities[document, rank] = probability
            if rank > 0:
                others += probability
        room = 1 - probabilities[document, 0]
        if one_label and others > room:
            for rank in range(1, length):
                probabilities[document, rank] *= room / others
    return probabilities


@inline
def _dot(features: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for feature in range(len(features)):
        total += features[feature] * weights[feature]
    return total
