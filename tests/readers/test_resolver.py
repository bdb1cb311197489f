import json
from itertools import permutations

import pytest

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import BadRows
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Category, Document, Retired
from cosimdb.taxonomy import Taxonomy

SHOP = Taxonomy(
    [
        Category("m", "Men"),
        Category("w", "Women"),
        Category("1", "Shoes", ("m",)),
        Category("2", "Shoes", ("w",)),
        Category("0110", "Café chairs", ("m", "w")),
        Category("x", "m"),
    ]
)


def labelled(*labels):
    return Document("d", "text", labels, file="a.csv", line=7)


@pytest.mark.parametrize(
    ("label", "category"),
    [
        ("m", "m"),
        ("Women", "w"),
        ("Cafe\u0301  chairs", "0110"),
        ("Women > Shoes", "2"),
        (("Men", "Shoes"), "1"),
        ("w > Café chairs", "0110"),
    ],
)
@pytest.mark.parametrize("add", [False, True])
def test_ids_then_names_then_paths(label, category, add):
    resolver = Resolver(SHOP, add)
    assert resolver.resolve(labelled(label, category)) == (category,)
    assert resolver.added == []


def test_an_ambiguous_name_lists_its_candidates():
    with pytest.raises(InputError, match=r"line 7: .*'1' \(Men > Shoes\), '2' \(Women > Shoes\)"):
        Resolver(SHOP, False).resolve(labelled("Shoes"))


def test_a_bad_row_adds_no_category():
    resolver = Resolver(SHOP, True)
    with pytest.raises(InputError):
        resolver.resolve(labelled("new", "Shoes"))
    assert resolver.added == []


@pytest.mark.parametrize(
    ("label", "hint"),
    [("110", "Is it '0110'"), ("1.0", "Is it '1'"), ("1;2", "--label-separator ';'"), ("?", "")],
)
def test_unknown_labels(label, hint):
    with pytest.raises(InputError, match=f"a.csv, line 7: .*{hint}.*--add-categories"):
        Resolver(SHOP, False).resolve(labelled(label))


def test_paths_extend_the_taxonomy():
    resolver = Resolver(SHOP, True)
    assert resolver.resolve(labelled("Men > Shoes > Boots", "a>b")) == (
        "Men > Shoes > Boots",
        "a>b",
    )
    assert resolver.added == [Category("Men > Shoes > Boots", "Boots", ("1",)), Category("a>b")]


def test_the_order_of_rows_does_not_matter():
    made = set()
    for labels in permutations(["Men", "Men > Shoes", ("Women", "Shoes"), "Shoes"]):
        resolver = Resolver(Taxonomy(), True)
        for label in labels:
            resolver.resolve(labelled(label))
        made.add(frozenset(resolver.added))
    (categories,) = made
    assert {c.id for c in categories} == {"Men", "Women", "Shoes", "Men > Shoes", "Women > Shoes"}


def ingest(path, bad):
    resolver, good = Resolver(SHOP, False), []
    for document in read_documents(path, Layout(), labelled=True, reject=bad):
        try:
            good.append(resolver.resolve(document))
        except InputError as error:
            bad(error)
    bad.check()
    return good


def test_unknown_labels_make_one_summary(saved):
    path = saved("a.csv", "text,label\n" + "".join(f"a,u{n}\n" for n in range(1200)))
    with pytest.raises(InputError, match=r"line 2: the label 'u0'.*1,200 with unknown.*--rejects"):
        ingest(path, BadRows())


def test_rejects_are_set_aside_and_can_be_read_again(saved, tmp_path):
    rejects = tmp_path / "rejects.jsonl"
    bad = BadRows(keep=True)
    assert ingest(saved("a.csv", b"id,text,label\n1,a,m\n2,b,u\n3,c,\n4,d\n"), bad) == [("m",)]
    rejects.write_bytes(b"".join(bad.lines()))
    rows = [json.loads(line) for line in rejects.read_text().splitlines()]
    assert (bad.count, [row["rejected"]["line"] for row in rows]) == (3, [3, 4, 5])
    assert (rows[1]["text"], rows[2]["row"]) == ("c", ["4", "d"])
    rejects.write_text(rejects.read_text().replace('["u"]', '["w"]'))
    again = BadRows(keep=True)
    assert (ingest(rejects, again), again.count) == ([("w",)], 2)


@pytest.mark.parametrize("label", ["9", "Clogs", "Men > Clogs", ("Men", "Clogs", "Wooden")])
@pytest.mark.parametrize("add_categories", [False, True])
def test_a_retired_category_is_refused_however_it_is_named(label, add_categories):
    resolver = Resolver(SHOP, add_categories, [Retired("9", "Clogs", ("m",), ("1",))])
    with pytest.raises(InputError, match=r"'9' is retired. Its place was taken by '1'"):
        resolver.resolve(labelled(label))


def test_a_retired_name_is_free_under_another_parent():
    resolver = Resolver(SHOP, True, [Retired("9", "Clogs", ("m",))])
    assert resolver.resolve(labelled("Women > Clogs")) == ("Women > Clogs",)
