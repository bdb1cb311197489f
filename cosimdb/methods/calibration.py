"""From a method's scores to probabilities, fitted on the held-out documents."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.probabilities import SIGNS, odds_features, to_probabilities
from cosimdb.kernels.ragged import Lists

# With nothing held out: a softened softmax, discounted when even the best candidate is not close.
PRIOR = np.array(
    [{"logit": 0.6, "closeness": 5, "one": -3.5}.get(sign, 0) for sign in SIGNS], float
)
FIRMNESS = 8.0


class Ranking(NamedTuple):
    """Each document's candidates, best first, padded with -1."""

    categories: np.ndarray
    scores: np.ndarray  # float32; their softmax says how the candidates compare
    closeness: np.ndarray  # float32, 0 to 1: how well the document matches at best
    wanted: np.ndarray  # how many labels to give; 0 leaves that to the probabilities


class HeldOut(NamedTuple):
    """The answers for the held-out documents. Thresholds for a precision come from them."""

    keys: np.ndarray
    labels: Lists
    categories: np.ndarray
    probabilities: np.ndarray
    wanted: np.ndarray


class Calibration(NamedTuple):
    weights: np.ndarray
    one_label: bool  # the probabilities of a document add up to at most 1
    label_threshold: float  # candidates after the first are labels from this probability up
    held_out: HeldOut

    @property
    def accuracy(self) -> float | None:
        """On the held-out documents, if there are any."""
        right = hits(self.held_out.categories[:, :1], self.held_out.labels)
        return round(float(right.mean()), 4) if len(right) else None

    def probabilities(self, ranking: Ranking) -> np.ndarray:
        return to_probabilities(_features(ranking), self.weights, self.one_label)


def hits(categories: np.ndarray, labels: Lists) -> np.ndarray:
    """Which candidates are true labels."""
    found = np.zeros(categories.shape, bool)
    documents = ragged.owners(labels)
    label, rank = np.nonzero(categories[documents] == labels.items[:, None])
    found[documents[label], rank] = True
    return found


def calibrate(ranking: Ranking, keys: np.ndarray, labels: Lists, one_label: bool) -> Calibration:
    right, features = hits(ranking.categories, labels), _features(ranking)
    present = ranking.categories >= 0
    first, ranks = present.copy(), np.arange(present.shape[1])
    first[:, 1:] = False
    likely = present & ~first & ((ranks < 8) | (features[:, :, 0] > -5))
    weights = np.stack([_regress(features[it].astype(float), right[it]) for it in (first, likely)])
    probabilities = to_probabilities(features, weights, one_label)
    threshold = 2.0 if one_label else _best_threshold(probabilities, right, len(labels.items))
    held_out = HeldOut(keys, labels, ranking.categories, probabilities, ranking.wanted)
    return Calibration(weights, one_label, threshold, held_out)


def _features(ranking: Ranking) -> np.ndarray:
    return odds_features(ranking.categories, ranking.scores, ranking.closeness)


def _regress(features: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method. It stays near the prior when data is scarce."""

    def loss(weights: np.ndarray) -> float:
        misfit = np.logaddexp(0, (1 - 2 * right) * (features @ weights)).sum()
        return misfit + FIRMNESS / 2 * ((weights - PRIOR) ** 2).sum()

    weights, lowest = PRIOR, loss(PRIOR)
    for _ in range(20):
        chances = (1 + np.tanh(features @ weights / 2)) / 2
        gradient = (chances - right) @ features + FIRMNESS * (weights - PRIOR)
        hessian = (features.T * chances * (1 - chances)) @ features + FIRMNESS * np.eye(len(PRIOR))
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 0.05:
            break
        while (trial := loss(weights - step)) > lowest:
            step /= 2
        weights, lowest = weights - step, trial
    return weights.astype(np.float32)


def _best_threshold(probabilities: np.ndarray, right: np.ndarray, labels: int) -> float:
    """The threshold with the best micro-F1, given that the first candidate is always a label."""
    if len(right) < 30:
        return 0.3
    thresholds = np.arange(0.1, 0.9, 0.02)
    given = (probabilities[:, 1:, None] >= thresholds).reshape(-1, len(thresholds))
    found = right[:, 0].sum() + given[right[:, 1:].ravel()].sum(axis=0)
    return float(thresholds[np.argmax(found / (len(right) + given.sum(axis=0) + labels))])
