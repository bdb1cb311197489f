"""Taxonomies with no columns: paths, outlines, codes with names, and LSHTC's lists of ids."""

import re

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.category_lists import CategoryList
from cosimdb.readers.category_tables import located
from cosimdb.readers.cells import PATH_SEPARATOR, checked, split_path
from cosimdb.readers.codes import with_implied_parents
from cosimdb.readers.layout import Layout
from cosimdb.readers.streams import Stream
from cosimdb.records import Category

_CODES = re.compile(r"(?:(?=\S*\d)\S++\s*+)++")
_ID_AND_PATH = re.compile(r"(\S++)\s[-–]\s(.+)")
_CODE_AND_NAME = re.compile(r"((?=\S*\d)\S++|[A-Z]{1,3}\b)\s++(?:[-–] )?(.+)")
_BULLET = re.compile(r"^[-*+•] ")


def is_outline(lines: list[str]) -> bool:
    """Whether indents alone, and no columns, show the levels."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    indented = sum(line[0] in " \t" for line in lines)
    plain = not any("\t" in line.strip() or PATH_SEPARATOR in line for line in lines)
    deep = any(line.startswith(("  ", "\t")) for line in lines)
    return plain and indented < len(lines) and (deep or indented >= len(lines) / 3)


def are_unquoted_paths(lines: list[str]) -> bool:
    """Whether the commas belong to names, as in `Food, Beverages > Tea`."""
    text = "".join(lines)
    return PATH_SEPARATOR in text and '"' not in text and text.count(",") == text.count(", ") > 0


def line_categories(stream: Stream, layout: Layout, hierarchy: bool) -> list[Category]:
    lines = [(n, x.rstrip()) for n, x in stream.lines() if x.strip() and not x.startswith("#")]
    texts = [line.strip() for _, line in lines]
    separator = layout.path_separator or PATH_SEPARATOR
    found = CategoryList()
    if any(separator in text for text in texts):
        add = _Paths(found, layout.path_separator, texts).add
    elif hierarchy and _are_chains(texts):
        add = lambda line: found.add_chain(line.split())  # noqa: E731
    elif is_outline([line for _, line in lines]):
        add = _Outline(found, _most_match(_CODE_AND_NAME, texts)).add
    elif _most_match(_CODE_AND_NAME, texts):
        add = lambda line: found.add(Category(*_parts(_CODE_AND_NAME, line)))  # noqa: E731
    else:
        add = _Paths(found, None, []).add
    for number, line in lines:
        with located(stream.name, number):
            add(checked(line))
    categories = found.finished()
    if any(c.parents for c in categories) or all(c.id == c.name for c in categories):
        return categories
    return with_implied_parents(categories)


def check_flat(categories: list[Category], file: str) -> None:
    """Refuse to take paths with an unusual separator for a list with no hierarchy."""
    if any(category.parents for category in categories):
        return
    names = [category.id for category in categories if category.id == category.name]
    for separator in (">", "/", "::", "|", "\\", "»", ",", " "):
        tops = [name.split(separator)[0] for name in names if separator in name]
        telling = separator not in ", " or 2 * len(set(tops)) <= len(tops)
        if telling and 2 * len(tops) > len(categories):
            cause = f"these look like paths. Give --path-separator {separator!r}."
            raise InputError(f"{cause} If they are not, give the file with --names.", file)


def _are_chains(texts: list[str]) -> bool:
    """Ids parted by spaces: `parent child`, or codes from the top down to a leaf."""
    if _most_match(_CODES, texts):
        return True
    pairs = [text.split() for text in texts]
    if any(len(pair) != 2 for pair in pairs):
        return False
    names = all(pair[1].isalpha() for pair in pairs) and len(dict(pairs)) == len(pairs)
    return not (names and _most_match(_CODE_AND_NAME, texts))


def _most_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(text)) for text in texts) > 0.8 * len(texts) > 0


def _parts(pattern: re.Pattern[str], line: str) -> tuple[str, str]:
    if match := pattern.fullmatch(line.strip()):
        return match[1], match[2]
    raise RowError("this line lacks the id or the name that the others have. Add it.")


class _Paths:
    def __init__(self, found: CategoryList, separator: str | None, texts: list[str]) -> None:
        self._found, self._separator = found, separator
        self._with_ids = _most_match(_ID_AND_PATH, texts) and _distinct_starts(texts)

    def add(self, line: str) -> None:
        category, path = _parts(_ID_AND_PATH, line) if self._with_ids else ("", line)
        self._found.add_path(split_path(path, self._separator), category)


def _distinct_starts(texts: list[str]) -> bool:
    """Ids differ from line to line, unlike the start of "Books - Used > Crime"."""
    starts = {text.split()[0] for text in texts}
    return len(starts) > 0.8 * len(texts) or all(map(str.isdigit, starts))


class _Outline:
    def __init__(self, found: CategoryList, with_codes: bool) -> None:
        self._found, self._with_codes = found, with_codes
        self._open: list[tuple[int, str]] = []  # the indents and names above the next line

    def add(self, line: str) -> None:
        indent = len(line.expandtabs()) - len(line.expandtabs().lstrip())
        text = _BULLET.sub("", line.strip())
        category, name = _parts(_CODE_AND_NAME, text) if self._with_codes else ("", text)
        self._open = [*(step for step in self._open if step[0] < indent), (indent, name)]
        self._found.add_path([name for _, name in self._open], category)
