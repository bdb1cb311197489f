"""All of a model's signals, side by side."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import orjson

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import unite
from cosimdb.records import Inputs
from cosimdb.signals.signal import Encoding, Signal
from cosimdb.signals.words import WordSignal

Kind = TypeVar("Kind")


class Batch(NamedTuple):
    """Documents as a method sees them. A stored one has a key, and perhaps labels."""

    encodings: tuple[Encoding, ...]  # one for each signal
    labels: Lists
    keys: np.ndarray  # 0 for a document that is not stored
    fingerprints: np.ndarray  # of the text and the fields

    @property
    def words(self) -> Csr:
        return self.encodings[0]

    def take(self, rows: np.ndarray) -> "Batch":
        encodings = tuple(encoding.take(rows) for encoding in self.encodings)
        return Batch(encodings, self.labels.take(rows), self.keys[rows], self.fingerprints[rows])

    def as_new(self) -> "Batch":
        return self._replace(labels=Lists.empty(len(self.keys)), keys=np.zeros_like(self.keys))


@dataclass(frozen=True)
class Signals:
    words: WordSignal
    others: tuple[Signal, ...] = ()

    def __post_init__(self) -> None:
        """A signal that builds on the words has a field `words`, which is kept current here."""
        others: tuple[Any, ...] = self.others
        bound = (replace(it, words=self.words) if hasattr(it, "words") else it for it in others)
        object.__setattr__(self, "others", tuple(bound))

    def __iter__(self) -> Iterator[Signal]:
        return iter((self.words, *self.others))

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((it for it in self.others if isinstance(it, kind)), None)

    def map(self, step: Callable) -> "Signals":
        """The words take each step first."""
        ahead = replace(self, words=step(self.words))
        return replace(ahead, others=tuple(map(step, ahead.others)))

    @cached_property
    def features(self) -> dict[str, float]:
        """Prior weights by full name, such as "words.cosine", in the order of the evidence.

        A signal that outweighs the words scales all down. Their sum would be far too sure.
        """
        priors = {f"{it.name}.{name}": prior for it in self for name, prior in it.features.items()}
        scale = max(self.words.features.values()) / max(priors.values())
        return {name: scale * prior for name, prior in priors.items()}

    @cached_property
    def closeness(self) -> np.ndarray:
        """Where each signal's first feature stands."""
        return ragged.starts_of([len(signal.features) for signal in self])[:-1]

    def encode(self, inputs: Inputs) -> Batch:
        vectors, fingerprints = self.words.lexicon.encode(inputs.texts)
        encodings, count = (vectors, *(it.encode(inputs) for it in self.others)), len(fingerprints)
        marks = with_fields(fingerprints, inputs)
        return Batch(encodings, Lists.empty(count), np.zeros(count, np.int32), marks)

    def without(self, batch: Batch) -> "Signals":
        encodings = iter(batch.encodings)
        return self.map(lambda signal: signal.without(next(encodings), batch.labels))

    def recognises(self, batch: Batch) -> np.ndarray:
        return np.any([signal.recognises(it) for signal, it in self._with(batch)], axis=0)

    def propose(self, batch: Batch, length: int) -> np.ndarray:
        found = [signal.propose(it, batch.labels, length) for signal, it in self._with(batch)]
        return unite(np.hstack(found)) if self.others else found[0]

    def evidence(self, batch: Batch, shortlist: np.ndarray) -> np.ndarray:
        found = [signal.evidence(it, shortlist) for signal, it in self._with(batch)]
        return np.concatenate(found, axis=2) if self.others else found[0]

    def vectors(self, batch: Batch) -> tuple[Csr, int]:
        """The signals' columns alternate, so that each has room to grow."""
        if not self.others:
            return self.words.vectors(batch.words)
        found, stride = [signal.vectors(it) for signal, it in self._with(batch)], self.stride
        parts = [
            it[0]._replace(columns=it[0].columns * stride + n) for n, it in enumerate(found) if it
        ]
        return ragged.side_by_side(parts), stride * max(it[1] for it in found if it)

    @property
    def stride(self) -> int:
        """A term's column in `vectors` is so many times its number."""
        return 1 + len(self.others)

    def _with(self, batch: Batch) -> Iterator[tuple[Signal, Encoding]]:
        return zip(self, batch.encodings, strict=True)


def with_fields(fingerprints: np.ndarray, inputs: Inputs) -> np.ndarray:
    """A text with other fields is another document. The half that marks its words stays."""
    if inputs.fields is None:
        return fingerprints
    spelled = (sorted((name, _plain(value)) for name, value in it.items()) for it in inputs.fields)
    marks = [zlib.crc32(orjson.dumps(pairs)) if pairs else 0 for pairs in spelled]
    return fingerprints ^ np.array(marks, np.uint64)


def _plain(value: str | float) -> str:
    return value.casefold() if isinstance(value, str) else str(value).removesuffix(".0")
