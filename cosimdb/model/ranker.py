"""Train the ranker: one tiny network that weighs the signals' features for each candidate.

A candidate's input x has its features, and how far each lies below the best on its shortlist:

    score = prior · features + Σ outer[u] × relu(inner[u] · x + bias[u])

The first unit has no relu, and its outer weight stays at 1. The loss is the cross-entropy of a
softmax over each shortlist, with an L2 penalty. `kernels/network.py` applies the result.
"""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.network import ABSENT, Network, log_odds
from cosimdb.model.calibration import sigmoid
from cosimdb.store.segments import Reader, Writer

UNITS = 16
"""More can learn finer interactions of the features, and slow every answer."""
L2_PENALTY = 5.0
"""More keeps the ranker nearer its prior, which helps a small store and holds back a large one."""

# Training takes so many passes over the documents, within these limits on its steps. More steps
# cost time in every full build, and gain little with so few weights.
BATCH_SIZE = 128
PASSES = 4
FEWEST_STEPS = 200
MOST_STEPS = 600
LEARNING_RATE = 0.03  # at first; it falls to 0

RAMP = 1.0
ADAM_EPSILON = 1e-3
"""These keep training stable, so that processors which round differently learn the same ranker.

A rectifier's true slope jumps at 0, where rounding decides its side. Adam turns each such jump
into a full step, and the steps compound. So the slope is taken to rise from 0 to 1 over RAMP.
Adam would also scale up a gradient that is nothing but rounding, if its epsilon were tiny.
With both, a change in the features' last bit moves the log-odds by about 0.0001, and not by 0.4.
"""

STATISTICS_SAMPLE = 500
"""The documents that give each input's mean, spread and range."""
SMALLEST_SPREAD = np.float32(0.02)
"""Added to each spread, so that an input which hardly varies is not blown up."""

PRIOR_SHARES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
"""A feature that is added after training gets one of these shares of its prior weight."""
SHARE_PENALTY = 4.0
"""The loss for giving up all of that weight. With a higher one, that takes more labels."""

# The parameters are a matrix with a row for each unit. These are its columns.
_INNER = slice(-2)
_BIAS = -2
_OUTER = -1
_SAVED_ARRAYS = ("low", "high", "inner", "context", "bias", "outer", "prior")


class _Shortlists(NamedTuple):
    """The training examples."""

    features: np.ndarray  # documents × candidates × features
    best: np.ndarray  # documents × features: the greatest on each shortlist
    prior_scores: np.ndarray  # documents × candidates; ABSENT where there is none
    right: np.ndarray  # documents × candidates: 1 for a true label

    def take(self, rows: np.ndarray) -> "_Shortlists":
        return _Shortlists(*(array[rows] for array in self))


