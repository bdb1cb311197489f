"""Who said each label: machines, the model's own answers, no category, copies and exports."""

import csv
import json

import pytest

import cosimdb
from cosimdb import CosimError
from cosimdb.records import HISTORY_COLUMN
from tests import shop
from tests.shop import labels_of, row

KAYAK = "kayak-0-0"


def authors(store):
    return {row["document"]: row["author"] for row in store.sql("FROM standings")}


def picked(store):
    return set(shop.column(store, "SELECT document FROM standings WHERE picked"))


def history(store, id):
    query = "SELECT author, labels, state FROM label_history WHERE document = ? ORDER BY turn, 1"
    return [tuple(row.values()) for row in store.sql(query, [id])]


def asked(store, kind):
    return [question["id"] for question in store.audit(kind)]


def edit_csv(path, change):
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for cells in rows:
        change(cells)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


# Machines


def test_a_machine_never_outranks_a_person(store):
    text = store.review.look(KAYAK)["text"]
    report = store.ingest([row(KAYAK, text, "piano"), row("new", "oar", "canoe")], machine=True)
    assert (report["added"], report["relabelled"], report["upheld"]) == (1, 0, 1)
    assert history(store, KAYAK) == [
        ("source", ["kayak"], "holds"),
        ("machine", ["piano"], "superseded"),
    ]
    decision = store.review.decide("new", ["yacht"])
    store.ingest([row("new", "oar", "flute")], machine=True)
    assert labels_of(store)["new"] == ["yacht"]
    store.review.undo(decision["id"])
    assert store.review.look("new")["labels"] == ["flute"]


def test_a_machines_sync_deletes_only_what_no_person_has_labelled(store):
    store.ingest([row(id, f"oar {id}", "canoe") for id in "abcde"], machine=True)
    store.review.decide("a", ["yacht"])
    store.ingest([row(id, f"oar {id}", "canoe") for id in "cde"], machine=True, sync=True)
    assert {"a", "b", KAYAK} & labels_of(store).keys() == {"a", KAYAK}


@pytest.mark.parametrize("other", ["gold", "unlabelled"])
def test_machine_labels_are_of_no_other_kind(store, other):
    with pytest.raises(CosimError, match=f"--{other}, not both"):
        store.ingest([row("a", "oar", "canoe")], machine=True, **{other: True})


@pytest.mark.parametrize("column", ["labels", "category"])
def test_the_answers_of_classify_are_a_machines_until_corrected(store, tmp_path, column):
    texts = {"same": "kayak kayak1", "corrected": "piano piano1", "confirmed": "melon melon1"}
    path = tmp_path / "answers.csv"
    store.classify([{"id": id, "text": text} for id, text in texts.items()], output=path)

    def review(cells):
        if cells["id"] == "corrected":
            cells[column] = "cello"
        if cells["id"] == "confirmed":
            cells["decision"] = ""

    edit_csv(path, review)
    assert store.ingest(path, label_columns=[column])["own_answers"] == 1
    assert [authors(store)[id] for id in texts] == ["machine", "source", "source"]
    assert picked(store) == {"corrected"}


def test_with_gold_an_answer_of_classify_is_a_persons(store, tmp_path):
    store.classify([{"id": "a", "text": "kayak kayak1"}], output=tmp_path / "answers.csv")
    assert store.ingest(tmp_path / "answers.csv", gold=True)["own_answers"] == 0
    assert authors(store)["a"] == "source"


def test_labels_from_another_column_beside_the_answers_are_the_sources(store, tmp_path):
    store.classify([row("a", "kayak kayak1", "kayak")], output=tmp_path / "answers.csv")
    store.ingest(tmp_path / "answers.csv")
    assert (authors(store)["a"], picked(store)) == ("source", set())


def test_answers_are_a_machines_under_a_prefixed_name_too(store, tmp_path):
    store.classify([row("a", "kayak kayak1")], output=tmp_path / "answers.csv")
    store.ingest(tmp_path / "answers.csv", label_columns=["predicted_labels"])
    assert authors(store)["a"] == "machine"


