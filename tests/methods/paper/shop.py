"""A small catalogue: each category has words of its own, of its department, and of none."""

import random

import cosimdb
from cosimdb.methods.model import Model
from cosimdb.store.generations import Folder

DEPARTMENTS = {
    "boats": ["kayak", "canoe", "yacht"],
    "music": ["piano", "flute", "cello"],
    "fruit": ["apple", "melon", "lemon"],
}
EDGES = [(above, leaf) for above, leaves in DEPARTMENTS.items() for leaf in leaves]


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


def write_pairs(path, pairs):
    path.write_text("".join(f"{first}\t{second}\n" for first, second in pairs))
    return path


def stocked(folder, rows, **options):
    store = cosimdb.open(folder / "store", **options)
    store.ingest(rows, hierarchy=write_pairs(folder / "edges.tsv", EDGES))
    return store


def trained(folder, rows, threads=1, **settings):
    store = stocked(folder, rows, threads=threads)
    store.retrain(method="paper", settings={"max_clusters": 3, "drift": 0} | settings)
    return store


def model_of(store):
    return Model.load(Folder(store.path).current())


def candidates(store, text):
    return [candidate["category"] for candidate in store.classify_text(text, top=99)["candidates"]]
