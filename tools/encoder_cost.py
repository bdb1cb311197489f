"""An encoder's cost on one core: python -m tools.encoder_cost CORPUS --encoder NAME"""

import argparse
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cosimdb
from cosimdb.signals.encoder.network import EXAMPLE_ENCODER
from tools.corpora import Corpus, find_corpora, read_examples
from tools.markdown import publish, table

NIGHT = 200
"""The documents that are kept back for a night's retrain."""
SINGLE_TEXTS = 200
"""So many texts are classified one at a time."""
HEADER = ["encoder", "full build", f"night of {NIGHT}", "texts a second", "one text", "model only"]


def seconds(work: Callable[[], object]) -> float:
    """Return the work's processor time, which a busy machine disturbs less than the clock's."""
    started = time.process_time()
    work()
    return time.process_time() - started


def costs(corpus: Corpus, encoder: str, folder: Path) -> list[str]:
    """Return one encoder's row of the table. An empty name stands for no encoder."""
    train = [example._asdict() for example in read_examples(*corpus.train)]
    random.Random(1).shuffle(train)
    test = [{"text": example.text} for example in read_examples(corpus.test)]
    store = cosimdb.open(folder / "store", threads=1)
    store.ingest(train[NIGHT:], **corpus.keywords)
    full = seconds(lambda: store.retrain(settings={"encoder": encoder}))
    store.ingest(train[:NIGHT])
    night = seconds(store.retrain)
    singles = [seconds(partial(store.classify_text, row["text"])) for row in test[:SINGLE_TEXTS]]
    rate = len(test) / seconds(lambda: list(store.classify(test)))
    size = store.export(folder / "model", model_only=True)["disk_bytes"]
    return [
        Path(encoder).name or "none",
        f"{full:.1f} s",
        f"{night:.1f} s",
        f"{rate:,.0f}",
        f"{1000 * median(singles):.1f} ms",
        f"{size / 1e6:.0f} MB",
    ]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--encoder", action="append", help="may be repeated")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args(arguments)
    corpus = find_corpora(options.corpus)[0]
    encoders = options.encoder or [EXAMPLE_ENCODER]
    rows = []
    for encoder in ["", *encoders]:
        with TemporaryDirectory() as folder:
            rows.append(costs(corpus, encoder, Path(folder)))
    publish("cost", table(HEADER, rows), options.page)


if __name__ == "__main__":
    main()
