import json

import pytest

from cosimdb.errors import InputError
from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.crosswalks import read_crosswalk
from cosimdb.readers.taxonomies.reader import read_hierarchy, read_names
from cosimdb.records import Category

WITH_IDS = {"1": ("Men", ()), "12": ("Shoes", ("1",)), "13": ("Hats", ("1",))}
MEN = {"id": "1", "name": "Men"}
SHOES, HATS = {"id": "12", "name": "Shoes"}, {"id": 13, "name": "Hats"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,parent,name\n12,1,Shoes\n1,,Men\n13,1,Hats\n"),
        ("a.csv", "Name;Parent_ID;ID\nMen;0;1\nShoes;1.0;12\nHats;Men;13\n"),
        ("a.csv", "id,parent,name\n1,1,Men\n12,1,Shoes\n13,1,Hats\n"),
        ("a.csv", "section,hscode,description,parent\nI,1,Men,\nI,12,Shoes,1\nI,13,Hats,1\n"),
        ("a.csv", "Seq. No.,2017 Code,2017 Title\n1,1,Men\n2,12,Shoes\n3,13,Hats\n"),
        ("a.csv", "id,Tier 1,Tier 2\n1,Men,\n12,Men,Shoes\n13,Men,Hats\n"),
        ("a.csv", "id,path\n12,Men > Shoes\n13,Men > Hats\n1,Men\n"),
        ("a.csv", "Class Code,Class Title,Top Code,Top Title\n12,Shoes,1,Men\n13,Hats,1,Men\n"),
        ("a.tsv", "1\tMen\n12\tShoes\n13\tHats\n"),
        ("a.tsv", "Ids\t\tTiers\nUnique ID\tParent\tName\n1\t\tMen\n12\t1\tShoes\n13\t1\tHats\n"),
        ("a.txt", "# Version: 1\n12 - Men > Shoes\n1 - Men\n13 - Men > Hats\n"),
        ("a.txt", "1: Men\n12: Shoes\n13: Hats\n"),
        ("a.txt", "1. Men\n12. Shoes\n13. Hats\n"),
        ("a.txt", "1   : Men\n12  : Men > Shoes\n13  : Men > Hats\n"),
        ("a.csv", "Top,Sub,\n1,,Men\n,12,Shoes\n,13,Hats\n"),
        ("a.csv", "Top,Sub,Activity\n1,,Men\n1,12,Shoes\n1,13,Hats\n"),
        ("a.csv", "Level 1,Level 2,Name (en-US)\n1,,Men\n,12,Shoes\n,13,Hats\n"),
        (
            "a.csv",
            "L0 URI,L0 preferred term,L1 URI,L1 preferred term\n1,Men,12,Shoes\n1,Men,13,Hats\n",
        ),
        ("a.csv", "Segment,Segment Name,Class,Class Name\n1,Men,12,Shoes\n1,Men,13,Hats\n"),
        ("a.csv", "id,name,rank\n1,Men,1\n12,Shoes,1\n13,Hats,\n"),
        ("a.csv", "CODE,DE,EN\n1,Herren,Men\n12,Schuhe,Shoes\n13,Hüte,Hats\n"),
        ("a.csv", "Shop Code,Tier,Shop Category\n1,Tier 1,Men\n12,Tier 2,Shoes\n13,Tier 2,Hats\n"),
        ("a.txt", "1 Men\n12 Shoes\n13 Hats\n"),
        ("a.json", json.dumps({"categories": [MEN | {"children": [SHOES, HATS]}]})),
        ("a.json", json.dumps([MEN | {"subCategories": [SHOES]}, HATS | {"path": [MEN, HATS]}])),
        ("a.json", json.dumps([MEN, SHOES | {"parentId": 1}, HATS | {"parentId": "1"}])),
        ("a.json", json.dumps({"1": {"name": "Men", "children": [SHOES, HATS]}})),
    ],
)
def test_taxonomies_with_ids(tree, saved, name, text):
    assert tree(saved(name, text)) == WITH_IDS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Men > Shoes\nWomen > Shoes\n"),
        ("a.csv", "Men > Shoes\nWomen > Shoes\n"),
        ("a.txt", "Men\n  - Shoes\nWomen\n\tShoes\n"),
        ("a.csv", "Level 1,Level 2\nMen,Shoes\nWomen,Shoes\n"),
        ("a.csv", "category,subcategory\nMen,\n,Shoes\nWomen\n,Shoes\n"),
        ("a.json", '{"Men": {"Shoes": {}}, "Women": ["Shoes"]}'),
        ("a.json", '{"Men": ["Shoes"], "Women": ["Shoes"]}'),
        ("a.json", '["Men > Shoes", "Women > Shoes"]'),
        ("a.jsonl", '{"name":"Men","children":["Shoes"]}\n{"name":"Women","children":["Shoes"]}'),
    ],
)
def test_one_name_under_two_parents_is_two_categories(tree, saved, name, text):
    assert tree(saved(name, text)) == {
        "Men": ("Men", ()),
        "Women": ("Women", ()),
        "Men > Shoes": ("Shoes", ("Men",)),
        "Women > Shoes": ("Shoes", ("Women",)),
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "1\t3\n2\t3\n"),
        ("a.tsv", "# the hierarchy\n1\t3\n2\t3\n"),
        ("a.txt", "1 3\n2 3\n"),
        ("a.csv", "child,parent\n3,1\n3,2\n"),
        ("a.csv", "id,parent,name\n3,1,Shoes\n3,2,Shoes\n"),
        ("a.csv", "source,target\n1,3\n2,3\n"),
        ("a.csv", "id,parentCategoryCode\n3,1\n3,2\n"),
        ("a.csv", "id,parents\n3,1;2\n"),
        ("a.json", "[[1, 3], [2, 3]]"),
        ("a.json", '{"1": [3], "2": [3]}'),
    ],
)
def test_one_id_under_two_parents_is_one_category(saved, name, text):
    categories = read_hierarchy(saved(name, text), Layout())
    assert {c.id: c.parents for c in categories if c.parents is not None} == {"3": ("1", "2")}


