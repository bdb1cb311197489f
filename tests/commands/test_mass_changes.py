"""A slip that would change many documents is refused, and an honest night is not."""

import random

import pytest

from cosimdb import CosimError
from tests import shop
from tests.shop import row


def numbered(kind, count, spell=str):
    return [
        row(spell(n), f"{kind} {kind}{n} of its kind{n}{kind}", kind) for n in range(1, count + 1)
    ]


KAYAKS = numbered("kayak", 400)


@pytest.fixture
def stocked(empty):
    empty.ingest(KAYAKS)
    return empty


@pytest.mark.parametrize(
    ("rows", "sync", "cause"),
    [
        (numbered("tent", 400), False, "400 stored documents would be overwritten"),
        (numbered("tent", 4), False, "The id '.' goes from 'kayak"),
        (numbered("kayak", 5, "{}.0".format), False, r"such as '1\.0' for '1'"),
        (numbered("kayak", 5, "{:05}".format), False, "such as '00001' for '1'"),
        (numbered("kayak", 400, "sku-{}".format), False, "400 stored texts come again"),
        ([kayak | {"id": None} for kayak in KAYAKS], False, "400 stored texts come again"),
        (KAYAKS[:370], True, "delete 30 of 400 .* cut short"),
        (
            [kayak | {"text": ""} for kayak in KAYAKS[2:]] + KAYAKS[:2],
            True,
            "398 of 400 texts are empty",
        ),
        (
            [kayak | {"text": kayak["text"][:9]} for kayak in KAYAKS],
            True,
            "replace the text of 400",
        ),
        ([kayak | {"labels": ["tent"]} for kayak in KAYAKS[:30]], False, "relabel 30 of 400"),
    ],
)
def test_a_slip_is_refused_unless_forced(stocked, rows, sync, cause):
    before = shop.generation(stocked)
    for dry_run in (True, False):
        with pytest.raises(CosimError, match=f"{cause}.*--force"):
            stocked.ingest(rows, sync=sync, dry_run=dry_run)
    assert shop.generation(stocked) == before
    stocked.ingest(rows, sync=sync, force=True)
    assert shop.generation(stocked) == before + 1


@pytest.mark.parametrize("count", [4, 400])
def test_two_files_that_both_number_their_rows_are_refused(empty, count):
    with pytest.raises(CosimError, match=f"give {count} ids to two different texts"):
        empty.ingest(KAYAKS, numbered("tent", count))


def test_an_honest_night_passes(stocked):
    reworded = [
        kayak | {"text": kayak["text"] + " blue", "labels": ["canoe"]} for kayak in KAYAKS[:6]
    ]
    relabelled = [kayak | {"labels": ["canoe"]} for kayak in KAYAKS[6:12]]
    repeats = [kayak | {"id": f"again-{kayak['id']}"} for kayak in KAYAKS[100:]]
    repriced = [kayak | {"price": 2} for kayak in KAYAKS[12:394]]
    report = stocked.ingest(reworded + relabelled + repriced + repeats, sync=True)
    assert [report[change] for change in ("replaced", "relabelled", "deleted", "added")] == [
        6,
        6,
        6,
        300,
    ]


def test_what_a_normal_night_is_is_remembered(stocked):
    stocked.ingest(max_change=0.2)
    assert stocked.ingest(KAYAKS[:330], sync=True)["deleted"] == 70
    assert stocked.status()["max_change"] == 0.2
    with pytest.raises(CosimError, match="up to 20%"):
        stocked.ingest(KAYAKS[:250], sync=True)
    with pytest.raises(CosimError, match="from 0 to 1"):
        stocked.ingest(max_change=20)


def test_the_whole_export_is_not_made_gold_by_a_slip(stocked):
    with pytest.raises(CosimError, match="400 of 400 documents would become gold"):
        stocked.ingest(KAYAKS, gold=True)
    assert stocked.ingest(KAYAKS[:100], gold=True)["made_gold"] == 100
    assert stocked.ingest(KAYAKS, sync=True)["left_as_gold"] == 100


INDEX = [row(f"index-{n}", f"job title{n}", f"code{n % 10}") for n in range(200)]


