"""Forty topics in eight fields. Their words overlap, so that a good model is often wrong."""

import random
import zlib

import cosimdb
from tests.shop import row

IDS = [str(100 + number) for number in range(40)]
PARENTS = {id: str(int(id) % 8) for id in IDS}
TAXONOMY = [{"id": id, "parents": [parent]} for id, parent in PARENTS.items()]


def word(*parts):
    return f"{zlib.crc32(repr(parts).encode()):08x}"[:6]


def documents(count, seed=0, ids=IDS, dialect=0):
    """Another dialect has other words for the same topics."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        id = draw.choice(ids)
        sources = draw.choices([id, PARENTS.get(id), draw.choice(IDS), "any"], [3, 2, 1, 3], k=6)
        words = (word(it, draw.randrange(300 if it == "any" else 10), dialect) for it in sources)
        rows.append(row(f"{seed}-{number}", " ".join(words), id))
    return rows


def stocked(folder):
    store = cosimdb.open(folder, threads=1)
    store.ingest(hierarchy=TAXONOMY)
    return store


def shifted(rows, by=1):
    """Each with the labels of the row that many further on."""
    others = rows[by:] + rows[:by]
    return [row | {"labels": other["labels"]} for row, other in zip(rows, others, strict=True)]