def test_answers_are_a_machines_under_a_header_in_capitals(store, tmp_path):
    path = tmp_path / "answers.csv"
    store.classify([{"id": "a", "text": "kayak kayak1"}], output=path)
    header, rest = path.read_text("utf-8").split("\n", 1)
    path.write_text(f"{header.upper()}\n{rest}", "utf-8")
    assert store.ingest(path)["own_answers"] == 1


def test_the_sources_sync_spares_answers_and_their_corrections(store, tmp_path):
    path = tmp_path / "answers.csv"
    store.classify([{"id": "a", "text": "kayak kayak1"}, {"id": "b", "text": "qqq"}], output=path)
    edit_csv(path, lambda cells: cells.update(labels="kayak"))
    store.ingest(path)
    assert store.ingest(shop.documents(), sync=True)["deleted"] == 0


# No category


@pytest.mark.parametrize("cell", ["[]", "(none)", " (None) ", "[ ]"])
def test_a_gold_row_may_say_that_no_category_fits(store, tmp_path, cell):
    (tmp_path / "gold.csv").write_text(f"id,text,label\na,a cake,{cell}\nb,an oar,canoe\n")
    store.ingest(tmp_path / "gold.csv", gold=True)
    assert shop.column(store, "SELECT labels FROM gold ORDER BY id") == [[], ["canoe"]]
    assert asked(store, "unfiled") == asked(store, "next") == []


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ("", {"gold": True}, "has no label"),
        (None, {"gold": True}, "has no label"),
        (["(none)", "canoe"], {"gold": True}, "both"),
        ([], {}, "has no label"),
        ("(none)", {"add_categories": True}, "needs --gold"),
    ],
)
def test_a_row_that_only_lacks_a_label_is_bad(store, labels, options, cause):
    with pytest.raises(CosimError, match=cause):
        store.ingest([{"id": "a", "text": "a cake", "labels": labels}], **options)


def test_a_list_that_was_not_filled_in_does_not_say_that_nothing_fits(store):
    store.ingest([{"id": "a", "text": "a cake"}], unlabelled=True)
    with pytest.raises(CosimError, match="still without a label"):
        store.ingest(store.audit("next"), gold=True)


# Copies


@pytest.fixture
def repeated(store):
    rows = [
        {"id": "a", "text": "pool boy", "brand": "x"},
        {"id": "b", "text": " Pool  BOY", "brand": "x"},
        {"id": "c", "text": "pool boy", "brand": "another"},
    ]
    store.ingest(rows, unlabelled=True, field_columns=["brand"])
    return store


def test_a_text_is_asked_once_and_its_copies_take_the_decision(repeated):
    assert len(asked(repeated, "next")) == 2
    decision = repeated.review.decide("a", ["yacht"])
    assert (decision["copies"], asked(repeated, "next")) == (1, ["c"])
    repeated.ingest([{"id": "later", "text": "pool boy", "brand": "x"}], unlabelled=True)
    assert [labels_of(repeated)[id] for id in ("b", "c", "later")] == [["yacht"], [], ["yacht"]]
    assert repeated.review.undo(decision["id"])["copies"] == 2
    repeated.retrain()
    assert [labels_of(repeated)[id] for id in ("a", "b", "later")] == [[], [], []]


def test_copies_take_the_labels_of_a_list_from_audit(repeated):
    questions = [question | {"labels": ["yacht"]} for question in repeated.audit("next")]
    repeated.ingest(questions)
    assert [labels_of(repeated)[id] for id in "abc"] == [["yacht"]] * 3


def test_a_document_stays_picked_when_its_copy_is_corrected(store):
    store.classify([{"id": id, "text": "qqq"} for id in "ab"], queue=True)
    store.review.decide("a", ["yacht"])
    store.review.decide("b", ["piano"])
    assert picked(store) == {"a", "b"}


