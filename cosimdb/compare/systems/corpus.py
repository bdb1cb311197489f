"""What every system is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cosimdb.taxonomy import Taxonomy

SEED = 0
ANSWERS = 5

Predictor = Callable[[csr_array], np.ndarray]
"""From term counts to each document's best ANSWERS columns of `labels`, padded with -1."""


class Corpus(NamedTuple):
    counts: csr_array  # documents × terms, raw
    labels: csr_array  # documents × categories, 0 or 1
    categories: list[str]  # the id of each column of `labels`
    taxonomy: Taxonomy
