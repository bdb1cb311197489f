"""The signal of a sentence encoder: how near a text's vector lies to those of each category.

The network gives *raw* vectors. They are *centred* before they are compared: the store's mean is
taken off each. Without that, some encoders give any two texts a cosine near 0.8. The raw vectors
are kept too, since each full build takes a new mean.
"""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any, ClassVar, Self

import numpy as np

from cosimdb.kernels import dense
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.dense import Vectors
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.records import Contents, Inputs
from cosimdb.settings import Settings
from cosimdb.signals.encoder.cache import Cache, RawVectors, encode_texts
from cosimdb.signals.encoder.loader import fetch
from cosimdb.signals.encoder.network import Network
from cosimdb.signals.encoder.profiles import Profiles
from cosimdb.signals.signal import ChangeSet, Signal
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

PRIOR_WEIGHTS = {"closeness": 0, "cosine": 64, "name_cosine": 8, "nearest": 0, "neighbours": 32}
"""Each feature's weight in a ranker that has seen no document."""

# With few labels the ranker cannot learn that an encoder is no use, so the prior weights are scaled
# down for a language that the encoder does not know. It cuts such a one into short tokens: known
# languages measured 3.4 to 5.5 bytes a token, and unknown ones 0.9 to 2.8.
UNKNOWN_LANGUAGE_TOKEN_BYTES = 2.9
KNOWN_LANGUAGE_TOKEN_BYTES = 3.3
UNKNOWN_LANGUAGE_PRIOR_SCALE = 0.07

VECTOR_LENGTH = 0.7
"""Of the vector that the cluster weights are fitted to, where that of the words has length 1. A
longer one makes them lean more on the encoder, and less on the words."""
SHORTLIST_SHARE = 0.5
"""The encoder proposes this share of a shortlist's length. More miss fewer right categories, and
take longer to score."""
VECTORS_IN_A_BLOCK = 10_000
"""So many are in float32 at a time. More take more memory, in fewer steps."""

# A full build estimates two things from samples of the documents and of the names. Larger samples
# are more exact, and slower.
MEAN_SAMPLE_SIZE = 5000
LANGUAGE_SAMPLE_SIZE = 500


