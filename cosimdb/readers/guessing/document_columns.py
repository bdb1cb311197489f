"""Which columns hold a document's id, text and labels."""

import re
from collections.abc import Iterable, Sequence
from shlex import quote
from typing import NamedTuple

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import FLAGS, listed, shown
from cosimdb.readers.fields import key
from cosimdb.readers.files.tables import Sample, column
from cosimdb.readers.layout import Layout

BARE_LIST = re.compile(r"\[([^\[\]{}]*+)\]")
_LETTER = re.compile(r"[^\W\d]")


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
PLURAL_LABELS = words("labels,categories,classes,codes,subjects,tags,topics,cats,choices")
_LABELS = PLURAL_LABELS + words(
    "label,category,class,code,subject,tag,topic,target,path,classification,subject uris,"
    "choice,annotations"
)
_LEVEL = re.compile(r"(?:(?:category|cat) ?)?(?:level|lvl|tier|l) ?(\d{1,3})(?: name)?")
_SUBCATEGORY = re.compile(r"(?:main )?((?:sub ?)*)category")


class Export(NamedTuple):
    """A shop's export, known by its header. Its descriptions are HTML."""

    signature: tuple[str, ...]
    id: str
    texts: tuple[str, ...]
    labels: tuple[str, ...]  # whichever is filled in
    lists: tuple[str, ...]  # columns whose labels are parted by commas
    variant: tuple[str, str]  # a column, and its pattern in the rows that only vary a product


_SHOPIFY = Export(
    signature=words("handle,title,vendor,body (html)"),
    id="handle",
    texts=words("title,body (html),description"),
    labels=words("product category,type"),
    lists=("tags",),
    variant=("title", ""),
)
_WOOCOMMERCE = Export(
    signature=words("id,type,sku,name,published,categories"),
    id="id",
    texts=words("name,short description,description"),
    labels=("categories",),
    lists=words("categories,tags"),
    variant=("type", "variation.*"),
)
_NEWER_SHOPIFY = _SHOPIFY._replace(signature=words("url handle,title,vendor"), id="url handle")
_EXPORTS = (_SHOPIFY, _NEWER_SHOPIFY, _WOOCOMMERCE)


class Roles(NamedTuple):
    """Positions of columns."""

    id: int | None
    texts: list[int]
    labels: list[int]
    levels: list[int]
    fields: dict[str, int]  # by the name that the user gave
    one_hot: bool  # each label column is named for a label, and holds 0 or 1
    export: Export | None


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
            return [position for _, position in sorted(found)]
    return []


def find_roles(
    names: Sequence[str], sample: Sample, layout: Layout, labelled: bool, ragged: bool
) -> Roles:
    """Options first, then usual names. Raises a RowError that lists the columns if in doubt.

    JSON records are `ragged`: one may lack a column that others have.
    """
    keys = [key(name) for name in names]
    export = next((e for e in _EXPORTS if set(e.signature) <= set(keys)), None)
    needs_labels = labelled and not layout.label_marker
    if not ragged:
        check_named(names, layout, needs_labels)
    ids = named_columns(names, _given_id(layout), "--id-column", needed=False)
    texts = named_columns(names, layout.text_columns, "--text-column", needed=False)
    texts = texts or named_columns(names, layout.text_columns, "--text-column")
    labels = named_columns(names, layout.label_columns, "--label-column", needed=False)
    levels = named_columns(names, layout.level_columns, "--level-column", needed=False)
    fields = {
        name: i
        for name in layout.field_columns
        for choice in (f"metadata.{name}", name)
        for i in named_columns(names, [choice], "--field-column", needed=False)
    }

    def free(*only: str) -> dict[int, str]:
        taken = {*ids, *texts, *labels, *levels, *fields.values()}
        return {i: k for i, k in enumerate(keys) if k and i not in taken and k in (only or [k])}

    if layout.id_column is None:
        ids = [i for usual in ([export.id] if export else _IDS) for i in free(usual)][:1]
    if guessed := not (layout.label_columns or layout.level_columns):
        if export:
            labels = [i for i in free(*export.labels) if column(sample, i)]
        else:
            labels, levels = _usual_labels(free())
        if len(labels) > 1 and labelled:
            raise _doubt(names, f"{listed(names[i] for i in labels)} could each be", "label")
        labels = labels if len(labels) == 1 else []
    if not texts:
        about = [keys[i] for i in labels + levels]
        texts = list(free(*export.texts)) if export else _usual_texts(free(), about)
        _check_texts(names, texts, [] if ragged else sample, layout)
    if needs_labels and guessed and not labels and not levels:
        labels = _left_over_labels(names, free(), sample)
    one_hot = len(labels) > 1 and all(_holds_flags(sample, i) for i in labels)
    one_hot &= layout.label_separator != "none"
    return Roles(ids[0] if ids else None, texts, labels, levels, fields, one_hot, export)


