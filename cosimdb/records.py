"""The records that flow through cosimdb: documents and categories in, answers out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import orjson

Label = str | tuple[str, ...]
"""A category's id, its unique name, "A > B > C", or the names on its path as a tuple."""

Fields = Mapping[str, str | float]
"""A document's structured fields by name. A missing value has no entry."""

LIBSVM_PREFIX = "libsvm:"
"""The start of a text that holds ready-made `feature:value` pairs: "libsvm: 12:2 45:0.5"."""

AUDIT_COLUMNS = {
    "audit_current_name",
    "audit_finding",
    "audit_old_category",
    "audit_old_name",
    "audit_options",
    "audit_probability",
    "audit_suggested_name",
    "audit_suggestion",
}
"""The columns that `audit` adds to its files. They are not stored when a file comes back."""

EXPORT_PARTS = ("documents", "unfiled", "unlabelled", "gold", "absent")
"""The files of documents that `export` writes, without their suffix .jsonl."""
HISTORY_COLUMN = "cosimdb_history"
"""The key under which `export` writes the history of a document's labels."""


class Document(NamedTuple):
    """One row of a user's file. Without an id it is known by a hash of its text and fields."""

    id: str | None
    text: str
    labels: tuple[Label, ...] = ()
    metadata: Mapping[str, Any] = {}  # never changed in place
    file: str = ""  # with the line, where it was read, for messages
    line: int = 0
    fields: Mapping[str, str | float] = {}  # structured evidence, such as a brand or a price


def text_id(text: str, fields: Fields | None = None) -> str:
    """Return the id for a document that has none: a hash of its text and fields."""
    if fields:
        text += "\0" + repr(sorted(fields.items()))
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=10).hexdigest()


def parse_fields(stored: str | None) -> dict[str, Any]:
    """Return the fields or the metadata that the database holds as JSON, or as NULL."""
    return orjson.loads(stored) if stored else {}


def batches(
    documents: Iterable[Document], first: int, most: int, characters: int
) -> Iterator[list[Document]]:
    """Yield batches whose size doubles from `first` to `most` documents.

    A batch ends early, with the document that takes it past so many `characters`.

    >>> [len(batch) for batch in batches([Document(None, "kayak")] * 9, 1, 8, characters=12)]
    [1, 2, 3, 3]
    """
    stream = iter(documents)
    size = first
    while True:
        batch = []
        length = 0
        for document in islice(stream, size):
            batch.append(document)
            length += len(document.text)
            if length > characters:
                break
        if not batch:
            return
        yield batch
        size = min(2 * size, most)


UNDETERMINED = "und"
"""The language of names that came with none. This is BCP 47's tag for that."""


class Wording(NamedTuple):
    """What a category is called in one language."""

    language: str  # a tag in lower case, such as "de" or "en-gb"
    name: str | None = None
    synonyms: tuple[str, ...] = ()
    description: str | None = None


class Category(NamedTuple):
    """What is known of a category. In an update, None leaves a field as it is.

    If it has `wordings`, its name is the shown language's. As in SKOS, its synonyms and its
    description then hold what all the other languages say too.
    """

    id: str
    name: str | None = None
    parents: tuple[str, ...] | None = None
    synonyms: tuple[str, ...] | None = None
    description: str | None = None
    retired: bool | None = None  # its publisher has withdrawn it
    wordings: tuple[Wording, ...] = ()  # the shown one first; none if no language is known

    @property
    def other_names(self) -> tuple[str, ...]:
        """All that it is called in any language, besides its `name`."""
        return self.synonyms or ()

    @property
    def by_language(self) -> tuple[Wording, ...]:
        """Its wordings, even if it has just one whose language is not known."""
        if self.wordings or not (self.name or self.synonyms or self.description):
            return self.wordings
        return (Wording(UNDETERMINED, self.name, self.synonyms or (), self.description),)

    @property
    def names(self) -> list[str]:
        """Its name in each language, each once."""
        names = [self.name, *(wording.name for wording in self.wordings)]
        return list(dict.fromkeys(filter(None, names)))

    def worded(self, wordings: Sequence[Wording]) -> "Category":
        """Return the category with these wordings. The first that has a name gives it its own.

        >>> wordings = [Wording("de", "Zelte"), Wording("en", "Tents", ("Tipis",))]
        >>> tents = Category("7").worded(wordings)
        >>> tents.name, tents.other_names
        ('Zelte', ('Tents', 'Tipis'))
        """
        first, *others = wordings
        name = first.name
        synonyms = list(first.synonyms)
        description = first.description
        for other in others:
            name = name or other.name
            for text in (other.name, *other.synonyms):
                if text and text != name and text not in synonyms:
                    synonyms.append(text)
            if other.description and other.description not in (description or ""):
                description = "\n".join(filter(None, (description, other.description)))
        knows_language = bool(others) or first.language != UNDETERMINED
        return self._replace(
            name=name,
            synonyms=tuple(synonyms),
            description=description,
            wordings=tuple(wordings) if knows_language else (),
        )