class _Scaler(NamedTuple):
    """The parameters are learnt for (x − mean) × scale, and applied to x as it is."""

    mean: np.ndarray
    scale: np.ndarray

    def layers(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the inner weights, the biases and the outer weights for unscaled inputs."""
        inner = parameters[:, _INNER] * self.scale
        bias = parameters[:, _BIAS] - inner @ self.mean
        return inner, bias, parameters[:, _OUTER].copy()


def train_ranker(
    priors: Mapping[str, float],
    used: np.ndarray,
    evidence: np.ndarray,
    shortlist: np.ndarray,
    right: np.ndarray,
) -> Network:
    """Train the ranker on shortlists whose true labels are marked `right`.

    Only the features that the mask `used` marks get any weight.
    """
    has_choice = right.any(axis=1) & (shortlist[:, 1:] >= 0).any(axis=1)
    features = evidence[has_choice]
    is_candidate = shortlist[has_choice] >= 0
    prior = np.array(list(priors.values()), np.float32) * used
    shortlists = _Shortlists(
        features,
        features.max(axis=1, where=is_candidate[:, :, None], initial=ABSENT),
        np.where(is_candidate, features @ prior, np.float32(ABSENT)),
        right[has_choice].astype(np.float32),
    )
    inputs = _sample_inputs(shortlists, is_candidate)
    spread = inputs.std(axis=0) + SMALLEST_SPREAD
    scaler = _Scaler(inputs.mean(axis=0), np.tile(used, 2) / spread)
    inner, bias, outer = scaler.layers(_adam(shortlists, scaler))

    # a · feature + b · (feature − best) = (a + b) · feature − b · best
    on_features, on_gaps = np.hsplit(inner, 2)
    low = inputs.min(axis=0) - spread / 2
    high = inputs.max(axis=0) + spread / 2
    count = len(priors)
    return Network(low[:count], high[:count], on_features + on_gaps, -on_gaps, bias, outer, prior)


def add_features(
    network: Network,
    priors: np.ndarray,
    evidence: np.ndarray,
    shortlist: np.ndarray,
    right: np.ndarray,
) -> Network:
    """Give weights to features that the ranker was trained without, and change no others.

    Each feature with a weight in `priors` keeps a share of it, which a grid search chooses.
    """
    added = np.flatnonzero(priors)
    if not len(added):
        return network

    def with_shares(shares: tuple[float, ...]) -> Network:
        weights = network.prior.copy()
        weights[added] = priors[added] * shares
        return network._replace(prior=weights)

    def loss(shares: tuple[float, ...]) -> float:
        scores = log_odds(with_shares(shares), evidence, shortlist)[right]
        cross_entropy = -np.log(sigmoid(scores.astype(float))).sum()
        return cross_entropy + SHARE_PENALTY * np.square(np.subtract(shares, 1)).sum()

    return with_shares(min(product(PRIOR_SHARES, repeat=len(added)), key=loss))


def save_ranker(network: Network, writer: Writer) -> None:
    for name in _SAVED_ARRAYS:
        writer.array(name, getattr(network, name))


def load_ranker(reader: Reader) -> Network:
    return Network(**{name: reader.array(name, np.float32) for name in _SAVED_ARRAYS})


def _sample_inputs(shortlists: _Shortlists, is_candidate: np.ndarray) -> np.ndarray:
    """Return the inputs x of the candidates of some documents, or one row of zeros."""
    step = len(is_candidate) // STATISTICS_SAMPLE + 1
    features = shortlists.features[::step]
    gaps = features - shortlists.best[::step, None]
    inputs = np.concatenate([features, gaps], axis=2)[is_candidate[::step]]
    return inputs if len(inputs) else np.zeros((1, inputs.shape[1]), np.float32)


def _adam(shortlists: _Shortlists, scaler: _Scaler) -> np.ndarray:
    """Return the parameters after Adam (Kingma and Ba, 2015), with β₁ = 0.9 and β₂ = 0.99."""
    random = np.random.default_rng(0)
    documents = len(shortlists.right)
    width = len(scaler.mean)
    # The other outer weights start at 0, so the first scores are the prior's.
    parameters = np.zeros((UNITS, width + 2), np.float32)
    parameters[1:, :_OUTER] = random.normal(0, width**-0.5, (UNITS - 1, width + 1))
    parameters[0, _OUTER] = 1
    mean_gradient = np.zeros_like(parameters)
    mean_square = np.zeros_like(parameters)

    steps = min(max(FEWEST_STEPS, PASSES * documents // BATCH_SIZE), MOST_STEPS)
    steps = min(steps, documents // 4)  # or a handful of documents would be learnt by heart
    for step in range(1, steps + 1):
        batch = shortlists.take(random.integers(0, documents, min(BATCH_SIZE, documents)))
        gradient = _gradient(parameters, batch, scaler)
        gradient += L2_PENALTY / documents * parameters
        mean_gradient += 0.1 * (gradient - mean_gradient)
        mean_square += 0.01 * (gradient**2 - mean_square)
        rate = LEARNING_RATE * (1 - (step - 1) / steps)
        rate = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)  # the means began at 0
        parameters -= rate * mean_gradient / (np.sqrt(mean_square) + ADAM_EPSILON)
        parameters[0, _OUTER] = 1
    return parameters


def _gradient(parameters: np.ndarray, batch: _Shortlists, scaler: _Scaler) -> np.ndarray:
    """Return the gradient of the batch's mean cross-entropy, by backpropagation.

    The gaps are never formed: `best` is the same for all of a document's candidates, so its part
    is worked out once for each document.
    """
    documents, candidates, count = batch.features.shape
    features = batch.features.reshape(-1, count)  # a row for each candidate of each document
    inner, bias, outer = scaler.layers(parameters)
    on_features, on_gaps = np.hsplit(inner, 2)

    # Forward. The activations are units × candidates.
    activations = (on_features + on_gaps) @ features.T
    offsets = bias[:, None] - on_gaps @ batch.best.T
    activations += np.repeat(offsets, candidates, axis=1)
    slopes = np.clip(activations / RAMP + 0.5, 0, 1)
    slopes[0] = 1
    np.maximum(activations[1:], 0, out=activations[1:])
    scores = (outer @ activations).reshape(documents, candidates) + batch.prior_scores

    # Backward. For a document with n true labels, ∂loss / ∂score = n × softmax − right.
    expected = _softmax(scores) * batch.right.sum(axis=1, keepdims=True)
    errors = (expected - batch.right).ravel() / batch.right.sum()
    unit_errors = slopes * errors
    by_document = unit_errors.reshape(-1, candidates) @ np.ones(candidates, np.float32)
    by_document = by_document.reshape(UNITS, documents)
    for_bias = by_document.sum(axis=1)
    for_features = unit_errors @ features
    for_gaps = for_features - by_document @ batch.best
    for_inputs = np.hstack([for_features, for_gaps])

    gradient = np.empty_like(parameters)
    gradient[:, _INNER] = (for_inputs - for_bias[:, None] * scaler.mean) * scaler.scale
    gradient[:, _BIAS] = for_bias
    gradient[:, :_OUTER] *= outer[:, None]
    gradient[:, _OUTER] = activations @ errors
    return gradient


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)
