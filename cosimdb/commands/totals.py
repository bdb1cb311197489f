"""Count the documents in each category, and correct the counts by the store's gold sample."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np

from cosimdb.commands.access import Access
from cosimdb.commands.classify import BATCH_CHARACTERS, FIRST_BATCH, Answerer, read_all
from cosimdb.commands.gold import answer_gold
from cosimdb.commands.weights import WeightColumn
from cosimdb.errors import CosimError, InputError
from cosimdb.evaluate.measures import at_level
from cosimdb.evaluate.totals import GoldRow, Line, Tally, Total, estimate_totals, mismatched_lines
from cosimdb.model.calibration import FEWEST_MEASURED
from cosimdb.model.documents import Role
from cosimdb.model.model import Model
from cosimdb.options import ClassifyOptions
from cosimdb.readers.cells import listed, shown
from cosimdb.readers.detection.checks import NO_CATEGORY
from cosimdb.readers.layout import Layout
from cosimdb.readers.named_cells import cells_by_column
from cosimdb.records import Answer, Document, batches
from cosimdb.store.database import Database
from cosimdb.store.documents import GoldDocument, read_gold
from cosimdb.store.editions import Editions
from cosimdb.store.tables import read_taxonomy
from cosimdb.taxonomy import Taxonomy
from cosimdb.writers.rows import Records

log = logging.getLogger("cosimdb")

COLUMNS = ("category", "name", "count", "estimate", "low", "high")
SIGNIFICANT_DIGITS = 12
"""A weighted figure is rounded to so many, which hides the rounding errors of its sum."""


class UnusableGoldError(Exception):
    """The gold sample cannot correct the counts. The message says why, and what to do."""


class Sample(NamedTuple):
    """The gold sample, with the present taxonomy that its labels come from."""

    gold: list[GoldDocument]
    taxonomy: Taxonomy


class Counts(NamedTuple):
    """What is kept of the rows that are totalled."""

    plain: Tally  # all of them, by their answers
    gold_rows: Tally  # those that are gold documents, by their true labels
    other_rows: Tally  # the others, by their answers
    gold_weights: dict[str | None, float]  # by id


def totals(
    access: Access,
    sources: Sequence[Any],
    layout: Layout,
    options: ClassifyOptions,
    weight_column: str | None,
) -> Records:
    """Return a row for each category, the largest first, and last one for rows with no label."""
    if not sources:
        raise CosimError("there is nothing to total. Give a file of documents.")
    answerer = Answerer.start(access, options, warn=True)
    model = answerer.classifier.model
    weights = WeightColumn(weight_column)
    try:
        sample = _read_sample(access, model, options.level)
    except UnusableGoldError as error:
        _warn_of_plain_counts(error)
        sample = Sample([], model.collection.categories.taxonomy())
    # A bad weight in the sample is reported before the long work.
    gold_weights = {document.id: _gold_weight(document, weights) for document, _ in sample.gold}

    columns: set[str] = set()
    documents = _noting_columns(read_all(sources, layout, labelled=False), model, columns)
    counts = _count(answerer.answer_stream(documents), sample, weights)
    categories = _answerable(model, options.level)
    estimates: dict[Line, Total] = {}
    if sample.gold:
        try:
            gold = _gold_rows(answerer, sample, gold_weights, counts, weights)
        except UnusableGoldError as error:
            _warn_of_plain_counts(error)
        else:
            estimates = estimate_totals(categories, counts.other_rows, counts.gold_rows, gold)
            _describe(gold, counts, sample.taxonomy)
            if counts.other_rows.whole.rows:
                _compare_columns(columns, sample, model)
    return _records(categories, counts.plain, estimates, sample.taxonomy, weight_column is not None)


# The gold sample


def _read_sample(access: Access, model: Model, level: int | None) -> Sample:
    """Return the gold sample, with its labels at the level. Raise if it cannot test this model."""
    if access.with_current(lambda generation: generation.manifest.model_only):
        raise UnusableGoldError(
            "a model-only store has no gold sample. Use the store that it came from."
        )
    with access.reading(journal=False) as (generation, database):
        gold = read_gold(database)
        _require_enough(len(gold), "documents")
        (id_hashes,) = database.columns("learn/read_gold_draws")
        if generation.manifest.number == model.number:
            taxonomy = model.collection.categories.taxonomy()
        else:
            taxonomy = read_taxonomy(database)
            _require_same_categories(database, taxonomy, model)
            _require_unlearnt(database, model)
    if len(id_hashes) > len(gold):
        log.warning(
            "Gold documents that wait to be filed again, and are left out: %s. The intervals may "
            "not hold for their categories. `cosimdb audit --kind unfiled` lists them.",
            f"{len(id_hashes) - len(gold):,}",
        )
    lifted = []
    for document, id_hash in gold:
        labels = at_level(list(map(str, document.labels)), taxonomy, level)
        lifted.append(GoldDocument(document._replace(labels=labels), id_hash))
    return Sample(lifted, taxonomy)


def _require_same_categories(database: Database, taxonomy: Taxonomy, model: Model) -> None:
    """Raise if any of the model's categories now has another meaning or place."""
    editions = Editions(database)
    revisions = editions.revisions_since(editions.of_generation(model.number))
    earlier = model.collection.categories.taxonomy()
    ids = [category.id for category in earlier]
    if revisions or any(id not in taxonomy or taxonomy.path(id) != earlier.path(id) for id in ids):
        raise UnusableGoldError(
            "the taxonomy has been revised since the model was trained. Run `cosimdb retrain`."
        )


