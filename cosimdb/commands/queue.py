"""`classify --queue`: put the unanswered rows, and a random sample of all, up for review."""

import logging
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice

import pyarrow as pa

from cosimdb.commands.access import Access
from cosimdb.records import Answer, Document, text_id
from cosimdb.store import queue
from cosimdb.store.editing import stored_json
from cosimdb.store.journal import Journal
from cosimdb.store.waiting import Waiting

log = logging.getLogger("cosimdb")

Pair = tuple[Document, Answer]

DRAWN_SHARE = 1 / 20
"""The share of all rows that is drawn for the gold sample. More measures sooner, and asks more."""
CHUNK_ROWS = 1000
"""A row with no id gets one from its place, and from the input up to the end of its chunk. Larger
chunks tell similar inputs apart more surely, and delay the first answer."""

_OFFERED = queue.QUEUED.append(pa.field("answered", pa.bool_())).append(
    pa.field("lot", pa.float64())
)


def queued(access: Access, pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Yield the pairs, and add their rows to the queue when the last one has been yielded."""
    stream = iter(pairs)
    input_so_far = blake2b(digest_size=8)
    offered = []
    while chunk := list(islice(stream, CHUNK_ROWS)):
        for document, _ in chunk:
            if not document.id:
                input_so_far.update(text_id(document.text, document.fields).encode())
        prefix = input_so_far.hexdigest()
        for place, (document, answer) in enumerate(chunk, 1):
            answer["id"] = document.id or f"{prefix}-{place}"
        offered.append(_rows_to_offer(chunk))
        yield from chunk
    _add_to_queue(access, pa.concat_tables([_OFFERED.empty_table(), *offered]))


def _rows_to_offer(pairs: list[Pair]) -> pa.Table:
    rows = []
    for document, answer in pairs:
        lot = _lot(answer["id"], document.text)
        is_answered = answer["decision"] == "answered"
        if lot < DRAWN_SHARE or not is_answered:
            row = {
                "id": answer["id"],
                "text": document.text,
                "fields": stored_json(document.fields),
                "metadata": stored_json(document.metadata),
                "drawn": lot < DRAWN_SHARE,
                "answered": is_answered,
                "lot": lot,
            }
            rows.append(row)
    return pa.Table.from_pylist(rows, _OFFERED)


def _lot(id: str, text: str) -> float:
    """Return a number from 0 to 1 that a row always draws.

    The text is part of it, since ids that are row numbers would draw the same rows every night.
    """
    digest = blake2b(f"{id}\0{text}".encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) / 2**64


def _add_to_queue(access: Access, rows: pa.Table) -> None:
    with (
        access.reading(journal=False) as (_, database),
        Journal.writing(access.folder.path) as journal,
    ):
        Waiting(database, journal).show()
        taken = queue.offer(database, journal, rows)
    drawn = sum(taken["drawn"].to_pylist())
    log.info(
        "Queued: %s for review, %s for the random check.", f"{len(taken) - drawn:,}", f"{drawn:,}"
    )
    renamed = taken.filter(taken["renamed"])
    if len(renamed):
        log.warning(
            "Queued rows whose ids belong to other texts: %s. They have ids such as %r instead. If "
            "the ids are row numbers, give --id-column none.",
            f"{len(renamed):,}",
            renamed["id"][0].as_py(),
        )
