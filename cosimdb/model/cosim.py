"""A shortlist from the signals, a ranker over their features, and weights by cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.counts import DOCUMENTS_SHIFT
from cosimdb.kernels.evidence import LENGTH
from cosimdb.kernels.logistic import PER_UNIT
from cosimdb.kernels.matching import add_dot_products, pairs_by_category
from cosimdb.kernels.network import Network, best_first, log_odds
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import top_k
from cosimdb.model.cluster_weights import fit_clusters
from cosimdb.model.collection import Collection
from cosimdb.model.cross_fitting import Scorer
from cosimdb.model.method import Arrivals, Ranking, Refit, Verdicts
from cosimdb.model.ranker import load_ranker, save_ranker
from cosimdb.signals.combined import Batch
from cosimdb.signals.counts import cells_of
from cosimdb.signals.pseudo_labels import CosimilaritySignal
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities, WordSimilarities
from cosimdb.workers import Workers

NO_ROWS = Patched.of(Csr.empty(0, np.int8))
SC_WORDS, FEWEST_SC_WORDS, MOST_SC_WORDS = 30_000, 200, 1500
"""The words in all the SC matrices together, and in one. They cost much, and earn little here."""
SLIGHT = 0.04
"""Where a smaller share of the documents is held out, the weights do without them for good."""
DISTRUST = 0.8
"""What was learnt from titles misleads on whole pages, so a far longer text leans on the prior."""


@dataclass(frozen=True)
class Cosim:
    name: ClassVar[str] = "cosim"
    overlapping_clusters: ClassVar[bool] = False
    min_df_from_size: ClassVar[int] = 20
    takes_signals: ClassVar[bool] = True

    length: int  # of each signal's shortlist
    ranker: Network
    long_text: tuple[float, float]  # the log lengths between which the ranker loses trust
    weights: Patched = NO_ROWS  # for each category: its fitted weights plus its bridges
    trial_weights: Patched = NO_ROWS  # without the held-out documents, unless those are the same
    examples: Patched = NO_ROWS  # for each document, to refit clusters with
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
        examples = method.examples.clear(arrivals.departed)
        examples = examples.with_rows(
            scored.verdicts.rows, scored.examples, len(collection.documents)
        )
        method = replace(method, length=scorer.length, examples=examples)
        refit = regrouped()
        members = refit.collection.clusters.members.take(refit.clusters)
        words = refit.scores.within_clusters(members, _sc_words(refit.collection))
        method = method._refitted(refit.collection, refit.clusters, Lists(*words[:2]), workers)
        similarities = with_unlabelled(method.similarities, refit.collection)
        return replace(method, similarities=similarities), scored.verdicts

    def trial(self, collection: Collection, scores: WordScores) -> Self:
        return replace(self, weights=self.trial_weights) if len(self.trial_weights.places) else self

    def retried(self, collection: Collection, scores: WordScores, workers: Workers) -> Self:
        """The ranker has too few weights to remember a document, and bridges weigh too little."""
        clusters = np.array(collection.clusters.live)
        method = self._refitted(collection, clusters, Lists.empty(len(clusters)), workers)
        return method.trial(collection, scores)

    def rank(self, collection: Collection, batch: Batch, alike: bool = False) -> Ranking:
        signals = collection.signals
        shortlist = signals.propose(batch.take(np.arange(1)) if alike else batch, self.length)
        shortlist = shortlist.repeat(len(batch.keys), axis=0) if alike else shortlist
        evidence, (vectors, width) = signals.evidence(batch, shortlist), signals.vectors(batch)
        scores = log_odds(self.ranker, evidence, shortlist)
        pairs = pairs_by_category(shortlist, len(collection.categories))
        add_dot_products(vectors, pairs, self.weights, width, 1 / PER_UNIT, scores)
        low, high = self.long_text
        if len(long := (evidence[:, 0, LENGTH] > low).nonzero()[0]):
            distrust = DISTRUST * np.minimum((evidence[long, :1, LENGTH] - low) / (high - low), 1)
            scores[long] += distrust * (
                (evidence[long] * self.ranker.prior).sum(axis=2) - scores[long]
            )
        closeness = evidence[:, 0].take(signals.closeness, axis=1)
        return Ranking(*best_first(shortlist, scores), closeness, batch.keys * 0)

    def bridged(self, collection: Collection, category: int, terms: np.ndarray) -> np.ndarray:
        _, columns, values = self.weights.take(np.array([category]))
        return terms[np.isin(terms * collection.signals.stride, columns[values > 0])]

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        return cls(
            reader.value("length"),
            load_ranker(reader.part("ranker")),
            tuple(reader.value("long_text")),
            reader.patched("weights", NO_ROWS.base),
            reader.training.patched("trial_weights", NO_ROWS.base),
            reader.training.patched("examples", NO_ROWS.base),
            similarities,
        )

    def save(self, writer: Writer) -> None:
        writer.value("length", self.length)
        save_ranker(self.ranker, writer.part("ranker"))
        writer.value("long_text", self.long_text)
        writer.patched("weights", self.weights)
        writer.training.patched("trial_weights", self.trial_weights)
        writer.training.patched("examples", self.examples, narrow=True)

    def _refitted(
        self, collection: Collection, clusters: np.ndarray, words: Lists, workers: Workers
    ) -> Self:
        members = collection.clusters.members.take(clusters)
        documents = collection.documents
        twice = documents.held_out.sum() > SLIGHT * documents.labelled
        twice = bool(len(self.trial_weights.places) if len(self.weights.places) else twice)
        models = list(fit_clusters(collection, members, self.examples, words, twice, workers))
        fitted = {
            cluster: WordSimilarities(words.row(number)[0], model.sc)
            for number, (cluster, model) in enumerate(zip(clusters.tolist(), models, strict=True))
        }

        def replaced(table: Patched, part: int) -> Patched:
            rows = ragged.stack([NO_ROWS.base, *(model[part] for model in models)])
            return table.with_rows(members.items, rows, len(collection.categories))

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


NEIGHBOURS, MOST_WORDS = 10, 3000


def with_unlabelled(similarities: Similarities, collection: Collection) -> Similarities:
    """A cluster that was not fitted changes only to lose a word whose texts were all deleted."""
    signal = collection.signals.find(CosimilaritySignal)
    if signal is None:
        return similarities
    vocabulary, fitted = collection.signals.words.lexicon.vocabulary, {}
    taught = signal.similar._replace(sc=top_k(signal.similar.sc, NEIGHBOURS))
    for cluster, own in similarities.fitted.items():
        (members,) = collection.clusters.members.row(cluster)
        more = _by_relevance(taught, cells_of(signal.taught.counts, members))
        more = more[vocabulary.are_words(more) & np.isin(more, own.terms, invert=True)]
        room = max((collection.settings.cluster_words or MOST_WORDS) - len(own.terms), 0)
        fitted[cluster] = _united(np.union1d(own.terms, more[:room]), own, taught)
    for cluster in similarities.stored:
        own = similarities[cluster]
        if not (known := vocabulary.are_words(own.terms)).all():
            fitted[cluster] = _united(own.terms[known], own)
    return similarities.refitted(fitted, collection.clusters.live)


def _by_relevance(taught: WordSimilarities, cells: Csr) -> np.ndarray:
    """The words of a cluster's names, documents and guesses, and those like them, best first."""
    (terms, sc), cells = taught, cells.select_columns(taught.terms)
    own = np.bincount(cells.columns, cells.values >> DOCUMENTS_SHIFT, len(terms))
    relevance = own + np.bincount(sc.columns, own[sc.entry_rows] * sc.values, len(terms))
    return terms[np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]]


def _united(terms: np.ndarray, *parts: WordSimilarities) -> WordSimilarities:
    """Between some sorted terms, the greatest similarity that any part has, and a diagonal of 1."""
    count = len(terms)
    pairs, values = [np.arange(count) * (count + 1)], [np.ones(count, np.float32)]
    for words, sc in parts:
        places = np.where(np.isin(words, terms), terms.searchsorted(words), -1)
        rows, columns = places[sc.entry_rows], places[sc.columns]
        inside = (rows >= 0) & (columns >= 0)
        pairs.append((rows * count + columns)[inside])
        values.append(sc.values[inside])
    cells, which = np.unique(np.concatenate(pairs), return_inverse=True)
    greatest = np.zeros(len(cells), np.float32)
    np.maximum.at(greatest, which, np.concatenate(values))
    rows, columns = np.divmod(cells, max(count, 1))
    sc = Csr(ragged.starts_of_rows(rows, count), columns.astype(np.int32), greatest)
    return WordSimilarities(terms.astype(np.int32), sc)
