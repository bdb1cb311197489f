"""What the model asks of a source of evidence, and the changes that it learns from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

Encoding = Any
"""A signal's own form of some documents: any ragged table, with a row for each."""


class Origin(IntEnum):
    """How a document came by its labels. The numbers are saved with the model."""

    FAIR = 0  # from a person, and nobody picked it for being hard; only these measure a model
    PICKED = 1  # from a person, who was asked because the model did badly on it
    HARD_BATCH = 2  # from a person, in a batch on which the model did far too badly for chance
    COPIED = 3  # from a decision on another copy of its text
    MACHINE = 4
    ECHO = 5  # from a machine, and only a repeat of the model's own answer; it arrives without it


class ChangeSet(NamedTuple):
    """All that a retrain has to learn. In a full build, everything in the store arrives.

    A document that was changed departs, and its new version arrives. The arrivals are sorted by
    their first label and then by their id hash, so the unlabelled ones come first.
    """

    # The documents that arrive:
    inputs: Inputs
    labels: Lists  # sorted category numbers; an unlabelled document has none
    origins: np.ndarray
    is_rejected: np.ndarray  # it has no label because a person found that none fits
    keys: np.ndarray  # in the database
    id_hashes: np.ndarray
    rows: np.ndarray  # in the model: the next free ones, since a row is never used again
    # The learnt documents that depart:
    departed_rows: np.ndarray
    departed_labels: Lists
    # All the documents, learnt or not, that were labelled before their text's practice changed:
    outdated_keys: np.ndarray
    # The categories:
    categories: Categories  # all of them, as they are now
    redefined: np.ndarray  # those that are new, renamed, moved or retired
    category_texts: list[str]  # the text that now stands for each of those, or ""

    @property
    def labelled_rows(self) -> np.ndarray:
        """The rows of the arrivals that have labels."""
        return self.rows[self.labels.lengths > 0]

    @property
    def unlabelled_rows(self) -> np.ndarray:
        """The rows of the arrivals that have no label, though one may fit."""
        return self.rows[(self.labels.lengths == 0) & ~self.is_rejected]

    @property
    def is_second_hand(self) -> np.ndarray:
        """Whether each arrival's labels are other than a person's word on that very document."""
        return np.isin(self.origins, (Origin.COPIED, Origin.MACHINE, Origin.ECHO))

    @property
    def touched(self) -> np.ndarray:
        """The categories that are redefined, or that gain or lose a document."""
        mentions = np.concatenate([self.redefined, self.labels.items, self.departed_labels.items])
        return np.flatnonzero(np.bincount(mentions, minlength=1))


class Signal(ABC):
    """A source of evidence. It proposes candidates, and gives features of each for the ranker.

    A signal is never changed in place: `learn` and `without` return a new one.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1  # of what it saves; a model with another is built again

    @property
    @abstractmethod
    def features(self) -> Mapping[str, float]:
        """The name of each feature, with its weight in a ranker that has seen no document.

        A signal that learns from documents has a "closeness", which is the same for all candidates:
        how near the document is to what it has learnt, from 0 to 1. Probabilities depend on it.
        """

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        """Return whether a store with these settings and contents has this signal."""
        return True

    @classmethod
    @abstractmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        """Return an empty signal for a full build of these documents.

        It may take over from the `earlier` model's signal what is costly to make again.
        """

    @classmethod
    @abstractmethod
    def load(cls, reader: Reader) -> Self: ...

    @abstractmethod
    def save(self, writer: Writer) -> None: ...

    @abstractmethod
    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        """Encode and keep the arrivals, add them to the evidence, and take out what departs."""

    @abstractmethod
    def without(self, documents: Encoding, labels: Lists) -> Self:
        """Return the signal as if these learnt documents had never come. It is not saved."""

    @abstractmethod
    def encode(self, inputs: Inputs, terms: Csr) -> Encoding:
        """Encode new documents. `terms` are their tf-idf vectors, which all signals share."""

    @abstractmethod
    def stored(self, rows: np.ndarray, terms: Csr) -> Encoding:
        """Return the encoding of learnt documents. `terms` are their tf-idf vectors."""

    @abstractmethod
    def evidence(self, documents: Encoding, shortlist: np.ndarray) -> np.ndarray:
        """Return documents × candidates × features, in float32."""

    def propose(
        self, documents: Encoding, labels: Lists, length: int, allowed: Allowed
    ) -> np.ndarray:
        """Return at most so many allowed candidates for each document, in int32, padded with -1.

        Documents that were left out come with their labels, in case an index still has them.
        """
        return np.empty((documents.height, 0), np.int32)

    def recognises(self, documents: Encoding) -> np.ndarray:
        """Return whether this signal alone has enough to go on, for each document."""
        return np.zeros(documents.height, bool)

    def vectors(self, documents: Encoding) -> tuple[Csr, int] | None:
        """Return rows of length at most 1 for the cluster weights to learn from, and the width."""
        return None

    def with_words(self, words: Any) -> Self:
        """Take the present `WordSignal`, if this one builds on it. It comes before every step."""
        return self
