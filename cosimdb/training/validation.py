"""Rank documents that a method has not learnt, and calibrate on them.

They are the held-out documents, and the *gold sample*: labelled input that the user has set aside
for measuring alone. Gold calibrates if there is enough of it, since it stands for the real input.
That includes input which fits no category: any label is a wrong answer to it.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels.ragged import Lists
from cosimdb.model.calibration import FEWEST_MEASURED, Calibration, RankedSample
from cosimdb.model.collection import Collection
from cosimdb.model.documents import Role
from cosimdb.model.folds import Fold
from cosimdb.model.known_texts import (
    NO_CATEGORY,
    Checks,
    Predictions,
    count_votes,
    fit_trust,
    is_true,
    known_rows,
)
from cosimdb.model.method import Method, Ranking, in_batches, rank, unrecognised_rows
from cosimdb.model.model import Validation
from cosimdb.model.rejector import Rejector
from cosimdb.records import Inputs, parse_fields
from cosimdb.signals.combined import Batch
from cosimdb.store.database import Database
from cosimdb.training.held_out import with_held_out
from cosimdb.workers import Workers

MOST_GOLD = 10_000
"""A retrain ranks so many gold documents at most. More would hardly change the calibration."""
ENOUGH_GOLD = 100
"""From this size the gold sample always calibrates. A smaller one could promise next to nothing."""
STANDARD_ERRORS = 2
"""A smaller sample calibrates too, if it falls so far short of its probabilities."""
ONE_LABEL_MEAN = 1.02
"""Up to so many labels a document, on average, a store counts as having one each."""

# A saved ranking has at least so many candidates, and all that are within this score of the best.
KEPT_CANDIDATES = 50
KEPT_SCORE_GAP = 6


class Gold(NamedTuple):
    """The gold sample as it is stored, with its labels as category ids."""

    inputs: Inputs
    labels: list[list[str]]
    id_hashes: np.ndarray


def validate(
    collection: Collection,
    method: Method,
    rejector: Rejector,
    extra_folds: list[Fold],
    word_scores: WordScores,
    workers: Workers,
) -> tuple[Method, Validation, RankedSample]:
    """Return the tuned method, what was measured, and the whole gold sample's ranking."""
    splits = [collection, *(with_held_out(collection, fold) for fold in extra_folds)]
    method, rankings = method.validated(splits, word_scores, workers)
    held_out = RankedSample.stack(list(map(_held_out_sample, splits, rankings)))
    database = word_scores.database
    batch, gold = rank_gold(collection, method, read_gold(database), workers)

    # A known text gets its probabilities another way, and a rejected one gets no label.
    known = known_rows(collection.documents, batch)
    rejected, _ = rejector.rejects(batch.terms)
    new_gold = gold.take(np.delete(np.arange(gold.size), np.union1d(known, rejected)))
    calibration, new_gold = _calibrate(collection, held_out, new_gold)
    predictions = Predictions(gold.ranking.categories, calibration.probabilities(gold.ranking))
    checked = _checked_rows(database, batch, gold.id_hashes, known)
    checks = Checks(batch.fingerprints, batch.labels, gold.id_hashes).take(checked)
    trust = fit_trust(collection.documents, checks, predictions.take(checked))

    gold_documents = 0
    accuracy = held_out.accuracy if held_out.size >= FEWEST_MEASURED else None
    if gold.size >= FEWEST_MEASURED:
        gold_documents = gold.size
        right = _answers_right(
            collection, checks, batch, gold.ranking, predictions, known, rejected
        )
        accuracy = round(float(right.mean()), 4)
    validation = Validation(
        held_out, new_gold, gold_documents, calibration, checks, trust, accuracy
    )
    return method, validation, gold


def read_gold(database: Database) -> Gold:
    rows = database.records("learn/read_gold", most=MOST_GOLD)
    fields = [parse_fields(row["fields"]) for row in rows]
    inputs = Inputs([row["text"] for row in rows], fields if any(fields) else None)
    id_hashes = np.array([row["draw"] for row in rows], float)
    return Gold(inputs, [row["labels"] for row in rows], id_hashes)


