"""The inverted index: for each term, the categories that it speaks for most."""

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.counts import Tally
from cosimdb.kernels.ragged import Rows
from cosimdb.kernels.shortlist import postings_between
from cosimdb.kernels.sparse import strongest, transpose
from cosimdb.workers import Workers

POSTINGS = 64
BLOCK_ENTRIES = 2_000_000


def update_index(old: Rows | None, tally: Tally, touched: np.ndarray, workers: Workers) -> Rows:
    """Enter the touched categories afresh, and prune each term to its best postings."""
    unchanged, categories = np.ones(len(tally.sizes), bool), touched.astype(np.int32)
    unchanged[touched] = False
    earlier = old and ragged.pad(old, len(tally.support))

    def postings(terms: tuple[int, int]) -> Rows:
        block = transpose(postings_between(tally, categories, *terms), terms[1] - terms[0])
        block = block._replace(columns=categories[block.columns])
        if earlier:
            kept = ragged.between(earlier, *terms)
            block = ragged.side_by_side([ragged.keep(kept, unchanged[kept.columns]), block])
        return strongest(block, POSTINGS)

    most = np.minimum(tally.support, len(categories)).astype(np.int32) + 4
    blocks = ragged.spans((ragged.starts_of(most),), BLOCK_ENTRIES)
    return ragged.stack(workers.map(postings, blocks, "Indexing"))
