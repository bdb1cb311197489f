"""SKOS vocabularies in Turtle, N-Triples, RDF/XML or JSON-LD."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from cosimdb.errors import InputError
from cosimdb.readers.cells import listed
from cosimdb.readers.streams import Stream
from cosimdb.records import Category

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_TEXTS = {
    f"{_SKOS}prefLabel": "name",
    **{_SKOS + name: "synonym" for name in ("altLabel", "hiddenLabel")},
    **{_SKOS + name: "note" for name in ("definition", "scopeNote", "example", "note")},
}
_GROWING_ENTITY = re.compile(r"<!ENTITY[^&>]*+&[^&>]*+&")

Texts = list[tuple[str, str, str]]
"""For each text: its kind, its language ("" if it has none), and the text."""


def skos_categories(stream: Stream, kind: str, language: str | None) -> list[Category]:
    """Ids are whole URIs. With no language, names are in English or else the commonest language,
    and texts in the other languages count as synonyms and notes."""
    concepts: set[str] = set()
    deprecated: set[str] = set()
    parents: dict[str, set[str]] = defaultdict(set)
    texts: dict[str, Texts] = defaultdict(list)
    for subject, predicate, term in _triples(stream, kind):
        if predicate in _TEXTS:
            tag = (getattr(term, "language", None) or "").lower()
            texts[subject].append((_TEXTS[predicate], tag, term.value.replace("\0", " ").strip()))
        elif predicate == f"{_SKOS}broader":
            parents[subject].add(term.value)
        elif predicate == f"{_SKOS}narrower":
            parents[term.value].add(subject)
        elif predicate == _TYPE and term.value == f"{_SKOS}Concept":
            concepts.add(subject)
        elif predicate == _DEPRECATED and term.value in ("true", "1"):
            deprecated.add(subject)
    ids = sorted(concepts.union(parents, *parents.values()) - deprecated)
    if not ids:
        raise InputError("it holds no skos:Concept. Only SKOS is read from RDF.", stream.name)
    chosen = _language([texts[concept] for concept in ids], language, stream.name)
    return [
        # Of a concept that is only pointed to, the file does not tell all the parents.
        _category(c, sorted(texts[c]), chosen, only=language is not None)._replace(
            parents=tuple(sorted(parents[c] - deprecated)) or (() if c in concepts else None)
        )
        for c in ids
    ]


def _triples(stream: Stream, kind: str) -> Iterator[tuple[str, str, Any]]:
    from pyoxigraph import RdfFormat, parse

    syntax = {"turtle": RdfFormat.TURTLE, "rdfxml": RdfFormat.RDF_XML}.get(kind, RdfFormat.JSON_LD)
    if kind == "rdfxml" and _GROWING_ENTITY.search(stream.glimpse):
        cause = "its XML entities multiply each other without bound. Save it as Turtle."
        raise InputError(cause, stream.name)
    try:
        for quad in parse(stream.text(), syntax, base_iri="file:///", lenient=True):
            subject: Any = quad.subject
            if hasattr(quad.object, "value"):
                yield subject.value, quad.predicate.value, quad.object
    except SyntaxError as error:
        cause = f"this is not valid {syntax.name}: {error.msg}."
        raise InputError(cause, stream.name, error.lineno or 0) from None


def _language(concepts: list[Texts], wanted: str | None, file: str) -> str:
    used = Counter(tag for texts in concepts for kind, tag, _ in texts if kind == "name" and tag)
    if wanted is None:
        english = any(_speaks(tag, "en") for tag in used)
        return "en" if english else max(sorted(used), key=used.__getitem__, default="")
    if used and not any(_speaks(tag, wanted.lower()) for tag in used):
        raise InputError(f"no names are in --language {wanted}. Give {listed(sorted(used))}.", file)
    return wanted.lower()


def _speaks(tag: str, language: str) -> bool:
    return not tag or tag == language or tag.startswith(f"{language}-")


def _category(concept: str, texts: Texts, language: str, only: bool) -> Category:
    names = [(not _speaks(tag, language), not tag, t) for kind, tag, t in texts if kind == "name"]
    if not texts:
        return Category(concept)
    name = min(names)[2] if names else None
    kept = [(kind, text) for kind, tag, text in texts if not only or _speaks(tag, language)]
    synonyms = dict.fromkeys(text for kind, text in kept if kind != "note" and text != name)
    notes = "\n".join(text for kind, text in kept if kind == "note")
    return Category(concept, name, None, tuple(synonyms), notes or None)
