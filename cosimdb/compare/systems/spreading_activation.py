"""Activation spreads from terms to categories and back, and resonance decides (Brouard)."""

import numpy as np
from scipy.sparse import csr_array

from cosimdb.compare.systems.corpus import Corpus, Predictor
from cosimdb.compare.systems.selection import only_positive, predictor
from cosimdb.compare.systems.vectors import (
    column_counts,
    inverse,
    joint_counts,
    scale_columns,
    scale_rows,
    tf_idf,
    unit_rows,
)

NEVER_COMMON = 20
"""A term in no more documents than this is kept, however small the corpus."""


def train(
    corpus: Corpus, forward: float = 0.25, backward: float = 1.0, commonest: float = 0.3
) -> Predictor:
    """`commonest` is the cut by idf: the largest share of the documents that a term may be in."""
    weigh, frequencies = tf_idf(corpus.counts), column_counts(corpus.counts)
    selected = frequencies <= max(NEVER_COMMON, commonest * corpus.counts.shape[0])
    joint = joint_counts(corpus.counts, corpus.labels)
    outward = scale_rows(joint, selected * inverse(frequencies)).power(forward)
    homeward = scale_columns(joint, inverse(column_counts(corpus.labels))).power(backward)
    # At unit length, or a category with many terms would resonate with everything.
    resonance = csr_array(unit_rows((outward * homeward).T).T)

    def score(counts: csr_array) -> np.ndarray:
        return only_positive((weigh(counts) @ resonance).toarray())

    return predictor(corpus, score)
