"""A beam of SVMs down a flattened tree, then a new SVM among the leaves kept (logicators)."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from cosimdb.compare.systems.corpus import SEED, Corpus, Predictor
from cosimdb.compare.systems.selection import among_best, only, predictor
from cosimdb.compare.systems.svm import Examples
from cosimdb.compare.systems.tree import Tree, groups_above
from cosimdb.compare.systems.vectors import column_counts, presence, tf_idf

MOST_EXAMPLES = 50
"""Of one category, for the second classifier, which is trained anew for every document."""


def train(corpus: Corpus, depth: int = 3, beam: int = 8, cost: float = 4.0) -> Predictor:
    weigh, tree = tf_idf(corpus.counts), _flatten(corpus, depth)
    vectors = weigh(corpus.counts)
    planes = tree.fit(vectors, corpus.labels, cost)
    taught = column_counts(tree.members(corpus.labels)) > 0
    examples = _sample(corpus.labels)

    def score(counts: csr_array) -> np.ndarray:
        queries = weigh(counts)
        scores = _search(tree, only(taught, planes.margins(queries)), beam)
        for row, query in zip(scores, queries, strict=True):
            leaves = np.flatnonzero(row > -np.inf)
            row[leaves] = _rescore(query, vectors, [examples[leaf] for leaf in leaves], cost)
        return scores

    return predictor(corpus, score, tree.size)


def _flatten(corpus: Corpus, depth: int) -> Tree:
    height = 1 + max(len(groups_above(corpus, category)) for category in corpus.categories)
    return Tree(corpus, {round(height * step / depth) for step in range(1, depth)})


def _search(tree: Tree, margins: np.ndarray, beam: int) -> np.ndarray:
    """Keep the routes with the least squared hinge loss, level by level."""
    scores = -(np.maximum(0, 1 - margins) ** 2)
    for depth, nodes in enumerate(tree.levels):
        routes = scores[:, nodes] + (scores[:, tree.parents[nodes]] if depth else 0)
        scores[:, nodes] = only(among_best(routes, beam), routes)
    leaves = scores[:, : tree.leaves]
    return only(among_best(leaves, beam), leaves)


def _sample(labels: csr_array) -> list[np.ndarray]:
    rng, columns = np.random.default_rng(SEED), csc_array(presence(labels))
    members = np.split(columns.indices, columns.indptr[1:-1])
    return [rng.permutation(rows)[:MOST_EXAMPLES] for rows in members]


def _rescore(
    query: csr_array, vectors: csr_array, members: list[np.ndarray], cost: float
) -> np.ndarray:
    examples = Examples(vectors[np.concatenate(members)])
    if len(members) == 1 or not len(examples.terms):
        return np.zeros(len(members))
    svm = examples.fit(np.repeat(range(len(members)), [len(rows) for rows in members]), cost)
    margins = svm.coef_ @ query.toarray()[examples.terms] + svm.intercept_
    return np.r_[-margins, margins] if len(members) == 2 else margins
