import numpy as np

from cosimdb.compare.systems.common import ROOT, Tree, top_k
from tests.compare.systems.corpora import corpus

TRAINING = corpus("abcdefg" * 4)


def test_top_k_orders_pads_and_drops_what_is_ruled_out():
    assert top_k(np.array([[1, -np.inf, 3, -2]]), 5).tolist() == [[2, 0, 3, -1, -1]]


def test_flattening_keeps_only_the_chosen_levels():
    # ab and cd lie on the second level; e and f are leaves there, and g is one above.
    assert Tree(TRAINING, {2}).parents.tolist() == [7, 7, 8, 8, *[ROOT] * 5]
    assert [len(level) for level in Tree(TRAINING).levels] == [3, 4, 4]