def test_a_gold_decision_is_not_copied(repeated):
    assert repeated.review.decide("a", ["yacht"], gold=True)["copies"] == 0
    assert sorted(asked(repeated, "next")) == ["b", "c"]


def test_labels_that_follow_the_queue_are_picked_but_for_every_fifth(store):
    pile = [{"id": one["id"], "text": one["text"]} for one in shop.vague_documents(400)]
    store.ingest(pile, unlabelled=True)
    store.retrain()
    first = [row(one["id"], one["text"], "kayak") for one in store.audit("next", top=50)]
    store.ingest(first)
    assert len(picked(store)) == 40
    ids = {one["id"] for one in first}
    store.ingest(
        [row(one["id"], one["text"], "kayak") for one in pile[:99] if one["id"] not in ids]
    )
    assert len(picked(store)) == 40


def test_a_correction_in_a_list_from_audit_outlasts_an_unchanged_export(store):
    source = shop.documents()
    corrected = [source[0] | {"labels": ["piano"]}, *source[1:]]
    store.ingest([corrected[0] | {"audit_finding": "disputed"}])
    assert store.ingest(source, sync=True)["upheld"] == 1
    assert labels_of(store)[KAYAK] == ["piano"]
    store.ingest(corrected, sync=True)
    store.ingest(source, sync=True)
    assert labels_of(store)[KAYAK] == ["kayak"]


# Revisions and rollbacks


def test_a_decision_keeps_its_meaning_when_a_revision_is_undone(store):
    store.revise([("piano", "flute"), ("flute", "piano"), ("melon", "apple")])
    store.review.decide(KAYAK, ["flute", "apple"])
    store.rollback()
    seen = store.review.look(KAYAK)
    assert seen["labels"] == ["piano"]
    assert [lost["options"] for lost in seen["lost"]] == [["apple", "melon"]]


def test_a_decision_for_part_of_a_split_holds_when_the_split_is_made_again(store):
    split = [("piano", "grand"), ("piano", "upright")]
    store.revise(split)
    store.review.decide(KAYAK, ["grand"])
    store.rollback()
    store.retrain()
    assert labels_of(store)[KAYAK] == ["piano"]
    store.revise([*split, ("melon", "apple")])
    assert labels_of(store)[KAYAK] == ["grand"]


def test_a_decision_waits_for_a_category_that_a_rollback_took_away(store):
    night = [row("new", "harp strings", "harp")]
    store.ingest(night, add_categories=True)
    store.review.decide(KAYAK, ["harp"])
    store.rollback()
    assert asked(store, "unfiled") == [KAYAK]
    store.ingest(night, add_categories=True)
    assert (labels_of(store)[KAYAK], asked(store, "unfiled")) == (["harp"], [])


def test_an_old_export_does_not_overrule_who_refiled_a_split(store):
    store.revise([("kayak", "kayak"), ("kayak", "surf ski")])
    store.review.decide(KAYAK, ["surf ski"])
    store.ingest(shop.documents(), sync=True)
    assert [labels_of(store)[id] for id in (KAYAK, "kayak-0-1")] == [["surf ski"], ["kayak"]]


def test_one_list_refiles_gold_and_other_documents_and_keeps_them_apart(store):
    store.ingest([row("trusted", "sea kayak", "kayak")], gold=True)
    lost = store.revise([("kayak", "sea"), ("kayak", "river")])["unfiled"]
    store.ingest([question | {"labels": ["sea"]} for question in lost])
    assert asked(store, "unfiled") == []
    assert store.sql("SELECT id, labels FROM gold") == [{"id": "trusted", "labels": ["sea"]}]


def test_deleting_erases_a_history_even_in_the_journal(store):
    text = store.review.look(KAYAK)["text"]
    store.review.decide(KAYAK, ["piano"], reviewer="the late shift")
    store.delete(KAYAK)
    assert history(store, KAYAK) == []
    for _ in range(3):
        store.retrain()
    assert b"the late shift" not in (store.path / "decisions.sqlite").read_bytes()
    store.ingest([row(KAYAK, text, "kayak")])
    assert history(store, KAYAK) == [("source", ["kayak"], "holds")]
    assert store.review.decide(KAYAK, ["piano"])["id"] == 2


