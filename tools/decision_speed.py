"""Time a reviewer's decisions against `cosimdb serve --edit`, and print a table.

    python -m tools.decision_speed CORPUS

The store learns the corpus's training texts, and its test texts wait for a label. The second round
runs beside a retrain, which takes in the first.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import httpx

import cosimdb
from tools.corpora import find_corpora
from tools.serve_speed import HOST, serving, train_cosimdb

HEADER = """| request | while | median, ms | 95th percentile, ms |
|---|---|--:|--:|"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with a corpus of texts")
    parser.add_argument("--decisions", type=int, default=160, help="in each round")
    options = parser.parse_args()
    (corpus,) = find_corpora(options.corpus)
    with TemporaryDirectory() as scratch:
        command = train_cosimdb(corpus, Path(scratch))
        cosimdb.open(command[-1]).ingest(corpus.test, unlabelled=True)
        measure(Path(command[-1]), options.decisions)


def measure(store: Path, decisions: int) -> None:
    cli = [sys.executable, "-m", "cosimdb"]
    with (
        serving([*cli, "serve", str(store), "--edit"], store.parent) as port,
        httpx.Client(
            base_url=f"http://{HOST}:{port}/review/", trust_env=False, timeout=60
        ) as client,
    ):
        print(HEADER)
        decide(client, decisions, "idle")
        with subprocess.Popen([*cli, "retrain", store], stdout=subprocess.DEVNULL):
            decide(client, decisions, "retraining")


def decide(client: httpx.Client, decisions: int, meanwhile: str) -> None:
    delays: dict[str, list[float]] = {"document": [], "decide": []}

    def timed(method: str, route: str, **arguments: dict) -> dict:
        start = time.perf_counter()
        reply = client.request(method, route, **arguments).raise_for_status()
        delays[route].append(time.perf_counter() - start)
        return reply.json()

    for row in client.get("findings", params={"kind": "next", "top": decisions}).json()["findings"]:
        seen = timed("GET", "document", params={"id": row["id"]})
        labels = [option["id"] for option in seen["options"][:1]]
        timed(
            "POST", "decide", json={"id": row["id"], "version": seen["version"], "labels": labels}
        )
    for route, seconds in delays.items():
        median, slow = (1000 * quantiles(seconds, n=20)[n] for n in (9, 18))
        print(f"| `/review/{route}` | {meanwhile} | {median:.0f} | {slow:.0f} |", flush=True)


if __name__ == "__main__":
    main()
