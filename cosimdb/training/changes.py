"""Read what a retrain has to learn, and bring the signals up to date with it."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosimdb.categories import NO_CATEGORIES, Categories, category_text
from cosimdb.cosim.word_scores import numbering
from cosimdb.errors import CosimError
from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.kernels.shortlist import MOST_CATEGORIES
from cosimdb.model.collection import NO_CLUSTERS, Collection
from cosimdb.model.documents import Documents
from cosimdb.records import Inputs, parse_fields
from cosimdb.registry import check_left_out, signals_for
from cosimdb.signals.combined import Signals
from cosimdb.signals.signal import ChangeSet, Origin, Signal
from cosimdb.signals.words import WordSignal
from cosimdb.store.database import Database
from cosimdb.store.tables import read_retired, read_taxonomy
from cosimdb.training.memory import check_memory
from cosimdb.training.plan import Plan
from cosimdb.workers import Workers

log = logging.getLogger("cosimdb")


class Succession(NamedTuple):
    """What has become of the old model's categories, whose numbers may differ from the new."""

    successors: np.ndarray
    """Each one's present number, or that of the category it was renamed or merged into. One that
    was split or withdrawn has -1, and so has the index -1, with which rankings are padded."""
    had_documents: np.ndarray  # the present numbers of those that had documents

    def of_labels(self, labels: Lists) -> Lists:
        """Return old labels by their present numbers, sorted, and without those that are lost."""
        present = labels._replace(items=self.successors[labels.items])
        distinct, _ = present.keep(present.items >= 0).distinct()
        return distinct


def read_changes(database: Database, plan: Plan) -> ChangeSet:
    """Read how the database differs from the previous model. A full build reads all of it."""
    if plan.previous:
        before = plan.previous.collection.categories
        documents = plan.previous.collection.documents
        (departed_keys,) = database.columns("learn/read_departures")
        departed_rows = np.sort(ragged.positions(documents.keys, departed_keys))
        after_key = plan.learnt_key
    else:
        before = NO_CATEGORIES
        documents = Documents()
        departed_rows = np.empty(0, np.int32)
        after_key = 0

    # A large taxonomy takes longer to read than a small night takes to learn.
    taxonomy = read_taxonomy(database) if plan.taxonomy_changed else None
    ids = before.ids if taxonomy is None else before.extended_ids(taxonomy)
    if not ids:
        raise CosimError("the store is empty. Add documents with `cosimdb ingest`.")
    if len(ids) > MOST_CATEGORIES:
        raise CosimError(f"a model holds at most {MOST_CATEGORIES:,} categories, not {len(ids):,}.")

    inputs, labels, keys, id_hashes = _read_arrivals(database, after_key, ids)
    origins, is_rejected = _read_origins(database, after_key, keys)
    (outdated_keys,) = database.columns("learn/read_outdated")
    departed_labels = documents.labels.take(departed_rows)
    sizes = ragged.widen(before.documents, len(ids))
    sizes += np.bincount(labels.items, minlength=len(ids))
    sizes -= np.bincount(departed_labels.items, minlength=len(ids))

    answers = plan.settings.answers
    if taxonomy is None:
        categories = replace(before, documents=sizes)
        # The labels have a say in which inner categories are possible answers.
        if np.any(categories.possible_answers(answers) != before.answerable):
            taxonomy = read_taxonomy(database)
    if taxonomy is None:
        redefined = np.empty(0, np.int64)
        texts = []
    else:
        categories = Categories.of(taxonomy, ids, sizes, answers)
        redefined = categories.changed_since(before)
        texts = [
            category_text(taxonomy[ids[number]]) if categories.answerable[number] else ""
            for number in redefined.tolist()
        ]
    if answers == "leaves" and len(redefined):
        _warn_of_inner_labels(categories)
    return ChangeSet(
        inputs=inputs,
        labels=labels,
        origins=origins,
        is_rejected=is_rejected,
        keys=keys,
        id_hashes=id_hashes,
        rows=len(documents) + np.arange(len(keys)),
        departed_rows=departed_rows,
        departed_labels=departed_labels,
        outdated_keys=outdated_keys,
        categories=categories,
        redefined=redefined,
        category_texts=texts,
    )


