"""Rules and `only`, as they show in a store's answers."""

import csv
import logging
import random

import pytest

import cosimdb
from cosimdb.errors import CosimError
from cosimdb.model import reasons
from tests import shop, topics
from tests.shop import DEPARTMENTS, candidates, every_method, model_of, row

BOATS = set(DEPARTMENTS["boats"])


def rule(kind, category, **conditions):
    return {"rule": kind, "category": category, **conditions}


def with_rules(store, *rules):
    store.ingest(rules=list(rules))
    store.retrain()
    return store


def ids(answer):
    return [candidate["category"] for candidate in answer["candidates"]]


def probabilities(answer):
    return {candidate["category"]: candidate["probability"] for candidate in answer["candidates"]}


def share_right(answers, rows):
    judged = [
        answer["labels"] == row["labels"]
        for answer, row in zip(answers, rows, strict=True)
        if answer["decision"] == "answered"
    ]
    return sum(judged) / len(judged), len(judged) / len(rows)


@every_method
def test_always_answers_at_any_precision_from_the_next_retrain(store):
    store.ingest(rules=[rule("always", "piano", text="Grand  unheard-of")])
    assert store.classify_text("grand unheard-of")["reason"] == reasons.NO_KNOWN_WORDS
    assert not store.retrain()["retrained"]
    answer = store.classify_text("GRAND unheard - of", precision=0.999)
    assert (answer["labels"], answer["decision"]) == (["piano"], "answered")
    assert answer["rule"] == 'always piano if the text is "Grand unheard-of"'
    assert answer["candidates"][0]["probability"] == 1
    assert ids(answer) == ["piano"]
    assert store.classify_text("grand unheard-of", level=1)["labels"] == ["music"]
    assert "rule" not in store.classify_text("grand unheard-of kayak")


@every_method
def test_restrictions_outrank_always_which_outranks_a_known_text(store):
    known = shop.documents()[0]["text"]
    with_rules(
        store,
        rule("always", "melon", text=known),
        rule("never", "fruit", field="aisle", value="9"),
        rule("never", "fruit", field="aisle", value="8"),
        rule("never", "kayak", field="aisle", value="8"),
    )
    by_rule, by_copy, by_model = store.classify([{"text": known, "aisle": n} for n in (1, 9, 8)])
    assert (by_rule["labels"], "known" in by_rule) == (["melon"], False)
    assert (by_copy["labels"], by_copy["known"]) == (["kayak"], True)
    assert by_copy["rule"] == 'never fruit if aisle is "9"'
    assert by_model["labels"][0] in {"canoe", "yacht"} and "known" not in by_model
    assert not {"kayak", "melon"} & set(ids(by_model))


def test_only_the_allowed_labels_of_a_known_text_vote(store):
    copies = [row(f"c{n}", "paddle tune", "flute" if n < 5 else "canoe") for n in range(7)]
    store.ingest([*copies, row("both", "sweet tune", "flute", "melon")])
    with_rules(store, rule("never", "music", field="aisle", value="1"))
    texts = ("paddle tune", "sweet tune")
    asked = [{"text": text, "aisle": aisle} for text in texts for aisle in (0, 1)]
    labels = [sorted(answer["labels"]) for answer in store.classify(asked) if answer["known"]]
    assert labels == [["flute"], ["canoe"], ["flute", "melon"], ["melon"]]


def test_clashing_rules_abstain_and_are_both_named(store):
    with_rules(
        store,
        rule("always", "piano", contains="grand"),
        rule("always", "piano", contains="upright"),
        rule("always", "yacht", contains="sailing boat"),
        rule("always", "cello", contains="bowed"),
    )
    answer = store.classify_text("a grand sailing boat")
    assert (answer["decision"], answer["reason"]) == ("abstained", reasons.CLASHING_RULES)
    assert '"grand"' in answer["rule"] and '"sailing boat"' in answer["rule"]
    assert ids(answer)[:2] == ["piano", "yacht"]
    assert ids(store.classify_text("a grand melon", top=2)) == ["piano", "melon"]
    assert store.classify_text("grand or upright")["labels"] == ["piano"]
    assert store.classify_text("grand or bowed", level=1)["labels"] == ["music"]


