"""Which of a user's statements may run. DuckDB's read-only mode protects no other file."""

import re

import duckdb

from cosimdb.errors import CosimError

# CREATE and the like fail on the store's tables, and work on temporary ones. MULTI is a PIVOT.
_HARMLESS = {
    *("SELECT", "MULTI", "CALL", "PRAGMA", "SET", "VARIABLE_SET", "TRANSACTION"),
    *("CREATE", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER"),
}
_EXPLAIN = re.compile(rb"(?i)EXPLAIN(\s+ANALY[SZ]E)?\s*(\((ANALY[SZ]E|FORMAT)[\w\s,']*\))?")
_WORD = re.compile(rb"\w+")


def check_read_only(connection: duckdb.DuckDBPyConnection, query: str) -> None:
    if query.encode(errors="replace").decode() != query:
        raise CosimError("the query has bytes that are not UTF-8.")
    for statement in connection.extract_statements(query):
        kind, text = statement.type.name, statement.query.encode()
        tokens = duckdb.tokenize(statement.query)
        starts = [start for start, token in tokens if token.name != "comment"]
        # With ANALYZE, EXPLAIN runs what it explains.
        if kind == "EXPLAIN" and (explain := _EXPLAIN.match(text, starts[0])):
            check_read_only(connection, text[explain.end() :].decode())
            continue
        words = [word[0].decode().upper() for at in starts if (word := _WORD.match(text, at))]
        copies = "COPY" in words and "TO" in words[words.index("COPY") :]  # even within a WITH
        imports = kind == "PRAGMA" and b"IMPORT" in text.upper()  # it runs a file's statements
        if kind not in _HARMLESS or copies or imports:
            raise CosimError(
                f"queries are read-only, so {'COPY' if copies else words[0]} is refused. "
                "To save a result, give -o FILE. To read a file, write FROM 'its/path.csv'."
            )
