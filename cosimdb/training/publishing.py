"""Write a retrain's results into its draft: the model, the tables that SQL sees, and the report."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa

from cosimdb.kernels.sparse import top_k
from cosimdb.model.collection import Clusters, Collection, cluster_totals
from cosimdb.model.method import Verdicts
from cosimdb.model.model import Model
from cosimdb.reports import RetrainReport
from cosimdb.saving import save_model
from cosimdb.settings import Settings
from cosimdb.signals.signal import ChangeSet, Origin
from cosimdb.store.database import Database
from cosimdb.store.decisions import TakenIn
from cosimdb.store.segments import Reader
from cosimdb.store.transaction import Draft
from cosimdb.store.undo import RETRAINS_KEPT
from cosimdb.training.active_learning import guess, rows_to_guess
from cosimdb.training.clusters import Reasons
from cosimdb.training.plan import Plan
from cosimdb.training.prequential import PrequentialTest
from cosimdb.training.rulings import rule_on_stored
from cosimdb.workers import Workers

SIMILAR_WORDS = 10
"""So many of each word's similarities go into the table `term_pairs`. SC itself has them all."""


def describe(
    plan: Plan,
    changes: ChangeSet,
    clusters: Clusters,
    reasons: Reasons,
    test: PrequentialTest,
    taken_in: TakenIn,
) -> RetrainReport:
    """Return the report of a retrain, as far as it is known before any cluster is fitted."""
    waiting = int(np.count_nonzero(clusters.waiting))
    summary = _summary(plan, changes, len(clusters.live), waiting, reasons)
    if echoes := np.count_nonzero(changes.origins == Origin.ECHO):
        summary += (
            f" Labels that only repeat the model's own answers, and do not count: {echoes:,}."
        )
    report = RetrainReport(
        clusters=len(clusters.live),
        retrained=list(reasons),
        reasons={str(cluster): reason for cluster, reason in reasons.items()},
        full=bool(plan.why_full),
        summary=f"{summary} {taken_in}".strip(),
        waiting=waiting,
        publish_seconds=0,
        seconds=0,
    )
    if test.scored:
        report["scored"] = test.scored
        report["batch_accuracy"] = round(test.right / test.scored, 4)
    return report


def with_validation(report: RetrainReport, model: Model, rules_changed: bool) -> RetrainReport:
    """Return the report with what the new model was measured on, and under how many rules."""
    validation = model.validation
    report = report.copy()
    if rules_changed:
        report["summary"] += f" Rules in force: {len(model.rules):,}."
    checks = validation.rule_checks
    if contradicted := len(np.unique(checks.rules[~checks.right])):
        report["summary"] += f" Rules whose answer a gold document contradicts: {contradicted:,}."
    decided = validation.model_alone.size - validation.held_out.size
    if decided and not validation.gold_documents:
        report["summary"] += (
            f" Held-out documents that rules decide, and so do not measure the model: {decided:,}."
        )
    report["held_out_accuracy"] = validation.accuracy
    report["measured"] = validation.gold_documents or validation.held_out.size
    report["measured_on"] = "gold" if validation.gold_documents else "held_out"
    return report


def save(
    draft: Draft,
    model: Model,
    old_segments: Reader | None,
    plan: Plan,
    changes: ChangeSet,
    verdicts: Verdicts,
    report: RetrainReport,
    workers: Workers,
) -> None:
    """Write the model's files, its tables and the manifest, and finish the draft."""
    database = draft.database
    manifest = draft.manifest
    collection = model.collection
    # After a text was removed, the model and the database are written afresh without its remains.
    draft.compact = manifest.text_removed
    since = None if plan.why_full or manifest.text_removed else old_segments
    with workers.in_background(partial(save_model, model, draft.generation, since)):
        database.remove("superseded")
        _write_settings(database, plan.settings)
        _write_clusters(database, collection)
        _write_similar_words(database, model)
        _write_verdicts(database, collection, plan, changes, verdicts)
        _write_guesses(database, model, plan, changes, manifest.rules_changed, workers)

    waiting_shares = collection.clusters.waiting_shares(collection.categories.documents)
    manifest.clear_pending()
    manifest.learnt_key = manifest.last_key
    manifest.settings = plan.settings.to_saved()
    manifest.clusters = len(collection.clusters.live)
    manifest.longest_wait = float(waiting_shares.max(initial=0))
    manifest.retrains = [*manifest.retrains, draft.generation.path.name][-RETRAINS_KEPT:]
    draft.finish(
        "retrain",
        report["summary"],
        len(changes.rows),
        scored=report.get("scored"),
        batch_accuracy=report.get("batch_accuracy"),
        held_out_accuracy=model.validation.accuracy,
    )


