import pytest


@pytest.fixture
def review(client):
    return lambda route, **parameters: client.get(f"/review/{route}", params=parameters).json()


def test_children_come_a_page_at_a_time(review):
    top = [(row["id"], row["children"]) for row in review("children")]
    assert top == [("boats", 2), ("spares", 230), ("A/B & 50%?", 0)]
    first, rest = (review("children", parent="spares", skip=skip) for skip in (0, 200))
    assert (len(first), first[0]["siblings"]) == (200, 230)
    assert [row["id"] for row in first + rest] == [f"p{n}" for n in range(230)]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("YACHT sail", "110"),
        ("0110", "0110"),
        ("110", "110"),
        ("piece 007", "p7"),
        ("%", "A/B & 50%?"),
        ("'; DROP TABLE", "A/B & 50%?"),
    ],
)
def test_search_takes_words_literally(review, name, first):
    assert review("search", name=name)[0]["id"] == first


def test_search_is_bounded(review):
    assert len(review("search", name="pièce")) == 30
    assert review("search", name="_") == []


def test_a_category_has_its_path_documents_and_words(review):
    kayaks = review("category", id="0110")
    assert [step["name"] for step in kayaks["path"]] == ["Boats", "Kayaks"]
    assert (kayaks["documents"], len(kayaks["examples"])) == (60, 5)
    assert review("category", id="p1")["examples"] == []
    assert review("category", id="' OR 1=1 --")["status"] == 404
    words = {row["word"]: row["similar_words"] for row in review("words", category="boats")}
    assert {"kayak", "keel"} < set(words)
    assert words["keel"][0] == review("similar", word="Keel")[0]["word"]


def test_findings_are_the_audit_with_short_texts(review, shop):
    reply = review("findings")
    assert [row["id"] for row in reply["findings"]] == [row["id"] for row in shop.audit()]
    assert max(len(row["text"]) for row in reply["findings"]) == 2001
    assert reply["names"]["110"] == "Sailing Yachts"
    assert len(review("findings", kind="thin", top=3)["findings"]) == 3
    assert review("findings", kind="../inspect/all_ids")["status"] == 422


def test_unfiled_documents_come_with_their_options(own_shop, connect):
    own_shop.revise([{"old": "0110", "new": new} for new in ("p1", "p2")])
    reply = connect(own_shop).get("/review/findings?kind=unfiled").json()
    assert len(reply["findings"]) == 60
    assert reply["names"] == {"p1": "Pièce 001", "p2": "Pièce 002"}


def test_corrections_change_only_the_labels(client, own_shop, tmp_path):
    query = "SELECT text, metadata, labels FROM documents WHERE id = 'long'"
    (before,) = own_shop.sql(query)
    body = {"corrections": [{"id": "long", "labels": ["0110", "A/B & 50%?"]}]}
    file = tmp_path / "corrections.jsonl"
    file.write_bytes(client.post("/review/corrections", json=body).content)
    assert own_shop.ingest(file)["relabelled"] == 1
    assert own_shop.sql(query) == [{**before, "labels": ["0110", "A/B & 50%?"]}]


@pytest.mark.parametrize(
    ("id", "labels", "cause"),
    [("gone", ["110"], "No document"), ("long", ["gone"], "No category"), ("long", [], "labels")],
)
def test_corrections_that_ingest_would_refuse_are_refused(client, id, labels, cause):
    body = {"corrections": [{"id": id, "labels": labels}]}
    response = client.post("/review/corrections", json=body)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)
