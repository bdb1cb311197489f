"""The connection to DuckDB. Statements come from the files in sql/, and are logged with their time.

Each connection is to an empty database in memory, to which the store's file is attached under the
name `cosimdb`. DuckDB would otherwise share one instance between all who connect to a path.
"""

import errno
import logging
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import duckdb

from cosimdb.errors import CosimError
from cosimdb.store import files, schema
from cosimdb.store.queries import check_read_only
from cosimdb.store.schema import statement

if TYPE_CHECKING:
    import numpy as np


log = logging.getLogger("cosimdb.sql")
_CONFIG = {
    "allow_persistent_secrets": "false",
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    "storage_compatibility_version": "v1.0.0",  # users' own SQL clients lag
}
_FETCH_ROWS = 2048  # DuckDB's own vector size
_SMALL_BLOCK_BYTES = 16384


class Limits(NamedTuple):
    """What a connection may use."""

    threads: int = 1
    memory: int | None = None  # bytes


class Result(NamedTuple):
    """The answer to a user's query."""

    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


class Database:
    """A connection, for one thread.

    `run`, `rows`, `records`, `columns` and `table` take the name of a statement in sql/. A keyword
    that holds a dict of arrays or an Arrow table is a table for that statement; any other is a
    $parameter. `stream`, `arrow` and `batches` take the text of a query, which may be a user's.
    """

    _path: Path  # of a database that is open for reading

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._abandoned = False
        self.wasteful = False  # known once it is closed: much of the file is unused

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path,
        limits: Limits,
        *,
        writable: bool = False,
        outdated: bool = False,
        small: bool = False,
    ) -> Iterator[Self]:
        """Open a database file for the length of a block.

        A `writable` one is made if need be, and is saved only if the block ends without an error.
        An `outdated` one has another schema, and is read through views that give it this code's.
        A new one that is `small` has small blocks, of which each table takes at least one.
        """
        is_new = not path.exists()
        with ExitStack() as stack:
            stack.enter_context(_store_errors())
            if writable:
                path = stack.enter_context(_writable_path(path))
            spill_folder = _spill_folder(path.parent if writable else None)
            if spill_folder:
                stack.callback(files.remove, spill_folder)
            config = _config(limits, spill_folder)
            connection = stack.enter_context(duckdb.connect(":memory:", config=config))
            connection.execute("SET enable_progress_bar = false")
            database = cls(connection)
            if writable:
                database._begin_writing(path, is_new, small)
            else:
                database._begin_reading(path, outdated)
            yield database
            if writable and not database._abandoned:
                database._commit()

    def abandon(self) -> None:
        """Have the database closed without saving what was written, which would take time."""
        self._abandoned = True

    # The statements in sql/

    def run(self, name: str, /, **arguments: Any) -> int:
        """Run a statement, and return the number of rows that it wrote."""
        rows = self.rows(name, **arguments)
        return rows[0][0] if rows else 0

    def rows(self, name: str, /, **arguments: Any) -> list[tuple[Any, ...]]:
        """Return a statement's rows as tuples."""
        with self._executed(name, statement(name), arguments) as result:
            return result.fetchall()

    def records(self, name: str, /, **arguments: Any) -> list[dict[str, Any]]:
        """Return a statement's rows as dicts, by the names of the columns."""
        with self._executed(name, statement(name), arguments) as result:
            names = _column_names(result)
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def columns(self, name: str, /, **arguments: Any) -> "list[np.ndarray]":
        """Return a statement's result as an array for each column."""
        import numpy as np

        with self._executed(name, statement(name), arguments) as result:
            return [np.asarray(column) for column in result.fetchnumpy().values()]

    def table(self, name: str, /, **parameters: Any) -> Any:
        """Return a statement's result as an Arrow table. It takes no tables."""
        return self.arrow(statement(name), parameters)

    # The store's tables

    def append(self, table: str, columns: Any) -> None:
        """Add rows to a table, given as an Arrow table or as a mapping of columns."""
        rows = columns
        if isinstance(columns, Mapping):
            rows = dict(columns)
            # DuckDB reads arrays of numbers by itself, and pyarrow takes a while to import.
            if not all(_is_numeric_array(column) for column in columns.values()):
                import pyarrow as pa

                rows = pa.table(rows)
        query = f"INSERT INTO {table} BY NAME FROM new_rows"
        self._execute(f"append to {table}", query, new_rows=rows)

    def remove(self, table: str, **matching: "np.ndarray") -> None:
        """Delete all rows of a table, or with `column=values`, those that have such a value."""
        name = f"remove from {table}"
        if matching:
            (column,) = matching
            query = f"DELETE FROM {table} WHERE {column} IN (SELECT {column} FROM to_remove)"
            self._execute(name, query, to_remove=matching)
        else:
            self._execute(name, f"DELETE FROM {table}")

    def take_tables(self, source: Path, only: Collection[str] | None = None) -> None:
        """Replace the rows of all tables, or `only` some, by those in another database.

        A table that the other lacks is left alone. No remains of deleted rows come along.
        """
        alias = f"source_{os.urandom(4).hex()}"
        _attach(self._connection, source, alias)
        with _store_errors():
            schema.copy_tables(self._connection, alias, only)

    def copy_to(self, path: Path) -> None:
        """Write the rows of a database that is open for reading to a new file."""
        with Database.open(path, Limits(), writable=True) as copy:
            copy.take_tables(self._path)

    # Users' queries

    def stream(
        self, query: str, parameters: Any = None, tables: Mapping[str, Any] | None = None
    ) -> Result:
        """Run any query that writes no file. Its rows are fetched as the caller reads them.

        The query knows the data frames or Arrow tables in `tables` by their keys.
        """
        with self._user_query(query, tables):
            result = self._connection.execute(query, parameters)
        if result is None:
            raise CosimError("the query is empty.")
        return Result(_column_names(result), _fetch_rows(result))

    def arrow(
        self, query: str, parameters: Any = None, tables: Mapping[str, Any] | None = None
    ) -> Any:
        """Run a query as `stream` does, and return all its rows in an Arrow table."""
        with self._user_query(query, tables):
            return self._relation(query, parameters).to_arrow_table()

    def batches(
        self, query: str, parameters: Any = None, tables: Mapping[str, Any] | None = None
    ) -> tuple[Any, Iterator[Any]]:
        """Run a query as `stream` does, and return its Arrow schema and its record batches."""
        with self._user_query(query, tables):
            reader = self._relation(query, parameters).to_arrow_reader(_FETCH_ROWS)
        return reader.schema, _fetch_batches(reader)

    @contextmanager
    def _user_query(self, query: str, tables: Mapping[str, Any] | None) -> Iterator[None]:
        """Check a query and register its tables, for a block that runs it."""
        with _query_errors():
            check_read_only(self._connection, query)
            for name, table in (tables or {}).items():
                self._connection.register(name, table)
            yield

    def _relation(self, query: str, parameters: Any) -> duckdb.DuckDBPyRelation:
        relation = self._connection.sql(query, params=parameters)
        if relation is None:
            raise CosimError("the query gives no table.")
        return relation

    # The connection

    def _begin_writing(self, path: Path, is_new: bool, small: bool) -> None:
        # A draft that is cut short is thrown away, so a write-ahead log would be of no use.
        options = "RECOVERY_MODE no_wal_writes"
        if small:
            options += f", BLOCK_SIZE {_SMALL_BLOCK_BYTES}"
        self._connection.execute(f"ATTACH {_quote(path)} AS cosimdb ({options})")
        self._connection.execute("USE cosimdb")
        # Trying a dictionary on texts takes long, and gains nothing.
        self._connection.execute("SET disabled_compression_methods = 'dictionary'")
        self._connection.execute("BEGIN")
        if is_new:
            schema.create(self._connection)

    def _commit(self) -> None:
        self._connection.execute("COMMIT")
        self._connection.execute("CHECKPOINT cosimdb")
        self.wasteful = self.rows("store/is_wasteful")[0][0]

    def _begin_reading(self, path: Path, outdated: bool) -> None:
        self._path = path
        if outdated:
            _attach(self._connection, path, "stored")
            self._connection.execute("ATTACH ':memory:' AS cosimdb")
            self._connection.execute("USE cosimdb")
            schema.create(self._connection)
            schema.view_tables(self._connection, "stored")
        else:
            _attach(self._connection, path, "cosimdb")
            self._connection.execute("USE cosimdb")
        # Some settings name a file to write to, such as a log.
        self._connection.execute("SET lock_configuration = true")

    def _execute(self, name: str, query: str, **arguments: Any) -> None:
        """Run a statement whose result is not needed."""
        with self._executed(name, query, arguments):
            pass

    @contextmanager
    def _executed(self, name: str, query: str, arguments: Mapping[str, Any]) -> Iterator[Any]:
        """Run a statement, yield its result to be fetched, and log the time under `name`."""
        tables = {key: value for key, value in arguments.items() if _is_table(value)}
        parameters = {key: value for key, value in arguments.items() if key not in tables}
        start = time.perf_counter()
        with _store_errors():
            for key, table in tables.items():
                self._connection.register(key, table)
            yield self._connection.execute(query, parameters)
            for key in tables:
                self._connection.unregister(key)
        log.debug("%s: %.3f s", name, time.perf_counter() - start)


