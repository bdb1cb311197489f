"""The search for another category, in the hands of someone who types faster than the page loads."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.clerk import WAITING, YACHTS, HeldRequest, decided, press, shown


@pytest.mark.parametrize("slow_route", ["decide", "document"])
def test_a_search_that_is_typed_while_the_page_waits_stays_a_search(visit, host, inbox, slow_route):
    page = visit(host(inbox, edit=True), "#audit/next")
    first = shown(page)
    request = HeldRequest(page, slow_route)
    page.keyboard.press("a")
    request.wait()
    page.keyboard.type("/sai")
    request.release()
    second = shown(page)
    page.keyboard.type("ling")
    expect(page.locator("#other")).to_have_value("sailing")
    assert decided(inbox) == [first]
    press(page, "Enter")
    assert inbox.review.look(second)["labels"] == [YACHTS]


def test_a_search_that_is_typed_while_the_queue_loads_stays_a_search(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/thin")
    expect(page.locator("#listing table")).to_be_visible()
    request = HeldRequest(page, "findings")
    page.goto("/#audit")
    request.wait()
    page.keyboard.type("/b")
    request.release()
    shown(page)
    page.keyboard.type("ank")
    expect(page.locator("#other")).to_have_value("bank")


def test_a_search_that_is_typed_after_the_last_document_undoes_nothing(visit, host, own_shop):
    own_shop.ingest(WAITING[:1], unlabelled=True)
    page = visit(host(own_shop, edit=True), "#audit/next")
    id = press(page, "a")
    expect(page.locator("#case")).to_contain_text("Nothing is waiting")
    page.keyboard.type("/sun")
    expect(page.locator("#other")).to_have_value("sun")
    assert decided(own_shop) == [id]


def test_enter_files_no_document_that_came_after_it(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/next")
    shown(page)
    document = HeldRequest(page, "document")
    page.keyboard.press("j")
    document.wait()
    searches = []
    page.route("**/review/search*", lambda request: searches.append(request))
    page.keyboard.type("/yacht\n")
    document.release()
    shown(page)
    page.unroute("**/review/search*")  # lets those that are held go on
    expect(page.locator("#others")).to_contain_text("Sailing Yachts")
    assert (page.input_value("#other"), decided(inbox)) == ("yacht", [])


@pytest.mark.parametrize("how", ["Enter", "click"])
def test_choosing_a_group_lists_its_categories_and_files_nothing(visit, host, inbox, how):
    page = visit(host(inbox, edit=True), "#audit/next")
    id = shown(page)
    page.keyboard.type("/boats")
    if how == "click":
        page.click("#others >> text=Boats")
    else:
        page.keyboard.press("Enter")
    expect(page.locator("#others")).to_contain_text("Sailing Yachts")
    page.keyboard.press("Enter")  # one too many must not take the first of them
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    press(page, "Enter")
    assert (decided(inbox), inbox.review.look(id)["labels"]) == ([id], [YACHTS])


def test_a_group_can_be_chosen_on_purpose_and_is_no_group_once_it_has_documents(visit, host, inbox):
    page = visit(host(inbox, edit=True), "#audit/next")
    first = shown(page)
    page.keyboard.type("/boats\n")
    page.click("text=File under the group itself")
    expect(page.locator("#saved")).to_contain_text("Saved: Boats")
    inbox.retrain()
    second = shown(page)
    page.keyboard.type("/boats")
    press(page, "Enter")
    assert [inbox.review.look(id)["labels"] for id in (first, second)] == [["boats"], ["boats"]]
