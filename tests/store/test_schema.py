import re
from pathlib import Path

import duckdb
import pytest

import cosimdb
from cosimdb.store import schema
from tests import shop
from tests.shop import row

EXAMPLE = Path(__file__).parents[2] / "docs/example"
PAGE = (Path(__file__).parents[2] / "docs/sql.md").read_text("utf-8")
LABELS = (Path(__file__).parents[2] / "docs/labels.md").read_text("utf-8")
UPDATES = (Path(__file__).parents[2] / "docs/updates.md").read_text("utf-8")
OBJECTS = """
    SELECT table_name AS name, comment FROM duckdb_tables() WHERE NOT internal
    UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT table_name || '.' || column_name, comment
    FROM duckdb_columns() WHERE NOT internal
"""
DEFINITIONS = """
    SELECT sql AS definition FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT macro_definition FROM duckdb_functions() WHERE NOT internal
"""
KNOWN_TO_DUCKDB_1 = """
    abs arg_max avg bool_or count count_star greatest hash least len list list_contains
    list_reverse_sort list_value ln lower max md5 md5_number_lower min nfc_normalize regexp_matches
    regexp_replace row_number sign sqrt sum unnest
"""
"""Functions that DuckDB 1.1 to 1.5 were seen to run in a view that 2.0 had stored. Try a new one
in those clients before adding it: 1.x has `if`, and still cannot read the one that 2.0 stores."""


def blocks(language, page):
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture(scope="module")
def lived_in(tmp_path_factory):
    """It has something for every query to find, and its file was rewritten after a deletion."""
    store = cosimdb.open(tmp_path_factory.mktemp("lived") / "store", threads=1)
    store.ingest(EXAMPLE / "products.csv", hierarchy=EXAMPLE / "taxonomy.csv")
    store.retrain(settings={"cluster_documents": 20, "drift": 0})
    texts = {"boots": ["gas burner", "wood stove"], "stoves": ["snow boots", "walking shoes"]}
    misfiled = [row(text, text, id, shop="north") for id in texts for text in texts[id]]
    store.ingest([*misfiled, row("twin", "Insulated snow boots", "tents")])
    store.delete("101")
    store.retrain()
    return store


def test_every_table_view_and_column_has_a_comment(store, lived_in):
    for objects in (store.sql(OBJECTS), lived_in.sql(OBJECTS)):
        assert {"documents", "word_scores.cp"} < {entry["name"] for entry in objects}
        assert [entry["name"] for entry in objects if not entry["comment"]] == []


def test_views_and_macros_call_only_what_duckdb_1_can_read(lived_in):
    called = set()
    for definition in shop.column(lived_in, DEFINITIONS):
        is_view = definition.startswith("CREATE VIEW")
        query = definition.partition(" AS ")[2] if is_view else f"SELECT {definition}"
        (tree,) = shop.column(lived_in, "SELECT json_serialize_sql(?::VARCHAR)", query)
        assert tree.startswith('{"error":false')
        called.update(re.findall(r'"function_name":"(\w+)"', tree))
    own = shop.column(lived_in, "SELECT function_name FROM duckdb_functions() WHERE NOT internal")
    assert called - set(own) == set(KNOWN_TO_DUCKDB_1.split())


def test_the_database_has_the_storage_version_of_duckdb_1(lived_in):
    header = (lived_in.path / "current/cosimdb.duckdb").read_bytes()[:20]
    assert header[8:] == b"DUCK" + (64).to_bytes(8, "little")


def test_the_manual_names_every_table_and_view(store):
    names = [name for name in shop.column(store, OBJECTS) if "." not in name]
    assert [name for name in names if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize(
    "query", blocks("sql", PAGE + LABELS + UPDATES), ids=lambda query: query.split("\n")[0]
)
def test_each_query_of_the_manual_finds_rows_in_a_plain_client(lived_in, query):
    with duckdb.connect(lived_in.path / "current/cosimdb.duckdb", read_only=True) as client:
        assert client.sql(query).fetchall()


def test_the_manuals_python_reads_the_store(lived_in, monkeypatch):
    monkeypatch.chdir(lived_in.path.parent)
    lived_in.classify_text("kayak")
    found = {}
    exec("\n".join(blocks("python", PAGE)), found)
    assert found["sizes"]
    place = {word: number for number, word in enumerate(found["words"])}
    pairs = lived_in.sql("FROM similar_words WHERE cluster = 0")
    assert pairs
    for pair in pairs:
        assert found["sc"][place[pair["word"]], place[pair["similar_word"]]] == pair["similarity"]


def test_a_later_schema_reaches_readers_at_once_and_plain_clients_at_a_change(store, monkeypatch):
    later = f"""{schema.definition()}
        CREATE OR REPLACE VIEW labels AS
        SELECT id AS document, unnest(labels) AS category, 'corrected' AS note FROM documents;
        CREATE TABLE novelty (id INTEGER);
        ALTER TABLE edges ADD COLUMN weight INTEGER DEFAULT 7;
    """
    query = """
        SELECT min(note), count(*), (SELECT count(*) FROM novelty), (SELECT min(weight) FROM edges)
        FROM labels
    """
    before = shop.word_scores(store)
    monkeypatch.setattr(schema, "definition", lambda: later)
    with store.query(query) as (_, rows):
        assert list(rows) == [("corrected", 72, 0, 7)]
    store.delete("kayak-0-0")
    assert shop.word_scores(store) == before
    with duckdb.connect(store.path / "current/cosimdb.duckdb", read_only=True) as client:
        assert client.sql(query).fetchall() == [("corrected", 71, 0, 7)]
