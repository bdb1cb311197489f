"""Structured fields, such as a brand or a price, as evidence.

A value is read in every way that might count: whole, as its words, and as the ranges that hold it.
One way of reading one field is a *reading*, and gives terms that are counted as words are. Each
reading is trusted as far as its *association* with the labels has earned.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.counts import DOCUMENTS_SHIFT, Counts
from cosimdb.kernels.fields import FEATURES, RANGE, WHOLE, WORD, Readings, field_evidence
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists, Ragged
from cosimdb.kernels.shortlist import shortlist
from cosimdb.kernels.sparse import count_columns
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals import counts as counting
from cosimdb.signals.counts import NO_COUNTS, NO_INDEX, POSTINGS, Update
from cosimdb.signals.lexicon import load_vocabulary, save_vocabulary
from cosimdb.signals.signal import ChangeSet, Signal
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.vocabulary import NO_TERMS, GrowingVocabulary, Vocabulary
from cosimdb.workers import Workers

PRIOR = {"values": 0.1, "words": 0.1, "ranges": 0.1}
"""The log-odds for each unit of a feature, before the ranker has learnt any. Others start at 0."""
RANGES_PER_DOUBLING = (0.5, 1, 2, 8, 32, 128, 512)
"""The wide ranges suit prices, and the narrow ones years and codes whose first digits count."""
MOST_WORDS = 32
"""Of one value. A longer one is a text, and would only slow the counts."""

ASSOCIATION_PSEUDO_COUNT = 10
"""An association is measured as if so many more documents had shown none. More resists chance in
a small store, and trusts a good field later."""
STRONGEST_ASSOCIATION = 0.95
"""Below 1, so that a category that has never had a value can still be the answer."""
ASSOCIATION_TO_PROPOSE = 0.01
"""A term with less proposes no candidates and gets no weights, since it would add only noise."""
ASSOCIATION_TO_ANSWER = 0.1
"""A term with as much is enough to answer a text that has no known word."""
SQUARED_LENGTH = 0.5
"""In `vectors`, of a value that settles the label. The words have 1. More lets the cluster weights
lean on fields sooner."""

_WORD = re.compile(r"\w+")
_KIND_BITS = 2
_NO_DOCUMENTS = Patched.of(Csr.empty(0))


class _FieldTermsFields(NamedTuple):
    starts: np.ndarray
    hashes: np.ndarray  # uint64
    readings: np.ndarray  # uint64: a hash whose last two bits are WHOLE, WORD or RANGE
    shares: np.ndarray  # float32: a value's terms of one kind add up to 1


class FieldTerms(_FieldTermsFields, Ragged):
    """A row of terms for each document."""

    __slots__ = ()


@dataclass(frozen=True)
class FieldSignal(Signal):
    name: ClassVar[str] = "fields"

    terms: Vocabulary = NO_TERMS
    readings: Vocabulary = NO_TERMS
    term_readings: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    associations: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # by reading
    counts: Counts = NO_COUNTS
    index: Patched = NO_INDEX
    first_parents: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    labelled: int = 0  # documents
    # What only training needs:
    documents: Patched = _NO_DOCUMENTS
    text_frequency: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    """For each term: the stored documents that have it, labelled or not. At 0 it is forgotten."""

    @property
    def features(self) -> Mapping[str, float]:
        return {name: PRIOR.get(name, 0.0) for name in FEATURES}

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        return contents.with_fields > 0

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        return cls()

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            load_vocabulary(reader.part("terms")),
            load_vocabulary(reader.part("readings")),
            reader.array("reading_of", np.int32),
            reader.array("associations", np.float32),
            counting.load_counts(reader),
            reader.patched("index", NO_INDEX.base),
            reader.array("parents", np.int32),
            reader.value("labelled"),
            reader.training.patched("documents", _NO_DOCUMENTS.base),
            reader.training.array("holders", np.float32),
        )

    def save(self, writer: Writer) -> None:
        save_vocabulary(self.terms, writer.part("terms"))
        save_vocabulary(self.readings, writer.part("readings"))
        writer.array("reading_of", self.term_readings, narrow=True)
        writer.array("associations", self.associations)
        counting.save_counts(self.counts, writer)
        writer.patched("index", self.index)
        writer.array("parents", self.first_parents)
        writer.value("labelled", self.labelled)
        writer.training.patched("documents", self.documents, narrow=True)
        writer.training.array("holders", self.text_frequency.astype(np.int32), narrow=True)

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        found = find_terms(changes.inputs)
        terms = GrowingVocabulary(self.terms)
        readings = GrowingVocabulary(self.readings)
        arrived = Csr(found.starts, terms.add(found.hashes), found.shares)
        departed = self.documents.take(changes.departed_rows)
        term_readings = ragged.widen(self.term_readings, len(terms))
        term_readings[arrived.columns] = readings.add(found.readings)

        text_frequency = ragged.widen(self.text_frequency, len(terms))
        count_columns(arrived.columns, 1, text_frequency)
        count_columns(departed.columns, -1, text_frequency)
        forgotten = np.unique(departed.columns[text_frequency[departed.columns] == 0])

        updates = [
            Update(departed, changes.departed_labels, -1),
            Update(arrived, changes.labels, 1),
        ]
        counts = counting.widened(self.counts, len(changes.categories), len(terms))
        counts, changed_cells = counting.learn(counts, updates, workers)
        labelled = self.labelled + _labelled(changes.labels) - _labelled(changes.departed_labels)
        return replace(
            self,
            terms=terms.finished().without(forgotten),
            readings=readings.finished(),
            term_readings=term_readings,
            associations=_associations(counts, term_readings, len(readings), labelled),
            counts=counts,
            index=counting.reindexed(self.index, counts, changed_cells, POSTINGS, workers),
            first_parents=changes.categories.first_parents,
            labelled=labelled,
            documents=self.documents.append(arrived).clear(changes.departed_rows),
            text_frequency=text_frequency,
        )

    def without(self, documents: Csr, labels: Lists) -> Self:
        """The associations stay. Each is one number for the whole store, as an idf is."""
        counts = counting.updated(self.counts, Update(documents, labels, -1))
        return replace(self, counts=counts, labelled=self.labelled - _labelled(labels))

    def encode(self, inputs: Inputs, terms: Csr) -> Csr:
        found = find_terms(inputs)
        documents = Csr(found.starts, self.terms.numbers(found.hashes), found.shares)
        return documents.keep(documents.columns >= 0)

    def stored(self, rows: np.ndarray, terms: Csr) -> Csr:
        return self.documents.take(rows)

    def has_learnt(self, name: str) -> bool:
        """Return whether a stored document has had a field of this name."""
        # Only hashes are kept, and they differ for a text and for a number.
        probes = find_terms(Inputs(["", ""], [{name: "text"}, {name: 0}]))
        return bool(np.any(self.readings.numbers(probes.readings) >= 0))

    def recognises(self, documents: Csr) -> np.ndarray:
        return self._associated(documents, ASSOCIATION_TO_ANSWER).lengths > 0

    def propose(self, documents: Csr, labels: Lists, length: int, allowed: Allowed) -> np.ndarray:
        associated = self._associated(documents, ASSOCIATION_TO_PROPOSE)
        return shortlist(associated, labels, self.index, self.counts, length // 2, allowed)

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        numbers = self.term_readings[documents.columns]
        kinds = (self.readings.hashes[numbers] % np.uint64(1 << _KIND_BITS)).astype(np.int32)
        readings = Readings(kinds, self.associations[numbers])
        return field_evidence(
            documents, readings, shortlist, self.counts, self.first_parents, float(self.labelled)
        )

    def vectors(self, documents: Csr) -> tuple[Csr, int]:
        """A term's squared value grows with its association, and a row's add up to 1 at most."""
        associated = self._associated(documents, ASSOCIATION_TO_PROPOSE)
        rows = associated.entry_rows
        squares = SQUARED_LENGTH * associated.values
        squares /= np.maximum(np.bincount(rows, squares), 1)[rows]
        return associated._replace(values=np.sqrt(squares)), len(self.term_readings)

    def _associated(self, documents: Csr, least: float) -> Csr:
        """Return the known terms with at least this association, weighted by it."""
        is_known = self.counts.document_frequency[documents.columns] > 0
        strengths = self.associations[self.term_readings[documents.columns]] * is_known
        weighted = documents._replace(values=documents.values * strengths)
        return weighted.keep(strengths >= least)


def find_terms(inputs: Inputs) -> FieldTerms:
    """Return the terms of each document's fields. Each distinct value is read once."""
    numbers: dict[tuple[str, str | float], int] = {}  # of each pair of a name and a value
    rows = [
        [numbers.setdefault(pair, len(numbers)) for pair in sorted(fields.items())]
        for fields in inputs.fields or [{}] * len(inputs.texts)
    ]
    pair_terms = [list(_terms(name, value)) for name, value in numbers]
    flat = [term for terms in pair_terms for term in terms]
    by_pair = FieldTerms(
        ragged.starts_of([len(terms) for terms in pair_terms]),
        np.array([hash for hash, _, _ in flat], np.uint64),
        np.array([reading for _, reading, _ in flat], np.uint64),
        np.array([share for _, _, share in flat], np.float32),
    )
    pairs = Lists.of(rows)
    found = by_pair.take(pairs.items)
    return found._replace(starts=found.starts[pairs.starts])  # joins each document's rows


