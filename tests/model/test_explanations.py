from math import log

import pytest

from tests import shop
from tests.shop import every_method, row


def reasons(store, text, category):
    candidates = store.classify_text(text, top=99, explain=True)["candidates"]
    return next(it["explanation"] for it in candidates if it["category"] == category)


def words(effects):
    return [it["word"] for it in effects]


@every_method
def test_words_count_for_their_category_and_neighbours_come_from_it(shops, method):
    found = reasons(shops[method], "Kayak kayak1 canoe", "kayak")
    assert "kayak" in words(found["words_for"])
    assert words(found["words_against"]) == ["canoe"]
    assert found["name_matches"] == ["kayak"]
    assert [it["id"][:5] for it in found["neighbours"]] == ["kayak"] * 3


def test_an_effect_is_what_the_candidate_loses_without_the_word(vague):
    def log_odds(text):
        candidates = vague.classify_text(text, top=99)["candidates"]
        (chance,) = (it["probability"] for it in candidates if it["category"] == "kayak")
        return log(chance / (1 - chance))

    strongest = reasons(vague, "kayak1 canoe2 any3", "kayak")["words_for"][0]
    lost = log_odds("kayak1 canoe2 any3") - log_odds("canoe2 any3")
    assert strongest == {"word": "kayak1", "effect": pytest.approx(lost, abs=0.02)}


def test_a_candidate_that_hangs_on_one_word_still_gets_a_measured_effect(empty):
    empty.ingest([row("1", "red paddle", "1"), row("2", "blue strings", "2")])
    empty.retrain()
    (effect,) = reasons(empty, "paddle", "1")["words_for"]
    assert 1 < effect["effect"] < 11  # the limit on odds alone would give more than 11.5


def test_pieces_are_shown_as_the_whole_word(shops):
    assert words(reasons(shops["cosim"], "seakayaking", "kayak")["words_for"]) == ["seakayaking"]


def test_a_word_that_the_category_never_had_shows_its_bridge(empty):
    rows = [row(f"s{n}", f"sea sailing{n % 3}", "1") for n in range(8)]
    rows += [row(f"o{n}", f"sea ocean diving{n % 3}", "2") for n in range(8)]
    rows += [row(f"m{n}", f"mountain hiking{n % 3}", "3") for n in range(8)]
    empty.ingest(rows)
    empty.retrain(settings={"word_share": 1, "max_clusters": 1})
    (bridge,) = reasons(empty, "ocean sailing1", "1")["bridges"]
    assert (bridge["word"], bridge["similar_to"]) == ("ocean", "sea")
    assert "sea" in words(empty.similar(" Ocean"))
    assert reasons(empty, "ocean diving1", "2")["bridges"] == []


def test_a_word_that_is_everywhere_is_neither_a_name_match_nor_a_bridge(tmp_path):
    rows = shop.documents()
    rows[8:] = [it | {"text": it["text"] + " and"} for it in rows[8:]]
    store = shop.stocked(tmp_path, rows)
    store.ingest(names=[{"id": "canoe", "name": "Canoes and oars"}])
    store.retrain(settings={"word_share": 1})
    assert reasons(store, "oars and kayak", "canoe")["name_matches"] == ["oars"]
    assert reasons(store, "oar roars", "canoe")["name_matches"] == ["oar"]
    assert "and" not in words(reasons(store, "oars and kayak", "kayak")["bridges"])


def test_ready_made_features_are_explained(empty):
    empty.ingest([row("1", "libsvm: 1:2 2:1", "a"), row("2", "libsvm: 3:1 4:1", "b")])
    empty.retrain()
    found = reasons(empty, "libsvm: 1:3 3:1", "a")
    assert (words(found["words_for"]), words(found["words_against"])) == (["1"], ["3"])
