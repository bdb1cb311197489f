"""The categories as the model knows them: by number. Numbers last until the next full build."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.records import LIBSVM_PREFIX, UNDETERMINED, Category, Wording
from cosimdb.store.segments import Reader, Writer
from cosimdb.taxonomy import Hierarchy, Taxonomy
from cosimdb.text.exclusions import without_exclusions

# How `answers=auto` decides. It counts categories and not documents, since the documents of one
# category all say the same about the habits of those who file them.
EVEN_DEPTH_SHARE = 0.9
"""A taxonomy with this share of its leaves at one depth is a scheme of codes, such as NAICS."""
FEWEST_USED_INNER = 3
"""Labels in fewer inner categories may be slips."""
INNER_USE_RATIO = 0.25
"""Inner categories are in use if they have documents at least so often, relative to the leaves."""
FEWEST_USED_LEAVES = 50
"""Labels in fewer leaves may have missed the inner categories by chance. Where a sixth of all
categories are inner ones, as in Google's taxonomy, 50 miss them once in 9,000 times."""


@dataclass(frozen=True, eq=False)
class Categories:
    """Each field has an entry for every category, including those retired since the full build."""

    ids: list[str]
    names: list[str]
    parents: Lists
    documents: np.ndarray  # int32: how many are filed directly in it
    answerable: np.ndarray  # as `possible_answers` found it
    digests: np.ndarray  # change with its text, parents or being answerable; 0 once it is retired
    translations: Sequence[str] = ()  # its names in other languages, parted by NULs; none if old
    synonyms: Sequence[tuple[str, ...]] = ()  # not saved, since only a changed taxonomy needs them

    @classmethod
    def of(
        cls, taxonomy: Taxonomy, ids: list[str], documents: np.ndarray, answers: str = "auto"
    ) -> Self:
        """Number the categories in the order of `ids`. One that the taxonomy lacks is retired.

        `answers` is the setting of that name.
        """
        numbers = {id: number for number, id in enumerate(ids)}
        is_live = np.array([id in taxonomy for id in ids], bool)
        records = [taxonomy[id] if id in taxonomy else Category(id) for id in ids]
        names = [category.name or category.id for category in records]
        parents = [[numbers[parent] for parent in category.parents or ()] for category in records]
        translations = ["\0".join(category.names[1:]) for category in records]
        synonyms = [category.other_names for category in records]
        # Which are answerable depends on their shape, and their digests depend on that. Until then,
        # any digest above 0 marks a live category.
        shape = cls(ids, names, Lists.of(parents), documents, is_live, is_live.astype(np.uint64))
        answerable = shape.possible_answers(answers)
        digests = np.array(list(map(_digest, records, answerable.tolist())), np.uint64)
        return replace(
            shape,
            answerable=answerable,
            digests=digests * is_live,
            translations=translations,
            synonyms=synonyms,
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

    def possible_answers(self, answers: str) -> np.ndarray:
        """Return which categories can be answers, under a value of the setting `answers`.

        A leaf always can, and so can a category that has documents of its own.
        """
        if answers == "any" or (answers == "auto" and self._uses_inner_categories()):
            is_offered = self._is_leaf | self._is_branch
        else:
            is_offered = self._is_leaf
        return is_offered | (self._is_live & (self.documents > 0))

    def _uses_inner_categories(self) -> bool:
        """Return whether documents get filed in inner categories.

        The labels decide once there are enough, and until then the taxonomy's shape does.
        """
        if not self._is_branch.any():
            return False
        inner_is_used = self.documents[self._is_branch] > 0
        leaf_is_used = self.documents[self._is_leaf] > 0
        is_rare = inner_is_used.mean() < INNER_USE_RATIO * leaf_is_used.mean()
        if not is_rare and inner_is_used.sum() >= FEWEST_USED_INNER:
            return True
        if is_rare and leaf_is_used.sum() >= min(FEWEST_USED_LEAVES, len(leaf_is_used) / 2):
            return False
        leaves_by_depth = np.bincount(self.depths[self._is_leaf])
        return bool(leaves_by_depth.max() < EVEN_DEPTH_SHARE * leaves_by_depth.sum())

    @cached_property
    def _is_live(self) -> np.ndarray:
        return self.digests > 0

    @cached_property
    def _is_leaf(self) -> np.ndarray:
        children = np.bincount(self.parents.items, minlength=len(self))
        return self._is_live & (children == 0)

    @cached_property
    def _is_branch(self) -> np.ndarray:
        """Whether each is an inner category, other than a root that holds all the rest."""
        is_inner = self._is_live & ~self._is_leaf
        is_top = self._is_live & (self.parents.lengths == 0)
        return is_inner & ~is_top if is_top.sum() == 1 else is_inner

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


def category_text(category: Category) -> str:
    """Return the text that counts as one more document of a category.

    It has the name, the synonyms and the description, without what they exclude. An id such as
    "games::board" serves as a missing name.
    """
    if category.description and category.description.startswith(LIBSVM_PREFIX):
        return category.description
    name = category.name
    if not name and any(map(str.isalpha, category.id)):
        name = category.id
    parts = filter(None, (name, *category.other_names, category.description))
    return "\n".join(map(without_exclusions, parts))


def _digest(category: Category, is_answerable: bool) -> int:
    """Return a positive 63-bit hash of all that the model takes from a category."""
    facts = repr((category_text(category), category.parents, is_answerable)).encode()
    return 1 + zlib.crc32(facts) + (zlib.adler32(facts) << 31)


NO_CATEGORIES = Categories.of(Taxonomy(), [], np.empty(0, np.int32))
