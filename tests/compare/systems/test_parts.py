"""What sets each system apart."""

from itertools import combinations

import numpy as np
from pytest import approx
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from cosimdb.compare.systems import SYSTEMS, Corpus, ooz, svm
from cosimdb.compare.systems.confweight_neighbours import LEAST_WEIGHT, confweights
from cosimdb.compare.systems.error_correcting_codes import greedy_code
from cosimdb.compare.systems.online import Links
from cosimdb.compare.systems.progressive_filtering import choose_thresholds
from cosimdb.compare.systems.selection import best
from cosimdb.compare.systems.tree import ROOT, Tree
from cosimdb.compare.systems.vectors import tf_idf
from tests.compare.systems.corpora import TREE, corpus

TRAINING = corpus("abcdefg" * 4)


def test_best_orders_pads_and_drops_what_is_ruled_out():
    assert best(np.array([[1, -np.inf, 3, -2]]), 5).tolist() == [[2, 0, 3, -1, -1]]


def test_flattening_keeps_only_the_chosen_levels():
    # ab and cd lie on the second level; e and f are leaves there, and g is one above.
    assert Tree(TRAINING, {2}).parents.tolist() == [7, 7, 8, 8, *[ROOT] * 5]
    assert [len(level) for level in Tree(TRAINING).levels] == [3, 4, 4]


def test_sparse_planes_match_a_plain_svm():
    vectors = tf_idf(TRAINING.counts)(TRAINING.counts)
    planes = svm.stack(svm.one_against_rest(vectors, TRAINING.labels, cost=1))
    plain = LinearSVC(intercept_scaling=svm.BIAS).fit(vectors.toarray(), list("abcdefg" * 4))
    assert planes.margins(vectors) == approx(plain.decision_function(vectors.toarray()), abs=0.1)


def test_svms_keep_their_largest_weights_within_the_budget(monkeypatch):
    monkeypatch.setattr(svm, "MOST_WEIGHTS", 21)
    vectors = tf_idf(TRAINING.counts)(TRAINING.counts)
    planes = svm.stack(svm.one_against_rest(vectors, TRAINING.labels, cost=1))
    assert planes.weights.T.nonzero()[1].tolist() == list(range(21))


def test_the_first_choice_of_two_level_svm_is_final():
    query = 3 * corpus("a").counts + corpus("c").counts
    assert SYSTEMS["flat-svm"](TRAINING)(query)[0, :2].tolist() == [0, 2]
    assert SYSTEMS["two-level-svm"](TRAINING)(query)[0, :4].tolist() == [0, 1, 2, 3]


def test_the_parent_centroid_lifts_a_sibling_that_shares_no_term():
    training = Corpus(csr_array(np.eye(3)), csr_array(np.eye(3)), list("abc"), TREE)
    answers = SYSTEMS["parent-centroid"](training)(training.counts)
    assert answers[0].tolist() == [0, 1, -1, -1, -1]


def test_thresholds_move_to_let_the_true_pipeline_win():
    tree = Tree(corpus("eg", "eg"))  # the nodes are e, g and e's parent
    margins = np.array([[-0.3, 0.0, 0.9]])
    thresholds = choose_thresholds(tree, margins, csr_array([[1, 0]]))
    assert thresholds.tolist() == [-0.4, 0, 0]


def test_confweight_worked_case():
    # With z = 2, 12 of 12 is at least 0.7096 and 0 of 12 at most 0.2904: log2(1.4193)² = 0.2552.
    labels = np.eye(2).repeat(12, axis=0)
    counts = np.c_[labels[:, 0], np.ones(24), np.zeros(24)]
    weights = confweights(csr_array(counts), csr_array(labels), z=2)
    assert weights == approx([0.2552, LEAST_WEIGHT, 0], abs=1e-4)


def test_a_new_link_replaces_the_weakest():
    links = Links(np.array([[1, 2], [1, 3]]), np.array([[-0.5, 0.25], [0.25, 0.5]]))
    links.add(3, np.array([1, 1]))
    assert links.matrix(4).toarray().tolist() == [[0, -0.5, 0, 1], [0, 0.25, 0, 1.5]]


def test_ooz_takes_from_offenders_first_and_never_overspends():
    links = Links(np.tile([0, 1, 2], (3, 1)), np.array([[0, 0.5, 0], [0, 0.1, 0], [0, 0, 0.9]]))
    ooz.shift(links, 0, np.array([False, True, False]), np.full(3, 0.3))
    assert links.weights == approx(np.array([[0.3, 0.2, 0], [0.3, 0, 0], [0.1, 0, 0.9]]))


def test_greedy_code_words_share_at_most_one_bit_and_spread_evenly():
    code = greedy_code(words=100, bits=120, ones=6).toarray()
    assert (code.sum(axis=1) == 6).all()
    assert max(a @ b for a, b in combinations(code, 2)) == 1
    assert np.ptp(code.sum(axis=0)) <= 2
