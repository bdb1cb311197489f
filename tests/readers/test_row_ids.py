import pytest

from cosimdb.readers.bad_rows import RowError, UnknownLabelError
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Document, text_id
from cosimdb.taxonomy import Taxonomy


@pytest.fixture
def bad_ids(read):
    def ids(source, **options):
        errors = []
        read(source, reject=errors.append, **options)
        return [error.id for error in errors]

    return ids


@pytest.mark.parametrize(
    ("row", "id"),
    [("7,oar,", "7"), (",oar,", None), ("7,oar, red,boats", "7"), ("7,oa", None)],
    ids=["no label", "empty id", "a cell too many", "cut short"],
)
def test_a_row_of_a_table(bad_ids, saved, row, id):
    assert bad_ids(saved("a.csv", f"id,text,label\n1,tent,tents\n{row}")) == [id]


def test_a_row_with_no_id_column_is_known_by_its_text_and_fields(bad_ids, saved):
    path = saved("a.csv", "text,brand,label\ntent,a,tents\noar,b,\n")
    assert bad_ids(path, field_columns="brand") == [text_id("oar", {"brand": "b"})]


@pytest.mark.parametrize("others", [[], [{"sku": 1, "text": "tent", "label": "tents"}]])
@pytest.mark.parametrize("rest", [{"text": "oar"}, {"label": "boats"}])
def test_a_record_that_lacks_a_column_whatever_the_others_hold(bad_ids, others, rest):
    assert bad_ids([{"sku": 7, **rest}, *others]) == ["7"]


@pytest.mark.parametrize(
    ("options", "id"),
    [({"id_column": "ref"}, "r"), ({"id_column": "none"}, None), ({"field_columns": "sku"}, None)],
)
def test_options_decide_which_key_is_the_id(bad_ids, options, id):
    assert bad_ids([{"sku": 7, "ref": "r", "text": "oar"}], **options) == [id]


def test_the_files_of_a_folder(bad_ids, saved, tmp_path):
    saved("a.json", '{"id": "own", "text": "oar"}')
    saved("b.json", '{"text": "oar"}')
    saved("c.json", '{"id": "cut", "te')
    saved("d.txt", "oar")
    assert bad_ids(tmp_path) == ["own", "b.json", None, "d.txt"]


def test_a_nested_id_is_not_taken_for_no_id(bad_ids, saved, tmp_path):
    saved("a.json", '{"meta": {"id": "own"}, "text": "oar", "price": 1}')
    assert bad_ids(tmp_path, id_column="meta.id") == [None]


def test_a_fasttext_line_is_known_by_its_text_only_if_its_label_is_marked(bad_ids, saved):
    path = saved("a.txt", "__label__tents tent\n__label__NULL oar\n_label__boats oar\n")
    assert bad_ids(path) == [text_id("oar"), None]


def test_a_bad_row_that_is_raised(read):
    with pytest.raises(RowError) as raised:
        read([{"id": 7, "text": "oar"}])
    assert raised.value.id == "7"


@pytest.mark.parametrize(("given", "id"), [("7", "7"), (None, text_id("oar", {"brand": "b"}))])
def test_a_document_with_an_unknown_label(given, id):
    document = Document(given, "oar", ("boats",), fields={"brand": "b"})
    with pytest.raises(UnknownLabelError) as raised:
        Resolver(Taxonomy(), add_categories=False).resolve(document)
    assert raised.value.id == id
