import unicodedata

import numpy as np
import pytest

from tests import shop
from tests.shop import every_method, row


@every_method
@pytest.mark.parametrize("options", [{}, {"explain": True}, {"precision": 0.9}])
def test_a_text_with_nothing_to_go_on_gets_a_row_with_a_reason(shops, method, options):
    answers = list(shops[method].classify(["", "   ", "!!!", "zzqx 1234567890"], **options))
    assert [(it["labels"], it["decision"]) for it in answers] == [([], "abstained")] * 4
    assert [it["reason"] for it in answers] == ["the text is empty"] * 2 + ["no known words"] * 2


@every_method
def test_any_script_and_short_words_are_understood(empty, method):
    texts = [
        "红色连衣裙",
        "苹果手机",
        "लाल किताब",
        "नीला कपड़ा",
        "café crème",
        "TV",
        "4K",
        "C++",
        "C",
    ]
    empty.ingest(row(text, text, str(number)) for number, text in enumerate(texts))
    empty.retrain(method=method)
    asked = {
        "蓝色连衣裙": "0",
        "पुरानी किताब": "2",
        unicodedata.normalize("NFD", "un CAFÉ"): "4",
        "big tv": "5",
        "in 4k": "6",
        "learn C++": "7",
        "learn C": "8",
    }
    assert {text: empty.classify_text(text)["labels"][0] for text in asked} == asked
    assert {"tv", "4k", "c++", "किताब", "café"} < set(shop.column(empty, "SELECT word FROM words"))


def test_a_five_megabyte_field_with_newlines_is_stored_and_classified(store, tmp_path):
    text = "paddle, oar\nand spray\n" * 230_000
    (file := tmp_path / "long.csv").write_text(f'id,text,label\nlong,"{text}",canoe\n')
    store.ingest(file)
    store.retrain()
    assert shop.column(store, "SELECT max(length(text)) FROM documents")[0] >= len(text) - 1
    assert store.classify_text(text + "more")["labels"] == ["canoe"]


def test_answers_keep_their_order_and_do_not_depend_on_the_batch(vague):
    rows = shop.vague_documents(3500, seed=1)
    answers = list(vague.classify(rows))
    assert [it["id"] for it in answers] == [it["id"] for it in rows]
    for place in (0, 999, 1000, 3499):
        alone = vague.classify_text(rows[place]["text"])
        assert alone["candidates"] == answers[place]["candidates"]


def test_a_stream_is_answered_before_it_ends(shops):
    endless = iter(lambda: "kayak", None)
    assert next(shops["cosim"].classify(endless))["labels"] == ["kayak"]


def test_answers_with_a_probability_near_nine_tenths_are_right_that_often(vague):
    rows = shop.vague_documents(6000, seed=1)
    best = [answer["candidates"][0] for answer in vague.classify(rows)]
    right = np.array([it["category"] in r["labels"] for it, r in zip(best, rows, strict=True)])
    near = np.abs(np.array([it["probability"] for it in best]) - 0.9) < 0.05
    assert near.sum() > 200 and right.mean() < 0.8
    assert right[near].mean() == pytest.approx(0.9, abs=0.05)


def test_a_stored_text_is_marked_as_known(shops):
    text = shop.documents()[0]["text"]
    answer = shops["cosim"].classify_text(text.upper(), precision=0.99)
    assert (answer["known"], answer["labels"]) == (True, ["kayak"])
    assert "known" not in shops["cosim"].classify_text(text + " more")


def test_a_text_stored_with_conflicting_labels_is_no_safe_answer(store):
    store.ingest([row(id, "twin", label) for id, label in enumerate(["piano", "cello", "cello"])])
    store.retrain()
    assert store.classify_text("twin")["labels"] == ["cello"]
    assert "conflicting" in store.classify_text("twin", precision=0.9)["reason"]


def test_documents_with_several_labels_get_several(empty):
    pairs = zip(shop.documents(40), shop.documents(40, seed=1)[::-1], strict=True)
    rows = [row(a["id"], f"{a['text']} {b['text']}", *a["labels"], *b["labels"]) for a, b in pairs]
    empty.ingest(rows)
    empty.retrain()
    assert sorted(empty.classify_text("kayak kayak1 lemon lemon2")["labels"]) == ["kayak", "lemon"]


def test_an_answer_names_the_retrain_that_gave_it(store):
    store.ingest([row("a", "paddle", "canoe")])
    assert store.classify_text("kayak")["model"] == 2
    store.retrain()
    assert store.classify_text("kayak")["model"] == shop.generation(store) == 4


def test_the_number_of_labels_is_not_capped_by_the_shortlist(empty):
    rows = [
        row(str(n), f"topic{n % 2} item{n} part{n}", *(f"{n % 2}.{k}" for k in range(30)))
        for n in range(200)
    ]
    empty.ingest(rows)
    empty.retrain()
    assert sorted(empty.classify_text("topic1 item1")["labels"]) == sorted(rows[1]["labels"])
