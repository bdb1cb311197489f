import random

import numpy as np
import pytest

from cosimdb.records import Inputs
from cosimdb.signals.fields import find_terms
from tests import shop
from tests.shop import row

LEAVES = [leaf for _, leaf in shop.EDGES]
COLUMNS = ["brand", "price", "code", "sku", "colour"]


def products(each=20, seed=0):
    """The text gives only the department. The brand, the price and the code each give the rest."""
    draw = random.Random(seed)
    return [
        row(
            f"{leaf}-{seed}-{number}",
            f"{above} any{draw.randrange(50)} any{draw.randrange(50)} {draw.randrange(999)}",
            leaf,
            brand=f"{leaf.title()} Ltd" if number % 4 else None,
            price=round(4**place * draw.uniform(1, 2), 2) if number % 5 else "on request",
            code=100_000 + place if number % 3 else None,
            sku=f"S{seed}x{place}x{number}",
            colour=draw.choice(["red", "blue"]),
        )
        for place, (above, leaf) in enumerate(shop.EDGES)
        for number in range(each)
    ]


def trained(folder, columns=COLUMNS):
    store = shop.stocked(folder, shop.documents(1), threads=1)
    store.ingest(products(), field_columns=columns)
    store.retrain(settings=shop.SETTINGS)
    return store


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("fields"))


def best(store, text, **fields):
    return store.classify_text(text, fields=fields)["labels"]


def signal_of(store):
    (signal,) = shop.model_of(store).collection.signals.others
    return signal


@pytest.mark.parametrize("place", range(3))
def test_names_amounts_and_codes_each_count(catalogue, place):
    leaf = LEAVES[place]
    assert best(catalogue, "boats", Brand=f"{leaf} LTD.") == [leaf]
    assert best(catalogue, "boats", brand=f"The {leaf} company") == [leaf]
    assert best(catalogue, "boats", price=1.4321 * 4**place) == [leaf]
    assert best(catalogue, "boats", code=str(100_000 + place)) == [leaf]


def test_missing_unknown_and_odd_values_leave_it_to_the_words(catalogue):
    odd = {"brand": "Nobody", "price": -1e300, "code": 10**30, "size": 0, "sku": "?"}
    assert best(catalogue, "flute flute1") == best(catalogue, "flute flute1", **odd) == ["flute"]
    assert [it["labels"] for it in catalogue.classify([{"text": "flute flute1"}])] == [["flute"]]


def test_only_a_telling_field_is_enough_without_a_known_word(catalogue):
    assert best(catalogue, "qqq", brand="Cello Ltd") == ["cello"]
    assert best(catalogue, "qqq", colour="red", sku="S0x1x1") == []


def test_ids_and_noise_have_no_association(catalogue):
    signal = signal_of(catalogue)

    def association(**fields):
        terms = signal.encode(Inputs([""], [fields]), terms=None).columns
        return signal.associations[signal.term_readings[terms[0]]]

    assert association(sku="S0x1x1") == 0
    assert association(colour="red") < 0.01
    assert association(brand="Kayak Ltd") > 0.9


def test_a_document_that_is_left_out_is_no_evidence_for_itself(catalogue):
    collection = shop.model_of(catalogue).collection
    batch, signal = collection.batch(np.arange(30)), signal_of(catalogue)
    terms, rest = batch.encodings[1], signal.without(batch.encodings[1], batch.labels)
    lost = np.bincount(terms.columns, minlength=len(signal.counts.document_frequency))
    assert np.array_equal(rest.counts.document_frequency, signal.counts.document_frequency - lost)
    assert rest.labelled == signal.labelled - 30


def test_explanations_give_the_effect_of_each_field(catalogue, cli, tmp_path):
    fields = {"colour": "red", "brand": "Canoe Ltd"}
    answer = catalogue.classify_text("boats", top=2, explain=True, fields=fields)
    first, second = answer["candidates"]
    brand, colour = first["explanation"]["fields"]
    assert (brand["field"], brand["value"]) == ("brand", "Canoe Ltd")
    assert brand["effect"] > 1 > 0.2 > abs(colour["effect"])
    assert second["explanation"]["fields"][0]["effect"] < 0
    (tmp_path / "new.csv").write_text("text,brand\nboats,Canoe Ltd\n")
    ran = cli("classify", catalogue.path, tmp_path / "new.csv", "--explain", "--format", "table")
    assert "fields: brand = Canoe Ltd (+" in ran.out


def test_nights_learn_new_fields_and_changed_values_and_forget_deleted_ones(tmp_path):
    store = trained(tmp_path, ["brand"])
    tonight = [it | {"shelf": f"by{it['labels'][0]}"} for it in products(6, seed=1)]
    tonight.append(row("secret", "boats", "canoe", shelf="zebraquux"))
    store.ingest(tonight, field_columns=["brand", "shelf"])
    assert not store.retrain()["full"]
    assert best(store, "music", shelf="byflute") == ["flute"]
    trace = find_terms(Inputs([""], [{"shelf": "zebraquux"}])).hashes[0].tobytes()

    def on_disk(what):
        return any(what in it.read_bytes() for it in store.path.rglob("*") if it.is_file())

    assert on_disk(trace)
    store.delete("secret")
    swapped = {"byflute": "bypiano", "bypiano": "byflute"}
    tonight = [it | {"shelf": swapped.get(it["shelf"], it["shelf"])} for it in tonight[:-1]]
    store.ingest(tonight, field_columns=["brand", "shelf"])
    for _ in range(3):
        store.retrain()
    assert best(store, "music", shelf="byflute") == ["piano"]
    assert not on_disk(trace)
    assert not on_disk(b"zebraquux")
    nightly = signal_of(store).associations
    store.retrain(full=True)
    assert sorted(nightly) == pytest.approx(sorted(signal_of(store).associations))
