"""Detect which columns of a taxonomy hold ids, parents, names, paths and levels."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR, URIS, listed
from cosimdb.readers.columns import column_key
from cosimdb.readers.detection.category_contents import (
    CategoryRoles,
    are_levels,
    are_words,
    complete_roles,
    has_repeats,
    name_column,
    starts_with_header,
    unclear_roles,
)
from cosimdb.readers.detection.codes import are_codes
from cosimdb.readers.detection.headers import level_columns, named_columns
from cosimdb.readers.files.tables import Sample, column_texts, count_filled
from cosimdb.readers.layout import Layout

# The usual names of the columns that have each role, as `key` spells them, the best first.
# fmt: off
_USUAL_NAMES = {
    "parent": (
        "parent", "parents", "parent id", "parent ids", "parentid", "parent code", "parent uri",
        "broader", "broader uri", "parent category", "parent category id", "parent name",
    ),
    "id": (
        "id", "uri", "concept uri", "unique id", "category id", "child id", "code", "notation",
        "identifier", "child", "narrower",
    ),
    "name": (
        "name", "pref label", "preflabel", "label", "title", "category name", "term", "category",
        "text",
    ),
    "path": ("path", "full path", "category path", "full name", "breadcrumb", "breadcrumbs"),
    "synonyms": (
        "synonyms", "synonym", "alt labels", "alt label", "altlabel", "hidden labels", "aliases",
        "keywords",
    ),
    "description": (
        "description", "definition", "scope note", "note", "notes", "includes", "examples",
    ),
}
# fmt: on
_OPTION_ROLES = (*_USUAL_NAMES, "child", "level", "level id", "-")

# The group is what a column is about: "class", in "class code" and in "class title".
_CODE_COLUMN = re.compile(r"(.*?) ?(?:code|\bid|\buri)")
_TITLE_COLUMN = re.compile(
    r"(.*?)(?: preferred)? ?(?:title|name|label|description|\bterm|\bcategory)"
)
# The group is the language, as in "name (de)".
_TRANSLATED_COLUMN = re.compile(r"(?:name|label|title|pref ?label) \(?([a-z]{2})(?: [a-z]{2})?\)?")
_LANGUAGE_CODE = re.compile("(?!id)[a-z]{2}")


def is_category_column(name: str, layout: Layout) -> bool:
    name = column_key(name)
    if not name:
        return False
    given = [
        column_key(part.partition("=")[2]) for part in (layout.taxonomy_columns or "").split(",")
    ]
    patterns = (_CODE_COLUMN, _TITLE_COLUMN, _TRANSLATED_COLUMN)
    return (
        name in given
        or any(name in names for names in _USUAL_NAMES.values())
        or (len(name) < 40 and any(pattern.fullmatch(name) for pattern in patterns))
        or bool(level_columns([name], least=1))
    )


def category_roles(
    header: Sequence[str], sample: Sample, layout: Layout, hierarchy: bool
) -> CategoryRoles:
    """Return the columns' roles: by the option first, then by usual names, then by the cells.

    Raise a RowError that suggests the option if in doubt. For a table with no header, the names
    in `header` are all empty.
    """
    if layout.taxonomy_columns:
        roles = _given_roles(header, layout.taxonomy_columns)
    elif staircase := _staircase_roles(header, sample, layout):
        roles = staircase
    elif any(is_category_column(name, layout) for name in header):
        roles = _header_roles(header, sample, layout)
    else:
        roles = _unnamed_roles(header, sample, layout, hierarchy)
    if not roles.keys() & {"id", "name", "path", "level", "level id"}:
        raise unclear_roles(f"the columns {listed(header)} are not known", roles, header, sample)

    if "name" in roles and "level" in roles and "level id" not in roles:
        levels = [column_texts(sample, i) for i in roles["level"]]
        if all(are_codes(cells) for cells in levels if cells):
            roles["level id"] = roles.pop("level")
    if layout.taxonomy_columns:
        return roles

    completed = complete_roles(roles, len(header), sample)
    if len(header) == 2 and completed == {"id": [0], "name": [1]}:  # no other reading is left
        return completed
    uses_one_of_several = set(roles) in ({"id"}, {"name"}) and sum(map(bool, header)) > 1
    if completed != roles or uses_one_of_several:
        problem = "a column that has no usual name would be left out"
        raise unclear_roles(problem, roles, header, sample)
    return roles


def roles_by_usual_names(keys: Sequence[str], layout: Layout) -> CategoryRoles:
    """Return the roles that can be told from whole names alone."""
    roles = {}
    for role, usual_names in _USUAL_NAMES.items():
        found = [i for usual in usual_names for i, name in enumerate(keys) if name == usual]
        if found:
            roles[role] = found if role in ("synonyms", "description") else found[:1]
    for position, name in enumerate(keys):
        if name.startswith("parent ") and _CODE_COLUMN.fullmatch(name):
            roles.setdefault("parent", [position])

    by_language = _columns_by_language(keys)
    wanted = layout.language.lower()[:2] if layout.language else None
    if wanted in by_language:
        roles["name"] = [by_language[wanted]]
    elif by_language and "name" not in roles:
        if layout.asked(["language"]):  # a remembered one may be another file's
            raise RowError(f"no names are in --language {wanted}. Give {listed(by_language)}.")
        default = "en" if "en" in by_language else next(iter(by_language))
        roles["name"] = [by_language.pop(default)]
        if by_language:
            roles["translations"] = list(by_language.values())
    return roles


def names_language(roles: Mapping[str, str], layout: Layout) -> str | None:
    """Return the language that the heading of the names' column gives, from each column's role.

    >>> names_language({"id": "id", "Label (de)": "name"}, Layout())
    'de'
    """
    names = list(roles)
    for language, position in _columns_by_language(list(map(column_key, names))).items():
        if roles[names[position]] == "name":
            is_wanted = (layout.language or "").lower()[:2] == language
            return layout.language if is_wanted else language
    return None


def _columns_by_language(keys: Sequence[str]) -> dict[str, int]:
    if "en" in keys:  # a column for each language, named only by its code
        return {name: i for i, name in enumerate(keys) if _LANGUAGE_CODE.fullmatch(name)}
    matches = map(_TRANSLATED_COLUMN.fullmatch, keys)
    return {match[1]: i for i, match in enumerate(matches) if match}


def _given_roles(header: Sequence[str], option: str) -> CategoryRoles:
    """Return the roles that --taxonomy-columns gives, by position or as `role=name`."""
    roles: CategoryRoles = defaultdict(list)
    for position, part in enumerate(option.split(",")):
        role, _, name = map(str.strip, part.partition("="))
        if role not in _OPTION_ROLES or (not name and position >= len(header)):
            raise RowError(
                f"--taxonomy-columns {option!r} does not fit the columns {listed(header)}. "
                f"The roles are {', '.join(_OPTION_ROLES)}."
            )
        found = named_columns(header, [name], "--taxonomy-columns") if name else [position]
        roles["id" if role == "child" else role] += found
    roles.pop("-", None)
    return dict(roles)


def _staircase_roles(header: Sequence[str], sample: Sample, layout: Layout) -> CategoryRoles:
    """Return the roles of a table with a column of codes for each level and one of names.

    They are empty for any other table.
    """
    roles = roles_by_usual_names(list(map(column_key, header)), layout)
    if "parent" in roles:
        return {}
    width = len(header)
    holds_codes = [are_codes(column_texts(sample, i)) for i in range(width)]
    for start in range(width):
        levels = list(takewhile(holds_codes.__getitem__, range(start, width)))
        if len(levels) > 1 and _is_staircase(levels, sample):
            names = roles.get("name") or name_column(sample, range(levels[-1] + 1, width))
            if not names:
                return {}
            return _without_columns(roles, levels + names) | {"level id": levels, "name": names}
    return {}


def _is_staircase(levels: list[int], sample: Sample) -> bool:
    """Return whether each row fills only its own level, or all those down to its own."""
    filled = [[count_filled(row[i : i + 1]) for i in levels] for row in sample]
    depths = set(map(sum, filled))
    if depths - {0} == {1}:
        return True
    return (
        len(depths) > 1
        and all(row == sorted(row, reverse=True) for row in filled)
        and are_levels(levels, sample)
        and has_repeats(column_texts(sample, levels[0]))
    )


def _header_roles(header: Sequence[str], sample: Sample, layout: Layout) -> CategoryRoles:
    """Return the roles of a table in which some column has a known name."""
    keys = [column_key(name) for name in header]
    roles = roles_by_usual_names(keys, layout)
    has_hierarchy = "parent" in roles or "path" in roles
    if not has_hierarchy:
        roles = _with_level_roles(roles, keys, sample)
    if "level" not in roles:
        for role, ending in (("id", _CODE_COLUMN), ("name", _TITLE_COLUMN)):
            if role in roles:
                continue
            found = _free_columns_with_ending(ending, keys, roles)
            if len(found) > 1:
                problem = f"{listed(header[i] for i in found)} could each be the {role}"
                raise unclear_roles(problem, roles, header, sample)
            if found:
                roles[role] = found
    if not roles.keys() & {"name", "level", "path"} and "description" in roles:
        roles["name"] = [roles["description"].pop(0)]
    if not has_hierarchy:
        for role in ("name", "id"):
            if role in roles and _are_paths(column_texts(sample, roles[role][0]), layout):
                roles["path"] = roles.pop(role)
                break
    return {role: columns for role, columns in roles.items() if columns}


def _free_columns_with_ending(
    ending: re.Pattern[str], keys: list[str], roles: CategoryRoles
) -> list[int]:
    """Return the columns that fit the pattern, have no role, and are not about the parent."""
    taken = {i for columns in roles.values() for i in columns}
    return [
        i
        for i, name in enumerate(keys)
        if i not in taken
        and ending.fullmatch(name)
        and not name.startswith(("parent ", "broader "))
    ]


def _with_level_roles(roles: CategoryRoles, keys: list[str], sample: Sample) -> CategoryRoles:
    """Return the roles, with those of a pair of columns for each level, else of one column each."""
    title_of = _code_and_title_pairs(keys, sample)
    if len(title_of) > 1:
        left_to_right = sorted(title_of)
        for levels in (left_to_right, left_to_right[::-1]):
            if are_levels(levels, sample):
                titles = [title_of[i] for i in levels]
                others = _without_columns(roles, levels + titles)
                return others | {"level id": levels, "level": titles}
    if levels := level_columns(keys):
        return _without_columns(roles, levels) | {"level": levels}
    return roles


def _code_and_title_pairs(keys: list[str], sample: Sample) -> dict[int, int]:
    """Return the column of titles for each column of codes, as Class Title for Class Code.

    Either may be called only Class.
    """
    code_columns = _columns_by_subject(keys, _CODE_COLUMN)
    title_columns = _columns_by_subject(keys, _TITLE_COLUMN)
    pairs = [(code, title_columns.get(subject, code)) for subject, code in code_columns.items()]
    return {
        code: title
        for code, title in sorted(pairs)
        if code != title
        and (_CODE_COLUMN.fullmatch(keys[code]) or are_codes(column_texts(sample, code)))
    }


def _columns_by_subject(keys: list[str], ending: re.Pattern[str]) -> dict[str, int]:
    """Return each column by its whole name, and those with this ending also by the rest of it."""
    by_name = {name: i for i, name in enumerate(keys) if name}
    by_subject: dict[str, int] = {}
    for name, position in by_name.items():
        match = ending.fullmatch(name)
        if match and match[1]:
            by_subject.setdefault(match[1], position)
    return by_name | by_subject


def _without_columns(roles: CategoryRoles, taken: Collection[int]) -> CategoryRoles:
    return {role: columns for role, columns in roles.items() if columns[0] not in taken}


def _unnamed_roles(
    header: Sequence[str], sample: Sample, layout: Layout, hierarchy: bool
) -> CategoryRoles:
    """Return the roles of a narrow table in which no column has a known name."""
    used = [i for i in range(len(header)) if header[i] or column_texts(sample, i)]
    width = max(used, default=0) + 1
    if width == 1:
        return {"path": [0]}
    first = column_texts(sample, 0)
    second = column_texts(sample, 1)
    if width <= 3 and all(map(URIS.fullmatch, first)) and not any(map(URIS.fullmatch, second)):
        return {"id": [0], "name": [1]}  # Annif's vocabulary
    if width > 2:
        raise unclear_roles(f"there are {width} columns and no known header", {}, header, sample)
    if not any(header) and starts_with_header(sample):
        names = list(map(str, sample[0]))
        roles = _unnamed_roles(names, sample[1:], layout, hierarchy)
        by_name = quote(",".join(f"{role}={names[i]}" for role, (i,) in roles.items()))
        raise RowError(
            f"{listed(sample[0])} looks like a header. If it is, give --taxonomy-columns "
            f"{by_name}; if not, give --taxonomy-columns {','.join(roles)}."
        )
    if not hierarchy:
        return {"id": [0], "name": [1]}
    return _two_column_roles(first, second, layout)


def _two_column_roles(first: list[str], second: list[str], layout: Layout) -> CategoryRoles:
    """Tell a list of edges from a list of ids with their paths or names."""
    first_is_unique = not has_repeats(first)
    are_disjoint = set(first).isdisjoint(second)
    if first_is_unique and are_disjoint and are_codes(first):
        if _are_paths(second, layout):
            return {"id": [0], "path": [1]}
        if len(first) > 1 and are_words(second):
            return {"id": [0], "name": [1]}
    second_repeats = len(set(second)) <= 0.75 * len(second)
    if first_is_unique and len(first) > 4 and (are_disjoint or second_repeats):
        raise RowError(
            "no parent in the first column has two children, so it may be no parent. Give "
            "--taxonomy-columns child,parent or parent,child or id,name."
        )
    return {"parent": [0], "id": [1]}


def _are_paths(cells: list[str], layout: Layout) -> bool:
    """Return whether over a quarter are paths. One name such as "Lorries > 3.5 t" is not enough."""
    separator = layout.path_separator or PATH_SEPARATOR
    return 4 * sum(separator in cell for cell in cells) > len(cells)
