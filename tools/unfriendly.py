"""Whether a store's figures about itself stay true on few, repeated or hand-picked documents."""

import argparse
import logging
import random
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer, normalize

import cosimdb
from tools.corpora import read_examples, text_corpora
from tools.markdown import percent, publish, table

PRECISION, SAMPLE, MOST_TESTED, NIGHTS = 0.9, 4000, 8000, 5
SIZES = "small", "medium", "large"
Rows = list[dict]


class Figures(NamedTuple):
    documents: int
    centroid: float
    accuracy: float
    claim: float | None
    precision: float | None
    coverage: float | None


def first(rows: Rows, wanted: Callable[[str], int]) -> Rows:
    """So many documents of each category."""
    seen: Counter[str] = Counter()
    kept = []
    for row in rows:
        label = row["labels"][0]
        seen[label] += 1
        if seen[label] <= wanted(label):
            kept.append(row)
    return kept


def equal(rows: Rows, each: int) -> Rows:
    return first(rows, lambda _: each)


def few(rows: Rows) -> Rows:
    return first(rows, lambda label: random.Random(label).randint(1, 5))


def repeated(rows: Rows) -> Rows:
    rows = rows[:SAMPLE]
    return rows + [row | {"id": f"{row['id']} again"} for row in rows[: len(rows) * 4 // 5]]


def near_copies(rows: Rows) -> Rows:
    rows = rows[:SAMPLE]
    cut = len(rows) * 3 // 10
    return rows[cut:] + [
        row | {"id": f"{row['id']} {size}", "text": f"{row['text']} {size}"}
        for row in rows[:cut]
        for size in SIZES
    ]


def halved(rows: Rows) -> Rows:
    return rows[: min(SAMPLE, len(rows) // 2)]


VARIANTS: dict[str, Callable[[Rows], Rows]] = {
    **{f"equal-{each}": partial(equal, each=each) for each in (0, 1, 3, 5, 10)},
    "few": few,
    "repeated": repeated,
    "near-copies": near_copies,
    "corrections": halved,
}


def correct(store: cosimdb.Store, rows: Rows) -> Rows:
    """Nights that feed back only what the model got wrong. Gives those documents."""
    learnt = []
    for batch in (rows[night::NIGHTS] for night in range(NIGHTS)):
        answers = zip(batch, store.classify(batch, top=1), strict=True)
        wrong = [row for row, answer in answers if set(row["labels"]).isdisjoint(answer["labels"])]
        store.ingest(wrong, add_categories=True)
        store.retrain()
        learnt += wrong
    return learnt


def centroid_accuracy(rows: Rows, tests: Rows) -> float:
    """The nearest centroid by the cosine of plain tf-idf."""
    if not rows:
        return 0.0
    words, filing = TfidfVectorizer(sublinear_tf=True), MultiLabelBinarizer(sparse_output=True)
    vectors = words.fit_transform([row["text"] for row in rows])
    centroids = normalize(filing.fit_transform([row["labels"] for row in rows]).T @ vectors)
    cosines = words.transform([row["text"] for row in tests]) @ centroids.T
    nearest = filing.classes_[np.asarray(cosines.argmax(axis=1)).ravel()]
    return float(np.mean([it in row["labels"] for it, row in zip(nearest, tests, strict=True)]))


def measure(store: cosimdb.Store, variant: str, rows: Rows, tests: Rows, method: str) -> Figures:
    """The store has its taxonomy and no documents."""
    rows = random.Random(0).sample(rows, len(rows))
    if stored := VARIANTS[variant](rows):
        store.ingest(stored, add_categories=True)
    store.retrain(method=method)
    if variant == "corrections":
        stored = stored + correct(store, rows[len(stored) : 2 * len(stored)])
    names = store.sql("""
        SELECT name AS text, [id] AS labels FROM categories
        WHERE name IS NOT NULL AND (documents > 0 OR id NOT IN (SELECT parent FROM edges))
    """)
    (run,) = store.sql("FROM runs WHERE command = 'retrain' ORDER BY id DESC LIMIT 1")
    found = store.evaluate(tests, precision=PRECISION)
    accuracies = centroid_accuracy(stored + names, tests), found["accuracy"]
    delivered = found["precision"], found["coverage"]
    return Figures(len(stored), *accuracies, run["held_out_accuracy"], *delivered)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.unfriendly", description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="corpora, or folders of them")
    parser.add_argument("--variant", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--method", default="cosim")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the table in it")
    options, lines = parser.parse_args(arguments), []
    for corpus in text_corpora(options.corpora):
        rows, tests = (
            [it._asdict() for it in read_examples(*files)]
            for files in (corpus.train, [corpus.test])
        )
        for variant in options.variant:
            with TemporaryDirectory(prefix="unfriendly-") as folder:
                store = cosimdb.open(folder)
                store.ingest(**corpus.keywords)
                some = tests[:: len(tests) // MOST_TESTED + 1]
                documents, *shares = measure(store, variant, rows, some, options.method)
            lines.append([corpus.name, variant, f"{documents:,}", *map(percent, shares)])
            print(*lines[-1], file=sys.stderr)
    header = "corpus", "variant", *Figures._fields[:-2], f"precision at {PRECISION}", "coverage"
    publish("unfriendly", table(header, lines), options.page)


if __name__ == "__main__":
    logging.getLogger("cosimdb").setLevel(logging.ERROR)
    main()
