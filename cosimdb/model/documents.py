"""The learnt documents, by row, and the part that each plays in training."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.versions import Versions

GONE, UNLABELLED, FITTED, CHOSEN, MEASURED, WITHHELD = range(6)
"""Roles. A CHOSEN document is fitted to, but came because the model did badly on it, and so is no
fair test. A MEASURED one is held out, and a WITHHELD one is held out as a copy of one of those."""


@dataclass(frozen=True, eq=False)
class Documents:
    keys: np.ndarray
    labels: Lists
    roles: np.ndarray  # uint8
    fingerprints: np.ndarray
    by_fingerprint: np.ndarray  # the rows of the labelled ones, in order of their fingerprints
    plausibility: np.ndarray  # float16: the probability of its likeliest label, with it left out
    draws: np.ndarray  # only training needs them

    @classmethod
    def load(cls, reader: Reader) -> Self:
        return cls(
            reader.array("keys", np.int32),
            reader.table("labels", Lists.empty(0)),
            reader.array("roles", np.uint8),
            reader.array("fingerprints", np.uint64),
            reader.array("by_fingerprint", np.int32),
            reader.array("plausibility", np.float16),
            reader.training.array("draws", np.float64),
        )

    def save(self, writer: Writer) -> None:
        writer.array("keys", self.keys)
        writer.table("labels", self.labels)
        writer.array("roles", self.roles)
        writer.array("fingerprints", self.fingerprints)
        writer.array("by_fingerprint", self.by_fingerprint)
        writer.array("plausibility", self.plausibility)
        writer.training.array("draws", self.draws)

    def __len__(self) -> int:
        return len(self.keys)

    def updated(
        self, departed: np.ndarray, arrivals: Versions, fingerprints: np.ndarray
    ) -> "Documents":
        """The arrivals take the next rows, and are fitted to unless they get other roles."""
        labelled = arrivals.labels.lengths > 0
        roles = np.append(self.roles, np.where(labelled, FITTED, UNLABELLED).astype(np.uint8))
        marks = np.append(self.fingerprints, fingerprints)
        roles[departed], marks[departed] = GONE, 0
        kept = self.by_fingerprint[roles[self.by_fingerprint] != GONE]
        new = len(self) + np.flatnonzero(labelled)
        new = new[np.argsort(marks[new], kind="stable")]
        order = np.insert(kept, marks[kept].searchsorted(marks[new]), new)
        return Documents(
            np.append(self.keys, arrivals.keys),
            ragged.stack([self.labels, arrivals.labels]),
            roles,
            marks,
            order,
            np.append(self.plausibility, np.full(len(labelled), 0.5, np.float16)),
            np.append(self.draws, arrivals.draws),
        )

    def with_roles(self, rows: np.ndarray, role: int | np.ndarray) -> Self:
        roles = self.roles.copy()
        roles[rows] = role
        return replace(self, roles=roles)

    def judged(self, rows: np.ndarray, label_probabilities: np.ndarray) -> Self:
        plausibility = self.plausibility.copy()
        plausibility[rows] = label_probabilities
        return replace(self, plausibility=plausibility)

    def rows(self, *roles: int) -> np.ndarray:
        wanted = np.zeros(WITHHELD + 1, bool)
        wanted[list(roles)] = True
        return np.flatnonzero(wanted[self.roles])

    @cached_property
    def held_out(self) -> np.ndarray:
        """A mask."""
        return self.roles >= MEASURED

    @cached_property
    def sorted_fingerprints(self) -> np.ndarray:
        return self.fingerprints[self.by_fingerprint]

    @property
    def labelled(self) -> int:
        return len(self.by_fingerprint)

    @cached_property
    def label_counts(self) -> np.ndarray:
        """How many labelled documents have 0, 1, 2... labels."""
        return np.bincount(self.labels.lengths[self.roles >= FITTED], minlength=1)

    def members(self, categories: np.ndarray, width: int) -> Lists:
        """The rows of each category's documents."""
        wanted, labels = np.zeros(width, bool), self.labels
        wanted[categories] = True
        live = np.repeat(self.roles != GONE, labels.lengths)
        return labels.keep(wanted[labels.items] & live).invert(width).take(categories)


_NONE = np.empty(0, np.int32)
NO_DOCUMENTS = Documents(
    _NONE,
    Lists.empty(0),
    np.empty(0, np.uint8),
    np.empty(0, np.uint64),
    _NONE,
    np.empty(0, np.float16),
    np.empty(0),
)
