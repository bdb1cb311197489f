"""Workbooks, Parquet and frames, whose cells have types."""

import datetime
import re
from decimal import Decimal
from zipfile import ZipFile

import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

from cosimdb.errors import InputError


@pytest.mark.parametrize("top", [1, 3])
@pytest.mark.parametrize("left", [1, 2])
def test_a_merged_cell_counts_for_all_its_rows(read, tree, tmp_path, top, left):
    def save(rows):
        book = openpyxl.Workbook()
        for down, row in enumerate([["Our list"], *rows], top):
            for across, value in enumerate(row, left):
                book.active.cell(down, across, value)
        book.active.merge_cells(None, top, left, top, left + 2)
        book.active.merge_cells(None, top + 2, left + 1, top + 3, left + 1)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    found = read(save([["text", "label"], ["a", "x"], ["b"], ["c", "y"]]))
    assert [labels for _, _, labels in found] == [("x",), ("x",), ("y",)]
    found = tree(save([["id", "parent"], ["a", "x"], ["b"], ["c"]]))
    assert [parents for _, parents in found.values()] == [("x",), ("x",), ()]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#N/A", "the error #N/A"),
        ("=A2", "formula with no saved value"),
        (datetime.time(1, 10), "date or time"),
        (datetime.timedelta(hours=30), "date or time"),
    ],
)
def test_a_cell_with_no_usable_value_spoils_only_a_column_that_is_used(
    read, tree, workbook, cell, message
):
    assert read(workbook(A=[["text", "label", "price"], ["a", "x", cell]])) == [(None, "a", ("x",))]
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read(workbook(A=[["text", "category", "subcategory"], ["a", "x", cell]]))
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        tree(workbook(A=[["id", "parent"], ["a", cell]]))


def test_a_formula_with_a_saved_value_is_that_value(read, workbook, tmp_path):
    source = ZipFile(workbook(A=[["title", "body", "label"], ["a", "=1", "=2"]]))
    with ZipFile(tmp_path / "saved.xlsx", "w") as book:
        for name in source.namelist():
            xml = re.sub(r"<f>2</f><v.*?</c>", "<f>2</f><v>7</v></c>", source.read(name).decode())
            book.writestr(name, xml.replace('<c r="B2"', '<c r="B2" t="str"'))
    assert read(tmp_path / "saved.xlsx") == [(None, "a", ("7",))]


def test_ods(read, tmp_path):
    def save(span):
        cell = (
            '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>'
        )
        rows = "".join(
            f"<table:table-row>{cell.format('', a)}{cell.format(span, b)}</table:table-row>"
            for a, b in (("text", "label"), ("a", "x"))
        )
        with ZipFile(tmp_path / "a.ods", "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest/>")
            book.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
        return tmp_path / "a.ods"

    assert read(save("")) == [(None, "a", ("x",))]
    with pytest.raises(InputError, match="Save it as xlsx"):
        read(save(' table:number-rows-spanned="2"'))


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return path


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (1_700_000_000_123_456_789, pyarrow.timestamp("ns")),
        (253_402_300_799_999, pyarrow.timestamp("ms", "Asia/Tokyo")),
        (3_000_000, pyarrow.date32()),
        (1001, pyarrow.time64("ns")),
        ({"at": [2**62]}, pyarrow.struct({"at": pyarrow.list_(pyarrow.timestamp("us"))})),
    ],
)
def test_times_that_python_cannot_hold(read, tmp_path, value, kind):
    path = parquet(tmp_path / "a.parquet", text=["a"], label=["x"], at=pyarrow.array([value], kind))
    assert read(path) == [(None, "a", ("x",))]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1.1, 20], pyarrow.float32()),
        ([[1.1], [20]], pyarrow.list_(pyarrow.float32())),
        ([Decimal("1.1"), Decimal(20)], pyarrow.decimal128(9, 3)),
        ([{"1.1": 1, "20": 0}, {"20": 1}], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
    ],
)
def test_numbers_are_labels_as_they_were_typed(read, tmp_path, values, kind):
    path = parquet(tmp_path / "a.parquet", text=["a", "b"], label=pyarrow.array(values, kind))
    assert [labels for _, _, labels in read(path)] == [("1.1",), ("20",)]


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]"])
def test_float32_in_pandas(read, kind):
    frame = pandas.DataFrame({"text": ["a"], "label": [1.1]}).astype({"label": kind})
    assert read(frame) == [(None, "a", ("1.1",))]


def test_a_folder_of_parts(read, saved, tmp_path):
    parquet(tmp_path / "label=0110/part-0.parquet", text=["a"])
    parquet(tmp_path / "label=x%2Fy/part-0.snappy.parquet", text=["b"])
    saved("_SUCCESS", "")
    assert read(tmp_path) == [(None, "a", ("0110",)), (None, "b", ("x/y",))]
    parquet(tmp_path / "label=z/part-0.parquet", title=["c"])
    with pytest.raises(InputError, match="columns differ"):
        read(tmp_path)


def test_a_missing_text_is_an_empty_one(read):
    texts = ["a", None]
    sources = [texts, ["a", float("nan")], ["a", pandas.NA], pyarrow.chunked_array([texts])]
    sources += [pandas.Series(texts, dtype=kind) for kind in (None, object, "category")]
    sources += [polars.Series(texts), polars.DataFrame({"text": texts})]
    for source in (*sources, pandas.DataFrame({"text": texts})):
        assert read(source, labelled=False) == [(None, "a", ()), (None, "", ())]
