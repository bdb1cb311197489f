"""Fit the clusters of the default method.

Each category gets *weights* for its terms: a logistic regression on its examples, which corrects
the ranker's log-odds. `fit_cluster` is a pure function from arrays to arrays, so it can run on
another machine.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.logistic import Examples, Solver, fit_weights
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import compact_columns
from cosimdb.model.collection import Collection
from cosimdb.model.cross_fitting import OFFSET_STEPS
from cosimdb.workers import Workers

PASSES = 2
"""Of coordinate descent. More come nearer the optimum, and take as much longer."""
SMALLEST_WEIGHT = 0.25
"""A smaller one is dropped. Keeping more makes the model larger, and answers slower."""

# The weights must put each example on its right side by a margin, in log-odds, and so go on
# learning where the ranker is only just right. It grows from 0 to its full value between these
# sizes of category, since a small one would learn its few examples by heart.
MARGIN = 2.0
NO_MARGIN_SIZE = 15
FULL_MARGIN_SIZE = 90

# With many labels a document, many that would fit are missing, and the weights overfit to that. So
# from this mean number of labels a full build also tries this share of the cost. That gained 0.7
# points with 19 labels a document. With fewer than 3 it gained nothing, for one more fit.
MANY_LABELS = 3
LOWER_COST_SHARE = 1 / 6


class ClusterData(NamedTuple):
    vectors: Csr  # of the documents that are examples
    examples: Examples  # for each of the cluster's categories, by row of `vectors`
    with_held_out: bool  # fit a second time, with the held-out examples too


def costs_to_try(collection: Collection) -> list[float]:
    """Return the values of C that a full build chooses from. The setting `cost` is the highest."""
    cost = float(collection.settings.cost)
    if _mean_labels(collection) >= MANY_LABELS and collection.documents.is_held_out.any():
        return [cost, LOWER_COST_SHARE * cost]
    return [cost]


def fit_clusters(
    collection: Collection,
    members: Lists,
    examples: Patched,
    cost: float,
    with_held_out: bool,
    workers: Workers,
) -> Iterator[list[Csr]]:
    """Gather what each cluster needs, and fit them side by side.

    `members` has a row for each cluster, and `examples` one for each document.
    """
    by_category = _examples_by_category(examples, members.items, len(collection.categories))
    category_margins = _margins(collection)

    def gather(cluster: int) -> ClusterData:
        own = by_category.between(members.starts[cluster], members.starts[cluster + 1])
        (cluster_categories,) = members.row(cluster)
        categories = cluster_categories[own.entry_rows]  # for each example
        documents = own.columns.copy()
        batch = collection.batch(compact_columns(documents))
        is_positive = batch.labels.contains(documents, categories)
        margins = category_margins[categories]
        offsets = own.values / np.float32(OFFSET_STEPS) + np.where(is_positive, -margins, margins)
        is_held_out = collection.documents.is_held_out[own.columns]
        vectors, _ = collection.signals.vectors(batch)
        return ClusterData(
            vectors,
            Examples(own.starts, documents, offsets, is_positive, is_held_out),
            with_held_out,
        )

    clusters = range(members.height)
    return workers.map_distributed(fit_cluster, cost, clusters, gather, "Fitting clusters")


def fit_cluster(cost: float, data: ClusterData) -> list[Csr]:
    """Return the cluster's weights, with a row for each category, for each of the model's sets.

    The last set has not seen the held-out documents. One that has comes first, if it is asked for.
    """
    # With the columns numbered from 0, the solver's dense vector of weights stays in the cache.
    columns = data.vectors.columns.copy()
    true_columns = compact_columns(columns)
    vectors = data.vectors._replace(columns=columns)

    solver = Solver(cost, PASSES, SMALLEST_WEIGHT, data.with_held_out)
    both = fit_weights(vectors, data.examples, len(true_columns), solver)
    both = both._replace(columns=true_columns[both.columns])
    first_rows = 2 * np.arange(both.height // 2)
    measured = both.take(first_rows)
    return [both.take(first_rows + 1), measured] if data.with_held_out else [measured]


def _margins(collection: Collection) -> np.ndarray:
    """Return each category's margin.

    Where documents have several labels, some that would fit are missing. So the margin is divided
    by the mean number of labels.
    """
    sizes = collection.categories.documents
    margin = MARGIN / _mean_labels(collection)
    log_limits = np.log([NO_MARGIN_SIZE, FULL_MARGIN_SIZE])
    return np.interp(np.log(sizes + 1), log_limits, [0, margin]).astype(np.float32)


def _mean_labels(collection: Collection) -> float:
    return max(collection.categories.documents.sum(), 1) / max(collection.documents.labelled, 1)


def _examples_by_category(examples: Patched, categories: np.ndarray, count: int) -> Csr:
    """Return the examples as these categories × documents."""
    by_document = examples.merged().to_scipy(count)
    return Csr.from_scipy(by_document[:, categories].tocsc().T)
