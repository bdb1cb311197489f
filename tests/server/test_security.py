import pytest

from cosimdb.server.routes import MAX_BODY


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("LOCALHOST", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:8000", 200),
        ("shop.example", 421),
        ("localhost.shop.example", 421),
        ("127.0.0.1.shop.example:8000", 421),
        ("[", 421),
        ("", 421),
    ],
)
def test_a_foreign_host_header_is_refused(client, host, status):
    assert client.get("/health", headers={"host": host}).status_code == status


@pytest.mark.parametrize("names", [None, ["shop.example"]])
def test_other_host_names_can_be_allowed(shop, connect, names):
    response = connect(shop, host_names=names).get("/health", headers={"host": "shop.example"})
    assert response.status_code == 200


@pytest.mark.parametrize("route", ["/classify", "/v1/projects/shop/suggest"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(client, route, chunked):
    body = b"a" * (MAX_BODY + 1)
    form = {"content-type": "application/x-www-form-urlencoded"}
    response = client.post(route, content=iter([body]) if chunked else body, headers=form)
    assert ("content-length" in response.request.headers) != chunked
    assert response.status_code == 413
    assert "16 MB" in response.json()["detail"]


@pytest.mark.parametrize("route", ["/", "/docs", "/static/main.js", "/status", "/nowhere"])
def test_every_reply_forbids_outside_content(client, route):
    policy = client.get(route).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
