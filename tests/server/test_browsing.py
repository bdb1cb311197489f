import pytest


@pytest.fixture
def review(client):
    return lambda route, **parameters: client.get(f"/review/{route}", params=parameters).json()


def test_children_come_a_page_at_a_time(review):
    top = [(row["id"], row["children"]) for row in review("children")]
    assert top == [("boats", 2), ("5221", 3), ("spares", 230), ("A/B & 50%?", 0)]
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
def test_search_finds_what_was_meant_first(review, name, first):
    assert review("search", name=name)[0]["id"] == first


def test_search_is_bounded(review):
    assert [row["matches"] for row in review("search", name="pièces")] == [230] * 30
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
