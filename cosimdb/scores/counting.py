"""Count the terms of each category's documents."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import UNIT, Counts, add
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.scores import BATCH_ROWS, group_spans
from cosimdb.store.database import Database
from cosimdb.workers import Workers


def count_terms(vectors: Rows, members: Lists, names: Rows, workers: Workers) -> Counts:
    """Counts for categories, given the documents and the name of each."""

    def count(span: tuple[int, int]) -> Counts:
        documents = ragged.between(members, *span)
        terms = ragged.take(vectors, documents.items)
        categories, term, holders, weight = Database.scratch().columns(
            "scores/count_terms",
            occurrences={
                "category": np.repeat(ragged.owners(documents), ragged.lengths(terms)),
                "term": terms.columns,
                "weight": (terms.values * UNIT).astype(np.int16),
            },
        )
        starts = ragged.grouped(categories, ragged.height(documents))
        counts = Counts(starts, term, holders, weight, np.zeros(len(term), np.int16))
        return add(counts, _name_counts(ragged.between(names, *span)))

    batches = group_spans(vectors, members, BATCH_ROWS)
    return ragged.stack(workers.map(count, batches, "Counting terms"))


def _name_counts(names: Rows) -> Counts:
    order = np.lexsort((names.columns, ragged.owners(names)))
    units = (names.values[order] * UNIT).astype(np.int16)
    none = np.zeros(len(order), np.int32)
    return Counts(names.starts, names.columns[order], none, none.astype(np.int64), units)
