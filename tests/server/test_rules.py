"""Rules and `only` over HTTP, and in the review page's shortlist."""

import pytest

NO_BOATS = {"rule": "never", "category": "boats", "field": "region", "value": "NA"}
PADDLES = {"rule": "always", "category": "p7", "contains": "spare paddle"}
TENTS = "A/B & 50%?"


@pytest.fixture
def ruled(own_shop):
    waiting = [
        {"id": "inland", "text": "kayak paddle tent", "region": "NA", "email": "a@example.org"},
        {"id": "spare", "text": "spare paddle for a kayak"},
    ]
    own_shop.ingest(waiting, unlabelled=True, rules=[NO_BOATS, PADDLES])
    own_shop.retrain()
    return own_shop


def test_a_rule_reads_a_field_that_is_no_evidence(ruled, connect):
    document = {"text": "kayak paddle tent", "fields": {"region": "NA"}}
    with connect(ruled) as client:
        single = client.post("/classify", json=document)
        batch = client.post("/classify-batch", json={"documents": [document]})
    assert single.json()["labels"] == [TENTS]
    assert single.json()["rule"] == 'never boats if region is "NA"'
    assert batch.json() == [single.json()]
    assert "Cosimdb-Warning" not in single.headers and "Cosimdb-Warning" not in batch.headers


def test_a_field_may_be_a_list_and_a_missing_one_is_a_warning(ruled, connect):
    with connect(ruled) as client:
        listed = client.post(
            "/classify", json={"text": "kayak", "fields": {"region": ["EU", "NA"]}}
        )
        lacking = client.post("/classify", json={"text": "kayak"})
    assert listed.json()["rule"] == 'never boats if region is "NA"'
    assert "no column 'region'" in lacking.headers["Cosimdb-Warning"]


@pytest.mark.parametrize("only", [["Sailing Yachts", "spares"], "110", [110]])
def test_only_takes_one_category_or_a_list(client, only):
    question = {"text": "kayak paddle mast", "only": only}
    assert client.post("/classify", json=question).json()["labels"] == ["110"]
    batch = {"documents": [{"text": "kayak paddle mast"}], "only": only}
    assert client.post("/classify-batch", json=batch).json()[0]["labels"] == ["110"]


@pytest.mark.parametrize("only", ["nothing", "Commercial Banking > x", ""])
def test_an_unknown_category_is_the_requests_fault(client, only):
    reply = client.post("/classify", json={"text": "kayak", "only": [only]})
    assert reply.status_code == 422 and "--only needs" in reply.json()["detail"]


def test_the_shortlist_keeps_to_the_rules_and_shows_no_metadata(ruled, connect):
    with connect(ruled) as client:
        inland = client.get("/review/document", params={"id": "inland", "offer": ["110", "p1"]})
        spare = client.get("/review/document", params={"id": "spare"}).json()
    options = [option["id"] for option in inland.json()["options"]]
    assert options[0] == TENTS and "p1" in options and not {"0110", "110"} & set(options)
    assert "example.org" not in inland.text
    assert [option["id"] for option in spare["options"][:2]] == ["p7", "0110"]
    assert spare["rule"] == 'always p7 if the text contains "spare paddle"'
