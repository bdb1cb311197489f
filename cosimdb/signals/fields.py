"""Count the terms of each category's fields, and trust each reading as far as it has earned."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import DOCUMENTS_SHIFT, Counts
from cosimdb.kernels.fields import FEATURES, RANGE, WHOLE, WORD, Readings, field_evidence
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists, Ragged
from cosimdb.kernels.shortlist import shortlist
from cosimdb.kernels.sparse import count_columns
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals import counts as counting
from cosimdb.signals.counts import NO_INDEX, POSTINGS, reindexed
from cosimdb.signals.lexicon import load_vocabulary, save_vocabulary
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.segments import Reader, Writer
from cosimdb.text.vocabulary import NO_TERMS, GrowingVocabulary, Vocabulary
from cosimdb.workers import Workers

PRIOR = {"values": 0.1, "words": 0.1, "ranges": 0.1}
SQUARED_LENGTH = 0.5
"""In `vectors`, of a value that settles the label."""
DOUBT, STRONGEST = 10, 0.95
"""An association is measured as if so many more documents had shown none, and has a ceiling."""
FAINT, TELLING = 0.01, 0.1
"""From these associations a term proposes candidates, and is enough without a known word."""
_NO_DOCUMENTS = Patched.of(Csr.empty(0))
_no_numbers, _no_floats = partial(np.empty, 0, np.int32), partial(np.empty, 0, np.float32)


@dataclass(frozen=True)
class FieldSignal:
    name: ClassVar[str] = "fields"
    version: ClassVar[int] = 1

    terms: Vocabulary = NO_TERMS
    readings: Vocabulary = NO_TERMS
    reading_of: np.ndarray = field(default_factory=_no_numbers)  # each term
    associations: np.ndarray = field(default_factory=_no_floats)  # of each reading with the labels
    counts: Counts = counting.NO_COUNTS
    index: Patched = NO_INDEX
    parents: np.ndarray = field(default_factory=_no_numbers)
    labelled: int = 0
    # What only training needs:
    documents: Patched = _NO_DOCUMENTS
    holders: np.ndarray = field(default_factory=_no_floats)  # the documents that have each term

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
        writer.array("reading_of", self.reading_of, narrow=True)
        writer.array("associations", self.associations)
        counting.save_counts(self.counts, writer)
        writer.patched("index", self.index)
        writer.array("parents", self.parents)
        writer.value("labelled", self.labelled)
        writer.training.patched("documents", self.documents, narrow=True)
        writer.training.array("holders", self.holders.astype(np.int32), narrow=True)

    def read(self, change: ChangeSet, workers: Workers) -> Self:
        found = find_terms(change.arrivals)
        terms, readings = GrowingVocabulary(self.terms), GrowingVocabulary(self.readings)
        arrivals = Csr(found.starts, terms.add(found.hashes), found.shares)
        reading_of, holders = (
            ragged.widen(it, len(terms)) for it in (self.reading_of, self.holders)
        )
        reading_of[arrivals.columns] = readings.add(found.readings)
        count_columns(arrivals.columns, 1, holders)
        return replace(
            self,
            terms=terms.finished(),
            readings=readings.finished(),
            reading_of=reading_of,
            associations=ragged.widen(self.associations, len(readings)),
            counts=counting.widened(self.counts, len(self.parents), len(terms)),
            documents=self.documents.append(arrivals),
            holders=holders,
        )

    def learn(self, change: ChangeSet, workers: Workers) -> Self:
        departed, arrived = self.stored(change.departed), self.stored(change.arrived)
        counts = counting.widened(self.counts, len(change.categories), len(self.holders))
        counts, lost = counting.recounted(counts, departed, change.departed_labels, -1)
        counts, gained = counting.recounted(counts, arrived, change.labels, 1)
        labelled = self.labelled + _labelled(change.labels) - _labelled(change.departed_labels)
        holders = self.holders.copy()
        count_columns(departed.columns, -1, holders)
        return replace(
            self,
            terms=self.terms.without(np.unique(departed.columns[holders[departed.columns] == 0])),
            associations=associations(counts, self.reading_of, len(self.associations), labelled),
            counts=counts if len(self.parents) else counting.merged(counts),
            index=reindexed(self.index, counts, counting.combined(lost, gained), POSTINGS, workers),
            parents=change.categories.first_parents,
            labelled=labelled,
            documents=self.documents.clear(change.departed),
            holders=holders,
        )

    def without(self, documents: Csr, labels: Lists) -> Self:
        counts = counting.recounted(self.counts, documents, labels, -1)[0]
        return replace(self, counts=counts, labelled=self.labelled - _labelled(labels))

    def encode(self, inputs: Inputs) -> Csr:
        found = find_terms(inputs)
        terms = Csr(found.starts, self.terms.numbers(found.hashes), found.shares)
        return terms.keep(terms.columns >= 0)

    def stored(self, rows: np.ndarray) -> Csr:
        return self.documents.take(rows)

    def recognises(self, documents: Csr) -> np.ndarray:
        return self._telling(documents, TELLING).lengths > 0

    def propose(self, documents: Csr, labels: Lists, length: int) -> np.ndarray:
        telling = self._telling(documents, FAINT)
        return shortlist(telling, labels, self.index, self.counts, length // 2)

    def evidence(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        readings = self.reading_of[documents.columns]
        kinds = (self.readings.hashes[readings] & np.uint64(3)).astype(np.int32)
        entries = Readings(kinds, self.associations[readings])
        return field_evidence(
            documents, entries, shortlist, self.counts, self.parents, float(self.labelled)
        )

    def vectors(self, documents: Csr) -> tuple[Csr, int]:
        """A reading that tells nothing has no length, so no weight can be fitted to it."""
        telling = self._telling(documents, FAINT)
        rows, squares = telling.entry_rows, SQUARED_LENGTH * telling.values
        squares /= np.maximum(np.bincount(rows, squares), 1)[rows]
        return telling._replace(values=np.sqrt(squares)), len(self.reading_of)

    def _telling(self, documents: Csr, least: float) -> Csr:
        """The known terms with at least some association, weighted by it."""
        terms = documents.columns
        strengths = self.associations[self.reading_of[terms]] * (
            self.counts.document_frequency[terms] > 0
        )
        weighted = documents._replace(values=documents.values * strengths)
        return weighted.keep(strengths >= least)


def associations(counts: Counts, reading_of: np.ndarray, count: int, labelled: int) -> np.ndarray:
    """For each reading: how much likelier than by chance two holders of a term share a label.

    It is 0 for noise and for ids, and near 1 if a term settles the label.
    """
    cells, shares = counting.merged(counts).base, counts.sizes / max(labelled, 1)
    alike, others = (cells.values >> DOCUMENTS_SHIFT).astype(float), counts.document_frequency - 1
    pairs = alike * (alike - 1) / np.maximum(others[cells.columns], 1)
    agreeing = np.bincount(reading_of[cells.columns], pairs, count)
    compared = np.bincount(reading_of, counts.document_frequency * (others > 0), count)
    chance, room = shares @ shares, max(shares @ (1 - shares), 1e-6)
    found = (agreeing - chance * compared) / (room * (compared + DOUBT))
    return found.clip(0, STRONGEST).astype(np.float32)


def _labelled(labels: Lists) -> int:
    return int(np.count_nonzero(labels.lengths))


RANGES_PER_DOUBLING = (0.5, 1, 2, 8, 32, 128, 512)
"""The wide ranges suit prices, and the narrow ones years and codes whose first digits count."""
MOST_WORDS = 32
_WORD = re.compile(r"\w+")


class _FieldTermsFields(NamedTuple):
    starts: np.ndarray
    hashes: np.ndarray  # uint64
    readings: np.ndarray  # uint64: a hash whose last two bits are WHOLE, WORD or RANGE
    shares: np.ndarray  # float32: a value's terms of one kind add up to 1


class FieldTerms(_FieldTermsFields, Ragged):
    """A row for each document."""

    __slots__ = ()


def find_terms(inputs: Inputs) -> FieldTerms:
    """Each distinct value is read once."""
    places: dict[tuple[str, str | float], int] = {}
    fields = inputs.fields or [{}] * len(inputs.texts)
    values = Lists.of(
        [[places.setdefault(pair, len(places)) for pair in sorted(it.items())] for it in fields]
    )
    rows = [list(_terms(*pair)) for pair in places]
    flat = [term for row in rows for term in row]
    columns = (np.array([it[n] for it in flat], kind) for n, kind in enumerate(("u8", "u8", "f4")))
    distinct = FieldTerms(ragged.starts_of([len(row) for row in rows]), *columns)
    found = distinct.take(values.items)
    return found._replace(starts=found.starts[values.starts])


def _terms(name: str, value: str | float) -> Iterator[tuple[int, int, float]]:
    for kind, parts in _parts(value).items():
        for scale, part in parts:
            reading = _hash(f"{scale} {name.strip().casefold()}") << 2 | kind
            yield _hash(f"{reading} {part}") << 2, reading, 1 / len(parts)


def _parts(value: str | float) -> dict[int, list[tuple[float, str]]]:
    """
    >>> _parts("Dr. Oetker")
    {0: [(0, 'dr oetker')], 1: [(0, 'dr'), (0, 'oetker')]}
    >>> _parts(140.0) == _parts(140), _parts(140)[RANGE][:2]
    (True, [(0.5, '+3'), (1, '+7')])
    """
    if isinstance(value, str):
        words = _WORD.findall(value.casefold())
        distinct = list(dict.fromkeys(words))[:MOST_WORDS]
        return {WHOLE: [(0, " ".join(words) or value)], WORD: [(0, it) for it in distinct]}
    whole = {WHOLE: [(0.0, str(value or 0).removesuffix(".0"))]}
    if not 0 < abs(value) < math.inf:
        return whole
    sign, size = "+" if value > 0 else "-", math.log2(abs(value))
    return whole | {RANGE: [(it, f"{sign}{math.floor(size * it)}") for it in RANGES_PER_DOUBLING]}


def _hash(text: str) -> int:
    """Of 62 bits."""
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 2
