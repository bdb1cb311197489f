"""Tell who gave an ingested row its labels, by the columns that cosimdb's own files have."""

from collections.abc import Mapping
from typing import Any

import orjson

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import as_code, shown
from cosimdb.readers.row_ids import bad_document
from cosimdb.records import AUDIT_COLUMNS, HISTORY_COLUMN, Document
from cosimdb.store.editing import Kind, Provenance
from cosimdb.store.exported_history import parse_history
from cosimdb.store.history import MACHINE, SOURCE
from cosimdb.store.taxonomy_edit import TaxonomyEdit

_AUTHORS = {"labelled": SOURCE, "gold": SOURCE, "machine": MACHINE, "unlabelled": None}
_DECISIONS = ("answered", "backed_off", "abstained")
_CLASH_PREFIX = "predicted_"
"""`classify` puts this before the name of an answer's column, if the input has that name too."""


class Provenances:
    """Finds the provenance of the rows of one ingest. Their labels must be category ids."""

    def __init__(self, kind: Kind, taxonomy_edit: TaxonomyEdit) -> None:
        self._kind = kind
        self._taxonomy_edit = taxonomy_edit
        self._plain = Provenance(_AUTHORS[kind])

    def of(self, document: Document) -> Provenance:
        cells = document.metadata
        if not cells:
            return self._plain
        author = self._plain.author
        if HISTORY_COLUMN in cells:
            return self._of_exported(document)
        if author and _answer_column(cells):
            is_own_answer = self._kind == "labelled" and self._is_own_answer(document)
            return Provenance(MACHINE if is_own_answer else author, "classify")
        if author and not AUDIT_COLUMNS.isdisjoint(cells):
            return Provenance(author, "audit")
        return self._plain

    def check(self, document: Document) -> None:
        """Raise a RowError if a row from one of cosimdb's files cannot be stored as it is."""
        try:
            if HISTORY_COLUMN in document.metadata:
                _check_history(document)
            elif self._plain.author:
                self._check_labels(document)
        except RowError as error:
            raise bad_document(error, document) from None

    def _check_labels(self, document: Document) -> None:
        cells = document.metadata
        is_answer = _answer_column(cells) == "labels"
        if not document.labels and (is_answer or not AUDIT_COLUMNS.isdisjoint(cells)):
            raise RowError("the row is still without a label. If no category fits, write (none).")
        if is_answer and _answer_cell(cells, "decision") == "backed_off":
            taxonomy_edit = self._taxonomy_edit
            for label in map(str, document.labels):
                if label not in taxonomy_edit.taxonomy or taxonomy_edit.is_heading(label):
                    raise RowError(
                        f"the label {shown(label)} is an answer of `classify` that backed off, not "
                        "a true label. Give the exact category, or empty the row's decision cell."
                    )

    def _of_exported(self, document: Document) -> Provenance:
        """Return an export's row's provenance. An option that overrules its history drops it."""
        history = document.metadata[HISTORY_COLUMN]
        as_json = orjson.dumps(history).decode()
        if history.get("absent"):
            return Provenance(None, "absent", as_json)
        author = self._plain.author if document.labels else None
        if document.labels and self._kind in ("machine", "unlabelled"):
            return Provenance(author)
        return Provenance(author, "export", as_json)

    def _is_own_answer(self, document: Document) -> bool:
        """Return whether nobody has corrected the row. With no sign of that, nobody has."""
        cells = document.metadata
        labels = set(document.labels)
        if _answer_column(cells) == "category":
            name = _answer_cell(cells, "category_name")
            taxonomy = self._taxonomy_edit.taxonomy
            names = {taxonomy.name(str(label)) for label in labels if label in taxonomy}
            return name is None or names == {as_code(name)}
        if _answer_cell(cells, "decision") != "answered":
            return False
        return labels.issuperset(_candidates(cells)[: len(labels)])


def _answer_column(cells: Mapping[str, Any]) -> str | None:
    """Return which of an answer's columns the row's labels were read from, if any.

    That is the one which the metadata lacks: "labels", or the first candidate's "category".
    """
    if _answer_cell(cells, "decision") not in _DECISIONS:
        return None
    if "labels" not in cells and _CLASH_PREFIX + "labels" not in cells:
        return "labels"
    if _answer_cell(cells, "category_name") and _answer_cell(cells, "category") is None:
        return "category"
    return None


def _answer_cell(cells: Mapping[str, Any], name: str) -> Any:
    return cells.get(_CLASH_PREFIX + name, cells.get(name))


def _candidates(cells: Mapping[str, Any]) -> list[str]:
    """Return the ids of the candidates that are still in the row, best first."""
    listed = cells.get("candidates")
    if isinstance(listed, list):
        return [str(one.get("category")) for one in listed if isinstance(one, Mapping)]
    candidates: list[str] = []
    cell = _answer_cell(cells, "category")
    while cell not in (None, ""):
        candidates.append(as_code(cell))
        cell = _answer_cell(cells, f"category_{len(candidates) + 1}")
    return candidates


def _check_history(document: Document) -> None:
    try:
        parse_history(document.id or "", document.metadata[HISTORY_COLUMN])
    except ValueError:
        raise RowError(
            f"its {HISTORY_COLUMN} is not as `export` wrote it. Remove that key, to ingest the row "
            "without its history."
        ) from None
