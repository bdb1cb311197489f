"""Load the statements in sql/, and read the tables of a database that has another schema.

Tables and columns are matched by name. A column that the other schema lacks takes its default.
Formats 1 and 2 have no history of labels, so the statements in sql/upgrade/ derive one.
"""

import zlib
from collections.abc import Collection
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the statements inside the package; a checkout has them beside it.
_SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

_HISTORY_TABLES = ("statements", "standings", "editions", "taken_in")
_OLD_TABLES = ("documents", "gold", "unfiled", "retired", "runs", "decision_log")
"""The tables of formats 1 and 2 from which those of the history are derived."""


@cache
def statement(name: str) -> str:
    """Return the text of a file in sql/, given a name such as "ingest/find_changes"."""
    return (_SQL / f"{name}.sql").read_text("utf-8")


@cache
def definition() -> str:
    """Return the statements that create the store's tables, views and macros."""
    return "\n".join(file.read_text("utf-8") for file in sorted(_SQL.glob("schema/*.sql")))


def version() -> str:
    """Return a checksum of the definition, so any edit in sql/schema/ makes a new version."""
    return f"{zlib.crc32(definition().encode()):08x}"


def create(connection: DuckDBPyConnection) -> None:
    connection.execute(definition())


def copy_tables(connection: DuckDBPyConnection, source: str, only: Collection[str] | None) -> None:
    """Replace the rows of all tables, or `only` some, by those in the attached `source`."""
    for table, query in _source_queries(connection, source).items():
        if only is None or table in only:
            connection.execute(f'DELETE FROM "{table}"; INSERT INTO "{table}" {query}')


def view_tables(connection: DuckDBPyConnection, source: str) -> None:
    """Replace each table by a view of its rows in the attached `source`."""
    for table, query in _source_queries(connection, source).items():
        connection.execute(f'DROP TABLE "{table}"; CREATE VIEW "{table}" AS {query}')


def _source_queries(connection: DuckDBPyConnection, source: str) -> dict[str, str]:
    """Return a query for each table that the source has too: its rows, with this code's columns."""
    source_columns = _column_defaults(connection, source)
    own_columns = _column_defaults(connection, "cosimdb")
    queries = {}
    for table, defaults in own_columns.items():
        if table not in source_columns:
            continue
        expressions = [
            f'"{column}"' if column in source_columns[table] else f'{default} AS "{column}"'
            for column, default in defaults.items()
        ]
        queries[table] = f'SELECT {", ".join(expressions)} FROM {source}."{table}"'
    if "statements" not in source_columns:
        _view_old_tables(connection, source, source_columns)
        for table in _HISTORY_TABLES:
            derived = statement(f"upgrade/{table}").rstrip().removesuffix(";")
            # An empty row of this code's columns gives the result their order and their types.
            columns = [f'{default} AS "{name}"' for name, default in own_columns[table].items()]
            queries[table] = (
                f"SELECT {', '.join(columns)} WHERE FALSE UNION ALL BY NAME ({derived})"
            )
    return queries


def _view_old_tables(connection: DuckDBPyConnection, source: str, tables: Collection[str]) -> None:
    """Make the temporary views that the statements in sql/upgrade/ read."""
    for table in _OLD_TABLES:
        connection.execute(f"DROP VIEW IF EXISTS temp.old_{table}")
        if table in tables:
            connection.execute(f"CREATE TEMPORARY VIEW old_{table} AS FROM {source}.{table}")
    connection.execute(statement("upgrade/missing_tables"))
    connection.execute(statement("upgrade/history"))


def _column_defaults(connection: DuckDBPyConnection, database: str) -> dict[str, dict[str, str]]:
    """Return the SQL expression of each column's default, by table and then by column."""
    defaults: dict[str, dict[str, str]] = {}
    rows = connection.execute(statement("store/list_columns"), {"id": database}).fetchall()
    for table, column, default in rows:
        defaults.setdefault(table, {})[column] = default
    return defaults
