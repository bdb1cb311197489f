"""Which columns of a taxonomy hold ids, parents, names, paths and levels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR, URIS, listed, shown
from cosimdb.readers.fields import key
from cosimdb.readers.files.tables import Sample, column, filled
from cosimdb.readers.guessing.document_columns import level_columns, named_columns, words
from cosimdb.readers.guessing.headers import are_codes
from cosimdb.readers.layout import Layout

Roles = dict[str, list[int]]
"""The positions of the columns that have each role."""

_NAMES = {
    "parent": "parent,parents,parent id,parent ids,parentid,parent code,parent uri,broader,"
    "broader uri,parent category,parent category id,parent name",
    "id": "id,uri,concept uri,unique id,category id,child id,code,notation,identifier,child,"
    "narrower",
    "name": "name,pref label,preflabel,label,title,category name,term,category,text",
    "path": "path,full path,category path,full name,breadcrumb,breadcrumbs",
    "synonyms": "synonyms,synonym,alt labels,alt label,altlabel,hidden labels,aliases,keywords",
    "description": "description,definition,scope note,note,notes,includes,examples",
}
_USUAL = {role: words(names) for role, names in _NAMES.items()}
_CODE = re.compile(r"(.*?) ?(?:code|\bid|\buri)")
_TITLE = re.compile(r"(.*?)(?: preferred)? ?(?:title|name|label|description|\bterm|\bcategory)")
_IN_LANGUAGE = re.compile(r"(?:name|label|title|pref ?label) \(?([a-z]{2})(?: [a-z]{2})?\)?")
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


def find_roles(header: Sequence[str], sample: Sample, layout: Layout, hierarchy: bool) -> Roles:
    """The option first, then usual names, then what the cells prove. With no header, its names
    are all empty. Raises a RowError that suggests the option if in doubt."""
    if layout.taxonomy_columns:
        roles = _given_roles(header, layout.taxonomy_columns)
    elif stairs := _stairs(header, sample, layout):
        roles = stairs
    elif any(is_category_column(name, layout) for name in header):
        roles = _usual_roles(header, sample, layout)
    else:
        roles = _unnamed_roles(header, sample, layout, hierarchy)
    if not {"id", "name", "path", "level", "level id"} & set(roles):
        raise _doubt(f"the columns {listed(header)} are not known", header, sample)
    levels = roles.get("level", ()) if "name" in roles else ()
    if levels and all(are_codes(column(sample, i) or ["0"]) for i in levels):
        roles["level id"] = roles.pop("level")
    if not layout.taxonomy_columns and (missed := _missed(roles, len(header), sample)):
        raise _doubt(f"a column with an unknown name seems to hold the {missed}", header, sample)
    return roles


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
    if "en" in keys:  # a column for each language, named only by its code
        translated = {k: i for i, k in enumerate(keys) if re.fullmatch("(?!id)[a-z]{2}", k)}
    language = language and language.lower()[:2]
    if translated and (language in translated or "name" not in roles):
        if language and language not in translated:
            raise RowError(f"no names are in --language {language}. Give {listed(translated)}.")
        chosen = language or ("en" if "en" in translated else next(iter(translated)))
        roles["name"] = [translated.pop(chosen)]
        if translated and not language:
            roles["translations"] = list(translated.values())
    return roles


def _given_roles(header: Sequence[str], option: str) -> Roles:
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
    return dict(roles)


def _stairs(header: Sequence[str], sample: Sample, layout: Layout) -> Roles:
    """A column of codes for each level, of which a row fills only its own or those down to its
    own, beside one column of names."""
    coded = [are_codes(column(sample, i)) for i in range(len(header))]
    roles = usual_names(list(map(key, header)), layout.language)
    for start in range(len(header)) if "parent" not in roles else ():
        levels = list(takewhile(coded.__getitem__, range(start, len(header))))
        rows = [[filled(row[i : i + 1]) for i in levels] for row in sample]
        depths = {sum(row) for row in rows}
        nested = len(depths) > 1 and all(row == sorted(row, reverse=True) for row in rows)
        nested = nested and _narrowing(levels, sample) and _repeats(column(sample, start))
        if len(levels) > 1 and (nested or depths - {0} == {1}):
            names = roles.get("name") or _name_column(sample, range(levels[-1] + 1, len(header)))
            kept = {role: found for role, found in roles.items() if found[0] not in levels + names}
            return kept | {"level id": levels, "name": names} if names else {}
    return {}


def _usual_roles(header: Sequence[str], sample: Sample, layout: Layout) -> Roles:
    keys = [key(name) for name in header]
    roles = usual_names(keys, layout.language)
    if "parent" not in roles and "path" not in roles:
        roles = _level_roles(keys, sample, roles)
    for role, ending in () if "level" in roles else (("id", _CODE), ("name", _TITLE)):
        taken = {i for columns in roles.values() for i in columns}
        found = [i for i, k in enumerate(keys) if i not in taken and ending.fullmatch(k)]
        if role not in roles and len(found) > 1:
            problem = f"{listed(header[i] for i in found)} could each be the {role}"
            raise _doubt(problem, header, sample)
        if found:
            roles.setdefault(role, found)
    if not {"name", "level", "path"} & set(roles) and "description" in roles:
        roles["name"] = [roles["description"].pop(0)]
    if len(header) == 2 and len(roles) == 1 and len(pair := _by_content(2, sample)) == 2:
        roles = pair if "parent" not in pair and roles.items() <= pair.items() else roles
    if "path" not in roles and "parent" not in roles:
        for role in ("name", "id"):
            if role in roles and _holds_paths(column(sample, roles[role][0]), layout):
                roles["path"] = roles.pop(role)
                break
    return roles


def _level_roles(keys: list[str], sample: Sample, roles: Roles) -> Roles:
    """One column a level, or one pair of columns a level, such as Class Code and Class Title."""
    codes: dict[str, int] = {}
    for i, k in enumerate(keys):
        codes.setdefault(match[1] if (match := _CODE.fullmatch(k)) else "", i)
    titles = {k: i for i, k in enumerate(keys)}
    titles |= {m[1]: i for i, k in enumerate(keys) if (m := _TITLE.fullmatch(k)) and m[1]}
    pairs = {position: titles[stem] for stem, position in codes.items() if stem and stem in titles}
    for levels in (list(pairs), list(reversed(pairs))) if len(pairs) > 1 else ():
        if _narrowing(levels, sample):
            roles = {role: found for role, found in roles.items() if role not in ("id", "name")}
            return roles | {"level id": levels, "level": [pairs[i] for i in levels]}
    if levels := level_columns(keys):
        kept = {role: columns for role, columns in roles.items() if columns[0] not in levels}
        return kept | {"level": levels}
    return roles


def _narrowing(levels: Sequence[int], sample: Sample) -> bool:
    """Whether these columns can be levels, from the top down: a value has one value above it,
    and a longer list branches somewhere."""
    branches = len(sample) < 20
    for upper, lower in pairwise(levels):
        pairs = {
            pair
            for row in sample
            if len(pair := (*column([row], upper), *column([row], lower))) == 2
        }
        if len(pairs) > 1.1 * len({child for _, child in pairs}):
            return False
        branches |= len(pairs) >= 1.5 * len({parent for parent, _ in pairs})
    return branches


def _unnamed_roles(header: Sequence[str], sample: Sample, layout: Layout, hierarchy: bool) -> Roles:
    width = max((i + 1 for i in range(len(header)) if header[i] or column(sample, i)), default=1)
    first, second = column(sample, 0), column(sample, 1)
    if width == 1:
        return {"path": [0]}
    if width <= 3 and all(map(URIS.fullmatch, first)) and not any(map(URIS.fullmatch, second)):
        return {"id": [0], "name": [1]}  # Annif's vocabulary
    if width > 2:
        raise _doubt(f"there are {width} columns and no known header", header, sample)
    if not any(header) and len(sample) > 2 and _first_is_header(sample):
        roles = _unnamed_roles(list(map(str, sample[0])), sample[1:], layout, hierarchy)
        advice = quote(",".join(f"{role}={sample[0][i]}" for role, (i,) in roles.items()))
        raise RowError(
            f"{listed(sample[0])} looks like a header. If it is, give --taxonomy-columns "
            f"{advice}; if not, give --taxonomy-columns {','.join(roles)}."
        )
    unique, apart = not _repeats(first), not set(first) & set(second)
    codes = are_codes(first) and unique and apart
    if hierarchy and codes and _holds_paths(second, layout):
        roles = {"id": [0], "path": [1]}
    elif not hierarchy or (codes and len(first) > 1 and _are_worded(second)):
        roles = {"id": [0], "name": [1]}
    elif unique and len(first) > 4 and (apart or len(set(second)) <= 0.75 * len(second)):
        raise RowError(
            "no parent in the first column has two children, so it may be no parent. Give "
            "--taxonomy-columns child,parent or parent,child or id,name."
        )
    else:
        roles = {"parent": [0], "id": [1]}
    return roles


def _first_is_header(sample: Sample) -> bool:
    """Whether a word stands above codes, in a row that shares nothing with the others."""
    cells = column(sample, 0)
    alone = set(sample[0]).isdisjoint(cell for row in sample[1:] for cell in row if cell != "")
    return alone and are_codes(cells[1:]) and not are_codes(cells[:1])


def _missed(roles: Roles, width: int, sample: Sample) -> str | None:
    """What a column that has no role seems to hold, of the things that the result would lack."""
    others = sorted(set(range(width)).difference(*roles.values()))
    if {"level", "level id", "path"} & set(roles) or not others:
        return None
    own = column(sample, (roles.get("id") or roles["name"])[0])
    if "name" not in roles and not _are_worded(own) and _name_column(sample, others):
        return "names"
    if "id" not in roles:
        parents = set(column(sample, roles["parent"][0])) if "parent" in roles else set()
        if parents.isdisjoint(own) and (parents or "id" in _by_content(width, sample)):
            return "ids"
    if "parent" not in roles and _parent_column(sample, own, others):
        return "parents"
    grouped = (_narrowing([i, *roles.get("name", ())], sample) for i in others)
    return "levels" if len(roles) == 1 and "name" in roles and any(grouped) else None


def _by_content(width: int, sample: Sample) -> Roles:
    """The roles that the cells suggest. Unlike a name, they are offered to the user, not taken."""
    columns = [column(sample, i) for i in range(width)]
    whole = [i for i, cells in enumerate(columns) if len(cells) >= 0.95 * len(sample)]
    ids = [i for i in whole if are_codes(columns[i]) and len(set(columns[i])) > 0.9 * len(sample)]
    parents = {i: _parent_column(sample, columns[i], set(range(width)) - {i}) for i in ids}
    serial = [str(number + 1) for number in range(len(sample))]
    ids.sort(key=lambda i: (not parents[i], columns[i] == serial))
    if not ids:
        named = all(_are_worded(cells) or not cells for cells in columns)
        return {"level": list(range(width))} if named and width > 1 and sample else {}
    found = {"id": ids[:1], "parent": parents[ids[0]], "name": _name_column(sample, range(width))}
    return {role: positions for role, positions in found.items() if positions}


def _doubt(problem: str, header: Sequence[str], sample: Sample) -> RowError:
    tops = column(sample, 0)
    lone_top = _repeats(tops) and tops.count(tops[0]) == 1
    if not any(header) and (lone_top or _first_is_header(sample)):
        header, sample = [str(cell).strip() for cell in sample[0]], sample[1:]
    roles = {i: role for role, found in _by_content(len(header), sample).items() for i in found}
    if not roles:
        return RowError(f"{problem}. {HOW_TO_NAME}")
    parts = [roles.get(i, "-") for i in range(max(roles) + 1)]
    if all(header[i] and "," not in header[i] and header.count(header[i]) == 1 for i in roles):
        parts = [f"{role}={header[i]}" for i, role in roles.items()]
    return RowError(
        f"{problem}. The first row is {shown(list(sample[0]), 120)}. Give each column's role; "
        f"by their contents, that is --taxonomy-columns {quote(','.join(parts))}"
    )


def _name_column(sample: Sample, among: Sequence[int]) -> list[int]:
    """The first column of short texts that are mostly there, and mostly differ."""
    for i in among:
        cells = column(sample, i)
        differ = 2 * len(set(cells)) > len(sample) and len(cells) >= 0.9 * len(sample)
        if differ and _are_worded(cells) and sum(map(len, cells)) < 150 * len(cells):
            return [i]
    return []


def _parent_column(sample: Sample, ids: list[str], among: Sequence[int] | set[int]) -> list[int]:
    """The first column that holds some of the ids, and leaves the top without."""
    known = {*ids, "0"}
    for i in sorted(among):
        cells = [cell for cell in column(sample, i) if cell != "0"]
        if 0 < len(cells) < len(sample) and known.issuperset(cells):
            return [i]
    return []


def _holds_paths(cells: list[str], layout: Layout) -> bool:
    """One name such as "Lorries > 3.5 t" does not make a column of paths."""
    separator = layout.path_separator or PATH_SEPARATOR
    return 4 * sum(separator in cell for cell in cells) > len(cells)


def _repeats(cells: list[str]) -> bool:
    return len(set(cells)) < len(cells)


def _are_worded(cells: list[str]) -> bool:
    return 2 * sum(
        bool(re.search(r"^\D+$|[^\W\d] |\s[^\W\d]", c)) and "://" not in c for c in cells
    ) > len(cells)
