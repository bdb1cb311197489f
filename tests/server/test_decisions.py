"""The list of decisions: its filters, its pages, and what it says became of each."""

import shutil

import pytest

import cosimdb

TENTS = "A/B & 50%?"


@pytest.fixture(scope="module")
def listed(shop, connect, tmp_path_factory):
    """Lists the decisions of a store that has learnt 1 to 3, while the rest wait."""
    path = shutil.copytree(shop.path, tmp_path_factory.mktemp("listed") / "shop", symlinks=True)
    store = cosimdb.open(path, threads=1)
    texts = {"a": "Red kayak", "b": "red kayak", "c": "50% tent", "d": "tall mast", "e": "keel"}
    store.ingest([{"id": id, "text": text} for id, text in texts.items()], unlabelled=True)
    store.review.decide("b", ["0110"], reviewer="Ann")
    store.review.decide("d", ["p1"], reviewer="Joanna")
    store.review.decide("e", ["p2"], reviewer="Ann")
    store.ingest([{"id": "e", "text": "keel", "labels": ["110"]}])
    store.review.decide("d", ["110"], reviewer="Bo")
    undone = store.review.decide("c", [TENTS], reviewer="O'Neil")
    store.review.undo(undone["id"], reviewer="Bo")
    client = connect(store)
    return lambda route="decisions", **query: client.get(f"/review/{route}", params=query).json()


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({}, [5, 4, 3, 2, 1]),
        ({"reviewer": "Ann"}, [3, 1]),
        ({"reviewer": "Bo"}, [5, 4]),
        ({"reviewer": "O'Neil"}, [5]),
        ({"text": "KAYAK"}, [1]),
        ({"text": "%"}, [5]),
        ({"text": "b"}, [1]),
        ({"text": "' OR 1=1 --"}, []),
        ({"category": "110"}, [4]),
        ({"category": "p1"}, [4, 2]),
        ({"category": "pièce 00"}, [4, 3, 2]),
        ({"category": "pièce", "reviewer": "Ann"}, [3]),
    ],
)
def test_decisions_are_filtered(listed, filters, ids):
    assert [row["id"] for row in listed(**filters)] == ids


def test_decisions_come_a_page_at_a_time(listed):
    rows = listed(before=4, top=2)
    assert [(row["id"], row["place"], row["matches"]) for row in rows] == [(3, 3, 5), (2, 4, 5)]


def test_reviewers_are_listed(listed):
    assert listed("reviewers") == ["Ann", "Bo", "Joanna", "O'Neil"]


def test_each_decision_says_what_became_of_it(listed):
    keys = ("document", "copies", "holds", "undone_by", "superseded_by")
    assert [tuple(row[key] for key in keys) for row in listed()] == [
        ("c", 0, False, "Bo", None),
        ("d", 0, True, None, None),
        ("e", 0, False, None, {"author": "source", "reviewer": None}),
        ("d", 0, False, None, {"author": "reviewer", "reviewer": "Bo"}),
        ("b", 1, True, None, None),
    ]


def test_a_text_is_shown_only_while_it_is_the_one_that_was_decided(own_shop, connect):
    client = connect(own_shop)
    own_shop.ingest([{"id": "a", "text": "kayak"}], unlabelled=True)
    own_shop.review.undo(own_shop.review.decide("a", ["0110"])["id"])
    shown = []
    for text in ("KAYAK", "tent"):
        own_shop.ingest([{"id": "a", "text": text}], unlabelled=True)
        shown += [row["text"] for row in client.get("/review/decisions").json()]
    assert shown == ["KAYAK", None]
