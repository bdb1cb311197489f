"""χ-Sim against the clustering table of Hussain, Bisson and Grimal (ICMLA 2010)."""

from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

import cosimdb
from tools.markdown import table

PUBLISHED = {"M5": (0.63, 0.97), "NG2": (0.60, 0.94)}  # by cosine, and by χ-Sim


def clustering(corpora: Path) -> str:
    rows = []
    for name, published in PUBLISHED.items():
        counts, groups = _read(corpora / "ng20-icmla" / f"{name}.txt")
        cosines, _ = cosimdb.cosimilarity(counts, k=1, p=0, iterations=1)
        similarities, _ = cosimdb.cosimilarity(counts, k=0.8, p=0, iterations=4)
        found = _agreement(cosines, groups), _agreement(similarities, groups)
        pairs = zip(published, found, strict=True)
        rows.append([name, *(f"{share:.2f}" for pair in pairs for share in pair)])
    return table(["sample", "cosine, published", "here", "χ-Sim, published", "here"], rows)


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    groups, cells = [], []
    for row, line in enumerate(path.read_text().splitlines()):
        group, *pairs = line.split()
        groups.append(group)
        cells += [(row, *map(int, pair.split(":"))) for pair in pairs]
    rows, words, values = np.array(cells).T
    counts = np.zeros((len(groups), words.max() + 1))
    counts[rows, words] = values
    return counts, np.unique(groups, return_inverse=True)[1]


def _agreement(similarities: np.ndarray, groups: np.ndarray) -> float:
    """The share of documents that Ward's clusters get right, under their best match to groups."""
    count = groups.max() + 1
    tree = linkage(squareform((1 - similarities).clip(0), checks=False), "ward")
    together = np.zeros((count, count))
    np.add.at(together, (fcluster(tree, count, "maxclust") - 1, groups), 1)
    return together[linear_sum_assignment(together, maximize=True)].sum() / len(groups)