def _is_table(value: Any) -> bool:
    """Return whether a value is a dict of arrays or an Arrow table, without importing pyarrow."""
    return isinstance(value, dict) or hasattr(value, "num_rows")


def _is_numeric_array(column: Any) -> bool:
    return hasattr(column, "dtype") and column.dtype.kind in "biuf"


def _column_names(result: duckdb.DuckDBPyConnection) -> list[str]:
    return [column[0] for column in result.description]


def _fetch_rows(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    with _query_errors():
        while batch := result.fetchmany(_FETCH_ROWS):
            yield from batch


def _fetch_batches(reader: Any) -> Iterator[Any]:
    with _query_errors():
        try:
            yield from reader
        except OSError as error:  # Arrow passes DuckDB's errors on as this
            raise duckdb.Error(str(error)) from None


def _config(limits: Limits, spill_folder: Path | None) -> dict[str, Any]:
    config = dict(_CONFIG)
    config["threads"] = str(limits.threads)
    config["temp_directory"] = str(spill_folder) if spill_folder else ""
    if limits.memory:
        config["memory_limit"] = f"{limits.memory}B"
    return config


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, alias: str) -> None:
    """Attach a database for reading. Raise a message for the user if it is locked or damaged."""
    # A lack of permission is raised here, so that it is not taken for damage below.
    with suppress(FileNotFoundError):
        path.open("rb").close()
    try:
        _attach_read_only(connection, path, alias)
    except duckdb.Error as error:
        words = str(error).replace(str(path), "").split()
        if "lock" in words:
            raise CosimError(
                f"a SQL client has {path} open for writing. Close it, and open it read-only."
            ) from error
        raise _damage_error(error) from error


