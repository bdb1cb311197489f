import csv

from tests import shop
from tests.shop import row


def test_swapped_labels_are_listed_and_the_corrected_file_goes_back_in(tmp_path, cli):
    rows = shop.documents(30)
    for place in (3, 40, 77):
        rows[place] |= {"labels": ["lemon"], "shop": "north"}
    store, file = shop.trained(tmp_path, rows), tmp_path / "audit.csv"
    assert cli("audit", store.path, "-o", file).code == 0
    findings = list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))
    assert {it["id"] for it in findings} == {rows[place]["id"] for place in (3, 40, 77)}

    with file.open("w", newline="") as corrected:
        writer = csv.DictWriter(corrected, findings[0])
        writer.writeheader()
        writer.writerows(it | {"labels": it["audit_suggestion"]} for it in findings)
    assert store.ingest(file)["summary"] == "Documents: 3 relabelled."
    store.retrain()
    assert store.audit() == []
    assert shop.column(
        store, "SELECT count(*) FROM documents WHERE metadata.shop = '\"north\"'"
    ) == [3]


def test_equal_texts_with_other_labels_are_listed(store):
    store.ingest([row("a", "Same  words", "piano"), row("b", "same words", "cello")])
    found = {it["id"]: it["audit_finding"] for it in store.audit()}
    assert found == {"a": "conflicting", "b": "conflicting"}


def test_siblings_are_the_categories_most_confused(vague):
    department = {leaf: above for above, leaf in shop.EDGES}
    pairs = vague.audit("confusions", top=5)
    assert [department[it["category"]] == department[it["mistaken_for"]] for it in pairs] == [
        True
    ] * 5


def test_categories_with_few_examples_are_listed(store):
    store.ingest([row("a", "pedal", "harp")], hierarchy=[{"id": "harp"}, {"id": "oboe"}])
    thin = [(it["category"], it["documents"]) for it in store.audit("thin")]
    assert thin == [("oboe", 0), ("harp", 1)]


def test_only_the_odd_one_among_copies_is_listed(store):
    copies = [row(f"copy {n}", "sea boat", "kayak") for n in range(50)]
    blanks = [row("blank 1", " ", "piano"), row("blank 2", "", "cello")]
    store.ingest([*copies, row("odd", "Sea boat", "piano"), *blanks])
    assert [(it["id"], it["audit_suggestion"]) for it in store.audit()] == [("odd", "kayak")]
    assert store.sql("SELECT copies, usual_names FROM conflicting_labels") == [
        {"copies": 51, "usual_names": ["kayak"]}
    ]


def test_a_text_with_other_fields_is_no_copy(store):
    rows = [row("a", "refill", "piano", brand="x"), row("b", "refill", "cello", brand="y")]
    store.ingest(rows, field_columns=["brand"])
    assert store.audit() == []


def test_a_removed_category_is_not_suggested_and_a_renamed_one_is(tmp_path):
    rows = shop.documents(30)
    for place in (3, 40):  # a kayak and a canoe
        rows[place]["labels"] = ["lemon"]
    store = shop.trained(tmp_path, rows)
    store.revise(shop.write_pairs(tmp_path / "moves.tsv", [("kayak", ""), ("canoe", "open")]))
    assert [it["audit_suggestion"] for it in store.audit()] == ["open"]


def test_the_next_documents_are_the_doubtful_ones_and_then_the_latest(store):
    texts = {"plain": "kayak kayak1 boats1", "torn": "piano melon"}
    store.ingest([{"id": id, "text": text} for id, text in texts.items()], unlabelled=True)
    store.retrain()
    store.ingest([{"id": "late", "text": "flute lemon"}], unlabelled=True)
    listed = [(it["id"], it["audit_suggestion"]) for it in store.audit("next")]
    assert listed[0][0] == "torn"
    assert listed[1:] == [("plain", "kayak"), ("late", None)]


def boats(name, count, label):
    return [row(f"{name} {number}", "sea boat", label) for number in range(count)]


def findings(store):
    return {
        (found["id"].split()[0], found["audit_finding"], found["audit_suggestion"])
        for found in store.audit()
    }


def test_after_a_change_of_practice_the_old_copies_are_listed_and_not_the_corrections(store):
    store.ingest(boats("old", 60, "kayak"))
    store.retrain()
    store.ingest(boats("new", 10, "yacht"))
    assert findings(store) == {("old", "conflicting", "yacht")}
    store.retrain()
    assert findings(store) == {("old", "conflicting", "yacht")}
    assert len(store.audit()) == 60
    store.ingest(boats("old", 60, "yacht"), force=True)
    store.retrain()
    assert findings(store) == set()


def test_labels_that_the_gold_sample_contradicts_are_listed(store):
    store.ingest(boats("many", 5, "kayak") + boats("lone", 1, "yacht"))
    store.ingest(boats("gold", 2, "yacht") + boats("slip", 1, "piano"), gold=True)
    assert findings(store) == {("many", "contradicted", "yacht")}


def test_gold_from_before_a_change_of_practice_does_not_contradict_the_corrections(store):
    store.ingest(boats("old", 20, "kayak"))
    store.ingest(boats("gold", 3, "kayak"), gold=True)
    store.ingest(boats("new", 10, "yacht"))
    assert findings(store) == {("old", "conflicting", "yacht")}


def test_a_machines_copies_are_the_odd_ones_however_many(store):
    store.ingest(boats("machine", 20, "yacht"), machine=True)
    store.retrain()
    store.ingest(boats("person", 1, "kayak"))
    store.retrain()
    assert findings(store) == {("machine", "conflicting", "kayak")}