# Exports


@pytest.fixture
def exported(repeated, tmp_path):
    store = repeated
    store.ingest([row("guess", "oar", "canoe")], machine=True)
    store.ingest([row("cake", "a cake")], gold=True)
    store.review.decide(KAYAK, ["piano"], reviewer="first desk")
    store.review.undo(store.review.decide("kayak-0-1", ["flute"])["id"])
    store.review.decide("a", ["melon", "yacht"])
    store.revise([("melon", "apple"), ("melon", "lemon")])
    store.ingest([{"id": "gone", "text": "pedal"}], unlabelled=True)
    store.review.decide("gone", ["piano"])
    store.rollback()
    store.review.decide("c", ["yacht"], gold=True)
    store.export(tmp_path / "export")
    return tmp_path / "export"


def whole_history(store):
    statements = store.sql("SELECT * EXCLUDE (run, edition) FROM statements ORDER BY ALL")
    return statements, store.sql("FROM standings ORDER BY document")


def test_a_restored_store_has_the_history_of_the_original(repeated, exported, empty):
    empty.ingest(exported, hierarchy=exported)
    assert whole_history(empty) == whole_history(repeated)
    assert shop.column(empty, "SELECT id FROM gold ORDER BY id") == ["c", "cake"]
    generation = shop.generation(empty)
    empty.ingest(exported)
    assert shop.generation(empty) == generation


def test_an_old_export_of_the_store_itself_changes_no_label(repeated, exported):
    repeated.review.decide(KAYAK, ["cello"])
    repeated.ingest(exported)
    assert repeated.review.look(KAYAK)["labels"] == ["cello"]
    assert authors(repeated)["guess"] == "machine"


@pytest.mark.parametrize(
    ("id", "edit", "author", "gold"),
    [
        (KAYAK, {"labels": ["cello"]}, "source", False),
        (KAYAK, {"labels": ["kayak"]}, "source", False),  # as the source had it
        ("guess", {"text": "an oar"}, "machine", False),
        ("c", {"text": "pool man"}, "source", True),
    ],
)
def test_an_edit_to_an_export_holds(exported, empty, id, edit, author, gold):
    lines = [line for path in exported.glob("*.jsonl") for line in path.read_text().splitlines()]
    (record,) = [one for one in map(json.loads, lines) if one.get("id") == id]
    empty.ingest([record | edit], hierarchy=exported)
    seen = empty.review.look(id)
    assert (seen["labels"], seen["author"], seen["gold"]) == (
        (record | edit)["labels"],
        author,
        gold,
    )


def test_a_restored_store_reads_files_as_the_original(repeated, exported, empty):
    repeated.ingest(max_change=0.3)
    repeated.export(exported)
    empty.ingest(exported, hierarchy=exported)
    status = empty.status()
    assert (status["reading"], status["max_change"]) == ({"field_columns": ["brand"]}, 0.3)


def test_restored_decisions_do_not_take_the_numbers_of_others(exported, empty):
    empty.ingest([row("own", "oboe", "flute")], hierarchy=exported)
    empty.review.decide("own", ["cello"])
    empty.ingest(exported)
    empty.review.undo(1)
    assert [empty.review.look(id)["labels"] for id in ("own", KAYAK)] == [["flute"], ["piano"]]


@pytest.mark.parametrize(
    "damaged", ["text", {}, {"statements": [{"turn": 1}]}, {"statements": [], "queue": 7}]
)
def test_a_damaged_history_is_a_bad_row(store, damaged):
    with pytest.raises(CosimError, match="not as `export` wrote it"):
        store.ingest([row("a", "oar", "canoe") | {HISTORY_COLUMN: damaged}])


def test_an_export_can_be_classified_and_evaluated_on(exported, repeated):
    assert cosimdb.open(repeated.path).evaluate(exported)["accuracy"] > 0.5
