import gzip
import io

import pytest

from cosimdb.errors import InputError
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout

CLEAN = 'id,text,label\n01,"Café crème, très bon",Food\n02,Größe M für Männer,0110\n'
ROWS = [("01", "Café crème, très bon", ("Food",)), ("02", "Größe M für Männer", ("0110",))]
SEMICOLONS = "id;text;label\n01;Café crème, très bon;Food\n02;Größe M für Männer;0110\n"
AS_SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Products,,\nExported:,today\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "stray spaces": CLEAN.replace("01,", " 01 ,").replace(",Food", ", Food\xa0"),
    "spaced": 'id, text, label\n01, "Café crème, très bon", Food\n02, Größe M für Männer, 0110',
    "header case": CLEAN.replace("id,text,label", "ID,Text, LABEL"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN.replace("02,", "\ufeffid,text,label\n02,"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", AS_SAVED)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_file_as_saved_equals_the_clean_one(read, saved, form, name):
    assert read(saved(name, AS_SAVED[form])) == ROWS


@pytest.mark.parametrize("form", ["clean", "utf-16", "gzip"])
def test_stdin(read, saved, monkeypatch, form):
    data = saved("a", AS_SAVED[form]).read_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read("-") == ROWS


@pytest.mark.parametrize("text", ["€5", "μC/OS", "pitcher×s", "�"])
def test_short_utf8_is_never_taken_for_another_encoding(read, saved, text):
    assert read(saved("a.csv", f"text,label\n{text},a\n"))[0][1] == text


def test_windows_1252_with_a_pair_of_bytes_that_is_utf_8_too(read, saved):
    path = saved("a.csv", "text,label\nNESCAFÉ® Gold,a\ncafé crème,b\n".encode("cp1252"))
    assert [text for _, text, _ in read(path)] == ["NESCAFÉ® Gold", "café crème"]


def test_rows_and_faults_keep_their_order_and_lines_across_blocks(saved):
    rows = [
        f'"a\n{n}",x' if n % 7 == 0 and 9000 < n < 15_000 else f"b {n},x" for n in range(30_000)
    ]
    rows[20_000], rows[20_002], rows[20_004] = "c,", '"d"e,x', "f"
    text, found = "text,label\r\n" + "\r\n".join(rows), []
    for row in read_documents(saved("a.csv", text), Layout(), labelled=True, reject=found.append):
        found.append(row)
    lines = [row.line for row in found]
    assert (len(lines), lines[-1], lines) == (30_000, text.count("\n") + 1, sorted(set(lines)))
    assert [n for n, row in enumerate(found) if isinstance(row, InputError)] == [
        20_000,
        20_002,
        20_004,
    ]


def test_other_encodings_need_the_option(read, saved):
    path = saved("a.csv", "text,label\nКрасное платье из шёлка,одежда\n".encode("cp1251"))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding="cp1251") == [(None, "Красное платье из шёлка", ("одежда",))]


def test_one_bad_byte_spoils_only_its_row(read, saved):
    bad = []
    path = saved("a.csv", CLEAN.encode() + b"03,caf\xe9,x\n")
    with pytest.raises(InputError, match="or utf-8, to find the rows"):
        read(path)
    assert read(path, reject=bad.append, encoding="utf-8") == ROWS
    assert [(error.line, "--encoding" in error.cause) for error in bad] == [(4, True)]


def test_lines_are_counted_past_quoted_newlines(saved):
    path = saved("a.csv", 'text,label\n"a\n\nb",x\nc,y\n')
    rows = read_documents(path, Layout(), labelled=True)
    assert [(row.text, row.line) for row in rows] == [("a\n\nb", 2), ("c", 5)]


def test_stray_quotes_in_a_tsv_join_no_rows(read, saved):
    texts = ['"open', 'a 5" nail"', '"Dummy" Hanson', 'closed"']
    path = saved("a.tsv", "label\ttext\n" + "".join(f"x\t{text}\n" for text in texts))
    assert [text for _, text, _ in read(path)] == texts


def test_a_tsv_may_quote_newlines_and_tabs(read, saved):
    path = saved("a.tsv", 'label\ttext\nx\t"a\nb ""c"""\ny\t"d\te"\n')
    assert [text for _, text, _ in read(path)] == ['a\nb "c"', "d\te"]


def test_an_open_quote_in_a_csv_costs_one_row(read, saved):
    bad = []
    rows = read(saved("a.csv", 'text,label\n"a,x\nb,y\n"c",z\n'), reject=bad.append)
    assert [text for _, text, _ in rows] == ["b", "c"]
    assert [error.line for error in bad] == [2]


@pytest.mark.parametrize("row", ["a,b,c", "a"])
def test_a_wrong_number_of_fields_is_a_bad_row(read, saved, row):
    with pytest.raises(InputError, match=r"a\.csv, line 3: the row has \d fields"):
        read(saved("a.csv", f"text,label\nx,y\n{row}\n"))


def test_one_column_keeps_commas_and_empty_texts(read, saved):
    rows = read(saved("a.csv", 'text\nred, small\n""\n"a\nb"\n'), labelled=False)
    assert [text for _, text, _ in rows] == ["red, small", "", "a\nb"]


def test_no_first_row_is_lost_as_a_header(read, saved):
    with pytest.raises(InputError, match="--column-names text"):
        read(saved("a.csv", "red kayak\nblue dress\n"), labelled=False)
    path = saved("b.csv", "boats,red kayak\nclothes,blue dress\n")
    with pytest.raises(InputError, match="--column-names"):
        read(path)
    assert len(read(path, column_names="label,text")) == 2


def test_annif_tsv(read, saved):
    path = saved("a.tsv", "one\t<http://x/1> <http://x/2>\ntwo\t<urn:a>\n")
    assert read(path) == [(None, "one", ("http://x/1", "http://x/2")), (None, "two", ("urn:a",))]
