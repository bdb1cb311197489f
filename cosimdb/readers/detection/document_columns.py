"""Detect which columns hold a document's id, text and labels."""

import re
from collections.abc import Iterable, Sequence
from shlex import quote
from typing import NamedTuple

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import FLAGS, listed, shown
from cosimdb.readers.columns import column_key
from cosimdb.readers.detection.headers import NUMBERED_LEVEL, level_columns, named_columns
from cosimdb.readers.files.tables import Sample, column_texts
from cosimdb.readers.layout import Layout

# The usual names of columns, as `key` spells them.
# fmt: off
_ID_NAMES = (  # the best first
    "id", "document id", "doc id", "docid", "identifier", "uid", "uuid", "record id", "sku",
    "product id", "item id", "article id",
)
_TEXT_NAMES = (
    "text", "title", "headline", "abstract", "summary", "description", "body", "content",
    "contents", "full text", "fulltext",
)
_OTHER_TEXT_NAMES = (  # these are text only where no column is called "text"
    "name", "product name", "product", "item", "example", "document", "sentence", "query",
    "question", "message", "comment", "review",
)
PLURAL_LABEL_NAMES = (
    "labels", "categories", "classes", "codes", "subjects", "tags", "topics", "cats", "choices",
)
_LABEL_NAMES = (
    *PLURAL_LABEL_NAMES, "label", "category", "class", "code", "subject", "tag", "topic", "target",
    "path", "classification", "subject uris", "choice", "annotations",
)
# fmt: on
_USUAL_NAMES = {*_ID_NAMES, *_TEXT_NAMES, *_OTHER_TEXT_NAMES, *_LABEL_NAMES}

BARE_LIST = re.compile(r"\[([^\[\]{}]*+)\]")
"""A list without quotes, as in [a, b]."""
_LETTER = re.compile(r"[^\W\d]")
_LABEL_NAME_ENDING = re.compile(r" ?\d+$| (id|name|code|path)s?$")


class ShopExport(NamedTuple):
    """A shop system's export of products. Its descriptions are HTML."""

    signature: tuple[str, ...]  # the columns by which it is known
    id: str
    texts: tuple[str, ...]
    labels: tuple[str, ...]  # whichever is filled in
    comma_lists: tuple[str, ...]  # columns whose labels are parted by commas
    variant_column: str
    variant_pattern: str  # what that column holds in the rows that only vary a product


_SHOPIFY = ShopExport(
    signature=("handle", "title", "vendor", "body (html)"),
    id="handle",
    texts=("title", "body (html)", "description"),
    labels=("product category", "type"),
    comma_lists=("tags",),
    variant_column="title",
    variant_pattern="",
)
_NEWER_SHOPIFY = _SHOPIFY._replace(signature=("url handle", "title", "vendor"), id="url handle")
_WOOCOMMERCE = ShopExport(
    signature=("id", "type", "sku", "name", "published", "categories"),
    id="id",
    texts=("name", "short description", "description"),
    labels=("categories",),
    comma_lists=("categories", "tags"),
    variant_column="type",
    variant_pattern="variation.*",
)


class DocumentRoles(NamedTuple):
    """The positions of the columns that have each role."""

    id: int | None
    texts: list[int]
    labels: list[int]
    levels: list[int]
    fields: dict[str, int]  # by the name that the user gave
    one_hot: bool  # each label column is named for a label, and holds 0 or 1
    shop: ShopExport | None


def is_document_column(name: str, layout: Layout) -> bool:
    name = column_key(name)
    given = (layout.id_column, *layout.text_columns, *layout.label_columns, *layout.level_columns)
    return (
        name in _USUAL_NAMES
        or any(name == column_key(column) for column in given if column)
        or NUMBERED_LEVEL.fullmatch(name) is not None
    )


