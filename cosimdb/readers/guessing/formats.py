"""Which format a file is in: by its first bytes, then its suffix, then its first lines."""

import re

from cosimdb.errors import InputError
from cosimdb.readers.files.json_values import WRAPPED_ROWS
from cosimdb.readers.files.streams import Stream

RDF = ("turtle", "rdfxml", "jsonld")

_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1": "parquet"}
_UNREAD = {
    b"```": "wrapped in Markdown's ``` lines. Remove them",
    b"%PDF-": "a PDF. Extract its text first",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"BZh91AY": "packed with bzip2. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
}
_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".ttl", ".nt", ".n3"), "turtle"),
    **dict.fromkeys((".rdf", ".xml", ".owl"), "rdfxml"),
    **dict.fromkeys((".svm", ".libsvm", ".svmlight"), "libsvm"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **{f".{name}": name for name in ("csv", "jsonld", "parquet", "xlsx")},
}
_OPENS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*([{"\[]|\]\s*$))')
_OPENS_JSON_LD = re.compile(r'"@(context|graph)"|"@id"\s*:(?s:.*)"http://www.w3.org/')
_OPENS_TURTLE = re.compile(r"^(@prefix|@base|PREFIX) ", re.MULTILINE)
_LIBSVM_ROW = re.compile(
    r"([^\s,]++(, ?[^\s,]++)*+\s++|\s*+)(qid:\d+ )?\d++:[-+.\deE]++(\s*+$|\s++(\d++:|#))"
)
_RUNNING_INDEX = re.compile(r"[^:]* 0:(\d{1,18})(?!\S)")


def detect_format(stream: Stream, given: str | None) -> str:
    """The name of the format. Whether "lines" of text form a table is for the caller to see."""
    found = given or _by_signature(stream) or _by_text(stream)
    if found == "libsvm" and not given and _has_running_index(stream.sample):
        found = "lshtc"
    return found


def _by_signature(stream: Stream) -> str | None:
    for signature, what in _UNREAD.items():
        if stream.head.startswith(signature):
            raise InputError(f"it is {what}.", stream.name)
    return next((name for mark, name in _SIGNATURES.items() if stream.head.startswith(mark)), None)


def _by_text(stream: Stream) -> str:
    by_suffix = _SUFFIXES.get(stream.suffix)
    text = stream.glimpse
    lines = [line for line in re.split(r"[\r\n]+", text, maxsplit=50)[:50] if line.strip()]
    if by_suffix not in RDF and (stream.suffix == ".json" or _OPENS_JSON.match(text)):
        if _OPENS_JSON_LD.search(text[:2000]):
            return "jsonld"
        return "jsonl" if _is_json_lines(lines, by_suffix) else "json"
    if by_suffix:
        return by_suffix
    if text.startswith("<?xml"):
        return "rdfxml"
    if _OPENS_TURTLE.search(text):
        return "turtle"
    if _most(["__label__" in line for line in lines]):
        return "fasttext"
    rows = [line for line in lines if not line.startswith("#")]
    return "libsvm" if _most([bool(_LIBSVM_ROW.match(row)) for row in rows]) else "lines"


def _is_json_lines(lines: list[str], by_suffix: str | None) -> bool:
    if not lines or lines[0].lstrip().startswith("["):
        return not lines
    if len(lines) == 1:
        return by_suffix == "jsonl" or not WRAPPED_ROWS.match(lines[0])
    return lines[0].rstrip().endswith("}") or (by_suffix == "jsonl" and lines[0].strip() != "{")


def _most(verdicts: list[bool]) -> bool:
    return bool(verdicts) and 2 * sum(verdicts) >= len(verdicts)


def _has_running_index(sample: list[str]) -> bool:
    """Whether feature 0 numbers the rows, as in LSHTC-1, where it gives the label away.

    A real feature 0 is missing from some rows, or repeats its counts, or is a fraction.
    """
    found = [_RUNNING_INDEX.match(line) for line in sample if line.strip()]
    numbers = [int(match[1]) for match in found if match]
    if not numbers or not found[0] or len(numbers) < 0.9 * len(found):
        return False
    distinct = set(numbers)
    return distinct == {0} or (len(distinct) >= 0.9 * len(numbers) and max(numbers) > 1)
