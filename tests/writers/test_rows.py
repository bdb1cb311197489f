import csv
import datetime
import io
import json
import os
from decimal import Decimal

import pytest

from cosimdb.errors import CosimError
from cosimdb.writers.export import write_export
from cosimdb.writers.rows import write_rows

COLUMNS = ["list", "day", "price", "none", "huge", "n"]
ROW = [["a", "b"], datetime.date(2020, 1, 2), Decimal("1.10"), None, 2**70, -5]


def test_sql_values_in_every_text_format(capsys):
    write_rows(COLUMNS, [ROW], None, None)
    values = [["a", "b"], "2020-01-02", 1.1, None, str(2**70), -5]
    assert json.loads(capsys.readouterr().out) == dict(zip(COLUMNS, values, strict=True))
    write_rows(COLUMNS, [ROW], "csv", None)
    assert capsys.readouterr().out.splitlines()[1] == f"a | b,2020-01-02,1.10,,{2**70},-5"
    write_rows(COLUMNS, [ROW], "table", None)
    assert capsys.readouterr().out.split()[-4:] == ["2020-01-02", "1.10", str(2**70), "-5"]


def test_two_columns_of_one_name_both_survive(capsys):
    write_rows(["id", "id"], [[1, 2]], "jsonl", None)
    assert json.loads(capsys.readouterr().out) == {"id": 1, "id 2": 2}


def test_a_spreadsheet_sees_utf8_and_runs_no_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1+1", "@SUM(1)", "\t=1", " =1", ["=a", "b"]]
    write_rows(["=x"], [[cell] for cell in formulas], None, tmp_path / "a.csv")
    text = (tmp_path / "a.csv").read_bytes().decode()
    assert text.count("\ufeff") == 1
    assert [row[0][0] for row in csv.reader(io.StringIO(text[1:]))] == ["'"] * 8


def test_markup_and_escapes_stay_text_in_a_table(capsys):
    write_rows(["[b]"], [["[red]a[/red] :smile: \x1b[2J\x9b\u202e"]], "table", None)
    out = capsys.readouterr().out
    assert "[b]" in out
    assert r"[red]a[/red] :smile: \x1b[2J\x9b\u202e" in out


def test_a_failed_run_leaves_the_old_file(tmp_path):
    def failing():
        yield [1]
        raise CosimError("stop")

    (tmp_path / "a.csv").write_text("\ufeffa\nold", "utf-8")
    with pytest.raises(CosimError, match="stop"):
        write_rows(["a"], failing(), None, tmp_path / "a.csv")
    assert [path.read_text("utf-8-sig") for path in tmp_path.iterdir()] == ["a\nold"]


def test_a_named_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_rows(["a"], [[1]], None, tmp_path / "pipe")
    assert os.read(reader, 99) == b'{"a":1}\n'
    os.close(reader)


@pytest.mark.parametrize(
    ("format", "name", "message"),
    [("xml", "a", "Choose from"), (None, "a.xlsx", r"\.csv"), (None, "no/a.csv", "cannot be")],
)
def test_outputs_that_cannot_be_written(tmp_path, format, name, message):
    with pytest.raises(CosimError, match=message):
        write_rows(["a"], [], format, tmp_path / name)


def test_an_export_needs_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CosimError, match="cannot be made"):
        write_export({}, [], {}, tmp_path / "file")
