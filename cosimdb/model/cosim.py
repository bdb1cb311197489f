"""The default method: a shortlist, scored by the ranker, the cluster weights and the vectors."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from cosimdb.cosim.vectors import CosimVectors
from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import ANYTHING, Allowed, heaviest
from cosimdb.kernels.evidence import LENGTH
from cosimdb.kernels.logistic import PER_UNIT
from cosimdb.kernels.lookup import add_dot_products, pairs_by_category
from cosimdb.kernels.network import Network, log_odds
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.shortlist import unite
from cosimdb.model.cluster_similarities import find_links, refit_similarities
from cosimdb.model.cluster_weights import costs_to_try, fit_clusters
from cosimdb.model.collection import Collection
from cosimdb.model.cross_fitting import CrossFitter
from cosimdb.model.documents import Role
from cosimdb.model.method import Links, Measured, Ranking, Refit, Verdicts, hits, map_held_out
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
FEWEST_RESTRICTED_CANDIDATES = 5

LEAST_HELD_OUT_SHARE = 0.04
"""If a larger share is held out, the model that answers has weights and vectors of its own, which
have learnt those documents too. A smaller share is not worth a second set."""

# What was learnt from titles misleads on whole pages. So between these numbers of standard
# deviations above the usual log length, a text's scores move by up to this share to the prior's.
LONG_TEXT_FROM = 1.5
LONG_TEXT_TO = 3.5
LONG_TEXT_PRIOR_SHARE = 0.6
SMALLEST_LENGTH_SPREAD = 0.3

_NO_ROWS = Patched.of(Csr.empty(0, np.int8))


class LongText(NamedTuple):
    """The log lengths between which a text's scores move to the prior's, and how far at most."""

    low: float
    high: float
    prior_share: float = LONG_TEXT_PRIOR_SHARE


class Fitted(NamedTuple):
    """The parts of the method that remember the documents which they were fitted to."""

    weights: Patched = _NO_ROWS  # categories × columns
    vectors: CosimVectors = CosimVectors()

    @classmethod
    def load(cls, reader: Reader, weights_name: str, vectors_name: str) -> Self:
        weights = reader.patched(weights_name, _NO_ROWS.base)
        return cls(weights, CosimVectors.load(reader.part(vectors_name)))

    def save(self, writer: Writer, weights_name: str, vectors_name: str) -> None:
        writer.patched(weights_name, self.weights)
        self.vectors.save(writer.part(vectors_name))


@dataclass(frozen=True)
class Cosim:
    name: ClassVar[str] = "cosim"
    takes_signals: ClassVar[bool] = True
    routes_to_clusters: ClassVar[bool] = False
    overlapping_clusters: ClassVar[bool] = False
    min_df_from_size: ClassVar[int] = 20  # which selects in a quarter of the time, as accurately

    shortlist_length: int  # of each signal
    ranker: Network
    long_text: LongText
    sets: tuple[Fitted, ...]
    """The first set answers. The last is measured, and has not seen the held-out documents.
    A large store has one set for both."""
    full_build_rows: int  # later rows are documents that the terms' vectors have not learnt
    cost: float = 0.0  # C of the weights
    mix: np.ndarray = field(default_factory=lambda: PLAIN_SUM)  # t × (1, a, b), as in mix.py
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
            long_text = _long_text(features[:, 0, LENGTH])
            method = cls(length, ranker, long_text, _no_sets(collection), len(collection.documents))
        examples = method.examples.clear(refit.changes.departed_rows)
        count = len(collection.documents)
        examples = examples.with_rows(scored.verdicts.rows, scored.examples, count)
        method = replace(method, examples=examples)

        if earlier:
            method = method._with_category_vectors(collection, refit.clusters, workers)
            method = method._with_weights(collection, refit.clusters, workers)
        else:
            method = method._with_vectors(collection, refit.word_scores, workers)
            method = method._with_weights_at_best_cost(collection, workers)
        similarities = refit_similarities(
            method.similarities, method.vectors, collection, refit, workers
        )
        return replace(method, similarities=similarities), scored.verdicts

    @property
    def vectors(self) -> CosimVectors:
        return self.sets[0].vectors

    def validated(
        self, splits: list[Collection], word_scores: WordScores, workers: Workers
    ) -> tuple[Self, list[Measured]]:
        """Also fit the mix. The ranker is kept, since it is too small to remember a document."""
        collection, *other_splits = splits
        own = self._score_held_out(collection, workers)
        methods = [replace(self, sets=self.sets[-1:])]
        others = []
        for split in other_splits:
            method = self._fitted_again(split, word_scores, workers)
            methods.append(method)
            others.append(method._score_held_out(split, workers))
        # The examples were scored with the other splits' documents in the counts. So the weights
        # have learnt to cancel those, and would look harmful on them. Those documents still serve
        # the calibration, where this can only make the model seem a little worse than it is.
        sample = ScoreParts.stack([own, *(scored.with_weights_fixed() for scored in others)])
        mix = fit_mix(sample, prior_mix(collection)).mix
        measured = [
            Measured(replace(method, mix=mix), scored.ranked(mix))
            for method, scored in zip(methods, (own, *others), strict=True)
        ]
        return replace(self, mix=mix), measured

    def candidates(self, collection: Collection, batch: Batch, allowed: Allowed) -> np.ndarray:
        shortlist = collection.signals.propose(batch, self.shortlist_length, allowed)
        if not collection.settings.leaves_out(VECTORS):
            length = int(PROPOSED_SHARE * self.shortlist_length)
            nearest = self.vectors.propose(batch.terms, length, allowed)
            shortlist = unite(np.hstack([shortlist, nearest]))
        return _filled_up(shortlist, collection, allowed) if len(allowed.sets) else shortlist

    def score(self, collection: Collection, batch: Batch, candidates: np.ndarray) -> Ranking:
        return self._score_parts(collection, batch, candidates).ranked(self.mix)

    def links(self, collection: Collection, category: int, terms: np.ndarray) -> Links:
        clusters = collection.clusters.of(category)  # one, or none if it is no answer
        words = self.similarities[clusters[0]].terms if clusters else terms[:0]
        _, _, vectors_weight = self.mix
        used = terms if vectors_weight else terms[:0]
        return find_links(self.vectors, category, used, words)

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        sets = (Fitted.load(reader, "weights", "vectors"),)
        measured = Fitted.load(reader.training, "trial_weights", "trial_vectors")
        return cls(
            reader.value("length"),
            load_ranker(reader.part("ranker")),
            LongText(*reader.value("long_text")),
            (*sets, measured) if measured.weights.height else sets,
            reader.value("full_build_rows", missing=0),
            reader.value("cost", missing=0.0),
            reader.array("mix", np.float32),
            reader.training.patched("examples", _NO_ROWS.base),
            similarities,
        )

    def save(self, writer: Writer) -> None:
        writer.value("length", self.shortlist_length)
        save_ranker(self.ranker, writer.part("ranker"))
        writer.value("long_text", list(self.long_text))
        self.sets[0].save(writer, "weights", "vectors")
        measured = self.sets[1] if len(self.sets) > 1 else Fitted()
        measured.save(writer.training, "trial_weights", "trial_vectors")
        writer.value("full_build_rows", self.full_build_rows)
        writer.value("cost", self.cost)
        writer.array("mix", self.mix)
        writer.training.patched("examples", self.examples, narrow=True)

    def _score_parts(
        self, collection: Collection, batch: Batch, candidates: np.ndarray
    ) -> ScoreParts:
        """Return the ranker's log-odds, the product with the weights, and the vectors' cosine."""
        signals = collection.signals
        evidence = signals.evidence(batch, candidates)
        products = np.zeros(candidates.shape, np.float32)
        documents, width = signals.vectors(batch)  # sparse rows, and not co-similarity vectors
        pairs = pairs_by_category(candidates, len(collection.categories))
        add_dot_products(documents, pairs, self.sets[0].weights, width, 1 / PER_UNIT, products)
        cosines = self.vectors.cosines(batch.terms, candidates)
        parts = np.stack([log_odds(self.ranker, evidence, candidates), products, cosines], axis=2)
        self._move_long_texts_to_prior(evidence, parts)
        closeness = evidence[:, 0].take(signals.closeness_features, axis=1)
        return ScoreParts(candidates, parts, closeness, hits(candidates, batch.labels))

    def _move_long_texts_to_prior(self, evidence: np.ndarray, parts: np.ndarray) -> None:
        """Change the parts of the scores in place."""
        low, high, prior_share = self.long_text
        (rows,) = (evidence[:, 0, LENGTH] > low).nonzero()
        if len(rows):
            excess = np.minimum((evidence[rows, :1, LENGTH] - low) / (high - low), 1)
            share = prior_share * excess
            parts[rows] *= 1 - share[:, :, None]
            parts[rows, :, 0] += share * (evidence[rows] * self.ranker.prior).sum(axis=2)

    def _score_held_out(self, collection: Collection, workers: Workers) -> ScoreParts:
        """Score the documents that measure, with the set that has not seen them."""
        method = replace(self, sets=self.sets[-1:])

        def score(rest: Collection, batch: Batch) -> ScoreParts:
            return method._score_parts(rest, batch, method.candidates(rest, batch, ANYTHING))

        return ScoreParts.stack(map_held_out(score, collection, workers))

    def _fitted_again(self, split: Collection, word_scores: WordScores, workers: Workers) -> Self:
        """Return the method with one new set, which has not seen a split's held-out documents.

        As in the set that answers, the terms' vectors have not seen those of later nights either.
        """
        documents = split.documents
        later = self.full_build_rows + np.flatnonzero(documents.is_labelled[self.full_build_rows :])
        # The role keeps them out of the vectors, and unlike HELD_OUT does not make them measure.
        at_full_build = split.with_documents(documents.with_role(later, Role.HELD_OUT_COPY))
        method = replace(self, sets=(Fitted(),))._with_vectors(at_full_build, word_scores, workers)
        if len(later):
            method = method._with_category_vectors(split, split.clusters.live, workers)
        return method._with_weights(split, split.clusters.live, workers)

    def _with_vectors(
        self, collection: Collection, word_scores: WordScores, workers: Workers
    ) -> Self:
        """Return the method with new vectors for the terms and the categories, and no weights."""
        vectors = fit_vectors(collection, self.examples, len(self.sets), word_scores, workers)
        return replace(self, sets=tuple(Fitted(vectors=own) for own in vectors))

    def _with_category_vectors(
        self, collection: Collection, clusters: list[int], workers: Workers
    ) -> Self:
        """Return the method with new vectors for the categories of some clusters."""
        categories = collection.clusters.members_of(clusters).items
        weights, vectors = zip(*self.sets, strict=True)
        refitted = refit_categories(list(vectors), collection, self.examples, categories, workers)
        return replace(self, sets=tuple(map(Fitted, weights, refitted)))

    def _with_weights(self, collection: Collection, clusters: list[int], workers: Workers) -> Self:
        """Return the method with new weights for some clusters."""
        members = collection.clusters.members_of(clusters)
        with_held_out = len(self.sets) > 1
        fits = list(
            fit_clusters(collection, members, self.examples, self.cost, with_held_out, workers)
        )
        sets = []
        for number, fitted in enumerate(self.sets):
            rows = ragged.stack([_NO_ROWS.base, *(weights[number] for weights in fits)])
            weights = fitted.weights.with_rows(members.items, rows, len(collection.categories))
            sets.append(fitted._replace(weights=weights))
        return replace(self, sets=tuple(sets))

    def _with_weights_at_best_cost(self, collection: Collection, workers: Workers) -> Self:
        """Fit all the clusters at each cost, and keep what does best on the held-out documents."""
        methods = [
            replace(self, cost=cost)._with_weights(collection, collection.clusters.live, workers)
            for cost in costs_to_try(collection)
        ]

        def loss(method: Self) -> float:
            scored = method._score_held_out(collection, workers)
            return fit_mix(scored, prior_mix(collection)).loss

        return min(methods, key=loss) if len(methods) > 1 else methods[0]


def _filled_up(shortlist: np.ndarray, collection: Collection, allowed: Allowed) -> np.ndarray:
    """Give the restricted documents that have few candidates their largest allowed categories.

    A restriction is evidence too, so its categories are worth a look even if no word leads there.
    """
    width = shortlist.shape[1]
    fewest = min(FEWEST_RESTRICTED_CANDIDATES, width)
    (rows,) = (shortlist[:, fewest - 1] < 0).nonzero()
    if len(rows):
        categories = collection.categories
        sizes = (categories.answerable * (1 + categories.documents)).astype(np.float32)
        largest = heaviest(allowed.take(rows), sizes, fewest)
        shortlist[rows] = unite(np.hstack([shortlist[rows], largest]))[:, :width]
    return shortlist


def _no_sets(collection: Collection) -> tuple[Fitted, ...]:
    """Return the empty sets that a full build starts from."""
    held_out = np.count_nonzero(collection.documents.is_held_out)
    if held_out > LEAST_HELD_OUT_SHARE * collection.documents.labelled:
        return Fitted(), Fitted()
    return (Fitted(),)


def _shortlist_length(collection: Collection) -> int:
    """Return a length with room for the labels of 99% of documents, and half as many rivals."""
    documents = np.cumsum(collection.documents.label_histogram)
    labels = int(documents.searchsorted(0.99 * documents[-1]))
    return max(collection.settings.shortlist, labels + labels // 2)


def _long_text(log_lengths: np.ndarray) -> LongText:
    mean = 0.0
    spread = SMALLEST_LENGTH_SPREAD
    if len(log_lengths):
        mean = log_lengths.mean()
        spread = max(log_lengths.std(), spread)
    return LongText(float(mean + LONG_TEXT_FROM * spread), float(mean + LONG_TEXT_TO * spread))
