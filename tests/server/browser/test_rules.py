"""The page names the rule behind an answer, as text."""

from playwright.sync_api import expect

from tests.server.browser.clerk import press
from tests.server.conftest import MARKUP


def test_the_page_names_the_rule_and_offers_its_answer_first(visit, host, own_shop):
    text = f"spare kayak paddle {MARKUP}"
    rule = {"rule": "always", "category": "p7", "text": text}
    own_shop.ingest([{"id": "spare", "text": text}], unlabelled=True, rules=[rule])
    own_shop.retrain()
    address = host(own_shop, edit=True)
    trying = visit(address)
    trying.fill("#text", text)
    expect(trying.locator("#verdict")).to_contain_text(f'Rule: always p7 if the text is "{text}"')
    reviewing = visit(address, "#audit")
    expect(reviewing.locator("#why")).to_contain_text("Rule: always p7 if")
    press(reviewing, "a")
    assert own_shop.review.look("spare")["labels"] == ["p7"]
