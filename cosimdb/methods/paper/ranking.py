"""The second decision: the nearest documents of the chosen clusters vote."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.network import ABSENT
from cosimdb.kernels.voting import Nearest, fill_up, find_nearest, vote
from cosimdb.methods.calibration import Ranking
from cosimdb.methods.model import Batch, Model
from cosimdb.methods.paper.cluster_fit import Voters, prepare
from cosimdb.methods.paper.router import Router, route

MOST_CANDIDATES = 200
RUNNERS_UP = 20
"""So many documents after a cluster's voters put the categories without a vote in order."""
SHARPNESS, FAINTEST = 2, 0.01


class Parts(NamedTuple):
    router: Router
    voters: Voters
    starts: np.ndarray  # where each cluster's voters start

    def voters_of(self, cluster: int) -> Voters:
        return self.voters.between(*self.starts[cluster : cluster + 2])


def rank(model: Model, batch: Batch) -> Ranking:
    return rank_within(model, batch, route(model.parts.router, batch, model.settings))


def rank_within(model: Model, batch: Batch, routes: np.ndarray) -> Ranking:
    """The ranking, given each document's clusters."""
    members, count = model.basis.clusters.members, len(model.basis.catalogue.ids)
    nearest, width = _nearest(model, batch, routes), min(MOST_CANDIDATES, count)
    poll = vote(nearest, model.parts.voters.labels, model.settings.neighbours, count, width)
    fill_up(poll.categories, routes, members, count)
    scores = np.where(poll.categories < 0, ABSENT, SHARPNESS * np.log(poll.strengths + FAINTEST))
    closeness = np.minimum(nearest.similarities.max(axis=(1, 2), initial=0), 1)
    return Ranking(poll.categories, scores.astype(np.float32), closeness, poll.median_labels)


def bridged(model: Model, category: int, terms: np.ndarray) -> np.ndarray:
    """Those of the terms that count for the category by way of SC."""
    members, reached = model.basis.clusters.members, [terms[:0]]
    for cluster in ragged.owners(members)[members.items == category].tolist():
        (words, sc), voters = model.similarities(cluster), model.parts.voters_of(cluster)
        own = ragged.owners(voters.labels)[voters.labels.items == category]
        sources = np.unique(ragged.take(voters.vectors, own).columns)
        reached.append(words[np.setdiff1d(ragged.take(sc, sources).columns, sources)])
    return np.intersect1d(terms, np.concatenate(reached))


def _nearest(model: Model, batch: Batch, routes: np.ndarray) -> Nearest:
    settings, parts, vectors = model.settings, model.parts, batch.vectors
    if batch.keys.any():  # a word that only the left-out document has is unseen
        stored = batch.keys[ragged.owners(vectors)] > 0
        vectors = ragged.keep(vectors, model.basis.tally.support[vectors.columns] > stored)
    depth = settings.neighbours + RUNNERS_UP
    nearest = Nearest(*(np.zeros((*routes.shape, depth), kind) for kind in (np.int32, np.float32)))
    for cluster in np.unique(routes[routes >= 0]).tolist():
        rows, places = np.nonzero(routes == cluster)
        similar, voters = model.similarities(cluster), parts.voters_of(cluster)
        queries = prepare(ragged.take(vectors, rows), similar, settings), batch.keys[rows]
        found, powers = find_nearest(*queries, similar.sc, voters.vectors, voters.keys, depth)
        nearest.documents[rows, places] = parts.starts[cluster] + found
        nearest.similarities[rows, places] = np.minimum(powers, 2) ** (1 / settings.pseudo_norm)
    return nearest
