"""From a method's scores to probabilities, fitted on documents that it has not learnt.

This is Platt scaling with more features: a logistic regression from each candidate's place in its
ranking, and the signals' closeness, to whether it is a true label. The first candidate has one row
of weights, and all the later ones another. `kernels/probabilities.py` lists the features.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.network import ABSENT, best_first
from cosimdb.kernels.probabilities import (
    CALIBRATION_FEATURES,
    calibration_features,
    to_probabilities,
)
from cosimdb.kernels.ragged import Lists
from cosimdb.model.method import Ranking, hits, is_label
from cosimdb.store.segments import Reader, Writer

# The weights with nothing measured: a softened softmax, discounted when no candidate is close.
PRIOR = {"logit": 0.6, "one": -3.5}
PRIOR_CLOSENESS = 5.0
IDENTITY_PRIOR = {"score": 4.0}
"""For scores that are log-odds already. The feature is a quarter of the score."""
L2_PENALTY = 8.0
"""Pulls the weights to the prior. More is safer on a small sample, and slower to follow a large."""

FEWEST_MEASURED = 30
"""A smaller sample does not count as a measurement."""
UNMEASURED_CEILING = 0.7
"""The highest probability that a store claims when it has measured nothing."""

# The later candidates' weights are fitted to those above this logit, and to so many after them.
# Hopeless ones cost time, but without any, a fit to many true labels would see no false one.
HOPELESS_LOGIT = -5
HOPELESS_KEPT = 6

POOLED_CANDIDATES = 32
"""So many count towards their ancestors' probabilities. The time grows with its square."""
NO_LATER_LABELS = 2.0
"""As a `label_threshold`, which no probability reaches."""
UNMEASURED_LABEL_THRESHOLD = 0.3


class RankedSample(NamedTuple):
    """Documents that a model has not learnt, and how it ranked them."""

    keys: np.ndarray  # 0 for a gold document
    id_hashes: np.ndarray
    labels: Lists
    ranking: Ranking

    @classmethod
    def stack(cls, parts: list["RankedSample"]) -> "RankedSample":
        return cls(
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.id_hashes for part in parts]),
            ragged.stack(part.labels for part in parts),
            Ranking.stack(part.ranking for part in parts),
        )

    @classmethod
    def load(cls, reader: Reader) -> "RankedSample":
        ranking = Ranking(
            reader.array("categories", np.int32),
            reader.array("scores", np.float32),
            reader.array("closeness", np.float32),
            reader.array("wanted", np.int32),
        )
        labels = reader.table("labels", Lists.empty(0))
        return cls(reader.array("keys", np.int32), reader.array("draws", float), labels, ranking)

    def save(self, writer: Writer) -> None:
        writer.array("keys", self.keys)
        writer.array("draws", self.id_hashes)
        writer.table("labels", self.labels)
        writer.array("categories", self.ranking.categories)
        writer.array("scores", self.ranking.scores)
        writer.array("closeness", self.ranking.closeness)
        writer.array("wanted", self.ranking.label_counts)

    def take(self, rows: np.ndarray) -> "RankedSample":
        return RankedSample(
            self.keys[rows], self.id_hashes[rows], self.labels.take(rows), self.ranking.take(rows)
        )

    @property
    def size(self) -> int:
        return len(self.keys)

    @property
    def right(self) -> np.ndarray:
        """Whether each first answer is a true label."""
        return is_label(self.ranking.categories[:, 0], self.labels)

    @property
    def accuracy(self) -> float | None:
        return round(float(self.right.mean()), 4) if self.size else None


