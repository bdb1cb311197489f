"""PECOS XR-Linear, with its own multi-threaded C++ tf-idf vectoriser."""

from operator import itemgetter
from pathlib import Path

from pecos.utils.featurization.text.vectorizers import Tfidf
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel

from tools.peers import TOP, Ranker, Ranking, Task
from tools.peers.matrices import label_matrix, row_entries
from tools.peers.terms import PIECE


def vectoriser_settings(task: Task) -> dict:
    kinds = [{"analyzer": "word", "ngram_range": (1, 2 if task.terms.pairs else 1)}]
    if task.terms.pieces:
        kinds.append({"analyzer": "char_wb", "ngram_range": (PIECE, PIECE)})
    weighting = {"sublinear_tf": True, "add_one_idf": True, "threads": task.threads}
    return {"base_vect_configs": [kind | weighting for kind in kinds], "threads": task.threads}


def train(task: Task, folder: Path) -> None:
    threads = task.threads
    vectoriser = Tfidf.train(task.texts, vectoriser_settings(task))
    vectoriser.save(str(folder / "tfidf"))
    vectors, labels = vectoriser.predict(task.texts, threads=threads), label_matrix(task)
    centroids = LabelEmbeddingFactory.create(labels, vectors, method="pifa", threads=threads)
    tree = Indexer.gen(centroids, threads=threads)
    model = XLinearModel.train(vectors, labels, tree, threads=threads, Cp=task.cost, Cn=task.cost)
    model.save(str(folder / "xlinear"))


def load(folder: Path, threads: int) -> Ranker:
    vectoriser = Tfidf.load(str(folder / "tfidf"))
    model = XLinearModel.load(str(folder / "xlinear"), is_predict_only=True)

    def rank(texts: list[str]) -> list[Ranking]:
        useful = min(threads, len(texts))
        vectors = vectoriser.predict(texts, threads=useful)
        scores = model.predict(vectors, only_topk=TOP, threads=useful)
        return [sorted(row, key=itemgetter(1), reverse=True) for row in row_entries(scores)]

    return rank
