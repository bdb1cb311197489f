"""Small random matrices, and the way between dense and ragged."""

import numpy as np
from hypothesis import strategies as st

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def random_matrix(random, rows=None, width=None):
    shape = rows or random.integers(1, 12), width or random.integers(1, 90)
    return (random.random(shape) * (random.random(shape) < random.random())).astype(np.float32)


def to_rows(matrix):
    rows, columns = np.nonzero(matrix)
    return Csr(
        ragged.starts_of_rows(rows, len(matrix)), columns.astype(np.int32), matrix[rows, columns]
    )


def to_dense(table, width, field=2):
    matrix = np.zeros((table.height, width), table[field].dtype)
    np.add.at(matrix, (table.entry_rows, table[1]), table[field])
    return matrix


def keep_largest(matrix, limit):
    ranks = np.argsort(np.argsort(-matrix, axis=1, kind="stable"), axis=1)
    return matrix * (ranks < limit)