def document_roles(
    names: Sequence[str], sample: Sample, layout: Layout, labelled: bool, ragged: bool
) -> DocumentRoles:
    """Return the columns' roles: by the options first, then by their usual names.

    Raise a RowError that lists the columns if in doubt. JSON records are `ragged`: one may lack a
    column that others have.
    """
    keys = [column_key(name) for name in names]
    shop = _shop_export(keys)
    needs_labels = labelled and not layout.label_marker
    if not ragged:
        check_named_columns(names, layout, needs_labels)
    id_column = find_id_column(names, layout)
    texts = named_columns(names, layout.text_columns, "--text-column", required=False)
    if not texts:  # even a record must have one of them
        texts = named_columns(names, layout.text_columns, "--text-column")
    labels = named_columns(names, layout.label_columns, "--label-column", required=False)
    levels = named_columns(names, layout.level_columns, "--level-column", required=False)
    fields = _field_columns(names, layout)

    def free_columns() -> dict[int, str]:
        """Return the key of each column that has no role so far, by its position."""
        taken = {id_column, *texts, *labels, *levels, *fields.values()}
        return {i: name for i, name in enumerate(keys) if name and i not in taken}

    labels_are_given = bool(layout.label_columns or layout.level_columns)
    if not labels_are_given:
        if shop:
            labels = [i for i in _called(shop.labels, free_columns()) if column_texts(sample, i)]
        else:
            labels, levels = _usual_label_columns(free_columns())
        if len(labels) > 1:
            if labelled:
                candidates = listed(names[i] for i in labels)
                raise _unclear_role(names, f"{candidates} could each be", "label")
            labels = []
    if not texts:
        if shop:
            texts = _called(shop.texts, free_columns())
        else:
            texts = _usual_text_columns(free_columns(), [keys[i] for i in labels + levels])
        _check_text_columns(names, texts, [] if ragged else sample, layout)
    if needs_labels and not (labels_are_given or labels or levels):
        labels = _left_over_label_columns(names, free_columns(), sample)
    one_hot = (
        len(labels) > 1
        and layout.label_separator != "none"
        and all(_holds_flags(sample, i) for i in labels)
    )
    return DocumentRoles(id_column, texts, labels, levels, fields, one_hot, shop)


def find_id_column(names: Sequence[str], layout: Layout) -> int | None:
    """Return the position of the given id column, else of a usual one that no option claims."""
    if layout.id_column is not None:
        given = named_columns(names, _given_id(layout), "--id-column", required=False)
        return given[0] if given else None
    claimed = {
        *named_columns(names, layout.text_columns, "--text-column", required=False),
        *named_columns(names, layout.label_columns, "--label-column", required=False),
        *named_columns(names, layout.level_columns, "--level-column", required=False),
        *_field_columns(names, layout).values(),
    }
    keys = [column_key(name) for name in names]
    shop = _shop_export(keys)
    usual_names = (shop.id,) if shop else _ID_NAMES
    for usual in usual_names:
        for position, name in enumerate(keys):
            if name == usual and position not in claimed:
                return position
    return None


def check_named_columns(names: Sequence[str], layout: Layout, labelled: bool) -> None:
    """Raise a RowError if an option names a column that is not among these."""
    options = {"--id-column": _given_id(layout), "--text-column": layout.text_columns}
    if labelled:
        options["--label-column"] = layout.label_columns
        options["--level-column"] = layout.level_columns
    keys = set(map(column_key, names))
    for option, wanted in options.items():
        missing = [name for name in wanted if column_key(name) not in keys]
        named_columns(names, missing, option, required=True)


def holds_bare_lists(sample: Sample, position: int) -> bool:
    """Return whether a column's cells are lists without quotes. A lone [a] is only a name."""
    cells = {row[position] for row in sample if isinstance(row[position], str)} - {""}
    several = len(cells) > 1 or any("," in cell for cell in cells)
    return several and all(BARE_LIST.fullmatch(cell.strip()) for cell in cells)


def _given_id(layout: Layout) -> tuple[str, ...]:
    if layout.id_column is None or layout.id_column == "none":
        return ()
    return (layout.id_column,)


def _shop_export(keys: Sequence[str]) -> ShopExport | None:
    for shop in (_SHOPIFY, _NEWER_SHOPIFY, _WOOCOMMERCE):
        if set(shop.signature).issubset(keys):
            return shop
    return None


