"""Clerks at work, on a store with one label for each document and on one with several."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import cosimdb
from tests.server.browser.clerk import KAYAKS, WAITING, YACHTS, decided, press, shown
from tests.shop import column, labels_of


@pytest.fixture(scope="module", params=["one label", "several"])
def prepared(request, shop, tmp_path_factory):
    path = shutil.copytree(shop.path, tmp_path_factory.mktemp("clerks") / "shop", symlinks=True)
    store = cosimdb.open(path, threads=1)
    if request.param == "several":
        spares = [{"text": f"bolt nut size{n}", "labels": ["p1", "p2"]} for n in range(20)]
        store.ingest(spares)
    store.ingest(WAITING, unlabelled=True)
    store.retrain(full=True)
    return store


@pytest.fixture
def store(prepared, tmp_path):
    return cosimdb.open(shutil.copytree(prepared.path, tmp_path / "shop", symlinks=True), threads=1)


def test_two_reviewers_lose_nothing_and_repeat_nothing_through_a_retrain(visit, host, store):
    address = host(store, edit=True)
    ann = visit(address, "#audit")
    bo = visit(address, "#audit", reviewer="Bo")
    ids = [press(page, "a") for page in (ann, bo) * 3]
    with ThreadPoolExecutor(1) as pool:
        retrain = pool.submit(cosimdb.open(store.path, threads=1).retrain, full=True)
        ids += [press(page, "a") for page in (ann, bo) * 4]
        retrain.result()
    ann.reload()
    ids += [press(page, "a") for page in (ann, bo)]
    assert decided(store) == ids and len(set(ids)) == 16
    assert column(store, "SELECT count(*) FROM decisions WHERE reviewer = 'Ann'") == [8]
    store.retrain()
    assert [labels_of(store)[id] for id in ids] == [[KAYAKS]] * 16
    expect(visit(address, "#audit").locator("#progress")).to_contain_text("8 waiting")


def test_a_killed_server_has_lost_nothing_and_the_page_goes_on(visit, serve, store):
    server, address = serve(store, "--edit", "--port", "0")
    page = visit(address, "#audit/next")
    ids = [press(page, "a") for _ in range(3)]
    unsaved = shown(page)
    server.kill()
    server.wait()
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("not known whether that was saved")
    assert (decided(store), shown(page)) == (ids, unsaved)
    serve(store, "--edit", "--port", address.strip("/").rpartition(":")[2])
    page.click("text=Try again")
    expect(page.locator("#saved")).to_contain_text("Saved")
    assert decided(store) == [*ids, unsaved]


def test_what_was_kept_as_filed_is_not_asked_of_a_colleague(visit, host, store):
    address = host(store, edit=True)
    page = visit(address, "#audit/labels")
    kept = {press(page, "s") for _ in store.audit()}
    expect(page.locator("#case")).to_have_text("Nothing is waiting here.")
    store.retrain()
    assert "long" in kept and store.audit() == []
    expect(visit(address, "#audit/labels").locator("#case")).to_contain_text("Nothing is waiting")


def test_a_chosen_category_replaces_the_wrong_one_and_can_be_undone(visit, host, store):
    page = visit(host(store, edit=True), "#audit/labels")
    page.click("#findings >> text==kayak paddle")
    expect(page.locator("#shown")).to_have_text("long")
    several = page.is_checked("#several")
    page.click("#options button:has-text('Kayaks')")
    if several:
        page.click("#options button:has-text('Sailing Yachts')")
        page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_contain_text("Saved: Kayaks 0110")
    assert store.review.look("long")["labels"] == [KAYAKS]
    assert shown(page) != "long"
    page.keyboard.press("u")
    expect(page.locator("#shown")).to_have_text("long")
    assert store.review.look("long")["labels"] == [YACHTS]


def test_accepting_keeps_the_labels_that_are_still_ticked(visit, host, own_shop):
    own_shop.ingest([{"id": "both", "text": "kayak paddle river rapids", "labels": ["p7", YACHTS]}])
    own_shop.ingest(
        [{"id": n, "text": "kayak paddle river rapids", "labels": [KAYAKS]} for n in range(3)]
    )
    page = visit(host(own_shop, edit=True), "#audit/labels")
    page.click("#findings >> text=kayak paddle river rapids")
    expect(page.locator("#shown")).to_have_text("both")
    page.click("#options button:has-text('Sailing Yachts')")
    press(page, "a")
    assert own_shop.review.look("both")["labels"] == [KAYAKS, "p7"]


def test_a_typed_name_files_under_the_leaf_and_not_its_namesake_above(visit, host, store):
    page = visit(host(store, edit=True), "#audit/next")
    id = shown(page)
    several = page.is_checked("#several")
    page.keyboard.type("/Commercial Banking\n")
    if several:
        expect(page.locator("#options [aria-checked=true]")).to_contain_text("52211")
        page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_contain_text("Commercial Banking")
    assert store.review.look(id)["labels"] == ["52211"]


def test_a_stale_decision_is_refused_and_the_document_shown_afresh(visit, host, store):
    page = visit(host(store, edit=True), "#audit/next")
    id = shown(page)
    store.ingest([{"id": id, "text": "tent pegs canvas"}], unlabelled=True)
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("Not saved: the document's text has changed")
    expect(page.locator("#why")).to_contain_text("Best guess: Tents")
    store.review.decide(id, [YACHTS], reviewer="Bo")
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("Bo has decided it")
    expect(page.locator("#why")).to_contain_text("Decided by Bo")
    assert "Accept" not in page.inner_text("#case")
    assert column(store, "SELECT labels FROM decisions") == [[YACHTS]]


def test_a_change_that_is_noticed_between_two_documents_does_not_restart_the_queue(
    visit, host, own_shop
):
    own_shop.ingest(WAITING[:3], unlabelled=True)
    page = visit(host(own_shop, edit=True), "#audit/next")
    held = []
    skipped = shown(page)
    page.route("**/review/document?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/review/document?*"):
        page.keyboard.press("j")
    own_shop.ingest([{"text": "tent", "labels": [YACHTS]}])
    expect(page.locator("#status")).to_contain_text("187 documents")
    held[0].continue_()
    assert shown(page) != skipped


def test_a_revision_takes_its_categories_off_the_shortlist(visit, host, store):
    page = visit(host(store, edit=True), "#audit/next")
    expect(page.locator("#options")).to_contain_text("0110")
    store.revise([{"old": KAYAKS, "new": new} for new in ("p8", "p9")])
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text("the taxonomy was revised")
    expect(page.locator("#options")).not_to_contain_text("0110")
    page.goto("/#audit/unfiled")
    expect(page.locator("#why")).to_contain_text("Kayaks 0110 was split or retired")
    expect(page.locator("#options")).to_contain_text("Pièce 009")


def test_a_decision_that_lacks_its_token_is_stored_by_trying_again(visit, host, inbox):
    page = visit(host(inbox, edit=True, token="a-token-for-tests"), "#audit/next")
    id = shown(page)
    page.keyboard.press("a")
    expect(page.locator("#problem")).to_contain_text(re.compile("Not saved.*token"))
    page.fill("#token", "a-token-for-tests")
    page.click("text=Try again")
    expect(page.locator("#saved")).to_contain_text("Kayaks")
    assert decided(inbox) == [id]


def test_a_text_is_asked_once_and_its_copies_share_the_decision_and_its_undo(visit, host, own_shop):
    texts = ["red kayak", "Red  Kayak", "red kayak"]
    own_shop.ingest([{"id": id, "text": text} for id, text in enumerate(texts)], unlabelled=True)
    page = visit(host(own_shop, edit=True), "#audit/next")
    expect(page.locator("#progress")).to_contain_text("1 waiting")
    id = press(page, "a")
    expect(page.locator("#saved")).to_contain_text("for 3 copies of")
    expect(page.locator("#case")).to_have_text("Nothing is waiting here.")
    assert [own_shop.review.look(id)["labels"] for id in "012"] == [[KAYAKS]] * 3
    page.keyboard.press("u")
    assert shown(page) == id
    expect(page.locator("#progress")).to_contain_text("1 waiting")
    assert [own_shop.review.look(id)["labels"] for id in "012"] == [[]] * 3


def test_a_document_whose_decision_a_colleague_undoes_is_asked_again(visit, host, own_shop):
    own_shop.ingest(WAITING[:2], unlabelled=True)
    page = visit(host(own_shop, edit=True), "#audit/next")
    first = shown(page)
    (second,) = {row["id"] for row in WAITING[:2]} - {first}
    decision = own_shop.review.decide(second, [YACHTS], reviewer="Bo")
    with page.expect_response("**/review/findings*"):
        page.keyboard.press("j")
    expect(page.locator("#case")).to_contain_text("1 document left")
    own_shop.review.undo(decision["id"])
    page.click("#findings button")
    press(page, "a")
    assert shown(page) == second


def test_without_edit_the_page_offers_no_decision(visit, host, shop):
    page = visit(host(shop), "#audit/labels")
    expect(page.locator("#options button").first).to_be_disabled()
    expect(page.locator("#reading")).to_contain_text("--edit")
    assert "Accept" not in page.inner_text("#case")
