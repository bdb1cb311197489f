"""Awkward ids, names and texts come back as typed, through every format."""

import csv
import json
import runpy
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.reader import read_hierarchy
from cosimdb.records import HISTORY_COLUMN, Category, Document, Wording
from cosimdb.writers.export import write_export
from cosimdb.writers.rows import Records, write_records

AWKWARD = ["Home & Garden", "Food, Beverages", "O'Brien", "A/B", "0110", "110", "1.10", "1.1", "NA"]
AWKWARD += ["<script>", "'; DROP", "[red]", "=1+1", "'=1", "-5", '"', "a|b", '["a"]', "<u:1>", "红"]
PIECES = [*AWKWARD, *" \t\n\r,;|\"'\\#é😀\u2028", "text", "label", "id"]
texts = st.lists(st.sampled_from(PIECES), max_size=4).map("".join) | st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8
)
codes = texts.map(str.strip).filter(bool)
labels = st.lists(codes, min_size=1, max_size=3).map(tuple)
rows = st.lists(st.tuples(codes, texts, labels), min_size=1, max_size=6)
CASE = [(code, f"text {code}", (code,)) for code in AWKWARD]


def write(columns, rows, path):
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    write_records(Records(records, pyarrow.Table.from_pylist(records).schema), None, path)


def read_back(path, known=()):
    return [row[:3] for row in read_documents(path, Layout(), labelled=True, known=known)]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.parquet"])
@given(rows=rows)
@example(rows=CASE)
def test_what_is_written_is_read_back(tmp_path, name, rows):
    write(["id", "text", "labels"], rows, tmp_path / name)
    assert read_back(tmp_path / name, {label for row in rows for label in row[2]}) == rows


@given(rows=rows, indent=st.sampled_from([None, 1]))
def test_json_arrays(tmp_path, rows, indent):
    records = [dict(zip(("id", "text", "labels"), row, strict=True)) for row in rows]
    (tmp_path / "a.json").write_text(json.dumps(records, indent=indent))
    assert read_back(tmp_path / "a.json") == rows


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.txt"])
def test_labels_from_other_programs(tmp_path, name):
    names = AWKWARD[:12]
    path, table = tmp_path / name, [("text", "label"), *(("words", label) for label in names)]
    if name == "a.xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(path)
    elif name == "a.txt":
        names = [label for label in names if " " not in label]
        path.write_text("".join(f"__label__{label} words\n" for label in names))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, "excel" if name == "a.csv" else "excel-tab").writerows(table)
    assert [labels for _, _, labels in read_back(path)] == [(label,) for label in names]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@given(names=st.dictionaries(codes.filter(lambda c: ":" not in c), codes, min_size=1, max_size=5))
@example(names={code: code for code in AWKWARD if code != "<u:1>"})  # a URI sheds its brackets
def test_taxonomy_tables(tmp_path, name, names):
    table = [(c, n, p) for (c, n), p in zip(names.items(), [None, *names], strict=False)]
    write(["id", "name", "parent"], table, tmp_path / name)
    expected = [Category(c, n, (p,) if p else ()) for c, n, p in table]
    assert read_hierarchy(tmp_path / name, Layout(taxonomy_columns="id,name,parent")) == expected


values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**62) | st.floats(-1e300, 1e300) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
documents = st.builds(Document, codes, texts, labels, st.dictionaries(texts, values, max_size=3))
some_codes = st.none() | st.lists(codes, max_size=2).map(tuple)
wordings = st.builds(
    Wording, st.sampled_from(["und", "en-gb"]), st.none() | texts, labels, st.none() | texts
)
categories = st.builds(
    Category,
    codes,
    st.none() | texts,
    some_codes,
    some_codes,
    st.none() | texts,
    st.sampled_from([None, True]),
    wordings=st.lists(wordings, max_size=2).map(tuple),
)


@given(st.lists(documents, max_size=4), st.lists(categories, max_size=4, unique_by=lambda c: c.id))
def test_an_export_reads_back_equal(tmp_path, documents, categories):
    write_export({"documents": [(one, "{}") for one in documents]}, categories, {}, tmp_path)
    found = read_documents(tmp_path / "documents.jsonl", Layout(), labelled=True)
    expected = [row._replace(metadata={**row.metadata, HISTORY_COLUMN: {}}) for row in documents]
    assert [row[:4] for row in found] == [row[:4] for row in expected]
    assert read_hierarchy(tmp_path / "taxonomy.jsonl", Layout()) == categories
    assert read_hierarchy(tmp_path, Layout()) == categories


def test_damaged_files_give_only_clear_errors(tmp_path):
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "fuzz_readers.py"))
    assert tool["fuzz"](300, 1, tmp_path) == []
