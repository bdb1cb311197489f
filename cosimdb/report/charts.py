"""The points, boxes, colours and labels of the report's charts. templates/charts.html draws them.

Most of this is the map of the taxonomy, a treemap in which area stands for test documents and
colour for accuracy. A branch is opened only where there is room, which bounds the number of tiles.
Lengths are in pixels.
"""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from cosimdb.evaluate.confidence import Cut
from cosimdb.evaluate.measures import Outcome, label_hits
from cosimdb.taxonomy import Taxonomy

CURVE_STEPS = 200
"""More steps make a smoother precision curve, and a larger page."""

FRAME_HEADER = 17
FRAME_PADDING = 2
MIN_FRAME_WIDTH = 64
MIN_FRAME_HEIGHT = 56
"""A branch is opened only in a box this large. Raising it shows fewer levels, in larger tiles."""
MIN_TILE_AREA = 450
"""Smaller tiles are merged. Raising it shrinks the page, and hides more categories."""
MAX_TILES_PER_FRAME = 300
"""Further children are merged, however large. This bounds the page for a flat taxonomy."""
ACCURACY_BANDS = 5
MIN_BANDED_TILES = 16
"""Merged categories are split by accuracy if together they have the area of so many tiles."""

COLOUR_STOPS = np.array(
    [(178, 47, 44), (232, 139, 92), (243, 232, 205), (125, 178, 208), (33, 98, 160)]
)
"""RGB colours for accuracies from 0 to 1. Red to blue can be read with red-green blindness."""
MAX_LABEL_LENGTH = 200


def thin_curve(cuts: Sequence[Cut]) -> list[Cut]:
    """Return only the last cut in each step of coverage."""
    last_in_step = {int(cut.coverage * CURVE_STEPS): cut for cut in cuts}
    return list(last_in_step.values())


# The tree that the map shows


@dataclass(slots=True)
class Branch:
    """A category, with counts that are summed over everything at or below it."""

    name: str
    tested: int = 0  # true labels of test documents
    found: int = 0  # those of them that the model found
    trained: int = 0  # training documents
    children: dict[str, "Branch"] = field(default_factory=dict)

    @property
    def accuracy(self) -> float:
        return self.found / self.tested

    def add_counts(self, other: "Branch") -> None:
        self.tested += other.tested
        self.found += other.found
        self.trained += other.trained


def build_tree(outcomes: Sequence[Outcome], taxonomy: Taxonomy, sizes: Mapping[str, int]) -> Branch:
    """Return the root of the tested part of the taxonomy.

    A category counts once, under its first parent, so that the areas add up.
    """
    tested: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for label, is_found in label_hits(outcomes):
        tested[label] += 1
        found[label] += is_found
    root = Branch("")
    for category in sorted(tested):
        counts = Branch(category, tested[category], found[category], sizes.get(category, 0))
        root.add_counts(counts)
        branch = root
        for id, name in _path_to_tile(category, taxonomy):
            if id not in branch.children:
                branch.children[id] = Branch(name)
            branch = branch.children[id]
            branch.add_counts(counts)
    return root


def _path_to_tile(category: str, taxonomy: Taxonomy) -> list[tuple[str, str]]:
    """Return the id and the name of each branch from the top down to the category's own tile."""
    if category not in taxonomy:
        return [("", "Not in the taxonomy"), (category, category)]
    path = [(id, taxonomy.name(id)) for id in taxonomy.path(category)]
    if taxonomy.children(category):
        # An inner category's own documents need a tile beside those of its children.
        path.append(path[-1])
    return path


# The layout of the map


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def split(self, share: float, *, side_by_side: bool) -> tuple["Box", "Box"]:
        """Return the left or the top `share` of the box, and the rest."""
        x, y, width, height = self
        if side_by_side:
            left = width * share
            return Box(x, y, left, height), Box(x + left, y, width - left, height)
        top = height * share
        return Box(x, y, width, top), Box(x, y + top, width, height - top)

    def inside_frame(self) -> "Box":
        """Return what is left of the box within a frame's header and padding."""
        return Box(
            x=self.x + FRAME_PADDING,
            y=self.y + FRAME_HEADER,
            width=self.width - 2 * FRAME_PADDING,
            height=self.height - FRAME_HEADER - FRAME_PADDING,
        )


CANVAS = Box(0, 0, 1080, 680)


class Tile(NamedTuple):
    box: Box
    branch: Branch
    parent_name: str
    is_frame: bool  # its children are drawn within it


def lay_out(parent: Branch, box: Box = CANVAS) -> Iterator[Tile]:
    """Yield the tiles for everything below `parent`, each frame before its contents."""
    children = _visible_children(parent, box)
    boxes = squarify([child.tested for child in children], box)
    for child, child_box in zip(children, boxes, strict=True):
        is_frame = _can_open(child, child_box)
        yield Tile(child_box, child, parent.name, is_frame)
        if is_frame:
            yield from lay_out(child, child_box.inside_frame())


def _can_open(branch: Branch, box: Box) -> bool:
    """Return whether the box has room for a frame with at least two tiles in it."""
    if box.width < MIN_FRAME_WIDTH or box.height < MIN_FRAME_HEIGHT:
        return False
    return len(_visible_children(branch, box.inside_frame())) > 1


