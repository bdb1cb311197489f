"""What a night costs beside a full build, and how far 20 nights drift from one.

python -m tools.nightly speed CORPUS
python -m tools.nightly replay CORPUS
"""

import argparse
import random
import shutil
import time
from collections import Counter
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import cosimdb
from tools.corpora import Corpus, find_corpora, read_examples
from tools.costs import command, file_sizes, size_on_disk, twin
from tools.markdown import percent, publish, table

NIGHTS, BRANCH_DOCUMENTS, TOLERANCE = 20, 200, 0.05
MODEL_FILES = "*.h5"


def build(path: Path, corpus: Corpus, rows: list[dict]) -> cosimdb.Store:
    store = cosimdb.open(path)
    store.ingest(rows, **corpus.keywords)
    store.retrain(settings={"drift": 0})
    return store


def night(store: cosimdb.Store, rows: list[dict], tolerance: float = 0, apart: bool = True) -> dict:
    """The retrain's report, with its costs. It is done `apart` too, as a command on a copy."""
    started, path = time.perf_counter(), store.path
    store.ingest(rows, add_categories=True)
    costs = {"ingest_seconds": time.perf_counter() - started, "command": ""}
    if apart:
        other = twin(path, f"{path.name}-apart")
        costs["command"] = command("retrain", other, "--tolerance", tolerance)
        shutil.rmtree(other)
    before = {pattern: file_sizes(path, pattern) for pattern in ("*", MODEL_FILES)}
    report = store.retrain(tolerance=tolerance, settings={"drift": 0})
    for pattern, old in before.items():
        costs[pattern] = sum(
            size for it, size in file_sizes(path, pattern).items() if it not in old
        )
    return report | costs | {"store": size_on_disk(path)}


def copy(store: cosimdb.Store, name: str) -> cosimdb.Store:
    return cosimdb.open(twin(store.path, name))


def one_branch(corpus: Corpus, rows: list[dict]) -> list[dict]:
    """Documents whose labels all have the same parent: the parent that has the most such."""
    edges = (line.split("\t") for line in corpus.hierarchy.read_text("utf-8").splitlines())
    parent = {child: above for above, child in edges}
    homes = [{parent.get(label) for label in row["labels"]} for row in rows]
    ((branch, _),) = Counter(
        min(home) for home in homes if len(home - {None}) == len(home) == 1
    ).most_common(1)
    inside = [row for row, home in zip(rows, homes, strict=True) if home == {branch}]
    return random.Random(0).sample(inside, min(BRANCH_DOCUMENTS, len(inside) // 2))


def speed(corpus: Corpus, rows: list[dict], folder: Path) -> str:
    night(build(folder / "warm", corpus, rows[100:2000]), rows[:100], apart=False)
    local = one_branch(corpus, rows)
    taken = {row["id"] for row in local}
    rest = [row for row in rows if row["id"] not in taken]
    random.Random(0).shuffle(rest)
    size = len(rows) // 100
    spread = [rest[start : start + size] for start in range(0, 10 * size, size)]
    store = cosimdb.open(folder / "base")
    store.ingest(**corpus.keywords)
    full = night(store, rest[10 * size :])
    nights = {
        "full build": [full],
        f"{len(local)} documents in one branch": [night(copy(store, "local"), local)],
        "1% spread evenly": [night(copy(store, "spread"), spread[0])],
        f"the same, `--tolerance {TOLERANCE}`, mean of 10 nights": [
            night(store, batch, TOLERANCE, apart=batch is spread[-1]) for batch in spread
        ],
    }
    header = (
        *("night", "clusters fitted", "ingest, s", "retrain, s", "faster", "model written, %"),
        *("all written, MB", "largest store, MB", "the retrain as a command"),
    )
    return table(header, ([name, *_cells(runs, full)] for name, runs in nights.items()))


def _cells(runs: list[dict], full: dict) -> list[object]:
    ingest, seconds, model, written = (
        mean(run[key] for run in runs) for key in ("ingest_seconds", "seconds", MODEL_FILES, "*")
    )
    return [
        f"{mean(len(run['retrained']) for run in runs):.0f} of {runs[0]['clusters']}",
        *(f"{ingest:.2f}", f"{seconds:.2f}", f"{full['seconds'] / seconds:.1f}×"),
        percent(model / full[MODEL_FILES]),
        *(f"{size / 1e6:,.0f}" for size in (written, max(run["store"] for run in runs))),
        runs[-1]["command"],
    ]


def replay(corpus: Corpus, rows: list[dict], folder: Path) -> str:
    cut = len(rows) * 4 // 5
    edges = [cut + (len(rows) - cut) * number // NIGHTS for number in range(NIGHTS + 1)]
    stores = {"full build": build(folder / "full", corpus, rows)}
    stores["the first 80% alone"] = base = build(folder / "base", corpus, rows[:cut])
    for tolerance in (0, TOLERANCE):
        store = stores[f"{NIGHTS} nights, tolerance {tolerance}"] = copy(base, str(tolerance))
        for number in range(NIGHTS):
            store.ingest(rows[edges[number] : edges[number + 1]], add_categories=True)
            store.retrain(tolerance=tolerance)
    figures = {name: store.evaluate(corpus.test) for name, store in stores.items()}
    return table(
        (corpus.name, "accuracy, %", "calibration error"),
        (
            [name, percent(it["accuracy"]), f"{it['calibration_error']:.3f}"]
            for name, it in figures.items()
        ),
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test", choices=["speed", "replay"])
    parser.add_argument("corpus")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args(arguments)
    (corpus,) = find_corpora(options.corpus)
    rows = [example._asdict() for example in read_examples(*corpus.train)]
    with TemporaryDirectory() as folder:
        result = {"speed": speed, "replay": replay}[options.test](corpus, rows, Path(folder))
    publish(f"{options.test} {corpus.name}", result, options.page)


if __name__ == "__main__":
    main()
