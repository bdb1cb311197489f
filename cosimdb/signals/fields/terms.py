"""From the values of fields to terms.

A value is read in every way that might count: whole, as its words, and as the ranges that hold it.
One way of reading one field is a *reading*. The counts show later which readings tell anything.
"""

import math
import re
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from cosimdb.kernels import ragged
from cosimdb.kernels.fields import RANGE, WHOLE, WORD
from cosimdb.records import Inputs

RANGES_PER_DOUBLING = (0.5, 1, 2, 8, 32, 128, 512)
"""The wide ranges suit prices, and the narrow ones years and codes whose first digits count."""
MOST_WORDS = 32
_WORD = re.compile(r"\w+")


class FieldTerms(NamedTuple):
    """A row for each document."""

    starts: np.ndarray
    hashes: np.ndarray  # uint64
    readings: np.ndarray  # uint64: a hash whose last two bits are WHOLE, WORD or RANGE
    shares: np.ndarray  # float32: a value's terms of one kind add up to 1


def find_terms(inputs: Inputs) -> FieldTerms:
    """Each distinct value is read once."""
    places: dict[tuple[str, str | float], int] = {}
    fields = inputs.fields or [{}] * len(inputs.texts)
    values = ragged.lists(
        [[places.setdefault(pair, len(places)) for pair in sorted(it.items())] for it in fields]
    )
    rows = [list(_terms(*pair)) for pair in places]
    flat = [term for row in rows for term in row]
    columns = (np.array([it[n] for it in flat], kind) for n, kind in enumerate(("u8", "u8", "f4")))
    distinct = FieldTerms(ragged.starts_of([len(row) for row in rows]), *columns)
    found = ragged.take(distinct, values.items)
    return found._replace(starts=found.starts[values.starts])


def _terms(name: str, value: str | float) -> Iterator[tuple[int, int, float]]:
    for kind, parts in _parts(value).items():
        for scale, part in parts:
            reading = _hash(f"{scale} {name.strip().casefold()}") << 2 | kind
            yield _hash(f"{reading} {part}") << 2, reading, 1 / len(parts)


def _parts(value: str | float) -> dict[int, list[tuple[float, str]]]:
    """
    >>> _parts("Dr. Oetker")
    {0: [(0, 'dr oetker')], 1: [(0, 'dr'), (0, 'oetker')]}
    >>> _parts(140.0) == _parts(140), _parts(140)[RANGE][:2]
    (True, [(0.5, '+3'), (1, '+7')])
    """
    if isinstance(value, str):
        words = _WORD.findall(value.casefold())
        distinct = list(dict.fromkeys(words))[:MOST_WORDS]
        return {WHOLE: [(0, " ".join(words) or value)], WORD: [(0, it) for it in distinct]}
    whole = {WHOLE: [(0.0, str(value or 0).removesuffix(".0"))]}
    if not 0 < abs(value) < math.inf:
        return whole
    sign, size = "+" if value > 0 else "-", math.log2(abs(value))
    return whole | {RANGE: [(it, f"{sign}{math.floor(size * it)}") for it in RANGES_PER_DOUBLING]}


def _hash(text: str) -> int:
    """Of 62 bits."""
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest) >> 2
