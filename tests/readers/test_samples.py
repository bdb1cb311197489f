"""Files as their publishers made them, if a folder that holds them is at hand."""

import os
from pathlib import Path

import pytest

from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.crosswalks import read_crosswalk
from cosimdb.readers.taxonomies.reader import read_hierarchy
from cosimdb.taxonomy import Taxonomy

BESIDE = Path(__file__).parents[3] / "shared" / "samples"
SAMPLES = Path(os.environ.get("COSIMDB_SAMPLES", BESIDE))
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="COSIMDB_SAMPLES names no folder")
COLUMNS = {"merchant-codes.csv": "id=mcc,name=edited_description"}
SHOPIFY, STW = "gid://shopify/TaxonomyCategory/", "http://zbw.eu/stw/"


@pytest.mark.parametrize(
    ("name", "counts", "example", "parent"),
    [
        ("google-taxonomy-with-ids.txt", (199, 197, 199), "3237", "1"),
        ("iab-content-taxonomy-3.1.tsv", (198, 184, 198), "151", "150"),
        ("iab-content-1.0.tsv", (392, 366, 392), "IAB8-18", "IAB8"),
        ("naics-2017-codes.xlsx", (2196, 2176, 2196), "321", "31-33"),
        ("harmonized-system.csv", (200, 199, 199), "010121", "0101"),
        ("onet-unspsc-reference.txt", (279, 272, 279), "10110000", "10000000"),
        ("stw-skos.ttl", (123, 111, 20), f"{STW}descriptor/10001-6", f"{STW}thsys/70897"),
        ("bestbuy-categories.json", (738, 823, 738), "abcat0100000", None),
        ("soc-2018-structure.xlsx", (1447, 1424, 1447), "15-1251", "15-1250"),
        ("nace-2.1.csv", (1047, 1025, 1047), "05", "B"),
        ("merchant-codes.csv", (981, 0, 981), "3001", None),
        ("shopify-categories.txt", (12, 11, 12), f"{SHOPIFY}ap-2-1", f"{SHOPIFY}ap-2"),
        ("uk-sic-condensed.csv", (731, 0, 731), "01110", None),
    ],
)
def test_taxonomies(name, counts, example, parent):
    taxonomy = Taxonomy(read_hierarchy(SAMPLES / name, Layout(taxonomy_columns=COLUMNS.get(name))))
    edges, named = sum(len(c.parents) for c in taxonomy), sum(bool(c.name) for c in taxonomy)
    assert (len(taxonomy), edges, named) == counts
    assert next(iter(taxonomy.parents(example)), None) == parent


@pytest.mark.parametrize(
    ("name", "options", "counts", "label"),
    [
        ("naics-2017-index.xlsx", {}, (20057, 25), "111110"),
        ("onet-tools-used.txt", {"label_columns": "Commodity Code"}, (199, 0), "44101809"),
        ("makupalat-annif.tsv", {}, (29, 0), "http://urn.fi/URN:NBN:fi:au:ykl:78"),
        ("shopify-products.csv", {}, (20, 0), "Bracelet"),
        (
            "baidu-exams.csv",
            {"label_marker": "[知识点：]", "label_separator": ","},
            (49, 0),
            "等高线地形图、地形剖面图",
        ),
    ],
)
def test_documents(read, name, options, counts, label):
    bad = []
    documents = read(SAMPLES / name, reject=bad.append, **options)
    assert ((len(documents), len(bad)), documents[0][2]) == (counts, (label,))


def test_a_crosswalk():
    crosswalk = read_crosswalk(SAMPLES / "sic-crosswalk.csv", Layout())
    assert (len(crosswalk), crosswalk["111"]) == (199, ("1110",))
