"""The mix: how much the cluster weights and the vectors count, beside the ranker.

    score = t × (the ranker's log-odds + a × the weights' product + b × the vectors' cosine)

The three numbers are fitted on held-out documents, so vectors that have nothing to add do no harm.
The loss is −ln P(the first answer is a label), where P is a softmax of the shortlist's scores.

The scale t changes no order. But without it the softmax would be near 1 for most answers,
and calibration could not tell the surest from the rest: at a precision of 0.95 that halved the
coverage.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.network import ABSENT, best_first
from cosimdb.model.collection import Collection
from cosimdb.model.method import Ranking
from cosimdb.model.vector_fitting import unlabelled_signal

PLAIN_SUM = np.array([1, 1, 0], np.float32)
"""The mix until one is fitted."""
PRIOR_B = 2.0
PRIOR_B_WITH_UNLABELLED = 12.0
"""b with nothing measured; a is then 1. Vectors that had only a few labelled texts know little."""
PRIOR_SCALE = 0.6

LOWEST_SCALE = 0.03
"""The ranker keeps a say, since it alone knows the words of later nights."""
HIGHEST_SCALE = 1.0
"""Where documents have many labels, a higher t would leave the later ones no share."""
LOWEST_A = 0.5
"""Held-out documents have no near copy in the store, and so understate what the weights do for
real input."""

# The L2 penalties on t less its prior, and on t × (each weight less its prior). A higher one is
# safer on a small sample, and slower to follow a large one. The cosine varies little, so b is
# large and its penalty small.
PENALTIES = np.array([3.0, 10.0, 0.3])
MOST_STEPS = 30
SMALLEST_GAIN = 0.01
"""The fit ends when a step lowers the loss by less."""


class ScoreParts(NamedTuple):
    """The scores of some shortlists, before they are mixed."""

    candidates: np.ndarray  # documents × candidates, padded with -1
    parts: np.ndarray  # documents × candidates × 3: the ranker's, the weights' and the vectors'
    closeness: np.ndarray  # as in a ranking
    right: np.ndarray  # documents × candidates: it is a label, as far as the batch had any

    @classmethod
    def stack(cls, batches: Iterable["ScoreParts"]) -> "ScoreParts":
        return cls(*(np.concatenate(arrays) for arrays in zip(*batches, strict=True)))

    def with_weights_fixed(self) -> "ScoreParts":
        """Fix a at 1 for these documents, so that they inform only t and b."""
        ranker, products, cosines = np.moveaxis(self.parts, 2, 0)
        parts = np.stack([ranker + products, np.zeros_like(products), cosines], axis=2)
        return self._replace(parts=parts)

    def ranked(self, mix: np.ndarray) -> Ranking:
        scores = (self.parts * mix).sum(axis=2)  # `@` would round by the size of the batch
        categories, scores = best_first(self.candidates, scores)
        return Ranking(categories, scores, self.closeness, np.zeros(len(scores), np.int32))


class FittedMix(NamedTuple):
    mix: np.ndarray  # t × (1, a, b)
    loss: float  # without the penalties, and before t is cut, which changes no order


def prior_mix(collection: Collection) -> np.ndarray:
    """Return (1, a, b) for a store that has measured nothing.

    The vectors come from the words, so they give way to a stronger signal as the words do.
    """
    signals = collection.signals
    unlabelled = unlabelled_signal(collection)
    weight = PRIOR_B if unlabelled is None else unlabelled.trust * PRIOR_B_WITH_UNLABELLED
    words_share = signals.features["words.cosine"] / signals.words.features["cosine"]
    return np.array([1, 1, words_share * weight], np.float32)


def fit_mix(scored: ScoreParts, prior: np.ndarray) -> FittedMix:
    """Fit the mix to the shortlists of labelled documents.

    The unknowns are θ = t × (1, a, b), in which the scores are linear. Each Newton step uses the
    covariance of the parts under the softmax as the Hessian, and is halved until it helps.
    """
    has_label = scored.right.any(axis=1)
    if not has_label.any():  # the calibration's own prior then allows for the scale
        return FittedMix(prior, 0)
    right = scored.right[has_label]
    is_candidate = scored.candidates[has_label] >= 0
    parts = scored.parts[has_label].astype(float)
    # deviations × θ = (t, t × (a − its prior), t × (b − its prior))
    deviations = np.eye(3)
    deviations[1:, 0] = -prior[1:]
    penalty = deviations.T @ np.diag(PENALTIES) @ deviations
    start = PRIOR_SCALE * prior.astype(float)

    def data_loss(theta: np.ndarray) -> float:
        scores = parts @ theta
        return float((_log_sum_exp(scores, is_candidate) - _log_sum_exp(scores, right)).sum())

    def loss(theta: np.ndarray) -> float:
        return data_loss(theta) + (theta - start) @ penalty @ (theta - start) / 2

    theta = start
    lowest_loss = loss(theta)
    for _ in range(MOST_STEPS):
        scores = parts @ theta
        shares = _softmax(scores, is_candidate)
        means = np.einsum("dc,dcp->dp", shares, parts)
        label_means = np.einsum("dc,dcp->dp", _softmax(scores, right), parts)
        gradient = (means - label_means).sum(axis=0) + penalty @ (theta - start)
        weighted = (shares[:, :, None] * parts).reshape(-1, 3)
        hessian = weighted.T @ parts.reshape(-1, 3) - means.T @ means + penalty
        step = np.linalg.solve(hessian, gradient)
        while (new_loss := loss(theta - step)) > lowest_loss:
            step /= 2
        theta = theta - step
        if lowest_loss - new_loss < SMALLEST_GAIN:
            break
        lowest_loss = new_loss
    ranker, weights, vectors = theta
    ranker = max(ranker, LOWEST_SCALE)
    theta = np.array([ranker, max(weights, LOWEST_A * ranker), max(vectors, 0)])
    mix = theta / max(ranker / HIGHEST_SCALE, 1)
    return FittedMix(mix.astype(np.float32), data_loss(theta))


def _log_sum_exp(scores: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Return ln Σ exp(score) for each row, over the places that the mask `counted` marks."""
    scores = np.where(counted, scores, ABSENT)
    best = scores.max(axis=1)
    return best + np.log(np.exp(scores - best[:, None]).sum(axis=1))


def _softmax(scores: np.ndarray, counted: np.ndarray) -> np.ndarray:
    scores = np.where(counted, scores, ABSENT)
    return np.exp(scores - _log_sum_exp(scores, counted)[:, None])
