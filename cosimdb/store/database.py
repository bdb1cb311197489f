"""The one way to DuckDB. Statements come from the files in sql/, and are logged with their time."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import duckdb
import numpy as np

from cosimdb.errors import CosimError

log = logging.getLogger("cosimdb.sql")
_PACKAGE = Path(__file__).parent.parent
# A wheel carries the statements inside the package; a checkout has them beside it.
_SQL = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"
_CONFIG = {
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    "storage_compatibility_version": "v1.0.0",  # users' own SQL clients lag
}


class Limits(NamedTuple):
    threads: int = 1
    memory: int | None = None  # bytes


class Result(NamedTuple):
    """The answer to a user's query."""

    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


class Database:
    """A connection, for one thread.

    In `run`, `rows`, `records` and `columns`, a keyword that holds a dict of arrays or an Arrow
    table is a table for that statement; any other is a $parameter.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._abandoned = False

    @classmethod
    @contextmanager
    def open(cls, path: Path, limits: Limits, *, writable: bool = False) -> Iterator[Self]:
        """A writable database is checkpointed if the block ends well."""
        new = not path.exists()
        if new and not writable:
            raise FileNotFoundError(2, "No such file", str(path))
        with (
            _reported(),
            TemporaryDirectory(prefix="cosimdb-", dir=path.parent if writable else None) as spill,
            duckdb.connect(":memory:", config=dict(_CONFIG)) as connection,
        ):
            connection.execute("SET enable_progress_bar = false")
            connection.execute("SET temp_directory = $1", [spill])
            connection.execute("SET threads = $1", [limits.threads])
            if limits.memory:
                connection.execute("SET memory_limit = $1", [f"{limits.memory}B"])
            # Attached, because DuckDB would share one instance between all users of a path.
            connection.execute(f"ATTACH {_quote(path)} AS cosimdb (READ_ONLY {not writable})")
            connection.execute("USE cosimdb")
            if writable:
                # Compressing the texts would take longer than all the rest of an ingest.
                connection.execute("SET disabled_compression_methods = 'fsst,dictionary'")
                connection.execute("BEGIN")
            for file in sorted(_SQL.glob("schema/*.sql")) if new else ():
                connection.execute(file.read_text("utf-8"))
            database = cls(connection)
            yield database
            if writable and not database._abandoned:
                connection.execute("COMMIT")
                connection.execute("CHECKPOINT cosimdb")

    @classmethod
    def scratch(cls) -> Self:
        """A connection with the macros and no tables. It works on the calling thread alone."""
        return cls(_scratch().cursor())

    def run(self, name: str, **arguments: Any) -> int:
        """Returns the number of rows that the statement wrote."""
        rows = self.rows(name, **arguments)
        return rows[0][0] if rows else 0

    def rows(self, name: str, **arguments: Any) -> list[tuple[Any, ...]]:
        with self._executed(name, statement(name), arguments) as result:
            return result.fetchall()

    def records(self, name: str, **arguments: Any) -> list[dict[str, Any]]:
        with self._executed(name, statement(name), arguments) as result:
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def columns(self, name: str, **arguments: Any) -> list[np.ndarray]:
        with self._executed(name, statement(name), arguments) as result:
            return [np.asarray(column) for column in result.fetchnumpy().values()]

    def append(self, table: str, columns: Mapping[str, Any]) -> None:
        """Add rows to one of the store's tables."""
        import pyarrow as pa

        query = f"INSERT INTO {table} BY NAME FROM new_rows"
        with self._executed(f"append to {table}", query, {"new_rows": pa.table(dict(columns))}):
            pass

    def remove(self, table: str, **matching: np.ndarray) -> None:
        """Delete all rows of one of the store's tables, or those with given values in a column."""
        query = f"DELETE FROM {table}"
        query += "".join(f" WHERE {name} IN (SELECT {name} FROM doomed)" for name in matching)
        with self._executed(
            f"remove from {table}", query, {"doomed": matching} if matching else {}
        ):
            pass

    def stream(self, query: str, parameters: Any = None) -> Result:
        """Any query, with its rows fetched as they are read."""
        with _query_reported():
            result = self._connection.execute(query, parameters)
        if result is None:
            raise CosimError("the query is empty.")
        return Result([column[0] for column in result.description], _fetched(result))

    def abandon(self) -> None:
        """Spend no time on saving what was written."""
        self._abandoned = True

    def copy_to(self, path: Path) -> None:
        """Write the live rows to a new file, which holds no remains of deleted ones."""
        self._connection.execute(f"ATTACH {_quote(path)} AS fresh (READ_WRITE)")
        self._connection.execute("COPY FROM DATABASE cosimdb TO fresh")
        self._connection.execute("CHECKPOINT fresh")
        self._connection.execute("DETACH fresh")

    @contextmanager
    def _executed(self, name: str, query: str, arguments: Mapping[str, Any]) -> Iterator[Any]:
        tables = {
            key: value
            for key, value in arguments.items()
            if isinstance(value, dict) or hasattr(value, "num_rows")
        }
        start = time.perf_counter()
        with _reported():
            for key, table in tables.items():
                self._connection.register(key, table)
            parameters = {key: value for key, value in arguments.items() if key not in tables}
            yield self._connection.execute(query, parameters)
            for key in tables:
                self._connection.unregister(key)
        log.debug("%s: %.3f s", name, time.perf_counter() - start)


@cache
def statement(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text("utf-8")


@cache
def _scratch() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(":memory:", config={**_CONFIG, "threads": 1})
    connection.execute(statement("schema/01_macros"))
    return connection


def _quote(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _fetched(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    with _query_reported():
        while batch := result.fetchmany(2048):
            yield from batch


@contextmanager
def _query_reported() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise CosimError(f"the query failed. {error}") from None


@contextmanager
def _reported() -> Iterator[None]:
    """A full disk or too little memory reaches the user as one message."""
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        cause = str(error).splitlines()[0]
        raise CosimError(f"DuckDB needs more memory; raise --memory. {cause}") from error
    except (duckdb.OperationalError, duckdb.FatalException, duckdb.DataError) as error:
        raise CosimError(f"DuckDB failed. {error}") from error
