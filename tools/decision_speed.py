"""Time the review page's requests against `cosimdb serve --edit`, and print a table.

    python -m tools.decision_speed CORPUS

The store learns the corpus's training texts, and its test texts wait for a label. The second round
follows a few thousand decisions, and the third runs beside the retrain that takes them in.
"""

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from typing import Any

import httpx

import cosimdb
from tools.corpora import find_corpora
from tools.serve_speed import HOST, serving, train_cosimdb

HEADER = """| request | while | median, ms | 95th percentile, ms |
|---|---|--:|--:|"""
QUEUES = ("next", "labels", "unfiled", "random")
LIST_REQUESTS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with a corpus of texts")
    parser.add_argument("--decisions", type=int, default=160, help="in each round")
    parser.add_argument("--waiting", type=int, default=3000, help="before the second round")
    options = parser.parse_args()
    (corpus,) = find_corpora(options.corpus)
    with TemporaryDirectory() as scratch:
        command = train_cosimdb(corpus, Path(scratch))
        cosimdb.open(command[-1]).ingest(corpus.test, unlabelled=True)
        measure(Path(command[-1]), options.decisions, options.waiting)


def measure(store: Path, decisions: int, waiting: int) -> None:
    cli = [sys.executable, "-m", "cosimdb"]
    with (
        serving([*cli, "serve", str(store), "--edit"], store.parent) as port,
        httpx.Client(
            base_url=f"http://{HOST}:{port}/review/", trust_env=False, timeout=60
        ) as client,
    ):
        print(HEADER)
        time_round(client, decisions, "idle")
        label_some(cosimdb.open(store), waiting)
        time_round(client, decisions, f"{waiting:,} decisions wait")
        with subprocess.Popen([*cli, "retrain", store], stdout=subprocess.DEVNULL):
            time_round(client, decisions, "retraining")


def label_some(store: cosimdb.Store, decisions: int) -> None:
    """Give the first documents of the queue the model's answers, as decisions."""
    rows = store.audit("next", top=decisions)
    for answer in store.classify([{"id": row["id"], "text": row["text"]} for row in rows]):
        store.review.decide(answer["id"], answer["labels"])


def time_round(client: httpx.Client, decisions: int, meanwhile: str) -> None:
    """Decide some documents, load each list a few times, and print the delays."""
    delays: defaultdict[str, list[float]] = defaultdict(list)

    def timed(name: str, method: str, route: str, **arguments: Any) -> dict:
        start = time.perf_counter()
        reply = client.request(method, route, **arguments).raise_for_status()
        delays[name].append(time.perf_counter() - start)
        return reply.json()

    for row in client.get("findings", params={"kind": "next", "top": decisions}).json()["findings"]:
        seen = timed("a document", "GET", "document", params={"id": row["id"]})
        labels = [option["id"] for option in seen["options"][:1]]
        decision = {"id": row["id"], "version": seen["version"], "labels": labels}
        timed("a decision", "POST", "decide", json=decision)
    for _ in range(LIST_REQUESTS):
        timed("a search", "GET", "search", params={"name": "art"})
        for kind in QUEUES:
            timed(f"the queue `{kind}`", "GET", "findings", params={"kind": kind})
        timed("the Decisions list", "GET", "decisions", params={"top": 100})
    for name, seconds in delays.items():
        twentieths = quantiles(seconds, n=20, method="inclusive")
        median = 1000 * twentieths[9]
        slow = 1000 * twentieths[18]
        print(f"| {name} | {meanwhile} | {median:.0f} | {slow:.0f} |", flush=True)


if __name__ == "__main__":
    main()
