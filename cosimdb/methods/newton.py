"""A small multinomial logistic regression that stays near a prior when data is scarce."""

import numpy as np

from cosimdb.kernels.network import ABSENT


def softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def fit_choices(
    features: np.ndarray, present: np.ndarray, right: np.ndarray, prior: np.ndarray, firmness: float
) -> np.ndarray:
    """Weights that favour the right options. Features are cases × options × weights."""
    solvable = right.any(axis=1)
    features, present, right = (part[solvable] for part in (features, present, right))
    features, counts = features.astype(np.float64), right.sum(axis=1, keepdims=True)
    flat = features.reshape(-1, len(prior))

    def judge(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(np.where(present, (flat @ weights).reshape(present.shape), ABSENT))
        misfit = -np.log(shares[right] + 1e-300).sum()
        return misfit + firmness / 2 * ((weights - prior) ** 2).sum(), shares

    weights = prior.astype(np.float64)
    loss, shares = judge(weights)
    for _ in range(12):
        weighted = features * (shares * counts)[:, :, None]
        means = np.einsum("cow->cw", weighted)
        gradient = (shares * counts - right).ravel() @ flat + firmness * (weights - prior)
        hessian = weighted.reshape(flat.shape).T @ flat - means.T @ (means / counts)
        step = np.linalg.solve(hessian + firmness * np.eye(len(prior)), gradient)
        if step @ gradient < 0.05:
            break
        while (trial := judge(weights - step))[0] > loss:
            step /= 2
        weights, (loss, shares) = weights - step, trial
    return weights.astype(np.float32)