def update_signals(plan: Plan, changes: ChangeSet, workers: Workers) -> Collection:
    """Return the collection with the changes learnt. Its clusters are still the previous ones."""
    if plan.previous:
        start = replace(plan.previous.collection, settings=plan.settings)
    else:
        start = empty_collection(plan, changes.inputs, signals_for(plan.settings, plan.contents))
    # Only a new value is checked, since one that an earlier release let pass must not stop cron.
    if plan.without_changed:
        check_left_out(plan.settings, start.signals)
    if workers.memory:
        check_memory(start, changes.inputs.texts, workers.memory)
    return start.learn(changes, workers)


def empty_collection(plan: Plan, inputs: Inputs, optional: list[type[Signal]]) -> Collection:
    """Return what a full build starts from: the words and some `optional` signals, all empty."""
    earlier = {signal.name: signal for signal in plan.old.collection.signals} if plan.old else {}
    words = WordSignal.start(plan.settings, inputs, None, has_labels=plan.contents.labelled > 0)
    others = [kind.start(plan.settings, inputs, earlier.get(kind.name)) for kind in optional]
    signals = Signals.of(words, others)
    return Collection(plan.settings, NO_CATEGORIES, Documents(), signals, NO_CLUSTERS)


def trace_categories(database: Database, before: Categories, now: Categories) -> Succession:
    retired = {category.id: category.successors for category in read_retired(database)}
    successors = np.full(len(before) + 1, -1, np.int32)
    for number, id in enumerate(before.ids):
        present_ids = retired.get(id, (id,))
        if len(present_ids) == 1:
            successors[number] = now.numbers.get(present_ids[0], -1)
    return Succession(successors, successors[np.flatnonzero(before.documents)])


def _warn_of_inner_labels(categories: Categories) -> None:
    """Warn that `answers=leaves` does not overrule the labels."""
    inner = np.unique(categories.parents.items)
    used = inner[categories.documents[inner] > 0]
    if len(used):
        log.warning(
            "Inner categories with documents of their own stay possible answers, also with "
            f"answers=leaves. There are {len(used):,}, such as {categories.ids[used[0]]!r}."
        )


def _read_arrivals(
    database: Database, after_key: int, ids: list[str]
) -> tuple[Inputs, Lists, np.ndarray, np.ndarray]:
    """Return the inputs, labels, keys and id hashes of the documents that have a higher key.

    They are sorted by first label and id hash, so the order of the user's files has no effect.
    """
    keys, id_hashes, texts = database.columns("learn/read_texts", key=after_key)
    label_keys, numbers = database.columns(
        "learn/read_labels", key=after_key, numbering=numbering(ids)
    )
    labels = Lists.from_pairs(ragged.positions(keys, label_keys), numbers, len(keys))
    by_hash = np.argsort(id_hashes)
    order = by_hash[np.argsort(labels.firsts[by_hash], kind="stable")]
    keys = keys[order]
    stored_fields = dict(database.rows("learn/read_fields", key=after_key))
    fields = None
    if stored_fields:
        fields = [parse_fields(stored_fields.get(key)) for key in keys.tolist()]
    return Inputs(texts[order].tolist(), fields), labels.take(order), keys, id_hashes[order]


def _read_origins(
    database: Database, after_key: int, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each arrival's origin, and whether a person found that no category fits it."""
    listed, machine, copied, picked, rejected = database.columns(
        "learn/read_origins", key=after_key
    )
    places = ragged.positions(keys, listed)
    origins = np.full(len(keys), Origin.FAIR, np.uint8)
    origins[places[picked]] = Origin.PICKED
    origins[places[copied]] = Origin.COPIED
    origins[places[machine]] = Origin.MACHINE
    is_rejected = np.zeros(len(keys), bool)
    is_rejected[places[rejected & ~machine]] = True
    return origins, is_rejected
