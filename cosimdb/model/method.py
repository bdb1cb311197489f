"""What a retrain and the classifier ask of a method."""

from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels.network import ABSENT
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities
from cosimdb.workers import Workers


class Ranking(NamedTuple):
    """Each document's candidates, best first, padded with -1."""

    categories: np.ndarray
    scores: np.ndarray  # float32; their softmax says how the candidates compare
    closeness: np.ndarray  # float32, 0 to 1, by signal: how well the document matches at best
    wanted: np.ndarray  # int32: how many labels to give; 0 leaves that to the probabilities

    @classmethod
    def stack(cls, parts: Iterable["Ranking"]) -> "Ranking":
        rankings = list(parts)
        width = max(ranking.categories.shape[1] for ranking in rankings)
        return cls(*map(np.concatenate, zip(*(it.at_width(width) for it in rankings), strict=True)))

    def take(self, rows: np.ndarray) -> "Ranking":
        return Ranking(*(field[rows] for field in self))

    def at_width(self, width: int) -> "Ranking":
        if width == self.categories.shape[1]:
            return self
        room = (0, 0), (0, max(width - self.categories.shape[1], 0))
        categories = np.pad(self.categories[:, :width], room, constant_values=-1)
        scores = np.pad(self.scores[:, :width], room, constant_values=ABSENT)
        return self._replace(categories=categories, scores=scores)


class Verdicts(NamedTuple):
    """What a method makes of stored documents when they are left out."""

    rows: np.ndarray
    categories: np.ndarray  # the first answer, or -1
    probabilities: np.ndarray
    label_probabilities: np.ndarray  # of the likeliest true label


class Arrivals(NamedTuple):
    """The labelled documents that are new to a method, and those that it must forget."""

    rows: np.ndarray
    leaders: np.ndarray  # for each, the row that stands for its group of near copies
    departed: np.ndarray


class Refit(NamedTuple):
    collection: Collection  # with its clusters up to date
    reasons: Mapping[int, str]  # the clusters to fit, each with why
    scores: WordScores

    @property
    def clusters(self) -> np.ndarray:
        return np.array(list(self.reasons), np.int64)


class Method(Protocol):
    name: ClassVar[str]
    overlapping_clusters: ClassVar[
        bool
    ]  # a category with several parents may be in several clusters
    min_df_from_size: ClassVar[int]  # from this size, a category ignores words of a single document
    takes_signals: ClassVar[bool]  # it can use others than the words

    @property
    def similarities(self) -> Similarities: ...

    @staticmethod
    def max_clusters(collection: Collection) -> int:
        """MAXC, or 0 for clusters of a given size."""

    @classmethod
    def fit(
        cls,
        collection: Collection,
        arrivals: Arrivals,
        earlier: Self | None,
        regrouped: Callable[[], Refit],
        workers: Workers,
    ) -> tuple[Self, Verdicts]:
        """Fit some clusters, and keep the others as they were.

        SQL finds those clusters meanwhile. `regrouped` waits for it, and so is best called late.
        """

    def trial(self, collection: Collection, scores: WordScores) -> Self:
        """As it would be without the held-out documents, for measuring it on them."""

    def retried(self, collection: Collection, scores: WordScores, workers: Workers) -> Self:
        """A trial for the same collection with other documents held out. This fits again."""

    def rank(self, collection: Collection, batch: Batch, alike: bool = False) -> Ranking:
        """If the documents are `alike`, all may be given the first one's candidates."""

    def bridged(self, collection: Collection, category: int, terms: np.ndarray) -> np.ndarray:
        """Of terms that the category never had, those that count for it by way of SC."""

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self: ...

    def save(self, writer: Writer) -> None: ...


def hits(categories: np.ndarray, labels: Lists) -> np.ndarray:
    """Which candidates are true labels."""
    found = np.zeros(categories.shape, bool)
    documents = labels.entry_rows
    label, rank = np.nonzero(categories[documents] == labels.items[:, None])
    found[documents[label], rank] = True
    return found


def judge(
    rows: np.ndarray, categories: np.ndarray, chances: np.ndarray, right: np.ndarray
) -> Verdicts:
    first = np.arange(len(rows)), chances.argmax(axis=1)
    return Verdicts(rows, categories[first], chances[first], (chances * right).max(axis=1))


def rank_stored(
    method: Method, collection: Collection, rows: np.ndarray, workers: Workers
) -> Ranking:
    def rank(part: np.ndarray) -> Ranking:
        return method.rank(collection, collection.batch(part))

    return Ranking.stack(workers.map(rank, in_batches(rows)))


def in_batches(rows: np.ndarray, most: int = 2000) -> list[np.ndarray]:
    """At least one batch. No split depends on the number of threads, so no result does."""
    return np.array_split(rows, max(-(-len(rows) // most), 1))
