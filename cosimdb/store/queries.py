"""Check that a user's query writes no file. DuckDB's read-only mode protects only the database."""

import re

import duckdb

from cosimdb.errors import CosimError

_ALLOWED_KINDS = {
    "SELECT",
    "MULTI",  # a PIVOT
    "CALL",
    "PRAGMA",
    "SET",
    "VARIABLE_SET",
    "TRANSACTION",
    # These fail on the store's tables, and work on temporary ones.
    "CREATE",
    "INSERT",
    "UPDATE",
    "DELETE",
    "DROP",
    "ALTER",
}
# The patterns are of bytes, because DuckDB gives a token's position in bytes.
_EXPLAIN = re.compile(rb"(?i)EXPLAIN(\s+ANALY[SZ]E)?\s*(\((ANALY[SZ]E|FORMAT)[\w\s,']*\))?")
_WORD = re.compile(rb"\w+")


def check_read_only(connection: duckdb.DuckDBPyConnection, query: str) -> None:
    """Raise if any of the query's statements could write to a file."""
    try:
        query.encode()
    except UnicodeEncodeError:
        raise CosimError("the query has bytes that are not UTF-8.") from None
    for statement in connection.extract_statements(query):
        _check_statement(connection, statement.type.name, statement.query)


def _check_statement(connection: duckdb.DuckDBPyConnection, kind: str, statement: str) -> None:
    text = statement.encode()
    token_starts = [start for start, token in duckdb.tokenize(statement) if token.name != "comment"]
    if kind == "EXPLAIN":
        # With ANALYZE, EXPLAIN runs what it explains.
        explain = _EXPLAIN.match(text, token_starts[0])
        if explain:
            check_read_only(connection, text[explain.end() :].decode())
            return
    words = _words(text, token_starts)
    if "COPY" in words and "TO" in words[words.index("COPY") :]:  # even within a WITH
        raise _refusal("COPY")
    imports = kind == "PRAGMA" and b"IMPORT" in text.upper()  # that runs a file's statements
    if imports or kind not in _ALLOWED_KINDS:
        raise _refusal(words[0])


def _words(text: bytes, token_starts: list[int]) -> list[str]:
    """Return the tokens that are bare words, in capitals. Quoted strings are not among them."""
    matches = [_WORD.match(text, start) for start in token_starts]
    return [match.group().decode().upper() for match in matches if match]


def _refusal(keyword: str) -> CosimError:
    return CosimError(
        f"queries are read-only, so {keyword} is refused. "
        "To save a result, give -o FILE. To read a file, write FROM 'its/path.csv'."
    )
