"""What a sentence encoder gains: python -m tools.encoder_gain CORPORA --encoder NAME"""

import argparse
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression

import cosimdb
from cosimdb.kernels.dense import one_each
from cosimdb.signals.encoder.cache import Cache
from cosimdb.signals.encoder.loader import fetch
from cosimdb.signals.encoder.network import EXAMPLE_ENCODER
from cosimdb.workers import Workers
from tools.corpora import Corpus, Example, read_examples, text_corpora
from tools.markdown import percent, publish, table

PEER_C = 30
"""The inverse of the regression's L2 penalty."""


def first_of_each(examples: list[Example], count: int) -> list[Example]:
    """Return so many documents of each category, drawn at random."""
    seen: Counter[str] = Counter()
    kept = []
    for example in random.Random(1).sample(examples, len(examples)):
        category = example.labels[0]
        seen[category] += 1
        if seen[category] <= count:
            kept.append(example)
    return kept


def accuracies(corpus: Corpus, train: list[Example], encoder: str) -> list[float]:
    """Return the test accuracy on words alone, and then with the encoder."""
    with TemporaryDirectory() as folder:
        store = cosimdb.open(folder)
        sources = [[example._asdict() for example in train]] if train else []
        store.ingest(*sources, **corpus.keywords)
        found = []
        for name in ("", encoder):
            store.retrain(settings={"encoder": name})
            found.append(store.evaluate(corpus.test)["accuracy"])
        return found


def peer_accuracy(corpus: Corpus, train: list[Example], cache: Cache) -> float:
    """Return the test accuracy of a logistic regression on the encoder's vectors."""

    def vectors(texts: list[str]) -> np.ndarray:
        return one_each(cache.encode(texts).values).units

    # A document is repeated for each of its labels.
    texts = [example.text for example in train for _ in example.labels]
    labels = [label for example in train for label in example.labels]
    regression = LogisticRegression(C=PEER_C).fit(vectors(texts), labels)
    test = list(read_examples(corpus.test))
    answers = regression.predict(vectors([example.text for example in test]))
    is_right = [answer in example.labels for answer, example in zip(answers, test, strict=True)]
    return float(np.mean(is_right))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--encoder", default=EXAMPLE_ENCODER)
    parser.add_argument("--each", type=int, help="learn only so many documents of each category")
    parser.add_argument("--no-peer", action="store_true", help="it is slow on many categories")
    parser.add_argument("--table", default="gain", help="the table's name on the page")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args(arguments)
    cache = Cache(fetch(options.encoder).configured())
    cache.workers = Workers()
    rows = []
    for corpus in text_corpora(options.corpora):
        train = list(read_examples(*corpus.train))
        if options.each is not None:
            train = first_of_each(train, options.each)
        words, both = accuracies(corpus, train, options.encoder)
        peer = peer_accuracy(corpus, train, cache) if train and not options.no_peer else None
        rows.append([corpus.name, percent(words), percent(peer), percent(both)])
    header = ["corpus", "words alone", "encoder and regression", "words and encoder"]
    publish(options.table, table(header, rows), options.page)


if __name__ == "__main__":
    main()