@pytest.mark.parametrize("first", ["category", "area code", "title"])
def test_a_first_edge_is_not_taken_for_a_header(tree, saved, first):
    assert tree(saved("a.tsv", f"{first}\tboats\nboats\tkayaks\n"))["boats"] == (None, (first,))


def test_commas_and_path_signs_in_ids(tree, saved):
    tea = "Food, Drink > Tea"
    assert tree(saved("a.csv", f"{tea}\nFood, Drink > Rum\n"))[tea] == ("Tea", ("Food, Drink",))
    assert tree(saved("a.tsv", f"Food, Drink\t{tea}\n")) == {tea: (None, ("Food, Drink",))}


def test_unquoted_commas_in_names(tree, saved):
    rows = "01110,Oats, rye and barley\n01120,Rice\n01130,Leeks, beets, and peas\n"
    names = ["Oats, rye and barley", "Rice", "Leeks, beets, and peas"]
    for header in ("", "code,name\n", "trade_code.string(),trade_text.string()\n"):
        assert [name for name, _ in tree(saved("a.csv", header + rows)).values()] == names


@pytest.mark.parametrize(
    "names", [["rope maker", "rope tester"], ["Arts - Crafts", "Toys - Games"]]
)
def test_plain_names_are_no_paths_edges_or_ids(tree, saved, names):
    assert tree(saved("a.txt", "\n".join(names))) == {name: (name, ()) for name in names}


def test_synonyms_on_several_lines(saved):
    path = saved("a.csv", 'conceptUri,code,preferredLabel,altLabels\nu:1,7,a,"b; c\r\nd"\n')
    assert read_hierarchy(path, Layout()) == [Category("u:1", "a", None, ("b; c", "d"))]


