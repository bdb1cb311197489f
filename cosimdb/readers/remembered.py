"""The reading options that a store remembers, so that every command reads the same text."""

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

OPTIONS, GUESSED_TEXTS = "reading", "guessed_text_columns"
"""Keys of `Manifest.remembered`."""
_LABELS = ("label_columns", "level_columns")
_REMEMBERED = (
    *("id_column", "text_columns", "field_columns", *_LABELS),
    *("label_separator", "label_marker", "path_separator", "language"),
)
"""They say what the data means. The others, such as the encoding, describe one file."""
_EXPORTED = {"id", "text", "labels", "fields", "metadata", "rejected"}
_ANSWERED = {"labels", "decision", "category path"}
"""Columns that `classify` adds to a table."""


@dataclass(frozen=True)
class RememberedLayout(Layout):
    """The given options over the remembered ones, which apply where a file's columns fit them."""

    given: Layout = field(default_factory=Layout)
    guessed_texts: Sequence[str] = ()
    warned: list[str] = field(default_factory=list, compare=False)

    def asked(self, options: Iterable[str]) -> list[str]:
        return self.given.asked(options)

    def for_columns(self, names: Sequence[str]) -> Layout:
        if AUDIT_COLUMNS.intersection(names):  # a list that cosimdb wrote
            return self.given
        keys = set(map(column_key, names))
        answered = keys >= _ANSWERED and "predicted labels" not in keys
        if answered and "predicted category" not in keys:
            keys.discard("category")  # it is the best guess, and `labels` is what a person corrects

        def lacking(columns: Sequence[str]) -> list[str]:
            return [
                it
                for it in columns
                if not keys & {column_key(it), column_key(it.partition(".")[0])}
            ]

        unfit = [option for option in _LABELS if lacking(getattr(self, option))]
        if answered and all(it in unfit or not getattr(self, it) for it in _LABELS):
            unfit += ["label_separator", "path_separator"]
        if self.id_column not in (None, "none") and lacking([str(self.id_column)]):
            unfit.append("id_column")
        texts = self.text_columns or self.guessed_texts
        if (absent := lacking(texts)) and not self.given.text_columns:
            if "text" in keys and (keys <= _EXPORTED or len(absent) == len(texts)):
                unfit.append("text_columns")  # its one text stands for the joined columns
            elif not self.warned:
                self.warned.extend(absent)
                logging.getLogger("cosimdb").warning(
                    "The store's texts come from %s, and this input has rows without %s.",
                    *(listed(texts), listed(absent)),
                )
        kept = {it: getattr(self, it) for it in _REMEMBERED if it not in unfit}
        return replace(self.given, **kept)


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
            if remembered and option.name in _REMEMBERED:
                circumstance += ", and is only remembered"
            warn_unused(layout.asked([option.name]), circumstance)
    return layout


def recall(given: Layout, remembered: Mapping[str, Any]) -> Layout:
    """The layout to read documents by."""
    options = _updated(remembered.get(OPTIONS, {}), given)
    forgotten: dict[str, Any] = {it: () for it in _REMEMBERED if getattr(given, it) == ("none",)}
    given = replace(given, **forgotten)
    guessed = remembered.get(GUESSED_TEXTS, ())
    if not options and not guessed:
        return given
    return RememberedLayout(**asdict(given) | options, given=given, guessed_texts=guessed)


def recall_for_taxonomy(given: Layout, remembered: Mapping[str, Any]) -> Layout:
    return replace(given, language=given.language or remembered.get(OPTIONS, {}).get("language"))


def remember(given: Layout, texts: Sequence[str], remembered: dict[str, Any], lead: bool) -> None:
    """Note the options of an ingest, and the text columns that it read.

    Only files that `lead`, the labelled ones, change what is noted already.
    """
    earlier = remembered.get(OPTIONS, {})
    if options := _updated(earlier, given) | ({} if lead else earlier):
        remembered[OPTIONS] = options
    else:
        remembered.pop(OPTIONS, None)
    if lead and "text_columns" not in options and set(map(column_key, texts)) - {"text"}:
        remembered.setdefault(GUESSED_TEXTS, list(texts))


def _updated(earlier: Mapping[str, Any], given: Layout) -> dict[str, Any]:
    """As JSON holds them. The column `none` forgets the earlier ones."""
    values = {name: getattr(given, name) for name in _REMEMBERED if getattr(given, name)}
    outdone = _LABELS if values.keys() & set(_LABELS) else ()
    options = {name: value for name, value in earlier.items() if name not in outdone}
    options |= {name: list(it) if isinstance(it, tuple) else it for name, it in values.items()}
    return {name: value for name, value in options.items() if value != ["none"]}
