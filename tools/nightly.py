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
from tools.markdown import percent, publish, table

NIGHTS, BRANCH_DOCUMENTS, TOLERANCE = 20, 200, 0.05


def build(path: Path, corpus: Corpus, rows: list[dict]) -> tuple[cosimdb.Store, dict]:
    store = cosimdb.open(path)
    store.ingest(rows, hierarchy=corpus.hierarchy, names=corpus.names, add_categories=True)
    return store, store.retrain(settings={"drift": 0})


def night(store: cosimdb.Store, rows: list[dict], tolerance: float = 0) -> dict:
    started = time.perf_counter()
    store.ingest(rows, add_categories=True)
    ingested = time.perf_counter() - started
    return store.retrain(tolerance=tolerance) | {"ingest_seconds": ingested}


def copy(store: cosimdb.Store, name: str) -> cosimdb.Store:
    return cosimdb.open(shutil.copytree(store.path, store.path.with_name(name), symlinks=True))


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
    warm, _ = build(folder / "warm", corpus, rows[:2000])
    night(warm, rows[2000:2100])
    local = one_branch(corpus, rows)
    taken = {row["id"] for row in local}
    rest = [row for row in rows if row["id"] not in taken]
    random.Random(0).shuffle(rest)
    size = len(rows) // 100
    spread = [rest[start : start + size] for start in range(0, 10 * size, size)]
    store, full = build(folder / "base", corpus, rest[10 * size :])
    patient = copy(store, "patient")
    nights = {
        "full build": [full | {"ingest_seconds": float("nan")}],
        f"{len(local)} documents in one branch": [night(copy(store, "local"), local)],
        "1% spread evenly": [night(store, spread[0])],
        f"the same, `--tolerance {TOLERANCE}`, mean of 10 nights": [
            night(patient, batch, TOLERANCE) for batch in spread
        ],
    }
    lines = []
    for name, runs in nights.items():
        seconds, publishing, ingest = (
            mean(run[key] for run in runs)
            for key in ("seconds", "publish_seconds", "ingest_seconds")
        )
        refitted = f"{mean(len(run['retrained']) for run in runs):.0f} of {runs[0]['clusters']}"
        gains = full["seconds"] / seconds, full["seconds"] / (seconds - publishing)
        ingested = f"{ingest:.2f}".replace("nan", "")
        lines.append([name, refitted, ingested, f"{seconds:.2f}", *(f"{x:.1f}×" for x in gains)])
    del lines[0][-1:]
    lines[0].append("")
    header = "night", "clusters fitted", "ingest, s", "retrain, s", "faster", "without publishing"
    return table(header, lines)


def replay(corpus: Corpus, rows: list[dict], folder: Path) -> str:
    cut = len(rows) * 4 // 5
    edges = [cut + (len(rows) - cut) * number // NIGHTS for number in range(NIGHTS + 1)]
    stores = {"full build": build(folder / "full", corpus, rows)[0]}
    stores["the first 80% alone"] = base = build(folder / "base", corpus, rows[:cut])[0]
    for tolerance in (0, TOLERANCE):
        store = stores[f"{NIGHTS} nights, tolerance {tolerance}"] = copy(base, str(tolerance))
        for number in range(NIGHTS):
            night(store, rows[edges[number] : edges[number + 1]], tolerance)
    figures = {name: store.evaluate(corpus.test) for name, store in stores.items()}
    return table(
        (corpus.name, "accuracy, %", "calibration error"),
        (
            [name, percent(it["accuracy"]), f"{it['calibration_error']:.3f}"]
            for name, it in figures.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test", choices=["speed", "replay"])
    parser.add_argument("corpus")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options = parser.parse_args()
    (corpus,) = find_corpora(options.corpus)
    rows = [example._asdict() for example in read_examples(*corpus.train)]
    with TemporaryDirectory() as folder:
        result = {"speed": speed, "replay": replay}[options.test](corpus, rows, Path(folder))
    publish(f"{options.test} {corpus.name}", result, options.page)


if __name__ == "__main__":
    main()
