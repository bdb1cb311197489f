"""Which columns hold a document's id, text and labels."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import listed
from cosimdb.readers.fields import key
from cosimdb.readers.layout import Layout

NO_LABEL = "the row has no label. Give it one, or name its column with --label-column."


def words(names: str) -> tuple[str, ...]:
    return tuple(names.split(","))


_IDS = words(
    "id,document id,doc id,docid,identifier,uid,uuid,record id,sku,product id,item id,article id"
)
_TEXTS = words(
    "text,title,headline,abstract,summary,description,body,content,contents,full text,fulltext"
)
# These are text only where no column is called "text".
_OTHER_TEXTS = words(
    "name,product name,product,item,example,document,sentence,query,question,message,comment,review"
)
PLURAL_LABELS = words("labels,categories,classes,codes,subjects,tags,topics")
_LABELS = PLURAL_LABELS + words(
    "label,category,class,code,subject,tag,topic,target,path,classification,subject uris"
)
_LEVEL = re.compile(r"(?:(?:category|cat) ?)?(?:level|lvl|tier|l) ?(\d{1,3})(?: name)?")
_SUBCATEGORY = re.compile(r"(?:main )?((?:sub ?)*)category")


class Roles(NamedTuple):
    """Positions of columns."""

    id: int | None
    texts: list[int]
    labels: list[int]
    levels: list[int]


def is_document_column(name: str, layout: Layout) -> bool:
    given = (layout.id_column, *layout.text_columns, *layout.label_columns, *layout.level_columns)
    usual = (*_IDS, *_TEXTS, *_OTHER_TEXTS, *_LABELS, *(key(c) for c in given if c))
    return key(name) in usual or bool(_LEVEL.fullmatch(key(name)))


def level_columns(keys: Sequence[str], least: int = 2) -> list[int]:
    """Columns such as "Tier 1", "Tier 2" or "category", "subcategory", from the top down."""
    numbered = [(int(m[1]), i) for i, k in enumerate(keys) if (m := _LEVEL.fullmatch(k))]
    subs = [(m[1].count("sub"), i) for i, k in enumerate(keys) if (m := _SUBCATEGORY.fullmatch(k))]
    if len(subs) > 1 and "department" in keys:
        subs.append((-1, keys.index("department")))
    for found in (numbered, subs):
        if len(found) == len(dict(found)) >= least:
            return [column for _, column in sorted(found)]
    return []


def find_roles(names: Sequence[str], layout: Layout, labelled: bool) -> Roles:
    """Options first, then usual names. Raises a RowError that lists the columns if in doubt."""
    keys = [key(name) for name in names]
    no_id = layout.id_column in (None, "none")
    ids = named_columns(names, [] if no_id else [str(layout.id_column)], "--id-column")
    texts = named_columns(names, layout.text_columns, "--text-column")
    labels = named_columns(names, layout.label_columns, "--label-column", labelled)
    levels = named_columns(names, layout.level_columns, "--level-column", labelled)

    fields = named_columns(names, layout.field_columns, "--field-column", needed=False)

    def free() -> dict[int, str]:
        taken = {*ids, *texts, *labels, *levels, *fields}
        return {i: k for i, k in enumerate(keys) if k and i not in taken}

    if layout.id_column is None:
        ids = [i for usual in _IDS for i, k in free().items() if k == usual][:1]
    if not (layout.label_columns or layout.level_columns):
        labels, levels = _usual_labels(free())
        if len(labels) > 1:
            if labelled:
                raise _doubt(names, f"{listed(names[i] for i in labels)} could each be", "label")
            labels = []
    texts = texts or _usual_texts(free(), [keys[i] for i in labels + levels])
    if not texts:
        raise _doubt(names, "no column is plainly", "text")
    if labelled and not labels and not levels and len(names) == 2:
        labels = [i for i, k in free().items() if k.split()[-1] not in (*_IDS, *_TEXTS)]
    return Roles(ids[0] if ids else None, texts, labels, levels)


def need_labels(names: Sequence[str], roles: Roles) -> None:
    if not roles.labels and not roles.levels:
        raise _doubt(names, "there is no label: no column is plainly", "label")


def named_columns(
    names: Sequence[str], wanted: Iterable[str], option: str, needed: bool = True
) -> list[int]:
    columns = []
    for name in wanted:
        found = [i for i, other in enumerate(names) if other == name]
        found = found or [i for i, other in enumerate(names) if key(other) == key(name)]
        if len(found) > 1 or (needed and not found):
            raise RowError(
                f"{option} {name!r} fits {len(found) or 'no'} columns. "
                f"The columns are {listed(names)}."
            )
        columns += found
    return columns


def _usual_labels(free: dict[int, str]) -> tuple[list[int], list[int]]:
    """Columns that may hold the labels, or else one column a level."""
    if plain := [i for i, k in free.items() if k in ("label", "labels")]:
        return plain, []
    if levels := level_columns(list(free.values())):
        return [], [list(free)[position] for position in levels]
    stems = {i: re.sub(r" ?\d+$| (id|name|code|path)s?$", "", k) for i, k in free.items()}
    found = [i for i, stem in stems.items() if stem in _LABELS]
    found = found or [i for i, k in free.items() if _ends_in(k, _LABELS)]
    if len({stems[i] for i in found}) == 1:  # an id and a name of the same thing
        return [i for i in found if free[i].endswith((" id", " code"))] or found, []
    return found, []


def _usual_texts(free: dict[int, str], label_keys: list[str]) -> list[int]:
    # "Commodity Title" beside the label "Commodity Code" would give the label away.
    about_label = {*_LABELS, *(k.split()[0] for k in label_keys if k)}
    free = {i: k for i, k in free.items() if " " not in k or k.split()[0] not in about_label}
    if "text" in free.values():
        return [i for i, k in free.items() if k in _TEXTS]
    found = [i for i, k in free.items() if k in _OTHER_TEXTS or _ends_in(k, _TEXTS)]
    return found or (list(free) if len(free) == 1 else [])


def _ends_in(name: str, endings: Sequence[str]) -> bool:
    """As "Item Description" does. A longer phrase is more likely a text than a header."""
    parts = name.split()
    return len(parts) <= 4 and parts[-1] in endings


def _doubt(names: Sequence[str], problem: str, role: str) -> RowError:
    levels = ", or one --level-column for each level of a path" if role == "label" else ""
    return RowError(
        f"{problem} the {role}. The columns are {listed(names)}. Give --{role}-column NAME{levels}."
    )
