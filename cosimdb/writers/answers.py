"""Answers: whole for programs, beside the input for spreadsheets, and in brief for people."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby, islice
from typing import Any, NamedTuple

from cosimdb.readers.cells import PATH_SEPARATOR
from cosimdb.readers.fields import Metadata, OriginalColumns, key
from cosimdb.records import Answer, Candidate, Document, Explanation
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import Output, check_kind, choose_format, open_output
from cosimdb.writers.rows import write_json_lines, write_rows
from cosimdb.writers.terminal import shortened

Pair = tuple[Document, Answer]
Pairs = Iterable[Pair]

_ANSWER_COLUMNS = ("labels", "decision", "reason", "model")
_CANDIDATE_COLUMNS = ("category", "category_name", "category_path", "probability")
_BRIEF_COLUMNS = ("document", "", "category", "path", "probability")
_BARE_INPUT = ("id", "text")
_PREFIX = "predicted_"
_PART = 2048


class AnswerColumns(NamedTuple):
    """The columns that stand beside the input's. They depend on the request, never on the rows."""

    candidates: int = 1
    explained: bool = False

    def names(self) -> list[str]:
        each = (*_CANDIDATE_COLUMNS, "explanation") if self.explained else _CANDIDATE_COLUMNS
        names = [*_ANSWER_COLUMNS, *each]
        for rank in range(2, self.candidates + 1):
            names += [f"{name}_{rank}" for name in each]
        return names

    def cells(self, answer: Answer) -> list[Any]:
        reason = "; ".join(_remarks(answer)) or None
        cells: list[Any] = [answer["labels"], answer["decision"], reason, answer.get("model")]
        shown = answer["candidates"][: self.candidates]
        for candidate in shown:
            path = PATH_SEPARATOR.join(candidate["path"])
            cells += (candidate["category"], candidate["name"], path, candidate["probability"])
            if self.explained:
                explanation = candidate.get("explanation")
                cells.append("\n".join(_reasons(explanation)) if explanation else None)
        width = len(_CANDIDATE_COLUMNS) + self.explained
        return cells + [None] * (width * (self.candidates - len(shown)))

    def table(self, answers: Iterable[Answer], given: Iterable[Any] = ()) -> Any:
        """Return the answers as an Arrow table, under names that no given column has."""
        import pyarrow as pa

        types = {"labels": pa.list_(pa.string()), "model": pa.int64(), "probability": pa.float64()}
        names = self.names()
        columns = list(zip(*map(self.cells, answers), strict=True)) or [()] * len(names)
        arrays = [
            pa.array(values, types.get(name.partition("_")[0], pa.string()))
            for name, values in zip(names, columns, strict=True)
        ]
        return pa.table(arrays, names=_beside(given, names))


def write_answers(
    pairs: Pairs,
    format: str | None = None,
    output: Output = None,
    columns: AnswerColumns | None = None,
    originals: Sequence[OriginalColumns] = (),
) -> None:
    """Write one answer for each document, in order. See `write_rows` for the format and the output.

    `originals` has an entry for each source, which is filled in by the time that the pairs end.
    """
    format = choose_format(format, output)
    columns = columns or AnswerColumns()
    if format == "jsonl":
        kind = OutputKind(format, ("id", "labels", "candidates", "decision"), optional=None)
        with open_output(output, kind) as file:
            write_json_lines((answer for _, answer in pairs), file)
    elif format == "table":
        rows = (row for document, answer in pairs for row in _brief(document, answer))
        write_rows(_BRIEF_COLUMNS, rows, format, output)
    else:
        kind = OutputKind(format, ("labels", "decision", *_CANDIDATE_COLUMNS), None, _PREFIX)
        check_kind(output, kind)  # before any document is classified
        write = _write_csv if format == "csv" else _write_parquet
        write(pairs, output, kind, columns, originals)


