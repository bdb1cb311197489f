"""Check what was read, in any format: a label or an id must not be unparsed structure."""

import re
from collections import Counter
from collections.abc import Container

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown, split_labels, split_path
from cosimdb.readers.layout import Layout
from cosimdb.records import Category, Label

NO_CATEGORY = "(none)"
_ONE_LABEL_ADVICE = "If it is one label as it stands, give --label-separator none."
_LIKE_A_HEADER = "looks like a header"
_LIKE_A_LINE = "looks like a whole line"
_FAULTS = {
    r"[\r\n]": "holds a line break",
    r"\t": _LIKE_A_LINE,
    r"^\[.*,.*\]$|^\[[^\]]*$|^\{.*[:,}]|^[\[(]['\"]|^\[[{\[]": "looks like a list or JSON",
    r"\w:$": "ends in a colon",
    r"^#(N/A|[A-Z/0]+[!?])$": "is a spreadsheet's error",
    r"^([*?._-]+|nan|NaN|NULL|\\N)$": "is only a placeholder",
    r"(?i)^(labels?|categor(y|ies)|subject_uris)$": _LIKE_A_HEADER,
}
_UNSPLIT_LINE = re.compile(r"(?=[\w.-]*\d)[\w.-]++(?:[,;|]|: )\s?[^\W\d]|\S++ ++: |[,;|]")
"""The start of a line that was not split into an id and a name, such as "12;Shoes"."""
_LABEL_SEPARATORS = ";|#, "
_PATH_SEPARATORS = (">", "»", "::", ":", "/", "|", "\\", ",")


def label_fault(text: str) -> str | None:
    """Return why the text can hardly be a label or an id, or None if it can."""
    for pattern, fault in _FAULTS.items():
        if re.search(pattern, text):
            return fault
    return None


class LabelCheck:
    """Checks the labels of one source, unless they are `known` or are to be taken as they are.

    If it `allows_none`, a row may say that no category fits.
    """

    def __init__(self, layout: Layout, known: Container[str], allows_none: bool = False) -> None:
        self.allows_none = allows_none
        self._layout = layout
        self._known = known
        self._trusted = layout.label_separator == "none"
        self._seen: dict[str, bool] = {}  # each label, and whether its column's name is a plural

    def split(self, cell: str, separator: str | None, plural: bool = False) -> list[str]:
        """Return the labels in a cell of plain text. Raise a RowError if one cannot be a label."""
        labels = [cell] if cell in self._known else split_labels(cell, separator)
        for label in filter(None, labels):
            if not self._trusted and label not in self._known:
                _check_label(label)
            self._seen[label] = plural
        return labels

    def says_none(self, label: Label) -> bool:
        """Return whether a label is the word for no category, and no category's own id."""
        is_the_word = isinstance(label, str) and label.lower() == NO_CATEGORY
        return self.allows_none and is_the_word and label not in self._known

    def finish(self, first_labels: set[Label], file: str) -> None:
        """Raise for what shows only when all labels have been seen.

        `first_labels` need hold only the first three distinct ones.
        """
        if first_labels == {"0", "1"} and not self._trusted and "0" not in self._known:
            raise InputError(
                "the only labels are 0 and 1. If each label has a column of its own, give "
                "--label-column for each of them. If 0 and 1 are the categories, give "
                "--label-separator none.",
                file,
            )
        if self._layout.label_separator:
            return
        for separator in _LABEL_SEPARATORS:
            if label := self._find_joined_label(separator):
                cause = (
                    f"{shown(label)} looks like several labels. "
                    f"Give --label-separator {separator!r}. {_ONE_LABEL_ADVICE}"
                )
                raise InputError(cause, file)

    def _find_joined_label(self, separator: str) -> str | None:
        """Return a label such as "a;b", where "a" and "b" are labels too or the tops of paths."""
        top_of = {label: self._top_step(label) for label in self._seen}
        tops = set(top_of.values())
        # "Food, Drink" is a name if it heads a path, as in "Food, Drink > Tea".
        path_heads = {top for label, top in top_of.items() if top != label}
        parts_of = {
            label: set(filter(None, split_labels(label, separator)))
            for label in self._seen
            if separator in label and label not in self._known and label not in path_heads
        }
        uses = Counter(part for parts in parts_of.values() for part in parts)

        joined = []
        for label, parts in sorted(parts_of.items()):
            if len(parts) < 2:
                continue
            all_are_labels = all(self._top_step(part) in tops for part in parts)
            # In a column such as "tags", one part that is met elsewhere is evidence enough.
            may_be_list = self._seen[label] and separator != " " and top_of[label] == label
            shares_part = any(uses[part] > 1 or part in tops for part in parts)
            if all_are_labels or (may_be_list and shares_part):
                joined.append(label)

        # Names hold spaces and commas of their own, so chance must be ruled out.
        least_share = 0.5 if separator == " " else 0.25
        least_count = 3 if separator == " " else 1
        return joined[0] if len(joined) >= max(least_share * len(parts_of), least_count) else None

    def _top_step(self, label: str) -> str:
        steps = split_path(label, self._layout.path_separator)
        return steps[0] if steps else ""


def _check_label(label: str) -> None:
    if fault := label_fault(label):
        cause = f"the label {shown(label)} {fault}."
        if "\n" in label:
            cause += " If it is several, give --label-separator '\\n'."
        raise RowError(f"{cause} {_ONE_LABEL_ADVICE}")


def check_category_ids(categories: list[Category], file: str, advice: str) -> None:
    """Raise for ids that a misread line leaves. One odd id among many is taken as meant."""
    faults = []
    for category in categories:
        is_unnamed = category.name in (None, category.id)
        if is_unnamed and _UNSPLIT_LINE.match(category.id):
            fault: str | None = _LIKE_A_LINE
        else:
            fault = label_fault(category.id)
        if fault and fault != _LIKE_A_HEADER:
            faults.append((category.id, fault))
    multiline = [(id, fault) for id, fault in faults if "\n" in id]
    if multiline or len(faults) > 0.1 * len(categories):
        id, fault = (multiline or faults)[0]
        raise InputError(f"the id {shown(id)} {fault}. {advice}", file)


def check_truly_flat(categories: list[Category], file: str) -> None:
    """Raise if a list with no hierarchy seems to hold paths with an unusual separator."""
    if len(categories) < 2 or any(category.parents for category in categories):
        return
    names = [category.name for category in categories if category.name]
    names = [name for name in names if "://" not in name]
    for separator in _PATH_SEPARATORS:
        paths = [name for name in names if separator in name]
        if separator == ",":  # a comma with a space after it is prose
            paths = [path for path in paths if ", " not in path]
        if 2 * len(paths) <= len(categories):
            continue
        # Names such as "Arzt/Ärztin" share no top, and their tops are no categories.
        tops = {path.split(separator)[0].strip() for path in paths}
        if separator in (">", "»") or 2 * len(tops) <= len(paths) or tops.issubset(names):
            cause = (
                f"these look like paths. Give --path-separator '{separator}'. "
                "If they are not, give the file with --names."
            )
            raise InputError(cause, file)
