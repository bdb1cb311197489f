"""One linear SVM for each category against all the rest: scikit-learn's LinearSVC."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from tools.peers import TOP, Ranker, Ranking, Task
from tools.peers.matrices import fit_vectoriser, label_matrix, load_vectoriser

SMALLEST_WEIGHT = 0.01  # as in DiSMEC; a dense model would take gigabytes
BATCH = 2000  # documents scored at once
TRIAL = 20  # categories fitted before the time for all of them is estimated


def fit_category(vectors: sparse.csr_matrix, cost: float, members: sparse.csr_matrix) -> tuple:
    svm = LinearSVC(C=cost, dual=True, tol=0.1, random_state=0)  # LIBLINEAR's own tolerance
    svm.fit(vectors, members.toarray().ravel())
    weights = np.where(np.abs(svm.coef_) < SMALLEST_WEIGHT, 0, svm.coef_)
    return sparse.csr_matrix(weights, dtype=np.float32), svm.intercept_[0]


def train(task: Task, folder: Path) -> None:
    fit = partial(fit_category, fit_vectoriser(task, folder).astype(np.float64), task.cost)
    members = label_matrix(task).T.tocsr()
    with ThreadPoolExecutor(task.threads) as pool:
        start = time.perf_counter()
        fitted = list(pool.map(fit, members[:TRIAL]))
        estimate = (time.perf_counter() - start) * task.categories / len(fitted)
        if estimate > 2 * task.limit:  # hopeless, so spare the wait
            raise SystemExit(f"would take about {estimate:.0f} s")
        fitted += pool.map(fit, members[TRIAL:])
    weights, biases = zip(*fitted, strict=True)
    sparse.save_npz(folder / "weights.npz", sparse.vstack(weights).T.tocsr(), compressed=False)
    np.save(folder / "biases.npy", biases)


def load(folder: Path, threads: int) -> Ranker:
    vectoriser = load_vectoriser(folder)
    weights, biases = sparse.load_npz(folder / "weights.npz"), np.load(folder / "biases.npy")

    def rank(texts: list[str]) -> Iterator[Ranking]:
        for start in range(0, len(texts), BATCH):
            vectors = vectoriser.transform(texts[start : start + BATCH])
            for scores in (vectors @ weights).toarray() + biases:
                best = np.argsort(-scores)[:TOP]
                yield zip(best.tolist(), scores[best].tolist(), strict=True)

    return rank
