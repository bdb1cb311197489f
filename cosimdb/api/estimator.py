"""A scikit-learn estimator over a store."""

import logging
import os
import shutil
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

import numpy as np

from cosimdb.api import store as stores
from cosimdb.api.store import Place, Store
from cosimdb.commands.ingest import read_categories
from cosimdb.errors import CosimError, needs_extra
from cosimdb.readers.cells import as_labels
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Answer, Category, Document, Label, text_id
from cosimdb.settings import Settings
from cosimdb.store.generations import Folder
from cosimdb.store.schema import statement
from cosimdb.taxonomy import Taxonomy

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_consistent_length, check_is_fitted

log = logging.getLogger("cosimdb")
_CANDIDATES = 100  # more than any method ranks


class CosimClassifier(ClassifierMixin, BaseEstimator):
    """Classifies raw texts, alone or with fields. docs/scikit-learn.md describes the parameters.

    `fit` makes a temporary store, `store_`, which is removed when nothing refers to it any more.
    """

    _fields: frozenset[str] = frozenset()  # their names; an older pickle has none

    def __init__(
        self,
        *,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        hierarchy: Any = None,
        names: Any = None,
        labels: str = "auto",
        text_column: str = "text",
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.settings = settings
        self.hierarchy = hierarchy
        self.names = names
        self.labels = labels
        self.text_column = text_column
        self.threads = threads

    @classmethod
    def from_store(cls, path: Place, **parameters: Any) -> Self:
        """An estimator over a trained store. `partial_fit` adds to it; `fit` leaves it alone."""
        self = cls(**parameters)
        store = stores.open(path, threads=self.threads)
        store.classify_text("")  # says so if there is no model
        answers = store.sql(statement("review/possible_answers"))
        form = "lists" if any(row["multi_label"] for row in answers) else "ids"
        self._start(store, form, temporary=False)
        self._fields = frozenset(store.status()["reading"].get("field_columns", ()))
        self._sizes.update({row["id"]: row["documents"] for row in answers})
        self._number_classes(row["id"] for row in answers)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from these texts alone, in a new store."""
        return self._fit_anew(X, y, ())

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add texts, and refit only the clusters that they touch. New classes may come any time."""
        classes = () if classes is None else classes
        if not hasattr(self, "store_"):
            return self._fit_anew(X, y, classes)
        if not self._temporary and (self.hierarchy is not None or self.names is not None):
            warnings.warn(
                "the store has its own taxonomy, so `hierarchy` and `names` are not used. "
                "Give them to `store_.ingest`.",
                stacklevel=2,
            )
        self._learn(X, y, classes)
        return self

    def predict(self, X: Any) -> Any:
        """Labels in the form of `y`. A text with no candidate gets the commonest class, or []."""
        answers = self._answers(X)
        if self._form == "lists":
            decided = ([self._columns.get(id) for id in answer["labels"]] for answer in answers)
            return [self.classes_[[n for n in row if n is not None]].tolist() for row in decided]
        return self.classes_[self._first_choices(answers)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. A row adds up to 1, unless the labels are lists."""
        rows = [self._chances(answer) for answer in self._answers(X)]
        table = np.zeros((len(rows), len(self.classes_)))
        for row, chances in zip(table, rows, strict=True):
            row[list(chances)] = list(chances.values())
            if self._form != "lists":
                # Spread evenly, what the candidates leave over does not change their order.
                row += max(1 - row.sum(), 0) / len(row) if chances else self._prior
                row /= row.sum()
        return table

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose first choice is a true label, as `evaluate` counts accuracy."""
        choices, truths = self._first_choices(self._answers(X)), classes_by_row(y, self._form)
        check_consistent_length(choices, truths, sample_weight)
        labels = list(self._classes)
        right = [labels[n] in map(as_label, row) for n, row in zip(choices, truths, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def save(self, path: Place) -> Store:
        """Copy the store to a new folder, for the command line or `from_store`."""
        check_is_fitted(self)
        try:
            shutil.copytree(self.store_.path, Path(path).expanduser(), symlinks=True)
        except FileExistsError:
            raise CosimError(f"{path} exists already. Give a new folder.") from None
        return stores.open(path)

    def set_params(self, **parameters: Any) -> Self:
        """Also takes one setting at a time, as in `settings__cost=0`, for grid searches."""
        nested = [name for name in parameters if name.startswith("settings__")]
        single = {name.removeprefix("settings__"): parameters.pop(name) for name in nested}
        super().set_params(**parameters)
        if single:
            self.settings = {**(self.settings or {}), **single}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A temporary store travels as its files, and a user's own as its path."""
        state = dict(super().__getstate__())
        if store := state.get("store_"):
            files = Folder(store.path).current().path.iterdir()
            own = self._temporary
            state["store_"] = {it.name: it.read_bytes() for it in files} if own else store.path
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(kept := state.get("store_"), Path):
            self.store_ = stores.open(kept, threads=self.threads)
        elif kept:
            self.store_ = _temporary_store(self.threads)
            (self.store_.path / "current").mkdir()
            for name, content in kept.items():
                (self.store_.path / "current" / name).write_bytes(content)

    def _fit_anew(self, X: Any, y: Any, classes: Iterable[Any]) -> Self:
        """The work is done on a twin, so that a failure leaves this estimator as it was."""
        twin = type(self)(**self.get_params(deep=False))
        twin._start(_temporary_store(self.threads), label_form(y, self.labels), temporary=True)
        twin._learn(X, y, classes)
        self.__dict__.update(twin.__dict__)
        return self

    def _start(self, store: Store, form: str, temporary: bool) -> None:
        self.store_, self._form, self._temporary = store, form, temporary
        self._classes: dict[Label, Any] = {}  # the user's own values, in the order of classes_
        self._sizes: Counter[Label] = Counter()
        self._fields = frozenset()

    def _learn(self, X: Any, y: Any, classes: Iterable[Any]) -> None:
        samples, rows = documents_of(X, self.text_column), classes_by_row(y, self._form)
        check_consistent_length(samples, rows)
        values = [*(value for row in rows for value in row), *map(plain, classes)]
        settings = {**(self.settings or {}), **({"method": self.method} if self.method else {})}
        Settings().changed(settings)  # refuses a bad one before anything is stored
        labels = [tuple(map(as_label, row)) for row in rows]
        generation = self.store_.status()["generation"] if self._classes else 0
        taxonomy = {} if self._classes else self._taxonomy(values)
        documents = _labelled(samples, labels, generation)
        self.store_.ingest(documents, add_categories=True, force=True, **taxonomy)
        self.store_.retrain(settings=settings)
        self._sizes.update(label for row in labels for label in row)
        self._fields = self._fields.union(*(sample.fields for sample in samples))
        self._number_classes(values)

    def _taxonomy(self, classes: list[Any]) -> dict[str, Any]:
        """The sources for `ingest`, unless they could name the wrong classes."""

        def leaves() -> set[str]:
            given = Taxonomy(read_categories(self.hierarchy, self.names, Layout(), []))
            return {it.id for it in given if not given.children(it.id)}

        if self.hierarchy is None and self.names is None:
            return {}
        if self._form == "ids" and may_be_renumbered(set(classes), leaves):
            warnings.warn(
                "y may have been renumbered from 0, as VotingClassifier and cross_val_predict do, "
                "so `hierarchy` and `names` are not used. If these are the true ids, give them "
                "as strings.",
                stacklevel=2,
            )
            return {}
        return {"hierarchy": self.hierarchy, "names": self.names}

    def _number_classes(self, values: Iterable[Any]) -> None:
        known = {as_label(value): value for value in dict.fromkeys(values)} | self._classes
        self._classes = dict(sorted(known.items(), key=lambda item: sort_key(item[1])))
        self.classes_ = class_array(list(self._classes.values()), self._form)
        sizes = np.array([self._sizes[label] for label in self._classes], float)
        self._prior = (sizes + 1) / (sizes + 1).sum()
        # A label may be a name or a path, so the store's category is found as `ingest` found it.
        rows = self.store_.sql(statement("ingest/read_categories"))
        resolver = Resolver(Taxonomy(Category(*row.values()) for row in rows), add_categories=True)
        self._columns = {
            resolver.resolve(Document(None, "", (label,)))[0]: column
            for column, label in enumerate(self._classes)
        }

    def _answers(self, X: Any) -> Iterator[Answer]:
        check_is_fitted(self)
        if hasattr(X, "columns") and (lacking := self._fields - _columns_of(X)):
            warnings.warn(f"X lacks the learnt fields {sorted(lacking)}.", stacklevel=3)
        documents = documents_of(X, self.text_column)
        field_names = {name for document in documents for name in document.fields}
        for caveat in self.store_.caveats(fields=field_names):
            log.warning("%s", caveat)
        return self.store_.classify(documents, top=_CANDIDATES, warn=False)

    def _chances(self, answer: Answer) -> dict[int, float]:
        """By column, best first. A category that no label has named is no class."""
        shown = (it for it in answer["candidates"] if it["category"] in self._columns)
        return {self._columns[it["category"]]: it["probability"] for it in shown}

    def _first_choices(self, answers: Iterable[Answer]) -> list[int]:
        commonest = int(self._prior.argmax())
        return [next(iter(self._chances(answer)), commonest) for answer in answers]


def _columns_of(frame: Any) -> set[str]:
    return set(map(str, getattr(frame, "column_names", frame.columns)))


def _temporary_store(threads: int | None) -> Store:
    folder = mkdtemp(prefix="cosimdb-estimator-")
    store = stores.open(folder, threads=threads)
    weakref.finalize(store, _remove, folder, os.getpid())
    return store


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave its parent's store alone
        shutil.rmtree(folder, ignore_errors=True)


def _labelled(
    samples: Sequence[Document], labels: Sequence[tuple[Label, ...]], generation: int
) -> Iterator[Document]:
    """Every row gets an id of its own, which does not depend on the order of the rows."""
    copies: Counter[str] = Counter()
    for sample, filed in zip(samples, labels, strict=True):
        digest = text_id(f"{sorted(map(repr, filed))}{sample.text}", sample.fields)
        copies[digest] += 1
        yield sample._replace(id=f"{digest}-{generation}-{copies[digest]}", labels=filed)


def documents_of(X: Any, text_column: str) -> list[Document]:
    """`X` is raw texts, or a frame whose columns other than the text are fields."""
    if hasattr(X, "columns"):
        return _of_frame(X, text_column)
    flat = not isinstance(X, str | bytes) and len(getattr(X, "shape", [0])) == 1
    texts = list(X) if flat else []
    if not flat or not all(isinstance(text, str) for text in texts):
        raise ValueError(
            "X must be a frame, or a list or one column of raw texts with none missing."
        )
    return [Document(None, text) for text in texts]


def _of_frame(frame: Any, text_column: str) -> list[Document]:
    names = list(map(str, getattr(frame, "column_names", frame.columns)))
    if text_column not in names:
        raise ValueError(
            f"X has no column {text_column!r}. Name its raw texts with text_column; the others "
            f"are then fields. The columns are {names}."
        )
    names.remove(text_column)
    layout = Layout(id_column="none", text_columns=(text_column,), field_columns=tuple(names))
    rows = read_documents(frame, layout, labelled=False)
    return [Document(None, row.text, fields=row.fields) for row in rows]


LABEL_FORMS = ("auto", "ids", "lists", "levels")
_LISTS = (list, tuple, set, frozenset, np.ndarray)


def label_form(y: Any, given: str) -> str:
    if given not in LABEL_FORMS:
        raise ValueError(f"labels cannot be {given!r}. Choose from: {', '.join(LABEL_FORMS)}.")
    if given != "auto":
        return given
    if len(getattr(y, "shape", ())) != 2:
        return "lists" if any(isinstance(row, _LISTS) for row in y) else "ids"
    if hasattr(y, "nnz") or set(np.asarray(y).ravel().tolist()) <= {0, 1}:
        raise ValueError(
            "y looks like an indicator matrix. Give each text's list of labels, "
            "or labels='levels' if its columns are levels."
        )
    return "levels"


def classes_by_row(y: Any, form: str) -> list[list[Any]]:
    """In the form `levels`, a class is a tuple with a step for each level."""
    rows = list(np.asarray(y) if hasattr(y, "columns") else y)
    if any(isinstance(row, _LISTS) == (form == "ids") for row in rows):
        wanted = "one label" if form == "ids" else f"a list, since its labels are {form}"
        raise ValueError(f"each row of y must be {wanted}.")
    return [list(map(plain, row)) if form == "lists" else [plain(row)] for row in rows]


def may_be_renumbered(classes: set[Any], leaves: Callable[[], set[str]]) -> bool:
    """Whether the classes could be positions 0, 1, 2... that stand for other ids of a taxonomy.

    A fold may lack some of the positions, the first among them.

    >>> ids = lambda: {"1", "2", "3"}
    >>> [may_be_renumbered(classes, ids) for classes in ({0, 1, 2}, {1, 2}, {1, 2, 3}, {"1", "2"})]
    [True, True, False, False]
    """
    if not classes or not all(type(it) is int and 0 <= it < 2 * len(classes) for it in classes):
        return False
    ids, last = leaves(), max(classes)
    if ids == set(map(str, range(last + 1))):  # each id is its own position
        return False
    return 0 in classes or last < len(ids)


def plain(value: Any) -> Any:
    """Hashable, and in Python's own types."""
    if isinstance(value, _LISTS):
        return tuple(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def as_label(value: Any) -> Label:
    if not (labels := as_labels([value], None)):
        raise ValueError(f"y holds the empty label {value!r}. Leave that text out.")
    return labels[0]


def sort_key(value: Any) -> list[tuple[bool, Any]]:
    """Numbers sort as numbers, and before any text."""
    steps = value if isinstance(value, tuple) else (value,)
    return [(False, it) if isinstance(it, int | float) else (True, str(it)) for it in steps]


def class_array(values: list[Any], form: str) -> np.ndarray:
    if form == "levels":
        depth = max(map(len, values))
        values = [(*path, *[""] * (depth - len(path))) for path in values]
        mixed = np.array(values, object)
    else:
        mixed = np.fromiter(values, object)
    # NumPy would turn numbers that stand beside texts into texts.
    kinds = set(map(type, mixed.flat))
    return np.array(values) if len(kinds) == 1 and kinds != {tuple} else mixed