@every_method
def test_rules_that_leave_no_category_abstain(store):
    with_rules(store, rule("only", "kayak", contains="wet"), rule("never", "boats", contains="dry"))
    answer = store.classify_text("wet and dry kayak")
    assert (answer["reason"], answer["candidates"]) == (reasons.NO_CATEGORY_LEFT, [])
    assert store.classify_text("wet piano", only="fruit")["reason"] == reasons.NO_CATEGORY_LEFT


@every_method
def test_several_only_rules_add_up_even_where_no_word_leads(store):
    with_rules(store, rule("only", "boats", contains="wet"), rule("only", "melon", contains="wet"))
    assert set(candidates(store, "wet piano")) <= BOATS | {"melon"}
    assert store.classify_text("wet piano")["decision"] == "answered"
    assert store.classify_text("wet melon piano piano1")["labels"] == ["melon"]
    assert store.classify_text("wet canoe piano piano1")["labels"] == ["canoe"]


@pytest.mark.parametrize("without", ["", "vectors"])
def test_a_restriction_comes_before_the_shortlist_is_cut(tmp_path, without):
    crowd = [row(f"c{n}", "red wool hat", f"hats > h{n}") for n in range(30)]
    others = [row(f"o{n}-{m}", f"thing{n} {m}", f"toys > t{n}") for n in range(9) for m in "xy"]
    store = cosimdb.open(tmp_path / "store", threads=1)
    store.ingest([*crowd, *others, row("ball", "ball of wool for the cat", "toys > ball")])
    store.retrain(settings={"shortlist": 6, "without": without})
    assert "toys > ball" not in candidates(store, "a red wool hat")
    assert store.classify_text("a red wool hat", only="toys")["labels"] == ["toys > ball"]
    with_rules(store, rule("never", "hats", contains="a"), rule("only", "t3", contains="red red"))
    assert store.classify_text("a red wool hat")["labels"] == ["toys > ball"]
    assert store.classify_text("red red")["labels"] == ["toys > t3"]  # to which no word leads


@every_method
def test_a_batch_is_answered_as_its_documents_are_one_at_a_time(store):
    with_rules(
        store,
        rule("only", "boats", contains="any1"),
        rule("never", "kayak", contains="any2"),
        rule("always", "lemon", contains="any3 any4"),
    )
    texts = [document["text"] for document in shop.documents(3, seed=1)] + ["", "unheard any1"]
    for options in ({}, {"only": ["music", "canoe"]}, {"level": 1, "top": 2}):
        alone = [store.classify_text(text, **options) for text in texts]
        assert list(store.classify(texts=texts, **options)) == alone


def test_a_rules_column_is_read_and_is_no_evidence(store, tmp_path, caplog):
    with_rules(store, rule("never", "music", field="Ship To", value="n/a"))
    known = shop.documents()[0]["text"]
    with caplog.at_level(logging.WARNING):
        answer = store.classify_text(known, fields={"ship_to": "N/A"})
        assert answer["known"] and answer["rule"]
        assert store.classify_text(known, fields={"ship_to": "EU"})["known"]
    assert not caplog.records
    (tmp_path / "in.csv").write_text("text,SHIP-TO\npiano,n/a\npiano,\n")
    store.classify(tmp_path / "in.csv", output=tmp_path / "out.csv")
    restricted, free = csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig"))
    assert restricted["rule"] == 'never music if Ship To is "n/a"'
    assert (free["rule"], free["labels"]) == ("", "piano") and restricted["labels"] != "piano"
    list(store.classify([{"text": "piano", "ship": "NA"}]))
    assert "no column 'Ship To'" in caplog.text


