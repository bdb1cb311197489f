"""Time the everyday operations on a corpus, and find how much of the work is on one thread."""

import argparse
import logging
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import cosimdb
from tools.corpora import Corpus, read_examples, text_corpora
from tools.costs import command, twin
from tools.markdown import percent, publish, table
from tools.peers.timing import seconds

EXPLAINED = 200
Operation = tuple[str, list, dict]
"""A command, which is also a method, with its arguments and its options."""


def operations(corpus: Corpus, folder: Path) -> dict[str, Operation]:
    """Also writes the files that they read."""
    tests = pd.DataFrame(read_examples(corpus.test))[["id", "text"]]
    few, one, csv, parquet = (
        folder / it for it in ("few.csv", "one.jsonl", "in.csv", "in.parquet")
    )
    tests[:EXPLAINED].to_csv(few, index=False)
    tests.to_csv(csv, index=False)
    tests.to_parquet(parquet)
    (example,) = islice(read_examples(*corpus.train), 1)
    pd.DataFrame([example._replace(id="new")]).to_json(one, orient="records", lines=True)
    (moves := folder / "moves.tsv").write_text(f"{example.labels[0]}\trenamed\n", "utf-8")
    out, word = {"output": folder / "out.jsonl"}, example.text.split()[0].lower().replace("'", "")
    scores = "FROM word_scores WHERE"
    return {
        f"`classify`, {len(tests):,} texts": ("classify", [corpus.test], out),
        "with `--precision 0.9`": ("classify", [corpus.test], out | {"precision": 0.9}),
        "with `--level 1`": ("classify", [corpus.test], out | {"level": 1}),
        "CSV in and out": ("classify", [csv], {"output": folder / "out.csv"}),
        "Parquet in and out": ("classify", [parquet], {"output": folder / "out.parquet"}),
        f"`--explain`, {EXPLAINED} texts": ("classify", [few], out | {"explain": True}),
        "`audit`": ("audit", [], {"output": folder / "audit.jsonl"}),
        "`evaluate --report`": ("evaluate", [corpus.test], {"report": folder / "report.html"}),
        "`word_scores` of a word": ("sql", [f"{scores} word = '{word}'"], {}),
        "`word_scores` of a category": ("sql", [f"{scores} category = '{example.labels[0]}'"], {}),
        "`export`": ("export", [Path("export")], {}),
        "`export --model-only`": ("export", [Path("model")], {"model_only": True}),
        "`ingest --sync`, unchanged": ("ingest", corpus.train, {"sync": True}),
        "`ingest`, one document": ("ingest", [one], {}),
        "`retrain` after it": ("retrain", [], {}),
        "`revise`, one category": ("revise", [moves], {"force": True}),
    }


def timings(corpus: Corpus, store: cosimdb.Store, folder: Path) -> Iterator[list]:
    """The command goes first, and leaves the kernels compiled."""
    apart = twin(store.path, "apart")
    for title, (name, arguments, options) in operations(corpus, folder).items():
        theirs, ours = (
            [folder / way / it for it in arguments] if name == "export" else arguments
            for way in ("command", "python")
        )
        flags = (
            f"--{key.replace('_', '-')}={it}".removesuffix("=True") for key, it in options.items()
        )
        cost = command(name, apart, *theirs, *flags)
        yield [title, cost, f"{seconds(partial(getattr(store, name), *ours, **options)):.2f} s"]


def serial_share(work: Callable, threads: int) -> float:
    """By Amdahl's law, from how busy the cores were. So nothing else may be running."""
    started = time.process_time()
    wall = seconds(work)
    return min((threads * wall / (time.process_time() - started) - 1) / (threads - 1), 1)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.operations", description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="corpora, or folders of them")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the tables in it")
    options, threads = parser.parse_args(arguments), max(len(os.sched_getaffinity(0)), 2)
    columns, shares = {}, []
    for corpus in text_corpora(options.corpora):
        with TemporaryDirectory(prefix="operations-") as scratch:
            store = cosimdb.open(Path(scratch, "store"), threads=threads)
            store.ingest(*corpus.train, **corpus.keywords)
            build = partial(store.retrain, full=True)
            classify = partial(store.classify, corpus.test, output=Path(scratch, "first.jsonl"))
            for warm_up in (build, classify):
                warm_up()
            shares.append(
                [corpus.name, *(percent(serial_share(it, threads)) for it in (build, classify))]
            )
            columns[corpus.name] = list(timings(corpus, store, Path(scratch)))
    for name, rows in columns.items():
        publish(
            f"operations {name}", table([name, "as a command", "in Python"], rows), options.page
        )
    publish("serial", table(["% on one thread", "full build", "classify"], shares), options.page)


if __name__ == "__main__":
    logging.getLogger("cosimdb").setLevel(logging.ERROR)
    main()
