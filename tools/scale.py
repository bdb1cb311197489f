"""Time and peak memory of each command on generated corpora: python -m tools.scale FOLDER..."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.markdown import publish, table


def measure(*arguments: object) -> str:
    started = time.perf_counter()
    command = [sys.executable, "-m", "cosimdb", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB"


def column(corpus: Path, store: Path) -> dict[str, str]:
    taxonomy = "--hierarchy", corpus / "hierarchy.tsv", "--names", corpus / "names.tsv"
    figures = {
        "ingest": measure("ingest", store, corpus / "train.jsonl.gz", *taxonomy),
        "retrain": measure("retrain", store),
        "classify --text": measure("classify", store, "--text", "a few words"),
        "ingest of a night": measure("ingest", store, corpus / "night.jsonl.gz"),
        "retrain after it": measure("retrain", store),
        "status": measure("status", store),
        "audit": measure("audit", store, "--top", 100),
    }
    size = sum(file.stat().st_size for file in (store / "current").iterdir())
    return figures | {"one generation on disk": f"{size / 1e9:.1f} GB"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="folders made by tools.generate")
    parser.add_argument("--page", type=Path, help="a page of the docs to put the table in")
    options, columns = parser.parse_args(), {}
    for corpus in options.corpora:
        with TemporaryDirectory() as folder:
            columns[corpus.name] = column(corpus, Path(folder))
    steps = next(iter(columns.values()))
    rows = ([step, *(figures[step] for figures in columns.values())] for step in steps)
    publish("scale", table(["", *columns], rows), options.page)


if __name__ == "__main__":
    main()
