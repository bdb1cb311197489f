"""Write what a retrain learnt to the store: the tables that SQL sees, and the model file."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import WORD
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.sparse import strongest
from cosimdb.methods.grouping import totals
from cosimdb.methods.lesson import Learnt, Lesson
from cosimdb.methods.model import Model
from cosimdb.store.arrays import WordSimilarities, write_model
from cosimdb.store.database import Database

SIMILAR_WORDS = 10


def record_words(database: Database, lesson: Lesson, taxonomy_changed: bool) -> None:
    """Update the tables behind `word_scores`, from the changed documents alone."""
    change, basis = lesson.change, lesson.basis
    if lesson.previous:
        database.remove("document_words", key=change.departed.keys)
    else:
        database.remove("document_words")
        database.remove("words")
    terms = Lists(*change.arrived.vectors[:2])
    words = ragged.keep(terms, (basis.lexicon.kinds == WORD)[terms.items])
    lists = pa.LargeListArray.from_arrays(*words)
    database.append("document_words", {"key": change.arrived.keys, "terms": lists})
    spelled = pa.array(change.spellings.values(), pa.string())
    database.append("words", {"term": np.array(list(change.spellings), np.int32), "word": spelled})
    if lesson.previous:
        before = lesson.previous.basis.lexicon.kinds
        database.remove("words", term=np.flatnonzero(before != basis.lexicon.kinds[: len(before)]))
    if taxonomy_changed:
        database.remove("lineage")
        database.run("learn/trace_lineage")
    database.remove("superseded")
    settings = asdict(lesson.settings)
    database.remove("settings")
    database.append(
        "settings", {"name": list(settings), "value": list(map(str, settings.values()))}
    )


def record_clusters(database: Database, lesson: Lesson, learnt: Learnt) -> None:
    clusters, ids = lesson.basis.clusters, pa.array(lesson.basis.catalogue.ids, pa.string())
    members, live = clusters.members, clusters.live
    database.remove("clusters")
    database.append(
        "clusters",
        {
            "id": live,
            "categories": ragged.lengths(members)[live],
            "documents": totals(members, lesson.basis.category_documents)[live],
            "waiting": clusters.waiting[live],
        },
    )
    database.remove("cluster_categories")
    database.append(
        "cluster_categories",
        {"cluster": ragged.owners(members), "category": ids.take(members.items)},
    )
    verdicts = learnt.verdicts
    if lesson.previous:
        dropped = np.setdiff1d(np.arange(ragged.height(members)), _kept(lesson, learnt))
        database.remove("term_pairs", cluster=dropped)
        database.remove("verdicts", key=np.append(verdicts.keys, lesson.change.departed.keys))
    else:
        database.remove("term_pairs")
        database.remove("verdicts")
    if pairs := [_pairs(*item) for item in learnt.fitted.items()]:
        columns = map(np.concatenate, zip(*pairs, strict=True))
        names = "cluster", "term", "other", "similarity"
        database.append("term_pairs", dict(zip(names, columns, strict=True)))
    keys, categories, *probabilities = (field[verdicts.categories >= 0] for field in verdicts)
    database.append(
        "verdicts",
        {
            "key": keys,
            "category": ids.take(categories),
            "probability": probabilities[0],
            "label_probability": probabilities[1],
        },
    )


def save_model(
    path: Path, database: Database, lesson: Lesson, model: Model, learnt: Learnt
) -> None:
    spellings = lesson.change.spellings
    if lesson.previous and learnt.fitted:
        terms = np.concatenate([fitted.terms for fitted in learnt.fitted.values()])
        spellings = spellings | dict(database.rows("learn/spell_words", wanted={"term": terms}))
    earlier = lesson.previous.file if lesson.previous else None
    write_model(path, model.records(), learnt.fitted, spellings, _kept(lesson, learnt), earlier)


def _kept(lesson: Lesson, learnt: Learnt) -> list[int]:
    return [cluster for cluster in lesson.basis.clusters.live if cluster not in learnt.fitted]


def _pairs(cluster: int, similarities: WordSimilarities) -> tuple[np.ndarray, ...]:
    terms, sc = similarities
    sc = strongest(ragged.keep(sc, sc.columns != ragged.owners(sc)), SIMILAR_WORDS)
    clusters = np.full(len(sc.columns), cluster, np.int32)
    return clusters, terms[ragged.owners(sc)], terms[sc.columns], sc.values