def _require_unlearnt(database: Database, model: Model) -> None:
    """Raise if the model has learnt the labels of a gold document."""
    documents = model.collection.documents
    is_learnt = documents.is_labelled | (documents.roles == Role.REJECTED.value)
    (keys,) = database.columns("learn/read_departed_gold")
    if np.isin(keys, documents.keys[is_learnt]).any():
        raise UnusableGoldError(
            "the model has learnt documents that are now gold, so they would hide its errors. "
            "Run `cosimdb retrain`."
        )


def _require_enough(size: int, what: str) -> None:
    """Raise if so many gold documents are too few. Their intervals would say next to nothing."""
    if size < FEWEST_MEASURED:
        raise UnusableGoldError(
            f"a correction takes at least {FEWEST_MEASURED} gold {what}, and the store has "
            f"{size or 'none'}. Give a checked random sample of this input to `ingest --gold`."
        )


def _gold_weight(document: Document, weights: WeightColumn) -> float | None:
    try:
        return weights.optional(document)
    except InputError as error:
        raise InputError(
            f"{error.cause} Then give the row to `ingest --gold` again.",
            f"the gold document {shown(document.id)}",
        ) from None


def _gold_rows(
    answerer: Answerer,
    sample: Sample,
    gold_weights: Mapping[str | None, float | None],
    counts: Counts,
    weights: WeightColumn,
) -> list[GoldRow]:
    """Answer the gold documents that have a weight. Raise if they are too few.

    One that was stored without a weight takes that of its row, if it is among those totalled.
    """
    found = dict(counts.gold_weights)
    found.update((id, weight) for id, weight in gold_weights.items() if weight is not None)
    weighted = [gold for gold in sample.gold if found.get(gold.document.id)]
    _require_enough(len(weighted), f"documents with a weight above 0 in {shown(weights.name)}")
    if len(found) < len(sample.gold):
        log.warning(
            "Gold documents that have no weight in %s, and are left out: %s.",
            shown(weights.name),
            f"{len(sample.gold) - len(found):,}",
        )
    pairs = answer_gold(replace(answerer, warn=False), weighted)
    return [
        GoldRow(answer["labels"], list(map(str, document.labels)), found[document.id])
        for document, answer in pairs
    ]


# The rows that are totalled


def _count(
    pairs: Iterable[tuple[Document, Answer]], sample: Sample, weights: WeightColumn
) -> Counts:
    """Tally the answers. A row is a gold document if it is the first with its id and its text."""
    counts = Counts(Tally(), Tally(), Tally(), {})
    unmatched = {document.id: document for document, _ in sample.gold}
    for document, answer in pairs:
        weight = weights.required(document)
        counts.plain.add(answer["labels"], weight)
        gold = unmatched.get(document.id)
        if gold and gold.text == document.text:
            del unmatched[document.id]
            counts.gold_rows.add(list(map(str, gold.labels)), weight)
            counts.gold_weights[document.id] = weight
        else:
            counts.other_rows.add(answer["labels"], weight)
    return counts


