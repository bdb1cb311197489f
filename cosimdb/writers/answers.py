"""Write the answers of `classify`.

JSON Lines has each answer whole. CSV and Parquet have the input's columns, with the answer's
beside them. The terminal has a short table, with a row for each candidate.
"""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import orjson

from cosimdb.readers.cells import PATH_SEPARATOR
from cosimdb.readers.columns import Metadata, OriginalColumns, column_key
from cosimdb.records import Answer, Candidate, Document, Explanation
from cosimdb.writers.kinds import OutputKind
from cosimdb.writers.outputs import Output, check_kind, choose_format, open_output
from cosimdb.writers.rows import write_json_lines, write_rows
from cosimdb.writers.terminal import excerpt, shorten

Pair = tuple[Document, Answer]

_ANSWER_COLUMNS = ("labels", "decision", "reason", "model")
_CANDIDATE_COLUMNS = ("category", "category_name", "category_path", "probability")
_TERMINAL_COLUMNS = ("document", "", "category", "path", "probability")
_DEFAULT_INPUT_COLUMNS = ("id", "text")
CLASH_PREFIX = "predicted_"
"""Goes before the name of an answer's column if the input has a column of that name."""
_ARROW_BATCH_ROWS = 2048
"""The rows that are converted to Arrow at once. More take more memory, and fewer calls."""
_DOCUMENT_EXCERPT_LENGTH = 40
_EVIDENCE_EXCERPT_LENGTH = 60

_JSONL_KIND = OutputKind("jsonl", ("id", "labels", "candidates", "decision"), optional=None)
_CSV_KIND = OutputKind(
    "csv", ("labels", "decision", *_CANDIDATE_COLUMNS), optional=None, prefix=CLASH_PREFIX
)
_PARQUET_KIND = _CSV_KIND._replace(format="parquet")


class AnswerColumns(NamedTuple):
    """The columns that stand beside the input's. They never depend on the rows."""

    candidates: int = 1
    explained: bool = False
    with_rule: bool = False  # the store has rules

    def names(self) -> list[str]:
        """Return the columns' names. From the second candidate on, they end in its rank."""
        per_candidate = list(_CANDIDATE_COLUMNS)
        if self.explained:
            per_candidate.append("explanation")
        names = [*_ANSWER_COLUMNS, *per_candidate]
        for rank in range(2, self.candidates + 1):
            names += [f"{name}_{rank}" for name in per_candidate]
        return [*names, "rule"] if self.with_rule else names

    def cells(self, answer: Answer) -> list[Any]:
        """Return an answer's value for each column. A missing candidate's are None."""
        reason = _remarks(answer) or None
        cells: list[Any] = [answer["labels"], answer["decision"], reason, answer.get("model")]
        shown = answer["candidates"][: self.candidates]
        for candidate in shown:
            path = PATH_SEPARATOR.join(candidate["path"])
            cells += (candidate["category"], candidate["name"], path, candidate["probability"])
            if self.explained:
                explanation = candidate.get("explanation")
                cells.append("\n".join(_explanation_lines(explanation)) if explanation else None)
        missing = self.candidates - len(shown)
        if missing:
            cells_per_candidate = len(_CANDIDATE_COLUMNS) + (1 if self.explained else 0)
            cells += [None] * (missing * cells_per_candidate)
        if self.with_rule:
            cells.append(answer.get("rule"))
        return cells

    def table(self, answers: Iterable[Answer], input_names: Iterable[Any] = ()) -> Any:
        """Return the answers as an Arrow table, under names that no input column has."""
        import pyarrow as pa

        types = {"labels": pa.list_(pa.string()), "model": pa.int64(), "probability": pa.float64()}
        names = self.names()
        rows = [self.cells(answer) for answer in answers]
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        arrays = []
        for name, values in zip(names, columns, strict=True):
            stem = name.partition("_")[0]  # probability_2 has the type of probability
            arrays.append(pa.array(values, types.get(stem, pa.string())))
        return pa.table(arrays, names=_avoid_clashes(names, input_names))


