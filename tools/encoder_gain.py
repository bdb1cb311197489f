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
from cosimdb.signals.encoder.fetching import fetch
from cosimdb.signals.encoder.network import EXAMPLE
from cosimdb.workers import Workers
from tools.corpora import Corpus, Example, read_examples, text_corpora
from tools.markdown import percent, publish, table

PEER_C = 30


def first_of_each(examples: list[Example], count: int) -> list[Example]:
    """So many documents of each category, drawn at random."""
    seen, kept = Counter(), []
    for example in random.Random(1).sample(examples, len(examples)):
        seen[example.labels[0]] += 1
        kept += [example] * (seen[example.labels[0]] <= count)
    return kept


def accuracies(corpus: Corpus, train: list[Example], encoder: str) -> list[float]:
    """On words alone, and then with the encoder."""
    with TemporaryDirectory() as folder:
        store, found = cosimdb.open(folder), []
        sources = [[example._asdict() for example in train]] if train else []
        store.ingest(*sources, **corpus.keywords)
        for name in ("", encoder):
            store.retrain(settings={"encoder": name})
            found.append(store.evaluate(corpus.test)["accuracy"])
        return found


def peer_accuracy(corpus: Corpus, train: list[Example], cache: Cache) -> float:
    """A logistic regression on the frozen encoder's vectors, with a row for each label."""
    test = list(read_examples(corpus.test))
    texts, labels = zip(*((it.text, label) for it in train for label in it.labels), strict=True)
    known, new = (one_each(cache.encode(it).values).units for it in (texts, [t.text for t in test]))
    answers = LogisticRegression(C=PEER_C).fit(known, labels).predict(new)
    return float(np.mean([it in row.labels for it, row in zip(answers, test, strict=True)]))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--encoder", default=EXAMPLE)
    parser.add_argument("--each", type=int, help="learn only so many documents of each category")
    parser.add_argument("--no-peer", action="store_true", help="it is slow on many categories")
    parser.add_argument("--table", default="gain", help="the table's name on the page")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args(arguments)
    cache = Cache(fetch(options.encoder).configured())
    rows = []
    cache.workers = Workers()
    for corpus in text_corpora(options.corpora):
        train = list(read_examples(*corpus.train))
        train = train if options.each is None else first_of_each(train, options.each)
        words, both = accuracies(corpus, train, options.encoder)
        peer = peer_accuracy(corpus, train, cache) if train and not options.no_peer else None
        rows.append([corpus.name, *map(percent, (words, peer, both))])
    header = ["corpus", "words alone", "encoder and regression", "words and encoder"]
    publish(options.table, table(header, rows), options.page)


if __name__ == "__main__":
    main()
