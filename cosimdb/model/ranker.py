"""The ranker: one tiny network that weighs the signals' features for each candidate."""

from collections.abc import Mapping

import numpy as np

from cosimdb.kernels.network import ABSENT, Network
from cosimdb.store.segments import Reader, Writer

UNITS, BATCH, RATE, FIRMNESS = 16, 128, 0.03, 5.0
STEPS, MOST_STEPS, PASSES = 200, 600, 4
RAMP, ADAM_EPSILON = 1.0, 1e-3
"""These keep training stable, so that processors which round differently learn the same ranker.

A rectifier's true slope jumps at 0, where rounding decides its side. Adam turns each such jump
into a full step, and the steps compound. So the slope is taken to rise from 0 to 1 over RAMP.
Adam would also scale up a gradient that is nothing but rounding, if its epsilon were tiny.
With both, a change in the features' last bit moves the log-odds by about 0.0001, and not by 0.4.
"""
_ARRAYS = "low", "high", "inner", "context", "bias", "outer", "prior"


def train_ranker(
    priors: Mapping[str, float],
    used: np.ndarray,
    evidence: np.ndarray,
    shortlist: np.ndarray,
    right: np.ndarray,
) -> Network:
    """Adam on a softmax over each shortlist, from the priors. Only the `used` features count."""
    useful = right.any(axis=1) & (shortlist[:, 1:] >= 0).any(axis=1)
    evidence, present, right = evidence[useful], shortlist[useful] >= 0, right[useful]
    prior, width = np.array(list(priors.values()), np.float32) * used, len(priors)
    best = evidence.max(axis=1, where=present[:, :, None], initial=ABSENT, keepdims=True)
    step = len(evidence) // 500 + 1
    seen = _with_gaps(evidence[::step], best[::step])[present[::step]]
    seen = seen if len(seen) else np.zeros((1, 2 * width), np.float32)
    mean, spread = seen.mean(axis=0), seen.std(axis=0) + np.float32(0.02)
    base = np.where(present, evidence @ prior, np.float32(ABSENT))
    scale = np.tile(used, 2) / spread
    inner, bias, outer = _descend(evidence, best, mean, scale, base, right.astype(np.float32))
    low, high = seen.min(axis=0) - spread / 2, seen.max(axis=0) + spread / 2
    plain, gaps = inner[:, :width], inner[:, width:]
    return Network(low[:width], high[:width], plain + gaps, -gaps, bias, outer, prior)


def _with_gaps(evidence: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Each feature, and how far it lies below the best on its shortlist."""
    return np.concatenate([evidence, evidence - best], axis=2)


def _descend(
    evidence: np.ndarray,
    best: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    base: np.ndarray,
    right: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The weights are learnt for standardised features, and applied to them as they are."""
    random, count, width = np.random.default_rng(0), len(evidence), len(mean)
    half = width // 2
    # For each unit: its weights, its bias, and its weight in the score.
    units = np.zeros((UNITS, width + 2), np.float32)
    units[1:, :-1], units[0, -1] = random.normal(0, width**-0.5, (UNITS - 1, width + 1)), 1
    gradient, momentum, square = np.zeros((3, *units.shape), np.float32)

    def layers() -> tuple[np.ndarray, ...]:
        inner = units[:, :width] * scale
        return inner, units[:, width] - inner @ mean, units[:, -1].copy()

    steps = min(max(STEPS, PASSES * count // BATCH), MOST_STEPS, count // 4)
    for step in range(1, steps + 1):
        batch, (inner, bias, outer) = random.integers(0, count, min(BATCH, count)), layers()
        flat, tops, wanted = evidence[batch].reshape(-1, half), best[batch, 0], right[batch]
        active = (inner[:, :half] + inner[:, half:]) @ flat.T
        by_document = active.reshape(UNITS, *wanted.shape)
        by_document += (bias[:, None] - inner[:, half:] @ tops.T)[:, :, None]
        slopes = np.clip(active / RAMP + 0.5, 0, 1)
        np.maximum(active[1:], 0, out=active[1:])
        shares = _softmax((outer @ active).reshape(wanted.shape) + base[batch])
        error = (shares * wanted.sum(axis=1, keepdims=True) - wanted).ravel() / wanted.sum()
        back = slopes * error
        back[0] = error
        totals = back.reshape(-1, wanted.shape[1]) @ np.ones(wanted.shape[1], np.float32)
        totals, plain = totals.reshape(UNITS, -1), back @ flat
        gradient[:, :half], gradient[:, half:width] = plain, plain - totals @ tops
        gradient[:, width] = totals.sum(axis=1)
        gradient[:, :width] = (gradient[:, :width] - gradient[:, width, None] * mean) * scale
        gradient[:, :-1] *= outer[:, None]
        gradient[:, -1] = active @ error
        gradient += FIRMNESS / count * units
        momentum += 0.1 * (gradient - momentum)
        square += 0.01 * (gradient**2 - square)
        rate = RATE * (1 - (step - 1) / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        units -= rate * momentum / (np.sqrt(square) + ADAM_EPSILON)
        units[0, -1] = 1
    return layers()


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def save_ranker(network: Network, writer: Writer) -> None:
    for name in _ARRAYS:
        writer.array(name, getattr(network, name))


def load_ranker(reader: Reader) -> Network:
    return Network(**{name: reader.array(name, np.float32) for name in _ARRAYS})
