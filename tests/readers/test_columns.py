import pytest

from cosimdb.errors import CosimError, InputError
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("SKU,Product Name,Description,Category\n7,a,b,c", ("7", "a\nb", ("c",))),
        ("text,category_id,category_name\na,7,Boats", (None, "a", ("7",))),
        ("NAICS17,INDEX ITEM DESCRIPTION\n111,soy", (None, "soy", ("111",))),
        ("Example,Commodity Code,Commodity Title\na,7,leak", (None, "a", ("7",))),
        ("text,Level 2,Level 1,Level 3\na,B,A,", (None, "a", (("A", "B"),))),
        ("title,category,subcategory\na,A,B", (None, "a", (("A", "B"),))),
        ("text,labels,category\na,x | y,z", (None, "a", ("x", "y"))),
        ("text,labels\na,\"['x', 'y']\"", (None, "a", ("x", "y"))),
        ("text,label\na,x | y", (None, "a", ("x | y",))),
        ("document_id,text,subject_uris\n1,a,<u:1> <u:2>", ("1", "a", ("u:1", "u:2"))),
    ],
)
def test_usual_columns(read, saved, table, expected):
    assert read(saved("a.csv", table)) == [expected]


def test_options_name_columns_and_the_rest_is_metadata(saved):
    path = saved("a.csv", "Nr,Titel,Notiz,Gruppe,Preis\n1,a,b,A/B;C,5\n")
    layout = Layout(
        id_column="nr",
        text_columns=("notiz", "titel"),
        label_columns=("gruppe",),
        label_separator=";",
        path_separator="/",
    )
    (document,) = read_documents(path, layout, labelled=True)
    assert document[:4] == ("1", "b\na", (("A", "B"), ("C",)), {"Preis": "5"})


def test_labels_at_the_end_of_the_text(read, saved):
    path = saved("a.csv", 'url,item\nu,"question\n[topics]\nx,y"\n')
    assert read(path, label_marker="[topics]", label_separator=",") == [
        (None, "question", ("x", "y"))
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("text,Job Code,Tool Code\na,1,2", "'Job Code', 'Tool Code' could each.*--label-column"),
        ("foo,bar,label\na,b,c", "'foo', 'bar', 'label'. Give --text-column"),
        ("price,label\n1.50,c", "holds no words"),
        ("id,text\n1,a", "--label-column"),
        ("text,label\na,x\nb,y\nc,x;y", "--label-separator ';'"),
        ('text,tags\na,"x,y"\nb,"y,z"', "--label-separator ','"),
        ("text,l1,l2\na,,B", "line 2: level 1 is empty"),
        ("text,label\na, ", "line 2: the row has no label"),
    ],
)
def test_doubt_is_a_message(read, saved, table, message):
    with pytest.raises(InputError, match=message):
        read(saved("a.csv", table))


def test_a_label_column_is_needed_only_for_labelled_documents(read, saved):
    path = saved("a.csv", "id,text\n1,a\n")
    assert read(path, labelled=False, label_columns="code") == [("1", "a", ())]
    with pytest.raises(InputError, match="--label-column 'code' fits no columns"):
        read(path, label_columns="code")


def test_an_unknown_format_is_refused():
    with pytest.raises(CosimError, match="Choose from: csv"):
        Layout(input_format="docx")
