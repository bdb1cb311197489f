"""Labels chosen by `audit --kind next` against random ones: python -m tools.label_queue CORPORA"""

import argparse
from pathlib import Path

import numpy as np

from tools.corpora import Corpus
from tools.markdown import percent, publish, table
from tools.unlabelled import (
    MOST_TESTED,
    MOST_UNLABELLED,
    named_corpora,
    new_store,
    shuffled,
    without_labels,
)

ROUNDS, EACH_ROUND, PRECISION = 4, 200, 0.9


def outcome(corpus: Corpus, seed: int, chosen: bool) -> list[float]:
    """The accuracy, what the store claims it to be, and the precision of what it would answer."""
    rows = shuffled(*corpus.train, seed=seed)[:MOST_UNLABELLED]
    by_id = {row["id"]: row for row in rows}
    with new_store(corpus, []) as store:
        store.ingest(without_labels(rows), unlabelled=True)
        for _ in range(ROUNDS if chosen else 0):
            store.retrain(force=True)
            store.ingest([by_id[it["id"]] for it in store.audit("next", top=EACH_ROUND)])
        if not chosen:
            store.ingest(rows[: ROUNDS * EACH_ROUND])
        claimed = store.retrain(full=True, force=True)["held_out_accuracy"]
        found = store.evaluate(shuffled(corpus.test)[:MOST_TESTED], precision=PRECISION)
    return [found["accuracy"], claimed or np.nan, found["precision"] or np.nan]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--runs", type=int, default=1, help="how many shuffles to average")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args()
    rows = []
    for corpus in named_corpora(options.corpora):
        for name, chosen in (("at random", False), ("by the queue", True)):
            runs = [outcome(corpus, seed, chosen) for seed in range(options.runs)]
            means = np.ma.masked_invalid(runs).mean(axis=0).tolist()
            rows.append([corpus.name, name, *map(percent, means)])
    header = ["corpus", "chosen", "accuracy", "claimed", f"precision, asked for {PRECISION:.0%}"]
    publish("queue", table(header, rows), options.page)


if __name__ == "__main__":
    main()
