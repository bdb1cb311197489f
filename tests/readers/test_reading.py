from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.reader import read_hierarchy


def test_documents_are_shown(saved):
    path, reading = saved("a.csv", "Shop\nsku;name;code;price\n1;a\x1b;x;5\n"), Reading()
    list(read_documents(path, Layout(), labelled=True, reading=reading))
    assert reading.lines() == [
        f"Read {path} as csv, utf-8, parted by ';', header on line 2.",
        "  Columns. id: 'sku'; text: 'name'; label: 'code'; metadata: 'price'.",
        "  Line 3: id '1'; text 'a\\x1b'; labels 'x'",
    ]


def test_a_taxonomy_is_shown(saved):
    path, reading = saved("a.csv", "code,name,owner\n1,Men,x\n12,Shoes,x\n13,,x\n"), Reading()
    read_hierarchy(path, Layout(), reading)
    assert reading.lines()[1:] == [
        "  Columns. id: 'code'; name: 'name'; ignored: 'owner'.",
        "  Categories: 3. Without a name: 1, such as '13'.",
        "  Parents come from the codes, read as by --code-scheme prefix. Edges: 2. Levels: 2. "
        "Roots: 1 ('Men').",
        "  'Men > Shoes' has the id '12'",
        "  'Men > 13' has the id '13'",
    ]


def test_a_flat_list_says_so_and_a_dry_run_shows_more():
    reading = Reading()
    read_hierarchy([{"id": n, "name": f"Item {n}"} for n in range(1, 99)], Layout(), reading)
    assert "The list is flat: no scheme of codes" in "".join(reading.lines())
    assert len(reading.lines(more=True)) > len(reading.lines()) + 5


def test_labels_that_are_dropped_are_not_shown():
    reading = Reading()
    list(
        read_documents(
            [{"text": "oar", "label": "canoe"}], Layout(), labelled=False, reading=reading
        )
    )
    reading.ignore_labels()
    said = "\n".join(reading.lines())
    assert "ignored: 'label'" in said and "canoe" not in said
