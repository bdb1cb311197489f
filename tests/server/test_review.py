import pytest

import cosimdb
from cosimdb import CosimError

TOKEN = "a-token-for-tests"


@pytest.fixture
def editor(own_shop, connect):
    return connect(own_shop, edit=True)


def get(client, route, **parameters):
    return client.get(f"/review/{route}", params=parameters).json()


def decide(client, id="long", labels=("0110",), **options):
    body = {"id": id, "labels": labels, "version": get(client, "document", id=id)["version"]}
    return client.post("/review/decide", json=body, **options)


def test_children_come_a_page_at_a_time(client):
    top = [(row["id"], row["children"]) for row in get(client, "children")]
    assert top == [("boats", 2), ("5221", 3), ("spares", 230), ("A/B & 50%?", 0)]
    first = get(client, "children", parent="spares", skip=0)
    rest = get(client, "children", parent="spares", skip=200)
    assert (len(first), first[0]["siblings"]) == (200, 230)
    assert [row["id"] for row in first + rest] == [f"p{n}" for n in range(230)]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("YACHT sail", "110"),
        ("0110", "0110"),
        ("110", "110"),
        ("piece 007", "p7"),
        ("commercial banking", "52211"),
        ("5221", "5221"),
        ("522", "52211"),
        ("children's", "52212"),
        ("childrens saving box", "52212"),
        ("batteries", "52213"),
        ("yachts", "110"),
        ("%", "A/B & 50%?"),
        ("'; DROP TABLE", "A/B & 50%?"),
    ],
)
def test_search_finds_what_was_meant_first(client, name, first):
    assert get(client, "search", name=name)[0]["id"] == first


def test_search_is_bounded(client):
    assert [row["matches"] for row in get(client, "search", name="pièces")] == [230] * 30
    assert get(client, "search", name="_") == []


def test_a_category_has_its_path_documents_and_words(client):
    kayaks = get(client, "category", id="0110")
    assert [step["name"] for step in kayaks["path"]] == ["Boats", "Kayaks"]
    assert (kayaks["documents"], len(kayaks["examples"])) == (60, 5)
    assert get(client, "category", id="p1")["examples"] == []
    assert get(client, "category", id="' OR 1=1 --")["status"] == 404
    words = {row["word"]: row["similar_words"] for row in get(client, "words", category="boats")}
    assert {"kayak", "keel"} < set(words)
    assert words["keel"][0] == get(client, "similar", word="Keel")[0]["word"]


def test_findings_are_the_audit_with_short_texts_and_their_total(client, shop):
    reply = get(client, "findings")
    assert [row["id"] for row in reply["findings"]] == [row["id"] for row in shop.audit()]
    assert max(len(row["text"]) for row in reply["findings"]) == 200
    thin = get(client, "findings", kind="thin", top=3)
    assert (len(thin["findings"]), thin["total"]) == (3, len(shop.audit("thin")))
    assert get(client, "findings", kind="other")["status"] == 422


def test_a_decision_is_stored_once_and_undone(editor, own_shop):
    seen = {
        "id": "long",
        "labels": ["p1"],
        "version": get(editor, "document", id="long")["version"],
    }
    number = decide(editor).json()["id"]
    stale = editor.post("/review/decide", json=seen)
    assert (stale.status_code, "someone has decided" in stale.json()["detail"]) == (409, True)
    assert "long" not in [row["id"] for row in get(editor, "findings")["findings"]]
    assert editor.post("/review/undo", json={"decision": number}).json()["labels"] == ["110"]
    (listed,) = get(editor, "findings", kind="decisions")["findings"]
    assert (listed["names"], listed["state"]) == (["Kayaks"], "undone")


@pytest.mark.parametrize(
    ("change", "status"),
    [({"version": "?"}, 409), ({"id": "gone"}, 409), ({"labels": "110"}, 422), ({"label": 1}, 422)],
)
def test_a_bad_decision_is_refused(editor, own_shop, change, status):
    body = {"id": "long", "labels": [], "version": get(editor, "document", id="long")["version"]}
    assert editor.post("/review/decide", json=body | change).status_code == status
    assert own_shop.sql("FROM decisions") == []


