"""Which columns of a taxonomy hold ids, parents, names, paths and levels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from shlex import quote

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import PATH_SEPARATOR, URIS, listed
from cosimdb.readers.fields import key
from cosimdb.readers.files.tables import Sample, column, filled
from cosimdb.readers.guessing import category_contents as contents
from cosimdb.readers.guessing.category_contents import Roles, doubt, repeats
from cosimdb.readers.guessing.document_columns import level_columns, named_columns, words
from cosimdb.readers.guessing.headers import are_codes
from cosimdb.readers.layout import Layout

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
_ROLES = (*_USUAL, "child", "level", "level id", "-")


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
    if not roles.keys() & {"id", "name", "path", "level", "level id"}:
        raise doubt(f"the columns {listed(header)} are not known", roles, header, sample)
    levels = roles.get("level", ()) if "name" in roles and "level id" not in roles else ()
    if levels and all(are_codes(column(sample, i) or ["0"]) for i in levels):
        roles["level id"] = roles.pop("level")
    if layout.taxonomy_columns:
        return roles
    full = contents.completed(roles, len(header), sample)
    if len(header) == 2 and full == {"id": [0], "name": [1]}:  # no other reading is left
        return full
    alone = roles.keys() in ({"id"}, {"name"}) and sum(map(bool, header)) > 1
    if full != roles or alone:
        raise doubt("a column that has no usual name would be left out", roles, header, sample)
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
        nested = nested and contents.are_levels(levels, sample) and repeats(column(sample, start))
        if len(levels) > 1 and (nested or depths - {0} == {1}):
            names = roles.get("name") or contents.name_column(
                sample, range(levels[-1] + 1, len(header))
            )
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
        taken |= {i for i, k in enumerate(keys) if k.startswith(("parent ", "broader "))}
        found = [i for i, k in enumerate(keys) if i not in taken and ending.fullmatch(k)]
        if role not in roles and len(found) > 1:
            problem = f"{listed(header[i] for i in found)} could each be the {role}"
            raise doubt(problem, roles, header, sample)
        if found:
            roles.setdefault(role, found)
    if not {"name", "level", "path"} & set(roles) and "description" in roles:
        roles["name"] = [roles["description"].pop(0)]
    if "path" not in roles and "parent" not in roles:
        for role in ("name", "id"):
            if role in roles and _holds_paths(column(sample, roles[role][0]), layout):
                roles["path"] = roles.pop(role)
                break
    return {role: found for role, found in roles.items() if found}


def _level_roles(keys: list[str], sample: Sample, roles: Roles) -> Roles:
    """One column a level, or one pair of columns a level, such as Class Code and Class Title."""
    bare = {k: i for i, k in enumerate(keys) if k}
    codes, titles = (
        bare | {m[1]: i for k, i in reversed(bare.items()) if (m := ending.fullmatch(k)) and m[1]}
        for ending in (_CODE, _TITLE)
    )
    pairs = dict(sorted((i, titles[stem]) for stem, i in codes.items() if titles.get(stem, i) != i))
    pairs = {
        i: j for i, j in pairs.items() if _CODE.fullmatch(keys[i]) or are_codes(column(sample, i))
    }
    for levels in (list(pairs), list(reversed(pairs))) if len(pairs) > 1 else ():
        if contents.are_levels(levels, sample):
            taken = {*pairs, *pairs.values()}
            kept = {role: found for role, found in roles.items() if found[0] not in taken}
            return kept | {"level id": levels, "level": [pairs[i] for i in levels]}
    if levels := level_columns(keys):
        kept = {role: columns for role, columns in roles.items() if columns[0] not in levels}
        return kept | {"level": levels}
    return roles


def _unnamed_roles(header: Sequence[str], sample: Sample, layout: Layout, hierarchy: bool) -> Roles:
    width = max((i + 1 for i in range(len(header)) if header[i] or column(sample, i)), default=1)
    first, second = column(sample, 0), column(sample, 1)
    if width == 1:
        return {"path": [0]}
    if width <= 3 and all(map(URIS.fullmatch, first)) and not any(map(URIS.fullmatch, second)):
        return {"id": [0], "name": [1]}  # Annif's vocabulary
    if width > 2:
        raise doubt(f"there are {width} columns and no known header", {}, header, sample)
    if not any(header) and contents.is_headed(sample):
        roles = _unnamed_roles(list(map(str, sample[0])), sample[1:], layout, hierarchy)
        advice = quote(",".join(f"{role}={sample[0][i]}" for role, (i,) in roles.items()))
        raise RowError(
            f"{listed(sample[0])} looks like a header. If it is, give --taxonomy-columns "
            f"{advice}; if not, give --taxonomy-columns {','.join(roles)}."
        )
    unique, apart = not repeats(first), not set(first) & set(second)
    codes = are_codes(first) and unique and apart
    if hierarchy and codes and _holds_paths(second, layout):
        roles = {"id": [0], "path": [1]}
    elif not hierarchy or (codes and len(first) > 1 and contents.are_worded(second)):
        roles = {"id": [0], "name": [1]}
    elif unique and len(first) > 4 and (apart or len(set(second)) <= 0.75 * len(second)):
        raise RowError(
            "no parent in the first column has two children, so it may be no parent. Give "
            "--taxonomy-columns child,parent or parent,child or id,name."
        )
    else:
        roles = {"parent": [0], "id": [1]}
    return roles


def _holds_paths(cells: list[str], layout: Layout) -> bool:
    """One name such as "Lorries > 3.5 t" does not make a column of paths."""
    separator = layout.path_separator or PATH_SEPARATOR
    return 4 * sum(separator in cell for cell in cells) > len(cells)
