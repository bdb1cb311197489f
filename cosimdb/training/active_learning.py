"""The best guess for each unlabelled document, and the queue in which they wait for labels.

The *head* of the queue is put in order for active learning, from a random *pool* of the documents.
The rest follow by their chance of being wrong. The view `next_places` adds the random places.
"""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from itertools import islice
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import compact_columns, top_k, top_k_product
from cosimdb.model.documents import Documents, Role
from cosimdb.model.method import in_batches
from cosimdb.model.model import Model
from cosimdb.model.rules import Rulings
from cosimdb.signals.signal import ChangeSet
from cosimdb.workers import Workers

# With more of each of these the order is better informed, and every refresh is slower.
POOL = 10_000  # the documents with the lowest id hashes
HEAD = 2000
COMPARED_TERMS = 30  # the heaviest of each document
NEIGHBOURS = 30


class Guesses(NamedTuple):
    keys: np.ndarray
    categories: np.ndarray  # the first two candidates, or -1
    probabilities: np.ndarray  # of the first
    margins: np.ndarray  # of the first over the second
    priorities: np.ndarray  # above 1 in the head of the queue; after it, the chance of an error


def rows_to_guess(
    documents: Documents, changes: ChangeSet, refresh: bool, rules_changed: bool
) -> np.ndarray:
    """Return the unlabelled rows that get a new guess.

    That is all of them if a category or a rule changed. Otherwise it is the arrivals and the pool,
    unless this is no `refresh` and no unlabelled document came or went.
    """
    unlabelled = documents.rows(Role.UNLABELLED)
    if len(changes.redefined) or rules_changed:
        return unlabelled
    arrived = np.intersect1d(unlabelled, changes.rows)
    unlabelled_departed = np.any(changes.departed_labels.lengths == 0)
    if not refresh and not len(arrived) and not unlabelled_departed:
        return arrived
    # The arrivals may have pushed as many others out of the pool.
    pool = unlabelled[np.argsort(documents.id_hashes[unlabelled])[: POOL + len(arrived)]]
    return np.union1d(pool, arrived)


def guess(model: Model, rows: np.ndarray, rulings: Rulings, workers: Workers) -> Guesses:
    """Return the guesses and the priorities of some rows, which must include the pool."""
    collection = model.collection

    def first_two(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranking = model.rank(collection.batch(rows[places]), rulings.allowed.take(places))
        ranking = ranking.at_width(max(ranking.width, 2))
        probabilities = model.validation.calibration.probabilities(ranking)
        return ranking.categories[:, :2].copy(), probabilities[:, :2].copy()

    parts = list(workers.map(first_two, in_batches(np.arange(len(rows))), "Guessing"))
    categories = np.concatenate([categories for categories, _ in parts])
    best, second = np.concatenate([probabilities for _, probabilities in parts]).T
    ruled = rulings.answered_rows
    categories[ruled, 0] = rulings.categories.firsts[ruled]
    categories[ruled, 1] = -1
    best[ruled] = model.validation.rule_checks.probabilities(rulings.deciding.firsts[ruled])
    second[ruled] = 0
    priorities = 1 - best
    pool = np.argsort(collection.documents.id_hashes[rows])[:POOL]
    head = pool[_head_of_queue(collection.lexicon.stored(rows[pool]), priorities[pool])]
    priorities[head] = 2 - np.arange(len(head)) / HEAD
    return Guesses(
        collection.documents.keys[rows], categories, best.copy(), best - second, priorities
    )


def _head_of_queue(pool: Csr, uncertainties: np.ndarray) -> list[int]:
    """Return the first places of the queue, as rows of the pool."""
    pool = top_k(pool, COMPARED_TERMS).normalised()
    width = len(compact_columns(pool.columns))
    neighbours = top_k_product(pool, pool.transpose(width), pool.height, NEIGHBOURS)
    return list(islice(_facility_location(neighbours, uncertainties), HEAD))


def _facility_location(neighbours: Csr, uncertainties: np.ndarray) -> Iterator[int]:
    """Order the pool by lazy greedy facility location, weighted by uncertainty u.

        gain(d) = u(d) × Σ u(n) × max(cosine(d, n) − covered(n), 0),    over d's neighbours n

    A document is covered by its greatest cosine with one that was chosen. Gains can only fall, so
    a stale one that is still the best once it is renewed needs no other renewed (Minoux, 1978).
    """
    covered = np.zeros(len(uncertainties), np.float32)

    def gain(document: int) -> float:
        near, cosines = neighbours.row(document)
        newly_covered = np.maximum(cosines - covered[near], 0)
        return float(uncertainties[document] * (uncertainties[near] @ newly_covered))

    heap = [(-gain(document), document) for document in range(len(uncertainties))]
    heapify(heap)
    while heap:
        _, document = heappop(heap)
        renewed = -gain(document), document
        if heap and renewed > heap[0]:
            heappush(heap, renewed)
        else:
            near, cosines = neighbours.row(document)
            covered[near] = np.maximum(covered[near], cosines)
            yield document
