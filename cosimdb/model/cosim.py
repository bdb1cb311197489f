"""The default method: a shortlist, scored by the ranker, the cluster weights and the vectors."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.cosim.vectors import CosimVectors
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.evidence import LENGTH
from cosimdb.kernels.logistic import PER_UNIT
from cosimdb.kernels.lookup import add_dot_products, pairs_by_category
from cosimdb.kernels.network import Network, log_odds
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.shortlist import unite
from cosimdb.model.cluster_similarities import find_links, refit_similarities
from cosimdb.model.cluster_weights import fit_clusters
from cosimdb.model.collection import Collection
from cosimdb.model.cross_fitting import CrossFitter
from cosimdb.model.documents import Role
from cosimdb.model.method import Links, Ranking, Refit, Verdicts, hits, map_held_out
from cosimdb.model.mix import PLAIN_SUM, ScoreParts, fit_mix, prior_mix
from cosimdb.model.ranker import load_ranker, save_ranker
from cosimdb.model.vector_fitting import fit_vectors, refit_categories
from cosimdb.settings import VECTORS
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities
from cosimdb.workers import Workers

PROPOSED_SHARE = 0.5
"""The vectors propose this share of a shortlist's length. Twice as many gain 0.1 points."""

LEAST_HELD_OUT_SHARE = 0.04
"""If a larger share is held out, the model that answers has weights and vectors of its own, which
have learnt those documents too. A smaller share is not worth a second set."""

# What was learnt from titles misleads on whole pages. So between these numbers of standard
# deviations above the usual log length, a text's scores move by up to this share to the prior's.
LONG_TEXT_FROM = 1.5
LONG_TEXT_TO = 3.5
LONG_TEXT_PRIOR_SHARE = 0.8
SMALLEST_LENGTH_SPREAD = 0.3

_NO_ROWS = Patched.of(Csr.empty(0, np.int8))


class Fitted(NamedTuple):
    """The parts of the method that remember the documents which they were fitted to."""

    weights: Patched = _NO_ROWS  # categories × columns
    vectors: CosimVectors = CosimVectors()


