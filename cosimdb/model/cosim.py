"""The default method: a shortlist from the signals, scored by the ranker plus cluster weights."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from cosimdb.cosim.bridges import NEIGHBOURS, unite
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.counts import DOCUMENTS_SHIFT
from cosimdb.kernels.evidence import LENGTH
from cosimdb.kernels.logistic import PER_UNIT
from cosimdb.kernels.lookup import add_dot_products, pairs_by_category
from cosimdb.kernels.network import Network, best_first, log_odds
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.sparse import top_k
from cosimdb.model.cluster_weights import fit_clusters
from cosimdb.model.collection import Collection
from cosimdb.model.cross_fitting import CrossFitter
from cosimdb.model.method import Ranking, Refit, Verdicts
from cosimdb.model.ranker import load_ranker, save_ranker
from cosimdb.signals.combined import Batch
from cosimdb.signals.counts import cells_of
from cosimdb.signals.pseudo_labels import PseudoLabelSignal
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities, WordSimilarities
from cosimdb.workers import Workers

# The clusters share so many words for their SC matrices, within these limits for each. More words
# give `similar` more to show, and cost much time for next to no accuracy.
SC_WORDS = 30_000
FEWEST_SC_WORDS = 200
MOST_SC_WORDS = 1500
MOST_SC_WORDS_WITH_UNLABELLED = 3000

LEAST_HELD_OUT_SHARE = 0.04
"""If a larger share is held out, the weights take one more pass to learn from it. A smaller share
is not worth a second set of weights."""

# What was learnt from titles misleads on whole pages. So between these numbers of standard
# deviations above the usual log length, a text's scores move by up to this share to the prior's.
LONG_TEXT_FROM = 1.5
LONG_TEXT_TO = 3.5
LONG_TEXT_PRIOR_SHARE = 0.8
SMALLEST_LENGTH_SPREAD = 0.3

_NO_ROWS = Patched.of(Csr.empty(0, np.int8))


@dataclass(frozen=True)
class Cosim:
    name: ClassVar[str] = "cosim"
    takes_signals: ClassVar[bool] = True
    routes_to_clusters: ClassVar[bool] = False
    overlapping_clusters: ClassVar[bool] = False
    min_df_from_size: ClassVar[int] = 20  # which selects in a quarter of the time, as accurately

    shortlist_length: int  # of each signal
    ranker: Network
    long_text: tuple[float, float]  # the log lengths between which the prior takes over
    weights: Patched = _NO_ROWS  # categories × columns: the fitted weights plus the bridges
    validation_weights: Patched = _NO_ROWS  # without the held-out documents; none if the same
    examples: Patched = _NO_ROWS  # documents × categories, kept for refitting clusters
    similarities: Similarities = field(default_factory=Similarities)

    @staticmethod
    def max_clusters(collection: Collection) -> int:
        return collection.settings.max_clusters

    @classmethod
    def fit(
        cls, collection: Collection, refit: Refit, earlier: Self | None, workers: Workers
    ) -> tuple[Self, Verdicts]:
        """Score the arrivals out of fold, and fit the clusters to the examples that this gives.

        Only a full build trains the ranker.
        """
        rows = refit.changes.labelled_rows
        length = _shortlist_length(collection)
        cross_fitter = CrossFitter(collection, length, workers)
        if earlier:
            method = replace(earlier, shortlist_length=length)
            scored = cross_fitter.night(earlier.ranker, rows, refit.representatives)
        else:
            ranker, scored, features = cross_fitter.full_build(rows, refit.representatives)
            method = cls(length, ranker, _long_text(features[:, 0, LENGTH]))
        examples = method.examples.clear(refit.changes.departed_rows)
        count = len(collection.documents)
        examples = examples.with_rows(scored.verdicts.rows, scored.examples, count)
        method = replace(method, examples=examples)

        members = collection.clusters.members.take(np.array(refit.clusters, np.int64))
        words = refit.word_scores.within_clusters(members, _sc_words(collection))
        method = method._with_clusters_fitted(collection, refit.clusters, words.pattern, workers)
        similarities = _with_unlabelled_words(method.similarities, collection)
        return replace(method, similarities=similarities), scored.verdicts

    def without_held_out(self, collection: Collection, word_scores: WordScores) -> Self:
        if not self.validation_weights.height:
            return self
        return replace(self, weights=self.validation_weights)

    def refit_for_fold(
        self, collection: Collection, word_scores: WordScores, workers: Workers
    ) -> Self:
        """Fit only the weights again, with no bridges.

        The ranker has too few parameters to remember a document, and bridges weigh too little.
        """
        clusters = collection.clusters.live
        no_words = Lists.empty(len(clusters))
        method = self._with_clusters_fitted(collection, clusters, no_words, workers)
        return method.without_held_out(collection, word_scores)

    def candidates(self, collection: Collection, batch: Batch) -> np.ndarray:
        return collection.signals.propose(batch, self.shortlist_length)

    def score(self, collection: Collection, batch: Batch, candidates: np.ndarray) -> Ranking:
        """score = the ranker's log-odds + the document's vector · the category's weights"""
        signals = collection.signals
        evidence = signals.evidence(batch, candidates)
        scores = log_odds(self.ranker, evidence, candidates)
        vectors, width = signals.vectors(batch)
        pairs = pairs_by_category(candidates, len(collection.categories))
        add_dot_products(vectors, pairs, self.weights, width, 1 / PER_UNIT, scores)
        self._move_long_texts_to_prior(evidence, scores)
        categories, scores = best_first(candidates, scores)
        closeness = evidence[:, 0].take(signals.closeness_features, axis=1)
        return Ranking(categories, scores, closeness, np.zeros(batch.size, np.int32))

    def bridged(self, collection: Collection, category: int, terms: np.ndarray) -> np.ndarray:
        weights = self.weights.take(np.array([category]))
        positive = weights.columns[weights.values > 0]
        return terms[np.isin(collection.signals.term_columns(terms), positive)]

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        return cls(
            reader.value("length"),
            load_ranker(reader.part("ranker")),
            tuple(reader.value("long_text")),
            reader.patched("weights", _NO_ROWS.base),
            reader.training.patched("trial_weights", _NO_ROWS.base),
            reader.training.patched("examples", _NO_ROWS.base),
            similarities,
        )

    def save(self, writer: Writer) -> None:
        writer.value("length", self.shortlist_length)
        save_ranker(self.ranker, writer.part("ranker"))
        writer.value("long_text", self.long_text)
        writer.patched("weights", self.weights)
        writer.training.patched("trial_weights", self.validation_weights)
        writer.training.patched("examples", self.examples, narrow=True)

    def _move_long_texts_to_prior(self, evidence: np.ndarray, scores: np.ndarray) -> None:
        """Change the scores in place."""
        low, high = self.long_text
        (rows,) = (evidence[:, 0, LENGTH] > low).nonzero()
        if len(rows):
            excess = np.minimum((evidence[rows, :1, LENGTH] - low) / (high - low), 1)
            prior_scores = (evidence[rows] * self.ranker.prior).sum(axis=2)
            scores[rows] += LONG_TEXT_PRIOR_SHARE * excess * (prior_scores - scores[rows])

    def _with_clusters_fitted(
        self, collection: Collection, clusters: list[int], words: Lists, workers: Workers
    ) -> Self:
        """Return the method with new weights and SC for some clusters, given each one's words."""
        documents = collection.documents
        if self.weights.height:  # the full build has decided
            with_held_out = bool(self.validation_weights.height)
        else:
            held_out = np.count_nonzero(documents.is_held_out)
            with_held_out = bool(held_out > LEAST_HELD_OUT_SHARE * documents.labelled)
        members = collection.clusters.members.take(np.array(clusters, np.int64))
        fits = list(fit_clusters(collection, members, words, self.examples, with_held_out, workers))

        def with_new_rows(table: Patched, parts: list[Csr]) -> Patched:
            rows = ragged.stack([_NO_ROWS.base, *parts])
            return table.with_rows(members.items, rows, len(collection.categories))

        validation_weights = self.validation_weights
        if with_held_out:
            parts = [fit.validation_weights for fit in fits]
            validation_weights = with_new_rows(validation_weights, parts)
        fitted = {}
        for number, cluster in enumerate(clusters):
            (terms,) = words.row(number)
            fitted[cluster] = WordSimilarities(terms, fits[number].sc)
        return replace(
            self,
            weights=with_new_rows(self.weights, [fit.weights for fit in fits]),
            validation_weights=validation_weights,
            similarities=self.similarities.refitted(fitted, collection.clusters.live),
        )


