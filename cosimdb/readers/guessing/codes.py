"""The hierarchy that lies in codes such as 11, 111 and 1111. A scheme must prove itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import gcd
from typing import NamedTuple

_RANGE = re.compile(r"([0-9]{2,3})\s*[-–]\s*([0-9]{2,3})")
_COUNTED = re.compile(r"(.*?)(?<![0-9])([1-9][0-9]{0,17})")
_CHECK_DIGIT = re.compile(r"([0-9]{6,})-[0-9]")
_LONGEST = 200
_EXCEPTIONS = 0.05  # the share of codes, such as "99999 Other", that a scheme need not explain
# The digits in a padded code's top level and in each level below it, the finest first.
_WIDTHS = ((1, 1), (2, 1), (3, 1), (2, 2), (3, 2), (2, 3), (3, 3))


class _Tree(NamedTuple):
    parents: dict[str, str]
    unexplained: int  # codes below the top level that lack the parent that the scheme calls for
    plausible: bool = True


def implied_parents(codes: list[str], chosen: str | None = None) -> tuple[dict[str, str], str]:
    """Each code's parent, and the scheme that gave it: the `chosen` one, or else the first that
    explains the whole list with a plausible tree.

    >>> implied_parents(["31-33", "311", "3111", "321"])
    ({'311': '31-33', '3111': '311', '321': '31-33'}, 'prefix')
    >>> implied_parents(["1000", "1100", "1110"])
    ({'1100': '1000', '1110': '1100'}, 'padded')
    >>> implied_parents(["3000", "3001", "5411", "5812"])
    ({}, 'none')
    """
    if chosen == "none" or not codes or max(map(len, codes)) > _LONGEST:
        return {}, "none"
    sections = _sections(codes)
    codes = list(sections or codes)
    schemes = {"prefix": _by_prefix, "parts": _by_parts, "padded": _by_padding}
    trees = (
        (name, tree) for name in schemes if chosen in (None, name) for tree in schemes[name](codes)
    )
    tried = []
    for name, tree in trees:
        proven = tree.unexplained <= _EXCEPTIONS * (len(tree.parents) + tree.unexplained)
        if tree.parents and proven and (tree.plausible or chosen):
            return sections | tree.parents, name
        tried.append(tree)
    if chosen and (usable := [tree for tree in tried if tree.parents]):
        return sections | min(usable, key=lambda tree: tree.unexplained).parents, chosen
    return sections, "prefix" if sections else "none"


def _sections(codes: list[str]) -> dict[str, str]:
    """In ISIC and NACE a letter heads the numbers that follow it."""
    letters = [len(code) <= 5 and code.isalpha() and code.isupper() for code in codes]
    if (
        not letters[0]
        or (sum(letters) < 2 and len(codes[0]) > 1)
        or (True, True) in pairwise([*letters, True])
    ):
        return {}
    parents, section = {}, ""
    for code, is_letter in zip(codes, letters, strict=True):
        if is_letter:
            section = code
        elif code[0].isdigit():
            parents[code] = section
        else:
            return {}
    return parents


def _by_prefix(codes: list[str]) -> Iterator[_Tree]:
    """The parent is the longest other code that a code starts with. A range stands for each of
    its numbers. Chance gives such pairs too, but then their lengths follow no rule."""
    stems = {code: code for code in codes}
    lengths = {code: len(code) for code in codes}
    for span in filter(None, map(_RANGE.fullmatch, codes)):
        if span[1] not in stems and int(span[1]) < int(span[2]):
            numbers = range(int(span[1]), int(span[2]) + 1)
            stems |= {str(number).zfill(len(span[1])): span[0] for number in numbers}
            lengths[span[0]] = len(span[1])
    parents = {}
    for code, length in lengths.items():
        # "cart" is not below "car".
        ends = (
            n for n in range(length - 1, 0, -1) if not re.fullmatch("[a-z]{2}", code[n - 1 : n + 1])
        )
        if parent := next((stems[code[:n]] for n in ends if code[:n] in stems), None):
            parents[code] = parent
    top = min(lengths.values())
    orphans = sum(length > top and code not in parents for code, length in lengths.items())
    steps = Counter((lengths[parent], lengths[code]) for code, parent in parents.items())
    usual = min(
        sum({step[side]: n for step, n in reversed(steps.most_common())}.values())
        for side in (0, 1)
    )
    yield _Tree(parents, orphans, usual >= 0.8 * len(parents) and not _by_chance(codes, parents))


def _by_chance(codes: list[str], parents: dict[str, str]) -> bool:
    """Whether codes start with others only because any number starts with a smaller one."""
    cut = {c: c[len(up) :] for c, up in parents.items() if c[len(up) - 1 : len(up) + 1].isdigit()}
    # 3237 below 3 shows nothing, but 3001 does.
    leaps = {code for code, rest in cut.items() if re.fullmatch(r"[1-9][0-9]{2,}", rest)}
    if 2 * len(leaps | (_counted(codes) & cut.keys())) > len(cut):
        return True
    # A database's keys start at 1 too, but in a scheme so do each parent's children.
    keys = all(re.fullmatch(r"[1-9][0-9]*", code) for code in codes) and min(map(len, codes)) == 1
    above = set(parents.values())
    with_first = {parents[code] for code, rest in cut.items() if rest.strip("0") in ("", "1")}
    return keys and len(above) > 2 and len(with_first) < 0.9 * len(above)


def _counted(codes: list[str]) -> set[str]:
    """The codes that end in a number that was reached by counting, as in IAB17 after IAB16."""
    runs = defaultdict(list)
    for match in filter(None, map(_COUNTED.fullmatch, codes)):
        runs[match[1]].append((int(match[2]), match[0]))
    ranked = (item for run in runs.values() for item in enumerate(sorted(run), 1))
    return {code for rank, (number, code) in ranked if rank > 0.6 * number or number == 10}


def _by_parts(codes: list[str]) -> Iterator[_Tree]:
    """The parent is the code without its last part."""
    known = set(codes)
    for sign in map(re.compile, (r"\.", "-", "/", "_", ":+", "[.-]")):
        cuts = {code: [match.start() for match in sign.finditer(code)] for code in codes}
        top = min(map(len, cuts.values()))
        lower = {code: code[: ends[-1]] for code, ends in cuts.items() if len(ends) > top}
        parents = {code: parent for code, parent in lower.items() if parent in known}
        # Two ids out of many, such as "card" and "card_lost", prove nothing.
        yield _Tree(parents, len(lower) - len(parents), 4 * len(parents) >= len(codes))


def _by_padding(codes: list[str]) -> Iterator[_Tree]:
    """All codes are as long as each other, and the upper levels are filled up with 0 or x."""
    bare = {code: re.sub(r"[-. ]", "", code) for code in codes}
    widths: Sequence[tuple[int, int]] = _WIDTHS
    if all(map(_CHECK_DIGIT.fullmatch, codes)):
        bare = {code: digits[:-1] for code, digits in bare.items()}
        widths = _WIDTHS[1:]  # CPV, where 31000000 is not below 30000000
    if len({len(code) for code in codes}) > 1:
        return
    if any(code.lower().endswith("xx") for code in codes):
        for tree in _by_prefix(list(stems := {code.rstrip("xX-."): code for code in codes})):
            parents = {stems[code]: stems[parent] for code, parent in tree.parents.items()}
            yield _Tree(parents, tree.unexplained + len(codes) - len(stems))
        return
    # What all codes start with, such as "subj:", is no level.
    start = min(len(re.split(r"[0-9]+$", digits)[0]) for digits in bare.values())
    start *= len({digits[:start] for digits in bare.values()}) == 1
    for top, step in widths:
        ends = range(start + top, _LONGEST + step, step)
        own = {c: next(n for n in ends if not d[n:].strip("0")) for c, d in bare.items()}
        stems = {bare[code][:end]: code for code, end in own.items()}
        parents, gaps = {}, 0
        for code, end in own.items():
            above = [bare[code][:n] for n in range(end - step, ends.start - 1, -step)]
            gaps += bool(above) and above[0] not in stems
            if parent := next((stems[stem] for stem in above if stem in stems), None):
                parents[code] = parent
        branches = len(set(parents.values())) > 1
        yield _Tree(parents, gaps, branches and not _are_serial([d[start:] for d in bare.values()]))


def _are_serial(codes: list[str]) -> bool:
    """Whether the numbers fill most of their range, as in 100, 101, 102 or in 100, 110, 120."""
    numbers = sorted(int(code) for code in codes if code.isdecimal())
    if len(numbers) < max(len(codes), 2):
        return False
    return len(numbers) > 0.6 * ((numbers[-1] - numbers[0]) // (gcd(*numbers) or 1) + 1)
