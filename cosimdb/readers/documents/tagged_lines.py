"""Formats with one document a line and no columns: libsvm, XMC, LSHTC, fastText, plain text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cosimdb.errors import InputError
from cosimdb.readers.bad_rows import RowError
from cosimdb.readers.cells import checked_text, label_separator, shown
from cosimdb.readers.detection.checks import LabelCheck
from cosimdb.readers.files.streams import Stream
from cosimdb.readers.layout import Layout
from cosimdb.readers.row_ids import bad_row
from cosimdb.records import LIBSVM_PREFIX, Document

TextAndLabels = tuple[str, tuple[str, ...]]

# Digits are bounded so that a feature fits an integer and its value a float.
_PAIR = (
    r"[0-9]{1,18}+:"
    r"\+?+(?:[0-9]{1,20}+\.?+[0-9]*+|\.[0-9]++)"
    r"(?:[eE](?:-[0-9]++|\+?[01]?[0-9]))?"
)
_PAIRS = re.compile(rf"(?: {_PAIR})*+")
_LIBSVM_LABELS = re.compile(r"(?:[^\s,:]++(?:,\s*+[^\s,:]++)*+(?!:))?(?:\s*+qid:\d+)?")
_XMC_HEADER = re.compile(r"\s*(\d{1,18})\s+\d+\s+\d+\s*")  # counts documents, features and labels
_RUNNING_INDEX = re.compile(r" 0:(\d+)(?!\S)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s?")
_NO_LABEL = "the line has no label. Give it one."
_PLAIN_TEXT = "this reads as plain text, with no labels. If it is not, give --input-format."


def line_documents(
    stream: Stream, kind: str, layout: Layout, label_check: LabelCheck | None
) -> Iterator[Document | RowError]:
    """Yield each line's document, or its error. With no `label_check`, lines need no labels."""
    parsers = {"lines": _parse_plain, "fasttext": _parse_fasttext, "lshtc": _parse_lshtc}
    parse = parsers.get(kind, _parse_libsvm)
    separator = label_separator(layout.label_separator, None)
    has_comments = kind in ("libsvm", "lshtc")
    # A blank line of plain text keeps its place, so that answers line up with the input.
    keeps_blank_lines = kind == "lines" and not label_check

    @lru_cache(1 << 16)
    def checked_labels(tags: tuple[str, ...]) -> tuple[str, ...]:
        if not label_check:
            return tags
        return tuple(label for tag in tags for label in label_check.split(tag, separator) if label)

    lines = stream.lines()
    promised = _promised_count(stream) if kind == "libsvm" else None
    if promised is not None:
        next(lines)
    number = 1
    for number, line in lines:
        if not line.strip() and not keeps_blank_lines:
            continue
        if has_comments and line[:1] == "#":
            continue
        labelled_text = None  # a line with no label may have a damaged one in its text
        try:
            text, labels = parse(checked_text(line))
            if labels and kind == "fasttext":
                labelled_text = text
                labels = checked_labels(labels)
            if label_check and not labels:
                raise RowError(_PLAIN_TEXT if kind == "lines" else _NO_LABEL)
        except RowError as error:
            yield bad_row(error, stream.name, number, line, text=labelled_text)
        else:
            yield Document(None, text, labels, file=stream.name, line=number)
    count = number - 1
    if promised is not None and count < promised:
        cause = (
            f"its first line promises {promised:,} documents, but {count:,} follow. "
            "Copy it again, or correct that line."
        )
        raise InputError(cause, stream.name)


def _promised_count(stream: Stream) -> int | None:
    """Return the number of documents in XMC's first line, or None if there is no such line."""
    header = _XMC_HEADER.fullmatch(stream.sample[0]) if stream.sample else None
    return int(header[1]) if header else None


def _parse_plain(line: str) -> TextAndLabels:
    return line.rstrip("\r\n"), ()


def _parse_fasttext(line: str) -> TextAndLabels:
    text = _FASTTEXT_LABEL.sub("", line).strip()
    return text, tuple(_FASTTEXT_LABEL.findall(line))


def _parse_libsvm(line: str) -> TextAndLabels:
    """Return the line's features as a text, and its labels.

    >>> _parse_libsvm("3, 07 12:2  45:0.5 # a comment")
    ('libsvm: 12:2 45:0.5', ('3', '07'))
    """
    uncommented, _, _ = line.partition(" #")
    line = " ".join(uncommented.split())
    start = _LIBSVM_LABELS.match(line)
    assert start is not None  # every part of the pattern is optional
    rest = line[start.end() :].lstrip()
    pairs = f" {rest}" if rest else ""
    if not _PAIRS.fullmatch(pairs):
        wrong = next(pair for pair in rest.split() if not re.fullmatch(_PAIR, pair))
        raise RowError(
            f"{shown(wrong)} is not a feature's number and a value from 0 up, such as 12:0.5."
        )
    labels, _, _ = start[0].partition("qid:")
    return LIBSVM_PREFIX + pairs, tuple(labels.replace(",", " ").split())


def _parse_lshtc(line: str) -> TextAndLabels:
    """Parse a line as libsvm, and drop feature 0, which gives the label away."""
    text, labels = _parse_libsvm(line)
    return _RUNNING_INDEX.sub("", text, count=1), labels
