"""Two decisions: route a document to clusters, and let their nearest documents vote."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import ClassVar, Self

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.allowed import Allowed
from cosimdb.kernels.network import ABSENT
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.voting import Nearest, fill_up, find_nearest, vote
from cosimdb.model.calibration import Calibration, RankedSample
from cosimdb.model.collection import Collection
from cosimdb.model.method import (
    Links,
    Measured,
    Ranking,
    Refit,
    Verdicts,
    hits,
    map_held_out,
    rank,
    rank_stored,
)
from cosimdb.paper.router import Router, allowed_nodes, fit_router, load_router, route, save_router
from cosimdb.paper.voters import Voters, fit_clusters, normalised_vectors
from cosimdb.paper.words import WordCounts
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities
from cosimdb.workers import Workers

CATEGORIES_IN_A_CLUSTER = 1139 / 91  # as in the paper's experiment
MOST_CLUSTERS = 400
"""Unless MAXC is given. More are each quicker to fit, and lose more answers in routing."""
MOST_CANDIDATES = 200
RUNNERS_UP = 20
"""So many documents after a cluster's voters put the categories without a vote in order."""

# score = VOTE_POWER × ln(votes + VOTE_FLOOR), so the softmax goes by the square of the votes.
VOTE_POWER = 2
VOTE_FLOOR = 0.01

# A verdict costs a whole classification, so only a sample of a large retrain's arrivals gets one.
MOST_VERDICTS = 20_000
VERDICT_CANDIDATES = 20


