"""The shapes in which other programs write documents and their labels."""

import json

import pytest

from cosimdb.errors import InputError
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.records import Document


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def task(text, *choices, **more):
    done = [{"id": 5, "result": [{"id": "r", "value": value}], **more} for value in choices]
    return {"id": 1, "data": {"text": text, "source": "web"}, "annotations": done}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'text,label\na,"[x, y]"\nb,[y]\n'),
        ("a.csv", "id,text,x,y\n1,a,1,1\n2,b,0,1\n"),
        ("a.csv", "text,x,y\na,TRUE,yes\nb,,x\n"),
        ("a.csv", 'annotator,text,choice\n1,a,"{""choices"": [""x"", ""y""]}"\n1,b,y\n'),
        ("a.csv", 'id,data,label\n1,a,"[""x"", ""y""]"\n2,b,y\n'),
        (
            "a.jsonl",
            lines(
                {"text": "a", "cats": {"x": 1.0, "y": True}},
                {"text": "b", "cats": {"x": 0, "y": 1}},
            ),
        ),
        (
            "a.jsonl",
            lines(
                {"text": "a", "label": ["x", "y"], "Comments": []}, {"text": "b", "label": ["y"]}
            ),
        ),
        (
            "a.json",
            json.dumps([task("a", {"choices": ["x", "y"]}), task("b", *[{"choices": ["y"]}] * 2)]),
        ),
    ],
)
def test_shapes_of_labels(read, saved, name, text):
    assert [row[1:] for row in read(saved(name, text))] == [("a", ("x", "y")), ("b", ("y",))]


def test_label_studio(read):
    assert read([task("a", {"taxonomy": [["A", "B"]]})]) == [("1", "a", (("A", "B"),))]
    assert read([task("a")], labelled=False) == [("1", "a", ())]
    disputed = task("a", {"choices": ["x"]}, {"choices": ["y"]})
    with pytest.raises(InputError, match="disagree"):
        read([disputed])
    disputed["annotations"][1]["ground_truth"] = True
    assert read([disputed]) == [("1", "a", ("y",))]
    with pytest.raises(InputError, match="no label"):
        read([task("a", {"choices": ["x"]}, was_cancelled=True)])


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ([[0, 3, "COLOUR"]], "span"),
        ([{"start_offset": 0, "end_offset": 3, "label": "COLOUR"}], "span"),
        ('[{"start": 0, "end": 3, "labels": ["COLOUR"]}]', "span"),
        ({"x": 0.7, "y": 0.3}, "0.7 stands where 0 or 1"),
        ([0, 1, 0], "only labels are 0 and 1"),
    ],
)
def test_what_is_no_label_is_refused_unless_no_label_is_needed(read, label, message):
    with pytest.raises(InputError, match=message):
        read([{"text": "a", "label": label}])
    assert read([{"text": "a", "label": label}], labelled=False)[0][1] == "a"


def test_known_labels_and_documents_are_never_doubted(read):
    rows = [{"text": "a", "label": label} for label in ("0", "1", "0;1", "Note:")]
    found = read_documents(rows, Layout(), labelled=True, known={row["label"] for row in rows})
    assert len(list(found)) == 4
    assert len(read([Document(None, "a", ("0",)), Document(None, "b", ("1",))])) == 2


def test_commas_and_spaces_inside_names_are_no_lists(read):
    labels = [
        "Food, Drink > Tea",
        "Food, Drink > Rum",
        "Food, Drink",
        "Kids",
        "Shoes",
        "Kids Shoes",
    ]
    assert len(read([{"text": "a", "categories": label} for label in labels])) == 6


def test_nested_fields_by_a_dotted_name(read):
    record = {"key": {"n": 7}, "fields": {"Title": "a", "tags": [{"name": "x"}, {"name": "y"}]}}
    options = {"text_columns": "fields.title", "label_columns": "fields.tags.name"}
    (document,) = read_documents([record], Layout(id_column="key.n", **options), labelled=True)
    assert (document[:3], document.fields) == (("7", "a", ("x", "y")), {})


def test_a_named_key_must_be_in_some_record(read):
    records = [{"title": "a", "label": "x"}, {"title": "b", "body": "c", "label": "x"}]
    assert [row[1] for row in read(records, text_columns=("title", "body"))] == ["a", "b\nc"]
    with pytest.raises(InputError, match="--text-column 'bdy' fits no columns"):
        read(records, text_columns=("title", "bdy"))


SHOPIFY = """Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Image Src
cap,Cap,<p>Warm &amp; <b>dry</b></p><ul><li>wool</li></ul>,Acme,,Hats,"red, wool",1.jpg
cap,,,,,,,2.jpg
"""
WOOCOMMERCE = r"""ID,Type,SKU,Name,Published,Description,Tax class,Categories,Tags
7,variable,c,Cap,1,<p>Warm</p>\nwool,,"Wear > Hats\, caps, Sale",red
8,variation,c-s,Cap - S,1,,parent,,
"""


def test_shops(read, saved):
    path = saved("a.csv", SHOPIFY)
    assert read(path) == read(path, labelled=False) == [("cap", "Cap\nWarm & dry\nwool", ("Hats",))]
    assert read(path, label_columns="tags")[0][2] == ("red", "wool")
    with pytest.raises(InputError, match="'Product Category', 'Type' could each be the label"):
        read(saved("b.csv", SHOPIFY.replace("Acme,", "Acme,Wear")))
    assert read(saved("c.csv", WOOCOMMERCE)) == [
        ("7", "Cap\nWarm\nwool", ("Wear > Hats, caps", "Sale"))
    ]


def test_markup_stays_in_a_column_that_is_not_html(read):
    assert read([{"text": "a <b> tag", "label": "x"}])[0][1] == "a <b> tag"


def test_annif(read, saved):
    both = ("http://x/1", "http://x/2")
    assert read(saved("a.tsv", "a\thttp://x/1 http://x/2\n")) == [(None, "a", both)]
    assert read(saved("a.csv", "text,subject_uris\na,<http://x/1> http://x/2\n"))[0][2] == both
    record = {"text": "a", "subjects": [{"uri": uri} for uri in both]}
    saved("folder/b.json", json.dumps(record | {"document_id": "7"}))
    folder = saved("folder/a.json", json.dumps(record, indent=1)).parent
    assert read(folder) == [("a.json", "a", both), ("7", "a", both)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Name,Brand,price,label\na,Acme,12.50,x\nb, ,,x\n"),
        (
            "a.jsonl",
            lines(
                {"Name": "a", "Brand": "Acme", "price": 12.5, "label": "x"},
                {"Name": "b", "label": "x"},
            ),
        ),
        (
            "a.jsonl",
            lines(
                {"text": "a", "label": "x", "metadata": {"Brand": "Acme", "price": 12.5}},
                {"text": "b", "label": "x"},
            ),
        ),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_field_columns(saved, name, text, labelled):
    layout, reading = Layout(field_columns=("brand", "price", "size")), Reading()
    first, second = read_documents(saved(name, text), layout, labelled=labelled, reading=reading)
    assert (first.text, first.fields, second.fields) == ("a", {"brand": "Acme", "price": 12.5}, {})
    assert (first.metadata["Brand"], reading.absent_fields) == ("Acme", ("size",))


def test_a_document_keeps_its_fields_whatever_columns_are_named():
    given = Document("7", "a", ("x",), {"k": 1}, "file", 3, {"size": "12", "price": 1.5})
    layout = Layout(id_column="sku", text_columns="title", label_columns="group")
    assert list(read_documents([given], layout, labelled=True)) == [given]
