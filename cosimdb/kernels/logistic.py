"""L2-regularised logistic regression with offsets, by dual coordinate descent."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels.jit import inline, kernel
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import add_row, dot_row

NEGLIGIBLE_STEP = 2e-3
PER_UNIT = 12
"""A weight is kept in one byte, as a whole multiple of 1 / PER_UNIT."""


class Examples(NamedTuple):
    """A row for each category: its own documents and its rivals."""

    starts: np.ndarray
    documents: np.ndarray  # int32
    offsets: np.ndarray  # float32: the log-odds that the ranker gave, with the document left out
    positive: np.ndarray  # bool
    held_out: np.ndarray  # bool


class Solver(NamedTuple):
    cost: float
    passes: int
    smallest: float  # a weight that is smaller is dropped
    twice: bool = True  # otherwise each category's second row stays empty


@kernel
def fit_weights(
    documents: Csr, examples: Examples, bridges: Csr, terms: int, solver: Solver
) -> Csr:
    """Two sorted rows for each category: its weights plus its bridges, without the slight ones.

    The first is fitted without the held-out examples. One more pass over all gives the second.
    """
    categories, size = len(examples.starts) - 1, 0
    starts, duals = np.zeros(2 * categories + 1, np.int64), np.zeros(len(examples.documents))
    columns, values = np.empty(terms, np.int32), np.empty(terms, np.int8)
    weights = np.empty(terms, np.float32)
    for category in range(categories):
        weights.fill(0)
        for sweep in range(solver.passes + solver.twice):
            last = sweep == solver.passes
            _sweep(documents, examples, category, solver.cost, sweep, last, duals, weights)
            if sweep + 1 < solver.passes:
                continue
            if size + terms > len(columns):
                columns, values = _doubled(columns), _doubled(values)
            add_row(bridges, category, np.float32(1), weights)
            size = _append(weights, solver.smallest, columns, values, size)
            add_row(bridges, category, np.float32(-1), weights)
            starts[2 * category + 1 + last] = starts[2 * category + 2] = size
    return Csr(starts, columns[:size], values[:size])


@inline
def _sweep(
    documents: Csr,
    examples: Examples,
    category: int,
    cost: float,
    sweep: int,
    held_out: bool,
    duals: np.ndarray,
    weights: np.ndarray,
) -> None:
    """A step towards the least ½‖w‖² + cost × Σ ln(1 + exp(∓(offset + w·x))), where ‖x‖ is 1."""
    first = examples.starts[category]
    count = examples.starts[category + 1] - first
    for turn in range(count):
        # A prime stride mixes the examples without a random state.
        example = first + (turn + 1) * (2147483647 if sweep % 2 else 1000000007) % count
        if held_out or not examples.held_out[example]:
            document, sign = examples.documents[example], 2.0 * examples.positive[example] - 1
            margin = sign * (examples.offsets[example] + dot_row(documents, document, weights))
            step = _best_dual(margin - duals[example], cost) - duals[example]
            if abs(step) > NEGLIGIBLE_STEP:
                duals[example] += step
                add_row(documents, document, np.float32(sign * step), weights)


@inline
def _best_dual(margin: float, cost: float) -> float:
    """Solve a = cost × sigmoid(−margin − a) by Newton's method, from the side where it is safe."""
    dual = min(max(-margin, 0.0), cost)
    for _ in range(8):
        wrong = 1 / (1 + np.exp(margin + dual))
        step = (cost * wrong - dual) / (1 + cost * wrong * (1 - wrong))
        dual += step
        if abs(step) < 0.05:
            break
    return dual


@inline
def _append(
    weights: np.ndarray, smallest: float, columns: np.ndarray, values: np.ndarray, size: int
) -> int:
    first, floor = size, np.float32(smallest)
    for term in range(len(weights)):
        columns[np.uint64(size)] = term
        size += abs(weights[term]) > floor
    for entry in range(np.uint64(first), np.uint64(size)):
        units = np.rint(weights[np.uint32(columns[entry])] * np.float32(PER_UNIT))
        values[entry] = min(max(units, -127), 127)
    return size


@kernel
def _doubled(array: np.ndarray) -> np.ndarray:
    larger = np.empty(2 * len(array), array.dtype)
    for place in range(len(array)):
        larger[place] = array[place]
    return larger
