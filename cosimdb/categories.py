"""The categories as the model knows them: by number. Numbers last until the next full build."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels.ragged import Lists
from cosimdb.records import FEATURES, Category
from cosimdb.store.segments import Reader, Writer
from cosimdb.taxonomy import Hierarchy, Taxonomy


@dataclass(frozen=True, eq=False)
class Categories:
    ids: list[str]
    names: list[str]
    parents: Lists
    documents: np.ndarray  # int32: those filed directly in each
    answerable: np.ndarray  # a leaf, or an inner category with documents of its own
    digests: np.ndarray  # of what the model takes from a category; 0 once it is retired

    @classmethod
    def of(cls, taxonomy: Taxonomy, ids: list[str], documents: np.ndarray) -> Self:
        numbers, inner = {id: number for number, id in enumerate(ids)}, set(taxonomy.inner)
        names, parents, answerable, digests = [], [], [], []
        for id, used in zip(ids, documents.tolist(), strict=True):
            live = id in taxonomy
            category = taxonomy[id] if live else Category(id)
            names.append(category.name or id)
            parents.append([numbers[parent] for parent in category.parents or ()])
            answerable.append(live and (used > 0 or id not in inner))
            facts = repr((wording(category), category.parents, answerable[-1])).encode()
            digests.append(live and 1 + zlib.crc32(facts) + (zlib.adler32(facts) << 31))
        marks = np.array(answerable, bool), np.array(digests, np.uint64)
        return cls(ids, names, Lists.of(parents), documents, *marks)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            reader.strings("ids"),
            reader.strings("names"),
            reader.table("parents", Lists.empty(0)),
            reader.array("documents", np.int32),
            reader.array("answerable", bool),
            reader.array("digests", np.uint64),
        )

    def save(self, writer: Writer) -> None:
        writer.strings("ids", self.ids)
        writer.strings("names", self.names)
        writer.table("parents", self.parents)
        writer.array("documents", self.documents)
        writer.array("answerable", self.answerable)
        writer.array("digests", self.digests)

    def __len__(self) -> int:
        return len(self.ids)

    def numbering(self, taxonomy: Taxonomy) -> list[str]:
        """These ids, and then the taxonomy's new ones."""
        return self.ids + sorted({category.id for category in taxonomy}.difference(self.ids))

    def taxonomy(self) -> Taxonomy:
        ids, parents = self.ids, self.hierarchy.parents
        return Taxonomy(
            Category(ids[n], self.names[n], tuple(ids[parent] for parent in parents(n)))
            for n in np.flatnonzero(self.digests).tolist()
        )

    def at_level(self, level: int) -> np.ndarray:
        """Each category's ancestor at a depth, from 1. One that lies higher stands for itself."""
        found = np.arange(len(self), dtype=np.int32)
        while np.any(deep := self.depths[found] > level):
            found[deep] = self.first_parents[found[deep]]
        return found

    @cached_property
    def depths(self) -> np.ndarray:
        depths, above = np.ones(len(self), np.int32), self.first_parents
        while np.any(above >= 0):
            depths += above >= 0
            above = np.where(above >= 0, self.first_parents[above], -1)
        return depths

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.ids)}

    @cached_property
    def first_parents(self) -> np.ndarray:
        return self.parents.firsts

    @cached_property
    def hierarchy(self) -> Hierarchy[int]:
        return Hierarchy(dict(enumerate(self.parents.tolist())))

    @cached_property
    def answers_below(self) -> list[set[int]]:
        """The possible answers in or below each category."""
        below = [{n} if is_one else set() for n, is_one in enumerate(self.answerable.tolist())]
        for category in reversed(self.hierarchy.inner):
            below[category].update(*(below[child] for child in self.hierarchy.children(category)))
        return below

    @cached_property
    def documents_below(self) -> np.ndarray:
        """The labels in or below each category."""
        own, totals = self.documents.tolist(), self.documents.astype(np.int64)
        for category in self.hierarchy.inner:
            totals[category] = sum(map(own.__getitem__, self.answers_below[category]))
        return totals


NO_CATEGORIES = Categories.of(Taxonomy(), [], np.empty(0, np.int32))


def wording(category: Category) -> str:
    """The text that stands for a category. An id such as "games::board" serves as a name."""
    if category.description and category.description.startswith(FEATURES):
        return category.description
    name = category.name or (category.id if any(map(str.isalpha, category.id)) else "")
    return "\n".join(filter(None, (name, *(category.synonyms or ()), category.description)))
