"""A small catalogue: each category has words of its own, of its department, and of none."""

import random

import pytest

import cosimdb
from cosimdb.saving import load_for_training
from cosimdb.settings import METHODS
from cosimdb.store.generations import Folder

DEPARTMENTS = {
    "boats": ["kayak", "canoe", "yacht"],
    "music": ["piano", "flute", "cello"],
    "fruit": ["apple", "melon", "lemon"],
}
EDGES = [(above, leaf) for above, leaves in DEPARTMENTS.items() for leaf in leaves]
SETTINGS = {"max_clusters": 3, "drift": 0}

every_method = pytest.mark.parametrize("method", METHODS)


def documents(each=8, seed=0):
    choose = random.Random(seed).randrange
    return [
        {
            "id": f"{leaf}-{seed}-{number}",
            "text": f"{leaf} {leaf}{choose(4)} {above}{choose(3)} any{choose(9)} any{choose(9)}",
            "labels": [leaf],
        }
        for above, leaf in EDGES
        for number in range(each)
    ]


def vague_documents(count, seed=0):
    """Texts whose words point at their category only now and then, so answers are uncertain."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        above, leaf = draw.choice(EDGES)
        topics = [leaf, draw.choice(DEPARTMENTS[above]), above, draw.choice(EDGES)[1], "any"]
        words = [
            f"{topic}{draw.randrange(12)}" for topic in draw.choices(topics, [4, 1, 2, 2, 3], k=5)
        ]
        rows.append(row(f"{seed}-{number}", " ".join(words), leaf))
    return rows


def row(id, text, *labels, **fields):
    return {"id": id, "text": text, "labels": list(labels), **fields}


def write_pairs(path, pairs):
    path.write_text("".join(f"{first}\t{second}\n" for first, second in pairs))
    return path


def stocked(folder, rows, **options):
    store = cosimdb.open(folder / "store", **options)
    folder.mkdir(exist_ok=True)
    store.ingest(rows, hierarchy=write_pairs(folder / "edges.tsv", EDGES))
    return store


def trained(folder, rows, method="cosim", threads=1, **settings):
    store = stocked(folder, rows, threads=threads)
    store.retrain(method=method, settings=SETTINGS | settings)
    return store


def model_of(store):
    generation = Folder(store.path).current()
    return load_for_training(generation)[0]


def segments(store):
    return list(store.path.glob("current/segment-*"))


def candidates(store, text):
    return [candidate["category"] for candidate in store.classify_text(text, top=99)["candidates"]]


def first(store, text):
    return next(iter(candidates(store, text)), None)


def column(store, query, *parameters):
    return [next(iter(row.values())) for row in store.sql(query, parameters)]


def labels_of(store):
    return {row["id"]: row["labels"] for row in store.sql("SELECT id, labels FROM documents")}


def contents(store):
    """All that a user put in."""
    tables = "(SELECT id, text, labels, metadata FROM documents)", "categories", "edges"
    return [store.sql(f"FROM {table} ORDER BY ALL") for table in tables]


def word_scores(store):
    return store.sql("FROM word_scores ORDER BY category, word")


def generation(store):
    return store.status()["generation"]