def write_answers(
    pairs: Iterable[Pair],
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
        with open_output(output, _JSONL_KIND) as file:
            write_json_lines((answer for _, answer in pairs), file)
    elif format == "csv":
        _write_csv(pairs, output, columns, originals)
    elif format == "parquet":
        _write_parquet(pairs, output, columns, originals)
    else:
        rows = (row for document, answer in pairs for row in _terminal_rows(document, answer))
        write_rows(_TERMINAL_COLUMNS, rows, format, output)


# CSV and Parquet. The last row may bring a new column, so the rows wait on disk until the header
# is known. The output is checked first, so that no document is classified in vain.


def _write_csv(
    pairs: Iterable[Pair],
    output: Output,
    columns: AnswerColumns,
    originals: Sequence[OriginalColumns],
) -> None:
    check_kind(output, _CSV_KIND)
    seen_columns: dict[str, Any] = {}  # only the keys matter, and their order

    def rows_to_spool() -> Iterator[tuple[dict[str, Any], list[Any]]]:
        for document, answer in pairs:
            input_cells = _input_cells(document, answer)
            seen_columns.update(input_cells)
            yield input_cells, columns.cells(answer)

    with TemporaryFile() as spool:
        write_json_lines(rows_to_spool(), spool)
        spool.seek(0)
        input_names = _input_names(originals, seen_columns)
        header = input_names + _avoid_clashes(columns.names(), input_names)
        rows = (
            [*map(input_cells.get, input_names), *answer_cells]
            for input_cells, answer_cells in map(orjson.loads, spool)
        )
        write_rows(header, rows, "csv", output, _CSV_KIND)


def _write_parquet(
    pairs: Iterable[Pair],
    output: Output,
    columns: AnswerColumns,
    originals: Sequence[OriginalColumns],
) -> None:
    import pyarrow as pa

    from cosimdb.writers.parquet import conform, open_spool, write_parquet

    check_kind(output, _PARQUET_KIND)
    with open_spool() as input_spool, open_spool() as answer_spool:
        for original, source_pairs in groupby(pairs, _original_columns):
            while batch := list(islice(source_pairs, _ARROW_BATCH_ROWS)):
                input_spool.add(_input_table(batch, original))
                answer_spool.add(columns.table(answer for _, answer in batch))
        input_schema = _input_schema(originals, input_spool.types)
        answer_schema = columns.table([], input_schema.names).schema
        schema = pa.schema([*input_schema, *answer_schema])
        tables = (
            pa.table(conform(inputs, input_schema).columns + answers.columns, schema=schema)
            for inputs, answers in zip(input_spool, answer_spool, strict=True)
        )
        with open_output(output, _PARQUET_KIND) as file:
            write_parquet(schema, tables, file)


def _original_columns(pair: Pair) -> OriginalColumns | None:
    """Return the columns of the table that the document came from, if any."""
    document, _ = pair
    return document.metadata.original if isinstance(document.metadata, Metadata) else None


def _input_cells(document: Document, answer: Answer) -> dict[str, Any]:
    """Return the input's side of a row, by column. A row with no id is given its answer's."""
    metadata = document.metadata
    if isinstance(metadata, Metadata):
        if metadata.original:
            has_id = metadata.original.has_id
        else:
            has_id = bool(document.id) or "id" in map(column_key, metadata.row)
        return metadata.row if has_id else {"id": answer["id"], **metadata.row}
    cells: dict[str, Any] = {"id": answer["id"], "text": document.text}
    if document.labels:
        cells["labels"] = document.labels
    metadata_cells = {}
    for name, value in metadata.items():
        column = f"metadata_{name}" if name in cells else name
        metadata_cells[column] = value
    return cells | metadata_cells


def _input_table(pairs: Sequence[Pair], original: OriginalColumns | None) -> Any:
    """Return the input's side of some rows of one source, in its own types if it has any."""
    import pyarrow as pa

    from cosimdb.writers.parquet import concatenate, infer_table

    if original is None or original.schema is None:
        return infer_table([_input_cells(document, answer) for document, answer in pairs])
    batches = original.take(len(pairs))
    table = concatenate([pa.table(batch.columns, names=original.names) for batch in batches])
    if original.has_id:
        return table
    return table.add_column(0, "id", pa.array([answer["id"] for _, answer in pairs]))


def _input_schema(originals: Sequence[OriginalColumns], seen_types: dict[str, Any]) -> Any:
    """Return the input's columns and their types. One with no known type holds text."""
    import pyarrow as pa

    from cosimdb.writers.parquet import common_type

    types = {name: seen for name, seen in seen_types.items() if not pa.types.is_null(seen)}
    for original in originals:
        if original.schema is not None:
            for name, declared in zip(original.names, original.schema.types, strict=True):
                types[name] = common_type(types.get(name), declared)
    names = _input_names(originals, seen_types)
    return pa.schema({name: types.get(name, pa.string()) for name in names})


def _input_names(originals: Sequence[OriginalColumns], seen: Iterable[str]) -> list[str]:
    """Return the columns of each table, even one with no rows, and then those of other rows."""
    names: list[str] = []
    for original in originals:
        if original.names and not original.has_id:
            names.append("id")
        names += original.names
    names += seen
    return list(dict.fromkeys(names or _DEFAULT_INPUT_COLUMNS))


def _avoid_clashes(answer_names: Iterable[str], input_names: Iterable[Any]) -> list[str]:
    """Return the answer's names, prefixed until no input column has them in any spelling."""
    taken = {column_key(name) for name in input_names}
    names = []
    for name in answer_names:
        while column_key(name) in taken:
            name = CLASH_PREFIX + name
        names.append(name)
    return names


# Answers in words


def _terminal_rows(document: Document, answer: Answer) -> Iterator[list[Any]]:
    """Yield a row for any verdict, any rule and each candidate. The first names the document."""
    rows: list[list[Any]] = []
    verdict = _verdict(answer)
    if verdict:
        rows.append(["", "", verdict, ""])
    if "rule" in answer:
        rows.append(["", "", f"rule: {answer['rule']}", ""])
    for candidate in answer["candidates"]:
        rows.append(_candidate_row(candidate, candidate["category"] in answer["labels"]))
    if not rows:
        rows.append(["", "", "no label", ""])
    text = excerpt(document.text, _DOCUMENT_EXCERPT_LENGTH)
    heading = f"{document.id}: {text}" if document.id else text
    for row in rows:
        yield [heading, *row]
        heading = ""


def _candidate_row(candidate: Candidate, is_label: bool) -> list[Any]:
    lines = [PATH_SEPARATOR.join(candidate["path"])]
    if "explanation" in candidate:
        lines += [f"  {line}" for line in _explanation_lines(candidate["explanation"])]
    mark = "*" if is_label else ""
    probability = Decimal(f"{candidate['probability']:.3f}")  # a Decimal keeps its trailing zeros
    return [mark, candidate["category"], "\n".join(lines), probability]


def _verdict(answer: Answer) -> str:
    """Return how the answer held back, and the remarks on it. A plain answer has neither."""
    parts = []
    if answer["decision"] == "abstained":
        parts.append("abstained")
    elif answer["decision"] == "backed_off":
        parts.append(f"backed off to {', '.join(answer['labels'])}")
    remarks = _remarks(answer)
    if remarks:
        parts.append(remarks)
    return ": ".join(parts)


def _remarks(answer: Answer) -> str:
    """Return the text of the `reason` column, which may be empty."""
    remarks = []
    if answer.get("known"):
        remarks.append("known text")
    reason = answer.get("reason")
    if reason:
        remarks.append(reason)
    if not answer.get("calibrated", True):
        remarks.append("uncalibrated")
    return "; ".join(remarks)


def _explanation_lines(explanation: Explanation) -> list[str]:
    """Return a line for each kind of evidence that the explanation has."""
    fields = []
    for field in explanation.get("fields", ()):
        value = shorten(str(field["value"]), _EVIDENCE_EXCERPT_LENGTH)
        fields.append(f"{field['field']} = {value} ({field['effect']:+.2f})")
    evidence = {
        "for": [f"{word['word']} ({word['effect']:+.2f})" for word in explanation["words_for"]],
        "against": [
            f"{word['word']} ({word['effect']:+.2f})" for word in explanation["words_against"]
        ],
        "fields": fields,
        "bridges": [
            f"{bridge['word']} ~ {bridge['similar_to']} ({bridge['similarity']:.2f})"
            for bridge in explanation["bridges"]
        ],
        "in the name": explanation["name_matches"],
        "similar documents": [
            f'{neighbour["id"]} "{excerpt(neighbour["text"], _EVIDENCE_EXCERPT_LENGTH)}"'
            for neighbour in explanation["neighbours"]
        ],
    }
    return [f"{title}: {', '.join(items)}" for title, items in evidence.items() if items]
