"""The service ignores no key or parameter in silence."""

import pytest

from tests import shop as catalogue

SUGGEST = "/v1/projects/shop/suggest"


def test_every_route_refuses_an_unknown_query_parameter(client):
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            response = client.request(method, path.format(project_id="shop") + "?tpo=1")
            assert (response.status_code, "'tpo'" in response.json()["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("route", "body", "key"),
    [
        ("/classify-batch", {"json": {"documents": [{"text": "a", "feilds": {}}]}}, "feilds"),
        (SUGGEST, {"data": {"text": "a", "limt": 1}}, "limt"),
        (f"{SUGGEST}-batch", {"json": {"documents": [], "limit": 1}}, "limit"),
        (f"{SUGGEST}-batch", {"json": {"documents": [{"text": "a", "doc_id": "1"}]}}, "doc_id"),
    ],
)
def test_an_unknown_key_is_refused(client, route, body, key):
    response = client.post(route, **body)
    assert response.status_code == 422 and key in response.json()["detail"]


def test_what_annifs_clients_send_is_accepted(client):
    form = {"text": "paddle keel", "language": "en", "project": "other", "metadata_title": "x"}
    assert len(client.post(SUGGEST, data=form).json()["results"]) > 1
    assert len(client.post(f"{SUGGEST}?limit=1", data=form).json()["results"]) == 1
    batch = {"documents": [{"text": "keel", "metadata": {"title": "x"}, "subjects": []}]}
    assert client.post(f"{SUGGEST}-batch?language=en&limit=2", json=batch).status_code == 200


def test_what_the_model_cannot_give_is_told_in_a_header(connect, tmp_path, caplog):
    client = connect(catalogue.trained(tmp_path, catalogue.documents(), shortlist=2))

    def warnings(document, **options):
        single = client.post("/classify", json=document | options)
        batch = client.post("/classify-batch", json={"documents": [document], **options})
        assert single.status_code == batch.status_code == 200
        assert single.headers.get("cosimdb-warning") == batch.headers.get("cosimdb-warning")
        return single.headers.get("cosimdb-warning", "")

    assert warnings({"text": "kayak"}) == ""
    assert client.post("/v1/projects/store/suggest", data={"text": "kayak"}).json()["results"]
    assert "--top" not in caplog.text
    assert "at most 3 candidates" in warnings({"text": "kayak"}, top=5)
    assert r"no field '\u7ea2\n'" in warnings({"text": "kayak", "fields": {"红\n": 1}})
