"""The queue of documents whose category was split or retired."""

import re

import pytest
from playwright.sync_api import expect

from tests.server.browser.clerk import KAYAKS, press, shown


def split(store, **successors):
    store.revise([{"old": old, "new": new} for old, ids in successors.items() for new in ids])


@pytest.fixture
def refiling(own_shop):
    """A store in which one document keeps p0, and has lost p1 and p2."""
    own_shop.ingest([{"id": "kit", "text": "kayak paddle bolt", "labels": ["p0", "p1", "p2"]}])
    split(own_shop, p1=["p11", "p12"], p2=["p21", "p22"])
    return own_shop


def successors(page):
    """Return the codes of the first two categories on offer, if they are marked as successors."""
    rows = page.locator(".option:nth-child(-n+2)", has_text="successor")
    return sorted(rows.locator(".code").all_inner_texts())


@pytest.mark.parametrize("several", [False, True])
def test_each_lost_label_is_asked_about_with_its_successors_first(visit, host, refiling, several):
    page = visit(host(refiling, edit=True), "#audit/unfiled")
    shown(page)
    page.set_checked("#several", several)
    for old, new in [("Pièce 001 p1", ["p11", "p12"]), ("Pièce 002 p2", ["p21", "p22"])]:
        expect(page.locator("#why")).to_contain_text(f"{old} was split or retired")
        assert (successors(page), refiling.sql("FROM decisions")) == (new, [])
        page.click(f".option:has-text('{new[1]}')")
        if several:
            page.keyboard.press("Enter")
    expect(page.locator("#case")).to_have_text("Nothing is waiting here.")
    assert refiling.review.look("kit")["labels"] == ["p0", "p12", "p22"]


def test_no_category_fits_keeps_the_other_labels(visit, host, refiling):
    page = visit(host(refiling, edit=True), "#audit/unfiled")
    page.click(".option:has-text('p11')")
    press(page, "n")
    assert refiling.review.look("kit")["labels"] == ["p0", "p11"]


def test_undo_between_two_lost_labels_takes_back_only_the_first_answer(visit, host, refiling):
    page = visit(host(refiling, edit=True), "#audit/labels")
    kept = press(page, "s")
    page.goto("/#audit/unfiled")
    page.click(".option:has-text('p11')")
    page.keyboard.press("u")
    expect(page.locator("#why")).to_contain_text("Lost label 1 of 2")
    page.keyboard.press("n")
    press(page, "n")
    assert refiling.review.look("kit")["labels"] == ["p0"]
    assert refiling.review.look(kept)["decision"]


def test_a_document_whose_refiling_is_undone_waits_again(visit, host, refiling):
    address = host(refiling, edit=True)
    page = visit(address, "#audit/unfiled")
    page.click(".option:has-text('p11')")
    press(page, "n")
    refiling.retrain()
    page.keyboard.press("u")
    expect(page.locator("#why")).to_contain_text("Lost label 1 of 2")
    expect(page.locator("#progress")).to_contain_text("2 waiting")
    page.reload()
    assert (shown(page), successors(page)) == ("kit", ["p11", "p12"])


def test_a_document_in_which_once_no_category_fitted_is_asked(visit, host, own_shop):
    own_shop.ingest([{"id": "kit", "text": "bolt", "labels": [KAYAKS]}])
    own_shop.review.decide("kit", [])
    own_shop.ingest([{"id": "kit", "text": "bolt", "labels": ["p1"]}])
    split(own_shop, p1=["p11", "p12"])
    assert shown(visit(host(own_shop, edit=True), "#audit/unfiled")) == "kit"


def test_a_gold_document_is_refiled_without_a_guess_and_stays_gold(visit, host, own_shop):
    own_shop.ingest([{"id": "kit", "text": "kayak bolt"}], unlabelled=True)
    own_shop.review.decide("kit", ["p1"], gold=True)
    split(own_shop, p1=["p11", "p12"])
    page = visit(host(own_shop, edit=True), "#audit/unfiled")
    assert (shown(page), "guess" in page.inner_text("#case")) == ("kit", False)
    press(page, "1")
    own_shop.retrain()
    assert own_shop.sql("SELECT id, labels FROM gold") == [{"id": "kit", "labels": ["p11"]}]


@pytest.mark.parametrize("reviewer", ["Ann", "a colleague"])
def test_copies_leave_the_queue_together_without_being_fetched(visit, host, own_shop, reviewer):
    texts = {f"a{n:02}": "bolt" for n in range(20)} | {"z": "nut"}
    own_shop.ingest([{"id": id, "text": text, "labels": ["p1"]} for id, text in texts.items()])
    split(own_shop, p1=["p11", "p12"])
    page = visit(host(own_shop, edit=True), "#audit/unfiled")
    assert shown(page) == "a00"
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    if reviewer == "Ann":
        press(page, "1")
    else:
        own_shop.review.decide("a01", ["p11"])
        page.keyboard.press("j")
    expect(page.locator("#shown")).to_have_text("z")
    expect(page.locator("#progress")).to_have_text(re.compile("^1 waiting"))
    fetched = [address for address in addresses if "review/document" in address]
    assert len(fetched) == (1 if reviewer == "Ann" else 6)
