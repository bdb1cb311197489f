import numpy as np
from pytest import approx
from scipy.sparse import csr_array

from cosimdb.compare.systems import SYSTEMS, Corpus
from cosimdb.compare.systems.similarity import MIN_CONFWEIGHT, confweights
from tests.compare.systems.corpora import TREE


def test_the_parent_centroid_lifts_a_sibling_that_shares_no_term():
    training = Corpus(csr_array(np.eye(3)), csr_array(np.eye(3)), list("abc"), TREE)
    answers = SYSTEMS["parent-centroid"](training)(training.counts)
    assert answers[0].tolist() == [0, 1, -1, -1, -1]


def test_confweight_worked_case():
    # With z = 2, 12 of 12 is at least 0.7096 and 0 of 12 at most 0.2904: log2(1.4193)² = 0.2552.
    labels = np.eye(2).repeat(12, axis=0)
    counts = np.c_[labels[:, 0], np.ones(24), np.zeros(24)]
    weights = confweights(csr_array(counts), csr_array(labels), z=2)
    assert weights == approx([0.2552, MIN_CONFWEIGHT, 0], abs=1e-4)
