"""Spreadsheets: xlsx, xls and ods."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.cells import Unusable, unguard
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Row

# Only a formula whose type is "str" may have an empty value.
_UNSAVED_FORMULA = re.compile(
    rb'<c\b(?:(?=[^>]* t="str")(?P<text>))?+(?=[^>]*?(?P<place> r="\w+")|)[^>]*+>\s*+'
    rb"<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)\s*+(?(text)|(?:<v\s*/>|<v></v>)?)\s*+</c>"
)
_AS_ERROR = rb'<c\g<place> t="e"><v>#N/A</v></c>'
_MERGED_IN_ODS = re.compile(rb'table:number-rows-spanned="(?!1")')


def read_sheets(stream: Stream, wanted: str | None) -> tuple[list[str], dict[str, Iterator[Row]]]:
    """The names of all sheets, and the rows of the wanted one or else of all that are visible."""
    import python_calamine as calamine

    file, mergeable = _prepared(stream.seekable(), stream.name)
    shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown
        ]
        if wanted is not None:
            names = [n for n in book.sheet_names if n.strip().lower() == wanted.strip().lower()]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=mergeable) for name in names]
    except calamine.CalamineError as error:
        cause = f"it cannot be read as a workbook ({error}). Save it again, as xlsx or CSV."
        raise InputError(cause, stream.name) from None
    return book.sheet_names, {s.name: _rows(s, mergeable) for s in sheets}


def _rows(sheet: Any, mergeable: bool) -> Iterator[Row]:
    """A merged cell counts for each of its rows, but only for its first column: a title that
    spans the table must not look like a full row."""
    if not sheet.start:
        return
    merged = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if mergeable else ():
        if 0 <= (column := left - sheet.start[1]) < sheet.width:
            merged[top].append((column, bottom))
    spans: dict[int, tuple[int, Any]] = {}
    for index, values in enumerate(sheet.iter_rows(preserve_errors=True)):
        cells = list(map(_as_typed, values))
        if not any(str(cell).strip() for cell in cells):
            continue
        for column, (bottom, value) in spans.items():
            if index <= bottom:
                cells[column] = value
        spans.update((column, (bottom, cells[column])) for column, bottom in merged.get(index, ()))
        yield index + 1, cells


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, str):
        return unguard(cell)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return Unusable(cell.value) if type(cell).__name__ == "CellError" else cell


def _prepared(file: IO[bytes], name: str) -> tuple[IO[bytes], bool]:
    """The workbook with an error for each formula that has no saved value, which calamine would
    read as empty; and whether calamine can tell its merged cells."""
    from zipfile import BadZipFile, ZipFile
    from zlib import error as zlib_error

    try:
        book = ZipFile(file)
        if sum(part.file_size for part in book.infolist()) > limits.MAX_WHOLE_FILE:
            raise InputError(limits.TOO_LARGE, name)
        ods, changed = "content.xml" in book.namelist(), {}
        if ods and _MERGED_IN_ODS.search(book.read("content.xml")):
            raise InputError("merged cells cannot be read from ods. Save it as xlsx.", name)
        for part in book.namelist():
            xml = book.read(part) if part.startswith("xl/worksheets/") else b""
            if b"<f" in xml and _UNSAVED_FORMULA.search(xml):
                changed[part] = _UNSAVED_FORMULA.sub(_AS_ERROR, xml)
        if changed:
            with ZipFile(copy := io.BytesIO(), "w") as written:
                for part in set(book.namelist()):
                    written.writestr(part, changed.get(part) or book.read(part))
            file = copy
    except (BadZipFile, RuntimeError, ValueError, zlib_error):
        ods = False  # xls is no zip, and calamine reports damage
    file.seek(0)
    return file, not ods
