"""Time each reader on a large made-up file, each in a process of its own.

python -m tools.format_speed [--megabytes 100] [FORMAT...]
"""

import argparse
import gzip
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

Row = tuple[int, str, int]
XMLNS = "http://schemas.openxmlformats.org"


def rows(megabytes: int) -> Iterator[Row]:
    """Product titles of about 200 bytes, so that every format holds the same documents."""
    rng = random.Random(0)
    words = [
        "".join(rng.choices("abcdefghijklmnopqrsté", k=rng.randint(3, 9))) for _ in range(9999)
    ]
    texts = [" ".join(rng.choices(words, k=26)) for _ in range(20_011)]
    for number in range(megabytes * 5000):
        yield number, f"{texts[number % len(texts)]} {number}", number % 5000


def as_json(row: Row) -> str:
    record = {"id": str(row[0]), "text": row[1], "labels": [str(row[2])]}
    return json.dumps(record, ensure_ascii=False)


def as_features(row: Row) -> str:
    return f"{row[2]} " + " ".join(f"{(row[0] + 97 * i) % 90_000 + 1}:2" for i in range(25))


def as_concept(row: Row) -> str:
    return f'<c{row[0]}> a s:Concept; s:prefLabel "{row[1]}"@en; s:broader <p{row[2]}> .'


LINES: dict[str, tuple[str, Callable[[Row], str], str]] = {
    "jsonl": ("", as_json, ""),
    "jsonl.gz": ("", as_json, ""),
    "json": ("[", lambda row: f"{',' if row[0] else ''}{as_json(row)}", "]"),
    "csv": ("id,text,label\n", lambda row: '{},"{}",{}'.format(*row), ""),
    "tsv": ("id\ttext\tlabel\n", lambda row: "{}\t{}\t{}".format(*row), ""),
    "fasttext": ("", lambda row: f"__label__{row[2]} {row[1]}", ""),
    "libsvm": ("", as_features, ""),
    "taxonomy.csv": ("id,name,parent\n", lambda row: "c{},{},p{}".format(*row), ""),
    "taxonomy.ttl": ("@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n", as_concept, ""),
}


def write_lines(path: Path, kind: str, megabytes: int) -> None:
    start, line, end = LINES[kind]
    with gzip.open(path, "wb", 1) if kind.endswith(".gz") else path.open("wb") as file:
        file.write(start.encode())
        file.writelines(f"{line(row)}\n".encode() for row in rows(megabytes))
        file.write(end.encode())


def write_parquet(path: Path, kind: str, megabytes: int) -> None:
    import pyarrow.parquet

    columns = list(map(list, zip(*rows(megabytes), strict=True)))
    table = pyarrow.table(columns, names=["id", "text", "label"])
    pyarrow.parquet.write_table(table, path, compression="none")


def write_workbook(path: Path, kind: str, megabytes: int) -> None:
    """An empty workbook whose sheet is then written by hand, because openpyxl takes minutes."""
    import openpyxl

    empty, sheet = path.with_name("empty.xlsx"), "xl/worksheets/sheet1.xml"
    openpyxl.Workbook().save(empty)
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w", 8, compresslevel=1) as book:
        for name in set(source.namelist()) - {sheet}:
            book.writestr(name, source.read(name))
        with book.open(sheet, "w") as file:
            file.write(f'<worksheet xmlns="{XMLNS}/spreadsheetml/2006/main"><sheetData>'.encode())
            for row in [("id", "text", "label"), *rows(megabytes)]:
                file.write(f"<row>{''.join(map(cell.format, row))}</row>".encode())
            file.write(b"</sheetData></worksheet>")


def measure(path: Path) -> None:
    from cosimdb.readers.documents.reader import read_documents
    from cosimdb.readers.layout import Layout
    from cosimdb.readers.taxonomies.reader import read_hierarchy

    start = time.process_time()
    if "taxonomy" in path.name:
        count = len(read_hierarchy(path, Layout()))
    else:
        count = sum(1 for _ in read_documents(path, Layout(), labelled=True))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    kind, size = path.name.removeprefix("file."), path.stat().st_size / 1e6
    print(f"| {kind} | {size:.0f} | {count:,} | {seconds:.1f} | {peak:.0f} |")


WRITERS = dict.fromkeys(LINES, write_lines) | {"parquet": write_parquet, "xlsx": write_workbook}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(WRITERS), help=", ".join(WRITERS))
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        WRITERS[options.formats[0]](options.write, options.formats[0], options.megabytes)
    elif options.read:
        measure(options.read)
    else:
        print("| format | file, MB | rows | CPU seconds | peak memory, MB |")
        print("|---|--:|--:|--:|--:|", flush=True)
        for kind in options.formats:
            # This process stays small, since a child's peak memory starts from its parent's.
            with tempfile.TemporaryDirectory() as folder:
                for step in ("--write", "--read"):
                    command = [
                        kind,
                        f"--megabytes={options.megabytes}",
                        step,
                        f"{folder}/file.{kind}",
                    ]
                    subprocess.run([sys.executable, __file__, *command], check=True)


if __name__ == "__main__":
    main()
