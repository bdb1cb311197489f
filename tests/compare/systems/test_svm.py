from itertools import combinations

import numpy as np
from pytest import approx
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from cosimdb.compare.systems import SYSTEMS, svm
from cosimdb.compare.systems.common import Tree, fit_tf_idf
from tests.compare.systems.corpora import corpus

TRAINING = corpus("abcdefg" * 4)


def test_sparse_svms_match_a_plain_svm():
    vectors = fit_tf_idf(TRAINING.counts)(TRAINING.counts)
    svms = svm.SvmStack.of(svm.fit_one_against_rest(vectors, TRAINING.labels, cost=1))
    plain = LinearSVC(intercept_scaling=svm.INTERCEPT_SCALING).fit(
        vectors.toarray(), list("abcdefg" * 4)
    )
    assert svms.margins(vectors) == approx(plain.decision_function(vectors.toarray()), abs=0.1)


def test_svms_keep_their_largest_weights_within_the_budget(monkeypatch):
    monkeypatch.setattr(svm, "MAX_WEIGHTS", 21)
    vectors = fit_tf_idf(TRAINING.counts)(TRAINING.counts)
    svms = svm.SvmStack.of(svm.fit_one_against_rest(vectors, TRAINING.labels, cost=1))
    assert svms.weights.T.nonzero()[1].tolist() == list(range(21))


def test_the_first_choice_of_two_level_svm_is_final():
    query = 3 * corpus("a").counts + corpus("c").counts
    assert SYSTEMS["flat-svm"](TRAINING)(query)[0, :2].tolist() == [0, 2]
    assert SYSTEMS["two-level-svm"](TRAINING)(query)[0, :4].tolist() == [0, 1, 2, 3]


def test_thresholds_move_to_let_the_true_pipeline_win():
    tree = Tree(corpus("eg", "eg"))  # the nodes are e, g and e's parent
    margins = np.array([[-0.3, 0.0, 0.9]])
    thresholds = svm.choose_thresholds(tree, margins, csr_array([[1, 0]]))
    assert thresholds.tolist() == [-0.4, 0, 0]


def test_greedy_code_words_share_at_most_one_bit_and_spread_evenly():
    code = svm.greedy_code(words=100, bits=120, ones=6).toarray()
    assert (code.sum(axis=1) == 6).all()
    assert max(a @ b for a, b in combinations(code, 2)) == 1
    assert np.ptp(code.sum(axis=0)) <= 2
