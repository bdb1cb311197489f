"""Feed damaged files to every reader. Anything but a result or a CosimError is a fault.

python -m tools.fuzz_readers [--runs N] [--seed N]
"""

import argparse
import gzip
import io
import logging
import random
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import openpyxl
import orjson
import pyarrow
import pyarrow.parquet

from cosimdb.errors import CosimError
from cosimdb.readers.bad_rows import BadRows
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.resolver import Resolver
from cosimdb.readers.taxonomies.crosswalks import read_crosswalk
from cosimdb.readers.taxonomies.reader import read_hierarchy, read_names
from cosimdb.records import Category
from cosimdb.taxonomy import Taxonomy

SKOS = "http://www.w3.org/2004/02/skos/core#"
SEED_TEXTS = {
    "a.csv": 'Title\n\nid,text,labels,price\n1,"a, ""b""\nc",x|y,2\n2,é,A > B,\n',
    "b.csv": "name;Tier 1;Tier 2\nkayak;Sport;Boats\nball;Sport;\n",
    "c.csv": "id,parent,name,synonyms\n1,,A,x|y\n2,1,B,\n3,B,C,z\n",
    "d.csv": "code,title\n11,A\n111,B\n31-33,C\n311,D\n1.1,E\n",
    "e.csv": "Class Code,Class Title,Family Code,Family Title\n11,a,1,b\n12,c,1,b\n",
    "f.csv": "old,new\n1,2|3\n4,\n",
    "g.csv": "Top,Sub,\nA,,a\n,01,b\n,02,c\nB,,d\n",
    "h.csv": 'Handle,Title,Body (HTML),Vendor,Type\na,A,"<p>b &amp; c</p>",v,x\na,,,,\n',
    "i.csv": "text,x,y\na,1,0\nb,0,1\n",
    "j.csv": 'text,label\na,"[x, y]"\nb,"{""choices"": [""x""]}"\n',
    "k.csv": "Nr,Oben,Wort\n1000,,a\n1100,1000,b\n1110,1100,c\n",
    "l.csv": "code,name\n1000,a\n1100,b, c\n1110,d\n05-XX,e\n",
    "f.json": '[{"data": {"text": "a"}, "annotations": [{"result": [{"choices": [1]}]}]}]',
    "a.tsv": 'a "b\t<http://x/1> <http://x/2>\n"c\t<http://x/1>\n',
    "b.tsv": "a\tb\nb\tc\n",
    "a.jsonl": '{"id":"1","text":"a","labels":["x"]}\n{"id":2,"text":"b","labels":[["x",1.10]]}\n',
    "b.jsonl": '{"id":"a","name":null,"parents":["b"],"synonyms":[],"description":"c"}\n',
    "a.json": '{"n": 1, "data": [{"text": "a", "subjects": [{"uri": "u"}], "metadata": {"k": 1}}]}',
    "b.json": '[{"id":1,"name":"A","path":[{"id":0}],"children":[{"name":"B","children":["C"]}]}]',
    "c.json": '{"A": {"B": ["C", "D"]}, "E": null}',
    "d.json": '[["a", "b"], ["b", "c"]]',
    "e.json": '[{"id": "a", "parent": null, "name": "A"}, {"id": "b", "parent": "a"}]',
    "a.txt": "2 9 3\n1,2 0:1 4:0.5\n2 qid:3 5:1e-3 # c\n",
    "b.txt": "29 0:192 7:1\n33 0:262 8:2\n",
    "c.txt": "__label__a b c\nd __label__e\n",
    "d.txt": "# v1\n1 - A\n2 - A > B\n",
    "e.txt": "A\n  B\n    C\n  D\n",
    "f.txt": "1 2 3\n1 2 4\n",
    "a.ttl": f'@prefix s: <{SKOS}> .\n<a> a s:Concept; s:prefLabel "A"@en; s:broader <b> .\n',
}
INSERTIONS = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0 []{}:>|#=<-.019\\\xff\xc3"),
    *(b"null", b"true", b"[]", b"{}", b'""', b"1e999", b"NaN", b"\\ud800", b"\\u0000", b" > "),
    *(b"9" * 5000, b"[" * 2000, b'"children":', b"\xef\xbb\xbf", b"id", b"parent", b"path"),
]
WRONG_VALUES = [None, True, 1.5, "", "a", "a > b", [], {}, [None], [[]], [{}], {"id": []}, [[1]]]
LAYOUTS = [
    *[Layout()] * 6,
    Layout(column_names="label,text", taxonomy_columns="id,name"),
    Layout(label_separator=",", path_separator="/", language="de", label_marker="b"),
    Layout(field_columns=("price", "metadata.k"), text_columns="data.text", code_scheme="padded"),
    Layout(field_columns="labels", taxonomy_columns="level,level,name", code_scheme="prefix"),
    Layout(encoding="utf-16"),
    Layout(input_format="libsvm", taxonomy_format="lines"),
    Layout(input_format="csv", taxonomy_format="json"),
]


