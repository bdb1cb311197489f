"""Score stored documents with each one taken out of the counts, so that it looks like a new one.

These scores train the ranker, pick each category's rivals, and are the audit's verdicts.
"""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.network import Ranker, chances
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.shortlist import shortlist
from cosimdb.kernels.sparse import transpose
from cosimdb.methods.calibration import hits
from cosimdb.methods.cosim.ranker import train_ranker
from cosimdb.methods.cosim.ranking import Candidates, examine
from cosimdb.methods.lesson import Lesson, Verdicts
from cosimdb.methods.model import Basis, Batch
from cosimdb.store.versions import positions

RANKER_DOCUMENTS, BATCH = 8000, 20_000
RIVAL = 0.01  # a document is a rival of the wrong categories that are likelier than this
SETTLED = 0.9999  # so likely that it moves no weight
NEAR_CATEGORIES, NEAR_DOCUMENTS = 5, 100  # where a new category looks for its rivals


class Scored(NamedTuple):
    keys: np.ndarray
    own: Rows  # documents × categories, with probabilities
    rivals: Rows
    verdicts: Verdicts


class Scorer(NamedTuple):
    lesson: Lesson
    rest: Basis  # without the held-out documents
    postings: Rows

    def candidates(self, batch: Batch) -> Candidates:
        length, tally = self.lesson.settings.shortlist, self.lesson.basis.tally
        categories = shortlist(batch.vectors, batch.labels, self.postings, tally, length)
        counted = ~np.isin(batch.keys, self.lesson.held_out.keys)
        labels = ragged.keep(batch.labels, counted[ragged.owners(batch.labels)])
        return examine(self.rest, batch._replace(labels=labels), categories)

    def score(self, ranker: Ranker, documents: Batch, rows: np.ndarray) -> Iterable[Scored]:
        def score(part: np.ndarray) -> Scored:
            batch = documents.take(part)
            return _score(ranker, batch, self.candidates(batch))

        parts = np.array_split(rows, 2 * (len(rows) // (2 * BATCH) + 1))
        return self.lesson.workers.map(score, parts, "Scoring documents")


def first_pass(scorer: Scorer) -> tuple[Ranker, Rows, Rows, Verdicts]:
    """Train the ranker on a sample, then score every document."""
    lesson = scorer.lesson
    documents, share = lesson.change.arrived, lesson.basis.census.held_out_share
    rows = np.sort(positions(documents.keys, lesson.sample(share, 2, RANKER_DOCUMENTS)))
    batches = documents.take(rows).halves()
    found = list(lesson.workers.map(scorer.candidates, batches))
    categories, _, evidence = map(np.concatenate, zip(*found, strict=True))
    right = hits(categories, ragged.take(documents.labels, rows))
    ranker = train_ranker(evidence, categories, right)
    scored = [_score(ranker, *pair) for pair in zip(batches, found, strict=True)]
    others = np.delete(np.arange(len(documents.keys)), rows)
    return ranker, *_by_category(lesson, chain(scored, scorer.score(ranker, documents, others)))


def next_pass(scorer: Scorer) -> tuple[Ranker, Rows, Rows, Verdicts]:
    """Score the new documents, and the likely rivals of categories that had none before."""
    lesson = scorer.lesson
    assert lesson.previous
    old, arrived = lesson.previous.parts, lesson.change.arrived
    neighbours = _neighbours(lesson, scorer.postings)
    documents = lesson.only(np.append(arrived.keys, neighbours)) if len(neighbours) else arrived
    every = np.arange(len(documents.keys))
    *new, verdicts = _by_category(lesson, scorer.score(old.ranker, documents, every))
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
    near = np.unique(shortlist(batch.vectors, batch.labels, index, basis.tally, NEAR_CATEGORIES))
    return ragged.head(basis.members(near[near >= 0]), NEAR_DOCUMENTS).items


def _score(ranker: Ranker, batch: Batch, candidates: Candidates) -> Scored:
    categories, labels = candidates.categories, batch.labels
    likely = chances(ranker, candidates.evidence, categories)
    right, documents = hits(categories, labels), ragged.owners(labels)
    own = (likely[documents] * (categories[documents] == labels.items[:, None])).sum(axis=1)
    # Weights can only reorder a shortlist, so a label that it missed has nothing to teach them.
    own = np.where(own > 0, np.maximum(own, RIVAL), SETTLED)
    rival = (likely > RIVAL) & ~right
    first = np.arange(len(likely)), likely.argmax(axis=1)
    return Scored(
        batch.keys,
        Rows(*labels, own.astype(np.float32)),
        Rows(ragged.starts_of(rival.sum(axis=1)), categories[rival], likely[rival]),
        Verdicts(batch.keys, categories[first], likely[first], (likely * right).max(axis=1)),
    )


def _by_category(lesson: Lesson, scored: Iterable[Scored]) -> tuple[Rows, Rows, Verdicts]:
    """The examples of each category. Held-out documents are nobody's examples."""
    keys, own, rivals, verdicts = zip(*scored, strict=True)
    basis, every = lesson.basis, np.concatenate(keys)
    fitted = np.flatnonzero(np.isin(every, lesson.held_out.keys, invert=True))

    def turn(parts: tuple[Rows, ...]) -> Rows:
        rows = transpose(ragged.take(ragged.stack(parts), fitted), len(basis.tally.sizes))
        return rows._replace(columns=every[fitted][rows.columns])

    return turn(own), turn(rivals), Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))