class Retired(NamedTuple):
    """A category that has left the taxonomy."""

    id: str
    name: str | None = None
    parents: tuple[str, ...] = ()
    successors: tuple[str, ...] = ()
    emptied: bool = False  # it left only because its last child did, and so may come back
    wordings: tuple[Wording, ...] = ()

    @classmethod
    def of(cls, category: Category) -> "Retired":
        return cls(category.id, category.name, category.parents or (), wordings=category.wordings)

    def category(self) -> Category:
        category = Category(self.id, self.name, self.parents)
        return category.worded(self.wordings) if self.wordings else category


RuleKind = Literal["always", "never", "only"]
RULE_COLUMNS = ("rule", "category", "text", "contains", "field", "value")
"""What files and the database call the fields of a `Rule`."""


class Rule(NamedTuple):
    """What the user lays down for the documents that meet all of some conditions.

    A condition that is None is not asked. `field` and `value` are one condition together.

    >>> print(Rule("never", "5120", contains="ship's cook", field="sector", value="army"))
    never 5120 if the text contains "ship's cook" and sector is "army"
    """

    kind: RuleKind
    category: str  # its id
    text: str | None = None  # the whole text
    contains: str | None = None  # a word or a phrase in the text
    field: str | None = None  # the name of a column
    value: str | None = None  # of that column

    def __str__(self) -> str:
        """Return the name by which answers, reports and messages know the rule."""
        subjects = ("the text is", "the text contains", f"{self.field} is")
        values = (self.text, self.contains, self.value)
        conditions = [
            f'{subject} "{value}"' for subject, value in zip(subjects, values, strict=True) if value
        ]
        return f"{self.kind} {self.category} if {' and '.join(conditions)}"


class WordEffect(TypedDict):
    """How much one of a text's words speaks for a candidate."""

    word: str
    effect: float  # the log-odds that the candidate loses when the word is taken out


class FieldEffect(TypedDict):
    """How much one of a document's fields speaks for a candidate."""

    field: str
    value: str | int | float
    effect: float  # the log-odds that the candidate loses when the field is taken out


class Bridge(TypedDict):
    """A pair of similar words that links a text to a category."""

    word: str  # in the text, but not in the category's documents or name
    similar_to: str  # in the category's documents or name
    similarity: float


class Neighbour(TypedDict):
    """A stored document that is like the text."""

    id: str
    text: str
    similarity: float


class Explanation(TypedDict):
    """The evidence for and against one candidate."""

    words_for: list[WordEffect]
    words_against: list[WordEffect]
    bridges: list[Bridge]
    name_matches: list[str]
    neighbours: list[Neighbour]
    fields: NotRequired[list[FieldEffect]]  # if the document has any; the strongest first
    rule: NotRequired[str]  # as in the answer


class Candidate(TypedDict):
    """A category that a document may belong to."""

    category: str
    name: str
    path: list[str]  # names, from the top level down to the category itself
    probability: float
    explanation: NotRequired[Explanation]


Decision = Literal["answered", "backed_off", "abstained"]


class Answer(TypedDict):
    """The result of classifying one document."""

    id: str
    labels: list[str]  # empty when abstained; one ancestor when backed off
    candidates: list[Candidate]  # best first
    decision: Decision
    model: NotRequired[int]  # the retrain whose model gave it
    calibrated: NotRequired[bool]  # False where the probabilities could not be measured
    known: NotRequired[bool]  # the text is stored with these labels
    unfamiliar: NotRequired[bool]  # with a precision: unlike the documents that were measured
    reason: NotRequired[str]  # why there is no label
    rule: NotRequired[str]  # the rules that decided or restricted it, with "; " between


class Inputs(NamedTuple):
    """The parts of some documents that a model reads: their texts and their fields."""

    texts: Sequence[str]
    fields: Sequence[Fields] | None = None  # None if no document has any

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Inputs":
        fields = [document.fields for document in documents]
        return cls([document.text for document in documents], fields if any(fields) else None)

    def take(self, rows: Sequence[int]) -> "Inputs":
        """Return the given rows, in that order."""
        texts = [self.texts[row] for row in rows]
        if not self.fields or not texts:
            return Inputs(texts)
        return Inputs(texts, [self.fields[row] for row in rows])


class Contents(NamedTuple):
    """How many documents and categories a store holds, and how many changes are to be learnt."""

    labelled: int
    unlabelled: int
    with_fields: int
    categories: int
    labelled_changes: int
    changes: int
