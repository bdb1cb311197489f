"""SKOS vocabularies in Turtle, N-Triples, RDF/XML or JSON-LD."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed
from cosimdb.readers.files.streams import Stream
from cosimdb.records import Category

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_LINKS = {
    **{_SKOS + name: (name, False) for name in ("broader", "broaderTransitive")},
    f"{_SKOS}narrower": ("broader", True),
    f"{_SKOS}narrowerTransitive": ("broaderTransitive", True),
    "http://purl.org/dc/terms/isReplacedBy": ("successor", False),
}
_TEXTS = {
    **{f"{space}prefLabel": "name" for space in (_SKOS, _XL)},
    **{space + name: "synonym" for space in (_SKOS, _XL) for name in ("altLabel", "hiddenLabel")},
    **{_SKOS + name: "note" for name in ("definition", "scopeNote", "example", "note")},
}
# In any other vocabulary: a name for a concept that lacks one, and the text of a label or a note
# that is a node of its own.
_OTHER_TEXT = re.compile(r"[#/](?:(label|title|name)|literalForm|value|nodeLiteral)$")
_GROWING_ENTITY = re.compile(r"<!ENTITY[^&>]*+&[^&>]*+&")
_DECLARED = re.compile(r"""^\W{0,3}<\?xml[^>]*?\sencoding\s*=\s*["']([\w.-]+)["'][^>]*>""")

Texts = list[tuple[str, str, str]]
"""For each text: its kind, its language ("" if it has none), and the text."""


class _Graph:
    def __init__(self, triples: Iterable[tuple[str, str, Any]]) -> None:
        self.concepts: set[str] = set()
        self.deprecated: set[str] = set()
        self.links: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.texts: dict[str, Texts] = defaultdict(list)
        nodes = []
        for subject, predicate, term in triples:
            kind = _TEXTS.get(predicate)
            if predicate in _LINKS:
                link, inverse = _LINKS[predicate]
                lower, upper = (_name(term), subject) if inverse else (subject, _name(term))
                self.links[link][lower].add(upper)
            elif predicate == _TYPE and term.value == f"{_SKOS}Concept":
                self.concepts.add(subject)
            elif predicate == _DEPRECATED and term.value.lower() in ("true", "1"):
                self.deprecated.add(subject)
            elif not hasattr(term, "language"):
                nodes += [(subject, kind, _name(term))] if kind else []
            elif kind or (other := _OTHER_TEXT.search(predicate)):
                kind = kind or ("label" if other and other[1] else "value")
                text = term.value.replace("\0", " ").strip()
                self.texts[subject].append((kind, (term.language or "").lower(), text))
        for subject, kind, node in nodes:
            own = [text for text in self.texts.get(node, ()) if text[0] == "value"]
            self.texts[subject] += [(kind, tag, text) for _, tag, text in own or self.texts[node]]

    def parents(self, concept: str) -> set[str]:
        """Its broader concepts, else the lowest of those that are transitively broader."""
        ancestors = self.links["broaderTransitive"]
        if direct := self.links["broader"].get(concept):
            return direct
        above = ancestors.get(concept, set()) - {concept}
        return above.difference(*(ancestors.get(other, set()) - {other} for other in above))

    def live_parents(self, concept: str) -> tuple[str, ...]:
        """In the place of a deprecated parent stand its own parents, or else its successor."""
        found, seen, waiting = set(), {concept}, list(self.parents(concept))
        while waiting:
            if (parent := waiting.pop()) not in self.deprecated:
                found.add(parent)
            elif parent not in seen:
                seen.add(parent)
                waiting += (self.parents(parent) or self.links["successor"][parent]) - {concept}
        return tuple(sorted(found))


def skos_categories(stream: Stream, kind: str, language: str | None) -> list[Category]:
    """Ids are whole URIs. With no language, names are in English or else the commonest language,
    and texts in the other languages count as synonyms and notes."""
    graph = _Graph(_triples(stream, kind))
    linked = [graph.links[link] for link in ("broader", "broaderTransitive")]
    ids = sorted(graph.concepts.union(*linked, *(up for link in linked for up in link.values())))
    if not ids:
        raise InputError("it holds no skos:Concept. Only SKOS is read from RDF.", stream.name)
    if any(concept.startswith("_:") for concept in ids):
        raise InputError("a concept is a blank node, so it has no id. Give it a URI.", stream.name)
    texts = [_own_texts(graph.texts[concept]) for concept in ids]
    chosen = _language(texts, language, stream.name)
    categories = []
    for concept, own in zip(ids, texts, strict=True):
        # Of a concept that is only pointed to, the file does not tell all.
        whole, retired = concept in graph.concepts, concept in graph.deprecated
        parents = () if retired else graph.live_parents(concept) or (() if whole else None)
        category = _category(concept, own, chosen, only=language is not None)
        categories.append(
            category._replace(parents=parents, retired=retired or (False if whole else None))
        )
    return categories


def _name(term: Any) -> str:
    return f"_:{term.value}" if type(term).__name__ == "BlankNode" else term.value


def _triples(stream: Stream, kind: str) -> Iterator[tuple[str, str, Any]]:
    from pyoxigraph import RdfFormat, parse

    syntax = {"turtle": RdfFormat.TURTLE, "rdfxml": RdfFormat.RDF_XML}.get(kind, RdfFormat.JSON_LD)
    if kind == "rdfxml" and _GROWING_ENTITY.search(stream.glimpse):
        cause = "its XML entities multiply each other without bound. Save it as Turtle."
        raise InputError(cause, stream.name)
    text: Any
    if kind == "rdfxml" and (declared := _DECLARED.match(stream.glimpse)):
        # The parser takes only UTF-8, and refuses a file that says that it is anything else.
        own = None if declared[1].lower().startswith("utf") else declared[1]
        text = _DECLARED.sub("", stream.text(own).read()).encode()
    else:
        text = stream.text()
    try:
        for quad in parse(text, syntax, base_iri="file:///", lenient=True):
            if hasattr(quad.object, "value"):
                yield _name(quad.subject), quad.predicate.value, quad.object
    except SyntaxError as error:
        cause = f"this is not valid {syntax.name}: {error.msg}."
        raise InputError(cause, stream.name, error.lineno or 0) from None


def _own_texts(texts: Texts) -> Texts:
    """Any other label counts only where there is no preferred one."""
    if not any(kind == "name" for kind, _, _ in texts):
        texts = [("name" if kind == "label" else kind, tag, text) for kind, tag, text in texts]
    return sorted(text for text in texts if text[0] in ("name", "synonym", "note"))


def _language(concepts: list[Texts], wanted: str | None, file: str) -> str:
    used = Counter(tag for texts in concepts for kind, tag, _ in texts if kind == "name" and tag)
    if wanted is None:
        english = any(_speaks(tag, "en") for tag in used)
        return "en" if english else max(sorted(used), key=used.__getitem__, default="")
    if used and not any(_speaks(tag, wanted.lower()) for tag in used):
        raise InputError(f"no names are in --language {wanted}. Give {listed(sorted(used))}.", file)
    return wanted.lower()


def _speaks(tag: str, language: str) -> bool:
    return not tag or tag.partition("-")[0] == language.partition("-")[0]


def _category(concept: str, texts: Texts, language: str, only: bool) -> Category:
    def distance(tag: str) -> tuple[bool, ...]:
        """For en-GB the order is en-GB, en, en-US, no language, and then the others."""
        return not _speaks(tag, language), not tag, tag != language, "-" in tag, tag != "en"

    if not texts:
        return Category(concept)
    names = [(distance(tag), text) for kind, tag, text in texts if kind == "name"]
    name = min(names)[1] if names else None
    kept = [(kind, text) for kind, tag, text in texts if not only or _speaks(tag, language)]
    synonyms = dict.fromkeys(text for kind, text in kept if kind != "note" and text != name)
    notes = "\n".join(text for kind, text in kept if kind == "note")
    return Category(concept, name, None, tuple(synonyms), notes or None)