@dataclass(frozen=True)
class EncoderSignal(Signal):
    name: ClassVar[str] = "encoder"

    network: Network
    cache: Cache | None  # only in a retrain
    raw_documents: Patched  # `RawVectors`, by row; only in a retrain
    raw_names: Patched  # the same, by category
    profiles: Profiles
    mean: np.ndarray  # at the last full build; empty until that has learnt its documents
    raw_noise: np.ndarray  # the vectors of some texts of random letters
    prior_scale: float = 1.0

    @property
    def features(self) -> Mapping[str, float]:
        return {name: self.prior_scale * weight for name, weight in PRIOR_WEIGHTS.items()}

    @classmethod
    def applies(cls, settings: Settings, contents: Contents) -> bool:
        return bool(settings.encoder)

    @classmethod
    def start(cls, settings: Settings, inputs: Inputs, earlier: Self | None) -> Self:
        """Return an empty signal, which takes over the earlier network and vectors if they fit."""
        if earlier and earlier.network.source != settings.encoder:
            earlier = None
        network = earlier.network if earlier else fetch(settings.encoder)
        is_configured = (
            network.pooling_setting == settings.encoder_pooling
            and network.prefix_setting == settings.encoder_prefix
        )
        if earlier and is_configured:
            cache = earlier.cache or Cache(network)
            raw_noise = earlier.raw_noise
        else:
            network = network.configured(settings.encoder_pooling, settings.encoder_prefix)
            cache = Cache(network)
            raw_noise = encode_texts(network, _noise_texts())
        network.announce()
        no_rows = Patched.of(RawVectors.empty(network.width))
        return cls(
            network,
            cache,
            raw_documents=no_rows,
            raw_names=no_rows,
            profiles=Profiles.empty(network.width),
            mean=np.empty(0, np.float32),
            raw_noise=raw_noise,
        )

    @classmethod
    def load(cls, reader: Reader) -> Self:
        network = Network.load(reader.part("network"))
        training = reader.training
        raw_documents = training.patched("documents", RawVectors.empty(network.width))
        raw_names = training.patched("wordings", RawVectors.empty(network.width))
        cache = Cache.load(training.part("cache"), network, [raw_documents, raw_names])
        is_for_training = raw_names.height > 0
        return cls(
            network,
            cache if is_for_training else None,
            raw_documents,
            raw_names,
            profiles=Profiles.load(reader, network.width),
            mean=reader.array("mean", np.float32),
            raw_noise=reader.array("nonsense", np.int8),
            prior_scale=reader.value("trust"),
        )

    def save(self, writer: Writer) -> None:
        self.network.save(writer.part("network"))
        self.profiles.save(writer)
        writer.value("trust", self.prior_scale)
        writer.array("mean", self.mean)
        writer.array("nonsense", self.raw_noise)
        writer.training.patched("documents", self.raw_documents)
        writer.training.patched("wordings", self.raw_names)
        if self.cache:
            self.cache.save(writer.training.part("cache"), [self.raw_documents, self.raw_names])

    def learn(self, changes: ChangeSet, workers: Workers) -> Self:
        signal = self._with_raw_vectors(changes, workers)
        names = signal._centre(signal.raw_names.take(changes.redefined).values)
        arrivals = signal._stored_vectors(changes.rows)
        departures = signal._stored_vectors(changes.departed_rows)
        profiles = self.profiles.with_names(changes.redefined, names, len(changes.categories))
        profiles = profiles.updated(arrivals, changes.labels, departures, changes.departed_labels)
        raw_documents = signal.raw_documents.clear(changes.departed_rows)
        return replace(signal, raw_documents=raw_documents, profiles=profiles)

    def _with_raw_vectors(self, changes: ChangeSet, workers: Workers) -> Self:
        """Return the signal with the raw vectors of the arrivals and of the new names.

        A full build also takes the mean and the prior scale from them.
        """
        assert self.cache
        self.cache.workers = workers
        arrivals = self.cache.encode(changes.inputs.texts)
        names = self.cache.encode(changes.category_texts)
        signal = replace(
            self,
            raw_documents=self.raw_documents.append(arrivals),
            raw_names=self.raw_names.with_rows(changes.redefined, names, len(changes.categories)),
        )
        if len(self.mean):
            return signal
        mean = _mean_vector(arrivals, names)
        return replace(signal, mean=mean, prior_scale=_prior_scale(self.network, changes))

    def without(self, documents: Vectors, labels: Lists) -> Self:
        profiles = self.profiles.without(documents, labels, self.raw_documents.height)
        return replace(self, profiles=profiles)

    def encode(self, inputs: Inputs, terms: Csr) -> Vectors:
        if self.cache:
            return self._centre(self.cache.encode(inputs.texts).values)
        return self._centre(encode_texts(self.network, inputs.texts))

    def stored(self, rows: np.ndarray, terms: Csr) -> Vectors:
        return self._stored_vectors(rows)

    def recognises(self, documents: Vectors) -> np.ndarray:
        """Return whether each document is nearer to some centroid than to any random letters.

        Every text has a vector, so having one says nothing.
        """
        noise = self._centre(self.raw_noise)
        noise_columns = noise.values.T.astype(np.float32)
        _, noise_cosines = dense.closest(documents, noise, noise_columns, most=1)
        _, centroid_cosines = self.profiles.closest(documents, most=1)
        return centroid_cosines.max(axis=1, initial=0) > noise_cosines.max(axis=1, initial=0)

    def propose(
        self, documents: Vectors, labels: Lists, length: int, allowed: Allowed
    ) -> np.ndarray:
        """Return the categories with the nearest centroids."""
        most = max(int(SHORTLIST_SHARE * length), 1)
        categories, _ = self.profiles.closest(documents, most, allowed)
        padding = most - categories.shape[1]
        return np.pad(np.sort(categories, axis=1), ((0, 0), (0, padding)), constant_values=-1)

    def evidence(self, documents: Vectors, shortlist: np.ndarray) -> np.ndarray:
        cosines = self.profiles.cosines(documents, shortlist)
        closeness = cosines.nearest.max(axis=1, keepdims=True).clip(0, 1)
        features = {
            "closeness": np.broadcast_to(closeness, shortlist.shape),
            "cosine": cosines.centroid,
            "name_cosine": cosines.name,
            "nearest": cosines.nearest,
            "neighbours": cosines.soft_maximum,
        }
        return np.stack([features[name] for name in PRIOR_WEIGHTS], axis=2)

    def vectors(self, documents: Vectors) -> tuple[Csr, int]:
        count, width = documents.values.shape
        starts = np.arange(count + 1) * width
        columns = np.tile(np.arange(width, dtype=np.int32), count)
        values = np.float32(VECTOR_LENGTH) * documents.units.ravel()
        return Csr(starts, columns, values), width

    def _stored_vectors(self, rows: np.ndarray) -> Vectors:
        """Return the centred vectors of some rows. A document that has departed gets zeros."""
        raw = self.raw_documents.take(rows)
        values = np.zeros((len(rows), self.network.width), np.int8)
        values[raw.entry_rows] = raw.values
        return self._centre(values, rows)

    def _centre(self, raw: np.ndarray, numbers: np.ndarray | int = -1) -> Vectors:
        """Return raw vectors with the mean taken off. A vector of zeros stays one."""
        values = np.empty_like(raw)
        for first in range(0, len(raw), VECTORS_IN_A_BLOCK):
            block = slice(first, first + VECTORS_IN_A_BLOCK)
            vectors = dense.one_each(raw[block])
            is_nonzero = vectors.scales[:, None] > 0
            values[block] = dense.to_bytes((vectors.units - self.mean) * is_nonzero)
        return dense.one_each(values, numbers)


