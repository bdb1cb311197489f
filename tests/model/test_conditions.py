"""The index of conditions and the sets of allowed categories, beside a literal reading of rules."""

import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cosimdb.categories import Categories
from cosimdb.kernels.allowed import heaviest
from cosimdb.model.rules import Rules
from cosimdb.records import Category, Document, Rule
from cosimdb.taxonomy import Taxonomy

IDS = [f"c{number:02}" for number in range(11)]  # more than one byte of bits

words = st.sampled_from(["cook", "Cook", "ship", "c++", "c", "head", "红"])
gaps = st.sampled_from([" ", "  ", ", ", "\n"])
texts = st.lists(st.tuples(words, gaps), min_size=1, max_size=4).map(
    lambda parts: "".join(word + gap for word, gap in parts).rstrip(", \n")
)
phrases = st.lists(words, min_size=1, max_size=3).map(" ".join)
columns = st.sampled_from(["sector", "Sector", "size"])
values = st.sampled_from(["army", "ARMY ", "5", "05"])
cells = st.one_of(values, st.just(5), st.just(5.0), st.none(), st.lists(values, max_size=2))


@st.composite
def rules(draw):
    text, contains, field = draw(
        st.tuples(st.none() | texts, st.none() | phrases, st.none() | columns).filter(any)
    )
    kind = draw(st.sampled_from(["always", "never", "only"]))
    return Rule(kind, draw(st.sampled_from(IDS)), text, contains, field, field and draw(values))


@st.composite
def taxonomies(draw):
    """Return a DAG, in which a category has up to two of the earlier ones as parents."""
    return Taxonomy(
        Category(id, parents=tuple(draw(st.sets(st.sampled_from(IDS[:place]), max_size=2))))
        if place
        else Category(id)
        for place, id in enumerate(IDS)
    )


rows = st.dictionaries(st.sampled_from(["SECTOR", "size"]), cells)
documents = st.builds(Document, st.none(), texts | st.just(""), metadata=rows)


def tokens(text, pattern):
    return re.findall(pattern, text.lower())


def applies(rule, document):
    word = r"c\+\+|\w+"
    if rule.text and tokens(rule.text, word + "|,") != tokens(document.text, word + "|,"):
        return False
    spaced = " ".join(["", *tokens(document.text, word), ""])
    if rule.contains and f" {rule.contains.lower()} " not in spaced:
        return False
    if not rule.field:
        return True
    cell = {name.lower(): cell for name, cell in document.metadata.items()}.get(rule.field.lower())
    items = cell if isinstance(cell, list) else [cell]
    spellings = [str(item).lower().strip().removesuffix(".0") for item in items]
    return rule.value.lower().strip() in spellings


def allowed_by(own_rules, taxonomy):
    only = {rule.category for rule in own_rules if rule.kind == "only"}
    never = {rule.category for rule in own_rules if rule.kind == "never"}
    lineages = {id: taxonomy.lineage(id) for id in IDS}
    return [
        id for id, above in lineages.items() if not above & never and (not only or above & only)
    ]


@settings(max_examples=150)
@given(st.lists(rules(), max_size=12), st.lists(documents, min_size=1, max_size=6), taxonomies())
def test_rulings_are_those_of_reading_each_rule_in_turn(rules, documents, taxonomy):
    categories = Categories.of(taxonomy, IDS, np.zeros(len(IDS), np.int32))
    rulings = Rules.of(rules, categories).apply_to(documents, categories)
    marks = rulings.allowed.marks(np.tile(np.arange(len(IDS)), (len(documents), 1)))
    last_two = heaviest(rulings.allowed, np.arange(1, 12, dtype=np.float32), 2)
    for row, document in enumerate(documents):
        met = [number for number, rule in enumerate(rules) if applies(rule, document)]
        restricting = [number for number in met if rules[number].kind != "always"]
        allowed = allowed_by([rules[number] for number in met], taxonomy)
        deciding = [n for n in met if n not in restricting and rules[n].category in allowed]
        assert rulings.restricting.tolist()[row] == restricting
        assert rulings.deciding.tolist()[row] == deciding
        assert [IDS[number] for number in np.flatnonzero(marks[row])] == allowed
        answers = sorted({rules[number].category for number in deciding})
        assert [IDS[number] for number in rulings.categories.tolist()[row]] == answers
        if restricting:
            assert [IDS[number] for number in last_two[row] if number >= 0] == allowed[::-1][:2]


def test_a_phrase_does_not_run_from_one_text_into_the_next():
    categories = Categories.of(Taxonomy([Category("a")]), ["a"], np.zeros(1, np.int32))
    rules = Rules.of([Rule("always", "a", contains="head cook")], categories)
    texts = ["the head", "cook", "cook head", "head-cook"]
    rulings = rules.apply_to([Document(None, text) for text in texts], categories)
    assert rulings.is_decided.tolist() == [False, False, False, True]
