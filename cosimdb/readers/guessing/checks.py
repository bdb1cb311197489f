"""The check on what was read, in any format: a label or an id must not be unparsed structure."""

import re
from collections import Counter
from collections.abc import Container

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown, split_labels, split_path
from cosimdb.readers.layout import Layout
from cosimdb.records import Category, Label

_AS_IT_IS = "If it is one label as it stands, give --label-separator none."
_FAULTS = {
    r"[\r\n]": "holds a line break",
    r"\t": "looks like a whole line",
    r"^\[.*,.*\]$|^\[[^\]]*$|^\{.*[:,}]|^[\[(]['\"]|^\[[{\[]": "looks like a list or JSON",
    r"\w:$": "ends in a colon",
    r"^#(N/A|[A-Z/0]+[!?])$": "is a spreadsheet's error",
    r"^([*?._-]+|nan|NaN|NULL|\\N)$": "is only a placeholder",
    r"(?i)^(labels?|categor(y|ies)|subject_uris)$": "looks like a header",
}
_WHOLE_LINE = re.compile(r"(?=[\w.-]*\d)[\w.-]++(?:[,;|]|: )\s?[^\W\d]|\S++ ++: |[,;|]")
_PATH_SIGNS = (">", "»", "::", ":", "/", "|", "\\", ",")


def fault_of(text: str) -> str | None:
    return next((fault for pattern, fault in _FAULTS.items() if re.search(pattern, text)), None)


class LabelCheck:
    """Doubts the labels of one source, unless they are `known` or are to be taken as they are."""

    def __init__(self, layout: Layout, known: Container[str]) -> None:
        self._layout, self._known = layout, known
        self._trusted = layout.label_separator == "none"
        self._seen: dict[str, bool] = {}  # each label, and whether its column is a plural one

    def split(self, cell: str, separator: str | None, plural: bool = False) -> list[str]:
        """The labels in a cell of plain text. Raises a RowError if one cannot be a label."""
        labels = [cell] if cell in self._known else split_labels(cell, separator)
        for label in filter(None, labels):
            if not self._trusted and label not in self._known and (fault := fault_of(label)):
                several = " If it is several, give --label-separator '\\n'." * ("\n" in label)
                raise RowError(f"the label {shown(label)} {fault}.{several} {_AS_IT_IS}")
            self._seen[label] = plural
        return labels

    def finish(self, labels: set[Label], file: str) -> None:
        """What shows only when all labels are known. `labels` need hold only the first three."""
        if labels == {"0", "1"} and not self._trusted and "0" not in self._known:
            raise InputError(
                "the only labels are 0 and 1. If each label has a column of its own, give "
                "--label-column for each of them. If 0 and 1 are the categories, give "
                "--label-separator none.",
                file,
            )
        for separator in "" if self._layout.label_separator else ";|#, ":
            if label := self._joined(separator):
                cause = f"{shown(label)} looks like several labels. Give --label-separator"
                raise InputError(f"{cause} {separator!r}. {_AS_IT_IS}", file)

    def _joined(self, separator: str) -> str | None:
        """A label such as "a;b" where "a" and "b" are labels too, or the tops of others' paths."""

        def top(label: str) -> str:
            return next(iter(split_path(label, self._layout.path_separator)), "")

        tops = set(map(top, self._seen))
        # "Food, Drink" is a name if it heads a path, as in "Food, Drink > Tea".
        names = {top(label) for label in self._seen if top(label) != label}
        parts = {
            label: set(filter(None, split_labels(label, separator)))
            for label in self._seen
            if separator in label and label not in self._known and label not in names
        }
        uses = Counter(part for found in parts.values() for part in found)
        joined = []
        for label, found in sorted(parts.items()):
            # In a column such as "tags" one shared part tells.
            listlike = self._seen[label] and separator != " " and top(label) == label
            shared = listlike and any(uses[part] > 1 or part in tops for part in found)
            if len(found) > 1 and (shared or all(top(part) in tops for part in found)):
                joined.append(label)
        # Names hold spaces and commas of their own, so there chance must be ruled out.
        share = 0.5 if separator == " " else 0.25
        enough = len(joined) >= max(share * len(parts), 3 if separator == " " else 1)
        return joined[0] if enough else None


def check_categories(categories: list[Category], file: str, advice: str) -> None:
    """Refuse ids that a misread line leaves. One odd id among many is taken as meant."""
    faults = []
    for category in categories:
        whole = category.name in (None, category.id) and _WHOLE_LINE.match(category.id)
        if fault := "looks like a whole line" if whole else fault_of(category.id):
            faults.append((category.id, fault))
    faults = [(text, fault) for text, fault in faults if "header" not in fault]
    broken = [(text, fault) for text, fault in faults if "\n" in text]
    if broken or len(faults) > 0.1 * len(categories):
        text, fault = (broken or faults)[0]
        raise InputError(f"the id {shown(text)} {fault}. {advice}", file)


def check_flat(categories: list[Category], file: str) -> None:
    """Refuse to take paths with an unusual separator for a list with no hierarchy."""
    if any(category.parents for category in categories):
        return
    names = [category.name for category in categories if category.name]
    names = [name for name in names if "://" not in name]
    for sign in _PATH_SIGNS:
        # A comma or a slash with a space after it is prose, and "Arzt/Ärztin" shares no top.
        paths = [name for name in names if sign in name and (sign != "," or ", " not in name)]
        tops = [name.split(sign)[0].strip() for name in paths]
        telling = sign in ">»" or 2 * len(set(tops)) <= len(tops) or set(tops) <= set(names)
        if telling and 2 * len(paths) > len(categories) > 1:
            cause = f"these look like paths. Give --path-separator '{sign}'."
            raise InputError(f"{cause} If they are not, give the file with --names.", file)
