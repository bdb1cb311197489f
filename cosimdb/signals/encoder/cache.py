"""Put texts through the network, and keep their vectors so that a retrain encodes none twice."""

from collections.abc import Sequence
from hashlib import blake2b
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.dense import to_bytes
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Ragged
from cosimdb.signals.encoder.network import Network, normalise_text
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

TEXTS_IN_A_JOB = 50
"""Larger jobs cost less to hand out, and are shared less evenly among the workers."""


class _RawVectorsFields(NamedTuple):
    starts: np.ndarray
    values: np.ndarray  # int8, entries × width
    digests: np.ndarray  # uint64: a hash of each vector's text


class RawVectors(_RawVectorsFields, Ragged):
    """Vectors as the network gives them, before they are centred. A row has one or none."""

    __slots__ = ()

    @classmethod
    def of(cls, values: np.ndarray, digests: np.ndarray) -> Self:
        """Return a table with a row for each vector."""
        return cls(np.arange(len(digests) + 1), values, digests)

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls.of(np.empty((0, width), np.int8), np.empty(0, np.uint64))


def encode_texts(network: Network, texts: Sequence[str]) -> np.ndarray:
    """Return each text's raw vector, in int8. An empty text has a vector of zeros."""
    normalised = [normalise_text(text) for text in texts]
    vector_of = {text: network.vector(text) for text in set(normalised) if text}
    vector_of[""] = np.zeros(network.width, np.float32)
    vectors = [vector_of[text] for text in normalised]
    return to_bytes(np.reshape(vectors, (-1, network.width)))


class Cache:
    """Raw vectors by their text: those of the last model, and all that this retrain asks for."""

    def __init__(self, network: Network, earlier: Sequence[RawVectors] = ()) -> None:
        self.network = network
        self.workers = Workers(1)  # until the retrain gives its own
        self._earlier = earlier
        self._requested = [RawVectors.empty(network.width)]

    @classmethod
    def load(cls, reader: Reader, network: Network, saved_elsewhere: Sequence[Patched]) -> Self:
        """Return a cache of the vectors that `save` wrote, and of those in the given tables."""
        values = reader.array("values", np.int8).reshape(-1, network.width)
        own = RawVectors.of(values, reader.array("digests", np.uint64))
        return cls(network, [own, *_parts(saved_elsewhere)])

    def save(self, writer: Writer, saved_elsewhere: Sequence[Patched]) -> None:
        """Write the vectors that this retrain asked for and that the given tables lack.

        Those are the gold sample's. A text that is no longer asked for leaves the disk.
        """
        saved = np.concatenate([part.digests for part in _parts(saved_elsewhere)])
        own = ragged.stack(table.keep(~np.isin(table.digests, saved)) for table in self._requested)
        digests, firsts = np.unique(own.digests, return_index=True)
        writer.array("digests", digests)
        writer.array("values", own.values[firsts].reshape(-1))

    def encode(self, texts: Sequence[str]) -> RawVectors:
        """Return a row for each text. Only texts that the cache lacks go through the network."""
        digests = _digests(texts)
        distinct, firsts, places = np.unique(digests, return_index=True, return_inverse=True)
        values, is_missing = self._look_up(distinct)

        def texts_of(job: np.ndarray) -> list[str]:
            return [texts[first] for first in firsts[job]]

        missing = np.flatnonzero(is_missing)
        if len(missing):
            jobs = np.array_split(missing, ceil(len(missing) / TEXTS_IN_A_JOB))
            results = self.workers.map_distributed(
                encode_texts, self.network, jobs, texts_of, "Encoding"
            )
            for job, result in zip(jobs, results, strict=True):
                values[job] = result

        vectors = RawVectors.of(values[places], digests)
        self._requested.append(vectors)
        return vectors

    def _look_up(self, digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a vector for each of some sorted digests, and a mask of those not filled in."""
        values = np.empty((len(digests), self.network.width), np.int8)
        is_missing = np.ones(len(digests), bool)
        for table in (*self._earlier, *self._requested):
            entries = np.flatnonzero(np.isin(table.digests, digests))
            places = digests.searchsorted(table.digests[entries])
            values[places] = table.values[entries]
            is_missing[places] = False
        return values, is_missing


def _digests(texts: Sequence[str]) -> np.ndarray:
    """Return a 64-bit hash of what the network reads of each text."""
    hashes = [blake2b(normalise_text(text).encode(), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(hashes), "<u8").astype(np.uint64)


def _parts(tables: Sequence[Patched]) -> list[RawVectors]:
    """Return the base and the patch of each table. Merging the two would copy every vector."""
    parts = []
    for table in tables:
        parts += [table.base, table.patch]
    return parts
