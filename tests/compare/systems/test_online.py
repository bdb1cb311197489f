import numpy as np
from pytest import approx

from cosimdb.compare.systems.online import Links, move_weight


def test_a_new_link_replaces_the_weakest():
    links = Links(np.array([[1, 2], [1, 3]]), np.array([[-0.5, 0.25], [0.25, 0.5]]))
    links.add(3, np.array([1, 1]))
    assert links.to_matrix(4).toarray().tolist() == [[0, -0.5, 0, 1], [0, 0.25, 0, 1.5]]


def test_ooz_takes_from_offenders_first_and_never_overspends():
    links = Links(np.tile([0, 1, 2], (3, 1)), np.array([[0, 0.5, 0], [0, 0.1, 0], [0, 0, 0.9]]))
    move_weight(links, 0, np.array([False, True, False]), np.full(3, 0.3))
    assert links.weights == approx(np.array([[0.3, 0.2, 0], [0.3, 0, 0], [0.1, 0, 0.9]]))
