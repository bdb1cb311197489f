"""Spreadsheets: xlsx, xls and ods."""

from collections.abc import Iterator
from typing import IO, Any

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.cells import listed, unguard
from cosimdb.readers.streams import Stream
from cosimdb.readers.tables import IsColumn, Row, Table, as_table, filled


def sheet_table(stream: Stream, sheet: str | None, option: str, is_column: IsColumn) -> Table:
    """The named sheet, else the only one with data, else the only one with a known header."""
    from python_calamine import CalamineError, CalamineWorkbook

    file = stream.seekable()
    _check_size(file, stream.name)
    try:
        book = CalamineWorkbook.from_filelike(file)
        tables = {
            name: as_table(stream.name, _rows(book, name), is_column)
            for name in _sheet_names(book, sheet)
        }
    except CalamineError as error:
        cause = f"it cannot be read as a workbook ({error}). Save it again, as xlsx or CSV."
        raise InputError(cause, stream.name) from None
    found = [table for table in tables.values() if table.header]
    if len(found) > 1:
        found = [t for t in found if t.recognised and filled(t.header) > 1] or found
    if len(found) > 1 or not tables:
        problem = "several sheets hold data" if tables else f"there is no sheet {sheet!r}"
        cause = f"{problem}. The sheets are {listed(book.sheet_names)}. Give {option} NAME."
        raise InputError(cause, stream.name)
    return found[0] if found else Table(stream.name, [], iter(()))


def _sheet_names(book: Any, wanted: str | None) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if wanted is not None:
        return [n for n in book.sheet_names if n.strip().casefold() == wanted.strip().casefold()]
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]


def _rows(book: Any, name: str) -> Iterator[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    for number, cells in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        if filled(cells):
            yield number, [_as_typed(cell) for cell in cells]


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return unguard(cell) if isinstance(cell, str) else cell


def _check_size(file: IO[bytes], name: str) -> None:
    from zipfile import BadZipFile, ZipFile

    try:
        unpacked = sum(part.file_size for part in ZipFile(file).infolist())
    except (BadZipFile, NotImplementedError):  # xls is no zip, and damage is reported later
        unpacked = 0
    if unpacked > limits.MAX_WHOLE_FILE:
        raise InputError(limits.TOO_LARGE, name)
    file.seek(0)
