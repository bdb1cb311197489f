"""Files as their publishers made them, if COSIMDB_SAMPLES names a folder that holds them."""

import os
from pathlib import Path

import pytest

from cosimdb.readers import Layout, read_hierarchy
from cosimdb.taxonomy import Taxonomy

SAMPLES = Path(os.environ.get("COSIMDB_SAMPLES", ""))
pytestmark = pytest.mark.skipif(not SAMPLES.name, reason="COSIMDB_SAMPLES is not set")


@pytest.mark.parametrize(
    ("name", "categories", "edges"),
    [
        ("google-taxonomy-with-ids.txt", 199, 197),
        ("iab-content-taxonomy-3.1.tsv", 198, 184),
        ("naics-2017-codes.xlsx", 2196, 2176),
        ("harmonized-system.csv", 200, 199),
        ("onet-unspsc-reference.txt", 279, 272),
        ("stw-skos.ttl", 123, 111),
        ("bestbuy-categories.json", 738, 823),
    ],
)
def test_taxonomies(name, categories, edges):
    taxonomy = Taxonomy(read_hierarchy(SAMPLES / name, Layout()))
    assert (len(taxonomy), sum(len(c.parents) for c in taxonomy)) == (categories, edges)


@pytest.mark.parametrize(
    ("name", "options", "count", "label"),
    [
        ("naics-2017-index.xlsx", {}, 20082, "111110"),
        ("onet-tools-used.txt", {"label_columns": "Commodity Code"}, 199, "44101809"),
        ("makupalat-annif.tsv", {}, 29, "http://urn.fi/URN:NBN:fi:au:ykl:78"),
        (
            "baidu-exams.csv",
            {"label_marker": "[知识点：]", "label_separator": ","},
            49,
            "等高线地形图、地形剖面图",
        ),
    ],
)
def test_documents(read, name, options, count, label):
    documents = read(SAMPLES / name, **options)
    assert (len(documents), documents[0][2]) == (count, (label,))
