"""What a reader understood of one source, for the user to check and for the store to remember."""

import logging
from dataclasses import dataclass, field

from cosimdb.readers.cells import PATH_SEPARATOR, listed, shown
from cosimdb.readers.fields import OriginalColumns
from cosimdb.records import Category, Document
from cosimdb.taxonomy import Taxonomy

MOST_EXAMPLES = 10
UNUSED = ("metadata", "ignored")


@dataclass
class Reading:
    """Give an empty one to a reader, which fills it in as it goes."""

    file: str = ""
    form: list[str] = field(default_factory=list)  # the format, the encoding, the header's line
    columns: dict[str, str] = field(default_factory=dict)  # each column's role
    absent_fields: tuple[str, ...] = ()  # field columns for which no row had a value
    lacking_fields: tuple[str, ...] = ()  # those of them that have no column at all
    notes: list[str] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)  # the first few
    categories: list[Category] = field(default_factory=list)
    parents: str = ""  # where they came from, or why there are none
    original: OriginalColumns | None = None  # give one to have it filled in

    def named(self, role: str) -> tuple[str, ...]:
        return tuple(name for name, its in self.columns.items() if its == role)

    def ignore_labels(self) -> None:
        self.columns |= dict.fromkeys((*self.named("label"), *self.named("level")), "ignored")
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
        """A few lines for a person, with every value escaped. `more` is for a dry run."""
        roles = sorted(dict.fromkeys(self.columns.values()), key=UNUSED.__contains__)
        most = 100 if more else 6
        columns = "; ".join(f"{role}: {listed(self.named(role), most)}" for role in roles)
        lines = [f"Columns. {columns}."] if columns else []
        if self.absent_fields:
            lines.append(f"No row has a value for the field {listed(self.absent_fields)}.")
        examples = MOST_EXAMPLES if more else 2
        lines += [_document(document) for document in self.documents[:examples]]
        if self.categories:
            lines += self._taxonomy(examples + 1)
        heading = f"Read {self.file} as {', '.join(self.form)}."
        return [heading, *(f"  {line}" for line in (*lines, *self.notes))]

    def _taxonomy(self, examples: int) -> list[str]:
        taxonomy = Taxonomy(self.categories)
        ids = [category.id for category in taxonomy]
        unnamed = [category.id for category in taxonomy if not category.name]
        such = f", such as {listed(unnamed[:3])}" if unnamed else ""
        lines = [f"Categories: {len(ids):,}. Without a name: {len(unnamed):,}{such}."]
        if edges := sum(len(taxonomy.parents(category)) for category in ids):
            depths: dict[str, int] = {}
            for category in taxonomy.top_down:
                above = taxonomy.parents(category)
                depths[category] = 1 + max((depths[p] for p in above), default=0)
            roots = [taxonomy.name(category) for category in ids if depths[category] == 1]
            lines.append(
                f"Parents come from {self.parents}. Edges: {edges:,}. Levels: "
                f"{max(depths.values())}. Roots: {len(roots):,} ({listed(roots, examples)})."
            )
        elif self.parents:
            lines.append(f"The list is flat: {self.parents}.")
        leaves = [category for category in ids if not taxonomy.children(category)]
        for leaf in leaves[:: max(1, -(-len(leaves) // examples))]:
            path = PATH_SEPARATOR.join(taxonomy.named_path(leaf))
            lines.append(shown(path, 200) + (f" has the id {shown(leaf)}" if leaf != path else ""))
        return lines


def _document(document: Document) -> str:
    labels = [x if isinstance(x, str) else PATH_SEPARATOR.join(x) for x in document.labels]
    parts = {
        "id": document.id and shown(document.id),
        "text": shown(document.text[:100]),
        "labels": listed(labels, 5),
        "fields": document.fields and shown(dict(document.fields)),
    }
    said = "; ".join(f"{name} {value}" for name, value in parts.items() if value)
    return f"Line {document.line}: {said}" if document.line else said
