"""From the labels that documents carry to the ids of categories."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from cosimdb.readers.bad_rows import RowError, UnknownLabelError
from cosimdb.readers.cells import PATH_SEPARATOR, join_path, listed, shown, split_path
from cosimdb.readers.row_ids import bad_document
from cosimdb.records import Category, Document, Label, Retired
from cosimdb.taxonomy import MAX_DEPTH, Taxonomy


class Resolver:
    """Takes a label as an id, else as a unique name in any language, else as a path.

    >>> resolver = Resolver(Taxonomy([Category("7", "Men")]), add_categories=True)
    >>> resolver.resolve(Document("d", "brogues", ("Men", "Men > Shoes")))
    ('7', 'Men > Shoes')
    >>> [(new.id, new.name, new.parents) for new in resolver.added]
    [('Men > Shoes', 'Shoes', ('7',))]
    """

    def __init__(
        self, taxonomy: Taxonomy, add_categories: bool, retired: Iterable[Retired] = ()
    ) -> None:
        self._taxonomy = taxonomy
        self._may_add = add_categories
        self._retired = {category.id: category for category in retired}
        self._resolved: dict[Label, str] = {category.id: category.id for category in taxonomy}
        self._added: dict[str, Category] = {}

    @property
    def added(self) -> list[Category]:
        """The categories that were made for labels that the taxonomy lacks."""
        return list(self._added.values())

    def resolve(self, document: Document) -> tuple[str, ...]:
        """Return the ids of the document's labels, in their order, each once.

        Raise a RowError, with the document's id, if a label is unknown, ambiguous or retired.
        """
        labels = document.labels
        try:
            if len(labels) == 1:
                return (self._resolved[labels[0]],)
            return tuple(dict.fromkeys(map(self._resolved.__getitem__, labels)))
        except KeyError:
            self._resolve_new_labels(document)
            return self.resolve(document)

    def category_id(self, label: str, path_separator: str | None = None) -> str:
        """Return the id of the category in use that an id, a unique name or a path stands for.

        Raise a RowError if there is no such category, or several. None is ever added.
        """
        if label in self._taxonomy:
            return label
        steps = split_path(label, path_separator)
        if found := self._ids_by_name.get(_normalise(label)) or self._follow_path(steps):
            return self._only_category(found, label).id
        if cause := self._retirement(label, steps):
            raise RowError(f"{cause} Give a category that is in use.")
        hint = self._lookalike_hint(label)
        raise RowError(
            f"the category {shown(label)} is not in the taxonomy.{hint} "
            "Correct it, or add it with --hierarchy."
        )

    def _resolve_new_labels(self, document: Document) -> None:
        new = [label for label in document.labels if label not in self._resolved]
        try:
            # Nothing is added until every label has passed, so a bad row leaves no category.
            found = {label: self._find(label) for label in new}
        except RowError as error:
            raise bad_document(error, document) from None
        for label, categories in found.items():
            self._resolved[label] = categories[-1].id
            for category in categories:
                if category.id not in self._taxonomy:
                    self._add(category)

    def _add(self, category: Category) -> None:
        # "A" as a plain label and as the top of "A > B" must agree, whichever comes first.
        earlier = self._added.get(category.id)
        if earlier is None or earlier.name is None:
            self._added[category.id] = category

    def _find(self, label: Label) -> list[Category]:
        """Return the label's category, after those of its ancestors that are new."""
        if isinstance(label, str):
            steps = split_path(label)
            found = self._ids_by_name.get(_normalise(label)) or self._follow_path(steps)
        else:
            steps = label
            found = self._follow_path(steps)
        if found:
            return [self._only_category(found, label)]
        if len(steps) > MAX_DEPTH:
            raise RowError(f"the path {shown(label)} is over {MAX_DEPTH} levels deep.")
        if cause := self._retirement(label, steps):
            raise UnknownLabelError(
                f"{cause} Give the row a label that is in use, and correct its source too."
            )
        if not self._may_add:
            raise self._unknown_label_error(label)
        if isinstance(label, str) and len(steps) < 2:
            return [Category(label)]
        return self._extend_path(steps)

    def _retirement(self, label: Label, steps: tuple[str, ...]) -> str | None:
        """Return a sentence that says so if the label is a retired category's id, name or path."""
        if not self._retired:
            return None
        retired = self._retired.get(join_path(label)) or self._retired_on_path(steps)
        if retired is None:
            return None
        cause = f"the category {shown(retired.id)} is retired."
        if retired.successors:
            cause += f" Its place was taken by {listed(retired.successors)}."
        return cause

    def _retired_on_path(self, steps: tuple[str, ...]) -> Retired | None:
        """Return the retired category, if any, at the first step that the taxonomy lacks."""
        for depth, step in enumerate(steps):
            path = steps[: depth + 1]
            if self._follow_path(path):
                continue
            if join_path(path) in self._retired:
                return self._retired[join_path(path)]
            parents = set(self._follow_path(steps[:depth]))
            for retired in self._retired_by_name.get(_normalise(step), []):
                if depth == 0 or parents.intersection(retired.parents):
                    return retired
            break
        return None

    def _follow_path(self, steps: tuple[str, ...]) -> list[str]:
        """Return the ids at which a path of names or ids ends. It may leave out the top levels."""
        if not steps:
            return []
        starts = self._matching_ids(steps[0])
        found = [start for start in starts if not self._taxonomy.parents(start)]
        # Where categories may be added, a path of one step is a root, though it be a new one.
        if not found and (len(steps) > 1 or not self._may_add):
            found = starts
        for step in steps[1:]:
            above = set(found)
            found = [
                category
                for category in self._matching_ids(step)
                if above.intersection(self._taxonomy.parents(category))
            ]
        if not found and join_path(steps) in self._taxonomy:
            return [join_path(steps)]
        return found

    def _matching_ids(self, step: str) -> list[str]:
        """Return the categories that have this id or this name."""
        named = self._ids_by_name.get(_normalise(step), [])
        if step in self._taxonomy and step not in named:
            return [step, *named]
        return named

    def _extend_path(self, steps: tuple[str, ...]) -> list[Category]:
        """Return the path's lowest known category, if any, and new ones for the steps below it."""
        chain: list[Category] = []
        for depth in range(len(steps), 0, -1):
            path = steps[:depth]
            if found := self._follow_path(path):
                chain.append(self._only_category(found, path))
                break
            chain.append(Category(join_path(path), path[-1]))
        chain.reverse()
        linked = [child._replace(parents=(parent.id,)) for parent, child in pairwise(chain)]
        return [chain[0], *linked]

    def _only_category(self, ids: list[str], label: Label) -> Category:
        """Return the one category that fits the label. Raise if there are several."""
        if len(ids) == 1:
            return self._taxonomy[ids[0]]
        paths = [
            f"{category!r} ({PATH_SEPARATOR.join(self._taxonomy.named_path(category))})"
            for category in ids[:10]
        ]
        raise RowError(
            f"the label {shown(join_path(label))} fits {len(ids)} categories: "
            f"{', '.join(paths)}. Give the id or the whole path."
        )

    def _unknown_label_error(self, label: Label) -> UnknownLabelError:
        text = join_path(label)
        hint = self._lookalike_hint(text)
        for separator in ";,| ":
            if all(self._matching_ids(part.strip()) for part in text.split(separator)):
                hint = f" If it is several labels, give --label-separator {separator!r}."
        return UnknownLabelError(
            f"the label {shown(text)} is not in the taxonomy.{hint} "
            "Correct it, or give --add-categories to add unknown labels."
        )

    def _lookalike_hint(self, text: str) -> str:
        lookalike = self._lookalikes.get(_loose_spelling(text))
        return f" Is it {lookalike!r}?" if lookalike else ""

    @cached_property
    def _ids_by_name(self) -> dict[str, list[str]]:
        # Added categories are left out: what a label means must not hang on the order of rows.
        ids = defaultdict(list)
        for category in sorted(self._taxonomy, key=lambda category: category.id):
            for name in set(map(_normalise, category.names)):
                ids[name].append(category.id)
        return dict(ids)

    @cached_property
    def _retired_by_name(self) -> dict[str, list[Retired]]:
        by_name = defaultdict(list)
        for retired in self._retired.values():
            for name in retired.category().names or [retired.id]:
                by_name[_normalise(name)].append(retired)
        return dict(by_name)

    @cached_property
    def _lookalikes(self) -> dict[str, str]:
        """Every name and id, by its loose spelling."""
        return {
            _loose_spelling(text): text
            for category in self._taxonomy
            for text in (*category.names, category.id)
        }


def _normalise(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _loose_spelling(label: str) -> str:
    """Return a label without what typists and spreadsheets change: case, and outer zeros."""
    label = label.casefold().lstrip("0")
    return label.rstrip("0").rstrip(".") if "." in label else label