def rank_gold(
    collection: Collection, method: Method, gold: Gold, workers: Workers
) -> tuple[Batch, RankedSample]:
    """Return the gold sample encoded, with its labels, and ranked."""
    numbers = collection.categories.numbers
    labels = Lists.of([sorted(numbers[id] for id in ids if id in numbers) for ids in gold.labels])
    batch = collection.signals.encode(gold.inputs)

    def rank_rows(rows: np.ndarray) -> Ranking:
        return rank(method, collection, batch.take(rows))

    ranking = Ranking.stack(workers.map(rank_rows, in_batches(np.arange(batch.size))))
    sample = RankedSample(batch.keys, gold.id_hashes, labels, _shortened(ranking))
    return batch._replace(labels=labels), sample


def _held_out_sample(collection: Collection, ranking: Ranking) -> RankedSample:
    documents = collection.documents
    rows = documents.rows(Role.HELD_OUT)
    labels = documents.labels.take(rows)
    return RankedSample(
        documents.keys[rows], documents.id_hashes[rows], labels, _shortened(ranking)
    )


def _calibrate(
    collection: Collection, held_out: RankedSample, gold: RankedSample
) -> tuple[Calibration, RankedSample]:
    """Calibrate on the held-out documents, and from there on gold. Also return the gold used."""
    documents = collection.documents
    one_label = _has_one_label(documents.labels.lengths[documents.is_labelled])
    calibration = Calibration.fit(held_out, one_label, None, held_out.size >= FEWEST_MEASURED)
    if not _calibrates_on_gold(gold, calibration):
        return calibration, gold.take(np.arange(0))
    one_label = one_label and _has_one_label(gold.labels.lengths)
    return Calibration.fit(gold, one_label, calibration.weights, gold.size >= FEWEST_MEASURED), gold


def _has_one_label(label_counts: np.ndarray) -> bool:
    return bool(label_counts.sum() <= ONE_LABEL_MEAN * np.count_nonzero(label_counts))


def _calibrates_on_gold(gold: RankedSample, calibration: Calibration) -> bool:
    """Return whether the gold sample is large enough, or shows that the probabilities flatter."""
    if gold.size >= ENOUGH_GOLD or gold.size > calibration.sample.size:
        return True
    probabilities = calibration.probabilities(gold.ranking)[:, 0]
    shortfall = probabilities.sum() - gold.right.sum()
    standard_error = np.sqrt(probabilities @ (1 - probabilities))
    return bool(shortfall > 1 + STANDARD_ERRORS * standard_error)


def _checked_rows(
    database: Database, gold: Batch, id_hashes: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """Return the `known` rows by fingerprint, less those from before a change of practice."""
    if len(known):
        (outdated,) = database.columns("learn/read_outdated_gold")
        known = known[np.isin(id_hashes[known], outdated, invert=True)]
    return known[np.argsort(gold.fingerprints[known], kind="stable")]


def _answers_right(
    collection: Collection,
    checks: Checks,
    gold: Batch,
    ranking: Ranking,
    predictions: Predictions,
    known: np.ndarray,
    rejected: np.ndarray,
) -> np.ndarray:
    """Return whether each gold document's answer is right, as `evaluate` counts it."""
    answers = ranking.categories[:, 0].copy()
    unrecognised = unrecognised_rows(collection, gold, ranking)
    answers[unrecognised[gold.labels.lengths[unrecognised] == 0]] = NO_CATEGORY
    answers[rejected] = NO_CATEGORY
    text_rows, votes = count_votes(
        collection.documents, checks, gold.fingerprints[known], predictions.take(known)
    )
    answers[known] = votes.winners(text_rows).categories
    return is_true(answers, gold.labels)


def _shortened(ranking: Ranking) -> Ranking:
    """Cut off the hopeless candidates, of which `paper` lists whole clusters."""
    is_likely = ranking.scores > ranking.scores[:, :1] - KEPT_SCORE_GAP
    likely = is_likely.sum(axis=1).max(initial=1)
    return ranking.at_width(min(ranking.width, max(KEPT_CANDIDATES, likely)))
