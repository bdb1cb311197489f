import h5py
import pytest

from cosimdb import CosimError
from tests import shop
from tests.shop import every_method, row


def cluster_bytes(store):
    with h5py.File(store.path / "current/clusters.h5") as file:
        return {
            int(name): {part: data[()].tobytes() for part, data in group.items()}
            for name, group in file["clusters"].items()
        }


def clusters_of(store, *categories):
    query = "SELECT DISTINCT cluster FROM cluster_categories WHERE category IN ? ORDER BY 1"
    return shop.column(store, query, list(categories))


@every_method
def test_a_relabelled_text_gets_its_new_label_and_other_clusters_keep_their_bytes(store):
    before, document = cluster_bytes(store), shop.documents()[0]
    store.ingest([document | {"labels": ["piano"]}])
    assert store.retrain()["retrained"] == clusters_of(store, "kayak", "piano")
    assert store.classify_text(document["text"])["labels"] == ["piano"]
    (untouched,) = clusters_of(store, "apple")
    assert cluster_bytes(store)[untouched] == before[untouched]
    assert cluster_bytes(store) != before


@every_method
def test_a_new_leaf_in_unseen_words_is_predicted_after_a_partial_retrain(store):
    texts = "pedal strings", "gilded strings", "pedal glissando"
    rows = [row(text, text, "90") for text in texts]
    store.ingest(rows, hierarchy=[{"id": "90", "parents": ["music"]}])
    assert store.retrain()["retrained"] == clusters_of(store, "piano")
    assert shop.first(store, "strings and a pedal") == "90"


@every_method
def test_five_batches_count_and_answer_as_one_does(tmp_path, method):
    rows, test = shop.documents(40), shop.documents(25, seed=1)
    whole = shop.trained(tmp_path / "whole", rows, method)
    pieces = shop.trained(tmp_path / "pieces", rows[::5], method)
    for start in range(1, 5):
        pieces.ingest(rows[start::5])
        assert not pieces.retrain()["full"]
    assert shop.word_scores(pieces) == shop.word_scores(whole)
    assert pieces.evaluate(test)["accuracy"] >= whole.evaluate(test)["accuracy"] - 0.005


@every_method
@pytest.mark.parametrize("change", ["documents", "taxonomy"])
def test_a_model_that_is_behind_answers_and_says_so(store, cli, change):
    assert cli("classify", store.path, "--text", "kayak").err == ""
    if change == "documents":
        store.delete("piano-0-0")
    else:
        store.ingest(hierarchy=[{"id": "harp", "parents": ["music"]}])
    code, out, err = cli("classify", store.path, "--text", "kayak", "--explain")
    assert code == 0 and '"labels":["kayak"]' in out and "behind" in err


@every_method
def test_a_leafs_last_document_leaves_no_word_behind(store):
    secret = row("private", "xylocarp xylocarp quetzal music1", "90", owner="zygmunt")
    store.ingest([secret], hierarchy=[{"id": "90", "parents": ["music"]}])
    store.retrain()

    def traces():
        stored = b"".join(path.read_bytes() for path in (store.path / "current").iterdir())
        return [word for word in (b"xylocarp", b"quetzal", b"zygmunt") if word in stored]

    assert traces()
    store.delete("private")
    store.retrain()
    assert traces() == []
    assert shop.candidates(store, "xylocarp") == []
    assert shop.first(store, "piano music1") == "piano"


@every_method
def test_a_store_that_loses_every_document_still_trains(store):
    store.ingest([], sync=True, force=True)
    store.retrain()
    assert shop.word_scores(store) == []
    store.ingest([row("a", "paddle", "canoe")])
    store.retrain()
    assert shop.first(store, "a paddle") == "canoe"


def test_a_dry_run_shows_the_plan_that_is_then_followed(store):
    store.ingest([row("x", "paddle", "canoe")])
    plan = store.retrain(dry_run=True)
    assert store.status()["behind"]
    assert list(plan["reasons"].values()) == ["gained documents"]
    assert store.retrain()["reasons"] == plan["reasons"]


def test_a_lightly_changed_cluster_waits_but_its_documents_count_at_once(store):
    store.ingest([row("x", "paddle", "canoe")])
    assert store.retrain(tolerance=0.05)["retrained"] == []
    assert store.status()["pending"]["waiting_clusters"] == 1
    assert shop.first(store, "a paddle") == "canoe"
    assert store.retrain(tolerance=0.05)["summary"] == "Nothing has changed."
    store.ingest([row("y", "oar", "canoe")])
    assert store.retrain(tolerance=0.05)["retrained"] == clusters_of(store, "canoe")


def test_a_waiting_cluster_is_fitted_by_a_retrain_without_tolerance(store):
    store.ingest([row("x", "paddle", "canoe")])
    store.retrain(tolerance=0.5)
    assert store.retrain()["retrained"] == clusters_of(store, "canoe")


def test_a_cluster_that_lost_a_document_does_not_wait(store):
    store.delete("canoe-0-0")
    assert store.retrain(tolerance=1)["retrained"] == clusters_of(store, "canoe")


def test_drift_adds_up_to_a_full_build(store):
    store.retrain(settings={"drift": 0.2})
    store.ingest(shop.documents(1, seed=1))
    assert not store.retrain()["full"]
    store.ingest(shop.documents(1, seed=2))
    assert "25% of the store has changed" in store.retrain()["summary"]


def test_settings_are_remembered_and_rebuild_only_if_the_model_depends_on_them(store):
    assert not store.retrain(settings={"drift": 5, "iterations": 1})["full"]
    assert "settings changed: word_share" in store.retrain(settings={"word_share": 0.5})["summary"]
    assert store.retrain(method="paper")["full"]
    status = store.status()
    assert (status["method"], status["settings"]["word_share"]) == ("paper", 0.5)


@pytest.mark.parametrize("options", [{"tolerance": 5}, {"method": "svm"}, {"settings": {"x": 1}}])
def test_a_bad_option_changes_nothing(store, options):
    before = shop.generation(store)
    with pytest.raises(CosimError):
        store.retrain(full=True, **options)
    assert shop.generation(store) == before


def test_a_batch_is_scored_by_the_old_model_before_it_is_learnt(store):
    store.ingest([row("a", "kayak kayak1", "kayak"), row("b", "piano piano1", "lemon")])
    store.retrain()
    latest = store.sql("SELECT scored, batch_accuracy FROM runs ORDER BY id DESC LIMIT 1")
    assert latest == [{"scored": 2, "batch_accuracy": 0.5}]


@every_method
@pytest.mark.parametrize(
    "rows",
    [
        [row(str(n), f"paddle item{n}", "a") for n in range(3000)]
        + [row(f"b{n}", f"strings thing{n}", "b") for n in range(300)],
        [row(str(n), f"paddle item{n}", "a") for n in range(300)],
        [row("1", "paddle", "a"), row("2", "strings", "b")],
    ],
    ids=["lopsided", "one category", "two documents"],
)
def test_odd_shapes_of_data_train(empty, method, rows):
    empty.ingest(rows)
    empty.retrain(method=method, settings={"cluster_words": 50})
    assert empty.classify_text("a paddle")["labels"] == ["a"]
    model = shop.model_of(empty)
    for terms, sc in map(model.method.similarities.__getitem__, model.collection.clusters.live):
        assert len(sc.columns) <= 50**2 + len(terms)
