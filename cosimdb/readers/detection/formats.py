"""Detect a file's format: by its first bytes, then its suffix, then its first lines."""

import re

from cosimdb.errors import InputError
from cosimdb.readers.files.json_values import WRAPPER_START
from cosimdb.readers.files.streams import Stream

RDF_FORMATS = ("turtle", "rdfxml", "jsonld")

_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1": "parquet"}
_REFUSED_SIGNATURES = {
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
    ".csv": "csv",
    ".jsonld": "jsonld",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}
_SAMPLE_LINES = 50
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([{"\[]|\]\s*$))')
_JSON_LD_KEYS = re.compile(r'"@(context|graph)"|"@id"\s*:(?s:.*)"http://www.w3.org/')
_TURTLE_DIRECTIVE = re.compile(r"^(@prefix|@base|PREFIX) ", re.MULTILINE)
_LIBSVM_ROW = re.compile(
    r"([^\s,]++(, ?[^\s,]++)*+\s++|\s*+)"  # the labels, if any
    r"(qid:\d+ )?"
    r"\d++:[-+.\deE]++(\s*+$|\s++(\d++:|#))"  # a feature, then the end, another, or a comment
)
_FEATURE_ZERO = re.compile(r"[^:]* 0:(\d{1,18})(?!\S)")


def detect_format(stream: Stream, given: str | None) -> str:
    """Return the format's name. Whether "lines" of text form a table is for the caller to see."""
    if given:
        return given
    found = _format_by_signature(stream) or _format_by_text(stream)
    if found == "libsvm" and _has_running_index(stream.sample):
        return "lshtc"
    return found


def _format_by_signature(stream: Stream) -> str | None:
    for signature, description in _REFUSED_SIGNATURES.items():
        if stream.head.startswith(signature):
            raise InputError(f"it is {description}.", stream.name)
    for signature, format in _SIGNATURES.items():
        if stream.head.startswith(signature):
            return format
    return None


def _format_by_text(stream: Stream) -> str:
    by_suffix = _SUFFIXES.get(stream.suffix)
    text = stream.head_text
    first_lines = re.split(r"[\r\n]+", text, maxsplit=_SAMPLE_LINES)[:_SAMPLE_LINES]
    lines = [line for line in first_lines if line.strip()]
    if by_suffix not in RDF_FORMATS and (stream.suffix == ".json" or _JSON_START.match(text)):
        if _JSON_LD_KEYS.search(text[:2000]):
            return "jsonld"
        return "jsonl" if _is_json_lines(lines, by_suffix == "jsonl") else "json"
    if by_suffix:
        return by_suffix
    if text.startswith("<?xml"):
        return "rdfxml"
    if _TURTLE_DIRECTIVE.search(text):
        return "turtle"
    if _at_least_half(["__label__" in line for line in lines]):
        return "fasttext"
    uncommented = [line for line in lines if not line.startswith("#")]
    if _at_least_half([bool(_LIBSVM_ROW.match(line)) for line in uncommented]):
        return "libsvm"
    return "lines"


def _is_json_lines(lines: list[str], has_jsonl_suffix: bool) -> bool:
    if not lines:
        return True
    first = lines[0].strip()
    if first.startswith("["):
        return False
    if len(lines) == 1:
        return has_jsonl_suffix or not WRAPPER_START.match(first)
    return first.endswith("}") or (has_jsonl_suffix and first != "{")


def _at_least_half(verdicts: list[bool]) -> bool:
    return bool(verdicts) and 2 * sum(verdicts) >= len(verdicts)


def _has_running_index(sample: list[str]) -> bool:
    """Return whether feature 0 numbers the rows, as in LSHTC-1, where it gives the label away.

    A real feature 0 is missing from some rows, or repeats its counts, or is a fraction.
    """
    matches = [_FEATURE_ZERO.match(line) for line in sample if line.strip()]
    numbers = [int(match[1]) for match in matches if match]
    if not numbers or not matches[0] or len(numbers) < 0.9 * len(matches):
        return False
    distinct = set(numbers)
    return distinct == {0} or (len(distinct) >= 0.9 * len(numbers) and max(numbers) > 1)
