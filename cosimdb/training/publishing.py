"""Write what a retrain learnt to the tables that SQL sees."""

import numpy as np
import pyarrow as pa

from cosimdb.kernels.sparse import top_k
from cosimdb.model.collection import Collection, totals
from cosimdb.model.method import Verdicts
from cosimdb.model.model import Model
from cosimdb.store.database import Database
from cosimdb.store.similarities import Similarities, WordSimilarities
from cosimdb.training.active_learning import due_for_guess, guess
from cosimdb.training.pipeline import Plan
from cosimdb.workers import Workers

SIMILAR_WORDS = 10


def record(
    database: Database, plan: Plan, model: Model, verdicts: Verdicts, workers: Workers
) -> None:
    collection, ids = (
        model.collection,
        pa.array([*model.collection.categories.ids, None], pa.string()),
    )
    settings, keys = collection.settings.to_saved(), collection.documents.keys
    database.remove("superseded")
    database.remove("settings")
    database.append(
        "settings", {"name": list(settings), "value": list(map(str, settings.values()))}
    )
    _record_clusters(database, collection, ids)
    _record_similar_words(database, collection, model.method.similarities, bool(plan.why_full))

    def renew(table: str, everything: bool, outdated: np.ndarray) -> None:
        matching = {} if everything else {"key": keys[np.append(plan.change.departed, outdated)]}
        database.remove(table, **matching)

    renew("verdicts", bool(plan.why_full), verdicts.rows)
    rows, categories, first, label = (field[verdicts.categories >= 0] for field in verdicts)
    columns = {"key": keys[rows], "category": _ids_of(categories, ids), "probability": first}
    database.append("verdicts", columns | {"label_probability": label})

    waiting = due_for_guess(collection.documents, plan.change, plan.thorough)
    renew("guesses", bool(plan.why_full), waiting)
    if len(waiting):
        guesses = guess(model, waiting, workers)
        best, second = (_ids_of(guesses.categories[:, rank] % len(ids), ids) for rank in range(2))
        columns = {"key": guesses.keys, "category": best, "probability": guesses.probabilities}
        database.append(
            "guesses",
            columns
            | {"runner_up": second, "margin": guesses.margins, "priority": guesses.priorities},
        )


def _ids_of(categories: np.ndarray, ids: pa.Array) -> pa.Array:
    """`ids.take` would load all of Arrow's functions, which is a tenth of a small night."""
    return pa.DictionaryArray.from_arrays(categories, ids)


def _record_clusters(database: Database, collection: Collection, ids: pa.Array) -> None:
    (members, waiting), live = collection.clusters, np.array(collection.clusters.live, np.int32)
    database.remove("clusters")
    database.append(
        "clusters",
        {
            "id": live,
            "categories": members.lengths[live],
            "documents": totals(members, collection.categories.documents)[live],
            "waiting": waiting[live],
        },
    )
    database.remove("cluster_categories")
    database.append(
        "cluster_categories",
        {"cluster": members.entry_rows, "category": _ids_of(members.items, ids)},
    )


def _record_similar_words(
    database: Database, collection: Collection, similarities: Similarities, everything: bool
) -> None:
    outdated = np.setdiff1d(np.arange(len(collection.clusters.waiting)), list(similarities.stored))
    database.remove("term_pairs", **({} if everything else {"cluster": outdated}))
    if pairs := [_pairs(*item) for item in similarities.fitted.items()]:
        columns = map(np.concatenate, zip(*pairs, strict=True))
        names = "cluster", "term", "other", "similarity"
        database.append("term_pairs", dict(zip(names, columns, strict=True)))


def _pairs(cluster: int, similarities: WordSimilarities) -> tuple[np.ndarray, ...]:
    terms, sc = similarities
    sc = top_k(sc.keep(sc.columns != sc.entry_rows), SIMILAR_WORDS)
    clusters = np.full(len(sc.columns), cluster, np.int32)
    return clusters, terms[sc.entry_rows], terms[sc.columns], sc.values
