"""The taxonomy by category numbers, as the clustering sees it."""

from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists


class Hierarchy:
    def __init__(self, parents: Lists, answerable: np.ndarray, documents: np.ndarray) -> None:
        self.answerable, self.documents = answerable, documents
        self.parents = ragged.as_lists(parents)
        self.children = ragged.as_lists(ragged.invert(parents, len(answerable)))

    @cached_property
    def levels(self) -> list[list[int]]:
        """The categories from the leaves up; each comes after all its children."""
        sorter, levels = TopologicalSorter(dict(enumerate(self.children))), []
        sorter.prepare()
        while ready := sorter.get_ready():
            levels.append(sorted(ready))
            sorter.done(*ready)
        return levels

    @cached_property
    def answers_below(self) -> list[set[int]]:
        """The possible answers in or below each category."""
        below = [{number} if is_one else set() for number, is_one in enumerate(self.answerable)]
        for level in self.levels[1:]:
            for category in level:
                below[category].update(*(below[child] for child in self.children[category]))
        return below

    @cached_property
    def sizes(self) -> np.ndarray:
        """The labels in or below each category."""
        documents = self.documents.tolist()
        return np.array(
            [sum(documents[n] for n in below) for below in self.answers_below], np.int64
        )
