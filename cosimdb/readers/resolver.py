"""From the labels that documents carry to the ids of categories."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from cosimdb.readers.bad_rows import RowError, UnknownLabelError
from cosimdb.readers.cells import PATH_SEPARATOR, listed, shown, split_path
from cosimdb.readers.fields import as_record
from cosimdb.records import Category, Document, Label, Retired
from cosimdb.taxonomy import MAX_DEPTH, Taxonomy


class Resolver:
    """Takes a label as an id, else as a unique name, else as a path.

    >>> resolver = Resolver(Taxonomy([Category("7", "Men")]), add_categories=True)
    >>> resolver.resolve(Document("d", "brogues", ("Men", "Men > Shoes")))
    ('7', 'Men > Shoes')
    >>> [(new.id, new.name, new.parents) for new in resolver.added]
    [('Men > Shoes', 'Shoes', ('7',))]
    """

    def __init__(
        self, taxonomy: Taxonomy, add_categories: bool, retired: Iterable[Retired] = ()
    ) -> None:
        self._retired = {it.id: it for it in retired}
        self._taxonomy, self._may_add = taxonomy, add_categories
        self._known: dict[Label, str] = {category.id: category.id for category in taxonomy}
        self._added: dict[str, Category] = {}

    @property
    def added(self) -> list[Category]:
        return list(self._added.values())

    def resolve(self, document: Document) -> tuple[str, ...]:
        """The ids of the document's labels, in their order, each once."""
        labels = document.labels
        try:
            if len(labels) == 1:
                return (self._known[labels[0]],)
            return tuple(dict.fromkeys(map(self._known.__getitem__, labels)))
        except KeyError:
            self._learn(document)
            return self.resolve(document)

    def _learn(self, document: Document) -> None:
        new = [label for label in document.labels if label not in self._known]
        try:
            # Nothing is added until every label has passed, so a bad row leaves no category.
            found = {label: self._find(label) for label in new}
        except RowError as error:
            row = as_record(document)
            raise type(error)(error.cause, document.file, document.line, row) from None
        for label, categories in found.items():
            self._known[label] = categories[-1].id
            for category in categories:
                if category.id not in self._taxonomy and not self._is_named(category.id):
                    self._added[category.id] = category

    def _is_named(self, category: str) -> bool:
        # "A" as a plain label and as the top of "A > B" must agree, whichever comes first.
        return category in self._added and self._added[category].name is not None

    def _find(self, label: Label) -> list[Category]:
        """The label's category, after those of its ancestors that are new."""
        steps = split_path(label) if isinstance(label, str) else label
        found = self._named.get(_key(label), []) if isinstance(label, str) else []
        found = found or self._follow(steps)
        if found:
            return [self._taxonomy[self._only(found, label)]]
        if len(steps) > MAX_DEPTH:
            raise RowError(f"the path {shown(label)} is over {MAX_DEPTH} levels deep.")
        self._check_not_retired(label, steps)
        if not self._may_add:
            raise self._unknown(label)
        return (
            [Category(label)] if isinstance(label, str) and len(steps) < 2 else self._extend(steps)
        )

    def _check_not_retired(self, label: Label, steps: tuple[str, ...]) -> None:
        """A retired category must not come back under its id, its name or its path."""
        if not self._retired:
            return
        found = [self._retired.get(_joined(label))]
        for depth, step in enumerate(steps):
            if not self._follow(steps[: depth + 1]):
                above = set(self._follow(steps[:depth]))
                named = self._retired_names.get(_key(step), [])
                found.append(self._retired.get(_joined(steps[: depth + 1])))
                found += [it for it in named if not depth or above.intersection(it.parents)]
                break
        if retired := next(filter(None, found), None):
            heirs = f" Its place was taken by {listed(retired.successors)}." * bool(
                retired.successors
            )
            raise UnknownLabelError(
                f"the category {shown(retired.id)} is retired.{heirs} Give the row a label that is "
                "in use, and correct its source too."
            )

    def _follow(self, steps: tuple[str, ...]) -> list[str]:
        """The ends of a path of names or ids, which may leave out the levels at the top."""
        if not steps:
            return []
        starts = self._matching(steps[0])
        found = [start for start in starts if not self._taxonomy.parents(start)]
        if not found and (len(steps) > 1 or not self._may_add):
            found = starts
        for step in steps[1:]:
            above = set(found)
            found = [c for c in self._matching(step) if above & set(self._taxonomy.parents(c))]
        whole = PATH_SEPARATOR.join(steps)
        return found or ([whole] if whole in self._taxonomy else [])

    def _matching(self, step: str) -> list[str]:
        named = self._named.get(_key(step), [])
        return [step, *named] if step in self._taxonomy and step not in named else named

    def _extend(self, steps: tuple[str, ...]) -> list[Category]:
        """New categories for the part of a path that the taxonomy lacks."""
        chain: list[Category] = []
        for depth in range(len(steps), 0, -1):
            if found := self._follow(steps[:depth]):
                chain.append(self._taxonomy[self._only(found, steps[:depth])])
                break
            chain.append(Category(PATH_SEPARATOR.join(steps[:depth]), steps[depth - 1]))
        chain.reverse()
        pairs = pairwise(chain)
        return [chain[0], *(child._replace(parents=(parent.id,)) for parent, child in pairs)]

    def _only(self, found: list[str], label: Label) -> str:
        if len(found) == 1:
            return found[0]
        paths = (f"{c!r} ({_joined(tuple(self._taxonomy.named_path(c)))})" for c in found[:10])
        raise RowError(
            f"the label {shown(_joined(label))} fits {len(found)} categories: "
            f"{', '.join(paths)}. Give the id or the whole path."
        )

    def _unknown(self, label: Label) -> UnknownLabelError:
        text = _joined(label)
        hint = ""
        if near := self._lookalikes.get(_loose(text)):
            hint = f" Is it {near!r}?"
        for separator in ";,| ":
            if all(self._matching(part.strip()) for part in text.split(separator)):
                hint = f" If it is several labels, give --label-separator {separator!r}."
        return UnknownLabelError(
            f"the label {shown(text)} is not in the taxonomy.{hint} "
            "Correct it, or give --add-categories to add unknown labels."
        )

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        # Only the given taxonomy's names: what a label means must not hang on the order of rows.
        named = defaultdict(list)
        for category in sorted(self._taxonomy, key=lambda category: category.id):
            if category.name:
                named[_key(category.name)].append(category.id)
        return dict(named)

    @cached_property
    def _retired_names(self) -> dict[str, list[Retired]]:
        named = defaultdict(list)
        for retired in self._retired.values():
            named[_key(retired.name or retired.id)].append(retired)
        return dict(named)

    @cached_property
    def _lookalikes(self) -> dict[str, str]:
        return {_loose(text): text for c in self._taxonomy for text in (c.name, c.id) if text}


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _loose(label: str) -> str:
    """The label without what typists and spreadsheets change: case, and zeros round a number."""
    label = label.casefold().lstrip("0")
    return label.rstrip("0").rstrip(".") if "." in label else label


def _joined(label: Label) -> str:
    return label if isinstance(label, str) else PATH_SEPARATOR.join(label)
