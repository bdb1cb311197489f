"""The views that only read: trying a text, the categories, and the API page."""

import re
import shlex

import pytest
from playwright.sync_api import expect

BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.closest("pre")) continue;
    for (const word of node.data.matchAll(/\\p{L}{2,20}/gu)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (range.getClientRects().length > 1) found.push(word[0]);
    }
  }
  return found;
}"""


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_a_text_shows_its_best_guess_and_candidates_with_reasons(visit, host, shop):
    page = visit(host(shop))
    page.fill("#text", "red kayak with a paddle and tent")
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"Best guess: Kayaks 0110 \(.*%\)"))
    shares = page.locator("#candidates .chance").all_inner_texts()
    numbers = [int(re.sub(r"\D", "", share)) for share in shares]
    assert len(numbers) > 1 and numbers == sorted(numbers, reverse=True)
    press(page, "Tab Tab Tab")
    expect(page.locator("#reasons :focus")).to_have_text("Kayaks 0110")
    assert not re.search("log-odds|CP|Filed under", page.inner_text("body"))
    press(page, "Shift+Tab ArrowDown Tab")
    expect(page.locator("#reasons :focus")).to_contain_text("<img src=x")
    press(page, "Enter")
    expect(page.locator("#category table")).to_contain_text("flysheet")
    page.go_back()
    page.reload()
    expect(page.locator("#verdict")).to_contain_text("Kayaks")
    page.fill("#text", "zzzq")
    expect(page.locator("#verdict")).to_contain_text("Nothing recognised")
    expect(page.locator("#candidates")).to_be_hidden()


def test_no_answer_outlives_its_text_or_its_model(visit, host, own_shop):
    page = visit(host(own_shop))
    held = []
    page.fill("#text", "kayak")
    expect(page.locator("#verdict")).to_contain_text("Kayaks")
    page.route("**/classify", lambda route: held.append(route), times=1)
    with page.expect_request("**/classify"):
        page.fill("#text", "keel propeller shaft")
    expect(page.locator("#working")).to_be_visible()
    held[0].abort()
    expect(page.locator("#problem")).to_contain_text("does not answer")
    assert (page.inner_text("#verdict"), page.is_visible("#candidates")) == ("", False)
    page.click("text=Try again")
    expect(page.locator("#verdict")).to_contain_text("Sailing Yachts")
    expect(page.locator("#problem")).to_be_hidden()
    own_shop.ingest([{"text": "keel propeller shaft", "labels": ["p3"]}])
    own_shop.retrain()
    expect(page.locator("#verdict")).to_contain_text("Pièce 003")
    own_shop.revise([{"old": "p3", "new": "p4"}])
    expect(page.locator("#verdict")).to_contain_text("removed from the taxonomy")
    expect(page.locator("#candidates")).not_to_contain_text("Pièce 003")


def test_a_store_that_is_too_small_to_measure_says_so(visit, host, empty):
    empty.ingest([{"text": "sea kayak", "label": "Boats"}, {"text": "dome tent", "label": "Tents"}])
    empty.ingest([{"text": "red kayak"}], unlabelled=True)
    empty.retrain()
    page = visit(host(empty))
    page.fill("#text", "kayak")
    expect(page.locator("#verdict")).to_contain_text("too few documents to measure")
    page.click("header >> text=Review")
    expect(page.locator("#why")).to_contain_text("too few documents to measure")


def test_categories_are_browsed_by_keyboard(visit, host, shop):
    page = visit(host(shop), "#browse")
    rows = page.locator("#taxonomy button:visible")
    expect(rows).to_have_count(4)
    rows.first.focus()
    press(page, "ArrowDown ArrowDown ArrowRight")
    expect(rows).to_have_count(4 + 200 + 1)
    page.get_by_text("30 more…").press("Enter")
    expect(page.locator(":focus")).to_have_text("Pièce 200 p200")
    press(page, "ArrowLeft ArrowLeft")
    expect(rows).to_have_count(4)
    page.fill("#search", "pieces")
    expect(page.locator("#matches")).to_contain_text("the first 30 of 230")
    page.fill("#search", "yacht")
    press(page, "Enter")
    expect(page.locator("#category h2")).to_have_text("Sailing Yachts 110")
    expect(page.locator("#taxonomy [aria-current]")).to_have_text("Sailing Yachts 110")
    page.locator("#category td:first-child button", has_text="keel").press("Enter")
    expect(page.locator("dialog")).to_contain_text("mast")


@pytest.mark.parametrize("place", [None, "#browse/gone", "#browse/%", "#elsewhere"])
def test_back_and_unknown_addresses_leave_no_category_behind(visit, host, shop, place):
    page = visit(host(shop), "#browse")
    page.click("#taxonomy >> text=Boats")
    expect(page.locator("#category h2")).to_be_visible()
    if place:
        page.goto(f"/{place}")
    else:
        page.go_back()
    expect(page.locator("#category h2")).to_be_hidden()
    expect(page.locator("#problem")).to_be_visible(visible=bool(place))


def test_every_view_fits_a_phone(visit, host, own_shop):
    own_shop.review.decide("long", ["0110"], reviewer="Ann")
    page = visit(host(own_shop, edit=True), width=400)
    page.fill("#text", "kayak tent")
    for place, loaded in [
        ("#classify", "#reasons h2"),
        ("#audit/labels", "#options"),
        ("#audit/decisions", "#decisions table"),
        ("#audit/thin", "#listing >> text=Pièce 005"),
        ("#browse/110", "#category table"),
        ("docs", "h2 >> nth=0"),
    ]:
        page.goto(f"/{place}")
        expect(page.locator(loaded)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 400, place
        assert page.evaluate(BROKEN_WORDS) == [], place
    page.goto("/#browse/spares")
    page.click("#taxonomy >> text=Spares")
    page.click("#taxonomy >> text=Pièce 007")
    expect(page.locator("#category h2", has_text="Pièce 007")).to_be_in_viewport()


def test_the_api_page_has_a_working_request_and_its_answer_for_each_route(visit, host, shop):
    address = host(shop)
    page = visit(address, "docs")
    expect(page.locator(".answer", has_text="Asking…")).to_have_count(0)
    assert not [text for text in page.locator(".answer").all_inner_texts() if '"detail"' in text]
    curl, url, option, body = shlex.split(page.locator(".request").first.inner_text())
    assert (curl, url, option) == ("curl", f"{address}classify", "--json")
    answer = page.request.post(url, data=body, headers={"content-type": "application/json"}).json()
    assert answer["labels"][0] in page.locator(".answer").first.inner_text()
