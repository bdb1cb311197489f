"""What a retrain leaves behind: the basis that both methods share, and one method's parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import Tally
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.methods.calibration import Calibration, Ranking
from cosimdb.methods.catalogue import Catalogue
from cosimdb.settings import Settings
from cosimdb.store.arrays import ModelFile, WordSimilarities
from cosimdb.store.generations import Generation
from cosimdb.text.terms import Analyser, find_terms
from cosimdb.text.vocabulary import Vocabulary, weigh
from cosimdb.text.words import split


class Batch(NamedTuple):
    """Documents as a method sees them. A stored one has labels, and is left out when scored."""

    vectors: Rows
    labels: Lists
    keys: np.ndarray  # 0 for a document that is not stored
    fingerprints: np.ndarray

    def take(self, rows: np.ndarray) -> "Batch":
        tables = ragged.take(self.vectors, rows), ragged.take(self.labels, rows)
        return Batch(*tables, self.keys[rows], self.fingerprints[rows])

    def halves(self) -> list["Batch"]:
        """Work for two threads. No split depends on their number, so no result does."""
        return [self.take(rows) for rows in np.array_split(np.arange(len(self.keys)), 2)]


class Lexicon(NamedTuple):
    """Turns texts into vectors. The analyser and the idf are frozen between full builds."""

    analyser: Analyser
    vocabulary: Vocabulary
    kinds: np.ndarray  # uint8, for each term: word, pair or piece
    idf: np.ndarray
    unseen_idf: float

    def read(self, texts: Sequence[str]) -> Batch:
        words = split(texts)
        strengths = self.vocabulary.look_up(find_terms(words, self.analyser))
        vectors, none = weigh(strengths, self.idf, self.unseen_idf), np.zeros(len(texts), np.int32)
        unlabelled = Lists(np.zeros(len(texts) + 1, np.int64), none[:0])
        return Batch(vectors, unlabelled, none, words.fingerprints)


class Filed(NamedTuple):
    """One entry for each label of each learnt document, sorted by the text's fingerprint."""

    fingerprints: np.ndarray
    categories: np.ndarray
    keys: np.ndarray
    lots: np.ndarray


class Clusters(NamedTuple):
    members: Lists  # a cluster that has lost them all keeps its number
    waiting: np.ndarray  # the documents that arrived since each was fitted

    @property
    def live(self) -> list[int]:
        return np.flatnonzero(ragged.lengths(self.members)).tolist()


class Census(NamedTuple):
    documents: int
    held_out_share: float  # documents with a lower lot are in the counts, and in nothing fitted
    built_from: int  # the documents and categories of the last full build
    drift: int  # how many of either have changed since


class Basis(NamedTuple):
    lexicon: Lexicon
    catalogue: Catalogue
    names: Rows  # the vector of each category's name
    tally: Tally
    filed: Filed
    clusters: Clusters
    census: Census

    @property
    def category_documents(self) -> np.ndarray:
        return (self.tally.sizes - (ragged.lengths(self.names) > 0)).astype(np.int32)

    def members(self, categories: np.ndarray) -> Lists:
        """The keys of each category's documents, in the order of their lots."""
        filed, width = self.filed, len(self.catalogue.ids)
        chosen = np.flatnonzero(np.isin(filed.categories, categories, kind="table"))
        chosen = chosen[np.lexsort((filed.lots[chosen], filed.categories[chosen]))]
        every = Lists(ragged.grouped(filed.categories[chosen], width), filed.keys[chosen])
        return ragged.take(every, categories)


@dataclass(frozen=True)
class Model:
    settings: Settings
    basis: Basis
    parts: Any  # the method's own
    calibration: Calibration
    similarities: Callable[[int], WordSimilarities]  # by cluster
    file: ModelFile | None = None

    @classmethod
    def load(cls, generation: Generation) -> "Model":
        settings, file = Settings(**generation.manifest.settings), ModelFile(generation.model)
        parts = file.read(settings.method, method(settings.method).Parts)
        calibration = file.read("calibration", Calibration)
        return cls(settings, file.read("basis", Basis), parts, calibration, file.similarities, file)

    def records(self) -> dict[str, tuple]:
        """What `load` reads, beside the clusters."""
        parts = {self.settings.method: self.parts}
        return {"basis": self.basis, "calibration": self.calibration, **parts}

    def detached(self) -> "Model":
        """A model that can travel to another machine."""
        every = {cluster: self.similarities(cluster) for cluster in self.basis.clusters.live}
        return replace(self, similarities=every.__getitem__, file=None)

    def rank(self, batch: Batch) -> Ranking:
        return method(self.settings.method).rank(self, batch)


@cache
def method(name: str) -> Any:
    """The method's module. It has `Parts`, `rank(model, batch)`, and `training` beside it."""
    return import_module(f"cosimdb.methods.{name}.ranking")
