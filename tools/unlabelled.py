"""What unlabelled texts add when labels are few: python -m tools.unlabelled CORPORA"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cosimdb
from tools.corpora import Corpus, find_corpora, holds_features, read_examples
from tools.markdown import percent, publish, table

LABELS = (0, 1, 3)
MOST_UNLABELLED, MOST_TESTED = 8000, 4000


def named_corpora(folders: list[str]) -> list[Corpus]:
    """Those of texts that list their categories: a store can start from the names alone."""
    found = (it for folder in folders for it in find_corpora(folder))
    return [
        it
        for it in found
        if (it.names or it.hierarchy.stat().st_size) and not holds_features(it.test)
    ]


def shuffled(*paths: Path, seed: int = 0) -> list[dict]:
    rows = [it._asdict() for it in read_examples(*paths)]
    random.Random(seed).shuffle(rows)
    return rows


def without_labels(rows: list[dict]) -> list[dict]:
    return [{"id": it["id"], "text": it["text"]} for it in rows]


@contextmanager
def new_store(corpus: Corpus, labelled: list[dict]) -> Iterator[cosimdb.Store]:
    with TemporaryDirectory() as folder:
        store = cosimdb.open(folder)
        store.ingest(*[labelled] if labelled else [], **corpus.keywords)
        yield store


def accuracies(corpus: Corpus, train: list[dict], test: list[dict], each: int) -> list[float]:
    """With so many labels a category: alone, with the rest unlabelled, and that without χ-Sim."""
    seen, labelled, rest = Counter[str](), [], []
    for row in train:
        seen[row["labels"][0]] += 1
        (labelled if seen[row["labels"][0]] <= each else rest).append(row)
    with new_store(corpus, labelled) as store:

        def accuracy(without: str) -> float:
            store.retrain(settings={"without": without}, full=True, force=True)
            return store.evaluate(test)["accuracy"]

        alone = accuracy("")
        store.ingest(without_labels(rest[:MOST_UNLABELLED]), unlabelled=True)
        return [alone, accuracy(""), accuracy("vectors.chisim")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args()
    found = {}
    for corpus in named_corpora(options.corpora):
        train, test = shuffled(*corpus.train), shuffled(corpus.test)[:MOST_TESTED]
        if train:
            results = [accuracies(corpus, train, test, each) for each in LABELS]
            found[corpus.name] = np.array(results)
    found["mean"] = np.mean(list(found.values()), axis=0)
    rows = [
        [
            name,
            *(f"{percent(alone)} → {percent(both)}" for alone, both, _ in results),
            *(f"{100 * np.mean(results[:, 1] - results[:, other]):+.1f}" for other in (0, 2)),
        ]
        for name, results in found.items()
    ]
    header = ["labels a category", *map(str, LABELS), "mean gain", "of that, χ-Sim"]
    publish("unlabelled", table(header, rows), options.page)


if __name__ == "__main__":
    main()
