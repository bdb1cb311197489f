"""Tell who gave an ingested row its labels, by the columns that cosimdb's own files have."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, get_args

import orjson

from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import as_code, shown
from cosimdb.readers.columns import column_key
from cosimdb.readers.reading import Reading
from cosimdb.readers.row_ids import bad_document
from cosimdb.records import AUDIT_COLUMNS, HISTORY_COLUMN, Decision, Document
from cosimdb.store.editing import Kind, Provenance
from cosimdb.store.exported_history import parse_history
from cosimdb.store.history import MACHINE, SOURCE
from cosimdb.store.taxonomy_edit import TaxonomyEdit
from cosimdb.writers.answers import CLASH_PREFIX

_AUTHORS = {"labelled": SOURCE, "gold": SOURCE, "machine": MACHINE, "unlabelled": None}
_DECISIONS = get_args(Decision)


class Provenances:
    """Finds the provenance of the rows of one source. Their labels must be category ids."""

    def __init__(self, kind: Kind, taxonomy_edit: TaxonomyEdit, reading: Reading) -> None:
        self._reading = reading
        self._kind = kind
        self._taxonomy_edit = taxonomy_edit
        self._plain = Provenance(_AUTHORS[kind])

    def of(self, document: Document) -> Provenance:
        cells = self._cells(document)
        if not cells:
            return self._plain
        author = self._plain.author
        if HISTORY_COLUMN in cells:
            return self._of_exported(document)
        if author and self._answer_column(cells):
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

    def _cells(self, document: Document) -> Mapping[str, Any]:
        """Return a row's metadata, with the columns of an answer named as `classify` wrote them."""
        spellings = self._spellings
        if not spellings:
            return document.metadata
        return {spellings.get(name, name): cell for name, cell in document.metadata.items()}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each column's name in snake case, if another program has respelt an answer's header."""
        names = {name: column_key(name).replace(" ", "_") for name in self._reading.columns}
        is_respelt = "decision" in names.values() and "decision" not in names
        return names if is_respelt else {}

    def _check_labels(self, document: Document) -> None:
        cells = self._cells(document)
        is_answer = self._answer_column(cells) == "labels"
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
        if "digest" not in history:  # the document was not in the store
            return Provenance(None, "absent", as_json)
        author = self._plain.author if document.labels else None
        if document.labels and self._kind in ("machine", "unlabelled"):
            return Provenance(author)
        return Provenance(author, "export", as_json)

    def _is_own_answer(self, document: Document) -> bool:
        """Return whether nobody has corrected the row. With no sign of that, nobody has."""
        cells = self._cells(document)
        labels = set(document.labels)
        if self._answer_column(cells) == "category":
            name = _answer_cell(cells, "category_name")
            taxonomy = self._taxonomy_edit.taxonomy
            known = [taxonomy[str(label)] for label in labels if label in taxonomy]
            fits = {as_code(name) in (category.names or [category.id]) for category in known}
            return name is None or fits == {True}
        if _answer_cell(cells, "decision") != "answered":
            return False
        return labels.issuperset(_candidates(cells)[: len(labels)])

    def _answer_column(self, cells: Mapping[str, Any]) -> str | None:
        """Return which of an answer's columns the row's labels were read from, if any.

        That is "labels", or the first candidate's "category".
        """
        if _answer_cell(cells, "decision") not in _DECISIONS:
            return None
        for column in self._reading.named("label") or ("labels",):
            written = self._spellings.get(column, column)
            name = written.removeprefix(CLASH_PREFIX)
            is_the_inputs = CLASH_PREFIX + written in cells
            if name in ("labels", "category") and not is_the_inputs:
                return name
        return None


def _answer_cell(cells: Mapping[str, Any], name: str) -> Any:
    return cells.get(CLASH_PREFIX + name, cells.get(name))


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
