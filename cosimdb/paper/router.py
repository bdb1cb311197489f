"""The first decision of the paper's section 4: which clusters a document is sent to.

A document x goes to the clusters whose W_C, as a vector w of word scores, is the most similar by
the paper's equation 3:

    similarity(x, w)ᵏ = x∘ᵏ · SC · w∘ᵏᵀ / (‖x‖ × ‖w‖)    where ‖v‖² = v∘ᵏ · SC · v∘ᵏᵀ

Here ∘ᵏ raises each entry to the power k. The paper routes by the cosine, for which k is 1 and SC is
the identity. `routing=chisim` learns an SC from the W_C of all the clusters.

Neither ‖x‖ nor the root changes the order of the clusters. So the router stores SC · w∘ᵏᵀ / ‖w‖ for
each, and routing is one matrix product.

With more than two `levels`, the clusters are joined into groups, and those into larger groups.
Clusters and groups are the *nodes* of a tree, which a document descends from the top.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cosimdb.cosim.clusters import split_by_words
from cosimdb.cosim.word_scores import Selection
from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import ANYTHING, Allowed, as_bits, as_mask
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import compact_columns
from cosimdb.model.collection import Collection
from cosimdb.paper.voters import word_similarities
from cosimdb.paper.words import DEFAULT_CLUSTER_WORDS, WordCounts
from cosimdb.settings import Settings
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer

MOST_CHISIM_NODES = 2000
"""χ-Sim learns the router's SC from no more nodes than this. Its memory grows with their square."""
MOST_SCORES = 4_000_000
"""About so many are computed at once. More take more memory, in fewer matrix products."""
_SMALLEST_SCORE = 1e-9
"""That of an allowed node, so that a restricted document is routed even if no word leads there."""
ROOT = -1
"""The parent of the top level's nodes."""


class Router(NamedTuple):
    """The nodes are numbered level by level, and the clusters come first."""

    weights: Csr  # terms × nodes
    corrections: Csr  # the part of each weight that one of the node's own documents accounts for
    membership: Csr  # categories × nodes: 1 where the node holds the category
    level_starts: np.ndarray  # the first node of each level, and then the number of nodes
    parents: np.ndarray  # for each node

    @property
    def node_count(self) -> int:
        return len(self.parents)


def load_router(reader: Reader) -> Router:
    return Router(
        weights=reader.table("weights", Csr.empty(0)),
        corrections=reader.training.table("owed", Csr.empty(0)),
        membership=reader.training.table("homes", Csr.empty(0)),
        level_starts=reader.array("levels", np.int64),
        parents=reader.array("parents", np.int64),
    )


def save_router(router: Router, writer: Writer) -> None:
    writer.table("weights", router.weights)
    writer.training.table("owed", router.corrections)
    writer.training.table("homes", router.membership)
    writer.array("levels", router.level_starts)
    writer.array("parents", router.parents)


def fit_router(counts: WordCounts, clusters: Lists, settings: Settings) -> Router:
    """Return the router for some clusters, which are lists of categories."""
    levels, parents = _build_levels(counts, clusters, settings)
    weights = []
    corrections = []
    for level in levels:
        level_weights, level_corrections = _node_weights(level.words, settings)
        weights.append(level_weights)
        corrections.append(level_corrections)
    members = ragged.stack(level.members for level in levels)
    term_count = len(counts.document_frequency)
    category_count = len(counts.scores.sizes)
    return Router(
        weights=ragged.stack(weights).transpose(term_count),
        corrections=ragged.stack(corrections).transpose(term_count),
        membership=members.ones().transpose(category_count),
        level_starts=ragged.starts_of([level.members.height for level in levels]),
        parents=parents,
    )


class _Level(NamedTuple):
    """One level of the tree, with a row for each of its nodes."""

    members: Lists  # the categories
    words: Selection  # W_C


def _build_levels(
    counts: WordCounts, clusters: Lists, settings: Settings
) -> tuple[list[_Level], np.ndarray]:
    """Return the levels from the clusters up, and the parent of each node."""
    levels = [_Level(clusters, counts.between_clusters(clusters, settings.routing_share))]
    parents = np.full(clusters.height, ROOT)
    cluster_depth = settings.levels - 1  # the last level is that of the categories
    for depth in reversed(range(1, cluster_depth)):
        below = levels[-1]
        # With this many, the nodes of every level have about the same number of children.
        group_count = round(clusters.height ** (depth / cluster_depth))
        sizes = counts.cluster_sizes(below.members)
        groups = split_by_words(below.words.vectors, sizes, group_count)

        first_child = len(parents) - below.members.height
        for node, group in enumerate(groups, start=len(parents)):
            parents[first_child + group] = node
        parents = np.append(parents, np.full(len(groups), ROOT))
        members = Lists.of([list(np.unique(below.members.take(group).items)) for group in groups])
        levels.append(_Level(members, counts.between_clusters(members, settings.routing_share)))
    return levels, parents


def _node_weights(words: Selection, settings: Settings) -> tuple[Csr, Csr]:
    """Return w∘ᵏ · SC / ‖w‖ for each node's W_C, and the corrections to those weights."""
    words = words.keep(words.scores > 0)
    power = _pseudo_norm(settings)
    powers = words.vectors._replace(values=words.scores**power)
    weights = powers
    squared_norms = _row_dots(powers.to_scipy(), powers.to_scipy())
    if settings.routing == "chisim":
        more_weights, more_squares = _off_diagonal_part(words.vectors, settings)
        weights = ragged.side_by_side([powers, more_weights])
        squared_norms += more_squares
    norms = np.sqrt(squared_norms)

    # CP grows with the square of the node's documents that have the word. So without one of those
    # n documents, about (1 − 1/n)² of the score is left.
    share_left = (1 - 1 / words.documents) ** (2 * power)
    corrections = powers._replace(values=powers.values * (1 - share_left))
    return _divide_rows(weights, norms), _divide_rows(corrections, norms)