def _shortlist_length(collection: Collection) -> int:
    """Return a length with room for the labels of 99% of documents, and half as many rivals."""
    documents = np.cumsum(collection.documents.label_histogram)
    labels = int(documents.searchsorted(0.99 * documents[-1]))
    return max(collection.settings.shortlist, labels + labels // 2)


def _sc_words(collection: Collection) -> int:
    """Return the most words in one cluster's SC."""
    share = SC_WORDS // max(len(collection.clusters.live), 1)
    return collection.settings.cluster_words or min(max(share, FEWEST_SC_WORDS), MOST_SC_WORDS)


def _long_text(log_lengths: np.ndarray) -> tuple[float, float]:
    mean = 0.0
    spread = SMALLEST_LENGTH_SPREAD
    if len(log_lengths):
        mean = log_lengths.mean()
        spread = max(log_lengths.std(), spread)
    return float(mean + LONG_TEXT_FROM * spread), float(mean + LONG_TEXT_TO * spread)


def _with_unlabelled_words(similarities: Similarities, collection: Collection) -> Similarities:
    """Add what unlabelled texts taught to the fitted clusters' SC, where people look for it.

    A cluster that was not fitted changes only to lose a word whose texts were all deleted.
    """
    signal = collection.signals.find(PseudoLabelSignal)
    if signal is None:
        return similarities
    vocabulary = collection.lexicon.vocabulary
    limit = collection.settings.cluster_words or MOST_SC_WORDS_WITH_UNLABELLED
    taught = signal.similar._replace(sc=top_k(signal.similar.sc, NEIGHBOURS))
    changed = {}
    for cluster, own in similarities.fitted.items():
        (members,) = collection.clusters.members.row(cluster)
        more = _by_relevance(taught, cells_of(signal.augmented.counts, members))
        more = more[vocabulary.are_words(more) & np.isin(more, own.terms, invert=True)]
        room = max(limit - len(own.terms), 0)
        changed[cluster] = unite(np.union1d(own.terms, more[:room]), [own, taught])
    for cluster in similarities.stored:
        own = similarities[cluster]
        is_known = vocabulary.are_words(own.terms)
        if not is_known.all():
            changed[cluster] = unite(own.terms[is_known], [own])
    return similarities.refitted(changed, collection.clusters.live)


def _by_relevance(similar: WordSimilarities, cells: Csr) -> np.ndarray:
    """Return the words of `similar` that a cluster has, or that are like those, best first.

    relevance = n + n × SC, where n counts the cluster's documents that have each word.
    """
    terms, sc = similar
    cells = cells.select_columns(terms)
    counts = np.bincount(cells.columns, cells.values >> DOCUMENTS_SHIFT, len(terms))
    relevance = counts + counts @ sc.to_scipy(len(terms))
    return terms[np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]]