@pytest.mark.parametrize("settings", [{}, {"without": "fields"}, {"method": "paper"}])
def test_a_rule_on_a_stored_field_leaves_its_texts_known(tmp_path, settings):
    rows = [document | {"brand": "Acme"} for document in shop.documents()]
    store = shop.stocked(tmp_path, [], threads=1)
    rules = [rule("never", "music", field="brand", value="acme")]
    store.ingest(rows, field_columns=["brand"], rules=rules)
    store.retrain(settings=settings)
    (answer,) = store.classify(rows[:1])
    assert answer["known"] and answer["rule"]


def test_an_explanation_names_the_rule_and_weighs_the_words_under_it(store):
    with_rules(store, rule("only", "boats", contains="wet"))
    answer = store.classify_text("wet piano piano1 music1 canoe", explain=True)
    explanation = answer["candidates"][0]["explanation"]
    assert explanation["rule"] == answer["rule"]
    assert explanation["words_for"][0]["word"] == "canoe"


def test_rules_last_through_nights_and_reach_a_model_only_store(store, tmp_path):
    with_rules(store, rule("always", "piano", contains="grand"))
    store.ingest([row("new", "harp strings", "aaa first")], add_categories=True)
    for full in (False, True):  # which numbers the categories anew
        store.retrain(full=full)
        assert store.classify_text("grand")["labels"] == ["piano"]
    store.export(tmp_path / "model", model_only=True)
    assert cosimdb.open(tmp_path / "model").classify_text("grand")["labels"] == ["piano"]
    store.revise([{"old": "piano", "new": "keys"}])
    store.retrain()
    assert store.classify_text("grand")["labels"] == ["keys"]
    with_rules(store)
    assert "rule" not in store.classify_text("grand")
    store.rollback()
    assert store.classify_text("grand")["labels"] == ["keys"]


# Measuring under rules


def with_field(rows):
    return [row | {"field": topics.PARENTS[row["labels"][0]]} for row in rows]


BY_FIELD = [rule("only", str(number), field="field", value=number) for number in range(8)]


@pytest.mark.parametrize("gold", [False, True])
def test_measured_documents_go_through_the_restrictions(tmp_path, gold):
    store = topics.stocked(tmp_path)
    store.ingest(with_field(topics.documents(1200)))
    if gold:
        store.ingest(with_field(topics.documents(800, seed=2)), gold=True)
    before = store.retrain()["held_out_accuracy"]
    store.ingest(rules=BY_FIELD)
    claimed = store.retrain()["held_out_accuracy"]
    tested = with_field(topics.documents(2000, seed=1))
    answers = list(store.classify(tested))
    accuracy, _ = share_right(answers, tested)
    assert claimed > before + 0.02 and abs(claimed - accuracy) < 0.03
    figures = store.evaluate()
    assert figures["accuracy"] == pytest.approx(claimed, abs=1e-3)
    assert sum(found["right"] for found in figures["by_rule"]) == figures["documents"]
    mean = sum(answer["candidates"][0]["probability"] for answer in answers) / len(answers)
    assert abs(mean - accuracy) < 0.025
    answers = list(store.classify(tested, precision=0.95))
    assert share_right(answers, tested)[0] > 0.94
    backed_off = [(a, r) for a, r in zip(answers, tested, strict=True) if "backed" in a["decision"]]
    assert backed_off and all(answer["labels"] == [row["field"]] for answer, row in backed_off)


def test_no_answer_backs_off_out_of_an_only(library):
    disputed = [row(f"d{n}", "either one", "100" if n % 2 else "108") for n in range(60)]
    library.ingest(disputed)
    with_rules(library, *(rule("only", id, field="kind", value="x") for id in ("100", "108")))
    tested = [*topics.documents(300, seed=1, ids=["100", "108"]), disputed[0]]
    backed_off = [a for a in library.classify(tested, precision=0.95) if a["labels"] == ["4"]]
    assert {"known" in answer for answer in backed_off} == {False, True}
    restricted = library.classify([row | {"kind": "x"} for row in tested], precision=0.95)
    assert {answer["decision"] for answer in restricted} == {"answered", "abstained"}


