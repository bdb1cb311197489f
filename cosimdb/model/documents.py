"""The learnt documents, by row, and the part that each plays in training."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.signals.signal import ChangeSet, Origin
from cosimdb.store.segments import Reader, Writer

UNJUDGED_PROBABILITY = 0.5
"""That of a document's label, until a method has given its verdict."""


class Role(IntEnum):
    """What a document is used for. The numbers are saved with the model."""

    DEPARTED = 0  # deleted or replaced; its row stays until the next full build
    UNLABELLED = 1
    TRAINING = 2
    HELD_OUT = 4  # it measures the model
    HELD_OUT_COPY = 5  # a near copy of one that does, and so held out with it
    REJECTED = 6  # a person found that no category fits it
    ECHO = 7  # its label only repeats the model's own answer, so its text alone is learnt


FORMAT_2_HARD_CASE = 3
"""Format 2 saved no origins. It had this role for documents that are no fair test."""


@dataclass(frozen=True, eq=False)
class Documents:
    """Each field but `by_fingerprint` and `outdated` has an entry for every row."""

    keys: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))  # in the database
    labels: Lists = field(default_factory=lambda: Lists.empty(0))
    roles: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    origins: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    """Each one's `Origin`. Training only."""
    fingerprints: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    by_fingerprint: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """The rows that a person labelled or rejected, in the order of their fingerprints."""
    outdated: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    """The rows that were labelled before the practice for their text changed."""
    label_probabilities: np.ndarray = field(default_factory=lambda: np.empty(0, np.float16))
    """The probability of a document's likeliest label, as judged with the document left out."""
    id_hashes: np.ndarray = field(default_factory=lambda: np.empty(0))
    """From 0 to 1. They give repeatable samples, and tell a document's versions. Training only."""

    @classmethod
    def load(cls, reader: Reader) -> Self:
        roles = reader.array("roles", np.uint8)
        origins = reader.training.array("origins", np.uint8)
        id_hashes = reader.training.array("draws", np.float64)
        if len(origins) < len(id_hashes):
            is_hard = roles == FORMAT_2_HARD_CASE
            origins = np.where(is_hard, Origin.HARD_BATCH, Origin.FAIR).astype(np.uint8)
            roles = np.where(is_hard, Role.TRAINING, roles).astype(np.uint8)
        return cls(
            reader.array("keys", np.int32),
            reader.table("labels", Lists.empty(0)),
            roles,
            origins,
            reader.array("fingerprints", np.uint64),
            reader.array("by_fingerprint", np.int32),
            reader.array("outdated", np.int32),
            reader.array("plausibility", np.float16),
            id_hashes,
        )

    def save(self, writer: Writer) -> None:
        writer.array("keys", self.keys)
        writer.table("labels", self.labels)
        writer.array("roles", self.roles)
        writer.training.array("origins", self.origins)
        writer.array("fingerprints", self.fingerprints)
        writer.array("by_fingerprint", self.by_fingerprint)
        writer.array("outdated", self.outdated)
        writer.array("plausibility", self.label_probabilities)
        writer.training.array("draws", self.id_hashes)

    def __len__(self) -> int:
        return len(self.keys)

    def updated(self, changes: ChangeSet, new_fingerprints: np.ndarray) -> "Documents":
        """Return the documents after the changes. A labelled arrival has the role TRAINING."""
        new_roles = np.where(changes.labels.lengths > 0, Role.TRAINING, Role.UNLABELLED)
        new_roles[changes.is_rejected] = Role.REJECTED
        new_roles[changes.origins == Origin.ECHO] = Role.ECHO
        roles = np.append(self.roles, new_roles.astype(np.uint8))
        roles[changes.departed_rows] = Role.DEPARTED
        fingerprints = np.append(self.fingerprints, new_fingerprints)
        fingerprints[changes.departed_rows] = 0

        staying = self.by_fingerprint[roles[self.by_fingerprint] != Role.DEPARTED]
        new = changes.rows[(new_roles != Role.UNLABELLED) & ~changes.is_second_hand]
        new = new[np.argsort(fingerprints[new], kind="stable")]
        places = fingerprints[staying].searchsorted(fingerprints[new])

        keys = np.append(self.keys, changes.keys)
        unjudged = np.full(len(changes.rows), UNJUDGED_PROBABILITY, np.float16)
        return Documents(
            keys,
            ragged.stack([self.labels, changes.labels]),
            roles,
            np.append(self.origins, changes.origins),
            fingerprints,
            np.insert(staying, places, new),
            np.flatnonzero(np.isin(keys, changes.outdated_keys)).astype(np.int32),
            np.append(self.label_probabilities, unjudged),
            np.append(self.id_hashes, changes.id_hashes),
        )

    def with_role(self, rows: np.ndarray, role: Role) -> Self:
        roles = self.roles.copy()
        roles[rows] = role
        return replace(self, roles=roles)

    def with_origin(self, rows: np.ndarray, origin: Origin) -> Self:
        origins = self.origins.copy()
        origins[rows] = origin
        return replace(self, origins=origins)

    def with_verdicts(self, rows: np.ndarray, probabilities: np.ndarray) -> Self:
        """Return the documents with new `label_probabilities` for some rows."""
        label_probabilities = self.label_probabilities.copy()
        label_probabilities[rows] = probabilities
        return replace(self, label_probabilities=label_probabilities)

    def rows(self, role: Role) -> np.ndarray:
        return np.flatnonzero(self.roles == role.value)

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return (self.roles != Role.DEPARTED.value) & (self.labels.lengths > 0)

    @cached_property
    def is_held_out(self) -> np.ndarray:
        return (self.roles == Role.HELD_OUT.value) | (self.roles == Role.HELD_OUT_COPY.value)

    @cached_property
    def is_fair(self) -> np.ndarray:
        """Whether each document may measure a model."""
        return self.origins == Origin.FAIR.value

    @cached_property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.is_labelled))

    @cached_property
    def voters(self) -> np.ndarray:
        """The rows that make their text known and vote on its labels, by fingerprint."""
        if not len(self.outdated):
            return self.by_fingerprint
        return self.by_fingerprint[np.isin(self.by_fingerprint, self.outdated, invert=True)]

    @cached_property
    def sorted_fingerprints(self) -> np.ndarray:
        """Those of the voters."""
        return self.fingerprints[self.voters]

    @cached_property
    def label_histogram(self) -> np.ndarray:
        """How many labelled documents have 0, 1, 2... labels."""
        return np.bincount(self.labels.lengths[self.is_labelled], minlength=1)

    def first_labels(self, rows: np.ndarray) -> np.ndarray:
        """Return the first label of each of some labelled rows."""
        return self.labels.items[self.labels.starts[rows]]

    def members(self, categories: np.ndarray, category_count: int) -> Lists:
        """Return the rows of each of these categories' documents."""
        is_wanted = np.zeros(category_count, bool)
        is_wanted[categories] = True
        is_present = np.repeat(self.is_labelled, self.labels.lengths)
        labels = self.labels.keep(is_wanted[self.labels.items] & is_present)
        return labels.invert(category_count).take(categories)