def _terms(name: str, value: str | float) -> Iterator[tuple[int, int, float]]:
    """Yield the hash, the reading and the share of each term of one field's value."""
    for kind, parts in _parts(value).items():
        for scale, part in parts:
            reading = _hash(f"{scale} {name.strip().casefold()}") << _KIND_BITS | kind
            yield _hash(f"{reading} {part}") << _KIND_BITS, reading, 1 / len(parts)


def _parts(value: str | float) -> dict[int, list[tuple[float, str]]]:
    """Return a value's parts of each kind, with the scale of each range.

    >>> _parts("Dr. Oetker")
    {0: [(0, 'dr oetker')], 1: [(0, 'dr'), (0, 'oetker')]}
    >>> _parts(140.0) == _parts(140), _parts(140)[RANGE][:2]
    (True, [(0.5, '+3'), (1, '+7')])
    """
    if isinstance(value, str):
        words = _WORD.findall(value.casefold())
        distinct = list(dict.fromkeys(words))[:MOST_WORDS]
        return {WHOLE: [(0, " ".join(words) or value)], WORD: [(0, word) for word in distinct]}
    parts = {WHOLE: [(0.0, str(value or 0).removesuffix(".0"))]}
    if 0 < abs(value) < math.inf:
        sign = "+" if value > 0 else "-"
        doublings = math.log2(abs(value))
        parts[RANGE] = [
            (scale, f"{sign}{math.floor(doublings * scale)}") for scale in RANGES_PER_DOUBLING
        ]
    return parts


