"""Feed damaged files to every reader. Anything but a result or a CosimError is a fault.

python tools/fuzz_readers.py [--runs N] [--seed N]
"""

import argparse
import gzip
import io
import random
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
import orjson
import pyarrow
import pyarrow.parquet

from cosimdb import readers
from cosimdb.errors import CosimError
from cosimdb.readers.bad_rows import BadRows
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.taxonomy import Taxonomy

SKOS = "http://www.w3.org/2004/02/skos/core#"
TEXTS = {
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
PIECES = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0 []{}:>|#=<-.019\\\xff\xc3"),
    *(b"null", b"true", b"[]", b"{}", b'""', b"1e999", b"NaN", b"\\ud800", b"\\u0000", b" > "),
    *(b"9" * 5000, b"[" * 2000, b'"children":', b"\xef\xbb\xbf", b"id", b"parent", b"path"),
]
VALUES = [None, True, 1.5, "", "a", "a > b", [], {}, [None], [[]], [{}], {"id": []}, [[1]]]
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
    workbook, xlsx, parquet = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    workbook.worksheets[0].append(["text", "code"])
    workbook.worksheets[0].append(["a", 1])
    workbook.save(xlsx)
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a"], "labels": [["b"]]}), parquet)
    files = {name: text.encode() for name, text in TEXTS.items()}
    packed = gzip.compress(files["a.csv"], mtime=0)
    return files | {"a.xlsx": xlsx.getvalue(), "a.parquet": parquet.getvalue(), "a.csv.gz": packed}


def damaged(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(data))
        end = start + rng.choice((0, 0, 1, 1, 3, 12, len(data)))
        piece = rng.choice((b"", rng.choice(PIECES), rng.choice(PIECES), data[start:end] * 2))
        data = data[:start] + piece + data[end:]
    return data


def retyped(value: object, rng: random.Random) -> object:
    """JSON that is still valid, with some values of the wrong type."""
    if rng.random() < 0.15:
        return rng.choice(VALUES)
    if isinstance(value, dict):
        return {key: retyped(item, rng) for key, item in value.items()}
    return [retyped(item, rng) for item in value] if isinstance(value, list) else value


def read_every_way(path: Path, layout: Layout) -> Iterator[Exception]:
    def documents(labelled: bool) -> list[object]:
        bad, resolver = BadRows(keep=True), Resolver(Taxonomy(), True)
        rows = readers.read_documents(path, layout, labelled=labelled, reject=bad)
        found: list[object] = [(d.id, d.text, resolver.resolve(d), dict(d.metadata)) for d in rows]
        bad.check()
        return found

    def categories(read: Any) -> list[object]:
        found = read(path, layout, reading := readers.Reading())
        return [*map(tuple, found), reading.lines(more=True)]

    for read in (
        lambda: documents(True),
        lambda: documents(False),
        lambda: categories(readers.read_hierarchy),
        lambda: categories(readers.read_names),
        lambda: readers.read_crosswalk(path, layout),
    ):
        try:
            stored = orjson.dumps(read()).replace(b"\\\\", b"")
            assert b"\\u0000" not in stored, "a NUL got through"
        except CosimError:
            pass
        except Exception as error:
            yield error


def fuzz(runs: int, seed: int, folder: Path) -> list[str]:
    """A report for each place in the code that failed."""
    rng, files, faults = random.Random(seed), seed_files(), {}
    for _ in range(runs):
        name, layout = rng.choice(sorted(files)), rng.choice(LAYOUTS)
        data = damaged(files[name], rng)
        if ".json" in name and rng.random() < 0.5:
            data = orjson.dumps(retyped(orjson.loads(files[name].splitlines()[0]), rng))
        (folder / name).write_bytes(data)
        for error in read_every_way(folder / name, layout):
            place = traceback.format_tb(error.__traceback__)[-1]
            faults.setdefault(place, f"{name} {data[:300]!r}\n{place}{error!r:.300}\n")
    return list(faults.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        reports = fuzz(options.runs, options.seed, Path(scratch))
    print(*reports, f"{len(reports)} faults in {options.runs} damaged files", sep="\n")
    sys.exit(bool(reports))
