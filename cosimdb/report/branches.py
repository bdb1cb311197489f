"""The tested part of the taxonomy as a tree, with results summed up each branch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cosimdb.evaluate import Outcome
from cosimdb.evaluate.breakdown import findings
from cosimdb.taxonomy import Taxonomy


@dataclass(slots=True)
class Branch:
    name: str
    tested: int = 0
    found: int = 0
    trained: int = 0
    children: dict[str, "Branch"] = field(default_factory=dict)

    @property
    def accuracy(self) -> float:
        return self.found / self.tested

    def add(self, other: "Branch") -> None:
        self.tested += other.tested
        self.found += other.found
        self.trained += other.trained


def branches(outcomes: Sequence[Outcome], taxonomy: Taxonomy, sizes: Mapping[str, int]) -> Branch:
    """The root. A category counts once, under its first parent, so that areas add up."""
    results = Counter(findings(outcomes))
    root = Branch("")
    for category in sorted({label for label, _ in results}):
        found = results[category, True]
        own = Branch(category, found + results[category, False], found, sizes.get(category, 0))
        branch = root
        root.add(own)
        for step, name in _route(category, taxonomy):
            if step not in branch.children:
                branch.children[step] = Branch(name)
            branch = branch.children[step]
            branch.add(own)
    return root


def _route(category: str, taxonomy: Taxonomy) -> list[tuple[str, str]]:
    if category not in taxonomy:
        return [("", "Not in the taxonomy"), (category, category)]
    route = [(step, taxonomy.name(step)) for step in taxonomy.path(category)]
    # An inner category's own documents need a tile beside those of its children.
    return [*route, route[-1]] if taxonomy.children(category) else route
