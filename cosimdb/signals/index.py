"""The inverted index: for each term, the categories that it speaks for most."""

import numpy as np

from cosimdb.kernels import layers, ragged
from cosimdb.kernels.counts import Counts
from cosimdb.kernels.layers import Layers
from cosimdb.kernels.ragged import Lists, Rows
from cosimdb.kernels.shortlist import repost, strengths_between
from cosimdb.kernels.sparse import renumber, transpose
from cosimdb.workers import Workers

POSTINGS = 64
BLOCK_ENTRIES = 1_000_000
NO_INDEX = layers.of(ragged.no_lists(0))


def reindexed(index: Layers, counts: Counts, cells: Rows, limit: int, workers: Workers) -> Layers:
    """Post the changed cells afresh, and cut each of their terms to its best postings.

    A category's other postings keep their strengths, though its centroid has another length now.
    They only choose a shortlist, and a full build renews them.
    """
    cells, categories = cells._replace(columns=cells.columns.copy()), len(counts.sizes)
    terms = renumber(cells.columns)

    def post(span: tuple[int, int]) -> Lists:
        new = transpose(strengths_between(counts, cells, terms, *span), span[1] - span[0])
        return repost(layers.take(index, terms[slice(*span)]), new, categories, limit)

    most = np.minimum(counts.support[terms], categories).astype(np.int32) + 4
    blocks = ragged.spans((ragged.starts_of(most),), BLOCK_ENTRIES)
    postings = ragged.stack(workers.map(post, blocks, "Indexing"))
    return layers.replace(index, terms, postings, len(counts.support))