def test_an_index_that_is_also_documents_does_not_measure_the_model(library):
    size = model_of(library).validation.held_out.size
    indexed = topics.documents(600)
    library.ingest(rules=[rule("always", row["labels"][0], text=row["text"]) for row in indexed])
    summary = library.retrain()["summary"]
    validation = model_of(library).validation
    assert "Rules in force: 600." in summary
    assert summary.endswith(f"measure the model: {size - validation.held_out.size}.")
    assert validation.model_alone.size == size
    assert len(library.evaluate()["by_rule"]) == size - validation.held_out.size
    assert 0.4 * size < validation.held_out.size < 0.6 * size
    assert abs(validation.accuracy - validation.model_alone.accuracy) < 0.05


def test_the_gate_passes_rules_that_overrule_the_labels_and_still_stops_bad_labels(library):
    library.ingest(with_field(topics.documents(1200)))
    with_rules(library, *(rule("never", str(n), field="field", value=n) for n in range(4)))
    assert model_of(library).validation.accuracy < 0.55
    wrong = with_field(topics.documents(3000, seed=3))
    library.ingest([row | {"labels": [topics.IDS[int(row["labels"][0]) - 101]]} for row in wrong])
    with pytest.raises(CosimError, match="worse"):
        library.retrain()


def test_a_rule_that_the_gold_sample_contradicts_is_held_to_the_precision(library):
    draw = random.Random(0)
    checks = [row(f"g{n}", f"sound entry{n % 20}", "100") for n in range(200)]
    checks += [row(f"b{n}", "vague title", draw.choice(["101", "102"])) for n in range(20)]
    library.ingest(checks, gold=True)
    sound = [rule("always", "100", text=f"sound entry{n}") for n in range(21)]
    library.ingest(rules=[*sound, rule("always", "101", text="vague title")])
    assert "a gold document contradicts: 1." in library.retrain()["summary"]
    doubted = library.classify_text("vague title", precision=0.9)
    assert (doubted["reason"], ids(doubted)[0]) == (reasons.RULE_NOT_CONFIRMED, "101")
    assert library.classify_text("vague title")["labels"] == ["101"]
    for text in ("sound entry1", "sound entry20"):  # the second has no check
        assert library.classify_text(text, precision=0.9)["labels"] == ["100"]


def test_evaluate_counts_each_rule_and_how_often_it_was_right(store, cli, tmp_path):
    with_rules(
        store,
        rule("always", "piano", contains="grand"),
        rule("never", "boats", contains="dry"),
        rule("only", "fruit", contains="sweet"),
        rule("only", "flute", contains="sweet"),
        rule("always", "cello", contains="unused"),
    )
    lines = ["grand,piano", "grand dry,kayak", "grand,cello", "dry,melon", "sweet,flute"]
    (tmp_path / "test.csv").write_text("\n".join(["text,labels", *lines, "sweet any1,(none)"]))
    figures = store.evaluate(tmp_path / "test.csv", level=1)
    counts = [(row["rule"].split()[1], row["applied"], row["right"]) for row in figures["by_rule"]]
    assert counts == [("piano", 3, 1), ("boats", 2, 1), ("fruit", 2, 1), ("flute", 2, 1)]
    printed = cli("evaluate", store.path, tmp_path / "test.csv").out
    assert "4 of 5 applied, and were right 4 times of 9" in printed
    assert 'right 1 of 3: always piano if the text contains "grand"' in printed


def test_a_rule_reads_a_column_of_the_text_when_classifying_and_when_evaluating(store):
    with_rules(store, rule("always", "piano", field="title", value="grand"))
    rows = [{"title": "Grand", "body": "kayak kayak1", "labels": ["piano"]}]
    (answer,) = store.classify(rows, text_columns=["title", "body"])
    assert answer["labels"] == ["piano"]
    assert store.evaluate(rows, text_columns=["title", "body"])["accuracy"] == 1


