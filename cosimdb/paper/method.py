"""Two decisions: route a document to clusters, and let their nearest documents vote."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import ClassVar, Self

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels import ragged
from cosimdb.kernels.network import ABSENT
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.voting import Nearest, fill_up, find_nearest, vote
from cosimdb.model.calibration import Calibration, Sample
from cosimdb.model.collection import Collection
from cosimdb.model.method import Arrivals, Ranking, Refit, Verdicts, hits, judge, rank_stored
from cosimdb.paper.router import Router, fit_router, load_router, route, save_router
from cosimdb.paper.voters import Voters, fit_clusters, prepare
from cosimdb.paper.words import WordCounts
from cosimdb.signals.combined import Batch
from cosimdb.store.segments import Reader, Writer
from cosimdb.store.similarities import Similarities
from cosimdb.workers import Workers

CATEGORIES_IN_A_CLUSTER = 1139 / 91  # as in the paper's experiment
MOST_CLUSTERS, MOST_CANDIDATES = 400, 200
RUNNERS_UP = 20
"""So many documents after a cluster's voters put the categories without a vote in order."""
SHARPNESS, FAINTEST = 2, 0.01
MOST_VERDICTS, JUDGED_CANDIDATES = 20_000, 20


@dataclass(frozen=True)
class Paper:
    name: ClassVar[str] = "paper"
    overlapping_clusters: ClassVar[bool] = True
    min_df_from_size: ClassVar[int] = 1 << 30
    takes_signals: ClassVar[bool] = False

    router: Router
    voters: Voters
    starts: np.ndarray  # where each cluster's voters start
    similarities: Similarities
    judging: np.ndarray | None = None  # the weights that give verdicts their probabilities
    is_trial: bool = False  # it has not seen the stored documents that it is asked about

    @staticmethod
    def max_clusters(collection: Collection) -> int:
        """Unless MAXC is given, there are enough clusters for the categories and the documents."""
        settings, categories = collection.settings, collection.categories
        by_categories = round(categories.answerable.sum() / CATEGORIES_IN_A_CLUSTER)
        by_documents = ceil(categories.documents.sum() / settings.cluster_documents)
        return settings.max_clusters or min(max(by_categories, by_documents, 1), MOST_CLUSTERS)

    @classmethod
    def fit(
        cls,
        collection: Collection,
        arrivals: Arrivals,
        earlier: Self | None,
        regrouped: Callable[[], Refit],
        workers: Workers,
    ) -> tuple[Self, Verdicts]:
        refit = regrouped()
        collection = refit.collection
        method = cls._fitted(collection, refit.clusters, earlier, refit.scores, workers)
        rows = arrivals.rows[:: len(arrivals.rows) // MOST_VERDICTS + 1]
        ranking = rank_stored(method, collection, rows, workers).at_width(JUDGED_CANDIDATES)
        sample = Sample(rows, rows, collection.documents.labels.take(rows), ranking)
        calibration = Calibration.fit(sample, False, None, True)
        if earlier and earlier.judging is not None:
            calibration = replace(calibration, weights=earlier.judging)
        right = hits(ranking.categories, sample.labels)
        verdicts = judge(rows, ranking.categories, calibration.sample_probabilities, right)
        return replace(method, judging=calibration.weights), verdicts

    def trial(self, collection: Collection, scores: WordScores) -> Self:
        held_out = np.flatnonzero(collection.documents.held_out)
        counts = WordCounts.of(collection, scores, held_out)
        router = fit_router(counts, collection.clusters.members, collection.settings)
        voting = np.isin(self.voters.keys, collection.documents.keys[held_out], invert=True)
        vectors = self.voters.vectors.keep(voting[self.voters.vectors.entry_rows])
        return replace(
            self, router=router, voters=self.voters._replace(vectors=vectors), is_trial=True
        )

    def retried(self, collection: Collection, scores: WordScores, workers: Workers) -> Self:
        clusters = np.array(collection.clusters.live)
        return self._fitted(collection, clusters, None, scores, workers).trial(collection, scores)

    def rank(self, collection: Collection, batch: Batch, alike: bool = False) -> Ranking:
        batch = _seen_words(collection, batch.as_new() if self.is_trial else batch)
        return self.rank_within(collection, batch, route(self.router, batch, collection.settings))

    def rank_within(self, collection: Collection, batch: Batch, routes: np.ndarray) -> Ranking:
        """The ranking, given each document's clusters."""
        count, nearest = len(collection.categories), self._nearest(collection, batch, routes)
        voters = collection.settings.neighbours
        poll = vote(nearest, self.voters.labels, voters, count, min(MOST_CANDIDATES, count))
        fill_up(poll.categories, routes, collection.clusters.members, count)
        scores = np.where(
            poll.categories < 0, ABSENT, SHARPNESS * np.log(poll.strengths + FAINTEST)
        )
        closeness = np.minimum(nearest.similarities.max(axis=(1, 2), initial=0), 1)[:, None]
        return Ranking(poll.categories, scores.astype(np.float32), closeness, poll.median_labels)

    def bridged(self, collection: Collection, category: int, terms: np.ndarray) -> np.ndarray:
        reached = [terms[:0]]
        for cluster in collection.clusters.of(category):
            (words, sc), voters = self.similarities[cluster], self.voters_of(cluster)
            own = voters.labels.entry_rows[voters.labels.items == category]
            sources = np.unique(voters.vectors.take(own).columns)
            reached.append(words[np.setdiff1d(sc.take(sources).columns, sources)])
        return np.intersect1d(terms, np.concatenate(reached))

    def voters_of(self, cluster: int) -> Voters:
        return self.voters.between(*self.starts[cluster : cluster + 2])

    @classmethod
    def load(cls, reader: Reader, similarities: Similarities) -> Self:
        vectors, labels = (
            reader.table("voters", Csr.empty(0)),
            reader.table("labels", Lists.empty(0)),
        )
        voters = Voters(vectors, labels, reader.array("keys", np.int32))
        starts, judging = reader.array("starts", np.int64), reader.array("judging", np.float32)
        return cls(load_router(reader.part("router")), voters, starts, similarities, judging)

    def save(self, writer: Writer) -> None:
        assert self.judging is not None
        save_router(self.router, writer.part("router"))
        writer.table("voters", self.voters.vectors)
        writer.table("labels", self.voters.labels)
        writer.array("keys", self.voters.keys)
        writer.array("starts", self.starts)
        writer.array("judging", self.judging)

    @classmethod
    def _fitted(
        cls,
        collection: Collection,
        clusters: np.ndarray,
        earlier: Self | None,
        scores: WordScores,
        workers: Workers,
    ) -> Self:
        members, live = collection.clusters.members, collection.clusters.live
        voters, fitted = [Voters.stack([])] * members.height, {}
        for cluster in set(live).difference(clusters.tolist()):
            assert earlier
            voters[cluster] = earlier.voters_of(cluster)
        fits = fit_clusters(collection, clusters, scores, workers)
        for cluster, fit in zip(clusters.tolist(), fits, strict=True):
            voters[cluster], fitted[cluster] = fit
        router = fit_router(
            WordCounts.of(collection, scores, clusters[:0]), members, collection.settings
        )
        similarities = (earlier.similarities if earlier else Similarities()).refitted(fitted, live)
        starts = ragged.starts_of([len(some.keys) for some in voters])
        return cls(router, Voters.stack(voters), starts, similarities)

    def _nearest(self, collection: Collection, batch: Batch, routes: np.ndarray) -> Nearest:
        settings, depth = collection.settings, collection.settings.neighbours + RUNNERS_UP
        nearest = Nearest(
            *(np.zeros((*routes.shape, depth), kind) for kind in (np.int32, np.float32))
        )
        for cluster in np.unique(routes[routes >= 0]).tolist():
            rows, places = np.nonzero(routes == cluster)
            similar, voters = self.similarities[cluster], self.voters_of(cluster)
            queries = prepare(batch.words.take(rows), similar, settings), batch.keys[rows]
            found, powers = find_nearest(*queries, similar.sc, voters.vectors, voters.keys, depth)
            nearest.documents[rows, places] = self.starts[cluster] + found
            nearest.similarities[rows, places] = np.minimum(powers, 2) ** (1 / settings.pseudo_norm)
        return nearest


def _seen_words(collection: Collection, batch: Batch) -> Batch:
    """A stored document is left out, so a word that only it has is unseen."""
    words, support = batch.words, collection.signals.words.counts.document_frequency
    own = (batch.labels.lengths > 0)[words.entry_rows]
    return batch._replace(encodings=(words.keep(support[words.columns] > own),))
