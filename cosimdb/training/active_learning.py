"""The best guess for each unlabelled document, and the queue in which they wait for labels."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from itertools import islice
from typing import NamedTuple

import numpy as np

from cosimdb.kernels.ragged import Csr
from cosimdb.kernels.sparse import compact_columns, top_k, top_k_product
from cosimdb.model.documents import UNLABELLED, Documents
from cosimdb.model.method import in_batches
from cosimdb.model.model import Model
from cosimdb.signals.signal import ChangeSet
from cosimdb.workers import Workers

POOL, HEAD = 10_000, 2000
"""The head of the queue is chosen from the documents with the lowest draws: a random sample."""
TERMS, NEIGHBOURS = 30, 30
RANDOM_EVERY = 5
"""Every fifth place goes to the lowest draw, so that some labels are a fair test of the model."""
TAKEN, SURE = 0.9, 6.0
"""People label about that share of what the queue shows. Such log-odds settle that they did."""


class Guesses(NamedTuple):
    keys: np.ndarray
    categories: np.ndarray  # the first two candidates, or -1
    probabilities: np.ndarray  # of the first
    margins: np.ndarray
    priorities: np.ndarray  # above 1 in the head of the queue; after it, the chance of an error


def due_for_guess(documents: Documents, change: ChangeSet, thorough: bool) -> np.ndarray:
    """A night guesses for its arrivals and the pool, and for all only if the categories changed."""
    waiting = documents.rows(UNLABELLED)
    arrived = np.intersect1d(waiting, change.arrived)
    if len(change.redefined):
        return waiting
    if not thorough and not len(arrived) and change.departed_labels.lengths.all():
        return arrived
    # The arrivals may have pushed as many others out of the pool.
    return np.union1d(waiting[np.argsort(documents.draws[waiting])[: POOL + len(arrived)]], arrived)


def guess(model: Model, rows: np.ndarray, workers: Workers) -> Guesses:
    collection = model.collection

    def first_two(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ranking = model.rank(collection.batch(part))
        ranking = ranking.at_width(max(ranking.categories.shape[1], 2))
        chances = model.measures.calibration.probabilities(ranking)
        return ranking.categories[:, :2].copy(), chances[:, :2].copy()

    found = workers.map(first_two, in_batches(rows), "Guessing")
    categories, chances = map(np.concatenate, zip(*found, strict=True))
    priorities, pool = 1 - chances[:, 0], np.argsort(collection.documents.draws[rows])[:POOL]
    head = pool[_head(collection.signals.words.stored(rows[pool]), priorities[pool])]
    priorities[head] = 2 - np.arange(len(head)) / HEAD
    keys, margins = collection.documents.keys[rows], chances[:, 0] - chances[:, 1]
    return Guesses(keys, categories, chances[:, 0], margins, priorities)


def picked_by_queue(waiting: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Given the draws of the documents that waited: which of those that got labels were picked.

    Labels that follow the queue take nearly all the lowest draws, which chance would not. Those are
    the random ones, and the others were picked. Labels that come any other way show no such run.

    >>> picked_by_queue(np.arange(100), np.array([0, 1, 2, 40, 77])).tolist()
    [False, False, False, True, True]
    >>> picked_by_queue(np.arange(100), np.array([9, 21, 30, 40, 77])).tolist()
    [False, False, False, False, False]
    """
    waiting = np.sort(waiting)
    taken = np.isin(waiting, labelled)
    if taken.any() and (share := taken.mean()) < TAKEN:
        odds = np.cumsum(np.log(np.where(taken, TAKEN / share, (1 - TAKEN) / (1 - share))))
        if odds.max() > SURE:
            return labelled > waiting[odds.argmax()]
    return np.zeros(len(labelled), bool)


def _head(texts: Csr, doubts: np.ndarray) -> list[int]:
    """The first places of the queue, for documents in the order of their draws."""
    texts = top_k(texts, TERMS).normalised()
    by_term = texts.transpose(len(compact_columns(texts.columns)))
    best = _most_telling(top_k_product(texts, by_term, len(doubts), NEIGHBOURS), doubts)
    head: dict[int, None] = {}
    for random in range(len(doubts)):
        head |= dict.fromkeys([*islice(best, RANDOM_EVERY - 1), random])
        if len(head) >= HEAD:
            break
    return list(head)[:HEAD]


def _most_telling(neighbours: Csr, doubts: np.ndarray) -> Iterator[int]:
    """Each document in turn is doubtful, and like the most doubtful ones that none before it was.

    A gain can only fall, so a stale one that is still the best once renewed needs no rival's.
    """
    covered = np.zeros(len(doubts), np.float32)

    def gain(document: int) -> float:
        near, cosines = neighbours.row(document)
        return float(doubts[document] * (doubts[near] @ np.maximum(cosines - covered[near], 0)))

    heap = [(-gain(document), document) for document in range(len(doubts))]
    heapify(heap)
    while heap:
        _, document = heappop(heap)
        if heap and (renewed := (-gain(document), document)) > heap[0]:
            heappush(heap, renewed)
        else:
            near, cosines = neighbours.row(document)
            covered[near] = np.maximum(covered[near], cosines)
            yield document
