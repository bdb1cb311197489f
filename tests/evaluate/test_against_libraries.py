"""The measures equal scikit-learn's and HiClass's on random answers."""

import numpy as np
import pytest
from hiclass import metrics as hiclass
from pytest import approx
from sklearn import metrics
from sklearn.calibration import calibration_curve

from cosimdb.evaluate import summarise
from cosimdb.evaluate.confidence import calibration_bins
from tests.evaluate.outcomes import outcome, taxonomy

LEAVES = np.array([f"{a}{b}{c}" for a in "ab" for b in "xyz" for c in "123"])
TREE = taxonomy(**{leaf[:n]: leaf[: n - 1] for leaf in LEAVES.tolist() for n in (2, 3)})


def draw(most_labels, documents=200):
    """Matrices of truth, scores and labels given, and the same as outcomes."""
    rng = np.random.default_rng(most_labels)

    def best(scores):
        ranks = (-scores).argsort().argsort()
        return ranks < rng.integers(1, most_labels + 1, (documents, 1))

    truth = best(rng.random((documents, len(LEAVES))))
    scores = (rng.random(truth.shape) + 0.4 * truth) / 1.4
    given = best(scores)
    outcomes = [
        outcome(" ".join(LEAVES[t]), " ".join(LEAVES[(-s).argsort()]), s.max(), labels=[*LEAVES[g]])
        for t, s, g in zip(truth, scores, given, strict=True)
    ]
    return truth, scores, given, outcomes


@pytest.mark.parametrize("most_labels", [1, 3])
def test_flat_measures_equal_scikit_learn(most_labels):
    truth, scores, given, outcomes = draw(most_labels)
    summary = summarise(outcomes, TREE, {})
    for kind in ("macro", "micro"):
        p, r, _, _ = metrics.precision_recall_fscore_support(truth, given, average=kind)
        ours = [summary[f"{kind}_{name}"] for name in ("precision", "recall", "f1")]
        assert ours == approx([p, r, 2 * p * r / (p + r)])
    ranks = (-scores).argsort().argsort()
    for k in (1, 3, 5):
        assert summary[f"ndcg_at_{k}"] == approx(metrics.ndcg_score(truth, scores, k=k))
        precision = metrics.precision_score(truth, ranks < k, average="samples")
        assert summary[f"precision_at_{k}"] == approx(precision)
    assert summary["f1_at_5"] == approx(metrics.f1_score(truth, ranks < 5, average="samples"))
    assert summary["accuracy"] == summary["precision_at_1"]


@pytest.mark.parametrize("most_labels", [1, 3])
def test_hierarchical_measures_equal_hiclass(most_labels):
    truth, _, given, outcomes = draw(most_labels)

    def paths(matrix):
        # HiClass wants as many paths in every row; a repeated one changes nothing.
        return [[TREE.path(c) for c in np.resize(LEAVES[row], most_labels)] for row in matrix]

    summary = summarise(outcomes, TREE, {})
    for name in ("precision", "recall", "f1"):
        theirs = getattr(hiclass, name)(np.array(paths(truth)), np.array(paths(given)))
        assert summary[f"hierarchical_{name}"] == approx(theirs)


def test_calibration_bins_equal_scikit_learn():
    _, scores, _, outcomes = draw(1)
    right = [o.right for o in outcomes]
    accuracies, probabilities = calibration_curve(right, scores.max(axis=1), n_bins=10)
    assert [b.accuracy for b in calibration_bins(outcomes)] == approx(accuracies)
    assert [b.probability for b in calibration_bins(outcomes)] == approx(probabilities)