def _off_diagonal_part(vectors: Csr, settings: Settings) -> tuple[Csr, np.ndarray]:
    """Learn SC from the nodes' W_C, and return what it adds to each w∘ᵏ and to each ‖w‖².

    It relates the words with the highest total score. The others resemble only themselves.
    """
    totals = vectors.astype(float).to_scipy().sum(axis=0)
    best = np.argsort(-totals, kind="stable")[: settings.cluster_words or DEFAULT_CLUSTER_WORDS]
    words = np.sort(best[totals[best] > 0]).astype(np.int32)
    examples = vectors.between(0, min(vectors.height, MOST_CHISIM_NODES))
    sc = word_similarities(examples, words, settings)

    related = vectors.select_columns(words)
    powers = related._replace(values=related.values**settings.pseudo_norm).to_scipy(len(words))
    product = powers @ sc.without_diagonal().to_scipy(len(words))
    added = Csr.from_scipy(product)
    return added._replace(columns=words[added.columns]), _row_dots(powers, product)


def _pseudo_norm(settings: Settings) -> float:
    """Return the k of equation 3."""
    return settings.pseudo_norm if settings.routing == "chisim" else 1.0


def _row_dots(left: Any, right: Any) -> np.ndarray:
    """Return the dot product of each row of a scipy matrix with the same row of another."""
    return left.multiply(right).astype(float).sum(axis=1)


def _divide_rows(matrix: Csr, divisors: np.ndarray) -> Csr:
    values = matrix.values / divisors[matrix.entry_rows]
    return matrix._replace(values=values.astype(np.float32))


def allowed_nodes(router: Router, collection: Collection, allowed: Allowed) -> Allowed:
    """Return the nodes that hold an allowed category, in the place of those categories."""
    if not len(allowed.sets):
        return allowed
    members = collection.clusters.members
    rows = []
    for bits in allowed.bits:
        is_allowed = as_mask(bits, len(collection.categories))
        holds_one = np.zeros(router.node_count, bool)
        nodes = members.entry_rows[is_allowed[members.items]]
        while len(nodes):
            holds_one[nodes] = True
            parents = router.parents[nodes]
            nodes = parents[parents != ROOT]
        rows.append(as_bits(holds_one))
    return allowed._replace(bits=np.stack(rows))


def route(
    router: Router, batch: Batch, settings: Settings, nodes: Allowed = ANYTHING
) -> np.ndarray:
    """Return each document's most similar allowed clusters, the best first, padded with -1."""
    count = len(batch.keys)
    cluster_count = router.level_starts[1]
    routes = np.full((count, min(settings.routes, cluster_count)), -1, np.int32)
    block_size = MOST_SCORES // (router.node_count + 1) + 1
    for first in range(0, count, block_size):
        stop = min(first + block_size, count)
        vectors = batch.terms.between(first, stop)
        labels = batch.labels.between(first, stop)
        scores = _node_scores(router, vectors, labels, settings)
        if len(nodes.sets):
            rows = nodes.take(np.arange(first, stop)).restricted_rows
            is_allowed = nodes.take(first + rows).marks(np.arange(router.node_count))
            scores[rows] = is_allowed * np.maximum(scores[rows], _SMALLEST_SCORE)
        routes[first:stop] = _descend(router, scores, settings.routes)
    return routes


def _node_scores(router: Router, vectors: Csr, labels: Lists, settings: Settings) -> np.ndarray:
    """Return documents × nodes, with scores that rank each document's nodes as equation 3 does.

    A document with labels has been learnt. Its own part is taken out of the nodes that hold it.
    """
    powers = vectors._replace(values=vectors.values ** _pseudo_norm(settings))
    scores = _multiply(powers, router.weights, router.node_count)
    if len(labels.items):
        is_member = _multiply(labels.ones(), router.membership, router.node_count) > 0
        scores -= is_member * _multiply(powers, router.corrections, router.node_count)
    return scores


def _multiply(left: Csr, right: Csr, width: int) -> np.ndarray:
    """Return left × right as a dense matrix.

    scipy is given only the rows of `right` that are needed. Handing over a row for every term
    would make a single text's cost grow with the vocabulary.
    """
    columns = left.columns.copy()
    needed = compact_columns(columns)
    narrow = left._replace(columns=columns).to_scipy(len(needed))
    return (narrow @ right.take(needed).to_scipy(width)).toarray()


def _descend(router: Router, scores: np.ndarray, beam_width: int) -> np.ndarray:
    """Return each document's best clusters, by a beam search from the top of the tree.

    Each level keeps its best nodes among the children of those kept above. It keeps none that has
    no positive score.
    """
    documents = np.arange(len(scores))[:, None]
    is_kept = np.zeros((len(scores), router.node_count + 1), bool)  # the last column is the root's
    is_kept[:, ROOT] = True
    for first, stop in reversed(list(pairwise(router.level_starts))):
        level_scores = scores[:, first:stop] * is_kept[:, router.parents[first:stop]]
        best = np.argsort(-level_scores, axis=1, kind="stable")[:, :beam_width]
        is_kept[documents, first + best] = level_scores[documents, best] > 0
    return np.where(is_kept[documents, best], best, -1)
