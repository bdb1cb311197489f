"""L2-regularised logistic regression with offsets, by dual coordinate descent."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import kernel, tight
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import add_row, dot_row

NEGLIGIBLE_STEP = 2e-3


class Examples(NamedTuple):
    """A row for each category: its own documents and its rivals."""

    starts: np.ndarray
    documents: np.ndarray  # int32
    offsets: np.ndarray  # float32: the log-odds that the ranker gave, with the document left out
    positive: np.ndarray  # bool


@kernel
def fit_weights(
    documents: Rows,
    examples: Examples,
    bridges: Rows,
    terms: int,
    cost: float,
    passes: int,
    smallest: float,
) -> Rows:
    """A sorted row for each category: its weights plus its bridges, without the slight ones."""
    starts, size = np.zeros(len(examples.starts), np.int64), 0
    columns, values = np.empty(0, np.int32), np.empty(0, np.float32)
    weights = np.empty(terms, np.float32)
    for category in range(len(starts) - 1):
        regress(documents, examples, category, cost, passes, weights)
        add_row(bridges, category, np.float32(1), weights)
        if size + terms > len(columns):
            columns = np.concatenate((columns, np.empty(size + terms, np.int32)))
            values = np.concatenate((values, np.empty(size + terms, np.float32)))
        for term in range(terms):
            columns[np.uint64(size)], values[np.uint64(size)] = term, weights[term]
            size += abs(weights[term]) > smallest
        starts[category + 1] = size
    return Rows(starts, columns[:size].copy(), values[:size].copy())


@kernel
def regress(
    documents: Rows,
    examples: Examples,
    category: int,
    cost: float,
    passes: int,
    weights: np.ndarray,
) -> None:
    """Minimise ½‖w‖² + cost × Σ ln(1 + exp(∓(offset + w·x))) for documents of length 1."""
    first, count = examples.starts[category], examples.starts[category + 1]
    count -= first
    duals = np.zeros(count)
    weights[:] = 0
    for sweep in range(passes):
        for turn in range(count):
            # A prime stride mixes the examples without a random state.
            visit = (turn + 1) * (2147483647 if sweep % 2 else 1000000007) % count
            example = first + visit
            document, sign = examples.documents[example], 2.0 * examples.positive[example] - 1
            margin = sign * (examples.offsets[example] + dot_row(documents, document, weights))
            step = _best_dual(margin - duals[visit], cost) - duals[visit]
            if abs(step) > NEGLIGIBLE_STEP:
                duals[visit] += step
                add_row(documents, document, np.float32(sign * step), weights)


@tight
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
