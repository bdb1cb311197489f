from cosimdb.evaluate import for_people, summarise
from cosimdb.evaluate.significance import wilson_interval
from tests.evaluate.outcomes import outcome, taxonomy

SHOP = taxonomy(kayak="boat", canoe="boat", hat="wear", wetsuit="boat wear")
OUTCOMES = [
    outcome("kayak", "kayak", known=True, model=7),
    outcome("kayak", "hat kayak"),
    outcome("canoe", "canoe", decision="abstained", labels=[]),
    outcome("hat wetsuit", "hat"),
]


def figures(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_known_texts_are_measured_apart():
    summary = summarise(OUTCOMES, SHOP, {}, 0.9)
    assert (summary["model"], summary["recall_at_5"]) == (7, 3.5 / 4)
    assert summary["intervals"]["precision"] == wilson_interval(2 / 3, 3)
    assert figures(summary["by_familiarity"], "texts", "accuracy", "precision", "coverage") == [
        ("new", 2 / 3, 1 / 2, 2 / 3),
        ("known", 1, 1, 1),
    ]


def test_a_branch_has_the_precision_of_the_answers_filed_into_it():
    rows = summarise(OUTCOMES, SHOP, {})["by_branch"]
    assert figures(rows, "branch", "documents", "accuracy", "coverage", "answers", "precision") == [
        ("boat", 4, 3 / 4, 3 / 4, 1, 1),
        ("wear", 1, 1, 1, 2, 1 / 2),
    ]


def test_a_category_has_the_precision_and_recall_of_the_labels_that_were_given():
    backed_off = outcome("kayak", "kayak", decision="backed_off", labels=["boat"])
    others = [backed_off, outcome("", "hat"), outcome("sock", "boat hat", labels=["boat", "hat"])]
    rows = summarise(OUTCOMES + others, SHOP, {}, 0.9)["by_category"]
    assert figures(rows, "category", "documents", "answers", "right", "precision", "recall") == [
        ("kayak", 3, 1, 1, 1, 1 / 3),
        ("canoe", 1, 0, 0, None, 0),
        ("hat", 1, 4, 1, 1 / 4, 1),
        ("sock", 1, 0, 0, None, 0),
        ("wetsuit", 1, 0, 0, None, 0),
        ("boat", 0, 1, 0, 0, None),
    ]
    assert [rows[0]["recall_low"], rows[0]["recall_high"]] == wilson_interval(1 / 3, 3)
    assert [rows[2]["precision_low"], rows[2]["precision_high"]] == wilson_interval(1 / 4, 4)


def test_lines_for_people_have_intervals_and_say_when_branches_are_left_out():
    lines = for_people(summarise(OUTCOMES, SHOP, {}))
    assert lines["accuracy"] == "0.7500  (0.301 to 0.954)"
    assert lines["accuracy on new texts"].startswith("0.6667")
    flat = taxonomy(**{f"c{n}": "" for n in range(12)})
    lines = for_people(summarise([outcome(f"c{n}", "c0") for n in range(12)], flat, {}))
    assert lines["branches"].startswith("the weakest 10 of 12")
    assert lines["  weakest 1"] == "accuracy 0.000, precision -, coverage 1.000: c1"
