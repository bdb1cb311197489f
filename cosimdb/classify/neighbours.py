"""The stored documents of a category that are nearest to a text."""

from collections.abc import Mapping, Sequence

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.sparse import product, renumber, transpose
from cosimdb.model.collection import Collection
from cosimdb.records import Neighbour
from cosimdb.store.database import Database
from cosimdb.store.versions import positions

NEAREST, EXCERPT = 3, 300


def nearest_documents(
    collection: Collection, database: Database, texts: Sequence[str], asked: Mapping[int, list[int]]
) -> dict[tuple[int, int], list[Neighbour]]:
    """By (category, row), for the rows of the texts that each category is asked about."""
    lexicon, categories = collection.signals.words.lexicon, np.array(list(asked), np.int64)
    members = collection.documents.members(categories, len(collection.categories))
    members = members._replace(items=collection.documents.keys[members.items])
    keys, ids, stored = database.columns("inspect/read_documents", wanted={"key": members.items})
    members = ragged.keep(members, np.isin(members.items, keys))  # some may have been deleted
    places = positions(keys, members.items)
    queries, pool = lexicon.encode(texts).vectors, lexicon.encode(stored.tolist()).vectors
    found = {}
    for number, (category, rows) in enumerate(asked.items()):
        documents = places[members.starts[number] : members.starts[number + 1]]
        both = ragged.stack([ragged.take(queries, np.array(rows)), ragged.take(pool, documents)])
        width = len(renumber(both.columns))
        by_term = transpose(ragged.between(both, len(rows), ragged.height(both)), width)
        nearest = product(ragged.between(both, 0, len(rows)), by_term, len(documents), NEAREST)
        for place, row in enumerate(rows):
            others, cosines = ragged.row(nearest, place)
            found[category, row] = [
                Neighbour(id=ids[other], text=stored[other][:EXCERPT], similarity=round(cosine, 3))
                for other, cosine in zip(documents[others], cosines.tolist(), strict=True)
            ]
    return found