def _write_csv(
    pairs: Pairs,
    output: Output,
    kind: OutputKind,
    columns: AnswerColumns,
    originals: Sequence[OriginalColumns],
) -> None:
    import tempfile

    import orjson

    seen: dict[str, Any] = {}

    def noting_columns() -> Iterator[tuple[dict[str, Any], list[Any]]]:
        for document, answer in pairs:
            cells = _input_cells(document, answer)
            seen.update(cells)
            yield cells, columns.cells(answer)

    # The last row may bring a new column, so the rows wait on disk until the header is known.
    with tempfile.TemporaryFile() as spool:
        write_json_lines(noting_columns(), spool)
        spool.seek(0)
        given = _input_names(originals, seen)
        rows = ([*map(cells.get, given), *added] for cells, added in map(orjson.loads, spool))
        write_rows([*given, *_beside(given, columns.names())], rows, "csv", output, kind)


def _write_parquet(
    pairs: Pairs,
    output: Output,
    kind: OutputKind,
    columns: AnswerColumns,
    originals: Sequence[OriginalColumns],
) -> None:
    import pyarrow as pa

    from cosimdb.writers.parquet import conformed, open_spool, write_parquet

    with open_spool() as inputs, open_spool() as answers:
        for original, run in groupby(pairs, lambda pair: _original_of(pair[0])):
            while part := list(islice(run, _PART)):
                inputs.add(_input_table(part, original))
                answers.add(columns.table(answer for _, answer in part))
        given = _input_schema(originals, inputs.types)
        schema = pa.schema([*given, *columns.table([], given.names).schema])
        tables = (
            pa.table([*conformed(cells, given).columns, *added.columns], schema=schema)
            for cells, added in zip(inputs, answers, strict=True)
        )
        with open_output(output, kind) as file:
            write_parquet(schema, tables, file)


def _input_table(pairs: Sequence[Pair], original: OriginalColumns | None) -> Any:
    """Return the input's side of some rows of one source, in its own types if it has any."""
    import pyarrow as pa

    from cosimdb.writers.parquet import concatenated, inferred_table

    if original is None or original.schema is None:
        rows = [_input_cells(document, answer) for document, answer in pairs]
        names = dict.fromkeys(name for row in rows for name in row)
        return inferred_table({name: [row.get(name) for row in rows] for name in names})
    parts = [pa.table(batch.columns, names=original.names) for batch in original.take(len(pairs))]
    table = concatenated(parts)
    if original.has_id:
        return table
    return table.add_column(0, "id", pa.array([answer["id"] for _, answer in pairs]))


def _input_schema(originals: Sequence[OriginalColumns], seen: dict[str, Any]) -> Any:
    """Return the input's columns and their types. One that nothing gives a type holds text."""
    import pyarrow as pa

    from cosimdb.writers.parquet import common_type

    types = {name: found for name, found in seen.items() if not pa.types.is_null(found)}
    for original in originals:
        if original.schema is not None:
            for name, declared in zip(original.names, original.schema.types, strict=True):
                types[name] = common_type(types.get(name), declared)
    return pa.schema({name: types.get(name, pa.string()) for name in _input_names(originals, seen)})


def _input_names(originals: Sequence[OriginalColumns], seen: Iterable[str]) -> list[str]:
    """Return the columns of each table, even one with no rows, and then those of other rows."""
    names: list[str] = []
    for original in originals:
        if original.names and not original.has_id:
            names.append("id")
        names += original.names
    return list(dict.fromkeys([*names, *seen]) or _BARE_INPUT)


def _original_of(document: Document) -> OriginalColumns | None:
    return document.metadata.original if isinstance(document.metadata, Metadata) else None


def _beside(given: Iterable[Any], found: Iterable[str]) -> list[str]:
    """Names for the answer's columns that no given column has."""
    taken, names = set(map(key, given)), []
    for name in found:
        while key(name) in taken:
            name = _PREFIX + name
        names.append(name)
    return names


def _input_cells(document: Document, answer: Answer) -> dict[str, Any]:
    if isinstance(document.metadata, Metadata):
        row = document.metadata.row
        original = document.metadata.original
        has_id = original.has_id if original else document.id or "id" in map(key, row)
        return row if has_id else {"id": answer["id"], **row}
    cells: dict[str, Any] = {"id": answer["id"], "text": document.text}
    if document.labels:
        cells["labels"] = document.labels
    return cells | {f"metadata_{k}" if k in cells else k: v for k, v in document.metadata.items()}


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
