"""One step of one peer, in the peer's environment: `python -m tools.peers MODULE STEP FOLDER`."""

import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType

import orjson

from tools.corpora import holds_features, read_examples
from tools.peers import Task
from tools.peers.job import Job
from tools.peers.terms import Terms, choose_terms, spaced_words
from tools.peers.timing import latency_ms, seconds, write_answers
from tools.peers.tuning import accuracy, tuned

CATEGORIES = "categories.json"


def read_task(job: Job) -> tuple[Task, list[str]]:
    """The training documents, and the id of each category number."""
    texts, labels, numbers = [], [], {}
    for example in read_examples(*job.corpus.train):
        texts.append(example.text)
        labels.append([numbers.setdefault(label, len(numbers)) for label in example.labels])
    terms = Terms(given=True) if holds_features(job.corpus.test) else choose_terms(texts)
    if job.choice:
        terms = terms._replace(pairs=job.choice["pairs"], pieces=job.choice["pieces"])
    texts, cost = [spaced_words(it, terms.given) for it in texts], (job.choice or {}).get("cost", 1)
    return Task(texts, labels, len(numbers), terms, job.threads, job.limit, cost), list(numbers)


def tune(peer: ModuleType, job: Job) -> None:
    """Record the best settings, and what they reach on the test file."""
    task, categories = read_task(job)
    task, numbers = tuned(peer, task), {id: number for number, id in enumerate(categories)}
    tests = list(read_examples(job.corpus.test))
    texts = [spaced_words(example.text, task.terms.given) for example in tests]
    labels = [[numbers.get(label, -1) for label in example.labels] for example in tests]
    share = round(accuracy(peer, task, texts, labels), 4)
    job.record(pairs=task.terms.pairs, pieces=task.terms.pieces, cost=task.cost, accuracy=share)


def train(peer: ModuleType, job: Job) -> None:
    task, categories = read_task(job)
    job.model.mkdir()
    (job.model / CATEGORIES).write_bytes(orjson.dumps(categories))
    peer.train(task, job.model)


def load_classifier(peer: ModuleType, job: Job) -> Callable[[list[str]], Iterator[list[dict]]]:
    """From raw texts to candidates in cosimdb's shape; a peer's score stands for probability."""
    categories = orjson.loads((job.model / CATEGORIES).read_bytes())
    rank, given = peer.load(job.model, job.threads), holds_features(job.corpus.test)

    def candidates(texts: list[str]) -> Iterator[list[dict]]:
        for ranking in rank([spaced_words(text, given) for text in texts]):
            yield [{"category": categories[n], "probability": score} for n, score in ranking]

    return candidates


def classify(peer: ModuleType, job: Job) -> None:
    examples = list(read_examples(job.corpus.test))
    found = load_classifier(peer, job)([example.text for example in examples])
    rows = zip(examples, found, strict=True)
    write_answers(({"id": example.id, "candidates": best} for example, best in rows), job.answers)


def main(module: str, step: str, folder: str) -> None:
    peer, job = importlib.import_module(f"tools.peers.{module}"), Job.load(folder)
    if step == "train":
        job.record(train_inside=seconds(train, peer, job))
    elif step == "tune":
        tune(peer, job)
    elif step == "classify":
        job.record(classify_inside=seconds(classify, peer, job))
    else:
        candidates = load_classifier(peer, job)
        job.record(latency_ms=latency_ms(lambda text: next(candidates([text])), job.corpus.test))


if __name__ == "__main__":
    main(*sys.argv[1:])
