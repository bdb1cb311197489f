"""Print tables for people. Nothing in a cell is taken as markup or as a command to the terminal."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import IO, Any

# Control characters, and those that turn the direction of the text after them.
_CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ROWS_PER_PAGE = 500
"""The rows that share a header and column widths. More would make the first ones wait longer."""
_FILE_WIDTH = 200
"""The width of a table that does not go to a terminal."""
_MAX_CELL_LENGTH = 2000
_EXCERPT_SCAN_LENGTH = 400
"""An excerpt reads no further than this, so that a long text is no slower than a short one."""


def printable(text: str) -> str:
    r"""Return the text with its control characters written out as escapes.

    >>> print(printable("\x1b[31m[red]"))
    \x1b[31m[red]
    """
    text = text.replace("\r\n", "\n").replace("\t", " ")
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0]).strip("'"), text)


def shorten(text: str, length: int) -> str:
    """Cut a text to at most this length, ending in an ellipsis if it was longer."""
    return text if len(text) <= length else text[: length - 1] + "…"


def excerpt(text: str, length: int) -> str:
    """Return the start of a text, on one line."""
    words = text[:_EXCERPT_SCAN_LENGTH].split()
    return shorten(" ".join(words), length)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], file: IO[bytes]) -> None:
    """Print the rows a page at a time. A cell is a text, or a number to align right."""
    from rich.console import Console

    is_terminal = file.isatty()
    console = Console(force_terminal=is_terminal, width=None if is_terminal else _FILE_WIDTH)
    encoding = console.encoding if is_terminal else "utf-8"
    rows = iter(rows)
    page = list(islice(rows, _ROWS_PER_PAGE))
    while True:  # at least once, so that a table with no rows has its header
        with console.capture() as capture:
            console.print(_rich_table(columns, page))
        lines = capture.get().split("\n")[:-1]
        text = "".join(f"{line.rstrip()}\n" for line in lines)
        file.write(text.encode(encoding, "replace"))
        page = list(islice(rows, _ROWS_PER_PAGE))
        if not page:
            return


def _rich_table(columns: Sequence[str], rows: list[Sequence[Any]]) -> Any:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        return Text(printable(shorten(str(value), _MAX_CELL_LENGTH)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(columns):
        is_numeric = any(not isinstance(row[position], str) for row in rows)
        table.add_column(cell(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    return table
