"""The inverted index: for each term, the categories that it speaks for most."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import Tally, centroids
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.shortlist import scale_postings
from cosimdb.kernels.sparse import strongest, transpose
from cosimdb.workers import Workers

POSTINGS = 64
BLOCK_ENTRIES = 10_000_000


def update_index(old: Rows | None, tally: Tally, touched: np.ndarray, workers: Workers) -> Rows:
    """Enter the touched categories afresh, and prune each term to its best postings."""
    terms = len(tally.support)

    def postings(span: tuple[int, int]) -> Rows:
        categories = touched[span[0] : span[1]]
        rows = centroids(ragged.take(tally.counts, categories))
        scale_postings(rows, tally.squares[categories], tally.support)
        block = strongest(transpose(rows, terms), POSTINGS)
        return block._replace(columns=categories.astype(np.int32)[block.columns])

    index = None
    if old is not None:
        unchanged = np.ones(len(tally.sizes), bool)
        unchanged[touched] = False
        index = ragged.pad(ragged.keep(old, unchanged[old.columns]), terms)
    starts = ragged.starts_of(ragged.lengths(tally.counts)[touched])
    for block in workers.map(postings, ragged.spans((starts,), BLOCK_ENTRIES), "Indexing"):
        index = block if index is None else strongest(ragged.side_by_side([index, block]), POSTINGS)
    assert index is not None
    return index
