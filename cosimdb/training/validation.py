"""Rank documents that a method has not learnt, and calibrate on them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import FEWEST_MEASURED, Calibration, Sample
from cosimdb.model.collection import Collection
from cosimdb.model.documents import FITTED, MEASURED
from cosimdb.model.known_texts import count_votes, fit_doubt, known_rows
from cosimdb.model.method import Method, Ranking, hits, in_batches, rank_stored
from cosimdb.model.model import Measures
from cosimdb.records import Inputs
from cosimdb.signals.combined import Batch
from cosimdb.store.database import Database
from cosimdb.store.versions import parse_fields
from cosimdb.training.held_out import HeldOut
from cosimdb.workers import Workers

ENOUGH_GOLD, MOST_GOLD, STANDARD_ERRORS = 100, 10_000, 2
SEVERAL_LABELS = 1.02
"""Up to so many labels a document, on average, a store counts as having one each."""
KEPT_CANDIDATES = 50


class Gold(NamedTuple):
    inputs: Inputs
    labels: list[list[str]]
    draws: np.ndarray


def read_gold(database: Database) -> Gold:
    rows = database.rows("learn/read_gold", most=MOST_GOLD)
    _, texts, labels, fields, draws = zip(*rows, strict=True) if rows else [()] * 5
    inputs = Inputs(texts, list(map(parse_fields, fields)) if any(fields) else None)
    return Gold(inputs, list(labels), np.array(draws, float))


def rank_gold(
    collection: Collection, method: Method, gold: Gold, workers: Workers
) -> tuple[Batch, Sample]:
    numbers = collection.categories.numbers
    labels = Lists.of([sorted(numbers[id] for id in row if id in numbers) for row in gold.labels])
    batch = collection.signals.encode(gold.inputs)
    parts = in_batches(np.arange(len(batch.keys)))
    ranking = Ranking.stack(workers.map(lambda it: method.rank(collection, batch.take(it)), parts))
    return batch._replace(labels=labels), Sample(
        batch.keys, gold.draws, labels, _shortened(ranking)
    )


def _rank_held_out(collection: Collection, trial: Method, workers: Workers) -> Sample:
    documents = collection.documents
    rows, rest = documents.rows(MEASURED), collection.without(np.flatnonzero(documents.held_out))
    ranking, labels = rank_stored(trial, rest, rows, workers), documents.labels.take(rows)
    return Sample(documents.keys[rows], documents.draws[rows], labels, _shortened(ranking))


def rank_in_turn(
    collection: Collection,
    method: Method,
    turns: list[HeldOut],
    scores: WordScores,
    workers: Workers,
) -> Sample:
    """Rank the held-out documents, and then each other set with the method fitted without it."""
    documents, samples = (
        collection.documents,
        [_rank_held_out(collection, method.trial(collection, scores), workers)],
    )
    all_fitted = documents.with_roles(np.flatnonzero(documents.held_out), FITTED)
    for turn in turns:
        other = replace(collection, documents=turn.applied(all_fitted))
        samples.append(_rank_held_out(other, method.retried(other, scores, workers), workers))
    return Sample.stack(samples)


def measure(collection: Collection, held_out: Sample, gold_batch: Batch, gold: Sample) -> Measures:
    """Known texts get their probabilities another way, so only new gold texts calibrate."""
    documents, counts = collection.documents, collection.documents.label_counts
    one_label = bool(counts @ np.arange(len(counts)) <= SEVERAL_LABELS * documents.labelled)
    measured = len(held_out.keys) >= FEWEST_MEASURED
    calibration = Calibration.fit(held_out, one_label, None, measured)
    accuracy, known = held_out.accuracy if measured else None, known_rows(documents, gold_batch)
    new, reported = gold.take(np.delete(np.arange(len(gold.keys)), known)), 0
    if len(gold.keys) >= FEWEST_MEASURED:
        right, reported = (
            new.right.sum() + _known_right(collection, gold_batch.take(known)),
            len(gold.keys),
        )
        accuracy = round(float(right / reported), 4)
    if _has_last_word(new, calibration):
        one_label &= len(gold.labels.items) <= SEVERAL_LABELS * len(gold.keys)
        calibration = Calibration.fit(
            new, one_label, calibration.weights, len(new.keys) >= FEWEST_MEASURED
        )
    else:
        new = new.take(known[:0])
    return Measures(
        held_out, new, reported, calibration, fit_doubt(documents, gold_batch), accuracy
    )


def _has_last_word(gold: Sample, calibration: Calibration) -> bool:
    """A small sample could promise next to nothing, so it waits unless it tells another story."""
    if len(gold.keys) >= ENOUGH_GOLD or len(gold.keys) > len(calibration.sample.keys):
        return True
    chances = calibration.probabilities(gold.ranking)[:, 0]
    shortfall = chances.sum() - gold.right.sum()
    return bool(shortfall > 1 + STANDARD_ERRORS * np.sqrt(chances @ (1 - chances)))


def _known_right(collection: Collection, batch: Batch) -> int:
    places, votes = count_votes(collection.documents, batch.fingerprints)
    labels: Lists = batch.labels
    return int(hits(votes.categories[votes.starts[places], None], labels).sum())


def _shortened(ranking: Ranking) -> Ranking:
    """`paper` lists whole clusters, whose later members have next to no probability."""
    likely = (ranking.scores > ranking.scores[:, :1] - 6).sum(axis=1).max(initial=1)
    return ranking.at_width(min(ranking.categories.shape[1], max(KEPT_CANDIDATES, likely)))
