"""SKOS vocabularies in Turtle, N-Triples, RDF/XML or JSON-LD."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.layout import Layout
from cosimdb.readers.reading import Reading
from cosimdb.records import Category

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_LINKS = {
    f"{_SKOS}broader": "broader",
    f"{_SKOS}broaderTransitive": "broaderTransitive",
    "http://purl.org/dc/terms/isReplacedBy": "successor",
}
_INVERSE_LINKS = {
    f"{_SKOS}narrower": "broader",
    f"{_SKOS}narrowerTransitive": "broaderTransitive",
}
_TEXT_KINDS = {
    f"{_SKOS}prefLabel": "name",
    f"{_SKOS_XL}prefLabel": "name",
    f"{_SKOS}altLabel": "synonym",
    f"{_SKOS_XL}altLabel": "synonym",
    f"{_SKOS}hiddenLabel": "synonym",
    f"{_SKOS_XL}hiddenLabel": "synonym",
    f"{_SKOS}definition": "note",
    f"{_SKOS}scopeNote": "note",
    f"{_SKOS}example": "note",
    f"{_SKOS}note": "note",
}
_OTHER_LABEL = re.compile(r"[#/](?:label|title|name)$")
"""A predicate of any other vocabulary that can name a concept that lacks a preferred label."""
_NODE_VALUE = re.compile(r"[#/](?:literalForm|value|nodeLiteral)$")
"""A predicate that gives the text of a label or a note that is a node of its own."""
_GROWING_ENTITY = re.compile(r"<!ENTITY[^&>]*+&[^&>]*+&")
_XML_DECLARATION = re.compile(r"""^\W{0,3}<\?xml[^>]*?\sencoding\s*=\s*["']([\w.-]+)["'][^>]*>""")


class _Text(NamedTuple):
    kind: str  # "name", "synonym" or "note"; or "label" or "value", from other vocabularies
    language: str  # "" if it has none
    value: str


class _Graph:
    """What a vocabulary's triples say of its concepts."""

    def __init__(self, triples: Iterable[tuple[str, str, Any]]) -> None:
        self.concepts: set[str] = set()
        self.deprecated: set[str] = set()
        self.texts: dict[str, list[_Text]] = defaultdict(list)
        self._links: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        text_nodes = []
        for subject, predicate, term in triples:
            if predicate in _LINKS:
                self._links[_LINKS[predicate]][subject].add(_node_id(term))
            elif predicate in _INVERSE_LINKS:
                self._links[_INVERSE_LINKS[predicate]][_node_id(term)].add(subject)
            elif predicate == _TYPE and term.value == f"{_SKOS}Concept":
                self.concepts.add(subject)
            elif predicate == _DEPRECATED and term.value.lower() in ("true", "1"):
                self.deprecated.add(subject)
            elif hasattr(term, "language"):  # a literal
                self._add_literal(subject, predicate, term)
            elif predicate in _TEXT_KINDS:
                text_nodes.append((subject, _TEXT_KINDS[predicate], _node_id(term)))
        for subject, kind, node in text_nodes:
            values = [text for text in self.texts[node] if text.kind == "value"]
            self.texts[subject] += [text._replace(kind=kind) for text in values or self.texts[node]]

    def _add_literal(self, subject: str, predicate: str, literal: Any) -> None:
        if predicate in _TEXT_KINDS:
            kind = _TEXT_KINDS[predicate]
        elif _OTHER_LABEL.search(predicate):
            kind = "label"
        elif _NODE_VALUE.search(predicate):
            kind = "value"
        else:
            return
        language = (literal.language or "").lower()
        value = literal.value.replace("\0", " ").strip()
        self.texts[subject].append(_Text(kind, language, value))

    def ids(self) -> list[str]:
        """Return the concepts that are declared, and those that the hierarchy only points to."""
        ids = set(self.concepts)
        for link in ("broader", "broaderTransitive"):
            for concept, above in self._links[link].items():
                ids.add(concept)
                ids.update(above)
        return sorted(ids)

    def live_parents(self, concept: str) -> tuple[str, ...]:
        """Return the parents. For a deprecated one stand its own parents, or else its successor."""
        found = set()
        seen = {concept}
        waiting = list(self._parents(concept))
        while waiting:
            parent = waiting.pop()
            if parent not in self.deprecated:
                found.add(parent)
            elif parent not in seen:
                seen.add(parent)
                replacements = self._parents(parent) or self._links["successor"][parent]
                waiting += replacements - {concept}
        return tuple(sorted(found))

    def _parents(self, concept: str) -> set[str]:
        """Return its broader concepts, else the lowest of those that are transitively broader."""
        if direct := self._links["broader"].get(concept):
            return direct
        ancestors = self._ancestors(concept)
        return ancestors.difference(*map(self._ancestors, ancestors))

    def _ancestors(self, concept: str) -> set[str]:
        return self._links["broaderTransitive"].get(concept, set()) - {concept}


def skos_categories(stream: Stream, kind: str, layout: Layout, reading: Reading) -> list[Category]:
    """Return a category for each concept, with its whole URI as its id.

    With no language given, names are in English or else the commonest language, and texts in the
    other languages count as synonyms and notes.
    """
    graph = _Graph(_triples(stream, kind))
    ids = graph.ids()
    if not ids:
        raise InputError("it holds no skos:Concept. Only SKOS is read from RDF.", stream.name)
    if any(concept.startswith("_:") for concept in ids):
        raise InputError("a concept is a blank node, so it has no id. Give it a URI.", stream.name)
    texts = {concept: _concept_texts(graph.texts[concept]) for concept in ids}
    names_by_language = _count_names(texts.values())
    wanted = _wanted_language(names_by_language, layout, stream.name)
    name_language = wanted or _default_language(names_by_language)
    reading.language = name_language if names_by_language else None
    categories = []
    for concept in ids:
        category = _category(concept, texts[concept], name_language, only=wanted is not None)
        if concept in graph.deprecated:
            category = category._replace(parents=(), retired=True)
        elif concept in graph.concepts:
            category = category._replace(parents=graph.live_parents(concept), retired=False)
        else:  # of a concept that is only pointed to, the file does not tell all
            category = category._replace(parents=graph.live_parents(concept) or None)
        categories.append(category)
    return categories


def _node_id(term: Any) -> str:
    return f"_:{term.value}" if type(term).__name__ == "BlankNode" else term.value


def _triples(stream: Stream, kind: str) -> Iterator[tuple[str, str, Any]]:
    from pyoxigraph import RdfFormat, parse  # slow to import, and seldom needed

    syntax = {"turtle": RdfFormat.TURTLE, "rdfxml": RdfFormat.RDF_XML}.get(kind, RdfFormat.JSON_LD)
    content: Any = _xml_content(stream) if kind == "rdfxml" else stream.text()
    try:
        for quad in parse(content, syntax, base_iri="file:///", lenient=True):
            if hasattr(quad.object, "value"):
                yield _node_id(quad.subject), quad.predicate.value, quad.object
    except SyntaxError as error:
        cause = f"this is not valid {syntax.name}: {error.msg}."
        raise InputError(cause, stream.name, error.lineno or 0) from None


def _xml_content(stream: Stream) -> Any:
    """Return an RDF/XML file in a form that the parser takes."""
    if _GROWING_ENTITY.search(stream.head_text):
        cause = "its XML entities multiply each other without bound. Save it as Turtle."
        raise InputError(cause, stream.name)
    declaration = _XML_DECLARATION.match(stream.head_text)
    if not declaration:
        return stream.text()
    # The parser takes only UTF-8, and refuses a file that says that it is anything else.
    is_unicode = declaration[1].lower().startswith("utf")
    text = stream.text(None if is_unicode else declaration[1]).read()
    return _XML_DECLARATION.sub("", text).encode()


def _concept_texts(texts: list[_Text]) -> list[_Text]:
    """Return the names, synonyms and notes. Other labels are names only where there is none."""
    if not any(text.kind == "name" for text in texts):
        texts = [text._replace(kind="name") if text.kind == "label" else text for text in texts]
    return sorted(text for text in texts if text.kind in ("name", "synonym", "note"))


def _count_names(concepts: Iterable[list[_Text]]) -> Counter[str]:
    """Return how many names there are in each language."""
    return Counter(
        text.language
        for texts in concepts
        for text in texts
        if text.kind == "name" and text.language
    )


def _wanted_language(counts: Counter[str], layout: Layout, file: str) -> str | None:
    """Return the language of --language, if any. Raise if it was given and no name is in it."""
    if layout.language is None:
        return None
    wanted = layout.language.lower()
    if not counts or any(_is_in(tag, wanted) for tag in counts):
        return wanted
    if layout.asked(["language"]):
        cause = f"no names are in --language {layout.language}. Give {listed(sorted(counts))}."
        raise InputError(cause, file)
    return None  # it is remembered from another file


def _default_language(counts: Counter[str]) -> str:
    """Return English if any name is in it, or else the commonest language."""
    if any(_is_in(tag, "en") for tag in counts):
        return "en"
    return max(sorted(counts), key=counts.__getitem__, default="")


def _is_in(tag: str, language: str) -> bool:
    """Return whether a text with this tag is in the language, in any region. No tag fits all."""
    return not tag or tag.partition("-")[0] == language.partition("-")[0]


def _category(concept: str, texts: list[_Text], language: str, only: bool) -> Category:
    """Return a category named in this language. With `only`, drop the texts in other languages."""

    def preference(text: _Text) -> tuple[Any, ...]:
        # For en-GB the order is en-GB, en, en-US, no language, and then the others.
        tag = text.language
        is_foreign = not _is_in(tag, language)
        return is_foreign, not tag, tag != language, "-" in tag, tag != "en", text.value

    if not texts:
        return Category(concept)
    names = [text for text in texts if text.kind == "name"]
    name = min(names, key=preference).value if names else None
    if only:
        texts = [text for text in texts if _is_in(text.language, language)]
    synonyms = [text.value for text in texts if text.kind != "note" and text.value != name]
    description = "\n".join(text.value for text in texts if text.kind == "note")
    return Category(
        concept, name, synonyms=tuple(dict.fromkeys(synonyms)), description=description or None
    )