def check_named(names: Sequence[str], layout: Layout, labelled: bool) -> None:
    """Raise a RowError if an option names a column that is not among these."""
    options = {"id": _given_id(layout), "text": layout.text_columns}
    if labelled:
        options |= {"label": layout.label_columns, "level": layout.level_columns}
    keys = set(map(key, names))
    for role, wanted in options.items():
        named_columns(names, [name for name in wanted if key(name) not in keys], f"--{role}-column")


def _given_id(layout: Layout) -> tuple[str, ...]:
    return () if layout.id_column is None or layout.id_column == "none" else (layout.id_column,)


def _check_texts(names: Sequence[str], texts: list[int], sample: Sample, layout: Layout) -> None:
    """The only column that is left over is not the text if it holds prices or dates."""
    if not texts:
        raise _doubt(names, "no column is plainly", "text")
    worded = any(_LETTER.search(cell) for i in texts for cell in column(sample, i))
    if sample and not worded and not is_document_column(names[texts[0]], layout):
        raise _doubt(names, f"{shown(names[texts[0]])} holds no words, so it is hardly", "text")


def _left_over_labels(names: Sequence[str], free: dict[int, str], sample: Sample) -> list[int]:
    """With no usual name, columns are the labels only if nothing else is left to explain."""
    flags = [i for i in free if column(sample, i) and _holds_flags(sample, i)]
    if len(flags) == len(free) > 1:
        return flags
    if len(names) == 2 and free and free[min(free)].split()[-1] not in (*_IDS, *_TEXTS):
        return list(free)
    advice = "For a path, give one --level-column for each level."
    if len(flags := [i for i in flags if len({str(row[i]) for row in sample}) > 1]) > 1:
        options = " ".join(f"--label-column {quote(names[i])}" for i in flags)
        advice = f"If each label has a column of 0 and 1, give {options}"
    advice = f"For labels at the end of the text, give --label-marker WORDS. {advice}"
    raise _doubt(names, "there is no label: no column is plainly", "label", advice)


def holds_bare_lists(sample: Sample, position: int) -> bool:
    """Whether a column's cells are lists without quotes, as in [a, b]. One [a] is only a name."""
    cells = {row[position] for row in sample if isinstance(row[position], str)} - {""}
    several = len(cells) > 1 or any("," in cell for cell in cells)
    return several and all(BARE_LIST.fullmatch(cell.strip()) for cell in cells)


def _holds_flags(sample: Sample, position: int) -> bool:
    return all(cell.lower() in FLAGS for cell in column(sample, position))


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
    parts = name.removesuffix(" (html)").removesuffix(" html").split()
    return len(parts) <= 4 and parts[-1] in endings


def _doubt(names: Sequence[str], problem: str, role: str, advice: str = "") -> RowError:
    cause = f"{problem} the {role}. The columns are {listed(names)}. Give --{role}-column NAME."
    return RowError(f"{cause} {advice}".strip())