def test_no_gold_document_vouches_for_its_own_rule(library):
    checks = [row(f"g{n}", f"entry{n}", "100" if n % 3 else "101") for n in range(90)]
    library.ingest(
        [row(f"{c['id']}-{n}", c["text"], *c["labels"]) for c in checks[:30] for n in "abc"],
        gold=True,
    )
    library.ingest(checks[30:], gold=True)
    with_rules(library, *(rule("always", "100", text=check["text"]) for check in checks))
    assert library.classify_text("entry31", precision=0.8)["labels"] == ["100"]
    assert library.evaluate(precision=0.8)["coverage"] < 0.5


def test_the_queue_of_unlabelled_documents_goes_through_the_rules(store, monkeypatch):
    monkeypatch.setattr("cosimdb.training.active_learning.POOL", 1)  # the others are seldom redone
    waiting = [{"id": "a", "text": "grand any1"}, {"id": "b", "text": "piano canoe", "aisle": 1}]
    store.ingest([*waiting, {"id": "c", "text": "piano1 piano", "aisle": 1}], unlabelled=True)
    store.retrain()
    with_rules(
        store,
        rule("always", "lemon", contains="grand"),
        rule("only", "boats", field="aisle", value=1),
    )
    guesses = {found["id"]: found["audit_suggestion"] for found in store.audit("next")}
    assert (guesses["a"], guesses["b"]) == ("lemon", "canoe") and guesses["c"] in BOATS


# The option `only`


@every_method
def test_only_takes_ids_names_and_paths_and_refuses_others(store):
    for only in ("boats", ["kayak", "boats > canoe", "yacht"]):
        answer = store.classify_text("piano piano1 canoe", only=only)
        assert answer["labels"] == ["canoe"] and set(ids(answer)) <= BOATS
    with pytest.raises(CosimError, match="'bots' is not"):
        store.classify(texts=["kayak"], only="bots")


@pytest.mark.parametrize("level", [None, 1])
def test_under_only_no_probability_rises_and_the_precision_holds(first_library, level):
    tested = topics.documents(1500, seed=1) + topics.documents(100)  # the last are known texts
    free = first_library.classify(tested, top=40, level=level)
    limited = first_library.classify(tested, only=["3", "100"], level=level)
    inside = {"3", "4"} if level else {"100", *(id for id in topics.IDS if int(id) % 8 == 3)}
    for whole, answer in zip(free, limited, strict=True):
        assert len(answer["labels"]) == 1 and set(ids(answer)) <= inside
        for category, probability in probabilities(answer).items():
            assert probability <= probabilities(whole).get(category, 0)
        if whole["labels"][0] in inside:
            assert answer["candidates"][0] == whole["candidates"][0]
    answers = list(first_library.classify(tested, only="3", precision=0.9))
    precision, coverage = share_right(answers, tested)
    assert precision > 0.87 and 0.08 < coverage < 0.15


def test_only_outranks_an_always_rule_and_keeps_its_doubt(store):
    with_rules(
        store, rule("always", "piano", contains="grand"), rule("always", "yacht", contains="sail")
    )
    answer = store.classify_text("grand kayak", only="boats")
    assert (answer["labels"], answer["candidates"][0]["probability"]) == (["kayak"], 0)
    assert "rule" not in answer
    settled = store.classify_text("grand sail kayak melon", only="boats")
    assert (settled["labels"], settled["candidates"][0]["probability"]) == (["yacht"], 0.5)
    assert settled["rule"] == 'always yacht if the text contains "sail"'
    assert store.classify_text("grand sail kayak melon", only="fruit")["labels"] == ["melon"]
    unsafe = store.classify_text("grand sail", only="boats", precision=0.9)
    assert unsafe["reason"] == reasons.OUTSIDE_BRANCHES
    assert store.classify_text("grand kayak", only="music", precision=0.99)["labels"] == ["piano"]


def test_only_on_the_command_line(store, cli):
    ran = cli("classify", store.path, "--text", "piano melon", "--only", "boats", "--only", "fruit")
    assert '"labels":["melon"]' in ran.out