def _summary(plan: Plan, changes: ChangeSet, clusters: int, waiting: int, reasons: Reasons) -> str:
    learnt = len(changes.rows)
    if plan.why_full:
        return (
            f"Full build, because {plan.why_full}. Documents: {learnt:,}. Clusters: {clusters:,}."
        )
    summary = (
        f"Documents: {learnt:,} learnt, {len(changes.departed_rows):,} forgotten. "
        f"Clusters: {len(reasons):,} of {clusters:,} refitted"
    )
    if reasons:
        causes = [f"{count} {why}" for why, count in Counter(reasons.values()).most_common()]
        summary += f" ({'; '.join(causes)})"
    if waiting:
        summary += f", {waiting:,} waiting"
    return summary + "."


def _write_settings(database: Database, settings: Settings) -> None:
    saved = settings.to_saved()
    database.remove("settings")
    database.append("settings", {"name": list(saved), "value": list(map(str, saved.values()))})


def _write_clusters(database: Database, collection: Collection) -> None:
    members, waiting = collection.clusters
    live = np.array(collection.clusters.live, np.int32)
    clusters = {
        "id": live,
        "categories": members.lengths[live],
        "documents": cluster_totals(members, collection.categories.documents)[live],
        "waiting": waiting[live],
    }
    database.remove("clusters")
    database.append("clusters", clusters)
    homes = {"cluster": members.entry_rows, "category": _category_ids(collection, members.items)}
    database.remove("cluster_categories")
    database.append("cluster_categories", homes)


def _write_similar_words(database: Database, model: Model) -> None:
    """Replace the pairs of every cluster but those whose SC is as it was."""
    similarities = model.method.similarities
    if similarities.stored:
        every_cluster = np.arange(model.collection.clusters.members.height)
        database.remove(
            "term_pairs", cluster=np.setdiff1d(every_cluster, list(similarities.stored))
        )
    else:
        database.remove("term_pairs")
    columns: dict[str, list] = {"cluster": [], "term": [], "other": [], "similarity": []}
    for cluster, (terms, sc) in similarities.fitted.items():
        nearest = top_k(sc.without_diagonal(), SIMILAR_WORDS)
        columns["cluster"].append(np.full(len(nearest.columns), cluster, np.int32))
        columns["term"].append(terms[nearest.entry_rows])
        columns["other"].append(terms[nearest.columns])
        columns["similarity"].append(nearest.values)
    if similarities.fitted:
        database.append("term_pairs", {name: np.concatenate(columns[name]) for name in columns})


def _write_verdicts(
    database: Database, collection: Collection, plan: Plan, changes: ChangeSet, verdicts: Verdicts
) -> None:
    _remove_outdated(database, "verdicts", collection, plan, changes, verdicts.rows)
    has_answer = verdicts.categories >= 0
    columns = {
        "key": collection.documents.keys[verdicts.rows[has_answer]],
        "category": _category_ids(collection, verdicts.categories[has_answer]),
        "probability": verdicts.probabilities[has_answer],
        "label_probability": verdicts.label_probabilities[has_answer],
    }
    database.append("verdicts", columns)


def _write_guesses(
    database: Database,
    model: Model,
    plan: Plan,
    changes: ChangeSet,
    rules_changed: bool,
    workers: Workers,
) -> None:
    collection = model.collection
    rows = rows_to_guess(collection.documents, changes, plan.refresh, rules_changed)
    _remove_outdated(database, "guesses", collection, plan, changes, rows)
    if not len(rows):
        return
    keys = collection.documents.keys[rows]
    rulings = rule_on_stored(model.rules, collection.categories, database, keys)
    guesses = guess(model, rows, rulings, workers)
    columns = {
        "key": guesses.keys,
        "category": _category_ids(collection, guesses.categories[:, 0]),
        "probability": guesses.probabilities,
        "runner_up": _category_ids(collection, guesses.categories[:, 1]),
        "margin": guesses.margins,
        "priority": guesses.priorities,
    }
    database.append("guesses", columns)


def _remove_outdated(
    database: Database,
    table: str,
    collection: Collection,
    plan: Plan,
    changes: ChangeSet,
    renewed_rows: np.ndarray,
) -> None:
    """Remove a table's rows for the documents that departed or are about to be written again."""
    if plan.why_full:
        database.remove(table)
    else:
        rows = np.append(changes.departed_rows, renewed_rows)
        database.remove(table, key=collection.documents.keys[rows])


def _category_ids(collection: Collection, numbers: np.ndarray) -> pa.Array:
    """Return a column of the categories' ids, with NULL for -1."""
    ids = pa.array([*collection.categories.ids, None], pa.string())
    # `ids.take` would load all of Arrow's functions, which is a tenth of a small night.
    return pa.DictionaryArray.from_arrays(numbers % len(ids), ids)
