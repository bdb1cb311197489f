import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser, address):
    """Fails its test on a script error, a breach of the CSP, an outside request or injection."""
    page, faults = browser.new_page(base_url=address), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
    page.on("request", lambda it: address not in it.url and faults.append(it.url))
    yield page
    assert faults == []
    assert page.locator("img").count() == 0
    page.close()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_a_text_shows_its_candidates_in_the_tree_with_reasons(page):
    page.goto("/")
    page.keyboard.type("red kayak with a paddle and tent")
    expect(page.locator("#verdict")).to_have_text("Filed under Kayaks")
    expect(page.locator("#candidates > li").first).to_contain_text("BoatsKayaks")
    expect(page.locator("#reasons")).to_contain_text("paddle +")
    page.locator("#candidates button", has_text="Tents").focus()
    expect(page.locator("#reasons h2")).to_contain_text("<img src=x")
    page.click("#reasons h2 a")
    expect(page.locator("#category table")).to_contain_text("flysheet")
    page.goto("/#classify")
    page.fill("#text", "!!!")
    expect(page.locator("#verdict")).to_have_text("No label: no known words")
    expect(page.locator("#problem")).to_be_hidden()


def test_categories_are_browsed_by_keyboard(page):
    page.goto("/#browse")
    rows = page.locator("#taxonomy button:visible")
    expect(rows).to_have_count(3)
    rows.first.focus()
    press(page, "ArrowDown ArrowRight")
    expect(rows).to_have_count(3 + 200 + 1)
    page.get_by_text("30 more…").press("Enter")
    expect(page.locator(":focus")).to_have_text("Pièce 200")
    press(page, "ArrowLeft ArrowLeft")
    expect(rows).to_have_count(3)
    press(page, "/ y a c h t Enter")
    expect(page.locator("#category h2")).to_have_text("Sailing Yachts 110")
    expect(page.locator("#taxonomy [aria-current]")).to_have_text("Sailing Yachts")
    page.locator("#category td:first-child button", has_text="keel").press("Enter")
    expect(page.locator("dialog")).to_contain_text("mast")
    expect(page.locator("#problem")).to_be_hidden()


def test_findings_are_corrected_by_keyboard_and_ingested(page, live_shop, own_shop, tmp_path):
    first, second, third = (row["id"] for row in live_shop.audit())
    suggestion = live_shop.audit()[0]["audit_suggestion"]
    page.goto("/#audit")
    expect(page.locator("#progress")).to_have_text("1 of 3 · 0 decided")
    press(page, "a s u")
    expect(page.locator("#progress")).to_have_text("2 of 3 · 1 decided")
    press(page, "/ 0 0 7 Enter")
    expect(page.locator("#progress")).to_have_text("3 of 3 · 2 decided")
    press(page, "1")
    expect(page.locator("#findings li").last).to_contain_text("needs a label")
    press(page, "1")
    page.reload()
    expect(page.locator("#download")).to_contain_text("2 corrections")
    with page.expect_download() as download:
        press(page, "d")
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    labels = {row["id"]: row["labels"] for row in map(json.loads, file.read_bytes().splitlines())}
    assert labels == {first: [suggestion], second: ["p7"]}
    assert third not in labels
    assert own_shop.ingest(file)["relabelled"] == 2


def test_thin_categories_link_to_the_tree(page):
    page.goto("/#audit/thin")
    page.click("#listing >> text=Pièce 005")
    expect(page.locator("#category")).to_contain_text("only by its name")


def test_a_refusal_is_shown(page):
    page.goto("/#browse/gone")
    expect(page.locator("#problem")).to_have_text("No category has the id 'gone'.")
