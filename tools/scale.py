"""Time and peak memory of each command on generated corpora: python -m tools.scale FOLDER..."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.corpora import Corpus, find_corpora
from tools.costs import command, size_on_disk
from tools.generate import NIGHT
from tools.markdown import publish, table


def column(corpus: Corpus, store: Path) -> Iterator[tuple[str, object]]:
    export = "ingest", store, *corpus.train, *corpus.options
    yield "ingest", command(*export)
    yield "full build", (full := command("retrain", store))
    yield "one generation on disk", f"{size_on_disk(store / 'current') / 1e6:,.0f} MB"
    yield "`ingest --sync` of the same file", command(*export, "--sync")
    yield "`classify --text`", command("classify", store, "--text", "a few words")
    yield "ingest of a night", command("ingest", store, corpus.test.with_name(NIGHT))
    yield "retrain after it", (night := command("retrain", store))
    yield "faster than a full build", f"{full.seconds / night.seconds:.1f}×"
    yield "`status`", command("status", store)
    yield "`audit`", command("audit", store, "--top", 100)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m tools.scale", description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="folders made by tools.generate")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options, columns = parser.parse_args(arguments), {}
    for (corpus,) in map(find_corpora, options.corpora):
        with TemporaryDirectory(prefix="scale-") as folder:
            figures = columns[corpus.name] = {}
            for step, figure in column(corpus, Path(folder)):
                figures[step] = figure
                print(f"{corpus.name}, {step}: {figure}", file=sys.stderr)
    rows = ([step, *(it[step] for it in columns.values())] for step in figures)
    publish("scale", table(["", *columns], rows), options.page)


if __name__ == "__main__":
    main()
