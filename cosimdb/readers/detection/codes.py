"""Tell codes from names, and detect the hierarchy that lies in codes such as 11, 111 and 1111."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import gcd
from typing import NamedTuple

CODE = re.compile(r"(?=\S*\d)\S+|[A-Z]{1,4}|[a-z]+://\S+")
"""A word with a digit in it, a few capitals, or a URI."""

_RANGE = re.compile(r"([0-9]{2,3})\s*[-–]\s*([0-9]{2,3})")
_ENDS_IN_NUMBER = re.compile(r"(.*?)(?<![0-9])([1-9][0-9]{0,17})")
_WITH_CHECK_DIGIT = re.compile(r"([0-9]{6,})-[0-9]")
_PART_SEPARATORS = (r"\.", "-", "/", "_", ":+", "[.-]")
_LONGEST_CODE = 200
_UNEXPLAINED_SHARE = 0.05
"""The share of codes, such as "99999 Other", that a scheme need not explain.

Raising it accepts untidier lists, and finds more hierarchies that are not there.
"""
_PADDED_WIDTHS = ((1, 1), (2, 1), (3, 1), (2, 2), (3, 2), (2, 3), (3, 3))
"""The digits in a padded code's top level and in each level below it, the finest first."""


class _Tree(NamedTuple):
    """The hierarchy that one scheme makes of the codes."""

    parents: dict[str, str]
    unexplained: int  # codes below the top level that lack the parent that the scheme calls for
    plausible: bool = True

    def explains_codes(self) -> bool:
        return self.unexplained <= _UNEXPLAINED_SHARE * (len(self.parents) + self.unexplained)


def are_codes(cells: Sequence[str]) -> bool:
    """Return whether at least nine in ten of the cells look like codes.

    >>> are_codes(["01.1", "A", "http://x/y"]), are_codes(["Fruit", "Grade 2"])
    (True, False)
    """
    codes = sum(bool(CODE.fullmatch(cell)) for cell in cells)
    return bool(cells) and codes >= 0.9 * len(cells)


def implied_parents(codes: list[str], chosen: str | None = None) -> tuple[dict[str, str], str]:
    """Return each code's parent, and the name of the scheme that gave it.

    That is the `chosen` scheme, or else the first that explains the list with a plausible tree.

    >>> implied_parents(["31-33", "311", "3111", "321"])
    ({'311': '31-33', '3111': '311', '321': '31-33'}, 'prefix')
    >>> implied_parents(["1000", "1100", "1110"])
    ({'1100': '1000', '1110': '1100'}, 'padded')
    >>> implied_parents(["3000", "3001", "5411", "5812"])
    ({}, 'none')
    """
    if chosen == "none" or not codes or max(map(len, codes)) > _LONGEST_CODE:
        return {}, "none"
    sections = _section_parents(codes)
    codes = list(sections or codes)
    schemes = {"prefix": _prefix_trees, "parts": _part_trees, "padded": _padded_trees}
    if chosen:
        schemes = {chosen: schemes[chosen]}
    failed = []
    for name, make_trees in schemes.items():
        for tree in make_trees(codes):
            if not tree.parents:
                continue
            if tree.explains_codes() and (tree.plausible or chosen):
                return sections | tree.parents, name
            failed.append(tree)
    if chosen and failed:
        best = min(failed, key=lambda tree: tree.unexplained)
        return sections | best.parents, chosen
    return sections, "prefix" if sections else "none"


def _section_parents(codes: list[str]) -> dict[str, str]:
    """Return the letter above each number, if letters head the numbers as in ISIC and NACE."""
    is_section = [len(code) <= 5 and code.isalpha() and code.isupper() for code in codes]
    if not is_section[0]:
        return {}
    may_be_header = sum(is_section) == 1 and len(codes[0]) > 1
    has_empty_section = is_section[-1] or any(map(all, pairwise(is_section)))
    if may_be_header or has_empty_section:
        return {}
    parents = {}
    section = ""
    for code, starts_section in zip(codes, is_section, strict=True):
        if starts_section:
            section = code
        elif code[0].isdigit():
            parents[code] = section
        else:
            return {}
    return parents


