import pickle
import shutil
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient

import cosimdb
from cosimdb.records import Inputs
from cosimdb.saving import load_for_training
from cosimdb.server import create_app
from cosimdb.store.generations import Folder
from tests.shop import row
from tests.signals.encoder.market import MODEL, UNSEEN, documents, firsts


def model_of(store):
    generation = Folder(store.path).current()
    return load_for_training(generation)[0]


def signal_of(store):
    return model_of(store).collection.signals.others[-1]


def encode(signal, texts):
    return signal.encode(Inputs(texts), terms=None)


def test_a_text_with_no_known_word_is_answered_until_the_encoder_is_switched_off(store):
    assert firsts(store, UNSEEN) == UNSEEN
    assert store.retrain(settings={"encoder": ""})["full"]
    assert set(firsts(store, UNSEEN).values()) == {None}
    assert sum(file.stat().st_size for file in (store.path / "current").iterdir()) < 10e6


@pytest.mark.parametrize("text", ["xqzt vbnmk", "asdfghjkl", "zzkw", "", " \n"])
def test_nonsense_is_not_answered(trained, text):
    assert trained.classify_text(text)["decision"] == "abstained"


def test_answers_do_not_depend_on_the_batch(trained):
    texts = [*UNSEEN, "a pair of blue denim trousers " * 40, "ripe plums", "", "Ünï \ud83d"]
    together = trained.classify([{"text": text} for text in texts[:-1]])
    for text, answer in zip(texts, together, strict=False):
        assert answer["candidates"] == trained.classify_text(text)["candidates"]
    signal = signal_of(trained)
    alone = [encode(signal, [text]).values[0] for text in texts]
    assert np.array_equal(encode(signal, texts).values, alone)


def test_each_text_is_encoded_once(store, encoded):
    store.ingest([row("new", "fresh plums", "Fruit"), row("hat", "a straw hat", "Hats")])
    store.ingest([row("gold", "a fast catamaran", "Boats")], gold=True)
    assert not store.retrain()["full"]
    assert sorted(encoded) == ["Hats", "a fast catamaran", "a straw hat", "fresh plums"]
    encoded.clear()
    store.ingest([row("new", "fresh plums", "Boats")])
    store.retrain()
    store.ingest([row("later", "an old violin", "Instruments")])
    store.retrain(full=True)
    store.retrain(settings={"cost": 1})
    assert encoded == ["an old violin"]


def test_encoding_shows_its_progress(store):
    stages = set()
    store = cosimdb.open(store.path, progress=lambda stage, done, total: stages.add(stage))
    store.ingest([row("new", "fresh plums", "Fruit")])
    store.retrain()
    assert "Encoding" in stages


def test_leaving_documents_out_is_the_same_as_deleting_them(store):
    before = model_of(store).collection
    texts = ["cheap kayak", "large pears", "jeans"]
    store.delete("cheap kayak", "large pears")
    store.retrain()
    after = signal_of(store)
    deleted_rows = np.flatnonzero(after.raw_documents.merged().lengths == 0)
    shortlist = np.tile(np.arange(4, dtype=np.int32), (3, 1))

    def evidence(signal):
        return signal.evidence(encode(signal, texts), shortlist)

    left_out = before.without(deleted_rows).signals.others[-1]
    assert np.array_equal(evidence(after), evidence(left_out))
    assert evidence(before.signals.others[-1])[0, 0, 0] > 0.99 > evidence(after)[0, 0, 0]


@pytest.mark.parametrize("gold", [False, True])
def test_a_deleted_text_takes_its_vector_off_the_disk(store, gold):
    text = "the secret catamaran"
    store.ingest([row("secret", text, "Boats")], gold=gold)
    store.retrain()
    signal = signal_of(store)
    raw = signal.cache.encode([text]).values.tobytes()
    centred = encode(signal, [text]).values.tobytes()

    def traces():
        files = {file.stat().st_ino: file for file in store.path.rglob("*.h5")}.values()
        return [file for file in files if raw in file.read_bytes() or centred in file.read_bytes()]

    assert traces()
    store.delete("secret")
    for _ in range(3):
        store.retrain()
    assert not traces()


