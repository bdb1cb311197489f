"""The option `only`: keep one request's answers within some branches of the taxonomy.

A stored rule is measured at each retrain, so its restriction may make the model surer. Nothing has
measured a request's own restriction. So no candidate gets a higher probability than it has without
it, and a precision holds as before.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from cosimdb.categories import Categories
from cosimdb.errors import OptionError
from cosimdb.kernels.allowed import as_mask, subtrees
from cosimdb.kernels.ragged import Lists
from cosimdb.model import reasons
from cosimdb.model.answers import abstain
from cosimdb.options import ClassifyOptions
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import shown
from cosimdb.readers.resolver import Resolver
from cosimdb.records import Answer, Candidate

LIKELY = 0.05
"""A candidate this likely keeps its place, which a known text or a rule may have given it.
The model's own candidates come in nearly the same order either way, so the value matters little."""


class Members(NamedTuple):
    """The categories that stand for some branches at one level."""

    numbers: frozenset[int]
    ids: frozenset[str]


@dataclass(frozen=True, eq=False)
class Branches:
    categories: Categories
    mask: np.ndarray  # the categories in or below those that were asked for
    _members: dict[int | None, Members] = field(default_factory=dict)

    @classmethod
    def of(cls, labels: Sequence[str], categories: Categories) -> Self:
        """Find the branches of some categories, each given by its id, its name or its path."""
        roots = [_number(label, categories) for label in labels]
        (bits,) = subtrees(Lists.of([roots]), categories.children)
        return cls(categories, as_mask(bits, len(categories)))

    def at(self, level: int | None) -> Members:
        if level not in self._members:
            numbers = np.flatnonzero(self.mask)
            if level:
                numbers = self.categories.at_level(level)[numbers]
            ids = frozenset(self.categories.ids[number] for number in numbers)
            self._members[level] = Members(frozenset(numbers.tolist()), ids)
        return self._members[level]


def keep_within(
    answer: Answer, members: Container[str], best: list[Candidate], options: ClassifyOptions
) -> None:
    """Keep an answer's labels to the `members` of some branches. Its candidates already are.

    `best` are the first candidates of a shortlist that was restricted to those. They follow the
    answer's labels and its likely candidates, and none is made likelier than the one before it.
    """
    labels = [label for label in answer["labels"] if label in members]
    own = {candidate["category"]: candidate for candidate in answer["candidates"]}
    leading = {
        category: candidate
        for category, candidate in own.items()
        if category in labels or candidate["probability"] >= LIKELY
    }
    candidates = list(leading.values())
    candidates += [
        own.get(other["category"], other) for other in best if other["category"] not in leading
    ]
    answer["candidates"] = candidates[: options.candidates]
    for earlier, later in pairwise(answer["candidates"]):
        later["probability"] = min(later["probability"], earlier["probability"])

    if answer["decision"] == "abstained":
        return
    if labels:
        answer["labels"] = labels
        return
    answer.pop("known", None)
    if options.precision or not candidates:
        abstain(answer, reasons.OUTSIDE_BRANCHES)
    else:
        answer["labels"] = [candidates[0]["category"]]


def _number(label: str, categories: Categories) -> int:
    number = categories.numbers.get(label)
    if number is not None and categories.digests[number]:  # it is an id, and is not retired
        return number
    resolver = Resolver(categories.taxonomy(), add_categories=False)
    try:
        id = resolver.category_id(label)
    except RowError:
        raise OptionError(
            f"--only needs one of the model's categories, and {shown(label)} is not the id, the "
            "path or the unique name of any."
        ) from None
    return categories.numbers[id]