# The scheme "prefix": 11, 111, 1111


def _prefix_trees(codes: list[str]) -> Iterator[_Tree]:
    """Yield the tree in which a code's parent is the longest other code that it starts with.

    A range such as 31-33 stands for each of its numbers.
    """
    code_of_prefix = {code: code for code in codes}
    lengths = {code: len(code) for code in codes}
    for match in filter(None, map(_RANGE.fullmatch, codes)):
        first, last = match.groups()
        if first not in code_of_prefix and int(first) < int(last):
            for number in range(int(first), int(last) + 1):
                code_of_prefix[str(number).zfill(len(first))] = match[0]
            lengths[match[0]] = len(first)

    parents = {}
    for code, length in lengths.items():
        for end in range(length - 1, 0, -1):
            # A word is never cut in two: "cart" is not below "car".
            if code[:end] in code_of_prefix and not re.match("[a-z]{2}", code[end - 1 :]):
                parents[code] = code_of_prefix[code[:end]]
                break
    top_length = min(lengths.values())
    orphans = sum(length > top_length and code not in parents for code, length in lengths.items())
    plausible = _have_regular_lengths(parents, lengths) and not _nest_by_chance(codes, parents)
    yield _Tree(parents, orphans, plausible)


def _have_regular_lengths(parents: dict[str, str], lengths: dict[str, int]) -> bool:
    """Return whether a parent's length mostly tells its children's, and the other way round.

    Chance makes some codes start with others too, but then their lengths follow no rule.
    """
    edges = Counter((lengths[parent], lengths[code]) for code, parent in parents.items())
    usual_from_parent: Counter[int] = Counter()
    usual_from_child: Counter[int] = Counter()
    for (parent_length, child_length), count in edges.items():
        usual_from_parent[parent_length] = max(usual_from_parent[parent_length], count)
        usual_from_child[child_length] = max(usual_from_child[child_length], count)
    return min(usual_from_parent.total(), usual_from_child.total()) >= 0.8 * len(parents)


def _nest_by_chance(codes: list[str], parents: dict[str, str]) -> bool:
    """Return whether codes start with others only because any number starts with a smaller one."""
    endings = {}  # what follows the parent in each code that is cut inside a number
    for code, parent in parents.items():
        cut = len(parent)
        if code[cut - 1 : cut + 1].isdigit():
            endings[code] = code[cut:]
    # 3237 below 3 shows nothing, but 3001 does.
    leaps = {code for code, ending in endings.items() if re.fullmatch(r"[1-9][0-9]{2,}", ending)}
    counted = _counted_codes(codes).intersection(endings)
    if 2 * len(leaps | counted) > len(endings):
        return True

    # A database's keys start at 1 too, but in a scheme so do each parent's children.
    are_numbers = all(re.fullmatch(r"[1-9][0-9]*", code) for code in codes)
    may_be_keys = are_numbers and min(map(len, codes)) == 1
    all_parents = set(parents.values())
    with_first_child = {
        parents[code] for code, ending in endings.items() if ending.strip("0") in ("", "1")
    }
    return may_be_keys and len(all_parents) > 2 and len(with_first_child) < 0.9 * len(all_parents)


def _counted_codes(codes: list[str]) -> set[str]:
    """Return the codes that end in a number that was reached by counting, as IAB17 after IAB16."""
    series = defaultdict(list)
    for match in filter(None, map(_ENDS_IN_NUMBER.fullmatch, codes)):
        stem, digits = match.groups()
        series[stem].append((int(digits), match[0]))
    counted = set()
    for members in series.values():
        for rank, (number, code) in enumerate(sorted(members), 1):
            if rank > 0.6 * number or number == 10:
                counted.add(code)
    return counted