def test_names_alone_are_enough_and_a_new_name_replaces_the_old(folder, tmp_path):
    store = cosimdb.open(tmp_path / "store", threads=1)
    names = tmp_path / "names.tsv"
    names.write_text("1\tPants\n2\tFruit\n3\tBoats\n")
    store.ingest(names=names)
    store.retrain(settings={"encoder": folder, "drift": 0})
    assert firsts(store, ["jeans", "mango"]) == {"jeans": "1", "mango": "2"}
    names.write_text("1\tFruit\n2\tPants\n3\tBoats\n")
    store.ingest(names=names)
    assert not store.retrain()["full"]
    assert firsts(store, ["jeans", "mango"]) == {"jeans": "2", "mango": "1"}


def test_the_store_needs_neither_the_folder_nor_the_hub_afterwards(folder, tmp_path, monkeypatch):
    store = cosimdb.open(tmp_path / "store")
    copy = shutil.copytree(folder, tmp_path / "model")
    store.ingest(documents()[::3])
    store.retrain(settings={"encoder": copy})
    shutil.rmtree(copy)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    store.retrain(full=True)
    store.export(tmp_path / "shipped", model_only=True)
    shipped = cosimdb.open(tmp_path / "shipped")
    assert firsts(shipped, UNSEEN) == UNSEEN
    assert shipped.classify_text("jeans") == store.classify_text("jeans")


def test_dask_workers_encode_and_classify(store):
    from distributed import Client

    options = {"processes": False, "protocol": "inproc://", "dashboard_address": None}
    with Client(n_workers=1, **options) as client:
        remote = cosimdb.open(store.path, client=client)
        remote.ingest([row("hat", "a straw hat", "Hats")])
        remote.retrain()
        assert next(remote.classify([{"text": "beanie"}]))["labels"] == ["Hats"]
    network = signal_of(store).network
    vector = network.vector("jeans")
    assert np.array_equal(pickle.loads(pickle.dumps(network)).vector("jeans"), vector)


def test_a_pickled_estimator_carries_its_encoder(folder):
    rows = documents()[::3]
    estimator = cosimdb.CosimClassifier(settings={"encoder": MODEL})
    estimator.fit([row["text"] for row in rows], [row["labels"][0] for row in rows])
    copy = pickle.loads(pickle.dumps(estimator))
    assert copy.predict(list(UNSEEN)).tolist() == list(UNSEEN.values())


def test_an_explanation_names_the_word_that_only_the_encoder_knows(trained):
    first = trained.classify_text("blue jeans", explain=True)["candidates"][0]
    assert first["category"] == "Pants"
    assert first["explanation"]["words_for"][0]["word"] == "jeans"


def test_an_encoder_gets_low_prior_weights_in_a_language_that_it_cannot_read(trained, empty):
    texts = {"kalastus": "järvikalojen pyydystäminen verkoilla", "音乐": "钢琴和小提琴的演奏技巧"}
    empty.ingest([row(label, text, label) for label, text in texts.items()])
    empty.retrain(settings={"encoder": MODEL})
    english = model_of(trained).collection.signals.features
    foreign = model_of(empty).collection.signals.features
    assert english["encoder.cosine"] > english["words.cosine"]
    assert foreign["encoder.cosine"] < foreign["words.cosine"]


def test_capitals_are_read_as_small_letters(store, encoded):
    store.classify_text("BLUE JEANS, 32in")
    assert encoded == ["blue jeans, 32in"]


def test_the_service_answers_with_the_encoder(trained):
    with TestClient(create_app(trained), base_url="http://localhost") as client:
        assert client.post("/classify", json={"text": "jeans"}).json()["labels"] == ["Pants"]
