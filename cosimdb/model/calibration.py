"""From a method's scores to probabilities, fitted on documents that it has not learnt."""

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
from cosimdb.model.method import Ranking, hits
from cosimdb.store.segments import Reader, Writer

PRIOR, PRIOR_CLOSENESS = {"logit": 0.6, "one": -3.5}, 5.0
"""With nothing measured: a softened softmax, discounted when no candidate is close."""
UNMEASURED = 0.7
"""The most that a store claims when it has measured nothing."""
AS_GIVEN = {"score": 4.0}
"""The prior for scores that are log-odds already."""
FIRMNESS, FEWEST_MEASURED = 8.0, 30
POOLED = 32  # the candidates whose probabilities count for their ancestors


class Sample(NamedTuple):
    """Documents that a model has not learnt, and how it ranked them."""

    keys: np.ndarray
    draws: np.ndarray
    labels: Lists
    ranking: Ranking

    @classmethod
    def stack(cls, parts: list["Sample"]) -> "Sample":
        keys, draws, labels, rankings = zip(*parts, strict=True)
        return cls(
            np.concatenate(keys),
            np.concatenate(draws),
            ragged.stack(labels),
            Ranking.stack(rankings),
        )

    @classmethod
    def load(cls, reader: Reader) -> "Sample":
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
        writer.array("draws", self.draws)
        writer.table("labels", self.labels)
        writer.array("categories", self.ranking.categories)
        writer.array("scores", self.ranking.scores)
        writer.array("closeness", self.ranking.closeness)
        writer.array("wanted", self.ranking.wanted)

    def take(self, rows: np.ndarray) -> "Sample":
        labels = self.labels.take(rows)
        return Sample(self.keys[rows], self.draws[rows], labels, self.ranking.take(rows))

    @property
    def right(self) -> np.ndarray:
        """Whether each first answer is."""
        return hits(self.ranking.categories[:, :1], self.labels)[:, 0]

    @property
    def accuracy(self) -> float | None:
        return round(float(self.right.mean()), 4) if len(self.keys) else None


