"""A slip that would change many documents is refused, and an honest night is not."""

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
        ([it | {"id": None} for it in KAYAKS], False, "400 stored texts come again"),
        (KAYAKS[:370], True, "delete 30 of 400 .* cut short"),
        ([it | {"text": ""} for it in KAYAKS[2:]] + KAYAKS[:2], True, "398 of 400 texts are empty"),
        ([it | {"text": it["text"][:9]} for it in KAYAKS], True, "replace the text of 400"),
        ([it | {"labels": ["tent"]} for it in KAYAKS[:30]], False, "relabel 30 of 400"),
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
    reworded = [it | {"text": it["text"] + " blue", "labels": ["canoe"]} for it in KAYAKS[:6]]
    relabelled = [it | {"labels": ["canoe"]} for it in KAYAKS[6:12]]
    repeats = [it | {"id": f"again-{it['id']}"} for it in KAYAKS[100:]]
    repriced = [it | {"price": 2} for it in KAYAKS[12:394]]
    report = stocked.ingest(reworded + relabelled + repriced + repeats, sync=True)
    assert [report[it] for it in ("replaced", "relabelled", "deleted", "added")] == [6, 6, 6, 300]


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
