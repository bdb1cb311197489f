"""χ-Sim: documents are similar if their words are, and words are similar if their documents are.

For a documents × words matrix M, each step computes both of these from the step before:

    SR = (M∘ᵏ · SC · M∘ᵏᵀ)∘¹ᐟᵏ    the similarities between the rows, which are documents
    SC = (M∘ᵏᵀ · SR · M∘ᵏ)∘¹ᐟᵏ    those between the columns, which are words

Here ∘ᵏ raises each entry to the power k. Both start as the identity, are scaled to a diagonal of 1,
and are pruned. See Hussain, Bisson and Grimal, "An improved co-similarity measure for document
clustering" (2010).
"""

from typing import Any, NamedTuple

import numpy as np

from cosimdb.errors import CosimError
from cosimdb.kernels.chisim import similarity_step
from cosimdb.kernels.dense import unit_rows
from cosimdb.kernels.ragged import Csr

ROUNDING = 1e-9
"""Similarities that differ by less than this share count as equal, and are pruned together."""


class Recurrence(NamedTuple):
    """The parameters of χ-Sim."""

    pseudo_norm: float = 0.8  # k
    pruning: float = 0.6  # p: the share of the lowest similarities that each step sets to 0
    iterations: int = 4  # t
    ceiling: float = np.inf  # after pruning, a similarity can pass 1


def cosimilarity(
    counts: Any, k: float = 0.8, p: float = 0.6, iterations: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """Return the similarities between the documents (SR) and between the words (SC) of a matrix.

    `counts` is documents × words, dense or sparse. `k` is the pseudo-norm, and each iteration
    sets the lowest share `p` of the similarities to 0. An empty row resembles only itself.

    "Sea" and "ocean" never meet here, but both go with "waves":

    >>> SR, SC = cosimilarity([[1, 0, 1], [0, 1, 1]], k=1, p=0, iterations=2)
    >>> SC[0].round(2).tolist()
    [1.0, 0.5, 0.87]
    """
    from scipy.sparse import csr_array

    # A dense copy is smaller than the results.
    matrix = np.asarray(counts.toarray() if hasattr(counts, "toarray") else counts, np.float64)
    if matrix.ndim != 2 or not np.all(np.isfinite(matrix) & (matrix >= 0)):
        raise CosimError("counts must be a documents × words matrix of numbers, none negative.")
    if not (k > 0 and 0 <= p < 1 and iterations >= 0):
        raise CosimError("χ-Sim needs k > 0, 0 ≤ p < 1 (a share) and iterations ≥ 0.")
    height, width = matrix.shape
    documents = Csr.from_scipy(csr_array(matrix))
    recurrence = Recurrence(float(k), float(p), iterations)
    sr = column_similarities(documents.transpose(width), height, recurrence)
    sc = column_similarities(documents, width, recurrence)
    return sr.to_scipy(height).toarray(), sc.to_scipy(width).toarray()


def column_similarities(matrix: Csr, width: int, recurrence: Recurrence) -> Csr:
    """Return SC after the last iteration, in float64.

    SC(t) comes from SR(t − 1), which comes from SC(t − 2). So the steps alternate between the two
    sides of the matrix, and start on the side that makes them end on the columns.
    """
    rows = matrix._replace(values=matrix.values.astype(np.float64) ** recurrence.pseudo_norm)
    sides = [rows.transpose(width), rows]
    similar = Csr.identity(sides[recurrence.iterations % 2].height, np.float64)
    for remaining in reversed(range(recurrence.iterations)):
        items = sides[remaining % 2]
        features = sides[1 - remaining % 2]
        similar = similarity_step(items, features, similar)
        values = np.minimum(similar.values ** (1 / recurrence.pseudo_norm), recurrence.ceiling)
        similar = _prune(similar._replace(values=values), recurrence.pruning)
    return similar


def factored_columns(
    matrix: Csr, width: int, rank: int, iterations: int, random: np.random.Generator
) -> np.ndarray:
    """Return E, with `rank` numbers for each of the matrix's columns, such that SC ≈ E Eᵀ.

    This is χ-Sim with k = 1, in which neither SC nor SR is ever formed. If SR = R Rᵀ, then
    Mᵀ SR M = (Mᵀ R)(Mᵀ R)ᵀ, and scaling that to a diagonal of 1 is scaling each row of Mᵀ R to a
    length of 1. Random rows are nearly orthogonal, so they stand for the identity. In place of
    pruning, the mean row is taken off R, or else everything would soon be like everything.
    """
    rows = matrix.to_scipy(width)
    row_factors = unit_rows(random.standard_normal((matrix.height, rank), np.float32))
    if not iterations:
        return unit_rows(random.standard_normal((width, rank), np.float32))
    column_factors = unit_rows(rows.T @ row_factors)
    for _ in range(iterations - 1):
        row_factors = rows @ column_factors
        row_factors = unit_rows(row_factors - row_factors.mean(axis=0))
        column_factors = unit_rows(rows.T @ row_factors)
    return column_factors


def _prune(similar: Csr, share: float) -> Csr:
    """Drop the similarities below the given quantile of the whole matrix, zeros included."""
    cells = similar.height**2
    zeros = cells - len(similar.values)
    to_drop = int(share * cells) - zeros
    if to_drop <= 0:
        return similar
    lowest_kept = min(np.partition(similar.values, to_drop)[to_drop], 1)
    return similar.keep(similar.values >= lowest_kept * (1 - ROUNDING))
