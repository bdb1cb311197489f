"""List the kernels' signatures that the commands use: python -m tools.signatures

`cosimdb warm` compiles this list, so write it again after a change to a kernel's arguments.
"""

import multiprocessing
import random
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

import cosimdb
from cosimdb.kernels.jit import signatures
from cosimdb.kernels.jit.internals import KernelCache
from cosimdb.signals.encoder.network import Network

TEXTS = ["w1 g1 any2", "", "unheard of", "Ünïcode 漢字 w2"]
RULES = [
    {"rule": "always", "category": "g1 > c1", "text": "w1 g1 any2"},
    {"rule": "never", "category": "g0 > c0", "contains": "any3"},
    {"rule": "only", "category": "g2", "field": "aisle", "value": 1},
]


def documents(first: int, count: int, **extra: Any) -> list[dict[str, Any]]:
    """Return invented documents in 12 categories. Each `extra` field is a function of the leaf."""
    draw = random.Random(first).randrange
    rows = []
    for number in range(first, first + count):
        leaf = draw(12)
        text = f"w{leaf if draw(4) else draw(12)} g{leaf % 3} any{draw(9)} some{draw(40)}"
        row = {"id": str(number), "text": text, "labels": [f"g{leaf % 3} > c{leaf}"]}
        rows.append(row | {name: value(leaf) for name, value in extra.items()})
    return rows


def exercise(store: cosimdb.Store, extra: dict[str, Any]) -> None:
    """Do to a store all that can happen to it after its first build."""
    layout: dict[str, Any] = {"field_columns": list(extra)} if extra else {}
    for options in ({}, {"explain": True}, {"level": 1, "precision": 0.6, "explain": True}):
        list(store.classify(documents(5000, 30, **extra), **options))
        for text in TEXTS:
            store.classify_text(text, **options)
    store.evaluate()
    store.ingest([{"id": "?", "text": "w3 any1"}], unlabelled=True)
    store.ingest(documents(6000, 60, **extra), gold=True, **layout)
    several = {"id": "several", "text": "w1 w2", "labels": ["g1 > c1", "g9 > new"]}
    for night in (documents(7000, 5, **extra), [*documents(8000, 60, **extra), several]):
        store.ingest(night, add_categories=True, force=True, **layout)
        store.delete(str(len(night)))
        store.retrain(force=True)
        list(store.classify(TEXTS, explain=True, precision=0.6))
    store.evaluate(level=1)
    store.ingest(rules=RULES)
    store.retrain(force=True)
    for options in ({}, {"explain": True, "only": "g1"}, {"level": 1, "precision": 0.6}):
        list(store.classify(documents(0, 30, **extra), **options))
        list(store.classify([{"text": text, "aisle": 1} for text in TEXTS], **options))
    store.evaluate()
    store.totals(documents(5000, 30, **extra))
    store.revise([{"old": "g0 > c0", "new": "g0 > c3"}])
    store.retrain(force=True)
    store.retrain(full=True, force=True)
    store.export(store.path.with_suffix(".model"), model_only=True)
    list(cosimdb.open(store.path.with_suffix(".model")).classify(TEXTS, explain=True))


def rehearse(folder: Path) -> Iterator[None]:
    """Do each kind of job on a small store, and pause after each."""

    def build(name: str, extra: dict[str, Any], **settings: Any) -> cosimdb.Store:
        store = cosimdb.open(folder / name, threads=1)
        store.ingest(documents(0, 400, **extra), field_columns=list(extra))
        store.retrain(settings={"max_clusters": 3, "drift": 0, **settings})
        list(store.classify(TEXTS))
        return store

    store = build("words", {})
    yield
    exercise(store, {})
    for terms in ("pairs", "pieces"):
        build(terms, {}, terms=terms, word_score="mi")
    yield
    fields = {"brand": lambda leaf: f"b{leaf % 5}", "price": lambda leaf: 1.5 * leaf}
    exercise(build("fields", fields), fields)
    yield
    store = build("unlabelled", {})
    unlabelled = [{"text": row["text"]} for row in documents(9000, 200)]  # enough to be used
    store.ingest(unlabelled, unlabelled=True)
    store.retrain(full=True, force=True)
    exercise(store, {})
    yield
    with (
        patch("cosimdb.signals.encoder.signal.fetch", _network),
        patch.object(Network, "vector", _vector),
        patch.object(Network, "bytes_per_token", return_value=4.0),
    ):
        exercise(build("encoder", {}, encoder="stand-in"), {})
    yield
    exercise(build("paper", {}, method="paper"), {})
    unusual = {"routing": "chisim", "sampling": "medoids", "selection": "sequential"}
    build("unusual", {}, method="paper", levels=3, routes=2, sample_size=50, **unusual)
    cosimdb.cosimilarity([[1, 0, 1], [0, 1, 1]])
    yield


def _network(source: str) -> Network:
    """Return a stand-in for an encoder. The types do not depend on the model."""
    return Network(source, np.zeros(1, np.uint8), np.zeros(1, np.uint8), ("mean",), "", 8, 16)


def _vector(network: Network, text: str) -> np.ndarray:
    return np.bincount([byte % 16 for byte in text.encode()], minlength=16).astype(np.float32)


def record() -> list[list[str]]:
    """Return the signatures that each job adds, in the order of first use.

    The process must have run no kernel yet, and the cache must be full. Compiling a kernel also
    looks up the kernels that it calls, and those do not belong in the list.
    """
    jobs: list[list[str]] = [[]]
    usual_load = KernelCache.load_overload

    def note_and_load(cache: KernelCache, argument_types: Any, context: Any) -> Any:
        jobs[-1].append(signatures.spell(cache.function, argument_types))
        return usual_load(cache, argument_types, context)

    with TemporaryDirectory() as folder, patch.object(KernelCache, "load_overload", note_and_load):
        for _ in rehearse(Path(folder)):
            jobs.append([])
    return [job for job in jobs if job]


def main() -> None:
    # A first rehearsal, in a process of its own, fills the cache.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(record).result()
    paragraphs = ["\n".join(job) for job in record()]
    signatures.LIST.write_text("\n\n".join(paragraphs) + "\n", "utf-8")


if __name__ == "__main__":
    main()