@dataclass(frozen=True)
class Calibration:
    weights: np.ndarray
    one_label: bool  # the probabilities of a document add up to at most 1
    label_threshold: float  # candidates after the first are labels from this probability up
    measured: bool
    sample: Sample  # thresholds for a precision come from it

    @classmethod
    def fit(cls, sample: Sample, one_label: bool, prior: np.ndarray | None, measured: bool) -> Self:
        """It stays near the prior, which is two rows of weights, when the sample is small."""
        ranking = sample.ranking
        right, features = (
            hits(ranking.categories, sample.labels),
            calibration_features(*ranking[:3]),
        )
        if prior is None:
            prior = _weights(PRIOR, PRIOR_CLOSENESS, ranking.closeness.shape[1])
        first, ranks = ranking.categories >= 0, np.arange(right.shape[1])
        # Some hopeless candidates stay in, or a fit to many true labels would see no false one.
        hopeful = (first & (features[:, :, CALIBRATION_FEATURES.index("logit")] > -5)).sum(
            axis=1, keepdims=True
        )
        likely = first & (ranks > 0) & (ranks < hopeful + 6)
        cases = zip((first & (ranks == 0), likely), prior, strict=True)
        weights = np.stack([_regress(features[it].astype(float), right[it], w) for it, w in cases])
        threshold = 2.0
        if not one_label:
            probabilities = to_probabilities(features, weights, one_label, 1.0)
            threshold = _best_threshold(probabilities, right, len(sample.labels.items))
        return cls(weights, one_label, threshold, measured, sample)

    @classmethod
    def load(cls, reader: Reader, sample: Sample) -> Self:
        values = (reader.value(name) for name in ("one_label", "label_threshold", "measured"))
        one_label, label_threshold, measured = values
        return cls(
            reader.array("weights", np.float32), one_label, label_threshold, measured, sample
        )

    def save(self, writer: Writer) -> None:
        writer.array("weights", self.weights)
        writer.value("one_label", self.one_label)
        writer.value("label_threshold", self.label_threshold)
        writer.value("measured", self.measured)

    @property
    def most(self) -> float:
        return 1.0 if self.measured else UNMEASURED

    def probabilities(self, ranking: Ranking) -> np.ndarray:
        return to_probabilities(
            calibration_features(*ranking[:3]), self.weights, self.one_label, self.most
        )

    @cached_property
    def sample_probabilities(self) -> np.ndarray:
        return self.probabilities(self.sample.ranking)

    def variance_of_sums(self, order: np.ndarray) -> np.ndarray:
        """How uncertain the weights leave each running sum of the sample's first probabilities."""
        features = calibration_features(*self.sample.ranking[:3])[order, 0].astype(float)
        chances = self.sample_probabilities[order, :1]
        slopes = features * chances * (1 - chances)
        hessian = features.T @ slopes + FIRMNESS * np.eye(features.shape[1])
        sums = np.cumsum(slopes, axis=0)
        return (sums * np.linalg.solve(hessian, sums.T).T).sum(axis=1)

    def pooled(self, ranking: Ranking, ancestors: np.ndarray) -> Ranking:
        """The candidates' ancestors, scored by the log-odds that a label lies in or below each."""
        chances = self.probabilities(ranking)[:, :POOLED]
        categories = ranking.categories[:, :POOLED]
        above = np.where(categories >= 0, ancestors[categories], -1)
        same = above[:, :, None] == above[:, None, :]
        if self.one_label:
            masses = (same * chances[:, None, :]).sum(axis=2)
        else:
            masses = 1 - (1 - same * chances[:, None, :]).prod(axis=2)
        masses = masses.clip(1e-6, 1 - 1e-4)
        above[same.argmax(axis=2) < np.arange(above.shape[1])] = -1
        scores = np.where(above < 0, np.float32(ABSENT), np.log(masses / (1 - masses)))
        return Ranking(*best_first(above, scores), ranking.closeness, ranking.wanted * 0)

    def of_ancestors(self, ancestors: np.ndarray) -> "Calibration":
        """The calibration of `pooled` rankings."""
        sample = self.sample
        labels, ranking = lifted(sample.labels, ancestors), self.pooled(sample.ranking, ancestors)
        one_label = self.one_label or 0 < len(labels.items) == labels.height
        prior = _weights(AS_GIVEN, 0, ranking.closeness.shape[1])
        return Calibration.fit(
            sample._replace(labels=labels, ranking=ranking), one_label, prior, self.measured
        )


def lifted(labels: Lists, ancestors: np.ndarray) -> Lists:
    """Each document's distinct ancestors, in the place of its labels."""
    pairs = np.unique(labels.entry_rows.astype(np.int64) << 32 | ancestors[labels.items])
    return Lists(ragged.starts_of_rows(pairs >> 32, labels.height), pairs.astype(np.int32))


def _weights(signs: dict[str, float], closeness: float, signals: int) -> np.ndarray:
    row = [*(signs.get(sign, 0) for sign in CALIBRATION_FEATURES), *[closeness / signals] * signals]
    return np.array([row, row], np.float32)


def _regress(features: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method."""

    def loss(weights: np.ndarray) -> float:
        misfit = np.logaddexp(0, (1 - 2 * right) * (features @ weights)).sum()
        return misfit + FIRMNESS / 2 * ((weights - prior) ** 2).sum()

    weights, lowest = prior, loss(prior)
    for _ in range(20):
        chances = (1 + np.tanh(features @ weights / 2)) / 2
        gradient = (chances - right) @ features + FIRMNESS * (weights - prior)
        hessian = (features.T * chances * (1 - chances)) @ features + FIRMNESS * np.eye(len(prior))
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
    thresholds, later = np.arange(0.1, 0.9, 0.02), probabilities[:, 1:]
    given, found = (
        len(it) - np.sort(it).searchsorted(thresholds)
        for it in (later.ravel(), later[right[:, 1:]])
    )
    return float(thresholds[np.argmax((right[:, 0].sum() + found) / (len(right) + given + labels))])
