"""Only the draw of `classify --queue` puts a document into the gold sample."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.clerk import KAYAKS, press, shown
from tests.shop import column


@pytest.fixture
def night(inbox):
    """A store with documents that need a label, and others that were drawn."""
    list(inbox.classify([{"id": n, "text": f"kayak {n}"} for n in range(100)], queue=True))
    return inbox


def gold(store):
    return column(store, "SELECT id FROM gold")


def test_an_empty_random_check_says_what_fills_it(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/random")
    expect(page.locator("#case")).to_contain_text("cosimdb classify --queue fills")


def test_a_check_shows_neither_a_guess_nor_a_programs_label_and_becomes_gold(visit, host, night):
    drawn = night.audit("random")[0]
    night.ingest([{"id": drawn["id"], "text": drawn["text"], "labels": ["p1"]}], machine=True)
    page = visit(host(night, edit=True), "#audit/random")
    assert shown(page) == drawn["id"]
    assert not [word for word in ("guess", "filed", "%)") if word in page.inner_text("#case")]
    page.click("#options button:has-text('Kayaks')")
    expect(page.locator("#saved")).to_contain_text("Kayaks")
    unfitting = press(page, "n")
    night.retrain()
    labels = {row["id"]: row["labels"] for row in night.sql("SELECT id, labels FROM gold")}
    assert labels == {drawn["id"]: [KAYAKS], unfitting: []}


@pytest.mark.parametrize(("first", "other"), [("random", "next"), ("next", "random")])
def test_an_undo_from_another_queue_moves_nothing_into_or_out_of_the_sample(
    visit, host, night, first, other
):
    page = visit(host(night, edit=True), f"#audit/{first}")
    id = press(page, "1")
    page.goto(f"/#audit/{other}")
    expect(page.locator("#audit nav [aria-current]")).to_have_attribute("href", f"#audit/{other}")
    shown(page)
    page.keyboard.press("u")
    expect(page.locator("#shown")).to_have_text(id)
    assert ("guess" in page.inner_text("#case")) == (first == "next")
    press(page, "1")
    night.retrain()
    assert gold(night) == ([id] if first == "random" else [])
