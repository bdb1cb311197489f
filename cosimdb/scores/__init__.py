"""Counting terms and selecting words. DuckDB does the work, a batch on each thread."""

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists, Rows

BATCH_ROWS = 400_000


def group_spans(rows: Rows, groups: Lists, entries: int) -> list[tuple[int, int]]:
    """Cut the groups into runs whose members' rows hold about so many entries."""
    before = ragged.starts_of(ragged.lengths(rows)[groups.items])[groups.starts]
    return ragged.spans((before,), entries)
