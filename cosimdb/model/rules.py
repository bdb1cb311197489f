"""The user's rules as a model keeps them, and what they lay down for a batch of documents.

`never` and `only` rules *restrict* a document's categories. An `always` rule then *decides* it,
if its category is still allowed. docs/rules.md says what users see.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import ANYTHING, UNRESTRICTED, Allowed, subtrees
from cosimdb.kernels.ragged import Lists
from cosimdb.model.conditions import Cells, Conditions
from cosimdb.records import Document, Rule
from cosimdb.store.segments import Reader, Writer

NAME_SEPARATOR = "; "


class Kind(IntEnum):
    """What a rule does. The numbers are saved with the model."""

    ALWAYS = 0
    NEVER = 1
    ONLY = 2


class Rulings(NamedTuple):
    """What the rules lay down for each document of a batch. The lists hold the rules' numbers."""

    restricting: Lists
    allowed: Allowed
    deciding: Lists  # they may name several categories, and then they *clash*
    categories: Lists  # the distinct ones of the deciding rules, sorted

    @classmethod
    def none(cls, documents: int) -> Self:
        no_rules = Lists.empty(documents)
        return cls(no_rules, ANYTHING, no_rules, no_rules)

    @property
    def is_decided(self) -> np.ndarray:
        """Whether each document is out of the model's hands, also if its rules clash."""
        return self.deciding.lengths > 0

    @property
    def answered_rows(self) -> np.ndarray:
        """The documents that rules decide without a clash."""
        return np.flatnonzero(self.categories.lengths == 1)

    @property
    def applied(self) -> Lists:
        """Each document's deciding rules, and then its restricting ones."""
        return ragged.side_by_side([self.deciding, self.restricting])


@dataclass(frozen=True, eq=False)
class Rules:
    """A store's rules, by number. By default there are none."""

    kinds: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    categories: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    names: Lists = field(default_factory=lambda: Lists.empty(0, np.uint8))
    """In UTF-8, so that a large index loads at once."""
    conditions: Conditions = field(default_factory=Conditions)

    @classmethod
    def of(cls, rules: Sequence[Rule], categories: Categories) -> Self:
        if not rules:
            return cls()
        names = [str(rule).encode() for rule in rules]
        name_starts = ragged.starts_of([len(name) for name in names])
        return cls(
            np.array([Kind[rule.kind.upper()] for rule in rules], np.uint8),
            np.array([categories.numbers[rule.category] for rule in rules], np.int32),
            Lists(name_starts, np.frombuffer(bytearray().join(names), np.uint8)),
            Conditions.of(rules),
        )

    @classmethod
    def load(cls, reader: Reader) -> Self:
        kinds = reader.array("kinds", np.uint8)
        if not len(kinds):
            return cls()
        return cls(
            kinds,
            reader.array("categories", np.int32),
            reader.table("names", Lists.empty(0, np.uint8)),
            Conditions.load(reader.part("conditions")),
        )

    def save(self, writer: Writer) -> None:
        writer.array("kinds", self.kinds)
        writer.array("categories", self.categories)
        writer.table("names", self.names)
        self.conditions.save(writer.part("conditions"))

    def __len__(self) -> int:
        return len(self.kinds)

    def name(self, numbers: Iterable[int]) -> str:
        """Return the names of some rules, as one text."""
        starts, letters = self.names
        names = [letters[starts[number] : starts[number + 1]].tobytes() for number in numbers]
        return NAME_SEPARATOR.encode().join(names).decode()

    def apply(self, texts: Sequence[str], cells: Cells, categories: Categories) -> Rulings:
        """Return the rulings on some documents, whose `cells` come from `conditions.cells`."""
        if not len(self):
            return Rulings.none(len(texts))
        met = self.conditions.rules_met(texts, cells)
        if not len(met.items):
            return Rulings.none(len(texts))
        is_always = self.kinds[met.items] == Kind.ALWAYS.value
        restricting = met.keep(~is_always)
        allowed = self._allowed(restricting, categories)
        is_allowed = allowed.holds(met.entry_rows, self.categories[met.items])
        deciding = met.keep(is_always & is_allowed)
        return Rulings(restricting, allowed, deciding, self._categories_of(deciding))

    def apply_to(self, documents: Sequence[Document], categories: Categories) -> Rulings:
        texts = [document.text for document in documents]
        return self.apply(texts, self.conditions.cells(documents), categories)

    def within(self, rulings: Rulings, mask: np.ndarray) -> Rulings:
        """Return the rulings without the deciding rules whose categories the mask lacks."""
        deciding = rulings.deciding.keep(mask[self.categories[rulings.deciding.items]])
        return rulings._replace(deciding=deciding, categories=self._categories_of(deciding))

    def _categories_of(self, rules: Lists) -> Lists:
        """Return the distinct categories of each row's rules, sorted."""
        categories, _ = rules._replace(items=self.categories[rules.items]).distinct()
        return categories

    def _allowed(self, restricting: Lists, categories: Categories) -> Allowed:
        """Return what lies in or below any of each document's `only`, and none of its `never`."""
        if not len(restricting.items):
            return ANYTHING
        is_only = self.kinds[restricting.items] == Kind.ONLY.value
        only = self._categories_of(restricting.keep(is_only))
        never = self._categories_of(restricting.keep(~is_only))

        # Documents share a set if their rules name the same categories, whatever their conditions.
        numbers: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {}
        sets = np.full(restricting.height, UNRESTRICTED, np.int32)
        rows = np.flatnonzero(restricting.lengths)
        pairs = zip(only.take(rows).tolist(), never.take(rows).tolist(), strict=True)
        sets[rows] = [
            numbers.setdefault((tuple(own_only), tuple(own_never)), len(numbers))
            for own_only, own_never in pairs
        ]
        only_by_set, never_by_set = map(Lists.of, zip(*numbers, strict=True))
        bits = subtrees(only_by_set, categories.children)
        bits[only_by_set.lengths == 0] = 0xFF
        bits &= ~subtrees(never_by_set, categories.children)
        return Allowed(sets, bits)