def _mean_vector(documents: RawVectors, names: RawVectors) -> np.ndarray:
    """Return the mean of a sample of the vectors, each at length 1, as Σ vectors / (count + 2).

    The 2 draws the mean of very few vectors towards 0. Taking it off would otherwise cancel them.
    """
    samples = [_sample(table.values, MEAN_SAMPLE_SIZE) for table in (documents, names)]
    sample = dense.one_each(np.vstack(samples))
    count = np.count_nonzero(sample.scales)
    return sample.units.sum(axis=0) / np.float32(count + 2)


def _prior_scale(network: Network, changes: ChangeSet) -> float:
    """Return the factor for the prior weights, which is 1 if the network knows the language."""
    documents = _sample(changes.inputs.texts, LANGUAGE_SAMPLE_SIZE)
    names = _sample(changes.category_texts, LANGUAGE_SAMPLE_SIZE)
    token_bytes = network.bytes_per_token([*documents, *names])
    limits = [UNKNOWN_LANGUAGE_TOKEN_BYTES, KNOWN_LANGUAGE_TOKEN_BYTES]
    return float(np.interp(token_bytes, limits, [UNKNOWN_LANGUAGE_PRIOR_SCALE, 1]))


def _sample(items: Any, most: int) -> Any:
    """Return at most so many evenly spaced items of a list or an array."""
    return items[:: len(items) // most + 1]


def _noise_texts() -> list[str]:
    """Return some short texts of random letters, which are the same each time."""
    generator = random.Random(0)
    texts = []
    for word_count in (1, 1, 2, 4) * 8:
        words = []
        for _ in range(word_count):
            length = generator.randint(3, 9)
            words.append("".join(generator.choices(ascii_lowercase, k=length)))
        texts.append(" ".join(words))
    return texts
