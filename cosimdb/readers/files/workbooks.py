"""Spreadsheets: xlsx, xls and ods. Their libraries are imported late, to save start-up time."""

import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

from cosimdb.errors import InputError
from cosimdb.readers import limits
from cosimdb.readers.cells import ErrorCell, unguard
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Row

_UNSAVED_FORMULA = re.compile(
    rb'<c\b(?:(?=[^>]* t="str")(?P<text>))?+(?=[^>]*?(?P<place> r="\w+")|)[^>]*+>\s*+'  # the cell
    rb"<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)\s*+"  # its formula
    rb"(?(text)|(?:<v\s*/>|<v></v>)?)\s*+</c>"  # no value; that of a text may well be empty
)
_ERROR_CELL = rb'<c\g<place> t="e"><v>#N/A</v></c>'
_MERGED_IN_ODS = re.compile(rb'table:number-rows-spanned="(?!1")')


def read_sheets(stream: Stream, wanted: str | None) -> tuple[list[str], dict[str, Iterator[Row]]]:
    """Return the names of all sheets, and the rows of the wanted one, else of all visible ones."""
    import python_calamine as calamine

    file, is_ods = _prepare_workbook(stream.seekable_bytes(), stream.name)
    with_merges = not is_ods  # calamine cannot tell which cells of an ods file are merged
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        if wanted is None:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
                and sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
        else:
            wanted = wanted.strip().lower()
            names = [name for name in book.sheet_names if name.strip().lower() == wanted]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=with_merges) for name in names]
    except calamine.CalamineError as error:
        cause = f"it cannot be read as a workbook ({error}). Save it again, as xlsx or CSV."
        raise InputError(cause, stream.name) from None
    return book.sheet_names, {sheet.name: _sheet_rows(sheet, with_merges) for sheet in sheets}


def _sheet_rows(sheet: Any, with_merges: bool) -> Iterator[Row]:
    """Yield the rows that are not blank.

    A merged cell counts for each of its rows, but only for its first column: a title that spans
    the table must not look like a full row.
    """
    if not sheet.start:
        return
    merges = _merges_by_top_row(sheet) if with_merges else {}
    open_merges: dict[int, tuple[int, Any]] = {}  # for a column, the last row and the value
    for index, values in enumerate(sheet.iter_rows(preserve_errors=True)):
        cells = list(map(_cell_value, values))
        if not any(str(cell).strip() for cell in cells):
            continue
        for column, (bottom, value) in open_merges.items():
            if index <= bottom:
                cells[column] = value
        for column, bottom in merges.get(index, ()):
            open_merges[column] = (bottom, cells[column])
        yield index + 1, cells


def _merges_by_top_row(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Return the first column and the last row of each merged cell, by its first row."""
    _, first_column = sheet.start
    merges = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        column = left - first_column
        if 0 <= column < sheet.width:
            merges[top].append((column, bottom))
    return merges


def _cell_value(cell: Any) -> Any:
    """Return a cell as it was typed. A workbook stores every number as a float."""
    if isinstance(cell, str):
        return unguard(cell)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    if type(cell).__name__ == "CellError":
        return ErrorCell(cell.value)
    return cell


def _prepare_workbook(file: IO[bytes], name: str) -> tuple[IO[bytes], bool]:
    """Return the file to give to calamine, and whether it is ods. Raise if it cannot be used."""
    from zipfile import BadZipFile, ZipFile

    try:
        archive = ZipFile(file)
        if sum(part.file_size for part in archive.infolist()) > limits.MAX_WHOLE_FILE:
            raise InputError(limits.TOO_LARGE, name)
        is_ods = "content.xml" in archive.namelist()
        if is_ods and _MERGED_IN_ODS.search(archive.read("content.xml")):
            raise InputError("merged cells cannot be read from ods. Save it as xlsx.", name)
        file = _mark_unsaved_formulas(archive) or file
    except (BadZipFile, RuntimeError, ValueError, zlib.error):
        is_ods = False  # xls is no zip, and calamine reports damage
    file.seek(0)
    return file, is_ods


def _mark_unsaved_formulas(archive: Any) -> IO[bytes] | None:
    """Return a copy with an error for each formula that has no saved value, or None if all have.

    calamine would read such a cell as empty.
    """
    from zipfile import ZipFile

    changed = {}
    for part in archive.namelist():
        if part.startswith("xl/worksheets/"):
            xml = archive.read(part)
            if b"<f" in xml and _UNSAVED_FORMULA.search(xml):
                changed[part] = _UNSAVED_FORMULA.sub(_ERROR_CELL, xml)
    if not changed:
        return None
    copy = io.BytesIO()
    with ZipFile(copy, "w") as new_archive:
        for part in set(archive.namelist()):
            new_archive.writestr(part, changed.get(part) or archive.read(part))
    return copy
