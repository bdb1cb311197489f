import pyarrow as pa
import pytest

from cosimdb import CosimError
from tests import shop

WRITES = [
    "DELETE FROM documents",
    "DROP VIEW labels",
    "COPY documents TO 'mine.csv'",
    "/* é */ copy (SELECT 'é') to 'mine.csv'",
    "WITH done AS (COPY\u00a0(SELECT 1) TO 'mine.csv') SELECT 1",
    "-- why\nEXPLAIN ANALYZE COPY (SELECT 1) TO 'mine.csv'",
    "EXPLAIN (ANALYZE, FORMAT json) COPY edges TO 'mine.csv'",
    "SELECT 1; EXPORT DATABASE 'dump'",
    "PREPARE later AS COPY (SELECT 1) TO 'mine.csv'; EXECUTE later",
    "USE memory; DETACH cosimdb",
    "ATTACH 'new.duckdb'",
    "IMPORT DATABASE 'dump'",
    "SET log_query_path = 'mine.csv'; SELECT 1",
    "FROM enable_logging(storage = 'file', storage_path = 'log')",
    "PRAGMA profiling_output = 'mine.json'; PRAGMA enable_profiling = 'json'; SELECT 1",
]
READS = {
    "SELECT copy FROM 'mine.csv' JOIN documents USING (id)": "to keep",
    "SELECT 'COPY a TO b' -- COPY a TO b": "COPY a TO b",
    "CREATE TEMPORARY TABLE few AS FROM documents LIMIT 2; SELECT count(*) FROM few": 2,
    "PIVOT (SELECT 'a' AS name, 5 AS n) ON name USING sum(n)": 5,
    "-- why\nEXPLAIN ANALYZE SELECT 1": "analyzed_plan",
    "DESCRIBE edges": "parent",
    "PRAGMA table_info('edges')": 0,
}
MINE = "id,copy\nkayak-0-0,to keep\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(MINE)
    return tmp_path


@pytest.mark.parametrize("query", WRITES)
def test_a_query_writes_nowhere(shops, home, query):
    with pytest.raises(CosimError, match=r"read-only|locked"):
        shops["cosim"].sql(query)
    assert {file.name: file.read_text() for file in home.iterdir()} == {"mine.csv": MINE}


@pytest.mark.parametrize("query", READS)
def test_a_query_reads_the_store_and_the_users_files(shops, home, query):
    assert shop.column(shops["cosim"], query)[0] == READS[query]


def test_a_query_joins_the_callers_tables(shops):
    query = "SELECT labels FROM mine JOIN documents USING (id)"
    mine = {"id": ["kayak-0-0"]}
    with shops["cosim"]._access.reading() as (_, database):
        found = database.arrow(query, tables={"mine": pa.table(mine)})
    assert found.to_pylist() == [{"labels": ["kayak"]}]
