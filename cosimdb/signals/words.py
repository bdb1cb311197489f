"""The signal that every store has: the words of a text, their pairs and their pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from cosimdb.kernels import evidence
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.lookup import pairs_by_category
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import shortlist
from cosimdb.records import Inputs
from cosimdb.settings import Settings
from cosimdb.signals import counts as counting
from cosimdb.signals.counts import NO_COUNTS, NO_INDEX, POSTINGS, Update
from cosimdb.signals.lexicon import Lexicon
from cosimdb.signals.signal import ChangeSet, Signal
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.terms import Analyser
from cosimdb.text.words import split
from cosimdb.workers import Workers

SHORT_TEXT = 40
"""Under this median of words, texts also give pairs and pieces: more evidence, and more terms."""
LARGE_PILE = 50_000_000
"""With no labels, long texts give pieces too, which help them to find a name. From so many
characters in all, that would take over a gigabyte."""
TITLE_WORDS = 30
"""So many of the first words always give pairs, since they are often a title."""
ALL_WORDS = 1 << 30
ANALYSERS = {
    "words": Analyser(pairs=TITLE_WORDS),
    "pairs": Analyser(pairs=ALL_WORDS),
    "pieces": Analyser(pairs=ALL_WORDS, pieces=True),
}
PRIOR = {"cosine": 17.0, "name_cosine": 0.7, "precision": 5.5, "siblings": 1.8}
"""The log-odds for each unit of a feature, before the ranker has learnt any. Others start at 0.
`kernels/evidence.py` defines the features. This "precision" is P(category | term)."""
FAMILIAR_SHARE = 0.25
"""A text with no known word is answered if known pieces have this share of its squared weight.
A lower share answers more misspelt texts, and more nonsense."""
_NO_NAMES = Csr.empty(0)


@dataclass(frozen=True)
class WordSignal(Signal):
    name: ClassVar[str] = "words"

    lexicon: Lexicon
    postings: int  # the most that the index keeps for a term; 0 for no index
    counts: Counts = NO_COUNTS
    index: Patched = NO_INDEX
    names: Csr = _NO_NAMES  # the vector of each category's own text
    first_parents: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))

    @property
    def features(self) -> Mapping[str, float]:
        return {name: PRIOR.get(name, 0.0) for name in evidence.FEATURES}

    @classmethod
    def start(
        cls, settings: Settings, inputs: Inputs, earlier: Self | None, has_labels: bool = True
    ) -> Self:
        if settings.method == "paper":  # which counts plain words, and has no shortlist
            return cls(Lexicon(Analyser(raw=True)), postings=0)
        terms = settings.terms
        if terms == "auto":
            terms = _suited_terms(inputs.texts, has_labels)
        return cls(Lexicon(ANALYSERS[terms]), POSTINGS)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            Lexicon.load(reader),
            reader.value("postings"),
            counting.load_counts(reader),
            reader.patched("index", NO_INDEX.base),
            reader.table("names", _NO_NAMES),
            reader.array("parents", np.int32),
        )

    def save(self, writer: Writer) -> None:
        self.lexicon.save(writer)
        writer.value("postings", self.postings)
        counting.save_counts(self.counts, writer)
        writer.patched("index", self.index)
        writer.table("names", self.names)
        writer.array("parents", self.first_parents)

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        unlabelled = int(np.count_nonzero(changes.labels.lengths == 0))
        lexicon, new_names = self.lexicon.extended(
            changes.inputs.texts, unlabelled, changes.category_texts, workers
        )
        assert lexicon.arrivals
        departed = lexicon.stored(changes.departed_rows)
        names = self.names.pad(len(changes.categories))
        old_names = names.take(changes.redefined)
        updates = [
            Update(departed, changes.departed_labels, -1),
            _update_of_names(old_names, changes.redefined, -1),
            _update_of_names(new_names, changes.redefined, 1),
            Update(lexicon.arrivals.vectors, changes.labels, 1),
        ]
        counts = counting.widened(self.counts, len(changes.categories), len(lexicon.idf))
        counts, changed_cells = counting.learn(counts, updates, workers)

        postings = self.postings
        index = self.index
        if postings:
            # A term needs room for all the labels of a document, and for as many rivals.
            postings = max(postings, 2 * int(changes.labels.lengths.max(initial=0)))
            index = counting.reindexed(index, counts, changed_cells, postings, workers)
        departed_terms = np.append(departed.columns, old_names.columns)
        return replace(
            self,
            lexicon=lexicon.without(changes.departed_rows, departed_terms),
            postings=postings,
            counts=counts,
            index=index,
            names=names.with_rows(changes.redefined, new_names),
            first_parents=changes.categories.first_parents,
        )

    def without(self, documents: Csr, labels: Lists) -> Self:
        return replace(self, counts=counting.updated(self.counts, Update(documents, labels, -1)))

    def encode(self, inputs: Inputs, terms: Csr) -> Csr:
        return terms

    def stored(self, rows: np.ndarray, terms: Csr) -> Csr:
        return terms

    def recognises(self, documents: Csr) -> np.ndarray:
        rows = documents.entry_rows
        is_known = self.counts.document_frequency[documents.columns] > 0
        is_word = self.lexicon.vocabulary.are_words(documents.columns)
        known_words = np.bincount(rows, is_known & is_word, documents.height)
        known_share = np.bincount(rows, is_known * documents.values**2, documents.height)
        return (known_words > 0) | (known_share >= FAMILIAR_SHARE)

    def propose(self, documents: Csr, labels: Lists, length: int, allowed: Allowed) -> np.ndarray:
        return shortlist(documents, labels, self.index, self.counts, length, allowed)

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        features = np.zeros((*shortlist.shape, evidence.WIDTH), np.float32)
        pairs = pairs_by_category(shortlist, len(self.first_parents))
        evidence.gather_evidence(documents, pairs, self.counts, self.names.starts, features)
        evidence.add_context(documents, shortlist, self.counts, self.first_parents, features)
        return features

    def vectors(self, documents: Csr) -> tuple[Csr, int]:
        return documents, len(self.lexicon.idf)


def _suited_terms(texts: Sequence[str], has_labels: bool) -> str:
    """Return the value of the setting `terms` that suits the lengths of a sample of the texts."""
    if not len(texts) or (not has_labels and sum(map(len, texts)) < LARGE_PILE):
        return "pieces"
    sample = [text[:2000] for text in texts[:: len(texts) // 1000 + 1]]
    lengths = np.diff(split(sample).starts)
    return "pieces" if np.median(lengths) < SHORT_TEXT else "words"


def _update_of_names(names: Csr, categories: np.ndarray, sign: int) -> Update:
    """Count each name as a document of its category, unless it has no term."""
    labels = Lists.singles(categories).keep(names.lengths > 0)
    return Update(names, labels, sign, are_names=True)
