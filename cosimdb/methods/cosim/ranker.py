"""Train the ranker: one tiny network that weighs the evidence for each shortlisted category."""

import numpy as np

from cosimdb.kernels.evidence import EVIDENCE, LENGTH, WIDTH
from cosimdb.kernels.network import ABSENT, UNITS, Ranker

STEPS, BATCH, RATE, FIRMNESS = 200, 128, 0.03, 1.5
PRIOR = {"cosine": 15.0, "precision": 8.0, "siblings": 1.8}
"""What the ranker is before it has seen a document, and what it is shrunk towards."""


def train_ranker(evidence: np.ndarray, shortlist: np.ndarray, right: np.ndarray) -> Ranker:
    """Adam on a softmax over each shortlist. The evidence has each document left out."""
    useful = right.any(axis=1) & (shortlist[:, 1] >= 0)
    evidence, present, right = evidence[useful], shortlist[useful] >= 0, right[useful]
    prior = np.array([PRIOR.get(name, 0) for name in EVIDENCE], np.float32)
    step = len(evidence) // 1000 + 1
    seen = evidence[::step][present[::step]] if len(evidence) else np.zeros((1, WIDTH), np.float32)
    mean, spread = seen.mean(axis=0), seen.std(axis=0) + np.float32(0.02)
    base = np.where(present, evidence @ prior, np.float32(ABSENT))
    inner, bias, outer = _descend(evidence, mean, spread, base, right.astype(np.float32))
    low, high = seen.min(axis=0) - spread / 2, seen.max(axis=0) + spread / 2
    lengths = np.array([mean[LENGTH], max(spread[LENGTH], 0.3)], np.float32)
    return Ranker(low, high, inner, bias, outer, prior, lengths)


def _descend(
    evidence: np.ndarray, mean: np.ndarray, spread: np.ndarray, base: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The weights are learnt for standardised evidence, and applied to it as it is."""
    random, count = np.random.default_rng(0), len(evidence)
    # For each unit: its weights, its bias, and its weight in the score.
    units = np.zeros((UNITS, WIDTH + 2), np.float32)
    units[1:, :-1], units[0, -1] = random.normal(0, WIDTH**-0.5, (UNITS - 1, WIDTH + 1)), 1
    gradient, momentum, square = np.zeros((3, *units.shape), np.float32)

    def layers() -> tuple[np.ndarray, ...]:
        inner = units[:, :WIDTH] / spread
        return inner, units[:, WIDTH] - inner @ mean, units[:, -1].copy()

    steps = min(STEPS, count // 4)
    for step in range(1, steps + 1):
        batch = random.integers(0, count, min(BATCH, count))
        (inner, bias, outer), flat, wanted = (
            layers(),
            evidence[batch].reshape(-1, WIDTH),
            right[batch],
        )
        active = inner @ flat.T + bias[:, None]
        np.maximum(active[1:], 0, out=active[1:])
        shares = _softmax((outer @ active).reshape(wanted.shape) + base[batch])
        error = (shares * wanted.sum(axis=1, keepdims=True) - wanted).ravel() / wanted.sum()
        back = (active != 0) * error
        back[0] = error
        gradient[:, WIDTH] = back.sum(axis=1) * outer
        gradient[:, :WIDTH] = (
            (back @ flat) * outer[:, None] - gradient[:, WIDTH, None] * mean
        ) / spread
        gradient[:, -1] = active @ error
        gradient += FIRMNESS / count * units
        momentum += 0.1 * (gradient - momentum)
        square += 0.01 * (gradient**2 - square)
        rate = RATE * (1 - (step - 1) / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        units -= rate * momentum / (np.sqrt(square) + 1e-8)
        units[0, -1] = 1
    return layers()


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)
