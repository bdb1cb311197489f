import json

import pytest

from cosimdb.errors import InputError
from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.reader import read_hierarchy, read_names
from cosimdb.records import Category

SKOS = """@base <http://x/> . @prefix s: <http://www.w3.org/2004/02/skos/core#> .
<a> a s:Concept; s:prefLabel "Boats"@en, "Boote"@de; s:narrower <b>; s:broader <outside> .
<b> a s:Concept; s:prefLabel "Kayaks"@en-GB; s:altLabel "Paddelboote"@de; s:scopeNote "Small."@en .
<old> a s:Concept; s:broader <a>; <http://www.w3.org/2002/07/owl#deprecated> true .
<scheme> a s:ConceptScheme; s:prefLabel "All"@en .
"""


@pytest.mark.parametrize("suffix", ["ttl", "rdf", "nt", "jsonld"])
def test_skos(saved, suffix):
    from pyoxigraph import RdfFormat, parse, serialize

    data = serialize(parse(SKOS, RdfFormat.TURTLE), format=RdfFormat.from_extension(suffix))
    assert read_hierarchy(saved(f"a.{suffix}", data), Layout()) == [
        Category("http://x/a", "Boats", ("http://x/outside",), ("Boote",), None, False),
        Category("http://x/b", "Kayaks", ("http://x/a",), ("Paddelboote",), "Small.", False),
        Category("http://x/old", parents=(), retired=True),
        Category("http://x/outside"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_skos_in_one_language(saved, encoding):
    path = saved("a.ttl", SKOS.encode(encoding))
    boats, kayaks, *_ = read_names(path, Layout(language="de"))
    assert (boats.name, boats.synonyms) == ("Boote", ())
    assert kayaks[1:5] == ("Kayaks", None, ("Paddelboote",), None)
    with pytest.raises(InputError, match="Give 'de', 'en'"):
        read_names(path, Layout(language="fr"))


@pytest.fixture
def concepts(saved):
    def read(statements, **options):
        spaces = {
            "": "x:",
            "s": "http://www.w3.org/2004/02/skos/core#",
            "xl": "http://www.w3.org/2008/05/skos-xl#",
            "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
            "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
            "owl": "http://www.w3.org/2002/07/owl#",
            "dct": "http://purl.org/dc/terms/",
        }
        prefixes = "".join(f"@prefix {name}: <{uri}> .\n" for name, uri in spaces.items())
        found = read_hierarchy(saved("a.ttl", prefixes + statements), Layout(**options))
        return {category.id[2:]: category for category in found}

    return read


@pytest.mark.parametrize(
    "name",
    [
        'xl:prefLabel [ xl:literalForm "Boats"@en ]',
        'rdfs:label "Boats"',
        'dct:title "Boats"',
        'rdfs:label "7 Boats"; s:prefLabel "Boats"',
    ],
)
def test_names_and_notes_in_other_forms(concepts, name):
    more = 's:note [ rdf:value "Afloat." ], [ dct:date "2020" ]; '
    more += 'xl:altLabel [ xl:literalForm "Ships" ]'
    found = concepts(f":a a s:Concept; {name}; {more} .")
    assert found == {"a": Category("x:a", "Boats", (), ("Ships",), "Afloat.", False)}


@pytest.mark.parametrize(
    ("language", "name"),
    [("en-GB", "Lorry"), ("en-AU", "Truck"), ("en", "Truck"), ("de-CH", "LKW")],
)
def test_the_nearest_language_is_taken(concepts, language, name):
    found = concepts(
        ':a a s:Concept; s:prefLabel "LKW"@de, "Truck"@en, "Lorry"@en-GB .', language=language
    )
    assert found["a"].name == name


def test_the_children_of_a_deprecated_concept_keep_a_place(concepts):
    found = concepts(
        ":d s:broader :c . :c s:broader :b; owl:deprecated true ."
        ":b s:broader :a; owl:deprecated true ."
        ":f s:broader :e . :e owl:deprecated true; dct:isReplacedBy :a ."
    )
    assert found["d"].parents == found["f"].parents == ("x:a",)
    assert [name for name, category in found.items() if category.retired] == ["b", "c", "e"]


def test_only_transitive_links(concepts):
    found = concepts(":c s:broaderTransitive :a, :b . :a s:narrowerTransitive :b .")
    assert (found["b"].parents, found["c"].parents) == (("x:a",), ("x:b",))


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "ISO-8859-2", "UTF-16", "UTF-8"])
def test_xml_in_the_encoding_that_it_declares(tree, saved, encoding):
    xml = f"""<?xml version="1.0" encoding="{encoding}"?>
    <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns="http://www.w3.org/2004/02/skos/core#">
    <Concept r:about="x:a"><prefLabel>Größe</prefLabel></Concept></r:RDF>"""
    assert tree(saved("a.rdf", xml.encode(encoding))) == {"x:a": ("Größe", ())}


def test_expanded_json_ld(tree, saved):
    concept = {"@id": "x:b", "http://www.w3.org/2004/02/skos/core#broader": [{"@id": "x:a"}]}
    assert tree(saved("a.json", json.dumps([concept])))["x:b"] == (None, ("x:a",))