def test_lshtc(tree, saved):
    edges = tree(saved("cat_hier.txt", "1 2 3\n1 2 4\n"))
    assert edges == {"1": (None, ()), "2": (None, ("1",)), "3": (None, ("2",)), "4": (None, ("2",))}
    described = read_names(saved("classDescr.txt", "3 0:0 7:2\n4 0:0 8:1\n"), Layout())
    assert described[0] == Category("3", description="libsvm: 7:2")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "Men:\n  Shoes\nWomen:\n  Hats\n", "ends in a colon"),
        ("a.csv", 'id,name\n"{""a"": 1}",Men\n', "a list or JSON"),
        ("a.csv", 'id,name\n"1\n2",Men\n', "line break"),
        (
            "a.csv",
            "01,Oats,rye and wheat\n02,Rice\n03,Leeks,beets,and peas\n",
            "--taxonomy-columns",
        ),
        ("a.csv", "Top,Sub,Name\n1,,a\n,1,b\n2,,c\n", "'1' stands in two places"),
        ("a.csv", "id,parent,name\n1,,a\n,1,b\n", "line 3: the category has no id"),
        ("a.txt", " > ".join("a" * 101), "100 levels"),
        ("a.json", '{"name": "a", "children": [' * 120 + "]}" * 120, "100 levels"),
        ("a.rdf", '<!DOCTYPE r [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><r/>', "entities"),
        ("a.csv", "```csv\nid,name\n1,a\n```\n", "Markdown"),
        ("a.json", '{"Men:": ["Shoes"]}', "ends in a colon"),
        ("a.ttl", "<a> <b> .", "line 1: this is not valid Turtle"),
    ],
)
def test_doubt_is_a_message(tree, saved, name, text, message):
    with pytest.raises(InputError, match=message):
        tree(saved(name, text))


@pytest.mark.parametrize("roles", ["id,parent,name", "name=Text,id=nr,parent=Oben"])
def test_roles_by_option(tree, saved, roles):
    path = saved("a.csv", "Nr,Oben,Text\n1,,Men\n12,1,Shoes\n13,1,Hats\n")
    assert tree(path, taxonomy_columns=roles) == WITH_IDS


def test_a_workbook_with_numbers_and_ranges(tree, workbook):
    rows = [["NAICS   Code", "NAICS Title"], [], ["31-33", "Making"], [321, "Wood "]]
    assert tree(workbook(A=rows)) == {"31-33": ("Making", ()), "321": ("Wood", ("31-33",))}


def test_names_leave_parents_alone(saved):
    path = saved("a.csv", "id,parent,name,synonyms,notes\n1,2,Kayaks,canoes; skiffs,Small.\n")
    assert read_names(path, Layout()) == [
        Category("1", "Kayaks", None, ("canoes", "skiffs"), "Small.")
    ]


def test_annif_vocabularies(saved):
    assert read_names(saved("a.tsv", "<u:1>\tboats\t7\n"), Layout()) == [Category("u:1", "boats")]
    path = saved("a.csv", "uri,label_fi,label_en\nu:1,veneet,boats\n")
    assert read_names(path, Layout()) == [Category("u:1", "boats", None, ("veneet",))]
    assert read_names(path, Layout(language="fi")) == [Category("u:1", "veneet")]


def test_sources_in_memory():
    import pandas

    whole = [Category("a", "A", (), ("x",), " note ")]
    assert read_hierarchy(whole, Layout()) == whole
    assert read_names({"id": "Ids", 7: "B"}, Layout()) == [
        Category("id", "Ids"),
        Category("7", "B"),
    ]
    frame = pandas.DataFrame({"id": [1, 2], "parent": [None, 1]})
    assert read_hierarchy(frame, Layout()) == [Category("1", None, ()), Category("2", None, ("1",))]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "02\t\n01\t11\n01\t12\n"),
        ("a.txt", "02\n01\t11\n01\t12\n"),
        ("a.csv", "New code;Old code\n11|12;01\n;02\n"),
        ("a.csv", "2012 Code,2012 Title,2017 Code,2017 Title\n01,a,11,b\n01,a,12,c\n02,d,,\n"),
        ("a.csv", "03code,03title,07code,07title\n01,a,11,b\n01,a,12,c\n02,d,,\n"),
        ("a.json", '{"01": [11, 12], "02": null}'),
        ("a.jsonl", '{"old": "01", "new": ["11", "12"]}\n{"old": "02", "new": null}'),
    ],
)
def test_crosswalks(saved, name, text):
    assert read_crosswalk(saved(name, text), Layout()) == {"01": ("11", "12"), "02": ()}


@pytest.mark.parametrize(
    "text", ["01 11\n02 12\n", "old\n01\n", "old,new\n,11\n", "01\n02\n", "old,new\n01,-\n"]
)
def test_a_misread_crosswalk_retires_nothing(saved, text):
    with pytest.raises(InputError, match=r"old|new id"):
        read_crosswalk(saved("a.csv", text), Layout())
