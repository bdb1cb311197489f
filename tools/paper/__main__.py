"""Repeat the co-similarity paper's experiments as far as the data allows, and print the tables."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.corpora import find_corpora
from tools.markdown import publish
from tools.paper import experiments
from tools.paper.costs import costs
from tools.paper.newsgroups import clustering
from tools.paper.task import Task

# Costs come first, because Linux counts this process's memory in each child's peak.
ON_CORPORA = {"costs": costs, "clustering": clustering}
ON_TASKS = {
    "table-1": experiments.table_1,
    "figure-3": experiments.figure_3,
    "iterations": experiments.iterations,
    "variants": experiments.variants,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.paper", description=__doc__)
    names = [*ON_CORPORA, *ON_TASKS]
    parser.add_argument("corpora", type=Path, help="the folder of corpora")
    parser.add_argument("--table", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="put the tables in it")
    options = parser.parse_args(arguments)
    found = [find_corpora(options.corpora / "lshtc1-dryrun" / task) for task in ("task2", "task1")]
    if not all(found):
        sys.exit(f"{options.corpora} has no lshtc1-dryrun with task1 and task2.")
    for name, measure in ON_CORPORA.items():
        if name in options.table:
            publish(name, measure(options.corpora), options.page)
    with TemporaryDirectory(prefix="paper-") as scratch:
        tasks = [Task(corpus, Path(scratch)) for (corpus,) in found]
        for name, experiment in ON_TASKS.items():
            if name in options.table:
                publish(name, experiment(*tasks), options.page)


if __name__ == "__main__":
    main()
