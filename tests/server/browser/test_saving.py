"""What the page says was saved, in whose name, and which document it holds meanwhile."""

import pytest
from playwright.sync_api import expect

from cosimdb.server import claims
from tests.server.browser.clerk import decided, press, shown
from tests.shop import column


def lose_reply(page, route, how="dropped"):
    """Let the next request to a route reach the service, but not its reply the page."""

    def lose(request):
        request.fetch()
        if how == "dropped":
            request.abort()
        elif how == "cut short":
            request.fulfill(status=200, body='{"id": ')
        else:
            request.fulfill(status=504, body="<h1>Gateway Timeout</h1>")

    page.route(f"**/review/{route}", lose, times=1)


def decide_unconfirmed(page):
    """Decide while the reply and the check for it are both lost. Return the document's id."""
    id = shown(page)
    lose_reply(page, "decide")
    page.route("**/review/document?*", lambda request: request.abort(), times=1)
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("not known whether that was saved")
    return id


@pytest.mark.parametrize("how", ["dropped", "cut short", "a proxy's error"])
def test_a_decision_whose_reply_is_lost_shows_as_saved_and_can_be_undone(visit, host, inbox, how):
    page = visit(host(inbox, edit=True), "#audit/next")
    id = shown(page)
    lose_reply(page, "decide", how)
    page.keyboard.press("a")
    expect(page.locator("#saved")).to_contain_text("Saved: Kayaks")
    assert shown(page) != id
    assert (decided(inbox), page.is_visible("#problem")) == ([id], False)
    lose_reply(page, "undo", how)
    page.keyboard.press("u")
    expect(page.locator("#saved")).to_contain_text("Undone")
    assert (shown(page), decided(inbox), page.is_visible("#problem")) == (id, [], False)


def test_a_decision_that_cannot_be_checked_is_stored_once_by_trying_again(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/next")
    id = decide_unconfirmed(page)
    page.click("text=Try again")
    expect(page.locator("#saved")).to_contain_text("Saved: Kayaks")
    assert (decided(inbox), page.is_visible("#problem")) == ([id], False)


def test_a_decision_that_was_superseded_before_the_retry_is_not_called_unsaved(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/next")
    id = decide_unconfirmed(page)
    inbox.review.decide(id, ["110"], reviewer="Bo")
    page.click("text=Try again")
    expect(page.locator("#problem")).to_contain_text("whether that was saved. Bo has decided it")
    assert column(inbox, "SELECT reviewer FROM decisions ORDER BY id") == ["Ann", "Bo"]


def test_the_status_says_that_a_decision_is_yet_to_be_learnt(visit, host, own_shop):
    page = visit(host(own_shop, edit=True), "#audit/labels")
    expect(page.locator("#status")).to_have_text("183 documents · 239 categories")
    press(page, "s")
    expect(page.locator("#status")).to_contain_text("will be learnt at the next retrain")


def test_a_colleagues_equal_decision_is_not_taken_for_ones_own(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/next")
    inbox.review.decide(shown(page), ["0110"], reviewer="Bo")
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("Not saved: Bo has decided it")
    expect(page.locator("#undo")).to_be_disabled()


def test_a_new_tab_has_the_reviewers_name_and_each_tab_keeps_its_own(visit, host, inbox):
    first_tab = visit(host(inbox, edit=True), "#audit/next")
    press(first_tab, "a")
    second_tab = first_tab.context.new_page()
    second_tab.goto("/#audit/next")
    press(second_tab, "a")
    second_tab.fill("#reviewer", "Bo")
    second_tab.keyboard.press("Enter")
    first_tab.reload()
    press(first_tab, "a")
    assert column(inbox, "SELECT reviewer FROM decisions") == ["Ann"] * 3


def test_nothing_is_saved_without_a_name(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/next", reviewer=None)
    id = shown(page)
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("Type your name")
    assert decided(inbox) == []
    page.keyboard.type("Susan\n")
    press(page, "a")
    assert inbox.sql("SELECT document, reviewer FROM decisions") == [
        {"document": id, "reviewer": "Susan"}
    ]


def test_a_page_holds_its_document_for_as_long_as_it_is_open(visit, host, inbox, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(claims, "monotonic", lambda: clock[0])
    address = host(inbox, edit=True)
    ann = visit(address, "#audit/next")
    id = shown(ann)
    clock[0] += 2 * claims.CLAIM_SECONDS
    with ann.expect_request("**/review/generation*") as poll:
        pass
    poll.value.response()
    bo = visit(address, "#audit/next", reviewer="Bo")
    assert shown(bo) != id
    ann.goto("about:blank")
    clock[0] += 2 * claims.CLAIM_SECONDS
    assert shown(visit(address, "#audit/next", reviewer="Cy")) == id
