"""Formats with one document a line and no columns: libsvm, XMC, LSHTC, fastText, plain text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import checked, label_separator, shown
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.guessing.checks import LabelCheck
from cosimdb.readers.layout import Layout
from cosimdb.records import FEATURES, Document

Parsed = tuple[str, tuple[str, ...]]
"""A line's text and its labels."""

# Digits are bounded so that a feature fits an integer and its value a float.
_PAIR = r"[0-9]{1,18}+:\+?+(?:[0-9]{1,20}+\.?+[0-9]*+|\.[0-9]++)(?:[eE](?:-[0-9]++|\+?[01]?[0-9]))?"
_PAIRS = re.compile(rf"(?: {_PAIR})*+")
_LABELS = re.compile(r"(?:[^\s,:]++(?:,\s*+[^\s,:]++)*+(?!:))?(?:\s*+qid:\d+)?")
_XMC_HEADER = re.compile(r"\s*(\d{1,18})\s+\d+\s+\d+\s*")
_RUNNING_INDEX = re.compile(r" 0:(\d+)(?!\S)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s?")
_NO_LABEL = (
    "the line has no label. Give it one.",
    "this reads as plain text, with no labels. If it is not, give --input-format.",
)


def line_documents(
    stream: Stream, kind: str, layout: Layout, check: LabelCheck | None
) -> Iterator[Document | RowError]:
    """With no `check`, the lines need no labels."""
    lines, labelled = stream.lines(), bool(check)
    separator = label_separator(layout.label_separator, None)

    @lru_cache(1 << 16)
    def split(tags: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(x for tag in tags for x in check.split(tag, separator) if x) if check else tags

    parse = {"lines": _plain, "fasttext": _fasttext, "lshtc": _lshtc}.get(kind, _libsvm)
    promised = None
    if kind == "libsvm" and stream.sample and (header := _XMC_HEADER.fullmatch(stream.sample[0])):
        promised = int(header[1])
        next(lines)
    number = 1
    for number, line in lines:
        # A blank line of plain text keeps its place, so that answers line up with the input.
        blank = not line.strip() and (labelled or kind != "lines")
        if blank or (line[:1] == "#" and kind in ("libsvm", "lshtc")):
            continue
        try:
            text, labels = parse(checked(line))
            labels = split(labels) if kind == "fasttext" else labels
            if labelled and not labels:
                raise RowError(_NO_LABEL[kind == "lines"])
        except RowError as error:
            yield RowError(error.cause, stream.name, number, line)
        else:
            yield Document(None, text, labels, file=stream.name, line=number)
    if promised is not None and number - 1 < promised:
        cause = f"its first line promises {promised:,} documents, but {number - 1:,} follow."
        raise InputError(f"{cause} Copy it again, or correct that line.", stream.name)


def _plain(line: str) -> Parsed:
    return line.rstrip("\r\n"), ()


def _fasttext(line: str) -> Parsed:
    return _FASTTEXT_LABEL.sub("", line).strip(), tuple(_FASTTEXT_LABEL.findall(line))


def _libsvm(line: str) -> Parsed:
    """
    >>> _libsvm("3, 07 12:2  45:0.5 # a comment")
    ('libsvm: 12:2 45:0.5', ('3', '07'))
    """
    line = " ".join(line.partition(" #")[0].split())
    start = _LABELS.match(line)
    assert start is not None  # every part of the pattern is optional
    rest = line[start.end() :].lstrip()
    pairs = f" {rest}" if rest else ""
    if not _PAIRS.fullmatch(pairs):
        wrong = next(pair for pair in rest.split() if not re.fullmatch(_PAIR, pair))
        raise RowError(
            f"{shown(wrong)} is not a feature's number and a value from 0 up, such as 12:0.5."
        )
    labels = start[0].partition("qid:")[0].replace(",", " ").split()
    return FEATURES + pairs, tuple(labels)


def _lshtc(line: str) -> Parsed:
    text, labels = _libsvm(line)
    return _RUNNING_INDEX.sub("", text, count=1), labels
