"""Repeat the co-similarity paper's experiments as far as the data allows, and print the tables."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import orjson
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

import cosimdb
from cosimdb.model.model import Model
from cosimdb.paper.router import route
from cosimdb.records import LIBSVM_PREFIX, Inputs
from cosimdb.saving import load_model
from cosimdb.settings import Settings
from cosimdb.store.generations import Folder
from tools.benchmark.process import Usage, run
from tools.corpora import Corpus, find_corpora, read_examples
from tools.costs import size_on_disk
from tools.markdown import percent, publish, table
from tools.peers.job import Job

ROUTING_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
ITERATIONS = (0, 1, 2, 4)
VARIANTS = (
    {},
    {"selection": "sequential"},
    {"routing": "chisim"},
    {"levels": 3},
    {"levels": 4},
    {"sample_size": 200},
    {"sample_size": 200, "sampling": "medoids"},
    {"word_score": "mi"},
    {"word_score": "bns"},
    {"word_share": 0.5},
    {"pruning": 0},
    {"pruning": 0.6},
    {"pseudo_norm": 1},
    {"routes": 2},
    {"neighbours": 5},
)
PUBLISHED_CLUSTERING = {"M5": (0.63, 0.97), "NG2": (0.60, 0.94)}
"""By the cosine and by χ-Sim, from Hussain, Bisson and Grimal (ICMLA 2010)."""

# The limits for each command whose cost is measured.
THREADS = 2
MOST_SECONDS = 900
MOST_BYTES = 4e9


class Task:
    """One task of the LSHTC challenge: its files, and a store of its training documents."""

    def __init__(self, corpus: Corpus, scratch: Path) -> None:
        self._store = cosimdb.open(scratch / corpus.name)
        self._store.ingest(*corpus.train, **corpus.keywords)
        self.train = corpus.train[0]
        self.validation = corpus.test.with_name("validation.txt")
        self.test = corpus.test

    def model(self, **settings: Any) -> Model:
        """Return a model with these settings, and with all the others back at their defaults."""
        self._store.retrain(settings=vars(Settings(method="paper")) | settings)
        return load_model(Folder(self._store.path).current())


class Accuracies(NamedTuple):
    """Shares of a file's documents."""

    routing: float  # sent to the right cluster
    answers: float  # given the right category
    with_perfect_routing: float  # the same, when each is sent to its true cluster


def score(model: Model, file: Path) -> Accuracies:
    """Return a model's accuracies on a file. As in the paper, no training document is left out."""
    collection = model.collection
    examples = list(read_examples(file))
    truth = np.array([collection.categories.numbers[example.labels[0]] for example in examples])
    texts = [f"{LIBSVM_PREFIX} {example.text}" for example in examples]
    batch = collection.signals.encode(Inputs(texts))

    members = collection.clusters.members
    cluster_of = np.zeros(len(collection.categories), np.int32)
    cluster_of[members.items] = members.entry_rows
    perfect_routes = cluster_of[truth, None]
    real_routes = route(model.method.router, batch, collection.settings)

    def accuracy(routes: np.ndarray) -> float:
        ranking = model.method.score(collection, batch, routes)
        return (ranking.categories[:, 0] == truth).mean()

    return Accuracies(
        routing=(real_routes == perfect_routes).any(axis=1).mean(),
        answers=accuracy(real_routes),
        with_perfect_routing=accuracy(perfect_routes),
    )


def table_1(task_2: Task, task_1: Task) -> str:
    """Return the paper's Table 1, with our figures below its own."""
    rows = [["published", 91, 66.5, 66.3, 28.3, "", 28.3]]
    for title, task in (("task 2", task_2), ("task 1 stand-in", task_1)):
        model = task.model()
        train = score(model, task.train)
        test = score(model, task.test)
        validation = ""
        if task.validation != task.train:
            validation = percent(score(model, task.validation).answers)
        row = [title, len(model.collection.clusters.live)]
        row += [percent(train.routing), percent(train.answers), validation]
        row += [percent(test.routing), percent(test.answers)]
        rows.append(row)
    columns = ["clusters", "routing, training", "training", "validation", "routing, test", "test"]
    return table(["", *columns], rows)


def figure_3(task_2: Task, task_1: Task) -> str:
    """Return the mean size of W_C and the accuracy of routing, for each `routing_share`."""

    def cells(task: Task, share: float) -> list[object]:
        model = task.model(routing_share=share, iterations=0)
        words = len(model.method.router.weights.columns) / len(model.collection.clusters.live)
        train = score(model, task.train)
        test = score(model, task.test)
        return [round(words), percent(train.routing), percent(test.routing)]

    header = ["share"]
    for title in ("task 2", "task 1"):
        header += [f"{title}: words", f"{title}: training", f"{title}: test"]
    rows = [[share, *cells(task_2, share), *cells(task_1, share)] for share in ROUTING_SHARES]
    return table(header, rows)


def iterations(task_2: Task, task_1: Task) -> str:
    """Return the test accuracy for each number of χ-Sim's steps."""

    def cells(task: Task, steps: int) -> list[str]:
        test = score(task.model(iterations=steps), task.test)
        return [percent(test.answers), percent(test.with_perfect_routing)]

    header = ["iterations", "task 2", "with perfect routing", "task 1", "with perfect routing"]
    rows = [[steps, *cells(task_2, steps), *cells(task_1, steps)] for steps in ITERATIONS]
    return table(header, rows)