def seed_files() -> dict[str, bytes]:
    """Return a small sound file of each format, by name."""
    files = {name: text.encode() for name, text in SEED_TEXTS.items()}
    files["a.csv.gz"] = gzip.compress(files["a.csv"], mtime=0)

    workbook = openpyxl.Workbook()
    workbook.worksheets[0].append(["text", "code"])
    workbook.worksheets[0].append(["a", 1])
    xlsx = io.BytesIO()
    workbook.save(xlsx)
    files["a.xlsx"] = xlsx.getvalue()

    parquet = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a"], "labels": [["b"]]}), parquet)
    files["a.parquet"] = parquet.getvalue()
    return files


def damage(data: bytes, rng: random.Random) -> bytes:
    """Return the bytes with a few stretches deleted, replaced or doubled."""
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(data))
        end = start + rng.choice((0, 0, 1, 1, 3, 12, len(data)))
        choices = (b"", rng.choice(INSERTIONS), rng.choice(INSERTIONS), data[start:end] * 2)
        data = data[:start] + rng.choice(choices) + data[end:]
    return data


def change_types(value: object, rng: random.Random) -> object:
    """Return a JSON value with some of its parts replaced by values of the wrong type."""
    if rng.random() < 0.15:
        return rng.choice(WRONG_VALUES)
    if isinstance(value, dict):
        return {key: change_types(item, rng) for key, item in value.items()}
    if isinstance(value, list):
        return [change_types(item, rng) for item in value]
    return value


def find_faults(path: Path, layout: Layout) -> Iterator[Exception]:
    """Give the file to every reader, and yield each error that is not a CosimError."""

    def documents(labelled: bool) -> list[object]:
        bad_rows = BadRows(keep=True)
        resolver = Resolver(Taxonomy(), add_categories=True)
        return [
            (document.id, document.text, resolver.resolve(document), dict(document.metadata))
            for document in read_documents(path, layout, labelled=labelled, reject=bad_rows)
        ]

    def categories(read: Callable[[Path, Layout, Reading], list[Category]]) -> list[object]:
        reading = Reading()
        found = read(path, layout, reading)
        return [*map(tuple, found), reading.lines(more=True)]

    for read in (
        lambda: documents(labelled=True),
        lambda: documents(labelled=False),
        lambda: categories(read_hierarchy),
        lambda: categories(read_names),
        lambda: read_crosswalk(path, layout),
    ):
        try:
            stored = orjson.dumps(read()).replace(b"\\\\", b"")
            assert b"\\u0000" not in stored, "a NUL got through"
        except CosimError:
            pass
        except Exception as error:
            yield error


def fuzz(runs: int, seed: int, folder: Path) -> list[str]:
    """Return a report for each place in the code that failed."""
    rng = random.Random(seed)
    files = seed_files()
    reports: dict[str, str] = {}
    for _ in range(runs):
        name = rng.choice(sorted(files))
        layout = rng.choice(LAYOUTS)
        data = damage(files[name], rng)
        if ".json" in name and rng.random() < 0.5:
            first_record = orjson.loads(files[name].splitlines()[0])
            data = orjson.dumps(change_types(first_record, rng))
        (folder / name).write_bytes(data)
        for error in find_faults(folder / name, layout):
            place = traceback.format_tb(error.__traceback__)[-1]
            reports.setdefault(place, f"{name} {data[:300]!r}\n{place}{error!r:.300}\n")
    return list(reports.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # most layouts do not fit most files, and the readers say so
    with tempfile.TemporaryDirectory() as scratch:
        reports = fuzz(options.runs, options.seed, Path(scratch))
    print(*reports, f"{len(reports)} faults in {options.runs} damaged files", sep="\n")
    sys.exit(bool(reports))
