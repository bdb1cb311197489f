"""Encode each text once."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.dense import to_bytes
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Ragged
from cosimdb.signals.encoder.network import Network, prepared
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

JOB = 50  # texts


class _CodesFields(NamedTuple):
    starts: np.ndarray
    values: np.ndarray
    digests: np.ndarray  # of the texts


class Codes(_CodesFields, Ragged):
    """The network's vectors, in one byte a number. A row has one, until its document departs."""

    __slots__ = ()


def no_codes(width: int) -> Codes:
    return Codes(np.zeros(1, np.int64), np.empty((0, width), np.int8), np.empty(0, np.uint64))


def run(network: Network, texts: Sequence[str]) -> np.ndarray:
    """An empty text has a vector of zeros."""
    texts = list(map(prepared, texts))
    found = {text: network.vector(text) for text in set(texts) if text}
    nothing = np.zeros(network.width, np.float32)
    return to_bytes(np.reshape([found.get(text, nothing) for text in texts], (-1, network.width)))


class Cache:
    """Lasts for one retrain. It knows the vectors of the model before, and all that it has made."""

    def __init__(self, network: Network, known: Sequence[Codes] = ()) -> None:
        self.network, self.workers = network, Workers(1)
        self._known, self._given = known, [no_codes(network.width)]

    @classmethod
    def load(cls, reader: Reader, network: Network, kept: Sequence[Patched]) -> Self:
        values, digests = reader.array("values", np.int8), reader.array("digests", np.uint64)
        others = Codes(np.arange(len(digests) + 1), values.reshape(-1, network.width), digests)
        return cls(network, [others, *(table for it in kept for table in (it.base, it.patch))])

    def save(self, writer: Writer, kept: Sequence[Patched]) -> None:
        """What this retrain asked for and is not kept elsewhere, which is the gold sample."""
        stored = np.concatenate([table.digests for it in kept for table in (it.base, it.patch)])
        others = ragged.stack(it.keep(~np.isin(it.digests, stored)) for it in self._given)
        digests, firsts = np.unique(others.digests, return_index=True)
        writer.array("digests", digests)
        writer.array("values", others.values[firsts].reshape(-1))

    def encode(self, texts: Sequence[str]) -> Codes:
        marks = b"".join(blake2b(prepared(it).encode(), digest_size=8).digest() for it in texts)
        digests = np.frombuffer(marks, "<u8").astype(np.uint64)
        wanted, firsts, places = np.unique(digests, return_index=True, return_inverse=True)
        values, missing = np.empty((len(wanted), self.network.width), np.int8), firsts >= 0
        for table in (*self._known, *self._given):
            rows = np.flatnonzero(np.isin(table.digests, wanted))
            found = wanted.searchsorted(table.digests[rows])
            values[found], missing[found] = table.values[rows], False
        if len(new := np.flatnonzero(missing)):
            jobs = np.array_split(new, -(-len(new) // JOB))
            results = self.workers.spread(
                run, self.network, jobs, lambda job: [texts[it] for it in firsts[job]], "Encoding"
            )
            for job, result in zip(jobs, results, strict=True):
                values[job] = result
        self._given.append(codes := Codes(np.arange(len(texts) + 1), values[places], digests))
        return codes
