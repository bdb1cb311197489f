"""scikit-learn's matrices, for the peers that bring no vectoriser of their own."""

import pickle
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

from tools.peers import Task
from tools.peers.terms import PIECE, Terms

VECTORISER = "vectoriser.pickle"


def analyse(terms: Terms, text: str) -> list[str]:
    words = text.split()
    found = words.copy()
    if terms.pairs:
        found += map(" ".join, pairwise(words))
    if terms.pieces:
        # The leading mark keeps a piece apart from a word of the same letters.
        marked = [f"<{word}>" for word in words]
        found += ["#" + w[i : i + PIECE] for w in marked for i in range(len(w) - PIECE + 1)]
    return found


def fit_vectoriser(task: Task, folder: Path) -> csr_matrix:
    """Save a tf-idf vectoriser in `folder`, and return the training documents' vectors."""
    vectoriser = TfidfVectorizer(
        analyzer=partial(analyse, task.terms), sublinear_tf=True, dtype=np.float32
    )
    vectors = vectoriser.fit_transform(task.texts)
    (folder / VECTORISER).write_bytes(pickle.dumps(vectoriser))
    return vectors


def load_vectoriser(folder: Path) -> TfidfVectorizer:
    return pickle.loads((folder / VECTORISER).read_bytes())


def label_matrix(task: Task) -> csr_matrix:
    """Documents × categories, 1 where the document has the label."""
    binariser = MultiLabelBinarizer(classes=range(task.categories), sparse_output=True)
    return binariser.fit_transform(task.labels).astype(np.float32)


def row_entries(matrix: csr_matrix) -> list[list[tuple[int, float]]]:
    """Each row's (column, value) pairs."""
    entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return [entries[start:end] for start, end in pairwise(matrix.indptr.tolist())]
