"""The Decisions list."""

from playwright.sync_api import expect

from tests.server.browser.clerk import KAYAKS, YACHTS, decided


def test_the_list_reaches_the_first_decision_and_keeps_its_place_on_an_undo(visit, host, own_shop):
    own_shop.ingest([{"id": n, "text": f"kayak {n}"} for n in range(152)], unlabelled=True)
    for n in range(150):
        own_shop.review.decide(n, [KAYAKS], reviewer="Bo")
    page = visit(host(own_shop, edit=True), "#audit/decisions")
    expect(page.locator("#decisions")).to_contain_text("1 to 100 of 150 decisions")
    page.click("text=Older")
    expect(page.locator("#decisions")).to_contain_text("101 to 150 of 150 decisions")
    expect(page.locator("#decisions tr").last).to_contain_text("kayak 0")
    row = page.locator("#decisions tr", has_text="kayak 20")
    row.scroll_into_view_if_needed()
    top = row.bounding_box()["y"]
    own_shop.review.decide(150, [KAYAKS], reviewer="Bo")
    row.get_by_text("Undo").click()
    expect(row).to_contain_text("Undone by Ann")
    assert (row.bounding_box()["y"], "20" in decided(own_shop)) == (top, False)
    expect(row.locator(":focus")).to_have_count(1)
    own_shop.review.decide(151, [KAYAKS], reviewer="Bo")
    own_shop.ingest([{"text": "tent", "labels": [YACHTS]}])
    expect(page.locator("#decisions")).to_contain_text("103 to 152 of 152 decisions")
    assert row.bounding_box()["y"] == top
    page.click("text=Newer")
    expect(page.locator("#decisions")).to_contain_text("1 to 100 of 152 decisions")


def test_the_list_is_filtered_and_a_superseded_decision_holds_again_after_an_undo(
    visit, host, inbox
):
    inbox.review.decide("new 0", [KAYAKS], reviewer="Bo")
    inbox.review.decide("new 0", [YACHTS], reviewer="<img src=x>")
    inbox.review.decide("long", ["p1"], reviewer="Bo")
    page = visit(host(inbox, edit=True), "#audit/decisions")
    rows = page.locator("#decisions tr:not(.titles)")
    expect(rows).to_have_count(3)
    page.keyboard.type("/rapids")
    expect(rows).to_have_count(2)
    page.select_option("#by-reviewer", "Bo")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Superseded by <img src=x>")
    expect(rows.get_by_role("button")).to_have_count(0)
    page.fill("#by-category", "yachts")
    expect(page.locator("#decisions")).to_contain_text("No decision matches")
    page.select_option("#by-reviewer", "")
    page.click("#decisions button:text-is('Undo')")
    expect(rows).to_contain_text("Undone by Ann")
    page.fill("#by-category", "")
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text("SavedUndo")
