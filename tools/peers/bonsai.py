"""Omikuji as Bonsai, its most accurate form: three shallow, wide, unbalanced trees."""

from pathlib import Path

import omikuji
from scipy.sparse import csr_matrix
from sklearn.datasets import dump_svmlight_file

from tools.peers import TOP, Ranker, Ranking, Task
from tools.peers.matrices import fit_vectoriser, label_matrix, load_vectoriser, row_entries

MOST_DOCUMENTS_WITH_EXTRA_TERMS = 100_000


def write_xmc(vectors: csr_matrix, labels: csr_matrix, path: Path) -> None:
    """Omikuji trains only from a file, in the format of the Extreme Classification Repository."""
    with path.open("wb") as file:
        file.write(b"%d %d %d\n" % (*vectors.shape, labels.shape[1]))
        dump_svmlight_file(vectors, labels, file, multilabel=True)


def train(task: Task, folder: Path) -> None:
    if len(task.texts) > MOST_DOCUMENTS_WITH_EXTRA_TERMS:
        # With pairs and pieces, it would not finish.
        task = task._replace(terms=task.terms._replace(pairs=False, pieces=False))
    data = folder / "train.txt"
    write_xmc(fit_vectoriser(task, folder), label_matrix(task), data)
    settings = omikuji.Model.default_hyper_param()
    settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
    settings.linear_c = task.cost
    omikuji.Model.train_on_data(str(data), settings, task.threads).save(str(folder / "trees"))
    data.unlink()


def load(folder: Path, threads: int) -> Ranker:
    vectoriser = load_vectoriser(folder)
    model = omikuji.Model.load(str(folder / "trees"))
    model.init_prediction_thread_pool(threads)

    def rank(texts: list[str]) -> list[Ranking]:
        return [model.predict(row, top_k=TOP) for row in row_entries(vectoriser.transform(texts))]

    return rank
