import datetime
import gzip
import json
import subprocess
import sys

import pytest

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.records import Document

RECORDS = [{"id": "1", "text": "a", "labels": ["x"]}, {"id": "2", "text": "b", "labels": ["y"]}]
ROWS = [("1", "a", ("x",)), ("2", "b", ("y",))]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"total": 2, "data": RECORDS, "next": None}),
        json.dumps({"documents": RECORDS}, indent=1),
        "\n\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_shapes_of_json(read, saved, text, encoding):
    assert read(saved("a.json", text.encode(encoding))) == ROWS


def test_a_long_array_is_read_in_pieces_with_its_lines(saved):
    records = [{"text": "é" * 300, "label": n} for n in range(1000)]
    path = saved("a.json", json.dumps(records, indent=1))
    rows = list(read_documents(path, Layout(), labelled=True))
    assert [(r.labels, r.line) for r in rows] == [((str(n),), 2 + 4 * n) for n in range(1000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(RECORDS)[:-1], "cut short"),
        ('[\n{"text": "a",\n"label": x}]', "line 3: this is not valid JSON"),
        (json.dumps({"train": RECORDS, "test": RECORDS}), "second list"),
        ("[" * 100_000, "nested too deeply"),
    ],
)
def test_bad_json(read, saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved("a.json", text))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"id": 7, "text": "a", "labels": [1.10, 110.0, 3]}', ("7", "a", ("1.10", "110", "3"))),
        ('{"id": " 7", "text": "a", "labels": ["x ", ""]}', ("7", "a", ("x",))),
        ('{"id": "", "text": "a\\u0000b", "labels": ["x"]}', (None, "a b", ("x",))),
        ('{"id": "7", "text": "a", "labels": "xy"}', ("7", "a", ("xy",))),
        ('{"id": "7", "text": null, "labels": [["A", "B"]]}', ("7", "", (("A", "B"),))),
        ('{"text": "a", "label": "x", "price": NaN}', (None, "a", ("x",))),
        ('{"text": "a", "subjects": [{"uri": "u", "label": "U"}]}', (None, "a", ("u",))),
        ('{"id": 99999999999999999999999, "text": "a", "label": 0}', ("9" * 23, "a", ("0",))),
    ],
)
def test_values_in_json_lines(read, saved, line, expected):
    assert read(saved("a.jsonl", f"{line}\n{line}\n")) == [expected, expected]


def test_bad_json_lines_are_rejected_one_by_one(read, saved):
    bad = ["{", "5", '{"id": "3", "text": "\\ud83d", "labels": ["x"]}', '{"id": "4", "text": "a"}']
    lines = [json.dumps(RECORDS[0]), *bad, json.dumps(RECORDS[1])]
    errors = []
    assert read(saved("a.jsonl", "\n".join(lines)), reject=errors.append) == ROWS
    assert [error.line for error in errors] == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3, 07 9:2 4:0.5\n", [("libsvm: 9:2 4:0.5", ("3", "07"))]),
        ("2 9 5\n1,2 0:7 4:1\n3 0:8\n", [("libsvm: 0:7 4:1", ("1", "2")), ("libsvm: 0:8", ("3",))]),
        ("29 0:192 7:1\n33 0:262 8:2\n", [("libsvm: 7:1", ("29",)), ("libsvm: 8:2", ("33",))]),
        ("1 0:1 7:1\n2 8:2\n", [("libsvm: 0:1 7:1", ("1",)), ("libsvm: 8:2", ("2",))]),
        ("__label__a red __label__b kayak\n", [("red kayak", ("a", "b"))]),
    ],
    ids=["libsvm", "xmc keeps feature 0", "lshtc drops it", "a real feature 0", "fasttext"],
)
def test_tagged_lines(read, saved, text, expected):
    assert [row[1:] for row in read(saved("a.txt", text))] == expected


@pytest.mark.parametrize("pair", ["5:x", "5:-1", "5:1e999", "x:1", "5", "9" * 30 + ":1"])
def test_bad_features(read, saved, pair):
    with pytest.raises(InputError, match=f"line 2: '{pair}' is not a feature"):
        read(saved("a.txt", f"1 2:1\n1 2:1 {pair}\n"))


def test_an_xmc_file_that_is_cut_short(read, saved):
    with pytest.raises(InputError, match="promises 3 documents"):
        read(saved("a.txt", "3 9 5\n1 4:1\n"))


def test_plain_lines_keep_their_places(read, saved):
    texts = ["name, rank and number", "", "!!!", "red, small kayak"]
    assert [row[1] for row in read(saved("a.txt", "\n".join(texts)), labelled=False)] == texts


