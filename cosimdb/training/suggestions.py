"""Suggest a category for documents that lost theirs in a revision. Nothing is fitted for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosimdb.kernels.evidence import COSINE
from cosimdb.model.collection import Collection
from cosimdb.model.method import in_batches
from cosimdb.records import Inputs
from cosimdb.saving import load_for_training
from cosimdb.settings import Settings
from cosimdb.signals.combined import Signals
from cosimdb.store.generations import Generation
from cosimdb.store.transaction import Draft
from cosimdb.training.changes import empty_collection, read_changes
from cosimdb.training.plan import make_plan
from cosimdb.workers import Workers

CANDIDATES = 5
"""For a document with no options, so many categories from the index are compared."""


def suggest(
    base: Generation,
    draft: Draft,
    texts: Sequence[str],
    options: Sequence[Sequence[str]],
    workers: Workers,
) -> list[str | None]:
    """Return the id of the nearest of each text's options, or with none, of all the categories.

    Nearness is the cosine, which is the fairest to new categories that have only a name.
    """
    collection = _revised_words(base, draft, workers)
    categories = collection.categories
    signals = collection.signals
    suggestions = []
    for rows in in_batches(np.arange(len(texts))):
        batch = signals.encode(Inputs([texts[row] for row in rows]))
        width = max([CANDIDATES, *(len(options[row]) for row in rows)])
        candidates = signals.propose(batch, width)
        for place, row in enumerate(rows):
            given = [categories.numbers[id] for id in options[row]]
            if given:
                candidates[place] = given + [-1] * (width - len(given))
        cosines = signals.evidence(batch, candidates)[:, :, COSINE]
        nearest = candidates[np.arange(len(rows)), cosines.argmax(axis=1)]
        for number, cosine in zip(nearest.tolist(), cosines.max(axis=1).tolist(), strict=True):
            suggestions.append(categories.ids[number] if cosine > 0 and number >= 0 else None)
    return suggestions


def _revised_words(base: Generation, draft: Draft, workers: Workers) -> Collection:
    """Take a retrain's first two steps for the words alone, on the draft as it is now."""
    old, _ = load_for_training(base, may_be_damaged=True)
    if old and old.method.routes_to_clusters:  # then it has no index of categories
        old = None
    settings = old.collection.settings if old else Settings()
    plan = make_plan(draft.database, draft.manifest, old, settings, full=False)
    if old:  # its words will do, whatever might make the next retrain a full build
        plan = plan._replace(why_full=None)
    changes = read_changes(draft.database, plan)
    if plan.previous:
        start = plan.previous.collection
        start = replace(start, signals=Signals(start.signals.words))
    else:
        start = empty_collection(plan, changes.inputs, optional=[])
    return start.learn(changes, workers)
