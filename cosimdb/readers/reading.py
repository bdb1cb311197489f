"""What a reader understood of one source, for the user to check and for the store to remember."""

import logging
from dataclasses import dataclass, field
from math import ceil

from cosimdb.readers.cells import PATH_SEPARATOR, join_path, listed, shown
from cosimdb.readers.columns import OriginalColumns
from cosimdb.records import Category, Document, Rule
from cosimdb.taxonomy import Taxonomy

MOST_EXAMPLES = 10
_UNUSED_ROLES = ("metadata", "ignored")


@dataclass
class Reading:
    """A report on one source. Give an empty one to a reader, which fills it in as it goes."""

    file: str = ""
    format: str = ""
    details: list[str] = field(default_factory=list)  # such as the encoding and the header's line
    columns: dict[str, str] = field(default_factory=dict)  # each column's role
    absent_fields: tuple[str, ...] = ()  # field columns for which no row had a value
    lacking_fields: tuple[str, ...] = ()  # those of them that have no column at all
    notes: list[str] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)  # the first few
    categories: list[Category] = field(default_factory=list)
    language: str | None = None  # of the categories' names, if the source says which
    rules: list[Rule] = field(default_factory=list)  # the first few
    parents: str = ""  # where the categories' parents came from, or why there are none
    original: OriginalColumns | None = None  # give one to have it filled in

    def named(self, role: str) -> tuple[str, ...]:
        """Return the names of the columns that have this role."""
        return tuple(name for name in self.columns if self.columns[name] == role)

    def ignore_labels(self) -> None:
        """Report the labels as ignored, for a caller that drops them."""
        for name in self.named("label") + self.named("level"):
            self.columns[name] = "ignored"
        self.documents = [document._replace(labels=()) for document in self.documents]

    def warn_of_lacking_fields(self) -> None:
        if self.lacking_fields:
            logging.getLogger("cosimdb").warning(
                "%s has no column for the field %s, so it is read without. Its columns are %s.",
                self.file,
                listed(self.lacking_fields),
                listed(name for name in self.columns if name not in self.lacking_fields),
            )

    def lines(self, more: bool = False) -> list[str]:
        """Return a few lines for a person, with every value escaped. `more` is for a dry run."""
        examples = MOST_EXAMPLES if more else 2
        lines = []
        if self.columns:
            lines.append(self._describe_columns(most=100 if more else 6))
        if self.absent_fields:
            lines.append(f"No row has a value for the field {listed(self.absent_fields)}.")
        lines += map(_describe_document, self.documents[:examples])
        lines += [f"Rule: {shown(str(rule), 200)}" for rule in self.rules[:examples]]
        if self.categories:
            lines += self._describe_taxonomy(examples + 1)
        lines += self.notes
        heading = f"Read {self.file} as {', '.join([self.format, *self.details])}."
        return [heading] + [f"  {line}" for line in lines]

    def _describe_columns(self, most: int) -> str:
        roles = list(dict.fromkeys(self.columns.values()))
        roles.sort(key=lambda role: role in _UNUSED_ROLES)
        parts = [f"{role}: {listed(self.named(role), most)}" for role in roles]
        return f"Columns. {'; '.join(parts)}."

    def _describe_taxonomy(self, examples: int) -> list[str]:
        taxonomy = Taxonomy(self.categories)
        ids = [category.id for category in taxonomy]
        unnamed = [category.id for category in taxonomy if not category.name]
        such_as = f", such as {listed(unnamed[:3])}" if unnamed else ""
        lines = [f"Categories: {len(ids):,}. Without a name: {len(unnamed):,}{such_as}."]

        edges = sum(len(taxonomy.parents(category)) for category in ids)
        if edges:
            depths = _depths(taxonomy)
            roots = [taxonomy.name(category) for category in ids if depths[category] == 1]
            lines.append(
                f"Parents come from {self.parents}. Edges: {edges:,}. Levels: "
                f"{max(depths.values())}. Roots: {len(roots):,} ({listed(roots, examples)})."
            )
        elif self.parents:
            lines.append(f"The list is flat: {self.parents}.")

        leaves = [category for category in ids if not taxonomy.children(category)]
        step = max(1, ceil(len(leaves) / examples))
        for leaf in leaves[::step]:
            path = PATH_SEPARATOR.join(taxonomy.named_path(leaf))
            own_id = f" has the id {shown(leaf)}" if leaf != path else ""
            lines.append(shown(path, 200) + own_id)
        return lines


def _depths(taxonomy: Taxonomy) -> dict[str, int]:
    """Return the number of categories on each category's longest path from a root."""
    depths: dict[str, int] = {}
    for category in taxonomy.top_down:
        above = [depths[parent] for parent in taxonomy.parents(category)]
        depths[category] = 1 + max(above, default=0)
    return depths


def _describe_document(document: Document) -> str:
    parts = []
    if document.id:
        parts.append(f"id {shown(document.id)}")
    parts.append(f"text {shown(document.text[:100])}")
    if document.labels:
        parts.append(f"labels {listed(map(join_path, document.labels), 5)}")
    if document.fields:
        parts.append(f"fields {shown(dict(document.fields))}")
    description = "; ".join(parts)
    return f"Line {document.line}: {description}" if document.line else description
