"""Rank documents that a method has not learnt, and calibrate on them.

They are the held-out documents, and the *gold sample*: labelled input that the user has set aside
for measuring alone. Gold calibrates if there is enough of it, since it stands for the real input.
That includes input which fits no category: any label is a wrong answer to it.

All of them go through the rules, as real input does. One that a rule decides measures that rule if
it is gold, and never the model.
"""

import numpy as np

from cosimdb.cosim.word_scores import WordScores
from cosimdb.kernels.allowed import ANYTHING, Allowed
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
from cosimdb.model.method import (
    Measured,
    Method,
    Ranking,
    in_batches,
    is_label,
    rank,
    unrecognised_rows,
)
from cosimdb.model.model import Validation
from cosimdb.model.rejector import Rejector
from cosimdb.model.rule_trust import RuleChecks
from cosimdb.model.rules import Rules, Rulings
from cosimdb.records import Inputs
from cosimdb.signals.combined import Batch
from cosimdb.store.database import Database
from cosimdb.store.documents import GoldDocument, read_gold
from cosimdb.training.held_out import with_held_out
from cosimdb.training.rulings import rule_on_stored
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


def validate(
    collection: Collection,
    method: Method,
    rejector: Rejector,
    rules: Rules,
    extra_folds: list[Fold],
    word_scores: WordScores,
    workers: Workers,
) -> tuple[Method, Validation, RankedSample]:
    """Return the tuned method, what was measured, and the gold sample's ranking without rules."""
    database = word_scores.database
    splits = [collection, *(with_held_out(collection, fold) for fold in extra_folds)]
    method, measured = method.validated(splits, word_scores, workers)
    held_out, without_rules = _held_out_samples(splits, measured, rules, database, workers)

    stored_gold = read_gold(database, MOST_GOLD)
    batch, gold_without_rules = rank_gold(collection, method, stored_gold, workers)
    rulings = rules.apply_to([document for document, _ in stored_gold], collection.categories)
    gold = _restricted(
        gold_without_rules, rulings.allowed, method, collection, batch.as_new(), workers
    )

    # A decided or a known text gets its probabilities another way, and a rejected one no label.
    decided = np.flatnonzero(rulings.is_decided)
    known = np.setdiff1d(known_rows(collection.documents, batch, rulings.allowed), decided)
    rejected, _ = rejector.rejects(batch.terms)
    new_gold = gold.take(
        np.delete(np.arange(gold.size), np.concatenate([decided, known, rejected]))
    )
    calibration, new_gold = _calibrate(collection, held_out, new_gold)
    predictions = Predictions(gold.ranking.categories, calibration.probabilities(gold.ranking))
    checked = _checked_rows(database, batch, gold.id_hashes, known)
    checks = Checks(batch.fingerprints, batch.labels, gold.id_hashes).take(checked)
    trust = fit_trust(collection.documents, checks, predictions.take(checked))
    rule_checks = _check_rules(rulings, gold)

    gold_documents = 0
    accuracy = held_out.accuracy if held_out.size >= FEWEST_MEASURED else None
    if gold.size >= FEWEST_MEASURED:
        gold_documents = gold.size
        right = _answers_right(
            collection, checks, batch, gold.ranking, predictions, known, rejected, rulings
        )
        accuracy = round(float(right.mean()), 4)
    validation = Validation(
        held_out=held_out,
        gold=new_gold,
        gold_documents=gold_documents,
        calibration=calibration,
        checks=checks,
        trust=trust,
        accuracy=accuracy,
        rule_checks=rule_checks,
        without_rules=without_rules,
    )
    return method, validation, gold_without_rules


def rank_gold(
    collection: Collection, method: Method, gold: list[GoldDocument], workers: Workers
) -> tuple[Batch, RankedSample]:
    """Return the gold sample encoded, with its labels, and ranked without rules."""
    documents = [document for document, _ in gold]
    id_hashes = np.array([id_hash for _, id_hash in gold], float)
    numbers = collection.categories.numbers
    labels = Lists.of(
        [
            sorted(numbers[id] for id in map(str, document.labels) if id in numbers)
            for document in documents
        ]
    )
    batch = collection.signals.encode(Inputs.of(documents))
    ranking = _rank_rows(method, collection, batch, np.arange(batch.size), ANYTHING, workers)
    sample = RankedSample(batch.keys, id_hashes, labels, ranking)
    return batch._replace(labels=labels), sample


