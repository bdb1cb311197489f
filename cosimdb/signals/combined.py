"""All of a model's signals, side by side, and the batches of documents that they encode."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np
import orjson

from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import unite
from cosimdb.records import Fields, Inputs
from cosimdb.signals.signal import ChangeSet, Encoding, Signal
from cosimdb.signals.words import WordSignal
from cosimdb.workers import Workers

Kind = TypeVar("Kind")


class Batch(NamedTuple):
    """Some documents as a method sees them. A learnt one has a key, and perhaps labels."""

    encodings: tuple[Encoding, ...]  # one for each signal
    labels: Lists
    keys: np.ndarray  # 0 for a document that is not stored
    fingerprints: np.ndarray  # equal for documents with the same text and fields

    @property
    def size(self) -> int:
        return len(self.keys)

    @property
    def terms(self) -> Csr:
        """The tf-idf vectors, which are the encoding of the first signal."""
        return self.encodings[0]

    def take(self, rows: np.ndarray) -> "Batch":
        encodings = tuple(encoding.take(rows) for encoding in self.encodings)
        return Batch(encodings, self.labels.take(rows), self.keys[rows], self.fingerprints[rows])

    def as_new(self) -> "Batch":
        """Return the same documents as if they were not stored."""
        return self._replace(labels=Lists.empty(self.size), keys=np.zeros_like(self.keys))


@dataclass(frozen=True)
class Signals:
    """The words, which every model has, and the optional signals. Each method asks them all."""

    words: WordSignal
    others: tuple[Signal, ...] = ()

    @classmethod
    def of(cls, words: WordSignal, others: Iterable[Signal]) -> Self:
        return cls(words, tuple(signal.with_words(words) for signal in others))

    def __iter__(self) -> Iterator[Signal]:
        return iter((self.words, *self.others))

    def find(self, kind: type[Kind]) -> Kind | None:
        """Return the optional signal of this class, if the model has it."""
        return next((signal for signal in self.others if isinstance(signal, kind)), None)

    @cached_property
    def features(self) -> dict[str, float]:
        """The prior weights by full name, such as "words.cosine", in the order of the evidence.

        A signal that outweighs the words scales them all down. Their sum would be far too sure.
        """
        priors = {
            f"{signal.name}.{name}": prior
            for signal in self
            for name, prior in signal.features.items()
        }
        scale = max(self.words.features.values()) / max(priors.values())
        return {name: scale * prior for name, prior in priors.items()}

    @cached_property
    def closeness_features(self) -> np.ndarray:
        """The places of the signals' closenesses among all the features."""
        return np.flatnonzero([name.endswith(".closeness") for name in self.features])

    def learn(self, changes: ChangeSet, workers: Workers) -> "Signals":
        words = self.words.learn(changes, workers)
        others = [signal.with_words(words).learn(changes, workers) for signal in self.others]
        return Signals(words, tuple(others))

    def without(self, batch: Batch) -> "Signals":
        words = self.words.without(batch.terms, batch.labels)
        others = [
            signal.with_words(words).without(encoding, batch.labels)
            for signal, encoding in zip(self.others, batch.encodings[1:], strict=True)
        ]
        return Signals(words, tuple(others))

    def encode(self, inputs: Inputs) -> Batch:
        terms, text_fingerprints = self.words.lexicon.encode(inputs.texts)
        encodings = tuple(signal.encode(inputs, terms) for signal in self)
        keys = np.zeros(terms.height, np.int32)
        fingerprints = fingerprints_with_fields(text_fingerprints, inputs)
        return Batch(encodings, Lists.empty(terms.height), keys, fingerprints)

    def stored(self, rows: np.ndarray) -> tuple[Encoding, ...]:
        terms = self.words.lexicon.stored(rows)
        return tuple(signal.stored(rows, terms) for signal in self)

    def recognises(self, batch: Batch) -> np.ndarray:
        verdicts = [signal.recognises(encoding) for signal, encoding in self._paired(batch)]
        return np.any(verdicts, axis=0)

    def propose(self, batch: Batch, length: int, allowed: Allowed = ANYTHING) -> np.ndarray:
        """Return each document's shortlist: the candidates of every signal, without repeats."""
        proposals = [
            signal.propose(encoding, batch.labels, length, allowed)
            for signal, encoding in self._paired(batch)
        ]
        return unite(np.hstack(proposals)) if self.others else proposals[0]

    def evidence(self, batch: Batch, shortlist: np.ndarray) -> np.ndarray:
        parts = [signal.evidence(encoding, shortlist) for signal, encoding in self._paired(batch)]
        return np.concatenate(parts, axis=2) if self.others else parts[0]

    def vectors(self, batch: Batch) -> tuple[Csr, int]:
        """Return all the signals' vectors in one matrix, and its width.

        Their columns alternate, so that each signal can gain some without moving the others'.
        """
        if not self.others:
            return self.words.vectors(batch.terms)
        parts = []
        widest = 0
        for number, (signal, encoding) in enumerate(self._paired(batch)):
            if found := signal.vectors(encoding):
                vectors, width = found
                parts.append(vectors._replace(columns=vectors.columns * self._count + number))
                widest = max(widest, width)
        return ragged.side_by_side(parts), self._count * widest

    @property
    def _count(self) -> int:
        return 1 + len(self.others)

    def _paired(self, batch: Batch) -> Iterator[tuple[Signal, Encoding]]:
        return zip(self, batch.encodings, strict=True)


def fingerprints_with_fields(fingerprints: np.ndarray, inputs: Inputs) -> np.ndarray:
    """Mix each document's fields into the low half of its text's fingerprint.

    A text with other fields is then another document. The high half still marks its words alone.
    """
    if inputs.fields is None:
        return fingerprints
    return fingerprints ^ np.array([_checksum(fields) for fields in inputs.fields], np.uint64)


def _checksum(fields: Fields) -> int:
    if not fields:
        return 0
    pairs = sorted((name, _as_text(value)) for name, value in fields.items())
    return zlib.crc32(orjson.dumps(pairs))


def _as_text(value: str | float) -> str:
    return value.casefold() if isinstance(value, str) else str(value).removesuffix(".0")
