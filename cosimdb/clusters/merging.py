"""Algorithm 1: merge siblings into their parent, the most alike first."""

from heapq import heappop, heappush

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.sparse import cosines


def cohesion(categories: Categories, words: Rows) -> np.ndarray:
    """For each parent, the mean cosine with its children, weighted by their sizes."""
    families = ragged.invert(categories.parents, len(categories))
    parents, sizes = ragged.owners(families), categories.documents_below[families.items]
    count = len(categories)
    total = np.bincount(parents, sizes * cosines(words, parents, families.items), count)
    return total / np.maximum(np.bincount(parents, sizes, count), 1)


def merge(
    categories: Categories, scores: np.ndarray, max_clusters: int, max_documents: float
) -> dict[int, list[int]]:
    """The categories of each cluster, by the category at its top.

    Merging stops at `max_clusters`, or when every further merge would pass `max_documents`. A
    child leaves the clusters only when all its parents are in one: they share custody of it.
    """
    hierarchy, below = categories.hierarchy, categories.answers_below
    clusters = {category: [category] for category in np.flatnonzero(categories.answerable).tolist()}
    candidates: list[tuple[float, int]] = []
    proposed: set[int] = set()
    covered: set[int] = set()

    def propose(category: int) -> None:
        for parent in hierarchy.parents(category):
            if parent not in proposed and categories.documents_below[parent] <= max_documents:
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
            reached += (child for child in hierarchy.children(category) if child not in covered)
            covered.update(hierarchy.children(category))
        for category in reached:
            for child in hierarchy.children(category):
                if covered.issuperset(hierarchy.parents(child)):
                    clusters.pop(child, None)
    return dict(sorted(clusters.items()))
