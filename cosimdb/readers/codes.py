"""The hierarchy that lies in codes such as 11, 111 and 1111."""

import re
from collections import defaultdict
from itertools import pairwise

from cosimdb.records import Category
from cosimdb.taxonomy import MAX_DEPTH

_RANGE = re.compile(r"([0-9]{2,3})\s*[-–]\s*([0-9]{2,3})")
_COUNTER = re.compile(r"(.+)\.([1-9][0-9]{0,5}|0)")


def with_implied_parents(categories: list[Category]) -> list[Category]:
    parents = implied_parents([category.id for category in categories])
    return [c._replace(parents=(parents[c.id],)) if c.id in parents else c for c in categories]


def implied_parents(codes: list[str]) -> dict[str, str]:
    """Each code's parent: the longest other code that it starts with.

    >>> implied_parents(["31-33", "311", "3111", "321"])
    {'311': '31-33', '3111': '311', '321': '31-33'}
    >>> implied_parents(["1000", "1100", "1110"])
    {'1100': '1000', '1110': '1100'}
    """
    if not codes or _are_serial_numbers(codes):
        return {}
    if outline := _outline_parents(codes):
        return _sections(codes) | outline
    padded = len(set(map(len, codes))) == 1
    own = {code: (code.rstrip("0") or code[0]) if padded else code for code in codes}
    stems = _range_members(codes) | {stem: code for code, stem in own.items()}
    parents = {}
    for code, stem in own.items():
        prefixes = (stem[:end] for end in range(min(len(stem) - 1, 2 * MAX_DEPTH), 0, -1))
        found = (stems[p] for p in prefixes if p in stems and _breaks_at(stem, len(p)))
        if (parent := next(found, code)) != code:
            parents[code] = parent
    # In a scheme of codes, having a parent is the rule; among other ids it is chance.
    top = min(map(len, own.values()))
    parents = _sections(codes) | parents
    return parents if 2 * len(parents) >= sum(len(s) > top for s in own.values()) else {}


def _sections(codes: list[str]) -> dict[str, str]:
    """In ISIC and NACE a letter heads the numbers that follow it."""
    if any(code.isalpha() and not after[:1].isdigit() for code, after in pairwise([*codes, ""])):
        return {}
    parents, section = {}, None
    for code in codes:
        if code.isalpha():
            section = code
        elif section and code[0].isdigit():
            parents[code] = section
    return parents


def _are_serial_numbers(codes: list[str]) -> bool:
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,8}", code) for code in codes):
        return False
    numbers = list(map(int, codes))
    return len(numbers) > 0.6 * (max(numbers) - min(numbers) + 1)


def _breaks_at(code: str, end: int) -> bool:
    """Codes break anywhere, but "cart" is not below "car"."""
    return not (code[end - 1].islower() and code[end].islower())


def _outline_parents(codes: list[str]) -> dict[str, str]:
    """Where the parts after dots count up, 1.10 is beside 1.1, and not below it."""
    counters = defaultdict(list)
    dotted = [_COUNTER.fullmatch(code) for code in codes if "." in code]
    for match in filter(None, dotted):
        counters[match[1]].append(int(match[2]))
    if not all(dotted) or any(max(run) > len(run) for run in counters.values()):
        return {}
    known = set(codes)
    return {match[0]: match[1] for match in dotted if match and match[1] in known}


def _range_members(codes: list[str]) -> dict[str, str]:
    return {
        str(number).zfill(len(match[1])): match[0]
        for match in filter(None, map(_RANGE.fullmatch, codes))
        for number in range(int(match[1]), int(match[2]) + 1)
    }
