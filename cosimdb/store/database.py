"""The one way to DuckDB. Statements come from the files in sql/, and are logged with their time."""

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

    _path: Path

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
        """A writable database is made if need be, and checkpointed if the block ends well.

        One that is `outdated` was made from another schema, and is read through the running one.
        A new one that is `small` has small blocks, of which each table takes at least one.
        """
        new = not path.exists()
        with ExitStack() as stack:
            stack.enter_context(_reported())
            if writable:
                path = stack.enter_context(_writable_place(path))
            spill = _spill_folder(path.parent if writable else None)
            if spill:
                stack.callback(files.remove, spill)
            config = _CONFIG | {"threads": str(limits.threads), "temp_directory": str(spill or "")}
            if limits.memory:
                config["memory_limit"] = f"{limits.memory}B"
            connection = stack.enter_context(duckdb.connect(":memory:", config=dict(config)))
            connection.execute("SET enable_progress_bar = false")
            database = cls(connection)
            if writable:
                database._begin(path, new, small)
            else:
                database._read(path, outdated)
            yield database
            if writable and not database._abandoned:
                connection.execute("COMMIT")
                connection.execute("CHECKPOINT cosimdb")
                ((database.wasteful,),) = database.rows("store/is_wasteful")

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

    def columns(self, name: str, **arguments: Any) -> "list[np.ndarray]":
        import numpy as np

        with self._executed(name, statement(name), arguments) as result:
            return [np.asarray(column) for column in result.fetchnumpy().values()]

    def append(self, table: str, columns: Mapping[str, Any]) -> None:
        """Add rows to one of the store's tables."""
        rows: Any = dict(columns)
        # DuckDB reads arrays of numbers by itself, and pyarrow takes a while to import.
        if not all(hasattr(it, "dtype") and it.dtype.kind in "biuf" for it in rows.values()):
            import pyarrow as pa

            rows = pa.table(rows)
        query = f"INSERT INTO {table} BY NAME FROM new_rows"
        with self._executed(f"append to {table}", query, {"new_rows": rows}):
            pass

    def remove(self, table: str, **matching: "np.ndarray") -> None:
        """Delete all rows of one of the store's tables, or those with given values in a column."""
        query = f"DELETE FROM {table}"
        query += "".join(f" WHERE {name} IN (SELECT {name} FROM doomed)" for name in matching)
        with self._executed(
            f"remove from {table}", query, {"doomed": matching} if matching else {}
        ):
            pass

    def stream(
        self, query: str, parameters: Any = None, tables: Mapping[str, Any] | None = None
    ) -> Result:
        """Any query that writes no file, with its rows fetched as they are read.

        It knows the data frames or Arrow tables in `tables` by their keys.
        """
        with self._asking(query, tables):
            result = self._connection.execute(query, parameters)
        if result is None:
            raise CosimError("the query is empty.")
        return Result([column[0] for column in result.description], _fetched(result))

    def arrow(
        self, query: str, parameters: Any = None, tables: Mapping[str, Any] | None = None
    ) -> Any:
        """As `stream`, with all the rows in an Arrow table."""
        with self._asking(query, tables):
            return self._relation(query, parameters).to_arrow_table()

    def batches(
        self, query: str, parameters: Any = None, tables: Mapping[str, Any] | None = None
    ) -> tuple[Any, Iterator[Any]]:
        """As `stream`, with the rows' Arrow schema and their record batches."""
        with self._asking(query, tables):
            reader = self._relation(query, parameters).to_arrow_reader(2048)
        return reader.schema, _read_batches(reader)

    def abandon(self) -> None:
        """Spend no time on saving what was written."""
        self._abandoned = True

    def tables(self) -> list[str]:
        return list(schema.columns(self._connection, "cosimdb"))

    def take_tables(self, source: Path, only: Collection[str] | None = None) -> None:
        """Replace the rows of the tables by those of another database's, as far as it has them.

        Only live rows are read, so no remains of deleted ones come along.
        """
        alias = f"source_{os.urandom(4).hex()}"
        _attach(self._connection, source, alias)
        with _reported():
            schema.copy_tables(self._connection, alias, only)

    def copy_to(self, path: Path) -> None:
        """Write the store's rows to a new file."""
        with Database.open(path, Limits(), writable=True) as copy:
            copy.take_tables(self._path)

    @contextmanager
    def _asking(self, query: str, tables: Mapping[str, Any] | None) -> Iterator[None]:
        with _query_reported():
            check_read_only(self._connection, query)
            for name, table in (tables or {}).items():
                self._connection.register(name, table)
            yield

    def _relation(self, query: str, parameters: Any) -> duckdb.DuckDBPyRelation:
        relation = self._connection.sql(query, params=parameters)
        if relation is None:
            raise CosimError("the query gives no table.")
        return relation

    def _begin(self, path: Path, new: bool, small: bool) -> None:
        # A draft that is cut short is thrown away, so a write-ahead log would be of no use.
        options = "RECOVERY_MODE no_wal_writes" + (", BLOCK_SIZE 16384" if small else "")
        self._connection.execute(f"ATTACH {_quote(path)} AS cosimdb ({options})")
        self._connection.execute("USE cosimdb")
        # Trying a dictionary on texts takes long, and gains nothing.
        self._connection.execute("SET disabled_compression_methods = 'dictionary'")
        self._connection.execute("BEGIN")
        if new:
            schema.create(self._connection)

    def _read(self, path: Path, outdated: bool) -> None:
        self._path = path
        _attach(self._connection, path, "stored" if outdated else "cosimdb")
        if outdated:
            self._connection.execute("ATTACH ':memory:' AS cosimdb")
        self._connection.execute("USE cosimdb")
        if outdated:
            schema.create(self._connection)
            schema.view_tables(self._connection, "stored")
        # Some settings name a file to write to, such as a log.
        self._connection.execute("SET lock_configuration = true")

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