def _hash(text: str) -> int:
    """Return a hash that leaves room for the bits of a kind."""
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> _KIND_BITS


def _associations(
    counts: Counts, term_readings: np.ndarray, readings: int, labelled: int
) -> np.ndarray:
    """Return each reading's association with the labels: 0 for noise and ids, near 1 at best.

    It is an agreement beyond chance, as Cohen's kappa is. Each document is compared with a random
    other one that has the same term:

        (P(they share a label) − chance) / (1 − chance),    chance = Σ P(category)²

    With several labels a document, Σ P(category) takes the place of the 1.
    """
    cells = counting.merged(counts).base
    alike = (cells.values >> DOCUMENTS_SHIFT).astype(float)
    others = counts.document_frequency - 1
    agreements = alike * (alike - 1) / np.maximum(others[cells.columns], 1)
    agreeing = np.bincount(term_readings[cells.columns], agreements, readings)
    compared = np.bincount(term_readings, counts.document_frequency * (others > 0), readings)
    shares = counts.sizes / max(labelled, 1)
    chance = shares @ shares
    room = max(shares @ (1 - shares), 1e-6)
    kappas = (agreeing - chance * compared) / (room * (compared + ASSOCIATION_PSEUDO_COUNT))
    return kappas.clip(0, STRONGEST_ASSOCIATION).astype(np.float32)


def _labelled(labels: Lists) -> int:
    return int(np.count_nonzero(labels.lengths))