def wave(number, size, skewed):
    """Answers that are all in the index. If `skewed`, a few of them are very common."""
    weights = [1 / rank if skewed else 1 for rank in range(1, len(INDEX) + 1)]
    answers = random.Random(number).choices(INDEX, weights, k=size)
    return [answer | {"id": f"wave{number}-{n}"} for n, answer in enumerate(answers)]


@pytest.mark.parametrize("kind", [{}, {"unlabelled": True}, {"gold": True}], ids=str)
@pytest.mark.parametrize(("size", "skewed"), [(200, False), (2000, False), (1000, True)])
def test_waves_may_repeat_the_index_and_each_other(empty, kind, size, skewed):
    empty.ingest(INDEX)
    for number in range(3):
        assert empty.ingest(wave(number, size, skewed), **kind)["added"] == size


@pytest.mark.parametrize("kind", [{}, {"unlabelled": True}], ids=str)
def test_a_wave_that_comes_again_under_other_ids_is_refused(empty, kind):
    empty.ingest(wave(1, 1000, skewed=True), **kind)
    again = [answer | {"id": f"x{answer['id']}"} for answer in wave(1, 1000, skewed=True)]
    with pytest.raises(CosimError, match="1,000 stored texts come again"):
        empty.ingest(again, **kind)


def test_a_larger_export_with_other_ids_is_refused(stocked):
    with pytest.raises(CosimError, match="400 stored texts come again"):
        stocked.ingest(numbered("kayak", 2000, "sku-{}".format))


