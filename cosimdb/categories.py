"""The categories as the model knows them: by number. Numbers last until the next full build."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.records import LIBSVM_PREFIX, UNDETERMINED, Category, Wording
from cosimdb.store.segments import Reader, Writer
from cosimdb.taxonomy import Hierarchy, Taxonomy


@dataclass(frozen=True, eq=False)
class Categories:
    """Each field has an entry for every category, including those retired since the full build."""

    ids: list[str]
    names: list[str]
    parents: Lists
    documents: np.ndarray  # int32: how many are filed directly in it
    answerable: np.ndarray  # it is a leaf, or an inner category with documents of its own
    digests: np.ndarray  # change with its text, parents or being answerable; 0 once it is retired
    translations: Sequence[str] = ()  # its names in other languages, parted by NULs; none if old

    @classmethod
    def of(cls, taxonomy: Taxonomy, ids: list[str], documents: np.ndarray) -> Self:
        """Number the categories in the order of `ids`. One that the taxonomy lacks is retired."""
        numbers = {id: number for number, id in enumerate(ids)}
        inner = set(taxonomy.inner)
        names = []
        parents = []
        answerable = []
        digests = []
        for id, size in zip(ids, documents.tolist(), strict=True):
            is_live = id in taxonomy
            category = taxonomy[id] if is_live else Category(id)
            is_answerable = is_live and (size > 0 or id not in inner)
            names.append(category.name or id)
            parents.append([numbers[parent] for parent in category.parents or ()])
            answerable.append(is_answerable)
            digests.append(_digest(category, is_answerable) if is_live else 0)
        return cls(
            ids,
            names,
            Lists.of(parents),
            documents,
            np.array(answerable, bool),
            np.array(digests, np.uint64),
            ["\0".join(taxonomy[id].names[1:]) if id in taxonomy else "" for id in ids],
        )

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            reader.strings("ids"),
            reader.strings("names"),
            reader.table("parents", Lists.empty(0)),
            reader.array("documents", np.int32),
            reader.array("answerable", bool),
            reader.array("digests", np.uint64),
            reader.strings("translations") if reader.array("translations", np.uint8).size else (),
        )

    def save(self, writer: Writer) -> None:
        writer.strings("ids", self.ids)
        writer.strings("names", self.names)
        writer.table("parents", self.parents)
        writer.array("documents", self.documents)
        writer.array("answerable", self.answerable)
        writer.array("digests", self.digests)
        writer.strings("translations", list(self.translations))

    def __len__(self) -> int:
        return len(self.ids)

    def extended_ids(self, taxonomy: Taxonomy) -> list[str]:
        """Return these ids, followed by the taxonomy's new ones."""
        return self.ids + sorted({category.id for category in taxonomy}.difference(self.ids))

    def changed_since(self, earlier: "Categories") -> np.ndarray:
        """Return the categories that are new, renamed, moved or retired."""
        return np.flatnonzero(self.digests != ragged.widen(earlier.digests, len(self)))

    def taxonomy(self) -> Taxonomy:
        """Return the ids, names and parents of the categories that are not retired."""
        live = []
        for number in np.flatnonzero(self.digests).tolist():
            parents = tuple(self.ids[parent] for parent in self.hierarchy.parents(number))
            others = self.translations[number] if self.translations else ""
            wordings = tuple(Wording(UNDETERMINED, name) for name in others.split("\0") if name)
            live.append(Category(self.ids[number], self.names[number], parents, wordings=wordings))
        return Taxonomy(live)

    def at_level(self, level: int) -> np.ndarray:
        """Return each category's ancestor at a depth, from 1. A higher one stands for itself."""
        ancestors = np.arange(len(self), dtype=np.int32)
        while np.any(too_deep := self.depths[ancestors] > level):
            ancestors[too_deep] = self.first_parents[ancestors[too_deep]]
        return ancestors

    @cached_property
    def depths(self) -> np.ndarray:
        """Each category's depth by way of its first parents. The top level is 1."""
        depths = np.ones(len(self), np.int32)
        above = self.first_parents
        while np.any(above >= 0):
            depths += above >= 0
            above = np.where(above >= 0, self.first_parents[above], -1)
        return depths

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.ids)}

    @cached_property
    def first_parents(self) -> np.ndarray:
        """Each category's first parent, or -1."""
        return self.parents.firsts

    @cached_property
    def children(self) -> Lists:
        return self.parents.invert(len(self))

    @cached_property
    def hierarchy(self) -> Hierarchy[int]:
        return Hierarchy(dict(enumerate(self.parents.tolist())))

    @cached_property
    def answers_below(self) -> list[set[int]]:
        """The answerable categories in or below each category."""
        below = [{number} if own else set() for number, own in enumerate(self.answerable.tolist())]
        for category in reversed(self.hierarchy.inner):
            for child in self.hierarchy.children(category):
                below[category] |= below[child]
        return below

    @cached_property
    def documents_below(self) -> np.ndarray:
        """The number of labels in or below each category."""
        own = self.documents.tolist()
        totals = self.documents.astype(np.int64)
        for category in self.hierarchy.inner:
            totals[category] = sum(own[answer] for answer in self.answers_below[category])
        return totals


NO_CATEGORIES = Categories.of(Taxonomy(), [], np.empty(0, np.int32))


def category_text(category: Category) -> str:
    """Return the text that counts as one more document of a category.

    It has the name, the synonyms and the description. An id such as "games::board" serves as a
    missing name.
    """
    if category.description and category.description.startswith(LIBSVM_PREFIX):
        return category.description
    name = category.name
    if not name and any(map(str.isalpha, category.id)):
        name = category.id
    return "\n".join(filter(None, (name, *category.other_names, category.description)))


def _digest(category: Category, is_answerable: bool) -> int:
    """Return a positive 63-bit hash of all that the model takes from a category."""
    facts = repr((category_text(category), category.parents, is_answerable)).encode()
    return 1 + zlib.crc32(facts) + (zlib.adler32(facts) << 31)
