"""Score stored documents with each one taken out of the counts, so that it looks like a new one.

These scores train the ranker, pick each category's rivals, and are the audit's verdicts.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.shortlist import shortlist
from cosimdb.kernels.sparse import transpose
from cosimdb.methods.calibration import hits
from cosimdb.methods.cosim.ranker import Ranker, train_ranker
from cosimdb.methods.cosim.ranking import Candidates, find_candidates
from cosimdb.methods.lesson import Lesson, Verdicts
from cosimdb.methods.model import Batch
from cosimdb.methods.newton import softmax
from cosimdb.store.versions import positions

RANKER_DOCUMENTS, BATCH = 12_000, 12_000
REACHED = 0.95  # about so often, the shortlist holds a right answer
RIVAL, MISSED, ALONE = 0.003, 0.007, 0.9999
NEIGHBOURS, NEIGHBOUR_DOCUMENTS = 5, 100
MULTI = 1.0


class Scored(NamedTuple):
    keys: np.ndarray
    own: Rows  # documents × categories, with probabilities
    rivals: Rows
    verdicts: Verdicts


def first_pass(lesson: Lesson, index: Rows) -> tuple[Ranker, Rows, Rows, Verdicts]:
    """Train the ranker on a sample, then score every document."""
    documents, share = lesson.change.arrived, lesson.basis.census.held_out_share
    sample = np.sort(positions(documents.keys, lesson.sample(share, 2, RANKER_DOCUMENTS)))
    batches = documents.take(sample).halves()
    found = list(lesson.workers.map(lambda batch: _candidates(lesson, index, batch), batches))
    categories, _, evidence = map(np.concatenate, zip(*found, strict=True))
    ranker = train_ranker(
        evidence, categories, hits(categories, ragged.take(documents.labels, sample))
    )
    scored = [_score(lesson, ranker, *pair) for pair in zip(batches, found, strict=True)]
    rest = np.delete(np.arange(len(documents.keys)), sample)
    return ranker, *_by_category(
        lesson, chain(scored, _pass(lesson, index, ranker, documents, rest))
    )


def next_pass(lesson: Lesson, index: Rows) -> tuple[Ranker, Rows, Rows, Verdicts]:
    """Score the new documents, and the likely rivals of categories that had none before."""
    assert lesson.previous
    old, arrived = lesson.previous.parts, lesson.change.arrived
    neighbours = _neighbours(lesson, index)
    documents = lesson.only(np.append(arrived.keys, neighbours)) if len(neighbours) else arrived
    every = np.arange(len(documents.keys))
    *new, verdicts = _by_category(lesson, _pass(lesson, index, old.ranker, documents, every))
    outdated = np.append(documents.keys, lesson.change.departed.keys)
    tables = []
    for before, added in zip((old.own, old.rivals), new, strict=True):
        kept = ragged.keep(before, np.isin(before.columns, outdated, invert=True, kind="table"))
        tables.append(ragged.side_by_side([ragged.pad(kept, ragged.height(added)), added]))
    return old.ranker, tables[0], tables[1], verdicts


def _neighbours(lesson: Lesson, index: Rows) -> np.ndarray:
    basis, arrived = lesson.basis, lesson.change.arrived
    gained = np.bincount(arrived.labels.items, minlength=len(basis.tally.sizes))
    new = (gained == basis.category_documents)[arrived.labels.items]
    batch = arrived.take(np.unique(ragged.owners(arrived.labels)[new]))
    near = np.unique(shortlist(batch.vectors, batch.labels, index, basis.tally, NEIGHBOURS))
    return ragged.head(basis.members(near[near >= 0]), NEIGHBOUR_DOCUMENTS).items


def _pass(
    lesson: Lesson, index: Rows, ranker: Ranker, documents: Batch, rows: np.ndarray
) -> Iterable[Scored]:
    def score(part: np.ndarray) -> Scored:
        batch = documents.take(part)
        return _score(lesson, ranker, batch, _candidates(lesson, index, batch))

    parts = np.array_split(rows, 2 * (len(rows) // (2 * BATCH) + 1))
    return lesson.workers.map(score, parts, "Scoring documents")


def _candidates(lesson: Lesson, index: Rows, batch: Batch) -> Candidates:
    return find_candidates(lesson.basis, index, batch, lesson.settings.shortlist)


def _score(lesson: Lesson, ranker: Ranker, batch: Batch, candidates: Candidates) -> Scored:
    categories, labels, basis = candidates.categories, batch.labels, lesson.basis
    shares = softmax(ranker.scores(candidates.evidence, categories)) * (categories >= 0)
    right, documents = hits(categories, labels), ragged.owners(labels)
    each = np.float32((len(basis.filed.keys) / max(basis.census.documents, 1)) ** MULTI)
    chances = REACHED * (1 - (1 - shares) ** each)
    own = (chances[documents] * (categories[documents] == labels.items[:, None])).sum(axis=1)
    own = np.where(basis.category_documents[labels.items] > 1, np.maximum(own, MISSED), ALONE)
    rival = (chances > RIVAL) & ~right
    first = np.arange(len(shares)), shares.argmax(axis=1)
    return Scored(
        batch.keys,
        Rows(*labels, own.astype(np.float32)),
        Rows(ragged.starts_of(rival.sum(axis=1)), categories[rival], chances[rival]),
        Verdicts(batch.keys, categories[first], chances[first], (chances * right).max(axis=1)),
    )


def _by_category(lesson: Lesson, scored: Iterable[Scored]) -> tuple[Rows, Rows, Verdicts]:
    """The examples of each category. Held-out documents are nobody's examples."""
    keys, own, rivals, verdicts = zip(*scored, strict=True)
    basis, every = lesson.basis, np.concatenate(keys)
    held_out = basis.filed.keys[basis.filed.lots < basis.census.held_out_share]
    fitted = np.flatnonzero(np.isin(every, held_out, invert=True))

    def turn(parts: tuple[Rows, ...]) -> Rows:
        rows = transpose(ragged.take(ragged.stack(parts), fitted), len(basis.tally.sizes))
        return rows._replace(columns=every[fitted][rows.columns])

    return turn(own), turn(rivals), Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))
