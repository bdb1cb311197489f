"""A shortlist from the signals, a ranker over their features, and weights by cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from cosimdb.cosim.left_out import Scorer
from cosimdb.cosim.ranker import load_ranker, save_ranker
from cosimdb.cosim.unlabelled import with_unlabelled
from cosimdb.cosim.weights import fit_clusters
from cosimdb.kernels import layers, ragged
from cosimdb.kernels.evidence import LENGTH
from cosimdb.kernels.layers import Layers
from cosimdb.kernels.logistic import PER_UNIT
from cosimdb.kernels.matching import by_category, dots
from cosimdb.kernels.network import Network, best_first, log_odds
from cosimdb.kernels.ragged import Lists
from cosimdb.model.collection import Collection
from cosimdb.model.method import Arrivals, Ranking, Refit, Verdicts
from cosimdb.scores import WordScores
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities, WordSimilarities
from cosimdb.workers import Workers

NO_ROWS = layers.of(ragged.empty(0, np.int8))
SC_WORDS, FEWEST_SC_WORDS, MOST_SC_WORDS = 30_000, 200, 1500
"""The words in all the SC matrices together, and in one. They cost much, and earn little here."""
SLIGHT = 0.04
"""Where a smaller share of the documents is held out, the weights do without them for good."""
DISTRUST = 0.8
"""What was learnt from titles misleads on whole pages, so a far longer text leans on the prior."""


@dataclass(frozen=True)
class Cosim:
    name: ClassVar[str] = "cosim"
    shared_custody: ClassVar[bool] = False
    lone_words: ClassVar[int] = 20
    takes_signals: ClassVar[bool] = True

    length: int  # of each signal's shortlist
    ranker: Network
    long_text: tuple[float, float]  # the log lengths between which the ranker loses trust
    weights: Layers = NO_ROWS  # for each category: its fitted weights plus its bridges
    trial_weights: Layers = NO_ROWS  # without the held-out documents, unless those are the same
    examples: Layers = NO_ROWS  # for each document, to refit clusters with
    similarities: Similarities = Similarities()  # noqa: RUF009

    @staticmethod
    def max_clusters(collection: Collection) -> int:
        return collection.settings.max_clusters

    @classmethod
    def fit(
        cls,
        collection: Collection,
        arrivals: Arrivals,
        earlier: Self | None,
        regrouped: Callable[[], Refit],
        workers: Workers,
    ) -> tuple[Self, Verdicts]:
        scorer = Scorer(collection, _shortlist_length(collection), workers)
        if earlier:
            method, scored = earlier, scorer.next_pass(earlier.ranker, arrivals)
        else:
            ranker, scored, evidence = scorer.first_pass(arrivals)
            method = cls(scorer.length, ranker, _long_text(evidence[:, 0, LENGTH]))
        examples = layers.clear(method.examples, arrivals.departed)
        examples = layers.replace(
            examples, scored.verdicts.rows, scored.examples, len(collection.documents)
        )
        method = replace(method, length=scorer.length, examples=examples)
        refit = regrouped()
        members = ragged.take(refit.collection.clusters.members, refit.clusters)
        words = refit.scores.within_clusters(members, _sc_words(refit.collection))
        method = method._refitted(refit.collection, refit.clusters, Lists(*words[:2]), workers)
        similarities = with_unlabelled(method.similarities, refit.collection)
        return replace(method, similarities=similarities), scored.verdicts

    def trial(self, collection: Collection, scores: WordScores) -> Self:
        return replace(self, weights=self.trial_weights) if len(self.trial_weights.places) else self

    def retried(self, collection: Collection, scores: WordScores, workers: Workers) -> Self:
        """The ranker has too few weights to remember a document, and bridges weigh too little."""
        clusters = np.array(collection.clusters.live)
        method = self._refitted(collection, clusters, ragged.no_lists(len(clusters)), workers)
        return method.trial(collection, scores)

    def rank(self, collection: Collection, batch: Batch, alike: bool = False) -> Ranking:
        signals = collection.signals
        shortlist = signals.propose(batch.take(np.arange(1)) if alike else batch, self.length)
        shortlist = shortlist.repeat(len(batch.keys), axis=0) if alike else shortlist
        evidence, (vectors, width) = signals.evidence(batch, shortlist), signals.vectors(batch)
        scores = log_odds(self.ranker, evidence, shortlist)
        pairs = by_category(shortlist, len(collection.categories))
        dots(vectors, pairs, self.weights, width, 1 / PER_UNIT, scores)
        low, high = self.long_text
        if len(long := (evidence[:, 0, LENGTH] > low).nonzero()[0]):
            distrust = DISTRUST * np.minimum((evidence[long, :1, LENGTH] - low) / (high - low), 1)
            scores[long] += distrust * (
                (evidence[long] * self.ranker.prior).sum(axis=2) - scores[long]
            )
        closeness = evidence[:, 0].take(signals.closeness, axis=1)
        return Ranking(*best_first(shortlist, scores), closeness, batch.keys * 0)

    def bridged(self, collection: Collection, category: int, terms: np.ndarray) -> np.ndarray:
        _, columns, values = layers.take(self.weights, np.array([category]))
        return terms[np.isin(terms * collection.signals.stride, columns[values > 0])]

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        return cls(
            reader.value("length"),
            load_ranker(reader.part("ranker")),
            tuple(reader.value("long_text")),
            reader.layers("weights", NO_ROWS.base),
            reader.training.layers("trial_weights", NO_ROWS.base),
            reader.training.layers("examples", NO_ROWS.base),
            similarities,
        )

    def save(self, writer: Writer) -> None:
        writer.value("length", self.length)
        save_ranker(self.ranker, writer.part("ranker"))
        writer.value("long_text", self.long_text)
        writer.layers("weights", self.weights)
        writer.training.layers("trial_weights", self.trial_weights)
        writer.training.layers("examples", self.examples, narrow=True)

    def _refitted(
        self, collection: Collection, clusters: np.ndarray, words: Lists, workers: Workers
    ) -> Self:
        members = ragged.take(collection.clusters.members, clusters)
        documents = collection.documents
        twice = documents.held_out.sum() > SLIGHT * documents.labelled
        twice = bool(len(self.trial_weights.places) if len(self.weights.places) else twice)
        models = list(fit_clusters(collection, members, self.examples, words, twice, workers))
        fitted = {
            cluster: WordSimilarities(ragged.row(words, number)[0], model.sc)
            for number, (cluster, model) in enumerate(zip(clusters.tolist(), models, strict=True))
        }

        def replaced(table: Layers, part: int) -> Layers:
            rows = ragged.stack([NO_ROWS.base, *(model[part] for model in models)])
            return layers.replace(table, members.items, rows, len(collection.categories))

        return replace(
            self,
            trial_weights=replaced(self.trial_weights, 0) if twice else NO_ROWS,
            weights=replaced(self.weights, int(twice)),
            similarities=self.similarities.refitted(fitted, collection.clusters.live),
        )


def _shortlist_length(collection: Collection) -> int:
    """Long enough for all the labels of nearly any document, and for some rivals."""
    documents = np.cumsum(collection.documents.label_counts)
    labels = int(documents.searchsorted(0.99 * documents[-1]))
    return max(collection.settings.shortlist, labels + labels // 2)


def _sc_words(collection: Collection) -> int:
    share = SC_WORDS // max(len(collection.clusters.live), 1)
    return collection.settings.cluster_words or min(max(share, FEWEST_SC_WORDS), MOST_SC_WORDS)


def _long_text(log_lengths: np.ndarray) -> tuple[float, float]:
    mean, spread = (
        (log_lengths.mean(), max(log_lengths.std(), 0.3)) if len(log_lengths) else (0, 0.3)
    )
    return float(mean + 1.5 * spread), float(mean + 3.5 * spread)
