"""Answers: whole for programs, beside the input for spreadsheets, and in brief for people."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from cosimdb.readers.cells import PATH_SEPARATOR
from cosimdb.readers.fields import Metadata, key
from cosimdb.records import Answer, Candidate, Document, Explanation
from cosimdb.writers.outputs import Output, choose_format, open_output
from cosimdb.writers.rows import write_json_lines, write_rows
from cosimdb.writers.terminal import shortened

Pairs = Iterable[tuple[Document, Answer]]

_ANSWER_COLUMNS = ("labels", "decision", "reason", "model")
_CANDIDATE_COLUMNS = ("category", "category_name", "category_path", "probability")


def write_answers(pairs: Pairs, format: str | None = None, output: Output = None) -> None:
    """One answer for each document, in order. See `write_rows` for the format and the output."""
    format = choose_format(format, output)
    if format == "jsonl":
        with open_output(output) as file:
            write_json_lines((answer for _, answer in pairs), file)
    elif format == "table":
        rows = (row for document, answer in pairs for row in _brief(document, answer))
        write_rows(("document", "", "category", "path", "probability"), rows, format, output)
    else:
        _write_beside_input(pairs, format, output)


def _write_beside_input(pairs: Pairs, format: str, output: Output) -> None:
    import tempfile

    import orjson

    given: dict[str, Any] = {}
    found: dict[str, Any] = dict.fromkeys(_ANSWER_COLUMNS + _CANDIDATE_COLUMNS)

    def noting_columns() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        for document, answer in pairs:
            row = _input_cells(document, answer), _answer_cells(answer)
            given.update(row[0])
            found.update(row[1])
            yield row

    # The last row may bring a new column, so the rows wait on disk until the header is known.
    with tempfile.TemporaryFile() as spool:
        write_json_lines(noting_columns(), spool)
        spool.seek(0)
        given = given or {"id": None, "text": None}
        rows = ([*map(a.get, given), *map(b.get, found)] for a, b in map(orjson.loads, spool))
        write_rows([*given, *_beside(given, found)], rows, format, output)


def answer_columns(answers: Iterable[Answer], given: Iterable[Any]) -> dict[str, list[Any]]:
    """The columns that CSV output adds to the given ones, whole."""
    rows = list(map(_answer_cells, answers))
    found = dict.fromkeys(chain(_ANSWER_COLUMNS, _CANDIDATE_COLUMNS, *rows))
    columns = ([row.get(name) for row in rows] for name in found)
    return dict(zip(_beside(given, found), columns, strict=True))


def _beside(given: Iterable[Any], found: Iterable[str]) -> list[str]:
    """Names for the answer's columns that no given column has."""
    taken, names = set(map(key, given)), []
    for name in found:
        while key(name) in taken:
            name = f"predicted_{name}"
        names.append(name)
    return names


def _input_cells(document: Document, answer: Answer) -> dict[str, Any]:
    if isinstance(document.metadata, Metadata):
        row = document.metadata.row
        return row if document.id or "id" in map(key, row) else {"id": answer["id"], **row}
    cells: dict[str, Any] = {"id": answer["id"], "text": document.text}
    if document.labels:
        cells["labels"] = document.labels
    return cells | {f"metadata_{k}" if k in cells else k: v for k, v in document.metadata.items()}


def _answer_cells(answer: Answer) -> dict[str, Any]:
    cells: dict[str, Any] = {name: answer.get(name) for name in _ANSWER_COLUMNS}
    cells["reason"] = "; ".join(_remarks(answer)) or None
    for rank, candidate in enumerate(answer["candidates"], 1):
        suffix = f"_{rank}" if rank > 1 else ""
        path = PATH_SEPARATOR.join(candidate["path"])
        values = (candidate["category"], candidate["name"], path, candidate["probability"])
        cells.update(zip((name + suffix for name in _CANDIDATE_COLUMNS), values, strict=True))
        if "explanation" in candidate:
            cells["explanation" + suffix] = "\n".join(_reasons(candidate["explanation"]))
    return cells


def _brief(document: Document, answer: Answer) -> Iterator[list[Any]]:
    """One row a candidate, with a mark on those that were decided on."""
    rows = [_candidate_row(c, c["category"] in answer["labels"]) for c in answer["candidates"]]
    if verdict := _verdict(answer):
        rows.insert(0, ["", "", verdict, ""])
    text = shortened(" ".join(document.text[:400].split()), 40)
    heading = f"{document.id}: {text}" if document.id else text
    for row in rows or [["", "", "no label", ""]]:
        yield [heading, *row]
        heading = ""


def _candidate_row(candidate: Candidate, chosen: bool) -> list[Any]:
    lines = [PATH_SEPARATOR.join(candidate["path"])]
    if "explanation" in candidate:
        lines += [f"  {reason}" for reason in _reasons(candidate["explanation"])]
    probability = Decimal(f"{candidate['probability']:.3f}")
    return ["*" if chosen else "", candidate["category"], "\n".join(lines), probability]


def _verdict(answer: Answer) -> str:
    decisions = {"abstained": "abstained", "backed_off": f"backed off to {_labels(answer)}"}
    parts = (decisions.get(answer["decision"]), "; ".join(_remarks(answer)))
    return ": ".join(filter(None, parts))


def _remarks(answer: Answer) -> list[str]:
    known = "known text" if answer.get("known") else None
    uncalibrated = None if answer.get("calibrated", True) else "uncalibrated"
    return list(filter(None, (known, answer.get("reason"), uncalibrated)))


def _labels(answer: Answer) -> str:
    return ", ".join(answer["labels"])


def _reasons(explanation: Explanation) -> list[str]:
    parts = {
        "for": [f"{w['word']} ({w['effect']:+.2f})" for w in explanation["words_for"]],
        "against": [f"{w['word']} ({w['effect']:+.2f})" for w in explanation["words_against"]],
        "fields": [
            f"{it['field']} = {shortened(str(it['value']), 60)} ({it['effect']:+.2f})"
            for it in explanation.get("fields", ())
        ],
        "bridges": [
            f"{bridge['word']} ~ {bridge['similar_to']} ({bridge['similarity']:.2f})"
            for bridge in explanation["bridges"]
        ],
        "in the name": explanation["name_matches"],
        "similar documents": [
            f'{near["id"]} "{shortened(" ".join(near["text"][:400].split()), 60)}"'
            for near in explanation["neighbours"]
        ],
    }
    return [f"{title}: {', '.join(items)}" for title, items in parts.items() if items]