@dataclass(frozen=True)
class Calibration:
    weights: np.ndarray  # a row for the first candidate, and one for the others
    one_label: bool  # the probabilities of a document add up to at most 1
    label_threshold: float  # candidates after the first are labels from this probability up
    measured: bool
    sample: RankedSample  # what it was fitted to; thresholds for a precision come from it

    @classmethod
    def fit(
        cls, sample: RankedSample, one_label: bool, prior: np.ndarray | None, measured: bool
    ) -> Self:
        """Fit the weights to a sample. With a small one, they stay near the `prior` weights."""
        ranking = sample.ranking
        if prior is None:
            prior = _prior_weights(PRIOR, PRIOR_CLOSENESS, ranking)
        right = hits(ranking.categories, sample.labels)
        features = _features(ranking)
        is_candidate = ranking.categories >= 0
        ranks = np.arange(ranking.width)
        logits = features[:, :, CALIBRATION_FEATURES.index("logit")]
        hopeful = (is_candidate & (logits > HOPELESS_LOGIT)).sum(axis=1, keepdims=True)
        first = is_candidate & (ranks == 0)
        later = is_candidate & (ranks > 0) & (ranks < hopeful + HOPELESS_KEPT)
        weights = np.stack(
            [
                _logistic_regression(features[first].astype(float), right[first], prior[0]),
                _logistic_regression(features[later].astype(float), right[later], prior[1]),
            ]
        )
        threshold = NO_LATER_LABELS
        if not one_label:
            probabilities = to_probabilities(features, weights, one_label, 1.0)
            threshold = _best_threshold(probabilities, right, len(sample.labels.items))
        return cls(weights, one_label, threshold, measured, sample)

    @classmethod
    def load(cls, reader: Reader, sample: RankedSample) -> Self:
        return cls(
            reader.array("weights", np.float32),
            reader.value("one_label"),
            reader.value("label_threshold"),
            reader.value("measured"),
            sample,
        )

    def save(self, writer: Writer) -> None:
        writer.array("weights", self.weights)
        writer.value("one_label", self.one_label)
        writer.value("label_threshold", self.label_threshold)
        writer.value("measured", self.measured)

    @property
    def ceiling(self) -> float:
        """What every probability is scaled by."""
        return 1.0 if self.measured else UNMEASURED_CEILING

    def probabilities(self, ranking: Ranking) -> np.ndarray:
        return to_probabilities(_features(ranking), self.weights, self.one_label, self.ceiling)

    @cached_property
    def sample_probabilities(self) -> np.ndarray:
        return self.probabilities(self.sample.ranking)

    def variance_of_sums(self, order: np.ndarray) -> np.ndarray:
        """Return the variance of each running sum of the sample's first probabilities, in `order`.

        By the delta method it is gᵀ H⁻¹ g, where g is the sum's gradient in the weights and H is
        the Hessian of their fit.
        """
        features = _features(self.sample.ranking)[order, 0].astype(float)
        probabilities = self.sample_probabilities[order, :1]
        gradients = features * probabilities * (1 - probabilities)
        hessian = features.T @ gradients + L2_PENALTY * np.eye(features.shape[1])
        sums = np.cumsum(gradients, axis=0)
        return (sums * np.linalg.solve(hessian, sums.T).T).sum(axis=1)

    def pooled(self, ranking: Ranking, ancestors: np.ndarray) -> Ranking:
        """Rank the candidates' ancestors, by the log-odds that a label lies in or below each.

        That probability is Σ p over the ancestor's candidates, or with several labels a document,
        1 − Π (1 − p).
        """
        # The ceiling is left out, since the ancestors' own calibration applies it.
        probabilities = to_probabilities(_features(ranking), self.weights, self.one_label, 1.0)
        probabilities = probabilities[:, :POOLED_CANDIDATES]
        categories = ranking.categories[:, :POOLED_CANDIDATES]
        above = np.where(categories >= 0, ancestors[categories], -1)
        same_ancestor = above[:, :, None] == above[:, None, :]
        parts = same_ancestor * probabilities[:, None, :]
        totals = parts.sum(axis=2) if self.one_label else 1 - (1 - parts).prod(axis=2)
        totals = totals.clip(1e-6, 1 - 1e-4)
        is_repeat = same_ancestor.argmax(axis=2) < np.arange(above.shape[1])
        above[is_repeat] = -1
        scores = np.where(above < 0, np.float32(ABSENT), np.log(totals / (1 - totals)))
        above, scores = best_first(above, scores)
        return Ranking(above, scores, ranking.closeness, np.zeros_like(ranking.label_counts))

    def of_ancestors(self, ancestors: np.ndarray) -> "Calibration":
        """Return the calibration of the rankings that `pooled` gives for these ancestors."""
        labels = ancestor_labels(self.sample.labels, ancestors)
        ranking = self.pooled(self.sample.ranking, ancestors)
        one_label = self.one_label or labels.lengths.max(initial=0) == 1
        sample = self.sample._replace(labels=labels, ranking=ranking)
        prior = _prior_weights(IDENTITY_PRIOR, 0, ranking)
        return Calibration.fit(sample, one_label, prior, self.measured)


def ancestor_labels(labels: Lists, ancestors: np.ndarray) -> Lists:
    """Return each document's distinct ancestors, in the place of its labels."""
    distinct, _ = labels._replace(items=ancestors[labels.items]).distinct()
    return distinct


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + e⁻ˣ), in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2


def _features(ranking: Ranking) -> np.ndarray:
    return calibration_features(ranking.categories, ranking.scores, ranking.closeness)


def _prior_weights(named: dict[str, float], closeness: float, ranking: Ranking) -> np.ndarray:
    """Return both rows of weights. The ranking's signals share the weight of `closeness`."""
    signals = ranking.closeness.shape[1]
    row = [named.get(name, 0) for name in CALIBRATION_FEATURES] + [closeness / signals] * signals
    return np.array([row, row], np.float32)


def _logistic_regression(features: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Minimise Σ ln(1 + exp(∓ w·x)) + L2_PENALTY / 2 × ‖w − prior‖², by damped Newton steps."""

    def loss(weights: np.ndarray) -> float:
        log_loss = np.logaddexp(0, (1 - 2 * right) * (features @ weights)).sum()
        return log_loss + L2_PENALTY / 2 * ((weights - prior) ** 2).sum()

    weights = prior
    lowest_loss = loss(prior)
    for _ in range(20):
        probabilities = sigmoid(features @ weights)
        gradient = (probabilities - right) @ features + L2_PENALTY * (weights - prior)
        curvature = (features.T * probabilities * (1 - probabilities)) @ features
        step = np.linalg.solve(curvature + L2_PENALTY * np.eye(len(prior)), gradient)
        if step @ gradient < 0.05:  # twice the loss that is left to gain
            break
        while (new_loss := loss(weights - step)) > lowest_loss:
            step /= 2
        weights = weights - step
        lowest_loss = new_loss
    return weights.astype(np.float32)


def _best_threshold(probabilities: np.ndarray, right: np.ndarray, true_labels: int) -> float:
    """Return the threshold with the best micro-F1, given that a first candidate is always a label.

    F1 = 2 × right labels / (given labels + true labels)
    """
    if len(right) < FEWEST_MEASURED:
        return UNMEASURED_LABEL_THRESHOLD
    thresholds = np.arange(0.1, 0.9, 0.02)

    def count_reaching(values: np.ndarray) -> np.ndarray:
        return len(values) - np.sort(values).searchsorted(thresholds)

    later = probabilities[:, 1:]
    given_labels = len(right) + count_reaching(later.ravel())
    right_labels = right[:, 0].sum() + count_reaching(later[right[:, 1:]])
    return float(thresholds[np.argmax(right_labels / (given_labels + true_labels))])
