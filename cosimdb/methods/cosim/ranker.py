"""The ranker: one tiny network that weighs the evidence for each shortlisted category."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.evidence import EVIDENCE, LENGTH, WIDTH
from cosimdb.methods.newton import ABSENT, softmax

UNITS, STEPS, BATCH, RATE, FIRMNESS = 16, 200, 128, 0.03, 1.5
PRIOR = {"cosine": 11.0, "precision": 10.0, "siblings": 1.5}
"""What the ranker is before it has seen a document, and what it is shrunk towards."""


class Ranker(NamedTuple):
    """Rectified linear units, and in the last column a linear one."""

    low: np.ndarray  # evidence is clipped to the range that training saw
    high: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray
    prior: np.ndarray
    lengths: np.ndarray  # the mean and the spread of the log length of documents

    def strangeness(self, evidence: np.ndarray) -> np.ndarray:
        """From 0 to 1: how far each document is longer than those that were learnt."""
        deviations = (evidence[:, :1, LENGTH] - self.lengths[0]) / self.lengths[1]
        return np.minimum(np.maximum(deviations / 2 - 0.75, 0), 1)

    def scores(self, evidence: np.ndarray, shortlist: np.ndarray) -> np.ndarray:
        flat = evidence.reshape(-1, WIDTH)
        units = np.minimum(np.maximum(flat, self.low), self.high) @ self.inner
        units += self.bias
        np.maximum(units, _FLOOR, out=units)
        scores = (units @ self.outer + flat @ self.prior).reshape(shortlist.shape)
        scores[shortlist < 0] = ABSENT
        return scores


_FLOOR = np.array([0] * UNITS + [-np.inf], np.float32)


def train_ranker(evidence: np.ndarray, shortlist: np.ndarray, right: np.ndarray) -> Ranker:
    """Adam on a softmax over each shortlist. The evidence has each document left out."""
    useful = right.any(axis=1) & (shortlist[:, 1] >= 0)
    evidence, present, right = evidence[useful], shortlist[useful] >= 0, right[useful]
    prior = np.array([PRIOR.get(name, 0) for name in EVIDENCE], np.float32)
    seen = evidence[:2000][present[:2000]] if len(evidence) else np.zeros((1, WIDTH), np.float32)
    mean, spread = seen.mean(axis=0), seen.std(axis=0) + np.float32(0.02)
    inputs = np.ones((*present.shape, WIDTH + 1), np.float32)
    inputs[:, :, :WIDTH] = (evidence - mean) / spread
    base = np.where(present, evidence @ prior, np.float32(ABSENT))
    inner, outer = _descend(inputs, base, right)
    weights = inner[:WIDTH] / spread[:, None]
    margin, lengths = spread / 2, np.array([mean[LENGTH], max(spread[LENGTH], 0.3)], np.float32)
    limits = seen.min(axis=0) - margin, seen.max(axis=0) + margin
    return Ranker(*limits, weights, inner[WIDTH] - mean @ weights, outer, prior, lengths)


def _descend(inputs: np.ndarray, base: np.ndarray, right: np.ndarray) -> list[np.ndarray]:
    random, count = np.random.default_rng(0), len(inputs)
    inner = random.normal(0, WIDTH**-0.5, (WIDTH + 1, UNITS + 1)).astype(np.float32)
    outer = np.zeros(UNITS + 1, np.float32)
    inner[:, -1], outer[-1] = 0, 1
    means, squares = [0 * inner, 0 * outer], [0 * inner, 0 * outer]
    targets = right.astype(np.float32)
    steps = min(STEPS, count // 4)
    for step in range(1, steps + 1):
        batch = random.integers(0, count, min(BATCH, count))
        flat = inputs[batch].reshape(-1, WIDTH + 1)
        units = np.maximum(flat @ inner, _FLOOR)
        shares = softmax((units @ outer).reshape(len(batch), -1) + base[batch])
        wanted = targets[batch]
        error = (shares * wanted.sum(axis=1, keepdims=True) - wanted).ravel() / wanted.sum()
        gradients = (flat.T @ (error[:, None] * (units > _FLOOR))) * outer, error @ units
        rate = RATE * (1 - (step - 1) / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for value, gradient, mean, square in zip(
            (inner, outer), gradients, means, squares, strict=True
        ):
            gradient += FIRMNESS / count * value
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
        outer[-1] = 1
    return [inner, outer]
