"""What a retrain and the classifier ask of a method. `cosim` and `paper` are the two methods."""

from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels.allowed import ANYTHING, Allowed
from cosimdb.kernels.network import ABSENT, best_first
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection
from cosimdb.model.documents import Role
from cosimdb.signals.combined import Batch
from cosimdb.signals.signal import ChangeSet
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities
from cosimdb.workers import Workers

BATCH_ROWS = 2000
"""The documents that one thread ranks at a time. More share more work, and need more memory."""
SURELY_RECOGNISED = 0.5
"""From this closeness of its words, a text is spared the slower check of all the signals."""

Result = TypeVar("Result")


class Ranking(NamedTuple):
    """Each document's candidates, best first."""

    categories: np.ndarray  # documents × candidates, padded with -1
    scores: np.ndarray  # float32; their softmax says how the candidates compare
    closeness: np.ndarray  # documents × signals, from 0 to 1: how well it matches at best
    label_counts: np.ndarray  # int32: how many labels to give; 0 leaves that to the probabilities

    @classmethod
    def stack(cls, parts: Iterable["Ranking"]) -> "Ranking":
        rankings = list(parts)
        width = max(ranking.width for ranking in rankings)
        padded = [ranking.at_width(width) for ranking in rankings]
        return cls(*(np.concatenate(arrays) for arrays in zip(*padded, strict=True)))

    @property
    def width(self) -> int:
        return self.categories.shape[1]

    def take(self, rows: np.ndarray) -> "Ranking":
        return Ranking(*(array[rows] for array in self))

    def at_width(self, width: int) -> "Ranking":
        """Return the ranking cut or padded to so many candidates."""
        if width == self.width:
            return self
        padding = [(0, 0), (0, max(width - self.width, 0))]
        categories = np.pad(self.categories[:, :width], padding, constant_values=-1)
        scores = np.pad(self.scores[:, :width], padding, constant_values=ABSENT)
        return self._replace(categories=categories, scores=scores)

    def with_rows(self, rows: np.ndarray, new: "Ranking") -> "Ranking":
        """Return the ranking with the given rows replaced by those of `new`."""
        places = np.arange(len(self.categories))
        places[rows] = len(places) + np.arange(len(rows))
        return Ranking.stack([self, new]).take(places)

    def within(self, allowed: Allowed) -> "Ranking":
        """Return the ranking without the candidates that are not allowed."""
        if not len(allowed.sets):
            return self
        is_allowed = allowed.marks(self.categories)
        categories = np.where(is_allowed, self.categories, np.int32(-1))
        scores = np.where(is_allowed, self.scores, np.float32(ABSENT))
        categories, scores = best_first(categories, scores)
        return self._replace(categories=categories, scores=scores)


class Verdicts(NamedTuple):
    """What a method answers for stored documents when they are left out. `audit` shows these."""

    rows: np.ndarray
    categories: np.ndarray  # the first answer, or -1
    probabilities: np.ndarray
    label_probabilities: np.ndarray  # of the likeliest true label

    @classmethod
    def of(
        cls, rows: np.ndarray, candidates: np.ndarray, probabilities: np.ndarray, right: np.ndarray
    ) -> Self:
        best = np.arange(len(rows)), probabilities.argmax(axis=1)
        return cls(rows, candidates[best], probabilities[best], (probabilities * right).max(axis=1))

    @classmethod
    def stack(cls, parts: Iterable["Verdicts"]) -> "Verdicts":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


class Refit(NamedTuple):
    """The work that a retrain gives a method."""

    changes: ChangeSet
    representatives: np.ndarray  # for each labelled arrival: the row that leads its near copies
    clusters: list[int]  # those to fit; the others stay as they were
    word_scores: WordScores


class Links(NamedTuple):
    """Pairs of similar words. Each field has an entry for every pair."""

    terms: np.ndarray
    others: np.ndarray
    similarities: np.ndarray


class Measured(NamedTuple):
    """A method that has not seen a split's held-out documents, and its ranking of them."""

    method: "Method"
    ranking: Ranking


