"""The categories by number. Numbers are kept from one full build to the next."""

import zlib
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.ragged import Lists
from cosimdb.records import FEATURES, Category
from cosimdb.taxonomy import Taxonomy


class Catalogue(NamedTuple):
    ids: list[str]
    names: list[str]
    parents: Lists
    answerable: np.ndarray  # a leaf, or an inner category with documents of its own
    digests: np.ndarray  # of what the model takes from a category; 0 once it is retired

    def taxonomy(self) -> Taxonomy:
        """The names and hierarchy as the model knows them."""
        ids, parents = self.ids, ragged.as_lists(self.parents)
        return Taxonomy(
            Category(ids[n], self.names[n], tuple(ids[parent] for parent in parents[n]))
            for n in np.flatnonzero(self.digests).tolist()
        )


def number_categories(taxonomy: Taxonomy, earlier: Catalogue | None) -> list[str]:
    ids = earlier.ids if earlier else []
    return ids + sorted({category.id for category in taxonomy}.difference(ids))


def describe_categories(taxonomy: Taxonomy, ids: list[str], used: Container[str]) -> Catalogue:
    numbers = {id: number for number, id in enumerate(ids)}
    names, parents, answerable, digests = [], [], [], []
    for id in ids:
        live = id in taxonomy
        category = taxonomy[id] if live else Category(id)
        names.append(category.name or id)
        parents.append([numbers[parent] for parent in category.parents or ()])
        answerable.append(live and (id in used or not taxonomy.children(id)))
        facts = repr((wording(category), category.parents, answerable[-1])).encode()
        digests.append(live and 1 + zlib.crc32(facts) + (zlib.adler32(facts) << 31))
    marks = np.array(answerable, bool), np.array(digests, np.uint64)
    return Catalogue(ids, names, ragged.lists(parents), *marks)


def wording(category: Category) -> str:
    """The text that stands for a category. An id such as "games::board" serves as a name."""
    if category.description and category.description.startswith(FEATURES):
        return category.description
    name = category.name or (category.id if any(map(str.isalpha, category.id)) else "")
    return "\n".join(filter(None, (name, *(category.synonyms or ()), category.description)))
