"""Run cosimdb and its peers side by side, and print a Markdown table of the results."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.benchmark import results
from tools.benchmark.systems import SYSTEMS, measure, tune
from tools.corpora import Corpus, find_corpora
from tools.markdown import publish
from tools.peers.environments import PEERS
from tools.peers.job import Job


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.benchmark", description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, help="a corpus folder, or a folder of them")
    add("--system", nargs="*", choices=SYSTEMS, default=SYSTEMS, help="none: only show the results")
    add("--corpus", nargs="+", metavar="NAME", help="default: all that the peers can take")
    add("--repeats", type=int, default=3, help="runs of each system, in turn; 0: only tune (3)")
    add("--tune", action="store_true", help="first tune the peers that --choices lacks")
    add("--choices", type=Path, metavar="FILE.json", help="where tuned settings are kept")
    add("--threads", type=int, default=2, help="for every system (default: %(default)s)")
    add("--limit", type=float, default=300, metavar="SECONDS", help="for each process (300)")
    add("--memory", type=float, default=12, metavar="GB", help="for each process (12)")
    add("--results", type=Path, metavar="FILE.json", help="merge the rows into this file")
    add("--plot", type=Path, metavar="FILE.png", help="draw accuracy against training time")
    add("--page", type=Path, help="a page of the docs to put the tables in")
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


def apart(
    task: Callable, system: str, corpus: Corpus, options: argparse.Namespace, choice: dict | None
) -> dict:
    """Work in a scratch folder, on as many cores as threads, whatever the system asks for."""
    cores, limits = os.sched_getaffinity(0), (options.limit, options.memory * 1e9)
    os.sched_setaffinity(0, sorted(cores)[: options.threads])
    try:
        with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
            row = task(system, Job(corpus, Path(folder), options.threads, *limits, choice))
    finally:
        os.sched_setaffinity(0, cores)
    outcome = row.get("did_not_finish") or f"{row['accuracy']:.1%}"
    seconds = f", {row['train_wall']:.1f} s" if "train_wall" in row else ""
    print(f"{corpus.name}, {system}: {outcome}{seconds}", file=sys.stderr)
    return row


def kept(rows: list[dict], row: dict, file: Path | None) -> list[dict]:
    """Each row is saved at once, so that an interruption loses little."""
    rows = results.merge(rows, row)
    if file:
        results.save(rows, file)
    return rows


def main(arguments: list[str] | None = None) -> None:
    options = parse_options(arguments)
    rows, choices = results.load(options.results), results.load(options.choices)
    for corpus in choose_corpora(options.corpora, options.corpus):
        for system in options.system if options.tune else ():
            if system in PEERS and system not in results.finished(choices, corpus.name):
                choices = kept(choices, apart(tune, system, corpus, options, None), options.choices)
        chosen = results.finished(choices, corpus.name)
        # In turn, so that a slow spell of the machine falls on every system.
        rounds = [
            [apart(measure, it, corpus, options, chosen.get(it)) for it in options.system]
            for _ in range(options.repeats)
        ]
        for runs in zip(*rounds, strict=True):
            rows = kept(rows, results.medians(list(runs)), options.results)
    publish("peers", results.table(rows), options.page)
    if choices:
        publish("tuned", results.tuned_table(rows, choices), options.page)
    if options.plot and rows:
        # Imported last: Linux counts a parent's memory in each child's peak.
        from tools.benchmark.plot import draw

        draw(rows, options.plot)


if __name__ == "__main__":
    main()
