import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cosimdb.kernels import ragged, sparse
from cosimdb.kernels.ragged import Lists
from tests.kernels.matrices import generators, keep_largest, random_matrix, to_dense, to_rows

nested = st.lists(st.lists(st.integers(0, 9), max_size=5), min_size=1, max_size=8)


@given(nested, st.data())
def test_ragged_tables_behave_like_lists_of_lists(rows, data):
    table = Lists.of(rows)
    plain = Lists.tolist
    picked = data.draw(st.lists(st.integers(0, len(rows) - 1), unique=True))
    numbers = np.array(picked, np.int64)
    assert plain(table.take(numbers)) == [rows[n] for n in picked]
    assert plain(ragged.stack(iter([table] * 3))) == rows * 3
    assert plain(ragged.side_by_side([table, table])) == [row + row for row in rows]
    assert plain(table.keep(table.items > 4)) == [[n for n in r if n > 4] for r in rows]
    assert plain(table.head(2)) == [row[:2] for row in rows]
    assert plain(table.pad(len(rows) + 1)) == [*rows, []]
    assert plain(table.with_rows(numbers, Lists.of([[n] for n in picked]))) == [
        [n] if n in picked else row for n, row in enumerate(rows)
    ]
    assert plain(table.invert(10)) == [
        [n for n, row in enumerate(rows) for other in row if other == item] for item in range(10)
    ]
    parts = [table.between(*span) for span in table.spans(3)]
    assert [row for part in parts for row in plain(part)] == rows


@given(generators)
def test_transpose(random):
    matrix = random_matrix(random)
    assert_array_equal(to_dense(to_rows(matrix).transpose(matrix.shape[1]), len(matrix)), matrix.T)


@given(generators, st.integers(1, 40))
def test_top_k_keeps_the_earlier_of_equals(random, limit):
    matrix = random_matrix(random).round(1)
    kept = sparse.top_k(to_rows(matrix), limit)
    assert_array_equal(to_dense(kept, matrix.shape[1]), keep_largest(matrix, limit))


@given(generators, st.integers(1, 40))
def test_top_k_product(random, limit):
    left = random_matrix(random)
    right = random_matrix(random, left.shape[1], 30)
    found = sparse.top_k_product(to_rows(left), to_rows(right), 30, limit)
    assert_allclose(to_dense(found, 30), keep_largest(left @ right, limit), 1e-4)


@given(nested, st.integers(0, 7), st.integers(0, 9))
def test_distinct_lists_know_what_they_contain(rows, row, item):
    table = Lists.of(rows)
    distinct, places = table.distinct()
    assert distinct.tolist() == [sorted(set(items)) for items in rows]
    assert_array_equal(distinct.items[places], table.items)
    row %= len(rows)
    assert distinct.contains(np.array([row]), np.array([item])) == [item in rows[row]]


@given(st.lists(st.integers(0, 300)))
def test_compact_columns(numbers):
    columns = np.array(numbers, np.int32)
    old, new = np.unique(columns, return_inverse=True)
    assert_array_equal(sparse.compact_columns(columns), old)
    assert_array_equal(columns, new)


@given(generators)
def test_select_columns(random):
    matrix = random_matrix(random)
    columns = np.flatnonzero(random.random(matrix.shape[1]) < 0.5)
    kept = to_rows(matrix).select_columns(columns)
    assert_array_equal(to_dense(kept, len(columns)), matrix[:, columns])
