"""L2-regularised logistic regression with offsets, by dual coordinate descent.

For each category, with examples xᵢ of length 1, signs yᵢ = ±1 and a cost C, the weights minimise

    ½‖w‖² + C × Σ ln(1 + exp(−marginᵢ))    where marginᵢ = yᵢ × (offsetᵢ + w · xᵢ)

The gradient is 0 where

    w = Σ αᵢ yᵢ xᵢ    and    αᵢ = C × sigmoid(−marginᵢ)

The αᵢ are the *duals*. The solver keeps the first equation true, and sweeps over the examples,
solving the second for one dual at a time.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.dense import LARGEST_BYTE
from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import add_row, dot_row

PER_UNIT = 12
"""A weight is kept in one byte, as a whole multiple of 1 / PER_UNIT. Raising it gives finer steps,
and clips the weights sooner."""

SMALLEST_UPDATE = 2e-3
"""A smaller change to a dual is skipped. Raising it saves updates, and leaves a rougher fit."""
NEWTON_TOLERANCE = 0.05
"""Newton's method stops after a smaller step. Raising it saves steps, and gives rougher duals."""
MOST_NEWTON_STEPS = 8

_STRIDES = (1_000_000_007, 2_147_483_647)
"""Sweeps take turns with these primes. Steps of a prime, modulo the number of examples, visit each
example once, and shuffle them without a random state."""


class Examples(NamedTuple):
    """A row for each category: its own documents and its rivals."""

    starts: np.ndarray
    documents: np.ndarray  # int32
    offsets: np.ndarray  # float32: the log-odds that the ranker gave, with the document left out
    positive: np.ndarray  # bool
    held_out: np.ndarray  # bool


class Solver(NamedTuple):
    cost: float  # C
    passes: int  # the sweeps of the first fit
    smallest: float  # a weight that is smaller is dropped
    twice: bool = True  # otherwise each category's second row stays empty


@kernel
def fit_weights(documents: Csr, examples: Examples, terms: int, solver: Solver) -> Csr:
    """Return two sorted rows of weights for each category, as bytes.

    The first is fitted without the held-out examples. One more sweep, over all, gives the second.
    """
    categories = len(examples.starts) - 1
    duals = np.zeros(len(examples.documents))
    weights = np.empty(terms, np.float32)
    starts = np.zeros(2 * categories + 1, np.int64)
    columns = np.empty(2 * terms, np.int32)
    values = np.empty(2 * terms, np.int8)
    size = 0
    for category in range(categories):
        if size + 2 * terms > len(columns):
            columns = _doubled(columns)
            values = _doubled(values)

        weights.fill(0)
        for sweep in range(solver.passes):
            _sweep(documents, examples, category, solver, sweep, duals, weights)
        size = _append_row(weights, solver.smallest, columns, values, size)
        starts[2 * category + 1] = size

        if solver.twice:
            _sweep(documents, examples, category, solver, solver.passes, duals, weights)
            size = _append_row(weights, solver.smallest, columns, values, size)
        starts[2 * category + 2] = size
    return Csr(starts, columns[:size], values[:size])


@inline
def _sweep(
    documents: Csr,
    examples: Examples,
    category: int,
    solver: Solver,
    sweep: int,
    duals: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Update each of a category's duals once. Held-out examples join in after the first fit."""
    first = examples.starts[category]
    count = examples.starts[category + 1] - first
    stride = _STRIDES[sweep % 2]
    for turn in range(1, count + 1):
        example = first + turn * stride % count
        if sweep < solver.passes and examples.held_out[example]:
            continue
        document = examples.documents[example]
        sign = 1.0 if examples.positive[example] else -1.0
        margin = sign * (examples.offsets[example] + dot_row(documents, document, weights))
        # An example adds α × ‖x‖² = α to its own margin.
        margin_from_others = margin - duals[example]
        update = _solve_dual(margin_from_others, solver.cost) - duals[example]
        if abs(update) > SMALLEST_UPDATE:
            duals[example] += update
            add_row(documents, document, np.float32(sign * update), weights)


@inline
def _solve_dual(margin_from_others: float, cost: float) -> float:
    """Return the α for which α = C × p, where p = sigmoid(−margin_from_others − α).

    Newton's step is (C × p − α) / (1 + C × p × (1 − p)). It starts as near to the sigmoid's
    inflection point as 0 ≤ α ≤ C allows, since from there it cannot overshoot.
    """
    dual = min(max(-margin_from_others, 0.0), cost)
    for _ in range(MOST_NEWTON_STEPS):
        p = 1 / (1 + np.exp(margin_from_others + dual))
        step = (cost * p - dual) / (1 + cost * p * (1 - p))
        dual += step
        if abs(step) < NEWTON_TOLERANCE:
            break
    return dual


@inline
def _append_row(
    weights: np.ndarray, smallest: float, columns: np.ndarray, values: np.ndarray, size: int
) -> int:
    """Write the weights, as bytes, after `size` entries. Return the new size."""
    first = size
    threshold = np.float32(smallest)
    for term in range(len(weights)):
        # Each term is written, and stays only if `size` moves on. A branch would be slower.
        columns[np.uint64(size)] = term
        size += abs(weights[term]) > threshold
    for entry in range(np.uint64(first), np.uint64(size)):
        steps = np.rint(weights[np.uint32(columns[entry])] * np.float32(PER_UNIT))
        values[entry] = min(max(steps, -LARGEST_BYTE), LARGEST_BYTE)
    return size


@kernel
def _doubled(array: np.ndarray) -> np.ndarray:
    """Return a copy with room for as much again."""
    larger = np.empty(2 * len(array), array.dtype)
    for place in range(len(array)):
        larger[place] = array[place]
    return larger