def _held_out_samples(
    splits: list[Collection],
    measured: list[Measured],
    rules: Rules,
    database: Database,
    workers: Workers,
) -> tuple[RankedSample, RankedSample | None]:
    """Return the held-out documents as the rules leave them, and all their first answers without.

    The second sample is None if no rule applies to any of them.
    """
    plain = []
    ruled = []
    rules_apply = False
    for split, (method, ranking) in zip(splits, measured, strict=True):
        sample = _held_out_sample(split, ranking)
        plain.append(sample)
        rulings = rule_on_stored(rules, split.categories, database, sample.keys)
        if len(rulings.restricting.items):
            rest = split.without(np.flatnonzero(split.documents.is_held_out))
            batch = rest.batch(split.documents.rows(Role.HELD_OUT))
            sample = _restricted(sample, rulings.allowed, method, rest, batch, workers)
        ruled.append(sample.take(np.flatnonzero(~rulings.is_decided)))
        rules_apply |= len(rulings.applied.items) > 0
    if not rules_apply:
        return RankedSample.stack(ruled), None
    everything = RankedSample.stack(plain)
    return RankedSample.stack(ruled), everything._replace(ranking=everything.ranking.at_width(1))


def _restricted(
    sample: RankedSample,
    allowed: Allowed,
    method: Method,
    collection: Collection,
    batch: Batch,
    workers: Workers,
) -> RankedSample:
    """Return the sample of a batch, with the documents that are restricted ranked again."""
    rows = allowed.restricted_rows
    if not len(rows):
        return sample
    ranking = _rank_rows(method, collection, batch, rows, allowed, workers)
    return sample._replace(ranking=sample.ranking.with_rows(rows, ranking))


def _rank_rows(
    method: Method,
    collection: Collection,
    batch: Batch,
    rows: np.ndarray,
    allowed: Allowed,
    workers: Workers,
) -> Ranking:
    """Rank some rows of a batch on several threads, without their hopeless candidates."""

    def rank_some(some: np.ndarray) -> Ranking:
        return rank(method, collection, batch.take(some), allowed.take(some))

    return _shortened(Ranking.stack(workers.map(rank_some, in_batches(rows))))


def _check_rules(rulings: Rulings, gold: RankedSample) -> RuleChecks:
    """Measure the `always` rules on the gold documents that they answer."""
    rows = rulings.answered_rows
    right = is_label(rulings.categories.firsts[rows], gold.labels.take(rows))
    return RuleChecks.fit(rulings.deciding.firsts[rows], right, gold.id_hashes[rows])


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
    rulings: Rulings,
) -> np.ndarray:
    """Return whether each gold document's answer is right, as `evaluate` counts it."""
    answers = ranking.categories[:, 0].copy()
    unrecognised = unrecognised_rows(collection, gold, ranking)
    answers[unrecognised[gold.labels.lengths[unrecognised] == 0]] = NO_CATEGORY
    answers[rejected] = NO_CATEGORY
    text_rows, votes = count_votes(
        collection.documents,
        checks,
        gold.fingerprints[known],
        predictions.take(known),
        allowed=rulings.allowed.take(known),
    )
    answers[known] = votes.winners(text_rows).categories
    answers[rulings.is_decided] = rulings.categories.firsts[rulings.is_decided]
    return is_true(answers, gold.labels)


def _shortened(ranking: Ranking) -> Ranking:
    """Cut off the hopeless candidates, of which `paper` lists whole clusters."""
    is_likely = ranking.scores > ranking.scores[:, :1] - KEPT_SCORE_GAP
    likely = is_likely.sum(axis=1).max(initial=1)
    return ranking.at_width(min(ranking.width, max(KEPT_CANDIDATES, likely)))
