"""Find the rules whose conditions a document meets, in a time that does not grow with the rules.

Each condition is a 64-bit hash: of a whole text, of a phrase, or of a column and its value. Each
rule is listed under its rarest condition alone. So a document looks up its own hashes, and checks
only the few rules that are listed there.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.readers.columns import column_key
from cosimdb.readers.named_cells import cells_by_column
from cosimdb.readers.rules import rule_value
from cosimdb.records import Document, Rule
from cosimdb.signals.lexicon import load_vocabulary, save_vocabulary
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.phrases import find_phrases, hash_beginnings
from cosimdb.text.vocabulary import NO_TERMS, GrowingVocabulary, Vocabulary
from cosimdb.text.words import split

_CACHED_CELLS = 1 << 16


class Cells(NamedTuple):
    """What some documents' cells tell the rules."""

    conditions: Lists | None = None  # those that each document's cells meet
    columns: frozenset[str] = frozenset()  # those that any of the documents has, even empty


NO_CELLS = Cells()


@dataclass(frozen=True, eq=False)
class Conditions:
    """The conditions of all the rules. By default there are none."""

    vocabulary: Vocabulary = NO_TERMS
    """Numbers the conditions, and after them every other beginning of a phrase."""
    by_rule: Lists = field(default_factory=lambda: Lists.empty(0))  # all of each rule's conditions
    listed_rules: Lists = field(default_factory=lambda: Lists.empty(0))
    """For each condition: the rules whose rarest it is."""
    columns: tuple[str, ...] = ()  # that the rules read, each in its first spelling
    has_texts: bool = False
    has_phrases: bool = False

    @classmethod
    def of(cls, rules: Sequence[Rule]) -> Self:
        texts = {number: rule.text for number, rule in enumerate(rules) if rule.text}
        phrases = {number: rule.contains for number, rule in enumerate(rules) if rule.contains}
        cells = {
            number: _cell_hash(column_key(rule.field), rule.value)
            for number, rule in enumerate(rules)
            if rule.field
        }
        phrase_words = split(list(phrases.values()))
        beginnings = hash_beginnings(phrase_words)
        hashes = [
            split(list(texts.values())).fingerprints,
            beginnings[phrase_words.starts[1:] - 1],
            np.array(list(cells.values()), np.uint64),
        ]
        vocabulary = GrowingVocabulary()
        conditions = vocabulary.add(np.concatenate(hashes))
        count = len(vocabulary)
        vocabulary.add(beginnings)
        owners = np.array([*texts, *phrases, *cells], np.int64)
        by_rule = Lists.from_pairs(owners, conditions, len(rules))

        rules_with = np.bincount(conditions, minlength=1)
        rarest_first = np.lexsort((rules_with[by_rule.items], by_rule.entry_rows))
        rarest = by_rule.items[rarest_first[by_rule.starts[:-1]]]
        columns: dict[str, str] = {}
        for rule in rules:
            if rule.field:
                columns.setdefault(column_key(rule.field), rule.field)
        return cls(
            vocabulary.finished(),
            by_rule,
            Lists.singles(rarest).invert(count),
            tuple(columns.values()),
            bool(texts),
            bool(phrases),
        )

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            load_vocabulary(reader),
            reader.table("by_rule", Lists.empty(0)),
            reader.table("listed_rules", Lists.empty(0)),
            tuple(reader.value("columns")),
            reader.value("has_texts"),
            reader.value("has_phrases"),
        )

    def save(self, writer: Writer) -> None:
        save_vocabulary(self.vocabulary, writer)
        writer.table("by_rule", self.by_rule)
        writer.table("listed_rules", self.listed_rules)
        writer.value("columns", self.columns)
        writer.value("has_texts", self.has_texts)
        writer.value("has_phrases", self.has_phrases)

    def columns_beyond(self, names: Iterable[str]) -> list[str]:
        """Return the columns that rules read, and that have none of these names."""
        if not self.columns:
            return []
        keys = set(map(column_key, names))
        return [column for column in self.columns if column_key(column) not in keys]

    def cells(self, documents: Sequence[Document]) -> Cells:
        """Return all that `rules_met` needs of the documents, besides their texts."""
        if not self.columns:
            return NO_CELLS
        owners = []
        hashes = []
        by_column = cells_by_column(documents, self.columns)
        for column, cells in by_column.items():
            key = column_key(column)
            for row, cell in enumerate(cells):
                for value in cell if isinstance(cell, list | tuple) else (cell,):
                    if isinstance(value, str | int | float):
                        owners.append(row)
                        hashes.append(_cell_hash(key, value))
        conditions = self.vocabulary.numbers(np.array(hashes, np.uint64))
        is_met = conditions >= 0
        met = Lists.from_pairs(
            np.array(owners, np.int64)[is_met], conditions[is_met], len(documents)
        )
        return Cells(met, frozenset(by_column))

    def rules_met(self, texts: Sequence[str], cells: Cells) -> Lists:
        """Return each document's rules whose conditions all hold, sorted."""
        found = [cells.conditions] if cells.conditions else []
        if self.has_texts or self.has_phrases:
            words = split(texts)
            if self.has_texts:
                found.append(Lists.singles(self.vocabulary.numbers(words.fingerprints)))
            if self.has_phrases:
                found.append(find_phrases(words, self.vocabulary, self.listed_rules.height))
        if all(conditions.items.max(initial=-1) < 0 for conditions in found):
            return Lists.empty(len(texts))
        met = ragged.side_by_side(found) if len(found) > 1 else found[0]
        met, _ = met.keep(met.items >= 0).distinct()

        listed = self.listed_rules.take(met.items)
        documents = met.entry_rows[listed.entry_rows]
        needed = self.by_rule.take(listed.items)
        holds = met.contains(documents[needed.entry_rows], needed.items)
        all_hold = needed.keep(~holds).lengths == 0
        return Lists.from_pairs(documents[all_hold], listed.items[all_hold], len(texts))


@lru_cache(_CACHED_CELLS, typed=True)
def _cell_hash(column: str, value: Any) -> int:
    spelt = f"{column}\0{rule_value(value) or ''}".encode("utf-8", "surrogatepass")
    return int.from_bytes(blake2b(spelt, digest_size=8).digest())
