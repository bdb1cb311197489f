"""Choose the documents that measure a model, and keep their near copies out of it too.

A full build holds out one fold, which stays the same until the next, so that the gate can compare
one night's model with the last. A small store is measured on *extra folds* as well.
"""

from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.copies import find_representatives
from cosimdb.model.collection import Collection
from cosimdb.model.documents import Documents, Role
from cosimdb.model.folds import Fold, Strata
from cosimdb.signals.signal import ChangeSet, Origin
from cosimdb.training.plan import Plan
from cosimdb.workers import Workers

NEAR_COPY_COSINE = 0.75
"""From this, two documents with the same first label are forms of one. A higher value lets copies
give each other away, and a lower one measures on texts that are harder than real input."""

# A fold has this share of each category's groups of near copies, up to so many groups in all. A
# larger one measures more exactly, on a model that is further from the published one.
FOLD_SHARE = 0.1
LARGEST_FOLD = 5000
ENOUGH_MEASURED = 2000
"""Extra folds are added up to about so many documents. Each is one more fit of all clusters."""
FEWEST_GROUPS = 100
"""A smaller store holds nothing out."""
BATCH_ROWS = 10_000


class Split(NamedTuple):
    representatives: np.ndarray  # for each labelled arrival: the row that leads its near copies
    folds: list[Fold]  # the extra ones


def assign_roles(
    collection: Collection, plan: Plan, changes: ChangeSet, hard_batch: np.ndarray, workers: Workers
) -> tuple[Collection, Split]:
    """Give each labelled arrival its role. `hard_batch` has the id hashes of tonight's, if any."""
    rows = changes.labelled_rows
    if plan.old:  # the database does not know of earlier ones, whose documents may arrive again
        learnt = plan.old.collection.documents
        was_hard = learnt.is_labelled & (learnt.origins == Origin.HARD_BATCH)
        hard_batch = np.append(hard_batch, learnt.id_hashes[was_hard])
    documents = collection.documents
    hard_rows = rows[documents.is_fair[rows] & np.isin(documents.id_hashes[rows], hard_batch)]
    collection = collection.with_documents(documents.with_origin(hard_rows, Origin.HARD_BATCH))

    if plan.previous:
        collection = _inherit_roles(collection, plan.previous.collection.documents, changes)
        collection, representatives = _hold_out_new_copies(collection, rows, workers)
        return collection, Split(representatives, _extra_folds(collection, workers))

    representatives = group_copies(collection, rows, workers)
    folds = _make_folds(collection, rows, representatives)
    if folds:
        collection = with_held_out(collection, folds[0])
    return collection, Split(representatives, folds[1:])


def with_held_out(collection: Collection, fold: Fold) -> Collection:
    """Return the collection with this fold held out, and no other documents."""
    documents = collection.documents
    documents = documents.with_role(np.flatnonzero(documents.is_held_out), Role.TRAINING)
    documents = documents.with_role(fold.left_out, Role.HELD_OUT_COPY)
    return collection.with_documents(documents.with_role(fold.scored, Role.HELD_OUT))


def group_copies(collection: Collection, rows: np.ndarray, workers: Workers) -> np.ndarray:
    """Return each labelled row's representative: the earliest of them that it is a near copy of.

    Fair documents count as the earliest, so that a group which has one can measure the model.
    """
    order = np.argsort(~collection.documents.is_fair[rows], kind="stable")
    fair_first = rows[order]
    by_cosine = _near_copies_within_labels(collection, fair_first, workers)
    by_words = _copies_across_labels(collection, fair_first)
    places = np.minimum(by_cosine, by_words)
    # A representative may itself follow another.
    while np.any(places != places[places]):
        places = places[places]
    representatives = np.empty_like(rows)
    representatives[order] = fair_first[places]
    return representatives


def _near_copies_within_labels(
    collection: Collection, rows: np.ndarray, workers: Workers
) -> np.ndarray:
    """Return the place of an earlier near copy with the same first label, or the row's own."""
    lexicon = collection.lexicon
    labels = collection.documents.first_labels(rows)
    order = np.argsort(labels, kind="stable")
    label_starts = np.append(np.flatnonzero(np.diff(labels[order], prepend=-1)), len(rows))

    def search(span: tuple[int, int]) -> np.ndarray:
        first, stop = span
        places = order[label_starts[first] : label_starts[stop]]
        vectors = lexicon.stored(rows[places])
        hashes = lexicon.vocabulary.hashes
        return places[find_representatives(vectors, hashes, labels[places], NEAR_COPY_COSINE)]

    found = np.empty(len(rows), np.int64)
    found[order] = np.concatenate(list(workers.map(search, ragged.spans(label_starts, BATCH_ROWS))))
    return found