def _field_columns(names: Sequence[str], layout: Layout) -> dict[str, int]:
    """Return each field's own column, or else its place in an export's metadata."""
    fields = {}
    for field in layout.field_columns:
        choices = [f"metadata.{field}", field]
        if found := named_columns(names, choices, "--field-column", required=False):
            fields[field] = found[-1]
    return fields


def _called(wanted: Iterable[str], columns: dict[int, str]) -> list[int]:
    return [i for i, name in columns.items() if name in wanted]


def _usual_label_columns(free: dict[int, str]) -> tuple[list[int], list[int]]:
    """Return the columns that may hold the labels, and those that hold one level each."""
    if found := _called(("label", "labels"), free):
        return found, []
    if levels := level_columns(list(free.values())):
        positions = list(free)
        return [], [positions[level] for level in levels]
    stems = {i: _LABEL_NAME_ENDING.sub("", name) for i, name in free.items()}
    found = _called(_LABEL_NAMES, stems)
    if not found:
        found = [i for i, name in free.items() if _ends_in(name, _LABEL_NAMES)]
    if len({stems[i] for i in found}) == 1:  # an id and a name of the same thing
        ids = [i for i in found if free[i].endswith((" id", " code"))]
        return ids or found, []
    return found, []


def _usual_text_columns(free: dict[int, str], label_keys: list[str]) -> list[int]:
    # "Commodity Title" beside the label "Commodity Code" would give the label away.
    label_words = {*_LABEL_NAMES, *(name.split()[0] for name in label_keys if name)}
    free = {
        i: name for i, name in free.items() if " " not in name or name.split()[0] not in label_words
    }
    if "text" in free.values():
        return _called(_TEXT_NAMES, free)
    if len(free) == 1:
        return list(free)
    return [
        i for i, name in free.items() if name in _OTHER_TEXT_NAMES or _ends_in(name, _TEXT_NAMES)
    ]


def _ends_in(name: str, endings: Sequence[str]) -> bool:
    """Return whether a name's last word is one of these, as in "Item Description".

    A phrase of over four words is more likely a text than a header.
    """
    words = name.removesuffix(" (html)").removesuffix(" html").split()
    return len(words) <= 4 and words[-1] in endings


def _check_text_columns(
    names: Sequence[str], texts: list[int], sample: Sample, layout: Layout
) -> None:
    """Raise if no text column was found, or only one that holds the like of prices or dates."""
    if not texts:
        raise _unclear_role(names, "no column is plainly", "text")
    name = names[texts[0]]
    has_words = any(_LETTER.search(cell) for i in texts for cell in column_texts(sample, i))
    if sample and not has_words and not is_document_column(name, layout):
        raise _unclear_role(names, f"{shown(name)} holds no words, so it is hardly", "text")


def _left_over_label_columns(
    names: Sequence[str], free: dict[int, str], sample: Sample
) -> list[int]:
    """Return the free columns if they are all flags, or are the other of two. Raise otherwise."""
    flags = [i for i in free if column_texts(sample, i) and _holds_flags(sample, i)]
    if len(free) > 1 and len(flags) == len(free):
        return flags
    if len(names) == 2 and free:
        last_word = free[min(free)].split()[-1]
        if last_word not in _ID_NAMES + _TEXT_NAMES:
            return list(free)

    advice = "For labels at the end of the text, give --label-marker WORDS. "
    varying_flags = [i for i in flags if len({str(row[i]) for row in sample}) > 1]
    if len(varying_flags) > 1:
        options = " ".join(f"--label-column {quote(names[i])}" for i in varying_flags)
        advice += f"If each label has a column of 0 and 1, give {options}"
    else:
        advice += "For a path, give one --level-column for each level."
    raise _unclear_role(names, "there is no label: no column is plainly", "label", advice)


def _holds_flags(sample: Sample, position: int) -> bool:
    return all(cell.lower() in FLAGS for cell in column_texts(sample, position))


def _unclear_role(names: Sequence[str], problem: str, role: str, advice: str = "") -> RowError:
    cause = f"{problem} the {role}. The columns are {listed(names)}. Give --{role}-column NAME."
    return RowError(f"{cause} {advice}".strip())