def inbox(night, spell):
    usual = [f"please cancel order{n}" for n in range(25)]
    texts = usual + [f"{night}{n} {night}s" for n in range(15)]
    random.Random(night).shuffle(texts)
    return [{"id": spell(night, n), "text": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    "spell", ["{}-{}".format, "row-{1}".format], ids=["own ids", "row numbers"]
)
def test_an_inbox_may_be_new_every_night(stocked, spell):
    for night in ("monday", "tuesday", "wednesday"):
        stocked.ingest(inbox(night, spell), unlabelled=True, sync=True)
        assert stocked.status()["unlabelled"] == 40
    assert stocked.ingest([], unlabelled=True, sync=True)["deleted"] == 40
    assert stocked.status()["documents"] == 400


def test_an_inbox_does_not_overwrite_what_a_reviewer_labelled(stocked):
    stocked.ingest(numbered("tent", 40, "row-{}".format), unlabelled=True, sync=True)
    stocked.review.decide("row-7", ["kayak"])
    with pytest.raises(CosimError, match="1 stored documents would be overwritten"):
        stocked.ingest(numbered("stove", 40, "row-{}".format), unlabelled=True, sync=True)


def test_an_inbox_overwrites_not_even_one_of_several_labelled_documents(stocked):
    rows = [{"id": document["id"], "text": document["text"]} for document in KAYAKS[:9]]
    rows[4]["text"] = "something else entirely"
    with pytest.raises(CosimError, match="1 stored documents would be overwritten"):
        stocked.ingest(rows, unlabelled=True, sync=True)


def test_waiting_documents_are_not_overwritten_without_sync(stocked):
    stocked.ingest(numbered("tent", 40, "row-{}".format), unlabelled=True)
    with pytest.raises(CosimError, match="40 stored documents would be overwritten"):
        stocked.ingest(numbered("stove", 40, "row-{}".format), unlabelled=True)
    with pytest.raises(CosimError, match="40 stored documents would be overwritten"):
        stocked.ingest(KAYAKS + numbered("stove", 40, "row-{}".format))


def test_waiting_documents_may_be_tidied_as_they_are_labelled(stocked):
    waiting = numbered("tent", 40, "row-{}".format)
    stocked.ingest(waiting, unlabelled=True)
    tidied = [document | {"text": document["text"] + "."} for document in waiting]
    assert stocked.ingest(tidied)["replaced"] == 40


@pytest.mark.parametrize(
    ("old", "new"), [("techer", "teacher"), ("", "nurse"), ("小学校の教員です", "小学校の教師です")]
)
def test_short_texts_may_be_corrected_with_their_labels(stocked, old, new):
    stocked.ingest([row(f"answer{n}", old, "kayak") for n in range(3)], KAYAKS, force=True)
    assert stocked.ingest([row(f"answer{n}", new, "tent") for n in range(3)])["replaced"] == 3


@pytest.mark.parametrize(
    "spoilt",
    [
        {"text": "kayak", "labels": []},
        {"text": "kayak", "labels": ["unknown"]},
        {"text": "\ud800", "labels": ["kayak"]},
        {"text": "kayak", "price": 1},
    ],
    ids=["empty label", "unknown label", "bad text", "no label key"],
)
@pytest.mark.parametrize("force", [False, True])
def test_a_sync_spares_the_document_of_a_bad_row_and_goes_on(store, tmp_path, spoilt, force):
    spared, _, *others = shop.documents()
    rows = [{"id": spared["id"], **spoilt}, *others, row("new", "paddle", "canoe")]
    report = store.ingest(rows, sync=True, rejects=tmp_path / "bad.jsonl", force=force)
    assert (report["rejected"], report["deleted"], report["added"]) == (1, 1, 1)
    assert shop.labels_of(store)[spared["id"]] == spared["labels"]


@pytest.mark.parametrize("label", ["", "unknown"])
def test_a_bad_row_with_no_id_column_is_known_by_its_text(empty, tmp_path, label):
    def export(*lines):
        file = tmp_path / "export.csv"
        file.write_text("\n".join(["text,shop,label", "tent,a,kayak", "oar,a,canoe", *lines]))
        return file

    edges = shop.write_pairs(tmp_path / "edges.tsv", shop.EDGES)
    first = export("bag,a,kayak", "bag,a,kayak", "bag,b,kayak")
    empty.ingest(first, hierarchy=edges, field_columns=["shop"])
    report = empty.ingest(
        export("bag,a,kayak", f"bag,a,{label}"), sync=True, rejects=tmp_path / "r"
    )
    assert (report["rejected"], report["deleted"]) == (1, 1)
    assert shop.column(empty, "SELECT fields ->> 'shop' FROM documents") == ["a"] * 4


@pytest.mark.parametrize("id", ["", ["a", "list"]])
def test_a_bad_row_whose_id_cannot_be_read_leaves_a_deletion_in_doubt(store, tmp_path, id):
    rows = [row(id, "kayak"), *shop.documents()[1:]]
    with pytest.raises(CosimError, match="among the 1 bad rows whose ids cannot be read"):
        store.ingest(rows, sync=True, rejects=tmp_path / "bad.jsonl")
    assert store.status()["documents"] == 72


def test_an_export_that_lost_most_labels_is_refused_though_rows_are_set_aside(stocked, tmp_path):
    rows = KAYAKS[:100] + [document | {"labels": []} for document in KAYAKS[100:]]
    with pytest.raises(CosimError, match="rows of 300 stored documents are bad"):
        stocked.ingest(rows, sync=True, rejects=tmp_path / "bad.jsonl")


@pytest.mark.parametrize("bad", ["1,kayak, red,boats", "1,kayak"])
def test_a_row_with_a_comma_too_many_or_few_is_known_by_its_first_cell(empty, tmp_path, bad):
    file = tmp_path / "export.csv"
    good = "id,text,label\n" + "".join(f"{n},tent,tents\n" for n in range(3, 30))
    file.write_text(good + "1,kayak,boats\n2,oar,boats\n")
    empty.ingest(file)
    file.write_text(good + "1,kay")
    with pytest.raises(CosimError, match="ids cannot be read"):
        empty.ingest(file, sync=True, rejects=tmp_path / "bad.jsonl")
    file.write_text(f"{good}{bad}\n30,tent,tents\n")
    assert empty.ingest(file, sync=True, rejects=tmp_path / "bad.jsonl")["deleted"] == 1
    assert "1" in shop.labels_of(empty)


def test_a_bad_file_in_a_folder_is_known_by_its_path(empty, tmp_path):
    folder = tmp_path / "texts"
    for name in ("boats/a.txt", "boats/b.txt", "tents/c.txt", "tents/d.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    empty.ingest(folder)
    (folder / "boats/a.txt").unlink()
    (folder / "boats/scan.pdf").write_bytes(b"%PDF")
    assert empty.ingest(folder, sync=True, rejects=tmp_path / "bad.jsonl")["deleted"] == 1