@dataclass(frozen=True)
class Paper:
    name: ClassVar[str] = "paper"
    takes_signals: ClassVar[bool] = False
    routes_to_clusters: ClassVar[bool] = True
    overlapping_clusters: ClassVar[bool] = True
    min_df_from_size: ClassVar[int] = 1 << 30  # never

    router: Router
    voters: Voters  # of all the clusters, one after another
    starts: np.ndarray  # where each cluster's voters start
    similarities: Similarities
    verdict_weights: np.ndarray | None = None  # the calibration of verdicts, from the full build
    is_validating: bool = False  # it has not seen the stored documents that it is asked about

    @staticmethod
    def max_clusters(collection: Collection) -> int:
        """Unless MAXC is given, there are enough clusters for the categories and the documents."""
        settings = collection.settings
        by_categories = round(collection.categories.answerable.sum() / CATEGORIES_IN_A_CLUSTER)
        by_documents = ceil(collection.categories.documents.sum() / settings.cluster_documents)
        return settings.max_clusters or min(max(by_categories, by_documents, 1), MOST_CLUSTERS)

    @classmethod
    def fit(
        cls, collection: Collection, refit: Refit, earlier: Self | None, workers: Workers
    ) -> tuple[Self, Verdicts]:
        """Fit the clusters' voters and SC, and the whole router anew."""
        scores = refit.word_scores
        voters, starts, similarities = _fit_voters(
            collection, refit.clusters, earlier, scores, workers
        )
        router = _fit_router(collection, scores, without=np.arange(0))
        weights = earlier.verdict_weights if earlier else None
        method = cls(router, voters, starts, similarities, weights)
        return method._judged(collection, refit.changes.labelled_rows, workers)

    def validated(
        self, splits: list[Collection], word_scores: WordScores, workers: Workers
    ) -> tuple[Self, list[Measured]]:
        measured = []
        for split in splits:
            method = self if split is splits[0] else self._refitted(split, word_scores, workers)
            method = method._without_held_out(split, word_scores)
            ranking = Ranking.stack(map_held_out(partial(rank, method), split, workers))
            measured.append(Measured(method, ranking))
        return self, measured

    def candidates(self, collection: Collection, batch: Batch, allowed: Allowed) -> np.ndarray:
        """Return the clusters that each document is routed to."""
        nodes = allowed_nodes(self.router, collection, allowed)
        return route(self.router, self._as_unseen(collection, batch), collection.settings, nodes)

    def score(self, collection: Collection, batch: Batch, candidates: np.ndarray) -> Ranking:
        """Let the nearest documents of each document's clusters vote for their labels."""
        count = len(collection.categories)
        nearest = self._nearest(collection, self._as_unseen(collection, batch), candidates)
        neighbours = collection.settings.neighbours
        poll = vote(nearest, self.voters.labels, neighbours, count, min(MOST_CANDIDATES, count))
        fill_up(poll.categories, candidates, collection.clusters.members, count)
        scores = VOTE_POWER * np.log(poll.strengths + VOTE_FLOOR)
        scores[poll.categories < 0] = ABSENT
        closeness = np.minimum(nearest.similarities.max(axis=(1, 2), initial=0), 1)
        return Ranking(poll.categories, scores, closeness[:, None], poll.median_labels)

    def links(self, collection: Collection, category: int, terms: np.ndarray) -> Links:
        found = [Links(terms[:0], terms[:0], np.empty(0))]
        for cluster in collection.clusters.of(category):
            words, sc = self.similarities[cluster]
            voters = self.voters_of(cluster)
            own_voters = voters.labels.entry_rows[voters.labels.items == category]
            own_words = np.unique(voters.vectors.take(own_voters).columns)
            sc = sc.take(own_words)
            sc = sc.keep(np.isin(words[sc.columns], terms))
            found.append(Links(words[sc.columns], words[own_words[sc.entry_rows]], sc.values))
        return Links(*map(np.concatenate, zip(*found, strict=True)))

    def voters_of(self, cluster: int) -> Voters:
        return self.voters.between(self.starts[cluster], self.starts[cluster + 1])

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        voters = Voters(
            reader.table("voters", Csr.empty(0)),
            reader.table("labels", Lists.empty(0)),
            reader.array("keys", np.int32),
        )
        return cls(
            load_router(reader.part("router")),
            voters,
            reader.array("starts", np.int64),
            similarities,
            reader.array("judging", np.float32),
        )

    def save(self, writer: Writer) -> None:
        assert self.verdict_weights is not None
        save_router(self.router, writer.part("router"))
        writer.table("voters", self.voters.vectors)
        writer.table("labels", self.voters.labels)
        writer.array("keys", self.voters.keys)
        writer.array("starts", self.starts)
        writer.array("judging", self.verdict_weights)

    def _without_held_out(self, collection: Collection, word_scores: WordScores) -> Self:
        documents = collection.documents
        held_out = np.flatnonzero(documents.is_held_out)
        may_vote = np.isin(self.voters.keys, documents.keys[held_out], invert=True)
        vectors = self.voters.vectors.keep(may_vote[self.voters.vectors.entry_rows])
        return replace(
            self,
            router=_fit_router(collection, word_scores, without=held_out),
            voters=self.voters._replace(vectors=vectors),
            is_validating=True,
        )

    def _refitted(self, collection: Collection, word_scores: WordScores, workers: Workers) -> Self:
        live = collection.clusters.live
        voters, starts, similarities = _fit_voters(collection, live, None, word_scores, workers)
        return replace(self, voters=voters, starts=starts, similarities=similarities)

    def _judged(
        self, collection: Collection, rows: np.ndarray, workers: Workers
    ) -> tuple[Self, Verdicts]:
        """Return the verdicts on a sample of the rows, and the method with their calibration."""
        documents = collection.documents
        rows = rows[:: len(rows) // MOST_VERDICTS + 1]
        ranking = rank_stored(self, collection, rows, workers).at_width(VERDICT_CANDIDATES)
        labels = documents.labels.take(rows)
        sample = RankedSample(documents.keys[rows], documents.id_hashes[rows], labels, ranking)
        if self.verdict_weights is None:
            calibration = Calibration.fit(sample, one_label=False, prior=None, measured=True)
        else:
            calibration = Calibration(self.verdict_weights, False, 0, True, sample)
        right = hits(ranking.categories, labels)
        verdicts = Verdicts.of(rows, ranking.categories, calibration.sample_probabilities, right)
        return replace(self, verdict_weights=calibration.weights), verdicts

    def _as_unseen(self, collection: Collection, batch: Batch) -> Batch:
        """Return the batch without the words that no other labelled document has."""
        if self.is_validating:
            batch = batch.as_new()
        terms = batch.terms
        counts_itself = (batch.labels.lengths > 0)[terms.entry_rows]
        is_seen = collection.term_counts.document_frequency[terms.columns] > counts_itself
        return batch._replace(encodings=(terms.keep(is_seen),))

    def _nearest(self, collection: Collection, batch: Batch, routes: np.ndarray) -> Nearest:
        """Return the nearest voters in each of each document's clusters, other than itself."""
        settings = collection.settings
        depth = settings.neighbours + RUNNERS_UP
        shape = (*routes.shape, depth)
        nearest = Nearest(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        for cluster in np.unique(routes[routes >= 0]).tolist():
            rows, places = np.nonzero(routes == cluster)
            similar = self.similarities[cluster]
            voters = self.voters_of(cluster)
            queries = normalised_vectors(batch.terms.take(rows), similar, settings)
            found, powers = find_nearest(
                queries, batch.keys[rows], similar.sc, voters.vectors, voters.keys, depth
            )
            nearest.documents[rows, places] = self.starts[cluster] + found
            nearest.similarities[rows, places] = np.minimum(powers, 2) ** (1 / settings.pseudo_norm)
        return nearest


def _fit_voters(
    collection: Collection,
    clusters: list[int],
    earlier: Paper | None,
    scores: WordScores,
    workers: Workers,
) -> tuple[Voters, np.ndarray, Similarities]:
    """Fit some clusters, and return the voters, their starts and the SC of all the clusters."""
    live = collection.clusters.live
    voters = [Voters.stack([])] * collection.clusters.members.height
    for cluster in set(live).difference(clusters):
        assert earlier
        voters[cluster] = earlier.voters_of(cluster)
    fitted = {}
    fits = fit_clusters(collection, np.array(clusters, np.int64), scores, workers)
    for cluster, (cluster_voters, sc) in zip(clusters, fits, strict=True):
        voters[cluster] = cluster_voters
        fitted[cluster] = sc
    similarities = earlier.similarities if earlier else Similarities()
    starts = ragged.starts_of([len(some.keys) for some in voters])
    return Voters.stack(voters), starts, similarities.refitted(fitted, live)


def _fit_router(collection: Collection, scores: WordScores, without: np.ndarray) -> Router:
    counts = WordCounts.of(collection, scores, without)
    return fit_router(counts, collection.clusters.members, collection.settings)
