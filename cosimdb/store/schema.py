"""The running code's statements, and rows of a database that another schema made.

Tables and columns are matched by name. A column that is new takes its default.
"""

import zlib
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the statements inside the package; a checkout has them beside it.
_SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"


@cache
def statement(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text("utf-8")


@cache
def definition() -> str:
    return "\n".join(file.read_text("utf-8") for file in sorted(_SQL.glob("schema/*.sql")))


def version() -> str:
    return f"{zlib.crc32(definition().encode()):08x}"


def create(connection: DuckDBPyConnection) -> None:
    connection.execute(definition())


def columns(connection: DuckDBPyConnection, database: str) -> dict[str, dict[str, str]]:
    """For each table, the expression that fills each column where a row has no value."""
    found: dict[str, dict[str, str]] = {}
    rows = connection.execute(statement("store/list_columns"), {"id": database}).fetchall()
    for table, column, default in rows:
        found.setdefault(table, {})[column] = default
    return found


def copy_tables(connection: DuckDBPyConnection, source: str, only: Collection[str] | None) -> None:
    for table, query in _queries(connection, source):
        if only is None or table in only:
            connection.execute(f'DELETE FROM "{table}"; INSERT INTO "{table}" {query}')


def view_tables(connection: DuckDBPyConnection, source: str) -> None:
    for table, query in _queries(connection, source):
        connection.execute(f'DROP TABLE "{table}"; CREATE VIEW "{table}" AS {query}')


def _queries(connection: DuckDBPyConnection, source: str) -> Iterator[tuple[str, str]]:
    """Each table that the source has too, with a query for its rows in the running schema."""
    stored = columns(connection, source)
    for table, wanted in columns(connection, "cosimdb").items():
        if table in stored:
            values = (
                f'"{name}"' if name in stored[table] else f'{default} AS "{name}"'
                for name, default in wanted.items()
            )
            yield table, f'SELECT {", ".join(values)} FROM {source}."{table}"'