class Method(Protocol):
    """What is fitted to a collection. It ranks a document in two steps: `candidates`, `score`."""

    name: ClassVar[str]
    takes_signals: ClassVar[bool]  # it can use others than the words
    routes_to_clusters: ClassVar[bool]  # its candidates are whole clusters, and not categories
    overlapping_clusters: ClassVar[bool]  # a category with several parents may be in several
    min_df_from_size: ClassVar[int]  # a category of this size selects no word of a single document

    @property
    def similarities(self) -> Similarities:
        """Each cluster's SC matrix."""

    @staticmethod
    def max_clusters(collection: Collection) -> int:
        """Return the most clusters to make (MAXC), or 0 for clusters of a given size."""

    @classmethod
    def fit(
        cls, collection: Collection, refit: Refit, earlier: Self | None, workers: Workers
    ) -> tuple[Self, Verdicts]:
        """Fit some clusters, and keep the `earlier` method's others. Also judge the arrivals."""

    def validated(
        self, splits: list[Collection], word_scores: WordScores, workers: Workers
    ) -> tuple[Self, list[Measured]]:
        """Rank each split's held-out documents as if they had never been learnt.

        The first split is the collection that the method was fitted to. Each other holds out other
        documents, so all is fitted again for it. The method may tune a few numbers of its own on
        the results, so it is returned too.
        """

    def candidates(self, collection: Collection, batch: Batch, allowed: Allowed) -> np.ndarray:
        """Return what deserves a close look for each document, padded with -1.

        Each candidate is an allowed category, or holds one.
        """

    def score(self, collection: Collection, batch: Batch, candidates: np.ndarray) -> Ranking:
        """Rank the categories that each document's candidates stand for."""

    def links(self, collection: Collection, category: int, terms: np.ndarray) -> Links:
        """Return the words of a category's clusters that are like some terms which are new to it.

        Only terms that count for the category by way of SC have any.
        """

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self: ...

    def save(self, writer: Writer) -> None: ...


def rank(
    method: Method, collection: Collection, batch: Batch, allowed: Allowed = ANYTHING
) -> Ranking:
    """Rank each document's allowed categories."""
    candidates = method.candidates(collection, batch, allowed)
    return method.score(collection, batch, candidates).within(allowed)


def rank_stored(
    method: Method, collection: Collection, rows: np.ndarray, workers: Workers
) -> Ranking:
    """Rank learnt documents, in batches on several threads."""

    def rank_rows(some: np.ndarray) -> Ranking:
        return rank(method, collection, collection.batch(some))

    return Ranking.stack(workers.map(rank_rows, in_batches(rows)))


def map_held_out(
    function: Callable[[Collection, Batch], Result], collection: Collection, workers: Workers
) -> Iterator[Result]:
    """Apply a function to batches of the documents that measure, with all held-out ones out."""
    documents = collection.documents
    rest = collection.without(np.flatnonzero(documents.is_held_out))
    batches = in_batches(documents.rows(Role.HELD_OUT))
    return workers.map(lambda rows: function(rest, rest.batch(rows)), batches)


def unrecognised_rows(collection: Collection, batch: Batch, ranking: Ranking) -> np.ndarray:
    """Return the rows of a batch in which no signal has anything to go on."""
    (doubtful,) = (ranking.closeness[:, 0] < SURELY_RECOGNISED).nonzero()
    if not len(doubtful):
        return doubtful
    return doubtful[~collection.signals.recognises(batch.take(doubtful))]


def hits(candidates: np.ndarray, labels: Lists) -> np.ndarray:
    """Return which of each document's candidates are among its labels."""
    found = np.zeros(candidates.shape, bool)
    documents = labels.entry_rows
    entries, ranks = np.nonzero(candidates[documents] == labels.items[:, None])
    found[documents[entries], ranks] = True
    return found


def is_label(answers: np.ndarray, labels: Lists) -> np.ndarray:
    """Return whether each document's one answer is among its labels."""
    return hits(answers[:, None], labels)[:, 0]


def in_batches(rows: np.ndarray, most: int = BATCH_ROWS) -> list[np.ndarray]:
    """Cut rows into at least one batch. The number of threads has no say, so results repeat."""
    return np.array_split(rows, max(-(-len(rows) // most), 1))
