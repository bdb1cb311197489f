"""A squarified treemap. It opens a branch only where there is room, which bounds its tiles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cosimdb.report.branches import Branch

HEADER = 17
PADDING = 2
SMALLEST_AREA = 450
MOST_CHILDREN = 300
SMALLEST_FRAME = (64, 56)
BANDS = 5
SMALLEST_BANDED = 16  # in smallest areas


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def split(self, share: float, *, across: bool) -> tuple["Box", "Box"]:
        """The left or top `share` of the box, and the rest."""
        x, y, width, height = self
        if across:
            cut = width * share
            return Box(x, y, cut, height), Box(x + cut, y, width - cut, height)
        cut = height * share
        return Box(x, y, width, cut), Box(x, y + cut, width, height - cut)

    def inside(self) -> "Box":
        x, y, width, height = self
        return Box(x + PADDING, y + HEADER, width - 2 * PADDING, height - HEADER - PADDING)


CANVAS = Box(0, 0, 1080, 680)


class Tile(NamedTuple):
    box: Box
    branch: Branch
    parent: str
    is_frame: bool  # its children are drawn within it


def lay_out(parent: Branch, box: Box = CANVAS) -> Iterator[Tile]:
    """Tiles for all that is below `parent`, each frame before its contents."""
    children = _visible_children(_skip_chain(parent), box)
    for child, place in zip(children, squarify([c.tested for c in children], box), strict=True):
        roomy = place.width >= SMALLEST_FRAME[0] and place.height >= SMALLEST_FRAME[1]
        is_frame = roomy and len(_visible_children(_skip_chain(child), place.inside())) > 1
        yield Tile(place, child, parent.name, is_frame)
        if is_frame:
            yield from lay_out(child, place.inside())


def _skip_chain(branch: Branch) -> Branch:
    """Pass through only children, whose frames would take room and tell nothing."""
    while len(branch.children) == 1:
        (child,) = branch.children.values()
        if not child.children:
            break
        branch = child
    return branch


def _visible_children(parent: Branch, box: Box) -> list[Branch]:
    """Largest first, with those too small to see merged."""
    children = _largest_first(parent.children.values())
    least = parent.tested * SMALLEST_AREA / (box.width * box.height)
    shown = min(MOST_CHILDREN, sum(child.tested >= least for child in children))
    if len(children) - shown < 2:
        return children
    small = children[shown:]
    # One tile for a wide, flat taxonomy would show nothing but its mean.
    bands = BANDS if sum(child.tested for child in small) >= SMALLEST_BANDED * least else 1
    return _largest_first([*children[:shown], *_merge(small, bands)])


def _largest_first(branches: Iterable[Branch]) -> list[Branch]:
    return sorted(branches, key=lambda branch: -branch.tested)


def _merge(branches: Sequence[Branch], bands: int) -> Iterator[Branch]:
    """One branch for each band of accuracy."""
    banded = defaultdict(list)
    for branch in branches:
        banded[min(int(branch.accuracy * bands), bands - 1)].append(branch)
    for members in banded.values():
        name = members[0].name if len(members) == 1 else f"{len(members):,} small categories"
        merged = Branch(name)
        for member in members:
            merged.add(member)
        yield merged


def squarify(weights: Sequence[int], box: Box) -> Iterator[Box]:
    """Divide the box in proportion, strip by strip, keeping the pieces close to square."""
    while weights:
        across, total = box.width >= box.height, sum(weights)
        count = _strip_length(weights, total, box)
        strip, box = box.split(sum(weights[:count]) / total, across=across)
        for start in range(count):
            piece, strip = strip.split(
                weights[start] / sum(weights[start:count]), across=not across
            )
            yield piece
        weights = weights[count:]


def _strip_length(weights: Sequence[int], total: int, box: Box) -> int:
    for count in range(1, len(weights)):
        if _stretch(weights[: count + 1], total, box) > _stretch(weights[:count], total, box):
            return count
    return len(weights)


def _stretch(strip: Sequence[int], total: int, box: Box) -> float:
    """The worst aspect ratio in a strip along the box's shorter side."""
    short, long = sorted((box.width, box.height))
    thickness, unit = long * sum(strip) / total, short / sum(strip)
    return max(thickness / (unit * min(strip)), unit * max(strip) / thickness)