def test_a_folder(read, saved, tmp_path):
    for name in ("Men/Shoes/a.txt", "Toys/101", "Toys/.DS_Store", "z.txt"):
        saved(name, "text")
    saved("z.tsv", "<http://x/1>\tone\n")
    saved("Toys/photo.jpg", b"\xff\xd8")
    bad = []
    assert read(tmp_path, reject=bad.append) == [
        ("z.txt", "text", ("http://x/1",)),
        ("Men/Shoes/a.txt", "text", (("Men", "Shoes"),)),
        ("Toys/101", "text", ("Toys",)),
    ]
    assert [error.file for error in bad] == [str(tmp_path / "Toys/photo.jpg")]


def test_a_workbook(read, workbook):
    rows = [["Price list"], [], ["Code", "Name"], [111, "soy"], [], ["0110", "rye"]]
    path = workbook(Notes=[["made in 2020"]], Data=rows)
    assert read(path) == [(None, "soy", ("111",)), (None, "rye", ("0110",))]


def test_doubt_in_a_workbook(read, workbook):
    header = ["text", "label"]
    path = workbook(A=[header, ["a", "x"]], B=[header, ["b", datetime.date(2020, 1, 10)]])
    with pytest.raises(InputError, match=r"'A', 'B'\. Give --sheet"):
        read(path)
    with pytest.raises(InputError, match="line 2: the date"):
        read(path, sheet="b")


def test_tables_in_memory(read):
    import pandas
    import polars
    import pyarrow

    arrow = pyarrow.Table.from_pylist(RECORDS)
    indexed = arrow.to_pandas().set_index("id")
    documents = [Document(*row) for row in ROWS]
    for source in (arrow, indexed, polars.DataFrame(RECORDS), iter(RECORDS), documents):
        assert read(source) == ROWS
    gaps = pandas.DataFrame({"text": ["a", None], "code": [111, None]})
    assert read(gaps, labelled=False) == [(None, "a", ("111",)), (None, "", ())]
    for texts in (["a"], pandas.Series(["a"]), polars.Series(["a"]), pyarrow.array(["a"])):
        assert read(texts, labelled=False) == [(None, "a", ())]


def test_a_generator_may_reuse_one_dict(read):
    def rows(row):
        for record in RECORDS:
            row.update(record)
            yield row

    assert read(rows({})) == ROWS


def test_python_values_become_json():
    record = {"text": "a\0b", "when": datetime.date(2020, 1, 2), "n": float("nan"), "s": {1}}
    (document,) = read_documents([record], Layout(), labelled=False)
    assert (document.text, document.metadata) == (
        "a b",
        {"when": "2020-01-02", "n": None, "s": [1]},
    )
    with pytest.raises(InputError, match="not valid text"):
        list(read_documents(["\ud83d"], Layout(), labelled=False))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", gzip.compress(b"text,label\na,b\n")[:-6], "cut short"),
        ("a.xlsx", b"PK\x03\x04 no more", "as a workbook"),
        ("a.parquet", b"PAR1 no more", "damaged"),
        ("a.txt", b"%PDF-1.4", "a PDF"),
    ],
    ids=["gzip", "xlsx", "parquet", "pdf"],
)
def test_files_that_cannot_be_read(read, saved, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(saved(name, content))


def test_a_missing_file(read, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "a[1].csv")


def test_a_five_megabyte_field_with_newlines(read, saved):
    text = ("word " * 200 + "\n") * 5000
    expected = [(None, text, ("x",))]
    assert read(saved("a.csv", f'text,label\n"{text}",x\n')) == expected
    assert read(saved("a.json", json.dumps([{"text": text, "label": "x"}]))) == expected


@pytest.mark.parametrize(
    ("name", "start", "more"),
    [("a.jsonl", '{"text": "', "a"), ("a.csv", 'text,label\n"', "a\n"), ("a.json", '["', "a")],
)
def test_the_limit_on_a_record(read, saved, monkeypatch, name, start, more):
    monkeypatch.setattr(limits, "MAX_RECORD", 1000)
    with pytest.raises(InputError, match="longer than the limit"):
        read(saved(name, start + more * 300_000))


def test_the_limit_on_unpacking(read, saved, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_CHECKED_FROM", 1000)
    with pytest.raises(InputError, match="unpacks to over 500 times"):
        read(saved("a.jsonl.gz", gzip.compress((b" " * 9999 + b"\n") * 500)))


def test_no_heavy_library_is_imported_early():
    code = (
        "import sys, cosimdb.writers, cosimdb.readers.resolver, cosimdb.readers.documents.reader;"
        "import cosimdb.readers.taxonomies.reader, cosimdb.readers.taxonomies.crosswalks;"
        "print({'pyarrow', 'rich', 'numpy', 'python_calamine', 'pyoxigraph'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
