import re
from html.parser import HTMLParser

import pytest

from cosimdb.evaluate import summarise
from cosimdb.records import Category, Document
from cosimdb.report import render_report
from cosimdb.taxonomy import Taxonomy
from tests.evaluate.outcomes import outcome, taxonomy

SHOP = taxonomy(kayak="boat", canoe="boat", hat="wear")


class Page(HTMLParser):
    def __init__(self, outcomes, categories=SHOP, precision=None, title="Shop", **more):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        summary = summarise(outcomes, categories, {}, precision)
        self.html = render_report(outcomes, categories, {}, summary, title, **more)
        self.feed(self.html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += f" {data} "


def test_the_page_shows_figures_confusions_and_warnings():
    outcomes = [
        outcome("kayak", "kayak", 0.9, known=True),
        outcome("kayak", "canoe", 0.6, text="a red sit-on-top"),
        outcome("kayak", "canoe", 0.4, decision="backed_off", labels=["boat"]),
        outcome("sled", ""),
    ]
    text = Page(outcomes, precision=0.9).text
    assert "Accuracy 25.0%" in text
    assert "Asked for 90.0%: 50.0% precision at 50.0% coverage" in text
    assert "back-off to ancestors, 66.7% at 75.0%" in text
    assert "Best coverage, in hindsight 25.0%" in text
    assert "boat 33.3% of 3 right" in text
    assert "kayak boat canoe boat 2 of 3 a red sit-on-top" in text
    assert "already in the store: 1" in text
    assert "not in the taxonomy: 1" in text


def test_the_page_opens_with_what_was_tested_and_how_much_can_be_automated():
    sure = [outcome("hat", "hat", 0.9, model=4)] * 6 + [outcome("kayak", "canoe", 0.8)] * 4
    known = [outcome("hat", "hat", 1.0, known=True)] * 5
    unanswered = [outcome("hat", "hat", decision="abstained", labels=[])] * 10
    trials = {0.9: sure + known, 0.95: unanswered + known}
    text = Page(sure + known, tested="june.csv", trials=trials).text
    assert re.search(r"Tested on june.csv , \d{4}-\d\d-\d\d at .* UTC, with model 4", text)
    assert "If 90% must be right 100.0% of the documents, and 73.3% of those" in text
    assert "Of the new texts alone, 100.0% were answered, and 60.0% of those were right" in text
    assert "falls short" in text
    assert "--precision 0.95 gave" in text
    assert "If 95% must be right 33.3% of the documents" in text
    assert "0.0% No answer was sure enough" in Page(unanswered, trials={0.9: unanswered}).text
    assert text.index("must be right") < text.index("Accuracy")
    assert re.search("weakest branches .* boat 4 0.0% .* wear 11 100.0%", text)
    assert re.search("be right 60.0% of the documents, .* in hindsight", Page(sure).text)


def test_wrong_answers_to_known_texts_and_to_those_of_no_category_count_in_the_headline():
    right = [outcome("hat", "hat", 0.9)] * 20
    wrong = [outcome("kayak", "hat", 1.0, known=True)] * 10 + [outcome("", "hat", 0.9)] * 10
    text = Page(right + wrong, trials={0.9: right + wrong}).text
    assert "If 90% must be right 100.0% of the documents, and 50.0% of those" in text
    assert "falls short" in text
    assert "fit no category: 10" in text


def test_the_page_asks_for_nothing_outside_itself():
    page = Page([outcome("kayak", "canoe")])
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]
    assert not any(way_out in page.html for way_out in ("url(", "@import", "http:", "https:"))


@pytest.mark.parametrize(
    "text", ["<script>alert(1)</script>", '"><img/src=x>', "</title></svg><u>", "{{7*7}}&amp;"]
)
def test_what_users_wrote_stays_text(text):
    def page(text):
        names = [
            Category(text, text, ("top",)),
            Category("b", "B", ("top",)),
            Category("top", text),
        ]
        wrong = outcome(text, "b")._replace(document=Document(text, text))
        return Page(
            [wrong, outcome("b", text), outcome(f"{text}?", "b")], Taxonomy(names), 0.9, text
        )

    marked_up, plain = page(text), page("plain")
    assert marked_up.tags == plain.tags
    assert marked_up.text.count(text) == plain.text.count("plain") > 5


@pytest.mark.parametrize(
    ("only", "says"),
    [
        (outcome("hat", "hat", 1.0), "No first candidate was wrong"),
        (outcome("hat", ""), "no document was answered"),
        (outcome("", "hat"), "Categories tested: 0"),
        (outcome("boat", "kayak", text="x" * 1_000_000), "xxx…"),
    ],
)
def test_one_odd_document_makes_a_small_page(only, says):
    page = Page([only], precision=0.9)
    assert says in page.text
    assert len(page.html) < 20_000


@pytest.mark.parametrize("fan_out", [1, 12, 5000])
def test_the_page_stays_small_however_many_categories(fan_out):
    count = 10_000
    wide = taxonomy(**{f"c{n}": f"g{n // fan_out}" for n in range(count)})
    outcomes = [outcome(f"c{n}", f"c{n - n % 2}", n / count) for n in range(count)]
    page = Page(outcomes, wide)
    assert f"small categories {0.5 if fan_out == 12 else 1:.1%}" in page.text
    assert len(page.html) < 100_000
