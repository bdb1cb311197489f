"""Taxonomies with no columns: paths, outlines, codes with names, and LSHTC's lists of ids."""

import re

from cosimdb.readers.bad_rows import RowError, fatal_at
from cosimdb.readers.cells import PATH_SEPARATOR, checked_text, split_path
from cosimdb.readers.detection.line_shapes import detect_shape
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.builder import FROM_PATHS, CategoryBuilder
from cosimdb.records import Category

_BULLET = re.compile(r"^(\s*)[-*+•] ")
_PARENTS_FROM = {"paths": FROM_PATHS, "chains": "the ids on each line", "outline": "the indents"}


def line_categories(
    stream: Stream, layout: Layout, hierarchy: bool, reading: Reading
) -> list[Category]:
    lines = {
        number: _BULLET.sub(r"\1", line.rstrip())
        for number, line in stream.lines()
        if line.strip() and not line.startswith("#")
    }
    separator = layout.path_separator or PATH_SEPARATOR
    shape, id_pattern = detect_shape(list(lines.values()), separator, hierarchy)
    reading.format = f"lines of {shape}"
    reading.parents = _PARENTS_FROM.get(shape, "")
    builder = CategoryBuilder()
    outline_path: list[tuple[int, str]] = []  # the indents and names down to the latest line
    for number, line in lines.items():
        with fatal_at(stream.name, number):
            id, text = _split_off_id(checked_text(line).strip(), id_pattern)
            if shape == "paths":
                builder.add_path(split_path(text, layout.path_separator), id)
            elif shape == "chains":
                builder.add_chain(text.split())
            elif shape == "names":
                builder.add(Category(id, text))
            else:
                indent = _indent(line)
                outline_path = [(depth, name) for depth, name in outline_path if depth < indent]
                outline_path.append((indent, text))
                builder.add_path([name for _, name in outline_path], id)
    return builder.finish()


def _split_off_id(line: str, id_pattern: re.Pattern[str] | None) -> tuple[str, str]:
    if id_pattern is None:
        return "", line
    if match := id_pattern.fullmatch(line):
        return match[1], match[2]
    raise RowError("this line lacks the id or the name that the others have. Add it.")


def _indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())
