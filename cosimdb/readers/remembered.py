"""Combine the reading options of one call with those that the store remembers.

A store remembers what its files mean, so that every command reads the same text from them.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from cosimdb.errors import CosimError
from cosimdb.readers.cells import listed
from cosimdb.readers.columns import column_key
from cosimdb.readers.layout import Layout, options_for, warn_unused
from cosimdb.records import AUDIT_COLUMNS

log = logging.getLogger("cosimdb")

OPTIONS = "reading"
"""In `Manifest.remembered`: the options that ingests were given."""
GUESSED_TEXTS = "guessed_text_columns"
"""In `Manifest.remembered`: the text columns that an ingest found for itself."""

_REMEMBERED_OPTIONS = (
    "id_column",
    "text_columns",
    "field_columns",
    "label_columns",
    "level_columns",
    "label_separator",
    "label_marker",
    "path_separator",
    "language",
)
"""These say what the data means. The others, such as the encoding, describe one file."""
_LABEL_OPTIONS = ("label_columns", "level_columns")
"""The two ways to say where the labels are. Giving either replaces both."""
_EXPORT_COLUMNS = {"id", "text", "labels", "fields", "metadata", "rejected"}
"""The columns of an export, or of the rows that were set aside from one."""
_ANSWER_COLUMNS = {"labels", "decision", "category path"}
"""Columns that `classify` adds to a table. If a name is taken, "predicted" comes before it."""


@dataclass(frozen=True)
class RememberedLayout(Layout):
    """The given options over the remembered ones, which apply where a file's columns fit them."""

    given: Layout = field(default_factory=Layout)
    guessed_texts: Sequence[str] = ()
    warned_of: list[str] = field(default_factory=list, compare=False)  # absent text columns

    def asked(self, options: Iterable[str]) -> list[str]:
        return self.given.asked(options)

    def for_columns(self, names: Sequence[str]) -> Layout:
        """Return the given options, and the remembered ones that fit rows with these columns."""
        if AUDIT_COLUMNS.intersection(names):  # a list that cosimdb wrote
            return self.given
        keys = set(map(column_key, names))
        holds_answers = keys >= _ANSWER_COLUMNS and "predicted labels" not in keys
        if holds_answers and "predicted category" not in keys:
            keys.discard("category")  # it is the best guess, and `labels` is what a person corrects

        fitting = set(_REMEMBERED_OPTIONS)
        for option in _LABEL_OPTIONS:
            if _absent(getattr(self, option), keys):
                fitting.remove(option)
        has_own_labels = any(getattr(self, option) for option in fitting & set(_LABEL_OPTIONS))
        if holds_answers and not has_own_labels:  # the labels are as `classify` wrote them
            fitting -= {"label_separator", "path_separator"}
        if self.id_column not in (None, "none") and _absent([str(self.id_column)], keys):
            fitting.remove("id_column")

        texts = self.text_columns or self.guessed_texts
        absent_texts = _absent(texts, keys)
        if absent_texts and not self.given.text_columns:
            is_export = keys <= _EXPORT_COLUMNS
            if "text" in keys and (is_export or len(absent_texts) == len(texts)):
                fitting.remove("text_columns")  # its one text stands for the joined columns
            else:
                self._warn_once(texts, absent_texts)
        return replace(self.given, **{option: getattr(self, option) for option in fitting})

    def _warn_once(self, texts: Sequence[str], absent_texts: list[str]) -> None:
        if not self.warned_of:
            self.warned_of.extend(absent_texts)
            log.warning(
                "The store's texts come from %s, and this input has rows without %s.",
                listed(texts),
                listed(absent_texts),
            )


def given_layout(
    options: Mapping[str, Any],
    inputs: Sequence[str],
    others: Iterable[str] = (),
    remembered: bool = False,
) -> Layout:
    """Return the layout of a call's further keywords, and refuse one that is unknown.

    `inputs` are the kinds that the call reads, and `others` the rest of its keywords. An option
    for another kind gets a warning, even if it will be `remembered` for later calls.
    """
    known = [option.name for option in fields(Layout)]
    for name in options:
        if name not in known:
            near = get_close_matches(name, [*known, *others], 1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise CosimError(f"this method has no option {name!r}.{hint}")
    layout = Layout(**options)
    used = options_for(*inputs)
    for option in fields(Layout):
        if option not in used:
            circumstance = f"with no {' or '.join(option.metadata['read_by'])} to read"
            if remembered and option.name in _REMEMBERED_OPTIONS:
                circumstance += ", and is only remembered"
            warn_unused(layout.asked([option.name]), circumstance)
    return layout


def recall(given: Layout, remembered: Mapping[str, Any]) -> Layout:
    """Return the layout for reading documents: the given options over the remembered ones."""
    options = _merged(remembered.get(OPTIONS, {}), given)
    guessed_texts = remembered.get(GUESSED_TEXTS, ())
    # In a list of columns, `none` only says to forget the remembered ones. It names no column.
    cleared: dict[str, Any] = {
        name: () for name in _REMEMBERED_OPTIONS if getattr(given, name) == ("none",)
    }
    given = replace(given, **cleared)
    if not options and not guessed_texts:
        return given
    values = asdict(given) | options
    return RememberedLayout(**values, given=given, guessed_texts=guessed_texts)


def recall_for_taxonomy(given: Layout, remembered: Mapping[str, Any]) -> Layout:
    """Return the layout for reading categories, for which only the language is remembered."""
    values = asdict(given)
    values["language"] = given.language or remembered_language(remembered)
    return RememberedLayout(**values, given=given)


def remembered_language(remembered: Mapping[str, Any]) -> str | None:
    return remembered.get(OPTIONS, {}).get("language")


def remember_language(given: Layout, remembered: dict[str, Any]) -> None:
    """Record in `remembered` the language whose names are to be shown, if one is given."""
    if given.language:
        remembered[OPTIONS] = remembered.get(OPTIONS, {}) | {"language": given.language}


def remember(
    given: Layout, text_columns: Sequence[str], remembered: dict[str, Any], labelled: bool
) -> None:
    """Record in `remembered` the options of an ingest, and the text columns that it read.

    Only an ingest of `labelled` documents changes an option that is remembered already.
    """
    earlier = remembered.get(OPTIONS, {})
    options = _merged(earlier, given)
    if not labelled:
        options |= earlier
    if options:
        remembered[OPTIONS] = options
    else:
        remembered.pop(OPTIONS, None)
    has_unusual_texts = any(column_key(name) != "text" for name in text_columns)
    if labelled and has_unusual_texts and "text_columns" not in options:
        remembered.setdefault(GUESSED_TEXTS, list(text_columns))


def _merged(earlier: Mapping[str, Any], given: Layout) -> dict[str, Any]:
    """Return the earlier options with the given ones over them, in JSON's types."""
    options = dict(earlier)
    if given.label_columns or given.level_columns:
        for name in _LABEL_OPTIONS:
            options.pop(name, None)
    for name in _REMEMBERED_OPTIONS:
        value = getattr(given, name)
        if value == ("none",):
            options.pop(name, None)
        elif value:
            options[name] = list(value) if isinstance(value, tuple) else value
    return options


def _absent(columns: Sequence[str], keys: set[str]) -> list[str]:
    """Return the columns that are not among the keys. `item.title` may be inside a key `item`."""
    absent = []
    for column in columns:
        outer, _, _ = column.partition(".")
        if column_key(column) not in keys and column_key(outer) not in keys:
            absent.append(column)
    return absent
