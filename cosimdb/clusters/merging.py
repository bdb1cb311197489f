"""Algorithm 1: merge siblings into their parent, the most alike first."""

from heapq import heappop, heappush

import numpy as np

from cosimdb.clusters.hierarchy import Hierarchy
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import cosines
from cosimdb.scores.selection import Selection, Selector


def characterise(hierarchy: Hierarchy, own: Selection, selector: Selector) -> Rows:
    """The best words of every category: a leaf's own, and for a parent those passed up to it."""
    words = own
    for level in hierarchy.levels[1:]:
        parents = np.array(level)
        families = ragged.lists([[parent, *hierarchy.children[parent]] for parent in level])
        passed = selector.roll_up(words.counts, families)
        words = ragged.replace(
            words, parents, selector.best_words(passed, hierarchy.sizes[parents])
        )
    return words.vectors


def cohesion(hierarchy: Hierarchy, words: Rows) -> np.ndarray:
    """For each parent, the mean cosine with its children, weighted by their sizes."""
    families = ragged.lists(hierarchy.children)
    parents, sizes = ragged.owners(families), hierarchy.sizes[families.items]
    count = len(hierarchy.children)
    total = np.bincount(parents, sizes * cosines(words, parents, families.items), count)
    return total / np.maximum(np.bincount(parents, sizes, count), 1)


def merge(
    hierarchy: Hierarchy, scores: np.ndarray, max_clusters: int, max_documents: float
) -> dict[int, list[int]]:
    """The categories of each cluster, by the category at its top.

    Merging stops at `max_clusters`, or when every further merge would pass `max_documents`. A
    child leaves the clusters only when all its parents are in one: they share custody of it.
    """
    parents, below = hierarchy.parents, hierarchy.answers_below
    clusters = {category: [category] for category in np.flatnonzero(hierarchy.answerable).tolist()}
    candidates: list[tuple[float, int]] = []
    proposed: set[int] = set()
    covered: set[int] = set()

    def propose(category: int) -> None:
        for parent in parents[category]:
            if parent not in proposed and hierarchy.sizes[parent] <= max_documents:
                proposed.add(parent)
                heappush(candidates, (-scores[parent], parent))

    for category in list(clusters):
        propose(category)
    while candidates and len(clusters) > max_clusters:
        winner = heappop(candidates)[1]
        propose(winner)
        if winner in covered:
            continue
        clusters[winner] = sorted(below[winner])
        reached = [winner]
        covered.add(winner)
        for category in reached:
            reached += (child for child in hierarchy.children[category] if child not in covered)
            covered.update(hierarchy.children[category])
        for category in reached:
            for child in hierarchy.children[category]:
                if covered.issuperset(parents[child]):
                    clusters.pop(child, None)
    return dict(sorted(clusters.items()))
