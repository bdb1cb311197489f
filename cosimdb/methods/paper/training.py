"""Train the published method, from nothing or from the previous model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.methods.calibration import Ranking, calibrate, hits
from cosimdb.methods.lesson import Learnt, Lesson, Verdicts
from cosimdb.methods.paper.cluster_fit import NAME_KEY, ClusterData, Voters, fit_cluster
from cosimdb.methods.paper.ranking import Parts
from cosimdb.methods.paper.router_fit import fit_router
from cosimdb.methods.paper.sampling import draw
from cosimdb.methods.paper.words import WordCounts, word_limit
from cosimdb.methods.training import rank_all
from cosimdb.settings import Settings
from cosimdb.store.arrays import WordSimilarities
from cosimdb.store.versions import positions
from cosimdb.text.terms import Analyser

SHARED_CUSTODY, LONE_WORDS = True, np.inf
CATEGORIES_IN_A_CLUSTER = 1139 / 91  # as in the paper's experiment
MOST_CLUSTERS = 400
MOST_VERDICTS, JUDGED_CANDIDATES = 20_000, 20


def choose_analyser(settings: Settings, texts: Sequence[str]) -> Analyser:
    return Analyser(raw=True)


def max_clusters(lesson: Lesson) -> int:
    """MAXC. Unless it is given, there are enough clusters for the categories and the documents."""
    settings, basis = lesson.settings, lesson.basis
    by_categories = round(basis.catalogue.answerable.sum() / CATEGORIES_IN_A_CLUSTER)
    by_documents = ceil(len(basis.filed.keys) / settings.cluster_documents)
    return settings.max_clusters or min(max(by_categories, by_documents, 1), MOST_CLUSTERS)


def learn(lesson: Lesson, clusters: np.ndarray) -> Learnt:
    members, counts = lesson.basis.clusters.members, WordCounts.of(lesson)
    voters, fitted = [Voters.stack([])] * ragged.height(members), {}
    for cluster in np.setdiff1d(lesson.basis.clusters.live, clusters).astype(int).tolist():
        assert lesson.previous
        voters[cluster] = lesson.previous.parts.voters_of(cluster)
    for cluster, fit in zip(clusters.tolist(), _fit(lesson, counts, clusters), strict=True):
        voters[cluster], fitted[cluster] = fit
    starts = ragged.starts_of([len(some.keys) for some in voters])
    parts = Parts(fit_router(counts, members, lesson.settings), Voters.stack(voters), starts)
    return Learnt(parts, fitted, _verdicts(lesson, parts, fitted))


def _fit(
    lesson: Lesson, counts: WordCounts, clusters: np.ndarray
) -> Iterable[tuple[Voters, WordSimilarities]]:
    basis, settings = lesson.basis, lesson.settings
    members = ragged.take(basis.clusters.members, clusters)
    samples, essential = draw(basis, members, settings)
    batch = lesson.documents(samples.items)
    rows = samples._replace(items=positions(batch.keys, samples.items))
    documents = Voters(batch.vectors, batch.labels, batch.keys)
    words = counts.within(members)
    named = ragged.keep(members, ragged.lengths(basis.names)[members.items] > 0)

    def gather(number: int) -> ClusterData:
        (categories,), (terms, scores) = ragged.row(named, number), ragged.row(words, number)
        labels = Lists(np.arange(len(categories) + 1), categories)
        keys = np.full(len(categories), NAME_KEY, np.int32)
        names = Voters(ragged.take(basis.names, categories), labels, keys)
        sample, order = documents.take(*ragged.row(rows, number)), np.argsort(terms)
        return ClusterData(sample, essential[number], names, terms[order], scores[order])

    numbers, bounded = range(len(clusters)), replace(settings, cluster_words=word_limit(lesson))
    return lesson.workers.spread(fit_cluster, bounded, numbers, gather, "Fitting clusters")


def _verdicts(lesson: Lesson, parts: Parts, fitted: dict[int, WordSimilarities]) -> Verdicts:
    """The left-out answers for the documents that arrived, or for evenly spaced ones of them."""
    arrived, previous = lesson.change.arrived, lesson.previous
    batch = arrived.take(np.arange(0, len(arrived.keys), len(arrived.keys) // MOST_VERDICTS + 1))
    categories, scores, *rest = rank_all(lesson.model(parts, fitted), batch, lesson.workers)
    best = (np.ascontiguousarray(field[:, :JUDGED_CANDIDATES]) for field in (categories, scores))
    ranking = Ranking(*best, *rest)
    if previous:
        calibration = previous.calibration
    else:
        calibration = calibrate(ranking, batch.keys, batch.labels, one_label=False)
    chances, right = calibration.probabilities(ranking), hits(ranking.categories, batch.labels)
    return Verdicts(batch.keys, categories[:, 0], chances[:, 0], (chances * right).max(axis=1))
