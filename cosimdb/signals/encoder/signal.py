"""The signal of a sentence encoder: how near a text's vector lies to those of each category."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from string import ascii_lowercase
from typing import Any, ClassVar, Self

import numpy as np

from cosimdb.kernels import dense
from cosimdb.kernels.dense import Vectors
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals.encoder.cache import Cache, no_codes, run
from cosimdb.signals.encoder.fetching import fetch
from cosimdb.signals.encoder.network import Network
from cosimdb.signals.encoder.profiles import Profiles
from cosimdb.signals.signal import ChangeSet, Signal
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

PRIOR = {"closeness": 0, "cosine": 64, "name_cosine": 8, "nearest": 0, "neighbours": 32}
FOREIGN, FLUENT, LEAST_TRUST = 2.9, 3.3, 0.07
"""In bytes a token. Known languages measured 3.4 to 5.5, and unknown ones 0.9 to 2.8. With few
labels the ranker cannot learn that an encoder is no use, so the prior has to allow for it."""
LENGTH = 0.7  # of the vector that weights are fitted to, where the words' is 1
PROPOSED = 0.5  # of a shortlist's length
BLOCK = 10_000  # vectors, in float32 at a time
MOST_AVERAGED, MOST_READ = 5000, 500


@dataclass(frozen=True)
class EncoderSignal(Signal):
    """Vectors are compared once their mean is taken off. Without that, some encoders give any
    two texts a cosine near 0.8."""

    name: ClassVar[str] = "encoder"

    network: Network
    cache: Cache | None  # only in a retrain
    documents: Patched  # the network's own vectors, by row
    wordings: Patched  # the same, by category
    profiles: Profiles
    mean: np.ndarray  # at the last full build
    nonsense: np.ndarray  # the network's vectors of random letters
    trust: float = 1.0  # scales the prior

    @property
    def features(self) -> Mapping[str, float]:
        return {name: self.trust * prior for name, prior in PRIOR.items()}

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        return bool(settings.encoder)

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        if earlier and earlier.network.source != settings.encoder:
            earlier = None
        network = earlier.network if earlier else fetch(settings.encoder)
        choices = settings.encoder_pooling, settings.encoder_prefix
        if earlier and choices == (network.pooling_setting, network.prefix_setting):
            cache = earlier.cache or Cache(network)
            nonsense = earlier.nonsense
        else:
            network = network.configured(*choices)
            cache = Cache(network)
            nonsense = run(network, _random_letters())
        network.announce()
        empty = Patched.of(no_codes(network.width))
        profiles = Profiles.empty(network.width)
        return cls(network, cache, empty, empty, profiles, np.empty(0, np.float32), nonsense)

    @classmethod
    def load(cls, reader: Reader) -> Self:
        network = Network.load(reader.part("network"))
        like, training = no_codes(network.width), reader.training
        documents, wordings = (
            training.patched("documents", like),
            training.patched("wordings", like),
        )
        cache = Cache.load(training.part("cache"), network, [documents, wordings])
        return cls(
            network,
            cache if len(wordings.places) else None,
            documents,
            wordings,
            Profiles.load(reader, network.width),
            reader.array("mean", np.float32),
            reader.array("nonsense", np.int8),
            reader.value("trust"),
        )

    def save(self, writer: Writer) -> None:
        self.network.save(writer.part("network"))
        self.profiles.save(writer)
        writer.value("trust", self.trust)
        writer.array("mean", self.mean)
        writer.array("nonsense", self.nonsense)
        writer.training.patched("documents", self.documents)
        writer.training.patched("wordings", self.wordings)
        if self.cache:
            self.cache.save(writer.training.part("cache"), [self.documents, self.wordings])

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        encoded = self._with_encoded(changes, workers)
        names = encoded._centred(encoded.wordings.take(changes.redefined).values)
        profiles = self.profiles.renamed(changes.redefined, names, len(changes.categories))
        arrived = encoded._stored(changes.rows)
        departed = encoded._stored(changes.departed_rows)
        profiles = profiles.updated(arrived, changes.labels, departed, changes.departed_labels)
        documents = encoded.documents.clear(changes.departed_rows)
        return replace(encoded, documents=documents, profiles=profiles)

    def _with_encoded(self, changes: ChangeSet, workers: Workers) -> Self:
        """Encode and keep the arrivals and the new names. A full build also takes their mean."""
        assert self.cache
        self.cache.workers = workers
        arrivals = self.cache.encode(changes.inputs.texts)
        names = self.cache.encode(changes.category_texts)
        encoded = replace(
            self,
            documents=self.documents.append(arrivals),
            wordings=self.wordings.with_rows(changes.redefined, names, len(changes.categories)),
        )
        if len(self.mean):
            return encoded
        texts = chain(
            _sample(changes.inputs.texts, MOST_READ), _sample(changes.category_texts, MOST_READ)
        )
        trust = np.interp(self.network.bytes_per_token(texts), [FOREIGN, FLUENT], [LEAST_TRUST, 1])
        return replace(encoded, mean=_mean(arrivals.values, names.values), trust=float(trust))

    def without(self, documents: Vectors, labels: Lists) -> Self:
        rows = len(self.documents.places)
        return replace(self, profiles=self.profiles.without(documents, labels, rows))

    def encode(self, inputs: Inputs, terms: Csr) -> Vectors:
        if self.cache:
            return self._centred(self.cache.encode(inputs.texts).values)
        return self._centred(run(self.network, inputs.texts))

    def stored(self, rows: np.ndarray, terms: Csr) -> Vectors:
        return self._stored(rows)

    def _stored(self, rows: np.ndarray) -> Vectors:
        codes = self.documents.take(rows)
        values = np.zeros((len(rows), self.network.width), np.int8)
        values[codes.entry_rows] = codes.values
        return self._centred(values, rows)

    def recognises(self, documents: Vectors) -> np.ndarray:
        """Any text has a vector. It means something if it is nearer a category than nonsense."""
        nonsense = self._centred(self.nonsense)
        _, noise = dense.closest(documents, nonsense, nonsense.values.T.astype(np.float32), 1)
        return self.profiles.closest(documents, 1)[1].max(axis=1, initial=0) > noise[:, 0].clip(0)

    def propose(self, documents: Vectors, labels: Lists, length: int) -> np.ndarray:
        most = max(int(PROPOSED * length), 1)
        found = np.sort(self.profiles.closest(documents, most)[0], axis=1)
        return np.pad(found, ((0, 0), (0, most - found.shape[1])), constant_values=-1)

    def evidence(self, documents: Vectors, shortlist: np.ndarray) -> np.ndarray:
        centroid, name, nearest, neighbours = self.profiles.cosines(documents, shortlist)
        closeness = np.broadcast_to(nearest.max(axis=1, keepdims=True).clip(0, 1), nearest.shape)
        return np.stack([closeness, centroid, name, nearest, neighbours], axis=2)

    def vectors(self, documents: Vectors) -> tuple[Csr, int]:
        count, width = documents.values.shape
        columns = np.tile(np.arange(width, dtype=np.int32), count)
        values = np.float32(LENGTH) * documents.units.ravel()
        return Csr(np.arange(count + 1) * width, columns, values), width

    def _centred(self, codes: np.ndarray, numbers: np.ndarray | int = -1) -> Vectors:
        values = np.empty_like(codes)
        for first in range(0, len(codes), BLOCK):
            block = dense.one_each(codes[first : first + BLOCK])
            centred = (block.units - self.mean) * (block.scales[:, None] > 0)
            values[first : first + BLOCK] = dense.to_bytes(centred)
        return dense.one_each(values, numbers)


def _sample(items: Any, most: int) -> Any:
    return items[:: len(items) // most + 1]


def _mean(*codes: np.ndarray) -> np.ndarray:
    """It is drawn towards 0 when there are few vectors, or it would cancel them."""
    sample = dense.one_each(np.vstack([_sample(it, MOST_AVERAGED) for it in codes]))
    return sample.units.sum(axis=0) / np.float32(np.count_nonzero(sample.scales) + 2)


def _random_letters() -> list[str]:
    draw = random.Random(0)
    return [
        " ".join("".join(draw.choices(ascii_lowercase, k=draw.randint(3, 9))) for _ in range(words))
        for words in (1, 1, 2, 4) * 8
    ]