def _copies_across_labels(collection: Collection, rows: np.ndarray) -> np.ndarray:
    """Return the place of the first row with the same words in any order, whatever its label."""
    # The hashes alone would meet by chance in a large store, so the lengths must agree too.
    lengths = collection.lexicon.word_counts(rows).astype(np.uint64)
    bags = _bags(collection.documents, rows) << np.uint64(32) | lengths
    _, firsts, bag_numbers = np.unique(bags, return_index=True, return_inverse=True)
    return firsts[bag_numbers]


def _bags(documents: Documents, rows: np.ndarray) -> np.ndarray:
    """Return a 32-bit hash of each row's words in any order: the high half of its fingerprint."""
    return documents.fingerprints[rows] >> np.uint64(32)


def _make_folds(
    collection: Collection, rows: np.ndarray, representatives: np.ndarray
) -> list[Fold]:
    """Return as many disjoint folds of the rows as it takes to measure the model."""
    is_fair = collection.documents.is_fair[representatives]
    strata = Strata.of(collection, rows[is_fair], representatives[is_fair])
    groups = strata.groups.height
    if groups < FEWEST_GROUPS:
        return []
    share = min(FOLD_SHARE, LARGEST_FOLD / groups)
    count = np.clip(int(ENOUGH_MEASURED / (share * groups)), 1, round(1 / FOLD_SHARE))
    return [strata.share(fold * share, (fold + 1) * share) for fold in range(count)]


def _inherit_roles(collection: Collection, before: Documents, changes: ChangeSet) -> Collection:
    """Give each new version of a document the role that its old version had.

    One that is no longer fair stays held out, but no longer measures.
    """
    documents = collection.documents
    rows = changes.labelled_rows
    for role in (Role.HELD_OUT, Role.HELD_OUT_COPY):
        departed = changes.departed_rows[before.roles[changes.departed_rows] == role]
        new_versions = rows[np.isin(documents.id_hashes[rows], before.id_hashes[departed])]
        documents = documents.with_role(new_versions, role)
    unfair = rows[documents.is_held_out[rows] & ~documents.is_fair[rows]]
    return collection.with_documents(documents.with_role(unfair, Role.HELD_OUT_COPY))


def _hold_out_new_copies(
    collection: Collection, rows: np.ndarray, workers: Workers
) -> tuple[Collection, np.ndarray]:
    """Hold out the arrivals that copy a held-out document. Also return their representatives."""
    documents = collection.documents
    held_out = np.setdiff1d(np.flatnonzero(documents.is_held_out), rows)
    same_label = np.isin(documents.first_labels(held_out), documents.first_labels(rows))
    same_words = np.isin(_bags(documents, held_out), _bags(documents, rows))
    related = held_out[same_label | same_words]
    compared = np.append(related, rows)
    groups = group_copies(collection, compared, workers)
    held_out_groups = groups[documents.is_held_out[compared]]
    representatives = groups[len(related) :]
    is_copy = np.isin(representatives, held_out_groups) & ~documents.is_held_out[rows]
    documents = documents.with_role(rows[is_copy], Role.HELD_OUT_COPY)
    return collection.with_documents(documents), representatives


def _extra_folds(collection: Collection, workers: Workers) -> list[Fold]:
    """Return a night's extra folds, if the fixed one is too small.

    They are made anew from all the present documents, so that they follow the store as it changes.
    """
    documents = collection.documents
    fixed_size = len(documents.rows(Role.HELD_OUT))
    if 2 * fixed_size > ENOUGH_MEASURED:
        return []
    rows = np.flatnonzero(documents.is_labelled)
    folds = _make_folds(collection, rows, group_copies(collection, rows, workers))
    # The fixed fold takes the first one's place, unless the store has outgrown it.
    if folds and 2 * fixed_size >= len(folds[0].scored):
        folds = folds[1:]
    return [
        fold._replace(scored=fold.scored[~documents.is_held_out[fold.scored]]) for fold in folds
    ]