# The scheme "parts": 1.2, 1.2.10


def _part_trees(codes: list[str]) -> Iterator[_Tree]:
    """Yield a tree for each separator, in which a parent is the code without its last part."""
    known = set(codes)
    for separator in map(re.compile, _PART_SEPARATORS):
        cuts = {code: [match.start() for match in separator.finditer(code)] for code in codes}
        top_cuts = min(map(len, cuts.values()))
        expected = {code: code[: ends[-1]] for code, ends in cuts.items() if len(ends) > top_cuts}
        parents = {code: parent for code, parent in expected.items() if parent in known}
        # Two ids out of many, such as "card" and "card_lost", prove nothing.
        plausible = 4 * len(parents) >= len(codes)
        yield _Tree(parents, len(expected) - len(parents), plausible)


# The scheme "padded": 1000, 1100, 1110


def _padded_trees(codes: list[str]) -> Iterator[_Tree]:
    """Yield the trees of codes of one length, whose upper levels are filled up with 0 or x."""
    if len(set(map(len, codes))) > 1:
        return
    if any(code.lower().endswith("xx") for code in codes):
        yield _x_padded_tree(codes)
        return
    digits = {code: re.sub(r"[-. ]", "", code) for code in codes}
    widths: Sequence[tuple[int, int]] = _PADDED_WIDTHS
    if all(map(_WITH_CHECK_DIGIT.fullmatch, codes)):
        digits = {code: text[:-1] for code, text in digits.items()}
        widths = _PADDED_WIDTHS[1:]  # CPV, where 31000000 is not below 30000000

    # What all codes start with, such as "subj:", is no level.
    start = min(len(text.rstrip("0123456789")) for text in digits.values())
    if len({text[:start] for text in digits.values()}) > 1:
        start = 0
    are_serial = _are_serial([text[start:] for text in digits.values()])
    for top_width, level_width in widths:
        level_ends = range(start + top_width, _LONGEST_CODE + level_width, level_width)
        parents, gaps = _zero_padded_parents(digits, level_ends)
        branches = len(set(parents.values())) > 1
        yield _Tree(parents, gaps, branches and not are_serial)


def _x_padded_tree(codes: list[str]) -> _Tree:
    code_of_stem = {code.rstrip("xX-."): code for code in codes}
    (tree,) = _prefix_trees(list(code_of_stem))
    parents = {code_of_stem[stem]: code_of_stem[parent] for stem, parent in tree.parents.items()}
    return _Tree(parents, tree.unexplained + len(codes) - len(code_of_stem))


def _zero_padded_parents(digits: dict[str, str], level_ends: range) -> tuple[dict[str, str], int]:
    """Return each code's nearest ancestor, and the number of codes that lack their own parent.

    `level_ends` holds the positions in the digits at which each level ends.
    """
    depths = {}  # the level after which a code has only zeros
    for code, text in digits.items():
        length = len(text.rstrip("0"))
        depths[code] = next(depth for depth, end in enumerate(level_ends) if end >= length)
    code_of_stem = {digits[code][: level_ends[depth]]: code for code, depth in depths.items()}
    parents = {}
    gaps = 0
    for code, depth in depths.items():
        stems_above = [digits[code][:end] for end in reversed(level_ends[:depth])]
        if stems_above and stems_above[0] not in code_of_stem:
            gaps += 1
        for stem in stems_above:
            if stem in code_of_stem:
                parents[code] = code_of_stem[stem]
                break
    return parents, gaps


def _are_serial(codes: list[str]) -> bool:
    """Return whether numbers fill most of their range, as in 100, 101, 102 or in 100, 110, 120."""
    if len(codes) < 2 or not all(map(str.isdecimal, codes)):
        return False
    numbers = list(map(int, codes))
    step = gcd(*numbers) or 1
    places = (max(numbers) - min(numbers)) // step + 1
    return len(numbers) > 0.6 * places
