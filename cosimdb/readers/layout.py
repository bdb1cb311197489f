"""The options for reading, for when a file's layout cannot be seen from the file itself."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any

from cosimdb.errors import CosimError

log = logging.getLogger("cosimdb")

# The kinds of input. Each option applies to some of them.
DOCUMENTS = "documents"
TAXONOMY = "taxonomy"
CROSSWALK = "crosswalk"
RULES = "rules"

DOCUMENT_FORMATS = (
    "csv",
    "tsv",
    "xlsx",
    "parquet",
    "json",
    "jsonl",
    "lines",
    "libsvm",
    "lshtc",
    "fasttext",
)
RDF_FORMATS = ("turtle", "rdfxml", "jsonld")
FORMATS = DOCUMENT_FORMATS + RDF_FORMATS
CODE_SCHEMES = ("prefix", "parts", "padded", "none")
COLUMN_OPTIONS = ("id_column", "text_columns", "label_columns", "level_columns", "field_columns")
"""The options that name columns of documents. Their flags take one name each time."""


def flag(option: str) -> str:
    """Return the command line's name for one of Layout's options.

    >>> flag("text_columns"), flag("taxonomy_columns")
    ('--text-column', '--taxonomy-columns')
    """
    name = "--" + option.replace("_", "-")
    return name.removesuffix("s") if option in COLUMN_OPTIONS else name


def warn_unused(options: Iterable[str], circumstance: str) -> None:
    """Log that each of these options, which the user gave, does nothing."""
    for option in options:
        log.warning("%s has no effect %s.", option, circumstance)


def _option(explanation: str, *read_by: str, default: tuple[()] | None = None) -> Any:
    """Declare an option, with the kinds of input that it applies to."""
    return field(default=default, metadata={"help": explanation, "read_by": read_by})


@dataclass(frozen=True)
class Layout:
    """Options for reading. Column names match in any letter case.

    >>> Layout(text_columns="title").text_columns
    ('title',)
    """

    input_format: str | None = _option(
        f"The documents' format: {', '.join(DOCUMENT_FORMATS)}.", DOCUMENTS, RULES
    )
    id_column: str | None = _option("The column of document ids, or 'none'.", DOCUMENTS)
    text_columns: tuple[str, ...] = _option(
        "A column of text. Repeat it to join several.", DOCUMENTS, default=()
    )
    label_columns: tuple[str, ...] = _option(
        "A column of labels. Repeat it for several.", DOCUMENTS, default=()
    )
    level_columns: tuple[str, ...] = _option(
        "A column that holds one level of each document's path. Repeat it, from the top down.",
        DOCUMENTS,
        default=(),
    )
    field_columns: tuple[str, ...] = _option(
        "A column, such as a brand or a price, that counts as evidence. Repeat it for several.",
        DOCUMENTS,
        default=(),
    )
    label_separator: str | None = _option(
        "What parts several labels in one cell; 'none' takes labels as they are.",
        DOCUMENTS,
        CROSSWALK,
    )
    label_marker: str | None = _option(
        "What stands between a text and the labels at its end.", DOCUMENTS
    )
    path_separator: str | None = _option(
        "What parts the steps of a path, if not ' > '.", DOCUMENTS, TAXONOMY, RULES
    )
    column_names: str | None = _option(
        "Names for documents with no header, such as 'label,text'.", DOCUMENTS
    )
    encoding: str | None = _option(
        "The text encoding, if not UTF-8, UTF-16 or Windows-1252.",
        DOCUMENTS,
        TAXONOMY,
        CROSSWALK,
        RULES,
    )
    sheet: str | None = _option(
        "The workbook's sheet that holds the documents.", DOCUMENTS, CROSSWALK, RULES
    )
    language: str | None = _option(
        "The language in which category names are shown, such as 'en', and that of a new file of "
        "names. Names in other languages are kept.",
        TAXONOMY,
    )
    taxonomy_format: str | None = _option(
        "The format of the hierarchy and names files.", TAXONOMY, CROSSWALK
    )
    taxonomy_columns: str | None = _option(
        "What each column of the hierarchy or names file holds, such as 'id,-,parent,name'. "
        "Roles: id, child, parent, name, path, level, level id, synonyms, description, - to skip.",
        TAXONOMY,
    )
    code_scheme: str | None = _option(
        "How codes show their parents: prefix (11, 111), parts (1.2, 1.2.10), padded (1000, 1100) "
        "or none.",
        TAXONOMY,
    )
    crosswalk_columns: str | None = _option(
        "A crosswalk's old and new column, such as 'v1,v2'.", CROSSWALK
    )
    taxonomy_sheet: str | None = _option(
        "The workbook's sheet that holds the categories.", TAXONOMY, CROSSWALK
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.default == ():  # a list of columns, which may be given as one name
                value = getattr(self, option.name)
                names = (value,) if isinstance(value, str) else tuple(value or ())
                object.__setattr__(self, option.name, names)
        for chosen in (self.input_format, self.taxonomy_format):
            if chosen not in (None, *FORMATS):
                raise CosimError(f"{chosen!r} is not a format. Choose from: {', '.join(FORMATS)}.")
        if self.code_scheme not in (None, *CODE_SCHEMES):
            choices = ", ".join(CODE_SCHEMES)
            raise CosimError(f"{self.code_scheme!r} is no scheme of codes. Choose from: {choices}.")

    def asked(self, options: Iterable[str]) -> list[str]:
        """Return the flags of those options that the user gave in this call."""
        return [flag(name) for name in options if getattr(self, name) not in (None, ())]

    def for_columns(self, names: Sequence[str]) -> "Layout":
        """Return the options for rows with these columns. `RememberedLayout` overrides this."""
        return self


def options_for(*inputs: str) -> list[Field]:
    """Return the options of `Layout` that apply to any of these kinds of input.

    >>> [option.name for option in options_for(CROSSWALK) if "column" in option.name]
    ['crosswalk_columns']
    """
    return [option for option in fields(Layout) if set(inputs) & set(option.metadata["read_by"])]
