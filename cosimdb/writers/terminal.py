"""Tables for people. Nothing in a cell is markup or a command to the terminal."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import IO, Any

# Control characters, and those that turn the direction of the text after them.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PAGE = 500
_FILE_WIDTH = 200
_LONGEST_CELL = 2000


def printable(text: str) -> str:
    r"""
    >>> print(printable("\x1b[31m[red]"))
    \x1b[31m[red]
    """
    text = text.replace("\r\n", "\n").replace("\t", " ")
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], file: IO[bytes]) -> None:
    """Cells are texts, or numbers to align right. Long results come a page at a time."""
    from rich.console import Console

    terminal = file.isatty()
    console = Console(force_terminal=terminal, width=None if terminal else _FILE_WIDTH)
    rows = iter(rows)
    page = list(islice(rows, _PAGE))
    while True:
        with console.capture() as capture:
            console.print(_table(columns, page))
        text = "".join(f"{line.rstrip()}\n" for line in capture.get().split("\n")[:-1])
        file.write(text.encode(console.encoding if terminal else "utf-8", "replace"))
        if not (page := list(islice(rows, _PAGE))):
            return


def _table(columns: Sequence[str], rows: list[Sequence[Any]]) -> Any:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        return Text(printable(shortened(str(value), _LONGEST_CELL)))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(columns):
        numeric = any(not isinstance(row[position], str) for row in rows)
        table.add_column(cell(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    return table
