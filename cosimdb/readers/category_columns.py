"""Which columns of a taxonomy hold ids, parents, names, paths and levels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR, URIS, listed
from cosimdb.readers.columns import level_columns, named_columns, words
from cosimdb.readers.fields import key
from cosimdb.readers.layout import Layout

Roles = dict[str, list[int]]
"""The positions of the columns that have each role."""

Sample = Sequence[Sequence[Any]]

_NAMES = {
    "parent": "parent,parents,parent id,parent ids,parentid,parent code,parent uri,broader,"
    "parent category,parent category id,parent name",
    "id": "id,uri,unique id,category id,child id,code,notation,identifier,child,narrower",
    "name": "name,pref label,preflabel,label,title,category name,term,category",
    "path": "path,full path,category path,full name,breadcrumb,breadcrumbs",
    "synonyms": "synonyms,synonym,alt labels,alt label,altlabel,aliases,keywords",
    "description": "description,definition,scope note,note,notes,includes,examples",
}
_USUAL = {role: words(names) for role, names in _NAMES.items()}
_CODE = re.compile(r"(.*?) ?(?:code|\bid)")
_TITLE = re.compile(r"(.*?) ?(?:title|name|label|description)")
_IN_LANGUAGE = re.compile(r"(?:name|label|title|pref ?label) ([a-z]{2})")
_ROLES = (*_USUAL, "child", "level", "-")
HOW_TO_NAME = (
    "Give --taxonomy-columns with each column's role, as in id,parent,name or "
    "id=COLUMN,name=COLUMN."
)


def is_category_column(name: str, layout: Layout) -> bool:
    name = key(name)
    given = [key(part.partition("=")[2]) for part in (layout.taxonomy_columns or "").split(",")]
    patterns = (_CODE, _TITLE, _IN_LANGUAGE)
    return bool(name) and (
        name in given
        or any(name in names for names in _USUAL.values())
        or (len(name) < 40 and any(pattern.fullmatch(name) for pattern in patterns))
        or bool(level_columns([name], least=1))
    )


def has_header(first: Sequence[str], sample: Sample, known: Sequence[bool]) -> bool:
    """Whether the first row names the columns. Edge lists often come with no header."""
    names = [name for name in first if name]
    if sum(known) >= min(2, len(names)):
        return True
    if set(names) & {str(cell).strip() for row in sample for cell in row}:
        return False
    if any(key(name) in ("id", "code", "uri", "parent", "child", "path") for name in names):
        return True
    above_codes = [
        not _has_digit(name) and _all_codes(_column(sample, i)) for i, name in enumerate(first)
    ]
    return any(above_codes) and (any(known) or (sum(above_codes) > 1 and len(sample) > 1))


def given_roles(header: Sequence[str], option: str) -> Roles:
    roles: Roles = defaultdict(list)
    for position, part in enumerate(option.split(",")):
        role, _, name = map(str.strip, part.partition("="))
        if role not in _ROLES or (not name and position >= len(header)):
            raise RowError(
                f"--taxonomy-columns {option!r} does not fit the columns {listed(header)}. "
                f"The roles are {', '.join(_ROLES)}."
            )
        found = named_columns(header, [name], "--taxonomy-columns") if name else [position]
        roles["id" if role == "child" else role] += found
    roles.pop("-", None)
    return _usable(dict(roles), header)


def usual_roles(header: Sequence[str], sample: Sample, layout: Layout) -> Roles:
    keys = [key(name) for name in header]
    roles = usual_names(keys, layout.language)
    if "parent" not in roles and "path" not in roles:
        roles = _level_roles(keys, sample, roles)
    if "level" not in roles:
        _by_ending(roles, "id", _CODE, keys, header)
        _by_ending(roles, "name", _TITLE, keys, header)
    if not {"name", "level", "path"} & set(roles) and "description" in roles:
        roles["name"] = [roles["description"].pop(0)]
    if "path" not in roles and "parent" not in roles:
        for role in ("name", "id"):
            if role in roles and _holds_paths(_column(sample, roles[role][0]), layout):
                roles["path"] = roles.pop(role)
                break
    return _usable({} if _misses_a_column(roles, len(header), sample) else roles, header)


def _misses_a_column(roles: Roles, width: int, sample: Sample) -> bool:
    """Whether a column with an unknown name seems to hold the ids or the parents."""
    if "level" in roles or "path" in roles:
        return False
    if len(roles) == 1:
        return width > 1
    own = set(_column(sample, (roles.get("id") or roles.get("name") or [0])[0]))
    if "parent" in roles:
        parents = set(_column(sample, roles["parent"][0]))
        return "id" not in roles and width > 2 and bool(parents) and not parents & own
    others = set(range(width)).difference(*roles.values())
    return any(0 < len(c := _column(sample, i)) < len(sample) and set(c) <= own for i in others)


def usual_names(keys: Sequence[str], language: str | None) -> Roles:
    """The roles that can be told from whole names alone."""
    roles = {}
    for role, names in _USUAL.items():
        found = [i for name in names for i, k in enumerate(keys) if k == name]
        if found:
            roles[role] = found if role in ("synonyms", "description") else found[:1]
    parents = [i for i, k in enumerate(keys) if k.startswith("parent ") and _CODE.fullmatch(k)]
    if parents:
        roles.setdefault("parent", parents[:1])
    translated = {m[1]: i for i, k in enumerate(keys) if (m := _IN_LANGUAGE.fullmatch(k))}
    if translated and (language in translated or "name" not in roles):
        if language and language not in translated:
            raise RowError(f"no names are in --language {language}. Give {listed(translated)}.")
        chosen = language or ("en" if "en" in translated else next(iter(translated)))
        roles["name"] = [translated.pop(chosen)]
        if translated and not language:
            roles["translations"] = list(translated.values())
    return roles


def _by_ending(
    roles: Roles, role: str, ending: re.Pattern[str], keys: list[str], header: Sequence[str]
) -> None:
    taken = {i for columns in roles.values() for i in columns}
    found = [i for i, k in enumerate(keys) if i not in taken and ending.fullmatch(k)]
    if role not in roles and len(found) > 1:
        raise RowError(
            f"{listed(header[i] for i in found)} could each be the {role}. {HOW_TO_NAME}"
        )
    if found:
        roles.setdefault(role, found)


def _level_roles(keys: list[str], sample: Sample, roles: Roles) -> Roles:
    """One column a level, or one pair of columns a level, such as Class Code and Class Title."""
    codes = {m[1]: i for i, k in enumerate(keys) if (m := _CODE.fullmatch(k))}
    titles = {k: i for i, k in enumerate(keys)}
    titles |= {m[1]: i for i, k in enumerate(keys) if (m := _TITLE.fullmatch(k)) and m[1]}
    pairs = [(column, titles[stem]) for stem, column in codes.items() if stem and stem in titles]
    if len(pairs) > 1:
        full = [row for row in sample if all(_column([row], column) for column, _ in pairs)]
        first, last = (set(_column(full, pairs[end][0])) for end in (0, -1))
        if len(first) > len(last):  # from the leaf up
            pairs.reverse()
        roles = {role: columns for role, columns in roles.items() if role not in ("id", "name")}
        return roles | {"level id": [c for c, _ in pairs], "level": [t for _, t in pairs]}
    if levels := level_columns(keys):
        kept = {role: columns for role, columns in roles.items() if columns[0] not in levels}
        return kept | {"level": levels}
    return roles


def headerless_roles(sample: Sample, layout: Layout, hierarchy: bool) -> Roles:
    width = max(i + 1 for row in sample for i, cell in enumerate(row) if cell != "" or not i)
    first, second = _column(sample, 0), _column(sample, 1)
    if width == 1:
        return {"path": [0]}
    if width <= 3 and all(map(URIS.fullmatch, first)) and not any(map(URIS.fullmatch, second)):
        return {"id": [0], "name": [1]}  # Annif's vocabulary
    if width > 2:
        raise RowError(f"there are {width} columns and no known header. {HOW_TO_NAME}")
    unique, apart = len(set(first)) == len(first), not set(first) & set(second)
    if hierarchy and unique and apart and _all_codes(first) and _holds_paths(second, layout):
        return {"id": [0], "path": [1]}
    worded = sum(not _has_digit(cell) for cell in second) > len(second) / 2
    if not hierarchy or (unique and apart and worded and len(first) > 1 and _all_codes(first)):
        return {"id": [0], "name": [1]}
    if unique and len(first) > 4 and len(set(second)) <= 0.75 * len(second):
        raise RowError(
            "the first column should be the parent, but it looks like the child. "
            "Give --taxonomy-columns child,parent or --taxonomy-columns parent,child."
        )
    return {"parent": [0], "id": [1]}


def _usable(roles: Roles, header: Sequence[str]) -> Roles:
    if not {"id", "name", "path", "level"} & set(roles):
        raise RowError(f"the columns {listed(header)} are not known. {HOW_TO_NAME}")
    return roles


def _holds_paths(cells: list[str], layout: Layout) -> bool:
    """One name such as "Lorries > 3.5 t" does not make a column of paths."""
    separator = layout.path_separator or PATH_SEPARATOR
    return 4 * sum(separator in cell for cell in cells) > len(cells)


def _column(sample: Sample, position: int) -> list[str]:
    cells = (row[position] for row in sample if len(row) > position)
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _all_codes(cells: list[str]) -> bool:
    return bool(cells) and sum(_has_digit(c) and " " not in c for c in cells) >= 0.9 * len(cells)