def variants(task_2: Task, task_1: Task) -> str:
    """Return the accuracy of the answers and of routing, for each variant of the settings."""

    def cell(model: Model, file: Path) -> str:
        found = score(model, file)
        return f"{percent(found.answers)} ({percent(found.routing)})"

    rows = []
    for settings in VARIANTS:
        title = ", ".join(f"`{name}={value}`" for name, value in settings.items())
        model = task_2.model(**settings)
        row = [title or "defaults", cell(model, task_2.validation), cell(model, task_2.test)]
        row.append(cell(task_1.model(**settings), task_1.test))
        rows.append(row)
    return table(["", "task 2, validation", "task 2, test", "task 1, test"], rows)


def clustering(corpora: Path) -> str:
    """Return how well the cosine and χ-Sim cluster two samples of 20 Newsgroups."""
    rows = []
    for name, (published_cosine, published_chisim) in PUBLISHED_CLUSTERING.items():
        counts, groups = _read_newsgroups(corpora / "ng20-icmla" / f"{name}.txt")
        cosines, _ = cosimdb.cosimilarity(counts, k=1, p=0, iterations=1)
        similarities, _ = cosimdb.cosimilarity(counts, k=0.8, p=0, iterations=4)
        shares = [
            published_cosine,
            _clustering_accuracy(cosines, groups),
            published_chisim,
            _clustering_accuracy(similarities, groups),
        ]
        rows.append([name, *(f"{share:.2f}" for share in shares)])
    return table(["sample", "cosine, published", "here", "χ-Sim, published", "here"], rows)


def _read_newsgroups(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return documents × words, and each document's group, from lines of `group word:count ...`."""
    group_names = []
    entries = []
    for row, line in enumerate(path.read_text().splitlines()):
        group_name, *pairs = line.split()
        group_names.append(group_name)
        for pair in pairs:
            word, count = pair.split(":")
            entries.append((row, int(word), int(count)))
    rows, words, values = np.array(entries).T
    counts = np.zeros((len(group_names), words.max() + 1))
    counts[rows, words] = values
    _, groups = np.unique(group_names, return_inverse=True)
    return counts, groups


def _clustering_accuracy(similarities: np.ndarray, groups: np.ndarray) -> float:
    """Return the share that Ward's clusters get right, under their best match to the groups."""
    count = groups.max() + 1
    distances = squareform((1 - similarities).clip(0), checks=False)
    clusters = fcluster(linkage(distances, "ward"), count, "maxclust") - 1
    confusion = np.zeros((count, count))
    np.add.at(confusion, (clusters, groups), 1)
    best_match = linear_sum_assignment(confusion, maximize=True)
    return confusion[best_match].sum() / len(groups)


def costs(corpora: Path) -> str:
    """Return the time, memory and store size on each corpus, through the command line."""
    header = ["corpus", "accuracy", "retrain, s", "classify, s", "peak MB", "store MB"]
    return table(header, [_cost_row(corpus) for corpus in find_corpora(corpora)])


def _cost_row(corpus: Corpus) -> list[object]:
    with TemporaryDirectory(prefix="paper-") as folder:
        job = Job(corpus, Path(folder), THREADS, MOST_SECONDS, MOST_BYTES)
        _run_command(job, "ingest", *corpus.train, *corpus.options)
        retrain = _run_command(job, "retrain", "--method", "paper")
        classify = _run_command(job, "classify", corpus.test, "--top", 1, "-o", job.answers)
        return [
            corpus.name,
            percent(_answer_accuracy(job)),
            f"{retrain.seconds:.1f}",
            f"{classify.seconds:.1f}",
            round(max(retrain.peak_mb, classify.peak_mb)),
            round(size_on_disk(job.model / "current") / 1e6),
        ]


def _run_command(job: Job, name: str, *arguments: object) -> Usage:
    return run(job, sys.executable, "-m", "cosimdb", name, job.model, *arguments)


def _answer_accuracy(job: Job) -> float:
    """Return the share of a job's answers whose first candidate is right."""
    lines = job.answers.read_bytes().splitlines()
    right = 0
    for line, example in zip(lines, read_examples(job.corpus.test), strict=True):
        candidates = orjson.loads(line)["candidates"]
        if candidates and candidates[0]["category"] in example.labels:
            right += 1
    return right / len(lines)


# Costs come first, because Linux counts this process's memory in each child's peak.
TABLES_OF_CORPORA = {"costs": costs, "clustering": clustering}
TABLES_OF_TASKS = {
    "table-1": table_1,
    "figure-3": figure_3,
    "iterations": iterations,
    "variants": variants,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.paper", description=__doc__)
    names = [*TABLES_OF_CORPORA, *TABLES_OF_TASKS]
    parser.add_argument("corpora", type=Path, help="the folder of corpora")
    parser.add_argument("--table", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the tables in it")
    options = parser.parse_args(arguments)
    challenge = options.corpora / "lshtc1-dryrun"
    found = [find_corpora(challenge / task) for task in ("task2", "task1")]
    if not all(found):
        sys.exit(f"{options.corpora} has no lshtc1-dryrun with task1 and task2.")

    for name, make_table in TABLES_OF_CORPORA.items():
        if name in options.table:
            publish(name, make_table(options.corpora), options.page)
    with TemporaryDirectory(prefix="paper-") as scratch:
        task_2, task_1 = [Task(corpus, Path(scratch)) for (corpus,) in found]
        for name, make_table in TABLES_OF_TASKS.items():
            if name in options.table:
                publish(name, make_table(task_2, task_1), options.page)


if __name__ == "__main__":
    main()
