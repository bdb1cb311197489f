"""Run cosimdb and its peers side by side, and print a Markdown table of the results."""

import argparse
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

from tools.benchmark import results
from tools.benchmark.systems import SYSTEMS, measure
from tools.corpora import Corpus, find_corpora
from tools.markdown import publish
from tools.peers.job import Job


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.benchmark", description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, help="a corpus folder, or a folder of them")
    add("--system", nargs="*", choices=SYSTEMS, default=SYSTEMS, help="none: only show the results")
    add("--corpus", nargs="+", metavar="NAME", help="default: all that the peers can take")
    add("--threads", type=int, default=2, help="for every system (default: %(default)s)")
    add("--limit", type=float, default=300, metavar="SECONDS", help="for each process (300)")
    add("--memory", type=float, default=12, metavar="GB", help="for each process (12)")
    add("--results", type=Path, metavar="FILE.json", help="merge the rows into this file")
    add("--plot", type=Path, metavar="FILE.png", help="draw accuracy against training time")
    add("--page", type=Path, help="a page of the docs to put the table in")
    return parser.parse_args(arguments)


def choose_corpora(folder: Path, names: list[str] | None) -> list[Corpus]:
    found = {corpus.name: corpus for corpus in find_corpora(folder)}
    if not found:
        sys.exit(f"No corpus in {folder}: expected train.jsonl.gz and test.jsonl.gz.")
    if not names:
        return [corpus for corpus in found.values() if corpus.for_peers]
    if unknown := [name for name in names if name not in found]:
        sys.exit(f"No corpus {', '.join(unknown)} in {folder}. It has {', '.join(found)}.")
    return [found[name] for name in names]


def measure_apart(system: str, corpus: Corpus, options: argparse.Namespace) -> dict:
    """Measure in a scratch folder, on as many cores as threads, whatever the system asks for."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[: options.threads])
    try:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
            job = Job(corpus, Path(folder), options.threads, options.limit, options.memory * 1e9)
            return measure(system, job)
    finally:
        os.sched_setaffinity(0, cores)


def summary(row: dict) -> str:
    outcome = row.get("did_not_finish") or f"{row['accuracy']:.1%}, {row['train_wall']:.1f} s"
    return f"{row['corpus']}, {row['system']}: {outcome}"


def main(arguments: list[str] | None = None) -> None:
    options = parse_options(arguments)
    rows = results.load(options.results)
    for corpus, system in product(choose_corpora(options.corpora, options.corpus), options.system):
        row = measure_apart(system, corpus, options)
        print(summary(row), file=sys.stderr)
        rows = results.merge(rows, row)
        if options.results:  # after every run, so that an interruption loses only that one
            results.save(rows, options.results)
    publish("peers", results.table(rows), options.page)
    if options.plot and rows:
        # Imported last: Linux counts a parent's memory in each child's peak.
        from tools.benchmark.plot import draw

        draw(rows, options.plot)


if __name__ == "__main__":
    main()
