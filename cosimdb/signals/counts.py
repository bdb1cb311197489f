"""Add documents to the counts of their categories, and take them out again."""

from collections.abc import Callable

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import MOST_ROWS, Counts, occurrences, overlay, recount
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.sparse import count_columns
from cosimdb.store.segments import Reader, Writer

BATCH = 8 * MOST_ROWS
"""Occurrences that are sorted together. It keeps a batch's categories within MOST_ROWS."""
_NO_CELLS, _NONE = ragged.empty(0, np.int32), np.empty(0, np.float32)
NO_COUNTS = Counts(_NO_CELLS, _NO_CELLS, _NONE, _NONE, np.empty(0))


def widened(counts: Counts, categories: int, terms: int) -> Counts:
    return Counts(
        ragged.pad(counts.base, categories),
        ragged.pad(counts.changes, categories),
        ragged.widen(counts.support, terms),
        ragged.widen(counts.sizes, categories),
        ragged.widen(counts.squares, categories),
    )


def recounted(
    counts: Counts,
    vectors: Rows,
    labels: Lists,
    sign: int,
    named: bool = False,
    each: Callable = map,
) -> tuple[Counts, Rows]:
    """The counts with documents, or names, added (+1) or taken away (−1), and the changed cells.

    `each` maps a function over batches.
    """
    if not len(labels.items):
        return counts, ragged.empty(len(counts.sizes), np.int32)
    members, filed = ragged.invert(labels, len(counts.sizes)), ragged.lengths(labels) > 0
    sizes = counts.sizes + sign * ragged.lengths(members).astype(np.float32)
    new = counts._replace(support=counts.support.copy(), sizes=sizes, squares=counts.squares.copy())
    terms = vectors.columns if filed.all() else ragged.take(vectors, np.flatnonzero(filed)).columns
    count_columns(terms, sign, new.support)

    def count(span: tuple[int, int]) -> Rows:
        found = occurrences(vectors, ragged.between(members, *span))
        found.sort()
        return recount(new, *span, found, sign, named)

    cells = ragged.stack(each(count, ragged.group_spans(vectors, members, BATCH)))
    return new._replace(changes=combined(counts.changes, cells)), cells


def combined(earlier: Rows, later: Rows) -> Rows:
    if len(earlier.columns) and len(later.columns):
        return overlay(earlier, later, True)
    return later if len(later.columns) else earlier


def merged(counts: Counts) -> Counts:
    """The same counts, with every cell in the base."""
    if not len(counts.changes.columns):
        return counts
    base = counts.changes
    if len(counts.base.columns) or not base.values.all():
        base = overlay(counts.base, counts.changes, False)
    return counts._replace(base=base, changes=ragged.empty(len(counts.sizes), np.int32))


def cells_of(counts: Counts, categories: np.ndarray) -> Rows:
    return overlay(
        ragged.take(counts.base, categories), ragged.take(counts.changes, categories), False
    )


def save_counts(counts: Counts, writer: Writer) -> None:
    counts = merged(counts) if writer.is_base else counts
    writer.table("cells", counts.base)
    writer.table("changed_cells", counts.changes)
    writer.array("support", counts.support.astype(np.int32), narrow=True)
    writer.array("sizes", counts.sizes)
    writer.array("squares", counts.squares)


def load_counts(reader: Reader) -> Counts:
    return Counts(
        reader.table("cells", _NO_CELLS),
        reader.table("changed_cells", _NO_CELLS),
        reader.array("support", np.float32),
        reader.array("sizes", np.float32),
        reader.array("squares", np.float64),
    )