def _attach_read_only(connection: duckdb.DuckDBPyConnection, path: Path, alias: str) -> None:
    """Attach a file that never changes, also on a mount that has no locks to give."""
    options = f"AS {alias} (READ_ONLY, TYPE duckdb)"
    try:
        connection.execute(f"ATTACH {_quote(path)} {options}")
    except duckdb.IOException as error:
        if os.strerror(errno.ENOLCK) not in str(error):
            raise
        from fsspec.implementations.local import LocalFileSystem

        # DuckDB locks every file that it opens itself. Reading through Python is slower.
        if not connection.filesystem_is_registered("file"):
            connection.register_filesystem(LocalFileSystem())
        connection.execute(f"ATTACH {_quote(f'local://{path}')} {options}")


@contextmanager
def _writable_path(path: Path) -> Iterator[Path]:
    """Yield the path, or if it has a question mark, that of a temporary copy that is copied back.

    DuckDB takes a question mark for the start of a URL's query, and misplaces its log.
    """
    if "?" not in str(path):
        yield path
        return
    with TemporaryDirectory(prefix="cosimdb-") as folder:
        stand_in = Path(folder, path.name)
        if path.exists():
            files.copy(path, stand_in)
        yield stand_in
        files.copy(stand_in, path)


def _spill_folder(parent: Path | None) -> Path | None:
    """Return a path for the folder that DuckDB makes when memory runs short.

    By default it is in the system's temporary folder. If there is none, a reader does without.
    """
    try:
        return Path(parent or gettempdir(), f"cosimdb-{os.urandom(8).hex()}")
    except FileNotFoundError:
        return None


def _quote(path: Path | str) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _damage_error(error: Exception) -> CosimError:
    return CosimError(
        "the store's database is damaged or missing. Restore it from a backup, or give up the "
        f"latest change with `cosimdb rollback`. {str(error).splitlines()[0]}"
    )


@contextmanager
def _query_errors() -> Iterator[None]:
    """Turn any error of DuckDB's into a message that the user's query failed."""
    try:
        with _interruptible():
            yield
    except duckdb.Error as error:
        raise CosimError(f"the query failed. {error}") from None


@contextmanager
def _store_errors() -> Iterator[None]:
    """Turn a lack of memory, a full disk or damage into a message. A bug in sql/ passes through."""
    try:
        with _interruptible():
            yield
    except duckdb.OutOfMemoryException as error:
        cause = str(error).splitlines()[0]
        raise CosimError(f"DuckDB needs more memory; raise --memory. {cause}") from error
    except duckdb.Error as error:
        if "Corrupt database file" in str(error):
            raise _damage_error(error) from error
        if isinstance(error, duckdb.OperationalError | duckdb.FatalException | duckdb.DataError):
            raise CosimError(f"DuckDB failed. {error}") from error
        raise


@contextmanager
def _interruptible() -> Iterator[None]:
    """Raise what a signal's handler raised, such as KeyboardInterrupt. DuckDB wraps it."""
    try:
        yield
    except RuntimeError as error:
        if str(error) != "Query interrupted":
            raise
        raise error.__cause__ or error.__context__ or KeyboardInterrupt() from None
