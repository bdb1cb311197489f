"""Read a table of rules. `store/rules.py` finds their categories, and compares them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple, cast, get_args

from cosimdb.errors import InputError
from cosimdb.readers import cells
from cosimdb.readers.bad_rows import RowError, fatal_at
from cosimdb.readers.cells import listed, shown
from cosimdb.readers.columns import column_key, distinct_names
from cosimdb.readers.exports import exported_rules, is_export
from cosimdb.readers.files.delimited import rejoin_commas
from cosimdb.readers.files.json_values import json_records
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.files.tables import Table
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import MOST_EXAMPLES, Reading
from cosimdb.readers.sources import delimited_table, open_source, sheet_table
from cosimdb.records import RULE_COLUMNS, Rule, RuleKind

_KINDS = get_args(RuleKind)
_CONDITIONS = RULE_COLUMNS[2:]
_CONDITION_WORDS = {
    **dict.fromkeys(("word", "words", "keyword", "keywords", "phrase", "phrases"), "contains"),
    **dict.fromkeys(("includes", "matches", "pattern", "regex", "condition"), "contains"),
    "title": "text",
    "column": "field",
    "equals": "value",
}
"""Other words by which people may head a condition's column."""
_CLOSE_SPELLING = 0.7
"""A word this like a condition's name is taken for a slip. "tetx" and "text" have 0.75."""
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.00?")
_NOTE_STARTS = ("note", "comment", "category", "code")
"""A further column whose name starts so is no condition, even as "category title"."""
_COLUMNS_ADVICE = f"The columns of a table of rules are {listed(RULE_COLUMNS)}."


class RuleRow(NamedTuple):
    """A rule as its file has it, so its category may still be a name or a path."""

    rule: Rule
    line: int


def rule_value(cell: Any) -> str | None:
    """Return a cell in the form in which a rule's `value` is compared, or None if it is empty.

    Case and spacing do not matter. Nor does the ".0" that programs add to a whole number, but any
    other zero does, since the value may be a code.

    >>> [rule_value(cell) for cell in (5, 5.0, "5.00", "05", "47.10", " New  York", True, "")]
    ['5', '5', '5', '05', '47.10', 'new york', 'true', None]
    """
    value = cells.as_json_value(cell)
    if value is None:
        return None
    if isinstance(value, list):
        return cells.LIST_SEPARATOR.join(filter(None, map(rule_value, value))) or None
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text.casefold() or None


def read_rule_rows(source: Any, layout: Layout, reading: Reading) -> list[RuleRow]:
    """Read a file, an export, a data frame, or a list of dicts or Rules. Raise at a bad row.

    >>> rows = [{"Rule": "Never", "Category": 51, "Contains": "ship", "Note": "since 2019"}]
    >>> print(read_rule_rows(rows, Layout(), Reading())[0].rule)
    never 51 if the text contains "ship"
    """
    if is_export(source):
        source = exported_rules(source)
        if source is None:
            return []
    rows: list[RuleRow] = []
    with open_source(source, layout.input_format, layout, reading) as (kind, content):
        for table in _tables(kind, content, layout, reading):
            rows += _table_rules(table, reading)
    reading.rules = [row.rule for row in rows[:MOST_EXAMPLES]]
    return rows


def _tables(kind: str, content: Any, layout: Layout, reading: Reading) -> Iterable[Table]:
    """Return the tables in what `open_source` gave."""
    if kind == "table":
        return [content]
    if kind == "folder":
        raise InputError("it is a folder. Give the rules' own file.", reading.file)
    if kind == "values":
        return _record_tables(enumerate(_python_records(content), 1), reading.file)
    # An empty file is more often a failed download than a wish to have no rules.
    if kind in ("json", "jsonl") and content.head_text.strip():
        return _record_tables(json_records(content), reading.file)
    table = _file_table(content, kind, layout, reading)
    if table and table.header:
        return [table]
    raise InputError(
        f"it holds no table. {_COLUMNS_ADVICE} To remove all rules, give a file that has only the "
        "header, or [] in JSON.",
        reading.file,
    )


def _file_table(stream: Stream, kind: str, layout: Layout, reading: Reading) -> Table | None:
    if kind == "xlsx":
        option = "the rules without documents, and --sheet"
        return sheet_table(stream, layout.sheet, option, _is_rule_column, reading)
    return delimited_table(stream, kind, _is_rule_column, reading)


def _is_rule_column(name: str) -> bool:
    return column_key(name) in RULE_COLUMNS


def _python_records(source: Any) -> Iterable[Any]:
    if isinstance(source, Mapping | Rule):
        return [source]
    if not isinstance(source, Iterable):
        raise InputError(f"{shown(source)} is not a path, a table or a list of rules.")
    return source


