"""What the model asks of a source of evidence."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

Encoding = Any
"""A signal's own form of some documents: any ragged table, with a row for each."""


class ChangeSet(NamedTuple):
    """All that a night looks at. A full build is the same, for signals that know nothing yet.

    Stored documents are known by their rows, which are given out in order and never reused.
    """

    arrivals: Inputs
    arrived: np.ndarray  # their rows
    labels: Lists  # theirs; an unlabelled document has none
    departed: np.ndarray  # rows
    departed_labels: Lists
    categories: Categories  # as they are now
    redefined: np.ndarray  # the categories that are new, renamed, moved or retired
    wordings: list[str]  # the text that now stands for each of those, or ""

    @property
    def touched(self) -> np.ndarray:
        labels = self.redefined, self.labels.items, self.departed_labels.items
        return np.flatnonzero(np.bincount(np.concatenate(labels), minlength=1))


class Signal(Protocol):
    """A signal is never changed in place: each step of a retrain gives a new one.

    One that builds on the words is a dataclass with a field `words`. It is handed the words'
    signal as that is after the same step.
    """

    name: ClassVar[str]
    version: ClassVar[int]  # of what it saves; a model with another is built again

    @property
    def features(self) -> Mapping[str, float]:
        """The name of each feature, with its weight in a ranker that has seen no document.

        The first is the same for all candidates: how close the document is to what the signal
        has learnt, from 0 to 1. Probabilities depend on it.
        """

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        """Whether a store has this signal."""

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        """An empty signal for a full build of these documents, in the place of an earlier one."""

    @classmethod
    def load(cls, reader: Reader) -> Self: ...

    def save(self, writer: Writer) -> None: ...

    def read(self, change: ChangeSet, workers: Workers) -> Self:
        """Encode and keep what arrives. Its evidence stays as it was."""

    def learn(self, change: ChangeSet, workers: Workers) -> Self:
        """Add what was read to the evidence, and take out what departed."""

    def without(self, documents: Encoding, labels: Lists) -> Self:
        """As if some learnt documents had never come. Only its evidence is asked for."""

    def encode(self, inputs: Inputs) -> Encoding:
        """Documents that are not stored."""

    def stored(self, rows: np.ndarray) -> Encoding: ...

    def recognises(self, documents: Encoding) -> np.ndarray:
        """For each document, whether there is anything to go on."""

    def propose(self, documents: Encoding, labels: Lists, length: int) -> np.ndarray:
        """At most so many candidates for each document, in int32, padded with -1.

        Documents that were left out come with their labels, in case an index still has them.
        """

    def evidence(self, documents: Encoding, shortlist: np.ndarray) -> np.ndarray:
        """documents × candidates × features, in float32."""

    def vectors(self, documents: Encoding) -> tuple[Csr, int] | None:
        """What each category's weights are fitted to, at a length of at most 1, and its width."""
