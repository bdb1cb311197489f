"""What a restriction gains, and what an index costs: python -m tools.rules CORPUS..."""

import argparse
import csv
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

import cosimdb
from cosimdb.records import Answer
from cosimdb.server import create_app
from tools.corpora import Corpus, Example, read_examples, text_corpora
from tools.markdown import percent, publish, table

PRECISION = 0.9
ENTRIES = 100_000
TIMED_ROWS = 50_000
TIMED_TEXTS = 2000
REPEATS = 5


def trained(corpus: Corpus, folder: Path) -> cosimdb.Store:
    store = cosimdb.open(folder / "plain")
    store.ingest(*corpus.train, **corpus.keywords)
    store.retrain()
    return store


def with_rules(plain: cosimdb.Store, rules: list[dict], folder: Path) -> cosimdb.Store:
    store = cosimdb.open(shutil.copytree(plain.path, folder, symlinks=True))
    store.ingest(rules=rules)
    store.retrain()
    return store


def restriction_rows(corpus: Corpus, plain: cosimdb.Store, folder: Path) -> list[list[str]]:
    """Tell the store each document's true top-level category, by a rule and by `only`."""
    tops = top_categories(plain)

    def with_top(example: Example) -> dict:
        return example._asdict() | {"top": tops.get(example.labels[0], "")}

    tested = [with_top(example) for example in read_examples(corpus.test)]
    tested = sorted((row for row in tested if row["top"]), key=lambda row: row["top"])
    by_top = defaultdict(list)
    for row in tested:
        by_top[row["top"]].append(row)

    ruled = cosimdb.open(folder / "restricted")
    rules = [{"rule": "only", "category": top, "field": "top", "value": top} for top in by_top]
    ruled.ingest(map(with_top, read_examples(*corpus.train)), rules=rules, **corpus.keywords)
    ruled.retrain()

    def by_option(**options: float) -> list[Answer]:
        batches = (plain.classify(rows, only=top, **options) for top, rows in by_top.items())
        return [answer for batch in batches for answer in batch]

    ways = {
        "none": partial(plain.classify, tested),
        "`--only`": by_option,
        "a rule": partial(ruled.classify, tested),
    }
    rows = []
    for way, classify in ways.items():
        accuracy = sum(outcomes(list(classify()), tested)) / len(tested)
        safe = outcomes(list(classify(precision=PRECISION)), tested)
        figures = (accuracy, len(safe) / len(tested), sum(safe) / len(safe) if safe else None)
        rows.append([corpus.name, way, *map(percent, figures)])
    return rows


def top_categories(store: cosimdb.Store) -> dict[str, str]:
    """Return each category's top-level ancestor, by way of first parents."""
    edges = store.sql("SELECT child, min(parent) AS parent FROM edges GROUP BY child")
    parents = {edge["child"]: edge["parent"] for edge in edges}
    tops = {}
    for category in parents:
        top = category
        while top in parents:
            top = parents[top]
        tops[category] = top
    return tops


def outcomes(answers: list[Answer], rows: list[dict]) -> list[bool]:
    """Return whether each answered row's first label is true."""
    return [
        answer["labels"][0] in row["labels"]
        for answer, row in zip(answers, rows, strict=True)
        if answer["decision"] == "answered"
    ]


def invented_index(corpus: Corpus, plain: cosimdb.Store, condition: str, hits: bool) -> list[dict]:
    """Return rules for runs of random words. With `hits`, some are for half of the test texts."""
    draw = random.Random(0)
    categories = [row["id"] for row in plain.sql("SELECT id FROM categories WHERE documents > 0")]
    words = [example.text.lower().split() for example in read_examples(corpus.test)]
    entries = dict.fromkeys(" ".join(own) for own in words[::2] if hits)
    plain_words = [word for own in words for word in own if word.isalpha()]
    while len(entries) < 1.1 * ENTRIES:
        entries[" ".join(draw.choices(plain_words, k=draw.randint(3, 5)))] = None
    # Entries that differ only in punctuation would contradict each other.
    distinct = {"".join(filter(str.isalnum, entry)): entry for entry in entries}
    kept = [entry for letters, entry in distinct.items() if letters][:ENTRIES]
    return [
        {"rule": "always", "category": draw.choice(categories), condition: entry} for entry in kept
    ]


def speed_rows(corpus: Corpus, plain: cosimdb.Store, folder: Path, rows: int) -> list[list[str]]:
    """Time each interface with and without an index, in turn, and keep each one's best run."""
    tested = [example.text for example in read_examples(corpus.test)]
    texts = [tested[row % len(tested)] for row in range(rows)]
    with (folder / "input.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])

    def command(store: cosimdb.Store) -> None:
        arguments = ["classify", store.path, folder / "input.csv", "-o", folder / "out.jsonl"]
        subprocess.run([sys.executable, "-m", "cosimdb", *arguments], check=True)

    def batch(store: cosimdb.Store) -> None:
        for _ in store.classify(texts=texts):
            pass

    def singly(store: cosimdb.Store) -> None:
        for text in texts[:TIMED_TEXTS]:
            store.classify_text(text)

    def over_http(store: cosimdb.Store) -> None:
        with TestClient(create_app(store), "http://localhost") as client:
            for text in texts[:TIMED_TEXTS]:
                client.post("/classify", json={"text": text}).raise_for_status()

    stores = [plain]
    for condition, hits in product(("text", "contains"), (False, True)):
        index = invented_index(corpus, plain, condition, hits)
        stores.append(with_rules(plain, index, folder / f"{condition}-{hits}"))
    jobs = {
        "the command": command,
        "`classify`": batch,
        "`classify_text`": singly,
        "HTTP": over_http,
    }
    found = []
    for name, job in jobs.items():
        runs = [[seconds(partial(job, store)) for store in stores] for _ in range(REPEATS)]
        base, *others = map(min, zip(*runs, strict=True))
        found.append([corpus.name, name, f"{base:.2f}", *(f"{s / base - 1:+.0%}" for s in others)])
    return found


def seconds(job: Callable[[], None]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=TIMED_ROWS, help="to time; 0 for none")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the tables in")
    options = parser.parse_args()
    restrictions = []
    speeds = []
    for corpus in text_corpora(options.corpora):
        with TemporaryDirectory() as folder:
            plain = trained(corpus, Path(folder))
            restrictions += restriction_rows(corpus, plain, Path(folder))
            if options.rows:
                speeds += speed_rows(corpus, plain, Path(folder), options.rows)
    header = ["corpus", "restriction", "accuracy", f"answered at {PRECISION}", "right of those"]
    publish("restrictions", table(header, restrictions), options.page)
    if speeds:
        header = ["corpus", "interface", "seconds with no rules"]
        header += ["`text`: none", "half", "`contains`: none", "half"]
        publish("index speed", table(header, speeds), options.page)


if __name__ == "__main__":
    main()
