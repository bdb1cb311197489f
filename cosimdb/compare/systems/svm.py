"""The systems that are made of linear SVMs, and the training of those SVMs.

An SVM's margin for a document x is w · x + b. `cost` is the C of its objective,
½ |w|² + C Σ max(0, 1 − y × margin)².
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack
from sklearn import config_context
from sklearn.svm import LinearSVC

from cosimdb.compare.systems.common import (
    BATCH_CELLS,
    MAX_ANSWERS,
    SEED,
    Corpus,
    Predictor,
    Tree,
    binary,
    column_counts,
    fit_tf_idf,
    groups_above,
    keep_where,
    make_predictor,
    top_k,
    top_k_mask,
)

MIN_WEIGHT = 0.005
"""Smaller weights are dropped. Raising it saves memory, and makes the margins less exact."""
MAX_WEIGHTS = 20_000_000
"""The weights that SVMs trained together may keep. One for each term and category would not fit."""
INTERCEPT_SCALING = 0.1
"""The constant feature. A small one keeps large categories from winning on size alone."""
TOLERANCE = 0.1
"""The solver stops early, since thousands are fitted and only the order of the margins matters."""

MAX_RERANK_EXAMPLES = 50
"""The examples of one leaf for beam-svm's second SVM. More would slow every classification."""

FILTER_THRESHOLDS = sorted((step / 5 for step in range(-5, 6)), key=abs)
"""The thresholds that progressive filtering tries. The nearest to 0 come first, and win ties."""
VALIDATION_SHARE = 0.2
"""Raising it gives more documents to choose the thresholds on, and fewer to the SVMs under test."""
LEAF_TIE_BREAK = 0.01
"""The weight of a leaf's own filter. It orders the leaves that share their tightest filter."""


# Training SVMs


class Svm(NamedTuple):
    weights: csr_array  # 1 × terms
    bias: float


class SvmStack(NamedTuple):
    """Several SVMs, whose margins all come from one sparse product."""

    weights: csr_array  # terms × SVMs
    biases: np.ndarray

    @classmethod
    def of(cls, svms: Sequence[Svm]) -> Self:
        weights = vstack([svm.weights for svm in svms])
        return cls(csr_array(weights.T), np.array([svm.bias for svm in svms]))

    def margins(self, vectors: csr_array) -> np.ndarray:
        """Return documents × SVMs."""
        return (vectors @ self.weights).toarray() + self.biases