def _attach(connection: duckdb.DuckDBPyConnection, path: Path, alias: str) -> None:
    """Attached, because DuckDB would share one instance between all who connect to a path."""
    with suppress(FileNotFoundError):
        path.open("rb").close()  # a lack of permission is no damage
    try:
        _attach_read_only(connection, path, alias)
    except duckdb.Error as error:
        if "lock" in str(error).replace(str(path), "").split():
            raise CosimError(
                f"a SQL client has {path} open for writing. Close it, and open it read-only."
            ) from error
        raise _damaged(error) from error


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


def _damaged(error: Exception) -> CosimError:
    return CosimError(
        "the store's database is damaged or missing. Restore it from a backup, or give up the "
        f"latest change with `cosimdb rollback`. {str(error).splitlines()[0]}"
    )


@contextmanager
def _writable_place(path: Path) -> Iterator[Path]:
    """DuckDB takes a question mark for the start of a URL's query, and misplaces its log."""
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
    """DuckDB makes it when memory runs short. A reader can do without."""
    try:
        return Path(parent or gettempdir(), f"cosimdb-{os.urandom(8).hex()}")
    except FileNotFoundError:
        return None


def _quote(path: Path | str) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _fetched(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    with _query_reported():
        while batch := result.fetchmany(2048):
            yield from batch


def _read_batches(reader: Any) -> Iterator[Any]:
    with _query_reported():
        try:
            yield from reader
        except OSError as error:  # Arrow passes DuckDB's errors on as this
            raise duckdb.Error(str(error)) from None


@contextmanager
def _query_reported() -> Iterator[None]:
    try:
        with _interruptible():
            yield
    except duckdb.Error as error:
        raise CosimError(f"the query failed. {error}") from None


@contextmanager
def _reported() -> Iterator[None]:
    """A full disk or too little memory reaches the user as one message."""
    try:
        with _interruptible():
            yield
    except duckdb.OutOfMemoryException as error:
        cause = str(error).splitlines()[0]
        raise CosimError(f"DuckDB needs more memory; raise --memory. {cause}") from error
    except duckdb.Error as error:
        if "Corrupt database file" in str(error):
            raise _damaged(error) from error
        if isinstance(error, duckdb.OperationalError | duckdb.FatalException | duckdb.DataError):
            raise CosimError(f"DuckDB failed. {error}") from error
        raise


@contextmanager
def _interruptible() -> Iterator[None]:
    """DuckDB wraps what a signal's handler raises, such as KeyboardInterrupt."""
    try:
        yield
    except RuntimeError as error:
        if str(error) != "Query interrupted":
            raise
        raise error.__cause__ or error.__context__ or KeyboardInterrupt() from None
