"""A scikit-learn estimator over a store.

Users keep pickles of it, so this module's path and the estimator's attributes must not change.
"""

import logging
import os
import shutil
import warnings
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

import numpy as np

from cosimdb.api import store as stores
from cosimdb.api.store import Place, Store
from cosimdb.errors import CosimError, needs_extra
from cosimdb.readers.cells import as_labels
from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.resolver import Resolver
from cosimdb.readers.taxonomies.reader import TaxonomySources
from cosimdb.records import Answer, Category, Document, Label, text_id
from cosimdb.settings import Settings
from cosimdb.store.generations import Folder
from cosimdb.store.schema import statement
from cosimdb.taxonomy import Taxonomy

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_consistent_length, check_is_fitted

log = logging.getLogger("cosimdb")

LABEL_FORMS = ("auto", "ids", "lists", "levels")
"""A row of `y` is one label ("ids"), several ("lists"), or the steps of one path ("levels")."""
_LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
_EVERY_CANDIDATE = 100  # no method ranks more


class CosimClassifier(ClassifierMixin, BaseEstimator):
    """Classifies raw texts, alone or with fields. docs/scikit-learn.md describes the parameters.

    `fit` makes a temporary store, `store_`, which is removed when nothing refers to it any more.
    """

    store_: Store
    classes_: np.ndarray
    _temporary: bool  # the store is the estimator's own
    _form: str  # one of LABEL_FORMS, other than "auto"
    _classes: dict[Label, Any]  # the user's own value for each label, in the order of `classes_`
    _sizes: Counter[Label]  # how many documents have each label
    _prior: np.ndarray  # the probability of each class, for a text with no candidates
    _columns: dict[str, int]  # the place in `classes_` of each category id
    _fields: frozenset[str] = frozenset()  # the learnt fields' names; an older pickle has none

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
        """Return an estimator over a trained store. `partial_fit` adds to it; `fit` does not."""
        estimator = cls(**parameters)
        store = stores.open(path, threads=estimator.threads)
        store.classify_text("")  # raises if there is no model
        answers = store.sql(statement("review/possible_answers"))
        form = "lists" if any(row["multi_label"] for row in answers) else "ids"
        estimator._attach(store, form, temporary=False)
        estimator._fields = frozenset(store.status()["reading"].get("field_columns", ()))
        estimator._sizes.update({row["id"]: row["documents"] for row in answers})
        estimator._add_classes(row["id"] for row in answers)
        return estimator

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
        """Return labels in the form of `y`. With no candidate, the commonest class, or []."""
        answers = self._answers(X)
        if self._form != "lists":
            return self.classes_[self._first_choices(answers)]
        predictions = []
        for answer in answers:
            columns = [self._columns[id] for id in answer["labels"] if id in self._columns]
            predictions.append(self.classes_[columns].tolist())
        return predictions

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a column for each of `classes_`. A row adds up to 1, unless labels are lists."""
        found = [self._probabilities(answer) for answer in self._answers(X)]
        table = np.zeros((len(found), len(self.classes_)))
        for row, probabilities in zip(table, found, strict=True):
            row[list(probabilities)] = list(probabilities.values())
            if self._form == "lists":
                continue
            if probabilities:
                # Spread evenly, what the candidates leave over does not change their order.
                row += max(1 - row.sum(), 0) / len(row)
            else:
                row += self._prior
            row /= row.sum()
        return table

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of texts whose first choice is a true label, as `evaluate` does."""
        choices = self._first_choices(self._answers(X))
        truths = _classes_by_row(y, self._form)
        check_consistent_length(choices, truths, sample_weight)
        labels = list(self._classes)
        is_right = [
            labels[choice] in map(_as_label, truth)
            for choice, truth in zip(choices, truths, strict=True)
        ]
        return float(np.average(is_right, weights=sample_weight))

    def save(self, path: Place) -> Store:
        """Copy the store to a new folder, for the command line or `from_store`."""
        check_is_fitted(self)
        try:
            shutil.copytree(self.store_.path, Path(path).expanduser(), symlinks=True)
        except FileExistsError:
            raise CosimError(f"{path} exists already. Give a new folder.") from None
        return stores.open(path)

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. For grid searches, `settings__cost=0` sets a single setting."""
        nested = [name for name in parameters if name.startswith("settings__")]
        settings = {name.removeprefix("settings__"): parameters.pop(name) for name in nested}
        super().set_params(**parameters)
        if settings:
            self.settings = {**(self.settings or {}), **settings}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Return the state, with a temporary store as its files, and a user's own as its path."""
        state = dict(super().__getstate__())
        store = state.get("store_")
        if store:
            generation = Folder(store.path).current()  # raises if the store has gone
            if self._temporary:
                files = generation.path.iterdir()
                state["store_"] = {file.name: file.read_bytes() for file in files}
            else:
                state["store_"] = store.path
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        saved = state.get("store_")
        if isinstance(saved, Path):
            self.store_ = stores.open(saved, threads=self.threads)
        elif saved:
            self.store_ = _temporary_store(self.threads)
            folder = self.store_.path / "current"
            folder.mkdir()
            for name, content in saved.items():
                (folder / name).write_bytes(content)

    def _fit_anew(self, X: Any, y: Any, classes: Iterable[Any]) -> Self:
        """Fit a clone and take over its state, so that a failure leaves this one as it was."""
        clone = type(self)(**self.get_params(deep=False))
        clone._attach(_temporary_store(self.threads), _label_form(y, self.labels), temporary=True)
        clone._learn(X, y, classes)
        self.__dict__.update(clone.__dict__)
        return self

    def _attach(self, store: Store, form: str, temporary: bool) -> None:
        """Take this store, with no classes as yet."""
        self.store_ = store
        self._form = form
        self._temporary = temporary
        self._classes = {}
        self._sizes = Counter()
        self._fields = frozenset()

    def _learn(self, X: Any, y: Any, classes: Iterable[Any]) -> None:
        """Ingest the texts and retrain. `classes` may name further ones, which have no texts."""
        samples = _documents(X, self.text_column)
        rows = _classes_by_row(y, self._form)
        check_consistent_length(samples, rows)
        values = [value for row in rows for value in row]
        values += map(_plain, classes)
        settings = dict(self.settings or {})
        if self.method:
            settings["method"] = self.method
        Settings().changed(settings)  # refuses a bad one before anything is stored
        labels = [tuple(map(_as_label, row)) for row in rows]

        is_first = not self._classes
        generation = 0 if is_first else self.store_.status()["generation"]
        taxonomy = self._taxonomy_sources(values) if is_first else TaxonomySources()
        self.store_.ingest(
            _with_ids_and_labels(samples, labels, generation),
            hierarchy=taxonomy.hierarchy,
            names=taxonomy.names,
            add_categories=True,
            force=True,
        )
        self.store_.retrain(settings=settings)

        self._sizes.update(label for row in labels for label in row)
        self._fields |= {name for sample in samples for name in sample.fields}
        self._add_classes(values)

    def _taxonomy_sources(self, values: list[Any]) -> TaxonomySources:
        """Return `hierarchy` and `names`, or neither if they might describe the wrong classes."""
        sources = TaxonomySources(self.hierarchy, self.names)
        classes = set(values)
        if not (sources.given and self._form == "ids" and _look_like_positions(classes)):
            return sources
        taxonomy = Taxonomy(sources.read(Layout(), readings=[]))
        leaf_ids = {category.id for category in taxonomy if not taxonomy.children(category.id)}
        if not _may_be_renumbered(classes, leaf_ids):
            return sources
        warnings.warn(
            "y may have been renumbered from 0, as VotingClassifier and cross_val_predict do, "
            "so `hierarchy` and `names` are not used. If these are the true ids, give them "
            "as strings.",
            stacklevel=2,
        )
        return TaxonomySources()

    def _add_classes(self, values: Iterable[Any]) -> None:
        """Add those of the values that are new to `classes_`, and number all of them again."""
        classes = {_as_label(value): value for value in dict.fromkeys(values)} | self._classes
        labels = sorted(classes, key=lambda label: _sort_key(classes[label]))
        self._classes = {label: classes[label] for label in labels}
        self.classes_ = _class_array(list(self._classes.values()), self._form)

        # Laplace's rule: P(class) = (its documents + 1) / Σ (documents + 1).
        smoothed_sizes = np.array([self._sizes[label] + 1 for label in labels], float)
        self._prior = smoothed_sizes / smoothed_sizes.sum()

        # A label may be a name or a path, so the store's category is found as `ingest` found it.
        rows = self.store_.sql(statement("ingest/read_categories"))
        resolver = Resolver(Taxonomy(Category(*row.values()) for row in rows), add_categories=True)
        self._columns = {}
        for column, label in enumerate(labels):
            ids = resolver.resolve(Document(None, "", (label,)))
            self._columns[ids[0]] = column

    def _answers(self, X: Any) -> Iterator[Answer]:
        check_is_fitted(self)
        if hasattr(X, "columns"):
            lacking = self._fields.difference(_column_names(X))
            if lacking:
                warnings.warn(f"X lacks the learnt fields {sorted(lacking)}.", stacklevel=3)
        documents = _documents(X, self.text_column)
        # Asking for every candidate has a caveat of its own, which is none of the user's concern.
        field_names = {name for document in documents for name in document.fields}
        for caveat in self.store_.caveats(fields=field_names):
            log.warning("%s", caveat)
        return self.store_.classify(documents, top=_EVERY_CANDIDATE, warn=False)

    def _probabilities(self, answer: Answer) -> dict[int, float]:
        """Return the probabilities of the candidates that are classes, by column, best first."""
        return {
            self._columns[candidate["category"]]: candidate["probability"]
            for candidate in answer["candidates"]
            if candidate["category"] in self._columns
        }

    def _first_choices(self, answers: Iterable[Answer]) -> list[int]:
        """Return the column of each answer's best class, or of the commonest if it has none."""
        commonest = int(self._prior.argmax())
        return [next(iter(self._probabilities(answer)), commonest) for answer in answers]