class TrainingSet:
    """Training vectors without their unused terms, on which the solver would waste its time."""

    def __init__(self, vectors: csr_array) -> None:
        self._term_count = vectors.shape[1]
        self.used_terms, columns = np.unique(vectors.indices, return_inverse=True)
        # The solver takes only 32-bit indices.
        self._vectors = csr_array(
            (vectors.data, columns.astype(np.int32), vectors.indptr.astype(np.int32)),
            shape=(vectors.shape[0], len(self.used_terms)),
        )

    def fit(self, classes: np.ndarray, cost: float) -> LinearSVC:
        """Return an SVM for these classes, with weights for the used terms only."""
        model = LinearSVC(
            C=cost, dual=True, tol=TOLERANCE, intercept_scaling=INTERCEPT_SCALING, random_state=SEED
        )
        with (
            config_context(assume_finite=True, skip_parameter_validation=True),
            # The warnings are about convergence, and about classes with one example.
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            return model.fit(self._vectors, classes)

    def fit_binary(self, is_positive: np.ndarray, cost: float, max_weights: int) -> Svm:
        """Return an SVM that tells the positive rows from the rest, with its largest weights.

        If there is nothing to tell apart, it gives every document the same margin.
        """
        shape = (1, self._term_count)
        if not is_positive.any():
            return Svm(csr_array(shape), -1.0)
        if is_positive.all() or not len(self.used_terms):
            return Svm(csr_array(shape), 1.0)
        model = self.fit(is_positive, cost)
        weights = model.coef_[0]
        magnitudes = np.abs(weights)
        kept = np.flatnonzero(magnitudes >= MIN_WEIGHT)
        if len(kept) > max_weights:
            kept = np.argpartition(-magnitudes, max_weights)[:max_weights]
        row = csr_array((weights[kept], self.used_terms[kept], [0, len(kept)]), shape=shape)
        return Svm(row, model.intercept_[0])


def fit_one_against_rest(vectors: csr_array, targets: csr_array, cost: float) -> list[Svm]:
    """Return an SVM for each column of `targets`, whose positive entries mark its examples."""
    training_set = TrainingSet(vectors)
    columns = csc_array(targets)
    svms = []
    for start, stop in pairwise(columns.indptr):
        is_positive = np.zeros(vectors.shape[0], dtype=bool)
        is_positive[columns.indices[start:stop]] = columns.data[start:stop] > 0
        svms.append(training_set.fit_binary(is_positive, cost, MAX_WEIGHTS // targets.shape[1]))
    return svms


def fit_tree(tree: Tree, vectors: csr_array, labels: csr_array, cost: float) -> SvmStack:
    """Return an SVM for each node, which tells its documents from those of its siblings."""
    members = csc_array(tree.members(labels))
    children = defaultdict(list)
    for node, parent in enumerate(tree.parents):
        children[parent].append(node)
    svms: dict[int, Svm] = {}
    for siblings in children.values():
        targets = members[:, siblings]
        rows = np.unique(targets.indices)
        fitted = fit_one_against_rest(vectors[rows], targets[rows], cost)
        svms.update(zip(siblings, fitted, strict=True))
    return SvmStack.of([svms[node] for node in range(tree.node_count)])


# flat-svm


def flat_svm(corpus: Corpus, cost: float = 4.0) -> Predictor:
    """Train an SVM for each category against all the rest. The largest margin wins."""
    vectorise = fit_tf_idf(corpus.counts)
    svms = SvmStack.of(fit_one_against_rest(vectorise(corpus.counts), corpus.labels, cost))

    def score(counts: csr_array) -> np.ndarray:
        return svms.margins(vectorise(counts))

    return make_predictor(corpus, score)


# two-level-svm


def two_level_svm(corpus: Corpus, cost: float = 4.0) -> Predictor:
    """Train SVMs that pick a group of the second level, then a leaf in it (entry arthur_general).

    A leaf scores arctan(margin) / π − its group's rank. The first term lies within ±½, so it
    orders the leaves of a group, and never overturns the choice of the group.
    """
    vectorise = fit_tf_idf(corpus.counts)
    tree = Tree(corpus, kept_levels={2})
    svms = fit_tree(tree, vectorise(corpus.counts), corpus.labels, cost)
    groups = tree.levels[0]

    def score(counts: csr_array) -> np.ndarray:
        margins = svms.margins(vectorise(counts))
        best_groups = top_k(margins[:, groups], MAX_ANSWERS)
        # The extra column takes the padding, -1.
        group_scores = np.full((len(margins), len(groups) + 1), -np.inf)
        np.put_along_axis(group_scores, best_groups, -np.arange(MAX_ANSWERS), axis=1)
        scores = np.arctan(margins) / np.pi
        scores[:, groups] = group_scores[:, :-1]
        return tree.along_paths(np.add, scores)

    return make_predictor(corpus, score, tree.node_count)


# beam-svm


def beam_svm(corpus: Corpus, depth: int = 3, beam: int = 8, cost: float = 4.0) -> Predictor:
    """Train SVMs for a beam search down a tree flattened to `depth` levels (entry logicators).

    For each document, a second SVM is trained on the leaves in its beam, and ranks them.
    """
    vectorise = fit_tf_idf(corpus.counts)
    vectors = vectorise(corpus.counts)
    tree = _flattened_tree(corpus, depth)
    svms = fit_tree(tree, vectors, corpus.labels, cost)
    has_documents = column_counts(tree.members(corpus.labels)) > 0
    examples = _sample_examples(corpus.labels)

    def score(counts: csr_array) -> np.ndarray:
        queries = vectorise(counts)
        margins = keep_where(has_documents, svms.margins(queries))
        scores = _beam_search(tree, margins, beam)
        for row, query in zip(scores, queries, strict=True):
            leaves = np.flatnonzero(row > -np.inf)
            row[leaves] = _rerank(query, vectors, [examples[leaf] for leaf in leaves], cost)
        return scores

    return make_predictor(corpus, score, tree.node_count)


def _flattened_tree(corpus: Corpus, depth: int) -> Tree:
    """Return the tree with only its leaves and `depth` − 1 evenly spaced levels."""
    height = 1 + max(len(groups_above(corpus.taxonomy, category)) for category in corpus.categories)
    kept_levels = {round(height * step / depth) for step in range(1, depth)}
    return Tree(corpus, kept_levels)


def _beam_search(tree: Tree, margins: np.ndarray, beam: int) -> np.ndarray:
    """Return the scores of the leaves, with all but the best `beam` paths ruled out at each level.

    A path scores minus its squared hinge loss, Σ max(0, 1 − margin)² over its nodes.
    """
    scores = -(np.maximum(0, 1 - margins) ** 2)
    for depth, nodes in enumerate(tree.levels):
        path_scores = scores[:, nodes]
        if depth > 0:
            path_scores = path_scores + scores[:, tree.parents[nodes]]
        scores[:, nodes] = keep_where(top_k_mask(path_scores, beam), path_scores)
    leaf_scores = scores[:, : tree.leaf_count]
    return keep_where(top_k_mask(leaf_scores, beam), leaf_scores)


def _sample_examples(labels: csr_array) -> list[np.ndarray]:
    """Return the rows of a random sample of each category's documents."""
    rng = np.random.default_rng(SEED)
    columns = csc_array(binary(labels))
    rows_by_category = np.split(columns.indices, columns.indptr[1:-1])
    return [rng.permutation(rows)[:MAX_RERANK_EXAMPLES] for rows in rows_by_category]


def _rerank(
    query: csr_array, vectors: csr_array, rows_by_leaf: list[np.ndarray], cost: float
) -> np.ndarray:
    """Train an SVM among some leaves, on the given rows of each. Return the query's margins."""
    leaf_count = len(rows_by_leaf)
    training_set = TrainingSet(vectors[np.concatenate(rows_by_leaf)])
    if leaf_count == 1 or not len(training_set.used_terms):
        return np.zeros(leaf_count)
    classes = np.repeat(range(leaf_count), [len(rows) for rows in rows_by_leaf])
    model = training_set.fit(classes, cost)
    margins = model.coef_ @ query.toarray()[training_set.used_terms] + model.intercept_
    if leaf_count == 2:  # scikit-learn then fits only the second class's SVM
        return np.concatenate([-margins, margins])
    return margins


# progressive-filtering


def progressive_filtering(corpus: Corpus, cost: float = 4.0) -> Predictor:
    """Train a pipeline of SVM filters for each path down the tree (the entry of Addis et al.).

    A leaf scores the least of margin − threshold along its path. So there is an answer even if
    every pipeline rejects the document. The thresholds are chosen on held-out documents.
    """
    vectorise = fit_tf_idf(corpus.counts)
    vectors = vectorise(corpus.counts)
    labels = binary(corpus.labels)
    tree = Tree(corpus)
    document_count = vectors.shape[0]
    validation_size = min(int(VALIDATION_SHARE * document_count), BATCH_CELLS // tree.node_count)
    thresholds = np.zeros(tree.node_count)
    if validation_size > 0 and len(tree.levels) > 1:
        shuffled = np.random.default_rng(SEED).permutation(document_count)
        validation, training = np.split(shuffled, [validation_size])
        svms = fit_tree(tree, vectors[training], labels[training], cost)
        thresholds = choose_thresholds(tree, svms.margins(vectors[validation]), labels[validation])
    svms = fit_tree(tree, vectors, labels, cost)

    def score(counts: csr_array) -> np.ndarray:
        return _pipeline_scores(tree, svms.margins(vectorise(counts)), thresholds)

    return make_predictor(corpus, score, tree.node_count)


def choose_thresholds(tree: Tree, margins: np.ndarray, labels: csr_array) -> np.ndarray:
    """Return each node's threshold. From the bottom up, a level takes the most accurate one."""
    thresholds = np.zeros(tree.node_count)
    documents = np.arange(len(margins))
    for nodes in reversed(tree.levels):
        right_counts = []
        for threshold in FILTER_THRESHOLDS:
            thresholds[nodes] = threshold
            answers = _pipeline_scores(tree, margins, thresholds).argmax(axis=1)
            right_counts.append(labels[documents, answers].sum())
        thresholds[nodes] = FILTER_THRESHOLDS[np.argmax(right_counts)]
    return thresholds


def _pipeline_scores(tree: Tree, margins: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return by how much each document passes, or fails, the tightest filter of each pipeline."""
    slack = margins - thresholds
    return tree.along_paths(np.minimum, slack) + LEAF_TIE_BREAK * slack[:, : tree.leaf_count]


# error-correcting-codes


def error_correcting_codes(
    corpus: Corpus, length: float = 12.0, ones: int = 6, cost: float = 1.0
) -> Predictor:
    """Give each category a sparse code word, and train an SVM a bit (the entry of Brank et al.).

    A word has length × √categories bits, so that few words need share more than one. Each has
    `ones` bits set, so the word nearest to a document is the one whose bits' margins sum highest.
    """
    vectorise = fit_tf_idf(corpus.counts)
    category_count = len(corpus.categories)
    bits = max(ones, ceil(length * sqrt(category_count)))
    code = greedy_code(category_count, bits, ones)
    targets = binary(corpus.labels) @ code
    svms = SvmStack.of(fit_one_against_rest(vectorise(corpus.counts), targets, cost))

    def score(counts: csr_array) -> np.ndarray:
        return svms.margins(vectorise(counts)) @ code.T

    return make_predictor(corpus, score, bits)


def greedy_code(words: int, bits: int, ones: int) -> csr_array:
    """Return a coding matrix of words × bits, whose rows are unlike, and whose columns are too.

    Two words that share a pair of bits make both alike. So each word takes the bits that have
    least often been set together, and among those the least used.
    """
    rng = np.random.default_rng(SEED)
    set_together = np.zeros((bits, bits), dtype=np.int32)  # the diagonal counts each bit's uses
    chosen_bits = np.empty((words, ones), dtype=int)
    for word in chosen_bits:
        # This starts below 1, so use and chance only break ties between equally many shared pairs.
        penalties = (set_together.diagonal() + rng.random(bits)) / (words + 1)
        for position in range(ones):
            bit = penalties.argmin()
            word[position] = bit
            penalties += set_together[bit]
            penalties[bit] = np.inf
        set_together[np.ix_(word, word)] += 1
    starts = np.arange(words + 1) * ones
    return csr_array((np.ones(chosen_bits.size), chosen_bits.ravel(), starts), shape=(words, bits))
