"""The taxonomy as a tree to walk down, with an SVM at every node."""

from collections import defaultdict
from collections.abc import Container

import numpy as np
from scipy.sparse import csc_array, csr_array

from cosimdb.compare.systems.corpus import Corpus
from cosimdb.compare.systems.svm import Plane, Planes, one_against_rest, stack
from cosimdb.compare.systems.vectors import presence

ROOT = -1


class Tree:
    """The first nodes are the corpus's categories, all as leaves. The groups above them follow.

    A category keeps its first parent only. An inner one is a leaf within its own group.
    """

    def __init__(self, corpus: Corpus, kept_levels: Container[int] | None = None) -> None:
        """A group on a level that is not kept is replaced by its children."""
        self.leaves = len(corpus.categories)
        groups: dict[str, int] = {}
        routes = []
        for leaf, category in enumerate(corpus.categories):
            above = [
                groups.setdefault(group, self.leaves + len(groups))
                for level, group in enumerate(groups_above(corpus, category), 1)
                if kept_levels is None or level in kept_levels
            ]
            routes.append([*above, leaf])
        self.size = self.leaves + len(groups)
        self.parents = np.full(self.size, ROOT)
        depths = np.zeros(self.size, dtype=int)
        for route in routes:
            self.parents[route[1:]] = route[:-1]
            depths[route] = range(len(route))
        self.levels = [np.flatnonzero(depths == depth) for depth in np.unique(depths)]
        nodes, starts = np.concatenate(routes), np.cumsum([0, *map(len, routes)])
        self._routes = csr_array((np.ones(len(nodes)), nodes, starts), (self.leaves, self.size))

    def members(self, labels: csr_array) -> csr_array:
        """Documents × nodes: ones for the documents at or below each node."""
        return presence(presence(labels) @ self._routes)

    def down(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Documents × leaves: the values of the nodes combined along each leaf's route."""
        values = values.copy()
        for nodes in self.levels[1:]:
            values[:, nodes] = combine(values[:, nodes], values[:, self.parents[nodes]])
        return values[:, : self.leaves]

    def fit(self, vectors: csr_array, labels: csr_array, cost: float) -> Planes:
        """For each node, an SVM that tells its documents from those of its siblings."""
        members = csc_array(self.members(labels))
        families = defaultdict(list)
        for node, parent in enumerate(self.parents):
            families[parent].append(node)
        planes: dict[int, Plane] = {}
        for siblings in families.values():
            targets = members[:, siblings]
            rows = np.unique(targets.indices)
            fitted = one_against_rest(vectors[rows], targets[rows], cost)
            planes.update(zip(siblings, fitted, strict=True))
        return stack([planes[node] for node in range(self.size)])


def groups_above(corpus: Corpus, category: str) -> list[str]:
    path = corpus.taxonomy.path(category)
    return path if corpus.taxonomy.children(category) else path[:-1]
