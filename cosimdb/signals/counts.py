"""Add documents to the counts of their categories, and take them out again."""

from collections.abc import Callable

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import MOST_ROWS, Counts, occurrences, overlay, recount
from cosimdb.kernels.patched import Patched
from cosimdb.kernels.ragged import Csr, Lists
from cosimdb.kernels.shortlist import merge_postings, strengths_between
from cosimdb.kernels.sparse import compact_columns, count_columns
from cosimdb.store.segments import Reader, Writer
from cosimdb.workers import Workers

BATCH = 8 * MOST_ROWS
"""Occurrences that are sorted together. It keeps a batch's categories within MOST_ROWS."""
_NO_CELLS, _NONE = Csr.empty(0, np.int32), np.empty(0, np.float32)
NO_COUNTS = Counts(_NO_CELLS, _NO_CELLS, _NONE, _NONE, np.empty(0))


def widened(counts: Counts, categories: int, terms: int) -> Counts:
    return Counts(
        counts.base.pad(categories),
        counts.changes.pad(categories),
        ragged.widen(counts.document_frequency, terms),
        ragged.widen(counts.sizes, categories),
        ragged.widen(counts.squared_norms, categories),
    )


def recounted(
    counts: Counts,
    vectors: Csr,
    labels: Lists,
    sign: int,
    named: bool = False,
    each: Callable = map,
) -> tuple[Counts, Csr]:
    """The counts with documents, or names, added (+1) or taken away (−1), and the changed cells.

    `each` maps a function over batches.
    """
    if not len(labels.items):
        return counts, Csr.empty(len(counts.sizes), np.int32)
    members, filed = labels.invert(len(counts.sizes)), labels.lengths > 0
    sizes = counts.sizes + sign * members.lengths.astype(np.float32)
    new = counts._replace(
        document_frequency=counts.document_frequency.copy(),
        sizes=sizes,
        squared_norms=counts.squared_norms.copy(),
    )
    terms = vectors.columns if filed.all() else vectors.take(np.flatnonzero(filed)).columns
    count_columns(terms, sign, new.document_frequency)

    def count(span: tuple[int, int]) -> Csr:
        found = occurrences(vectors, members.between(*span))
        found.sort()
        return recount(new, *span, found, sign, named)

    cells = ragged.stack(
        each(
            count,
            ragged.spans(
                ragged.starts_of(vectors.lengths[members.items])[members.starts]
                + 16 * np.arange(members.height + 1),
                BATCH,
            ),
        )
    )
    return new._replace(changes=combined(counts.changes, cells)), cells


def combined(earlier: Csr, later: Csr) -> Csr:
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
    return counts._replace(base=base, changes=Csr.empty(len(counts.sizes), np.int32))


def cells_of(counts: Counts, categories: np.ndarray) -> Csr:
    return overlay(counts.base.take(categories), counts.changes.take(categories), False)


def save_counts(counts: Counts, writer: Writer) -> None:
    counts = merged(counts) if writer.is_base else counts
    writer.table("cells", counts.base)
    writer.table("changed_cells", counts.changes)
    writer.array("support", counts.document_frequency.astype(np.int32), narrow=True)
    writer.array("sizes", counts.sizes)
    writer.array("squares", counts.squared_norms)


def load_counts(reader: Reader) -> Counts:
    return Counts(
        reader.table("cells", _NO_CELLS),
        reader.table("changed_cells", _NO_CELLS),
        reader.array("support", np.float32),
        reader.array("sizes", np.float32),
        reader.array("squares", np.float64),
    )


POSTINGS = 64
BLOCK_ENTRIES = 1_000_000
NO_INDEX = Patched.of(Lists.empty(0))


def reindexed(index: Patched, counts: Counts, cells: Csr, limit: int, workers: Workers) -> Patched:
    """Post the changed cells afresh, and cut each of their terms to its best postings.

    A category's other postings keep their strengths, though its centroid has another length now.
    They only choose a shortlist, and a full build renews them.
    """
    cells, categories = cells._replace(columns=cells.columns.copy()), len(counts.sizes)
    terms = compact_columns(cells.columns)

    def post(span: tuple[int, int]) -> Lists:
        new = strengths_between(counts, cells, terms, *span).transpose(span[1] - span[0])
        return merge_postings(index.take(terms[slice(*span)]), new, categories, limit)

    most = np.minimum(counts.document_frequency[terms], categories).astype(np.int32) + 4
    blocks = ragged.spans(ragged.starts_of(most), BLOCK_ENTRIES)
    postings = ragged.stack(workers.map(post, blocks, "Indexing"))
    return index.with_rows(terms, postings, len(counts.document_frequency))
