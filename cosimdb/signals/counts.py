"""Count each category's terms, and index them: what the words and the fields both learn.

`kernels/counts.py` defines the counts and their cells. The *index* lists, for each term, the
categories that it speaks for most. Those entries are its *postings*, and they choose a shortlist.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import MOST_ROWS, Counts, occurrences, overlay, recount
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import merge_postings, strengths_between
from cosimdb.kernels.sparse import compact_columns, count_columns
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

POSTINGS = 64
"""The most categories that the index keeps for a term. More miss fewer answers, and are slower."""
SORTED_TOGETHER = 8 * MOST_ROWS
"""The occurrences of terms in one batch of counting."""
EXTRA_PER_CATEGORY = 16
"""A category counts as so many occurrences more, so a batch has under MOST_ROWS of them."""
INDEXED_TOGETHER = 1_000_000
"""The postings in one batch of indexing. Larger batches need more memory."""

NO_CELLS = Csr.empty(0, np.int32)
NO_COUNTS = Counts(
    NO_CELLS, NO_CELLS, np.empty(0, np.float32), np.empty(0, np.float32), np.empty(0)
)
NO_INDEX = Patched.of(Lists.empty(0))


class Update(NamedTuple):
    """Some documents to add to the counts of their categories, or to take out of them."""

    vectors: Csr
    labels: Lists
    sign: int  # +1 or -1
    are_names: bool = False  # they are the categories' own texts


def widened(counts: Counts, categories: int, terms: int) -> Counts:
    """Return the counts with room for so many categories and terms."""
    return Counts(
        counts.base.pad(categories),
        counts.changes.pad(categories),
        ragged.widen(counts.document_frequency, terms),
        ragged.widen(counts.sizes, categories),
        ragged.widen(counts.squared_norms, categories),
    )


def learn(counts: Counts, updates: Iterable[Update], workers: Workers) -> tuple[Counts, Csr]:
    """Return the counts after a retrain's updates, and the cells that those changed."""
    was_empty = not len(counts.base.columns) and not len(counts.changes.columns)
    each = partial(workers.map, stage="Counting terms")
    changed = Csr.empty(len(counts.sizes), np.int32)
    for update in updates:
        counts, cells = applied(counts, update, each)
        changed = counts.changes if was_empty else _overlaid(changed, cells)
    return (merged(counts) if was_empty else counts), changed


def updated(counts: Counts, update: Update) -> Counts:
    """Return the counts after one update. They share their base with the given ones."""
    return applied(counts, update)[0]


def applied(counts: Counts, update: Update, each: Callable = map) -> tuple[Counts, Csr]:
    """Return the counts after an update, and the cells that it changed. `each` is a `map`."""
    vectors, labels, sign, are_names = update
    if not len(labels.items):
        return counts, Csr.empty(len(counts.sizes), np.int32)
    members = labels.invert(len(counts.sizes))
    new = counts._replace(
        document_frequency=counts.document_frequency.copy(),
        sizes=counts.sizes + sign * members.lengths.astype(np.float32),
        squared_norms=counts.squared_norms.copy(),
    )
    is_labelled = labels.lengths > 0
    labelled = vectors if is_labelled.all() else vectors.take(np.flatnonzero(is_labelled))
    count_columns(labelled.columns, sign, new.document_frequency)

    def count(span: tuple[int, int]) -> Csr:
        first, stop = span
        found = occurrences(vectors, members.between(first, stop))
        found.sort()
        return recount(new, first, stop, found, sign, are_names)

    occurrences_before = ragged.starts_of(vectors.lengths[members.items])[members.starts]
    work_before = occurrences_before + EXTRA_PER_CATEGORY * np.arange(members.height + 1)
    cells = ragged.stack(each(count, ragged.spans(work_before, SORTED_TOGETHER)))
    return new._replace(changes=_overlaid(counts.changes, cells)), cells


def merged(counts: Counts) -> Counts:
    """Return the same counts, with every cell in the base."""
    if not len(counts.changes.columns):
        return counts
    if len(counts.base.columns) or not counts.changes.values.all():
        base = overlay(counts.base, counts.changes, False)
    else:
        base = counts.changes
    return counts._replace(base=base, changes=Csr.empty(len(counts.sizes), np.int32))


def cells_of(counts: Counts, categories: np.ndarray) -> Csr:
    """Return the present cells of some categories."""
    return overlay(counts.base.take(categories), counts.changes.take(categories), False)


def reindexed(index: Patched, counts: Counts, cells: Csr, limit: int, workers: Workers) -> Patched:
    """Return the index with the changed cells posted afresh, and `limit` postings a term at most.

    A category's other postings keep their strengths, though its centroid has another length now.
    They only choose a shortlist, and a full build renews them.
    """
    categories = len(counts.sizes)
    cells = cells._replace(columns=cells.columns.copy())
    terms = compact_columns(cells.columns)

    def post(span: tuple[int, int]) -> Lists:
        first, stop = span
        strengths = strengths_between(counts, cells, terms, first, stop).transpose(stop - first)
        return merge_postings(index.take(terms[first:stop]), strengths, categories, limit)

    # A term has at most a posting for each of its documents, and costs about four besides.
    work = np.minimum(counts.document_frequency[terms], categories).astype(np.int32) + 4
    spans = ragged.spans(ragged.starts_of(work), INDEXED_TOGETHER)
    postings = ragged.stack(workers.map(post, spans, "Indexing"))
    return index.with_rows(terms, postings, len(counts.document_frequency))


def save_counts(counts: Counts, writer: Writer) -> None:
    if writer.is_base:
        counts = merged(counts)
    writer.table("cells", counts.base)
    writer.table("changed_cells", counts.changes)
    writer.array("support", counts.document_frequency.astype(np.int32), narrow=True)
    writer.array("sizes", counts.sizes)
    writer.array("squares", counts.squared_norms)


def load_counts(reader: Reader) -> Counts:
    return Counts(
        reader.table("cells", NO_CELLS),
        reader.table("changed_cells", NO_CELLS),
        reader.array("support", np.float32),
        reader.array("sizes", np.float32),
        reader.array("squares", np.float64),
    )


def _overlaid(earlier: Csr, later: Csr) -> Csr:
    """Return two sets of changed cells as one."""
    if len(earlier.columns) and len(later.columns):
        return overlay(earlier, later, True)
    return later if len(later.columns) else earlier
