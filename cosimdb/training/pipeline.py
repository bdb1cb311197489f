"""A retrain, step by step. docs/architecture.md says why each step is there."""

import time
from dataclasses import replace
from typing import NamedTuple

from cosimdb.model.method import Refit
from cosimdb.model.model import Model
from cosimdb.model.rejector import Rejector
from cosimdb.model.rules import Rules
from cosimdb.registry import METHODS
from cosimdb.reports import RetrainReport
from cosimdb.saving import load_for_training
from cosimdb.settings import Settings
from cosimdb.store import decisions
from cosimdb.store.database import Database
from cosimdb.store.manifest import Manifest
from cosimdb.store.transaction import Transaction
from cosimdb.training import gate, publishing
from cosimdb.training.changes import read_changes, trace_categories, update_signals
from cosimdb.training.clusters import choose_clusters, update_word_scores
from cosimdb.training.echo import without_echo
from cosimdb.training.held_out import assign_roles
from cosimdb.training.plan import make_plan
from cosimdb.training.prequential import NO_TEST, test_old_model
from cosimdb.training.rulings import current_rules
from cosimdb.training.validation import validate
from cosimdb.workers import Workers, one_blas_thread


class Options(NamedTuple):
    full: bool = False  # build everything afresh
    force: bool = False  # skip the gate
    tolerance: float = 0  # the share by which a cluster may grow before it is fitted again
    dry_run: bool = False  # stop once the clusters are chosen
    gate_only: bool = False  # stop after the gate


def retrain(transaction: Transaction, settings: Settings, options: Options) -> RetrainReport:
    """Learn a store's pending changes, and publish the new model as its next generation.

    A *full build* takes the same steps as a *night*, from an empty collection. All that is written
    goes to a draft, so a return or an error before the last step leaves the store as it was.
    """
    assert transaction.base
    workers = transaction.workers
    with transaction.draft() as draft, one_blas_thread():
        database = draft.database

        # 1. Read the changes, with the decisions that reviewers have made since the last write.
        taken_in = decisions.take_in(transaction.store_path, database, draft.manifest)
        old, segments = load_for_training(transaction.base, may_be_damaged=options.full)
        plan = make_plan(database, draft.manifest, old, settings, options.full)
        changes = read_changes(database, plan)
        if old:
            succession = trace_categories(database, old.collection.categories, changes.categories)
            changes = without_echo(old, changes, succession, database, plan.learnt_key, workers)

        # 2. Update the signals: encode the arrivals, count them in, and count the departures out.
        collection = update_signals(plan, changes, workers)

        # 3. Test the old model on the arrivals, and refuse labels that have slipped by a row.
        test = NO_TEST
        if old:
            test = test_old_model(old, changes, succession, plan.learnt_key, workers)
        if not options.force:
            gate.check_labels(test, database)

        # 4. Hold some documents out, to measure the new model on.
        collection, split = assign_roles(collection, plan, changes, test.hard_batch, workers)

        # 5. Update the word counts, scores and selections in SQL.
        word_scores = update_word_scores(database, collection, plan, changes)

        # 6. Choose the clusters, and which of them to fit.
        clusters, reasons = choose_clusters(
            collection, plan, changes, word_scores, options.tolerance
        )
        collection = replace(collection, clusters=clusters)
        report = publishing.describe(plan, changes, clusters, reasons, test, taken_in)
        if options.dry_run:
            return report

        # 7. Fit them, and the rejector.
        refit = Refit(changes, split.representatives, list(reasons), word_scores)
        earlier = plan.previous.method if plan.previous else None
        method, verdicts = METHODS[settings.method].fit(collection, refit, earlier, workers)
        judged = collection.documents.with_verdicts(verdicts.rows, verdicts.label_probabilities)
        collection = collection.with_documents(judged)
        rejector = Rejector.fit(collection)

        # 8. Validate: rank the held-out and gold documents, fit the mix, and calibrate.
        rules = current_rules(database, draft.manifest, plan, collection.categories)
        method, validation, gold = validate(
            collection, method, rejector, rules, split.folds, word_scores, workers
        )
        number = draft.manifest.number
        model = Model(number, collection, method, rejector, validation, plan.drift, rules)

        # 9. The gate: refuse a model that is clearly worse than the old one.
        if old and not options.force:
            try:
                gate.check_model(old, model, gold, succession, database, workers)
            except gate.WorseModelError:
                if settings.gives_same_answers(old.collection.settings):
                    raise
                # New settings may be worse, if the user wants them. The changes must pass alone.
                if draft.manifest.behind:
                    retrain(transaction, old.collection.settings, Options(gate_only=True))
        if options.gate_only:
            return report

        # 10. Publish: save the model and its tables. The draft becomes current as its block ends.
        trained = time.perf_counter()
        report = publishing.with_validation(report, model, draft.manifest.rules_changed)
        publishing.save(draft, model, segments, plan, changes, verdicts, report, workers)
    report["publish_seconds"] = round(time.perf_counter() - trained, 3)
    return report


def build_in_memory(
    database: Database, settings: Settings, workers: Workers, without_changed: bool
) -> Model:
    """Return a full build's model without saving it, for `compare` to time.

    It writes the word scores, so the database must be a copy. It measures on no extra folds,
    and has no rules. The setting `without` is checked only if it has changed, as in a retrain.
    """
    plan = make_plan(database, Manifest(), None, settings, full=True)
    plan = plan._replace(without_changed=without_changed)
    changes = read_changes(database, plan)
    collection = update_signals(plan, changes, workers)
    collection, split = assign_roles(collection, plan, changes, NO_TEST.hard_batch, workers)
    word_scores = update_word_scores(database, collection, plan, changes)
    clusters, reasons = choose_clusters(collection, plan, changes, word_scores, tolerance=0)
    collection = replace(collection, clusters=clusters)
    refit = Refit(changes, split.representatives, list(reasons), word_scores)
    method, _ = METHODS[settings.method].fit(collection, refit, None, workers)
    rejector = Rejector.fit(collection)
    method, validation, _ = validate(
        collection, method, rejector, Rules(), [], word_scores, workers
    )
    return Model(0, collection, method, rejector, validation, plan.drift, Rules())