def _noting_columns(
    documents: Iterable[Document], model: Model, columns: set[str]
) -> Iterator[Document]:
    """Yield the documents, and add to `columns` those that their answers may depend on."""
    for batch in batches(documents, FIRST_BATCH, FIRST_BATCH, BATCH_CHARACTERS):
        columns |= _columns_read(batch, model)
        yield from batch


def _columns_read(documents: Sequence[Document], model: Model) -> set[str]:
    """Return the names of the documents' fields, and of their columns that rules read."""
    fields = {name for document in documents for name in document.fields}
    rule_columns = model.rules.conditions.columns
    return fields.union(cells_by_column(documents, rule_columns)) if rule_columns else fields


def _answerable(model: Model, level: int | None) -> list[str]:
    """Return the ids of the categories that the model can give at a level."""
    categories = model.collection.categories
    numbers = np.flatnonzero(categories.answerable)
    if level:
        numbers = np.unique(categories.at_level(level)[numbers])
    return [categories.ids[number] for number in numbers.tolist()]


# The result


def _warn_of_plain_counts(reason: UnusableGoldError) -> None:
    log.warning("These are the plain counts, with no estimates, because %s", reason)


def _describe(gold: Sequence[GoldRow], counts: Counts, taxonomy: Taxonomy) -> None:
    """Log what the estimates rest on, and warn if the sample is plainly of other input."""
    log.warning(
        "Gold documents used: %s, of which %s are rows of this input. The estimates hold only if "
        "the gold sample was drawn at random from this kind of input.",
        f"{len(gold):,}",
        f"{counts.gold_rows.whole.rows:,}",
    )
    gold_answers = Tally()
    for row in gold:
        gold_answers.add(row.answered, row.weight)
    mismatched = mismatched_lines(counts.other_rows, gold_answers)
    if mismatched:
        log.warning(
            "The gold sample does not look like this input, so do not trust the estimates. The "
            "two differ beyond chance in their shares of the answers %s.",
            listed((_name(line, taxonomy) for line in mismatched), 3),
        )


def _compare_columns(columns: set[str], sample: Sample, model: Model) -> None:
    """Warn if the gold sample is answered from other columns than the input is."""
    gold_columns = _columns_read([document for document, _ in sample.gold], model)
    if columns != gold_columns:
        log.warning(
            "Of this input and the gold sample, only one has %s, which answers depend on. So the "
            "sample's mistakes may not be the input's. Give both the same columns.",
            listed(sorted(columns ^ gold_columns), 5),
        )


def _name(line: Line, taxonomy: Taxonomy) -> str:
    if line is None:
        return NO_CATEGORY
    return taxonomy.name(line) if line in taxonomy else line


def _records(
    categories: Iterable[str],
    plain: Tally,
    estimates: Mapping[Line, Total],
    taxonomy: Taxonomy,
    is_weighted: bool,
) -> Records:
    rows: list[dict[str, Any]] = []
    for line in {*categories, *plain.by_line, *estimates, None}:
        count = _rounded(plain[line].weight) if is_weighted else plain[line].rows
        figures: Sequence[float | None] = (None, None, None)
        if estimates:
            total = estimates[line]
            figures = list(map(_rounded, total)) if is_weighted else _in_documents(total)
        rows.append(dict(zip(COLUMNS, (line, _name(line, taxonomy), count, *figures), strict=True)))
    size = "estimate" if estimates else "count"
    rows.sort(key=lambda row: (row["category"] is None, -row[size], row["category"]))
    number = float if is_weighted else int
    types = (str, str, number, float, number, number)
    return Records.of(rows, dict(zip(COLUMNS, types, strict=True)))


def _in_documents(total: Total) -> tuple[float, int, int]:
    """Return an unweighted total, with its interval widened to whole documents."""
    return round(total.estimate, 1), floor(total.low), ceil(total.high)


def _rounded(figure: float) -> float:
    return float(f"{figure:.{SIGNIFICANT_DIGITS}g}")