def _visible_children(parent: Branch, box: Box) -> list[Branch]:
    """Return the branches to draw in the box, largest first. Those too small to see are merged."""
    parent = _skip_single_children(parent)
    children = _largest_first(parent.children.values())
    min_tested = parent.tested * MIN_TILE_AREA / (box.width * box.height)
    large_count = min(MAX_TILES_PER_FRAME, sum(child.tested >= min_tested for child in children))
    large = children[:large_count]
    small = children[large_count:]
    if len(small) < 2:
        return children
    # One tile for a wide, flat taxonomy would show nothing but its mean.
    has_room_for_bands = sum(child.tested for child in small) >= MIN_BANDED_TILES * min_tested
    bands = ACCURACY_BANDS if has_room_for_bands else 1
    return _largest_first([*large, *_merge_by_accuracy(small, bands)])


def _skip_single_children(branch: Branch) -> Branch:
    """Follow a chain of single children to its last inner branch. Their frames would waste room."""
    while len(branch.children) == 1:
        (child,) = branch.children.values()
        if not child.children:
            break
        branch = child
    return branch


def _largest_first(branches: Iterable[Branch]) -> list[Branch]:
    return sorted(branches, key=lambda branch: -branch.tested)


def _merge_by_accuracy(branches: Sequence[Branch], bands: int) -> Iterator[Branch]:
    """Yield one merged branch for each band of accuracy that has any."""
    groups = defaultdict(list)
    for branch in branches:
        band = min(int(branch.accuracy * bands), bands - 1)
        groups[band].append(branch)
    for members in groups.values():
        name = members[0].name if len(members) == 1 else f"{len(members):,} small categories"
        merged = Branch(name)
        for member in members:
            merged.add_counts(member)
        yield merged


def squarify(weights: Sequence[int], box: Box) -> Iterator[Box]:
    """Divide the box in proportion to the weights, keeping the pieces close to square.

    This is the squarified treemap algorithm. It fills a strip along the shorter side for as long
    as that improves the strip's worst aspect ratio, and then does the same in the rest of the box.
    """
    while weights:
        is_wide = box.width >= box.height
        count = _pieces_in_strip(weights, box)
        strip, box = box.split(sum(weights[:count]) / sum(weights), side_by_side=is_wide)
        for number in range(count):
            share = weights[number] / sum(weights[number:count])
            piece, strip = strip.split(share, side_by_side=not is_wide)
            yield piece
        weights = weights[count:]


def _pieces_in_strip(weights: Sequence[int], box: Box) -> int:
    """Return how many of the first weights go into the next strip."""
    total = sum(weights)
    for count in range(1, len(weights)):
        without_next = _worst_aspect_ratio(weights[:count], total, box)
        with_next = _worst_aspect_ratio(weights[: count + 1], total, box)
        if with_next > without_next:
            return count
    return len(weights)


def _worst_aspect_ratio(strip: Sequence[int], total: int, box: Box) -> float:
    """Return the greatest ratio of long side to short side among the pieces of a strip."""
    short_side, long_side = sorted((box.width, box.height))
    thickness = long_side * sum(strip) / total
    length_per_weight = short_side / sum(strip)
    shortest = length_per_weight * min(strip)
    longest = length_per_weight * max(strip)
    return max(thickness / shortest, longest / thickness)


# Colours and labels


def fill_colour(accuracy: float) -> str:
    """Return a tile's colour as #rrggbb, interpolated between the stops."""
    positions = np.linspace(0, 1, len(COLOUR_STOPS))
    red, green, blue = [round(np.interp(accuracy, positions, stops)) for stops in COLOUR_STOPS.T]
    return f"#{red:02x}{green:02x}{blue:02x}"


def text_colour(accuracy: float) -> str:
    """Return a colour that can be read on the tile: white on the dark ends of the scale."""
    return "#17212b" if 0.13 < accuracy < 0.87 else "#fff"


def shorten(text: str, length: int) -> str:
    """Cut a text to at most this length. It is cut by character, as it need not have spaces."""
    if len(text) <= length:
        return text
    return text[: length - 1].rstrip() + "…"


def wrap(text: str, width_in_ems: float, max_lines: int) -> list[str]:
    """Wrap a text into lines of about this width. A long word is cut short, never broken in two."""
    text = " ".join(text[:MAX_LABEL_LENGTH].split())
    if not text or max_lines < 1:
        return []
    text_ems = sum(map(_character_ems, text))
    line_length = max(2, int(width_in_ems * len(text) / text_ems))
    lines = textwrap.wrap(text, line_length, break_long_words=False)
    if len(lines) > max_lines:
        # The last line takes all the rest, so that it ends in an ellipsis.
        lines[max_lines - 1 :] = [" ".join(lines[max_lines - 1 :])]
    return [shorten(line, line_length) for line in lines]


def _character_ems(character: str) -> float:
    """Guess a character's width. SVG cannot wrap text, and the reader's font is unknown."""
    if east_asian_width(character) in ("W", "F"):
        return 1.0
    return 0.68 if character.isupper() else 0.55