def _record_tables(records: Iterable[tuple[int, Any]], file: str) -> Iterator[Table]:
    """Yield each record as a table of one row, since each may have other keys."""
    for line, record in records:
        if isinstance(record, Rule):
            record = dict(zip(RULE_COLUMNS, record, strict=True))
        if not isinstance(record, Mapping):
            cause = f"{shown(record)} is not an object with the keys of a rule. {_COLUMNS_ADVICE}"
            raise InputError(cause, file, line)
        row = (line, list(record.values()))
        yield Table(file, list(map(str, record)), iter([row]), header_line=line)


def _table_rules(table: Table, reading: Reading) -> Iterator[RuleRow]:
    with fatal_at(table.name, table.header_line):
        columns = _find_columns(tuple(table.header))
    reading.columns |= columns.roles
    for line, row in table.rows:
        with fatal_at(table.name, line):
            row = rejoin_commas(row, table.delimiter, len(table.header))
            row = table.fit_to_header(row, pad=True)
            if any(map(_is_filled, row)):  # a data frame may have empty rows
                _check_no_condition_is_lost(row, table.header, columns.doubtful)
                values = {name: row[position] for name, position in columns.positions.items()}
                yield RuleRow(_as_rule(values), line)


class _Columns(NamedTuple):
    positions: dict[str, int]  # of those of RULE_COLUMNS that the table has
    roles: dict[str, str]  # by each column's own name
    doubtful: dict[int, str]  # the further columns that look like a condition, and which


@lru_cache(maxsize=64)  # records repeat their keys
def _find_columns(header: tuple[str, ...]) -> _Columns:
    """Return what each column holds. Raise if a needed one is missing, or one comes twice."""
    columns = _Columns(positions={}, roles={}, doubtful={})
    names = distinct_names(header)
    for position, key in enumerate(map(column_key, header)):
        if key in columns.positions:
            raise RowError(f"there are two columns {key!r}. Keep one, and give each rule a row.")
        columns.roles[names[position]] = key if key in RULE_COLUMNS else "ignored"
        if key in RULE_COLUMNS:
            columns.positions[key] = position
        elif condition := _resembled_condition(key):
            columns.doubtful[position] = condition
    for needed in ("rule", "category"):
        if needed not in columns.positions:
            raise RowError(
                f"there is no column {needed!r}, only {listed(header)}. {_COLUMNS_ADVICE}"
            )
    return columns


def _resembled_condition(key: str) -> str | None:
    """Return the condition that a further column may be meant as, by any word of its name."""
    if key.startswith(_NOTE_STARTS):
        return None
    for word in key.split():
        if word in _CONDITION_WORDS:
            return _CONDITION_WORDS[word]
        if close := get_close_matches(word, _CONDITIONS, 1, _CLOSE_SPELLING):
            return close[0]
    return None


def _is_filled(cell: Any) -> bool:
    value = cells.as_json_value(cell)
    return value is not None and str(value).strip() != ""


def _check_no_condition_is_lost(
    row: Sequence[Any], header: Sequence[str], doubtful: Mapping[int, str]
) -> None:
    """Raise if the row fills a column that looks like a condition, and would be passed over."""
    for position, condition in doubtful.items():
        if _is_filled(row[position]):
            raise RowError(
                f"the column {shown(header[position])} looks like a condition, and the rule would "
                f"apply without it. Call it {condition!r}, or start its name with 'note' to have "
                "it passed over."
            )


def _as_rule(values: Mapping[str, Any]) -> Rule:
    """Return the rule in a row's cells, which are given by their columns."""
    kind = cells.as_code(values["rule"])
    if kind.lower() not in _KINDS:
        problem = f"{shown(kind)} is no kind of rule" if kind else "the column 'rule' is empty"
        raise RowError(f"{problem}. Give one of {listed(_KINDS)}.")
    category = _category(values["category"])
    text, contains, field, value = (_condition(values.get(name)) for name in _CONDITIONS)
    if field and not value:
        raise RowError(f"the field {shown(field)} has no value. Give the one that it must have.")
    if value and not (field and column_key(field)):
        raise RowError(f"the value {shown(value)} has no field. Name the column that must have it.")
    if not (text or contains or field):
        raise RowError("the rule has no condition. Give it a text, contains, or field and value.")
    return Rule(cast(RuleKind, kind.lower()), category, text, contains, field, value)


def _category(cell: Any) -> str:
    category = cells.as_code(cell)
    if not category:
        raise RowError("the rule has no category. Give it one.")
    return category


def _condition(cell: Any) -> str | None:
    """Return a condition on one line, as a rule's name shows it, or None if it is empty."""
    if cell is None:
        return None
    return " ".join(cells.as_text(cell).split()) or None