_NOTHING = Fitted()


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
    fitted: Fitted = _NOTHING
    for_validation: Fitted = _NOTHING  # without the held-out documents; empty if `fitted` is so
    mix: np.ndarray = field(default_factory=lambda: PLAIN_SUM)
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

        Only a full build trains the ranker and the terms' vectors.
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

        if earlier:
            has_two_sets = bool(earlier.for_validation.weights.height)
        else:
            held_out = np.count_nonzero(collection.documents.is_held_out)
            has_two_sets = bool(held_out > LEAST_HELD_OUT_SHARE * collection.documents.labelled)
        method = method._with_weights(collection, refit.clusters, has_two_sets, workers)
        method = method._with_vectors(collection, refit, has_two_sets, bool(earlier), workers)
        similarities = refit_similarities(
            method.similarities, method.fitted.vectors, collection, refit, workers
        )
        return replace(method, similarities=similarities), scored.verdicts

    def validated(
        self, splits: list[Collection], word_scores: WordScores, workers: Workers
    ) -> tuple[Self, list[Ranking]]:
        """Also fit the mix. The ranker is kept, since it is too small to remember a document."""
        scored = []
        right = []
        for split in splits:
            if split is not splits[0]:
                fitted = self._fitted_for_fold(split, word_scores, workers)
            else:
                fitted = self.for_validation if self.for_validation.weights.height else self.fitted
            parts = map_held_out(replace(self, fitted=fitted)._shortlist_and_score, split, workers)
            scored.append(ScoreParts.stack(parts))
            labels = split.documents.labels.take(split.documents.rows(Role.HELD_OUT))
            right.append(hits(scored[-1].candidates, labels))
        # The examples were scored with the other splits' documents in the counts. So the weights
        # have learnt to cancel those, and would look harmful on them.
        evidence = [scored[0], *(parts.with_weights_fixed() for parts in scored[1:])]
        mix = fit_mix(ScoreParts.stack(evidence), np.vstack(right), prior_mix(splits[0].signals))
        return replace(self, mix=mix), [parts.ranked(mix) for parts in scored]

    def candidates(self, collection: Collection, batch: Batch) -> np.ndarray:
        shortlist = collection.signals.propose(batch, self.shortlist_length)
        if collection.settings.leaves_out(VECTORS):
            return shortlist
        length = int(PROPOSED_SHARE * self.shortlist_length)
        return unite(np.hstack([shortlist, self.fitted.vectors.propose(batch.terms, length)]))

    def score(self, collection: Collection, batch: Batch, candidates: np.ndarray) -> Ranking:
        return self._score_parts(collection, batch, candidates).ranked(self.mix)

    def links(self, collection: Collection, category: int, terms: np.ndarray) -> Links:
        clusters = collection.clusters.of(category)  # one, or none for an inner category
        words = self.similarities[clusters[0]].terms if clusters else terms[:0]
        _, _, vector_weight = self.mix
        return find_links(
            self.fitted.vectors, category, terms if vector_weight else terms[:0], words
        )

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        training = reader.training
        fitted = Fitted(
            reader.patched("weights", _NO_ROWS.base), CosimVectors.load(reader.part("vectors"))
        )
        for_validation = Fitted(
            training.patched("trial_weights", _NO_ROWS.base),
            CosimVectors.load(training.part("trial_vectors")),
        )
        return cls(
            reader.value("length"),
            load_ranker(reader.part("ranker")),
            tuple(reader.value("long_text")),
            fitted,
            for_validation,
            reader.array("mix", np.float32),
            training.patched("examples", _NO_ROWS.base),
            similarities,
        )

    def save(self, writer: Writer) -> None:
        writer.value("length", self.shortlist_length)
        save_ranker(self.ranker, writer.part("ranker"))
        writer.value("long_text", self.long_text)
        writer.patched("weights", self.fitted.weights)
        self.fitted.vectors.save(writer.part("vectors"))
        writer.array("mix", self.mix)
        training = writer.training
        training.patched("trial_weights", self.for_validation.weights)
        self.for_validation.vectors.save(training.part("trial_vectors"))
        training.patched("examples", self.examples, narrow=True)

    def _shortlist_and_score(self, collection: Collection, batch: Batch) -> ScoreParts:
        return self._score_parts(collection, batch, self.candidates(collection, batch))

    def _score_parts(
        self, collection: Collection, batch: Batch, candidates: np.ndarray
    ) -> ScoreParts:
        """Return the ranker's log-odds, the product with the weights, and the vectors' cosine."""
        signals = collection.signals
        evidence = signals.evidence(batch, candidates)
        products = np.zeros(candidates.shape, np.float32)
        documents, width = signals.vectors(batch)
        pairs = pairs_by_category(candidates, len(collection.categories))
        add_dot_products(documents, pairs, self.fitted.weights, width, 1 / PER_UNIT, products)
        cosines = self.fitted.vectors.cosines(batch.terms, candidates)
        parts = np.stack([log_odds(self.ranker, evidence, candidates), products, cosines], axis=2)
        self._move_long_texts_to_prior(evidence, parts)
        closeness = evidence[:, 0].take(signals.closeness_features, axis=1)
        return ScoreParts(candidates, parts, closeness)

    def _move_long_texts_to_prior(self, evidence: np.ndarray, parts: np.ndarray) -> None:
        """Change the parts of the scores in place."""
        low, high = self.long_text
        (rows,) = (evidence[:, 0, LENGTH] > low).nonzero()
        if len(rows):
            excess = np.minimum((evidence[rows, :1, LENGTH] - low) / (high - low), 1)
            share = LONG_TEXT_PRIOR_SHARE * excess
            parts[rows] *= 1 - share[:, :, None]
            parts[rows, :, 0] += share * (evidence[rows] * self.ranker.prior).sum(axis=2)

    def _with_weights(
        self, collection: Collection, clusters: list[int], has_two_sets: bool, workers: Workers
    ) -> Self:
        """Return the method with new weights for some clusters."""
        members = collection.clusters.members.take(np.array(clusters, np.int64))
        fits = list(fit_clusters(collection, members, self.examples, has_two_sets, workers))

        def with_new_rows(fitted: Fitted, parts: list[Csr]) -> Fitted:
            rows = ragged.stack([_NO_ROWS.base, *parts])
            weights = fitted.weights.with_rows(members.items, rows, len(collection.categories))
            return fitted._replace(weights=weights)

        method = replace(self, fitted=with_new_rows(self.fitted, [fit.weights for fit in fits]))
        if not has_two_sets:
            return method
        parts = [fit.validation_weights for fit in fits]
        return replace(method, for_validation=with_new_rows(self.for_validation, parts))

    def _with_vectors(
        self,
        collection: Collection,
        refit: Refit,
        has_two_sets: bool,
        is_night: bool,
        workers: Workers,
    ) -> Self:
        """Return the method with new vectors: all, or at night the fitted clusters' categories'."""
        categories = collection.clusters.members.take(np.array(refit.clusters, np.int64)).items
        held_out = np.flatnonzero(collection.documents.is_held_out)

        def renewed(fitted: Fitted, left_out: np.ndarray) -> Fitted:
            if is_night:
                vectors = refit_categories(
                    fitted.vectors, collection, self.examples, left_out, categories, workers
                )
            else:
                scores = refit.word_scores
                vectors = fit_vectors(collection, self.examples, left_out, scores, workers)
            return fitted._replace(vectors=vectors)

        if not has_two_sets:
            return replace(self, fitted=renewed(self.fitted, held_out))
        return replace(
            self,
            fitted=renewed(self.fitted, held_out[:0]),
            for_validation=renewed(self.for_validation, held_out),
        )

    def _fitted_for_fold(
        self, split: Collection, word_scores: WordScores, workers: Workers
    ) -> Fitted:
        """Return weights and vectors that are fitted afresh, without a split's held-out ones."""
        method = self._with_weights(split, split.clusters.live, False, workers)
        held_out = np.flatnonzero(split.documents.is_held_out)
        vectors = fit_vectors(split, self.examples, held_out, word_scores, workers)
        return Fitted(method.fitted.weights, vectors)


def _shortlist_length(collection: Collection) -> int:
    """Return a length with room for the labels of 99% of documents, and half as many rivals."""
    documents = np.cumsum(collection.documents.label_histogram)
    labels = int(documents.searchsorted(0.99 * documents[-1]))
    return max(collection.settings.shortlist, labels + labels // 2)


def _long_text(log_lengths: np.ndarray) -> tuple[float, float]:
    mean = 0.0
    spread = SMALLEST_LENGTH_SPREAD
    if len(log_lengths):
        mean = log_lengths.mean()
        spread = max(log_lengths.std(), spread)
    return float(mean + LONG_TEXT_FROM * spread), float(mean + LONG_TEXT_TO * spread)
