"""Choose the documents that measure a model, and keep their copies out of it too."""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.copies import find_representatives
from cosimdb.model.collection import Collection
from cosimdb.model.documents import CHOSEN, FITTED, MEASURED, WITHHELD, Documents
from cosimdb.model.folds import Strata
from cosimdb.workers import Workers

NEAR_COPY = 0.75
"""From this cosine, two documents with the same first label are forms of one."""
SHARE, MOST_MEASURED = 0.1, 5000
FEWEST_GROUPS, ENOUGH_MEASURED = 100, 2000
BATCH = 10_000


class HeldOut(NamedTuple):
    measured: np.ndarray  # rows: one of each group of near copies
    withheld: np.ndarray  # all the rows of those groups

    def applied(self, documents: Documents) -> Documents:
        return documents.with_roles(self.withheld, WITHHELD).with_roles(self.measured, MEASURED)


def group_copies(collection: Collection, rows: np.ndarray, workers: Workers) -> np.ndarray:
    """For each of some labelled rows, the earliest of them that it is a copy or a near copy of."""
    documents, words = collection.documents, collection.signals.words
    strata = documents.labels.items[documents.labels.starts[rows]]
    order = np.argsort(strata, kind="stable")
    edges = np.append(np.flatnonzero(np.diff(strata[order], prepend=-1)), len(rows))

    def lead(span: tuple[int, int]) -> np.ndarray:
        part = order[edges[span[0]] : edges[span[1]]]
        hashes = words.lexicon.vocabulary.hashes
        return part[find_representatives(words.stored(rows[part]), hashes, strata[part], NEAR_COPY)]

    leaders = np.empty(len(rows), np.int64)
    leaders[order] = np.concatenate(list(workers.map(lead, ragged.spans(edges, BATCH))))
    # The same words under another label are a copy too. 32 bits alone would meet by chance.
    bags = documents.fingerprints[rows] >> np.uint64(32) << np.uint64(32)
    bags |= words.lexicon.tokens_of(rows).lengths.astype(np.uint64)
    _, firsts, bag = np.unique(bags, return_index=True, return_inverse=True)
    leaders = np.minimum(leaders, firsts[bag])
    while np.any(leaders != (further := leaders[leaders])):
        leaders = further
    return rows[leaders]


def hold_out(
    collection: Collection, rows: np.ndarray, workers: Workers
) -> tuple[Documents, np.ndarray, list[HeldOut]]:
    """Hold out a tenth of each category, in a full build of these rows.

    Gives the documents with their roles, each row's leader, and for a small store some other
    tenths, which are held out in turn.
    """
    leaders = group_copies(collection, rows, workers)
    if not (turns := _make_folds(collection, rows, leaders)):
        return collection.documents, leaders, []
    return turns[0].applied(collection.documents), leaders, turns[1:]


def extra_folds(collection: Collection, workers: Workers) -> list[HeldOut]:
    """Return more cross-validation folds for a night, if the fixed held-out set is too small.

    They are made anew from all the present documents, so that they follow the store as it changes.
    """
    documents = collection.documents
    fixed = len(documents.rows(MEASURED))
    if 2 * fixed > ENOUGH_MEASURED:
        return []
    rows = np.flatnonzero(documents.roles >= FITTED)
    turns = _make_folds(collection, rows, group_copies(collection, rows, workers))
    # The fixed set takes the first fold's place, unless the store has outgrown it.
    if turns and 2 * fixed >= len(turns[0].measured):
        turns = turns[1:]
    return [
        HeldOut(turn.measured[~documents.held_out[turn.measured]], turn.withheld) for turn in turns
    ]


def _make_folds(collection: Collection, rows: np.ndarray, leaders: np.ndarray) -> list[HeldOut]:
    """Return as many disjoint shares of each category as it takes to measure the model.

    `leaders` is as `group_copies` gives it for these rows.
    """
    fair = collection.documents.roles[leaders] != CHOSEN
    strata = Strata.of(collection, rows[fair], leaders[fair])
    groups = len(strata.places)
    if groups < FEWEST_GROUPS:
        return []
    share = min(SHARE, MOST_MEASURED / groups)
    count = np.clip(int(ENOUGH_MEASURED / (share * groups)), 1, round(1 / SHARE))
    masks = (strata.between(turn * share, (turn + 1) * share) for turn in range(count))
    return [HeldOut(strata.leaders(mask), strata.rows(mask)) for mask in masks]


def keep_held_out(
    collection: Collection,
    old: Documents,
    departed: np.ndarray,
    arrived: np.ndarray,
    workers: Workers,
) -> tuple[Documents, np.ndarray]:
    """Between full builds the same documents stay held out, also in new versions, and so do their
    copies that arrive. Gives the documents with their roles, and each arrival's leader."""
    documents = collection.documents
    for role in (CHOSEN, MEASURED, WITHHELD):
        same = np.isin(documents.draws[arrived], old.draws[departed[old.roles[departed] == role]])
        documents = documents.with_roles(arrived[same], role)
    held_out = np.setdiff1d(documents.rows(MEASURED, WITHHELD), arrived)
    firsts = (documents.labels.items[documents.labels.starts[it]] for it in (held_out, arrived))
    related = held_out[np.isin(*firsts)]
    leaders = group_copies(collection, np.append(related, arrived), workers)[len(related) :]
    copies = documents.held_out[leaders] & np.isin(documents.roles[arrived], (FITTED, CHOSEN))
    return documents.with_roles(arrived[copies], WITHHELD), leaders
