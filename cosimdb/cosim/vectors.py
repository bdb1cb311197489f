"""The co-similarity vectors: SC for the whole store, in factored form.

Each term that was chosen has a vector, which is its row of a matrix E, and SC = E Eᵀ. A document's
vector is the sum of its terms', and each category has one of its own. `vector_training.py` learns
them, and `kernels/vectors.py` describes their form.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import dense, ragged
from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.dense import Vectors
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.vectors import WIDTH, as_vectors, cosines, embed, nearest
from cosimdb.store.segments import Reader, Writer

NEIGHBOURS = 10
WEAKEST_SIMILARITY = 0.3
"""SC keeps so many similarities for each word, if they are this strong. Those of unrelated words
scatter round 0 by about 0.1."""
LATE_TERM_POWER = 8
"""How steeply late terms lower a cosine. Were it not lowered, a word that a night has taught would
decide the answer under a quarter as often."""


@dataclass(frozen=True, eq=False)
class TermVectors:
    """E, in one byte a number."""

    places: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """Each term's row, or -1. A term that came after the full build lies past the end."""
    values: np.ndarray = field(default_factory=lambda: np.empty((0, WIDTH), np.int8))
    scales: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    """What each row's values are multiplied by."""

    @classmethod
    def of(cls, places: np.ndarray, vectors: np.ndarray) -> Self:
        values = dense.to_bytes(vectors)
        scales = np.abs(vectors).max(axis=1) / np.maximum(np.abs(values).max(axis=1), 1)
        return cls(places, values, scales)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        values = reader.array("values", np.int8).reshape(-1, WIDTH)
        return cls(reader.array("places", np.int32), values, reader.array("scales", np.float32))

    def save(self, writer: Writer) -> None:
        writer.array("places", self.places)
        writer.array("values", self.values.ravel())
        writer.array("scales", self.scales)

    @property
    def terms(self) -> np.ndarray:
        """The terms that have a vector, sorted."""
        return np.flatnonzero(self.places >= 0).astype(np.int32)

    @property
    def floats(self) -> np.ndarray:
        return self.values * self.scales[:, None]

    def having(self, terms: np.ndarray) -> np.ndarray:
        """Return those of the terms that have a vector."""
        terms = terms[terms < len(self.places)]
        return terms[self.places[terms] >= 0]

    def without(self, terms: np.ndarray) -> Self:
        """Return the vectors with no trace of those of some terms."""
        terms = self.having(terms)
        if not len(terms):
            return self
        places = self.places.copy()
        values = self.values.copy()
        scales = self.scales.copy()
        values[places[terms]] = 0
        scales[places[terms]] = 0
        places[terms] = -1
        return replace(self, places=places, values=values, scales=scales)

    def of_documents(self, documents: Csr) -> Vectors:
        """Return a vector for each tf-idf row. It is all 0 if none of its terms has one."""
        return as_vectors(embed(documents, self.places, self.values, self.scales))

    def of_terms(self, terms: np.ndarray) -> Vectors:
        """Return the vector of each term, as if it were a document by itself."""
        return self.of_documents(Lists.singles(terms).ones())

    def similarities(self, terms: np.ndarray, others: np.ndarray) -> Csr:
        """Return SC between two lists of terms. Each row is cut to itself and its neighbours."""
        places, found = nearest(
            self.of_terms(terms), self.of_terms(others), NEIGHBOURS + 1, ANYTHING
        )
        is_kept = found >= WEAKEST_SIMILARITY
        starts = ragged.starts_of(is_kept.sum(axis=1))
        return Csr(starts, places[is_kept], np.minimum(found[is_kept], 1))


@dataclass(frozen=True, eq=False)
class CosimVectors:
    """The vectors of the terms and of the categories. By default there are none."""

    terms: TermVectors = field(default_factory=TermVectors)
    category_values: np.ndarray = field(default_factory=lambda: np.empty((0, WIDTH), np.int8))
    """A row for each category, which is all 0 if it has no vector."""
    proposable: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """The categories that `propose` searches."""
    first_frequency: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    """How many training documents had each term at the full build, up to 255. Training only."""
    late_terms: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """The terms that were too rare for a vector at the full build, and that nights have taught."""

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            TermVectors.load(reader.part("terms")),
            reader.array("categories", np.int8).reshape(-1, WIDTH),
            reader.array("proposable", np.int32),
            reader.training.array("first_frequency", np.uint8),
            reader.array("late_terms", np.int32),
        )

    def save(self, writer: Writer) -> None:
        self.terms.save(writer.part("terms"))
        writer.array("categories", self.category_values.ravel())
        writer.array("proposable", self.proposable)
        writer.training.array("first_frequency", self.first_frequency)
        writer.array("late_terms", self.late_terms)

    def __bool__(self) -> bool:
        return bool(len(self.terms.values))

    @cached_property
    def categories(self) -> Vectors:
        return dense.one_each(self.category_values)

    def propose(self, documents: Csr, length: int, allowed: Allowed = ANYTHING) -> np.ndarray:
        """Return each document's nearest allowed categories, padded with -1."""
        places, _ = nearest(self.terms.of_documents(documents), self._proposable, length, allowed)
        return self._proposable_or_none[places]

    def cosines(self, documents: Csr, shortlist: np.ndarray) -> np.ndarray:
        """Return each document's cosine with each candidate, or 0 if either has no vector.

        A cosine knows nothing of the late terms, and would outvote them. So it is multiplied by
        (1 − their share of the document's squared weight) ^ LATE_TERM_POWER.
        """
        found = cosines(self.terms.of_documents(documents), self.categories, shortlist)
        if len(self.late_terms):
            squares = self._is_late.take(documents.columns, mode="clip") * documents.values**2
            shares = np.bincount(documents.entry_rows, squares, documents.height)
            found *= np.maximum(1 - shares[:, None], 0) ** LATE_TERM_POWER
        return found

    @cached_property
    def _is_late(self) -> np.ndarray:
        """Whether each term is late. The last entry stands for all higher numbers."""
        is_late = np.zeros(self.late_terms.max() + 2, bool)
        is_late[self.late_terms] = True
        return is_late

    @cached_property
    def _proposable(self) -> Vectors:
        return self.categories.take(self.proposable)._replace(numbers=self.proposable.copy())

    @cached_property
    def _proposable_or_none(self) -> np.ndarray:
        """The last is for a place of -1."""
        return np.append(self.proposable, np.int32(-1))