def _temporary_store(threads: int | None) -> Store:
    """Return a new store, whose folder is removed when nothing refers to it any more."""
    folder = mkdtemp(prefix="cosimdb-estimator-")
    store = stores.open(folder, threads=threads)
    weakref.finalize(store, _remove_folder, folder, os.getpid())
    return store


def _remove_folder(folder: str, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child must leave its parent's store alone
        shutil.rmtree(folder, ignore_errors=True)


# From X to documents.


def _documents(X: Any, text_column: str) -> list[Document]:
    """Return the documents of raw texts, or of a frame whose other columns are fields."""
    if hasattr(X, "columns"):
        return _frame_documents(X, text_column)
    dimensions = len(X.shape) if hasattr(X, "shape") else 1
    if dimensions == 1 and not isinstance(X, str | bytes):
        texts = list(X)
        if all(isinstance(text, str) for text in texts):
            return [Document(None, text) for text in texts]
    raise ValueError("X must be a frame, or a list or one column of raw texts with none missing.")


def _frame_documents(frame: Any, text_column: str) -> list[Document]:
    names = _column_names(frame)
    if text_column not in names:
        raise ValueError(
            f"X has no column {text_column!r}. Name its raw texts with text_column; the others "
            f"are then fields. The columns are {names}."
        )
    names.remove(text_column)
    layout = Layout(id_column="none", text_columns=(text_column,), field_columns=tuple(names))
    rows = read_documents(frame, layout, labelled=False)
    return [Document(None, row.text, fields=row.fields) for row in rows]


def _column_names(frame: Any) -> list[str]:
    # An Arrow table's `columns` are its values.
    return [str(name) for name in getattr(frame, "column_names", frame.columns)]


def _with_ids_and_labels(
    samples: Sequence[Document], labels: Sequence[tuple[Label, ...]], generation: int
) -> Iterator[Document]:
    """Yield each sample with its labels, and a new id that does not depend on the rows' order."""
    copies: Counter[str] = Counter()
    for sample, own_labels in zip(samples, labels, strict=True):
        digest = text_id(f"{sorted(map(repr, own_labels))}{sample.text}", sample.fields)
        copies[digest] += 1
        yield sample._replace(id=f"{digest}-{generation}-{copies[digest]}", labels=own_labels)


# From y to labels and classes.


def _label_form(y: Any, given: str) -> str:
    """Return the given one of LABEL_FORMS, or for "auto" the one that `y` has."""
    if given not in LABEL_FORMS:
        raise ValueError(f"labels cannot be {given!r}. Choose from: {', '.join(LABEL_FORMS)}.")
    if given != "auto":
        return given
    if len(getattr(y, "shape", ())) != 2:
        return "lists" if any(isinstance(row, _LIST_TYPES) for row in y) else "ids"
    is_sparse = hasattr(y, "nnz")
    if is_sparse or set(np.asarray(y).ravel().tolist()) <= {0, 1}:
        raise ValueError(
            "y looks like an indicator matrix. Give each text's list of labels, "
            "or labels='levels' if its columns are levels."
        )
    return "levels"


def _classes_by_row(y: Any, form: str) -> list[list[Any]]:
    """Return each row's classes. In the form "levels", a class is a tuple of a path's steps."""
    rows = list(np.asarray(y) if hasattr(y, "columns") else y)
    wants_lists = form != "ids"
    if any(isinstance(row, _LIST_TYPES) != wants_lists for row in rows):
        wanted = f"a list, since its labels are {form}" if wants_lists else "one label"
        raise ValueError(f"each row of y must be {wanted}.")
    if form == "lists":
        return [list(_plain(row)) for row in rows]
    return [[_plain(row)] for row in rows]


def _look_like_positions(classes: set[Any]) -> bool:
    """Return whether the classes are most of 0, 1, 2 and so on. A fold may lack some of them.

    >>> [_look_like_positions(classes) for classes in ({0, 1, 2}, {1, 2}, {1, 20}, {"1", "2"})]
    [True, True, False, False]
    """
    if not classes:
        return False
    return all(type(value) is int and 0 <= value < 2 * len(classes) for value in classes)


def _may_be_renumbered(positions: set[int], leaf_ids: set[str]) -> bool:
    """Return whether these classes could be positions among the leaves, and not their ids.

    >>> [_may_be_renumbered(classes, {"1", "2", "3"}) for classes in ({0, 1, 2}, {1, 2}, {1, 2, 3})]
    [True, True, False]
    """
    last = max(positions)
    if leaf_ids == set(map(str, range(last + 1))):  # each id is its own position
        return False
    return 0 in positions or last < len(leaf_ids)


def _plain(value: Any) -> Any:
    """Return the value in Python's own types, and hashable."""
    if isinstance(value, _LIST_TYPES):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _as_label(value: Any) -> Label:
    labels = as_labels([value], None)
    if not labels:
        raise ValueError(f"y holds the empty label {value!r}. Leave that text out.")
    return labels[0]


def _sort_key(value: Any) -> list[tuple[int, Any]]:
    """Return a key by which numbers sort as numbers, and before any text."""
    steps = value if isinstance(value, tuple) else (value,)
    return [(0, step) if isinstance(step, int | float) else (1, str(step)) for step in steps]


def _class_array(values: list[Any], form: str) -> np.ndarray:
    """Return the classes as `classes_`. Paths are its rows, and short ones are padded with ""."""
    if form == "levels":
        depth = max(map(len, values))
        values = [tuple(path) + ("",) * (depth - len(path)) for path in values]
        objects = np.array(values, object)
    else:
        objects = np.fromiter(values, object)
    # NumPy would turn numbers that stand beside texts into texts.
    types = set(map(type, objects.flat))
    return np.array(values) if len(types) == 1 and tuple not in types else objects
