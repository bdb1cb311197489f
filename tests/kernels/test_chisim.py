import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.sparse import coo_array, csr_array

from cosimdb import CosimError, cosimilarity
from cosimdb.cosim.chisim import Recurrence, column_similarities
from cosimdb.kernels.ragged import Csr

COUNTS = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=7),
    elements=st.sampled_from([0, 0, 1, 2, 5]),
    fill=st.nothing(),
)


def literal(m, k, p, t):
    """Section 3.2 of the paper, with both chains."""
    sr = np.eye(m.shape[0])
    sc = np.eye(m.shape[1])
    for _ in range(t):
        next_sr = m**k @ sc @ (m**k).T
        next_sc = (m**k).T @ sr @ m**k
        sr = pruned(normalised(next_sr, k), p)
        sc = pruned(normalised(next_sc, k), p)
    return sr, sc


def normalised(s, k):
    result = np.eye(len(s))
    for i, j in np.argwhere(s):
        result[i, j] = s[i, j] ** (1 / k) / (s[i, i] * s[j, j]) ** (1 / (2 * k))
    return result


def pruned(s, p):
    """Ties with the lowest value kept all stay, and so does the diagonal."""
    lowest_kept = min(np.sort(s, axis=None)[int(p * s.size)], 1)
    return np.where(s < lowest_kept - 1e-10, 0, s)


def rows_of(dense):
    matrix = csr_array(dense)
    return Csr(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


@pytest.mark.parametrize("p", [0, 0.3, 0.6, 0.9])
@given(COUNTS, st.sampled_from([0.5, 0.8, 1, 1.5]), st.integers(0, 5))
def test_one_chain_equals_the_equations(p, counts, k, t):
    for found, expected in zip(
        cosimilarity(counts, k, p, t), literal(counts, k, p, t), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-12)


def test_one_plain_step_is_the_cosine():
    sr, _ = cosimilarity([[3, 4, 0], [0, 4, 3]], k=1, p=0, iterations=1)
    assert sr[0, 1] == pytest.approx(16 / 25)


def test_words_that_never_meet_need_a_second_step():
    sea_waves_ocean = [[1, 1, 0], [0, 1, 1]]
    assert cosimilarity(sea_waves_ocean, p=0, iterations=1)[1][0, 2] == 0
    assert cosimilarity(sea_waves_ocean, p=0, iterations=2)[1][0, 2] > 0


def test_repeated_sparse_entries_add_up():
    sparse = coo_array(([1, 2, 1, 4], ([0, 0, 1, 1], [0, 0, 0, 1])))
    np.testing.assert_allclose(cosimilarity(sparse)[1], cosimilarity([[3, 0], [1, 4]])[1])


@given(COUNTS)
def test_the_ceiling_holds(counts):
    recurrence = Recurrence(0.3, 0.5, 6, ceiling=1)
    assert column_similarities(rows_of(counts), counts.shape[1], recurrence).values.max() == 1


@pytest.mark.parametrize(
    ("counts", "options"),
    [([[-1]], {}), ([[np.nan]], {}), ([1, 2], {}), ([[1]], {"k": 0}), ([[1]], {"p": 60})],
)
def test_bad_input_is_refused(counts, options):
    with pytest.raises(CosimError):
        cosimilarity(counts, **options)
