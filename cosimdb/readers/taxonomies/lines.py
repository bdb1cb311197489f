"""Taxonomies with no columns: paths, outlines, codes with names, and LSHTC's lists of ids."""

import re

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR, checked, split_path
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import located
from cosimdb.readers.guessing.lines import find_shape
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.readers.taxonomies.lists import CategoryList
from cosimdb.records import Category

_BULLET = re.compile(r"^(\s*)[-*+•] ")
_ORIGINS = {"paths": "the paths", "chains": "the ids on each line", "outline": "the indents"}


def line_categories(
    stream: Stream, layout: Layout, hierarchy: bool, reading: Reading
) -> list[Category]:
    lines = {
        number: _BULLET.sub(r"\1", line.rstrip())
        for number, line in stream.lines()
        if line.strip() and not line.startswith("#")
    }
    separator = layout.path_separator or PATH_SEPARATOR
    shape, with_id = find_shape(list(lines.values()), separator, hierarchy)
    reading.form[0], reading.parents = f"lines of {shape}", _ORIGINS.get(shape, "")
    found = CategoryList()
    above: list[tuple[int, str]] = []  # in an outline, the indents and names above this line
    for number, line in lines.items():
        with located(stream.name, number):
            category, text = _parts(with_id, checked(line).strip())
            if shape == "paths":
                found.add_path(split_path(text, layout.path_separator), category)
            elif shape == "chains":
                found.add_chain(text.split())
            elif shape == "names":
                found.add(Category(category, text))
            else:
                indent = len(line.expandtabs()) - len(line.expandtabs().lstrip())
                above = [*(step for step in above if step[0] < indent), (indent, text)]
                found.add_path([name for _, name in above], category)
    return found.finished()


def _parts(with_id: re.Pattern[str] | None, line: str) -> tuple[str, str]:
    if with_id is None:
        return "", line
    if match := with_id.fullmatch(line):
        return match[1], match[2]
    raise RowError("this line lacks the id or the name that the others have. Add it.")
