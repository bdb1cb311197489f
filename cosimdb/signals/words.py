"""The signal that every store has: the words of a text, their pairs and their pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.kernels import evidence
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.matching import pairs_by_category
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import shortlist
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals import counts as counting
from cosimdb.signals.counts import NO_INDEX, POSTINGS, reindexed
from cosimdb.signals.lexicon import Encoded, Lexicon
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.terms import Analyser
from cosimdb.text.words import split
from cosimdb.workers import Workers

SHORT_TEXT = 40
OPENING, EVERY = 30, 1 << 30
ANALYSERS = {
    "words": Analyser(OPENING),  # the first words are often a title, and give pairs too
    "pairs": Analyser(EVERY),
    "pieces": Analyser(EVERY, pieces=True),
}
PRIOR = {"cosine": 17.0, "name_cosine": 0.7, "precision": 5.5, "siblings": 1.8}
FAMILIAR = 0.25
"""A text with no known word is recognised only if known pieces are this share of its weight."""


class Arrivals(NamedTuple):
    """What the latest change set brought, for as long as its retrain runs."""

    first_row: int
    documents: Encoded
    names: Csr


@dataclass(frozen=True)
class WordSignal:
    name: ClassVar[str] = "words"
    version: ClassVar[int] = 1

    lexicon: Lexicon
    postings: int  # the most that the index keeps for a term; 0 for no index
    counts: Counts = counting.NO_COUNTS
    index: Patched = NO_INDEX
    names: Csr = Csr.empty(0)  # noqa: RUF009  # the vector of each category's name
    parents: np.ndarray = field(
        default_factory=lambda: np.empty(0, np.int32)
    )  # each category's first
    arrivals: Arrivals | None = None

    @property
    def features(self) -> Mapping[str, float]:
        return {name: PRIOR.get(name, 0.0) for name in evidence.FEATURES}

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        return True

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        if settings.method == "paper":
            return cls(Lexicon(Analyser(raw=True)), 0)
        terms = _suited_terms(inputs.texts) if settings.terms == "auto" else settings.terms
        return cls(Lexicon(ANALYSERS[terms]), POSTINGS)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            Lexicon.load(reader),
            reader.value("postings"),
            counting.load_counts(reader),
            reader.patched("index", NO_INDEX.base),
            reader.table("names", Csr.empty(0)),
            reader.array("parents", np.int32),
        )

    def save(self, writer: Writer) -> None:
        self.lexicon.save(writer)
        writer.value("postings", self.postings)
        counting.save_counts(self.counts, writer)
        writer.patched("index", self.index)
        writer.table("names", self.names)
        writer.array("parents", self.parents)

    def read(self, change: ChangeSet, workers: Workers) -> Self:
        texts, unlabelled = change.arrivals.texts, int((change.labels.lengths == 0).sum())
        extended = self.lexicon.extended(texts, unlabelled, change.wordings, workers)
        lexicon, documents, names = extended
        counts = counting.widened(self.counts, len(self.parents), len(lexicon.idf))
        arrivals = Arrivals(len(self.lexicon.tokens.places), documents, names)
        return replace(self, lexicon=lexicon, counts=counts, arrivals=arrivals)

    def learn(self, change: ChangeSet, workers: Workers) -> Self:
        assert self.arrivals
        width, redefined = len(change.categories), change.redefined
        names, departed = self.names.pad(width), self.lexicon.stored(change.departed)
        old_names, new_names = names.take(redefined), self.arrivals.names
        counts = counting.widened(self.counts, width, len(self.lexicon.idf))
        cells, each = Csr.empty(width, np.int32), partial(workers.map, stage="Counting terms")
        for step in (
            (departed, change.departed_labels, -1, False),
            (old_names, _named(old_names, redefined), -1, True),
            (new_names, _named(new_names, redefined), 1, True),
            (self.arrivals.documents.vectors, change.labels, 1, False),
        ):
            whole = cells is counts.changes or not len(counts.changes.columns)
            counts, changed = counting.recounted(counts, *step, each)
            cells = counts.changes if whole else counting.combined(cells, changed)
        postings = self.postings and max(
            self.postings, 2 * int(change.labels.lengths.max(initial=0))
        )
        return replace(
            self,
            lexicon=self.lexicon.without(
                change.departed, np.append(departed.columns, old_names.columns)
            ),
            postings=postings,
            counts=counts if len(self.parents) else counting.merged(counts),
            index=reindexed(self.index, counts, cells, postings, workers)
            if postings
            else self.index,
            names=names.with_rows(redefined, new_names),
            parents=change.categories.first_parents,
        )

    def without(self, documents: Csr, labels: Lists) -> Self:
        return replace(self, counts=counting.recounted(self.counts, documents, labels, -1)[0])

    def encode(self, inputs: Inputs) -> Csr:
        return self.lexicon.encode(inputs.texts).vectors

    def stored(self, rows: np.ndarray) -> Csr:
        if self.arrivals and len(rows) and rows.min() >= self.arrivals.first_row:
            return self.arrivals.documents.vectors.take(rows - self.arrivals.first_row)
        return self.lexicon.stored(rows)

    def recognises(self, documents: Csr) -> np.ndarray:
        rows, count = documents.entry_rows, documents.height
        known = self.counts.document_frequency[documents.columns] > 0
        words = np.bincount(
            rows, known & self.lexicon.vocabulary.are_words(documents.columns), count
        )
        return (words > 0) | (np.bincount(rows, known * documents.values**2, count) >= FAMILIAR)

    def propose(self, documents: Csr, labels: Lists, length: int) -> np.ndarray:
        return shortlist(documents, labels, self.index, self.counts, length)

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        found = np.zeros((*shortlist.shape, evidence.WIDTH), np.float32)
        pairs = pairs_by_category(shortlist, len(self.parents))
        evidence.gather_evidence(documents, pairs, self.counts, self.names.starts, found)
        evidence.add_context(documents, shortlist, self.counts, self.parents, found)
        return found

    def vectors(self, documents: Csr) -> tuple[Csr, int]:
        return documents, len(self.lexicon.idf)


def _suited_terms(texts: Sequence[str]) -> str:
    """Short texts have too few words, so they also get pairs and pieces."""
    sample = split([text[:2000] for text in texts[:: len(texts) // 1000 + 1]])
    lengths = np.diff(sample.starts)
    return "pieces" if not len(texts) or np.median(lengths) < SHORT_TEXT else "words"


def _named(names: Csr, categories: np.ndarray) -> Lists:
    """The label of each name that has a term."""
    return Lists.singles(categories).keep(names.lengths > 0)