def test_without_edit_nothing_is_written(own_shop, connect):
    before = set(own_shop.path.rglob("*"))
    reader = connect(own_shop)
    assert "--edit" in decide(reader).json()["detail"]
    assert reader.post("/review/undo", json={"decision": 1}).status_code == 403
    assert set(own_shop.path.rglob("*")) == before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://localhost"}, 200),
        ({"origin": "https://shop.example", "sec-fetch-site": "same-origin"}, 200),  # by a proxy
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://localhost:9", "sec-fetch-site": "same-site"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"content-type": ""}, 415),
    ],
)
def test_only_the_services_own_page_may_write(editor, own_shop, headers, status):
    assert decide(editor, headers=headers).status_code == status
    assert len(own_shop.sql("FROM decisions")) == (status == 200)


def test_another_machine_needs_the_token(own_shop, connect):
    assert decide(connect(own_shop, "192.0.2.1", edit=True)).status_code == 403
    by_name = connect(own_shop, edit=True, host_names=None)
    assert decide(by_name, headers={"host": "shop.example"}).status_code == 403
    remote = connect(own_shop, "192.0.2.1", edit=True, token=TOKEN)
    tries = [{}, {"authorization": "Bearer wrong"}, {"authorization": f"Bearer {TOKEN}"}]
    assert [decide(remote, headers=headers).status_code for headers in tries] == [401, 401, 200]
    with pytest.raises(CosimError, match="12 or more"):
        connect(own_shop, edit=True, token="short")


def test_a_document_on_one_page_is_busy_for_the_others(editor):
    def busy(page, id):
        return get(editor, "document", id=id, page=page)["busy"]

    asked = [("a", "long"), ("b", "long"), ("a", "long"), ("a", "twin 1"), ("b", "long")]
    assert [busy(page, id) for page, id in asked] == [False, True, False, False, False]


def test_the_shortlist_has_only_todays_categories_likeliest_first(editor, own_shop):
    own_shop.ingest([{"id": "new", "text": "river paddle mast"}], unlabelled=True)
    options = get(editor, "document", id="new", offer=["p1", "gone"])["options"]
    assert [option["id"] for option in options[:2]] == ["0110", "110"]
    assert options[0]["probability"] > options[1]["probability"]
    own_shop.revise([{"old": "0110", "new": new} for new in ("p1", "p2")])
    options = get(editor, "document", id="new")["options"]
    assert "0110" not in [option["id"] for option in options]


def test_a_renewal_restores_a_claim_but_never_takes_a_page_back_to_an_earlier_document(editor):
    get(editor, "generation", page="a", showing="long")  # as after a restart of the service
    assert get(editor, "document", id="long", page="b")["busy"]
    get(editor, "document", id="twin 1", page="a")
    get(editor, "generation", page="a", showing="long")  # overtaken on its way
    busy = [get(editor, "document", id=id, page="b")["busy"] for id in ("long", "twin 1")]
    assert busy == [False, True]


def test_a_program_can_still_say_that_a_decision_is_gold(editor, own_shop):
    own_shop.ingest([{"id": "new", "text": "keel"}], unlabelled=True)
    assert get(editor, "findings", kind="random")["findings"] == []
    version = get(editor, "document", id="new")["version"]
    body = {"id": "new", "labels": ["110"], "version": version, "gold": True}
    assert editor.post("/review/decide", json=body).json()["kind"] == "gold"


def test_a_model_only_store_serves_but_is_not_edited(shop, connect, tmp_path):
    shop.export(tmp_path / "model", model_only=True)
    model = cosimdb.open(tmp_path / "model")
    client = connect(model)
    answer = client.post("/classify", json={"text": "kayak", "explain": True}).json()
    assert answer["labels"] == [get(client, "search", name="kayak")[0]["id"]] == ["0110"]
    routes = ["/", "/docs", "/status", "/review/findings", "/review/category?id=0110"]
    assert [client.get(route).status_code for route in routes] == [200] * len(routes)
    with pytest.raises(CosimError, match="model-only"):
        connect(model, edit=True)
