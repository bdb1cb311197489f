import asyncio
from dataclasses import fields

import pytest

import cosimdb
from cosimdb.options import ClassifyOptions
from cosimdb.server.classify import MAX_EXPLAINED_BATCH, MAX_TOP
from cosimdb.server.routes import MAX_BATCH
from cosimdb.taxonomy import MAX_DEPTH
from tests import shop as catalogue

BODIES = {"/classify": {"text": "keel"}, "/classify-batch": {"documents": [{"text": "keel"}]}}


@pytest.mark.parametrize("options", [{}, {"top": 1}, {"precision": 0.6}, {"explain": True}])
def test_single_and_batch_answer_as_the_store_does(client, shop, options):
    texts = ["red kayak", "", "!!!", "mast " * 1000]
    expected = [shop.classify_text(text, **options) for text in texts]
    assert expected[0]["candidates"][0]["category"] == "0110"
    assert [client.post("/classify", json={"text": t, **options}).json() for t in texts] == expected
    batch = {"documents": [{"text": text} for text in texts], **options}
    assert client.post("/classify-batch", json=batch).json() == expected


@pytest.mark.parametrize("route", BODIES)
@pytest.mark.parametrize("option", fields(ClassifyOptions), ids=lambda option: option.name)
def test_every_classify_option_is_a_key(client, route, option):
    assert client.post(route, json=BODIES[route] | {option.name: option.default}).is_success
    api = client.get("/openapi.json").json()
    body = api["paths"][route]["post"]["requestBody"]["content"]["application/json"]
    schema = api["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]
    assert schema["properties"][option.name]["description"] == option.metadata["help"]


@pytest.mark.parametrize("route", BODIES)
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("top", 0),
        ("top", MAX_TOP + 1),
        ("precision", 0),
        ("precision", 1),
        ("level", 0),
        ("level", MAX_DEPTH + 1),
    ],
)
def test_an_option_out_of_range_is_refused(client, route, name, value):
    response = client.post(route, json=BODIES[route] | {name: value})
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{name}: ")


@pytest.mark.parametrize("route", BODIES)
def test_a_check_in_classify_options_alone_refuses_a_request(client, route, monkeypatch):
    def refuse(options):
        raise cosimdb.CosimError("--explain needs --top.")

    monkeypatch.setattr(ClassifyOptions, "__post_init__", refuse)
    response = client.post(route, json=BODIES[route] | {"explain": True})
    assert response.status_code == 422
    assert response.json()["detail"] == "body: --explain needs --top."


def test_a_warning_that_goes_in_a_header_is_not_logged(connect, tmp_path, caplog):
    store = catalogue.trained(tmp_path, catalogue.documents(), shortlist=2)
    client = connect(store)
    document = {"text": "kayak", "fields": {"brand": "Acme"}}
    caplog.clear()
    single = client.post("/classify", json=document | {"top": 5})
    batch = client.post("/classify-batch", json={"documents": [document], "top": 5})
    warnings = batch.headers.get_list("cosimdb-warning")
    assert len(warnings) == 2
    assert single.headers.get_list("cosimdb-warning") == warnings
    assert caplog.messages == []

    store.classify_text("kayak", fields=document["fields"], top=5)
    assert caplog.messages == warnings


def test_fields_reach_the_store_alike_by_both_routes(client, shop):
    document = {"text": "keel", "fields": {"a": "0110", "b": 7, "c": 1.5, "d": True, "e": None}}
    expected = shop.classify_text("keel", fields=document["fields"])
    assert expected["id"] != shop.classify_text("keel")["id"]
    assert client.post("/classify", json=document).json() == expected
    assert client.post("/classify-batch", json={"documents": [document]}).json() == [expected]


def test_a_level_is_passed_on(client):
    single = client.post("/classify", json={"text": "keel", "level": 1}).json()
    batch = client.post("/classify-batch", json={"documents": [{"text": "keel"}], "level": 1})
    assert (single["labels"], batch.json()) == (["boats"], [single])


def test_ids_come_back_as_text(client):
    documents = [{"id": id, "text": "keel"} for id in ("007", 7, "007")]
    answers = client.post("/classify-batch", json={"documents": documents}).json()
    assert [answer["id"] for answer in answers] == ["007", "7", "007"]
    assert client.post("/classify", json=documents[0]).json()["id"] == "007"
    assert client.post("/classify-batch", json={"documents": []}).json() == []


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("/classify", "{}", "text: Field required"),
        ("/classify", "", "body: Field required"),
        ("/classify", '{"text": ', "not valid JSON"),
        ("/classify", '{"text": "a", "top": 0}', "top: "),
        ("/classify", '{"text": "a", "precision": 95}', "precision: "),
        ("/classify", '{"text": "a", "precision": NaN}', "precision: "),
        ("/classify", '{"text": "a", "precison": 0.9}', "precison: "),
        ("/classify", '{"text": "a", "id": "\\ud800"}', "id: "),
        ("/classify", '{"text": "a", "\\ud800": 1}', "unicode"),
        ("/classify-batch", '{"documents": [{"text": "\\ud800"}]}', "documents.0.text: "),
        ("/classify-batch", '{"documents": [{"text": "a"}, {}]}', "documents.1.text: "),
    ],
)
def test_a_bad_request_is_told_why(client, route, body, cause):
    response = client.post(route, content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert cause in response.json()["detail"]


def test_json_sent_as_a_form_is_told_its_content_type(client):
    response = client.post("/classify", data={"text": "kayak"})
    assert response.status_code == 415
    assert "application/json" in response.json()["detail"]


@pytest.mark.parametrize(("limit", "explain"), [(MAX_BATCH, False), (MAX_EXPLAINED_BATCH, True)])
def test_batches_are_limited(client, limit, explain):
    def send(size):
        batch = {"documents": [{"text": "keel"}] * size, "explain": explain}
        return client.post("/classify-batch", json=batch).json()

    assert len(send(limit)) == limit
    assert f"at most {limit}" in send(limit + 1)["detail"]


def test_only_brief_work_runs_on_the_event_loop(shop, connect, monkeypatch):
    store = cosimdb.open(shop.path)
    on_loop = []

    def classify_text(text, **options):
        on_loop.append(asyncio._get_running_loop() is not None)
        return shop.classify_text(text, **options)

    monkeypatch.setattr(store, "classify_text", classify_text)
    for question in ({}, {"text": "keel " * 1000}, {"explain": True}, {"precision": 0.6}):
        connect(store).post("/classify", json={"text": "keel", **question})
    assert on_loop == [True, False, False, False]


def test_health_is_whether_a_model_answers(client, connect, tmp_path):
    assert client.get("/health").json() == {"status": "ok"}
    untrained = cosimdb.open(tmp_path / "new")
    untrained.ingest([{"text": "kayak", "labels": ["boats"]}])
    response = connect(untrained).get("/health")
    assert response.status_code == 503
    assert "cosimdb retrain" in response.json()["detail"]


def test_the_api_page_presents_every_route(client):
    api = client.get("/openapi.json").json()
    page = client.get("/docs").text
    assert all(f" {path} " in page for path in api["paths"])
    assert page.count("curl ") == len(api["paths"])
    answer = client.post("/classify", json={"text": "keel"}).json()
    assert set(api["components"]["schemas"]["Answer"]["required"]) <= set(answer)
    assert set(api["components"]["schemas"]["Answer"]["properties"]) >= set(answer)
