"""A night costs what it changes."""

from cosimdb.model.documents import Role
from cosimdb.signals import lexicon
from tests import shop, topics
from tests.shop import row


def test_a_night_writes_a_small_segment_and_shares_the_base(library):
    (base,) = shop.segments(library)
    before = base.stat()
    library.ingest([row("new", "quetzal feather", "100")])
    library.retrain()
    (delta,) = set(shop.segments(library)) - {base}
    assert base.stat().st_ino == before.st_ino
    assert delta.stat().st_size < before.st_size / 2
    assert shop.first(library, "quetzal") == "100"


def test_a_night_splits_only_the_texts_that_arrive(library, monkeypatch):
    seen, split = [], lexicon.split
    monkeypatch.setattr(lexicon, "split", lambda texts: seen.extend(texts) or split(texts))
    rows = topics.documents(50, seed=2)
    for night in (rows[:25], rows[25:]):
        library.ingest(night)
        library.delete(f"0-{len(seen)}")
        assert library.retrain()["retrained"]
    # Once to test the old model on them, and once to learn them.
    assert sorted(seen) == sorted(2 * [row["text"] for row in rows])


def test_a_renamed_category_is_no_miss_of_the_old_model(store):
    store.revise([("kayak", "paddled")], force=True)
    store.ingest([row("new", "piano piano1", "piano")])
    assert store.retrain()["batch_accuracy"] == 1


def test_a_copy_of_a_held_out_text_is_held_out_under_any_label(library):
    documents = shop.model_of(library).collection.documents
    key = int(documents.keys[documents.rows(Role.HELD_OUT)[0]])
    (held_out,) = library.sql("SELECT text, labels FROM documents WHERE key = ?", [key])
    other = "100" if held_out["labels"] != ["100"] else "101"
    library.ingest([row("copy", held_out["text"], other)])
    library.retrain()
    assert shop.model_of(library).collection.documents.roles[-1] == Role.HELD_OUT_COPY


def test_the_suggestions_of_a_large_revision_need_no_full_build(library, monkeypatch):
    seen = []
    split = lexicon.split
    monkeypatch.setattr(lexicon, "split", lambda texts: seen.extend(texts) or split(texts))
    used = shop.column(library, "SELECT DISTINCT unnest(labels) FROM documents ORDER BY 1")
    report = library.revise([{"old": id, "new": ""} for id in used[::3]])
    assert len(report["unfiled"]) > 300
    kept = shop.column(library, "SELECT text FROM documents WHERE len(labels) > 0")
    assert len(set(kept) & set(seen)) < 10
