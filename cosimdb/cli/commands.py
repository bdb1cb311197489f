"""The commands, in the order of `--help`. Each calls the store's method of the same name.

Their docstrings are shown to users. Imports stand inside functions so that `--help` starts quickly.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import cosimdb
from cosimdb.cli.application import app, store_command
from cosimdb.cli.terminal import (
    print_figures,
    print_json,
    print_rows,
    progress_bars,
    say,
    stop_progress_bars,
)
from cosimdb.errors import CosimError
from cosimdb.options import CLASSIFY_OPTIONS
from cosimdb.readers.layout import CROSSWALK, DOCUMENTS, TAXONOMY

if TYPE_CHECKING:
    from cosimdb.api.store import Store

EXIT_UNREPORTED = 3  # the store has changed, but the report could not be written
AUDIT_TITLES = {
    "labels": "Doubtful labels",
    "confusions": "Categories that are confused",
    "thin": "Categories that need more examples",
    "unfiled": "Documents that wait for a new category",
    "next": "Unlabelled documents that are most worth labelling",
    "random": "Documents that were drawn at random, to be checked",
}
AUDIT_OVERVIEW_ROWS = 10

Files = Annotated[
    list[str] | None, Argument(metavar="[FILE]...", help="Files, folders, or - for stdin.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen; change nothing.")]
Format = Annotated[
    str | None,
    Option(
        "--format", help="table, jsonl, csv or parquet. Default: a table on a terminal, else jsonl."
    ),
]
Output = Annotated[Path | None, Option("-o", "--output", help="Write to this file.")]
Hierarchy = Annotated[Path | None, Option(help="A file of categories and their parents.")]
Names = Annotated[Path | None, Option(help="A file of category names.")]
Precision = Annotated[float | None, Option(help=CLASSIFY_OPTIONS["precision"].metadata["help"])]
Level = Annotated[int | None, Option(help=CLASSIFY_OPTIONS["level"].metadata["help"])]


# The commands that look inside a store.


@store_command("threads", "memory")
def sql(
    store: "Store",
    query: Annotated[str, Argument(help="A query in DuckDB's SQL.")],
    format: Format = None,
    output: Output = None,
) -> None:
    """Run a read-only query."""
    store.sql(query, output=output or "-", format=format)


@store_command()
def status(store: "Store", as_json: Json = False) -> None:
    """Show what the store holds, what is pending, and the latest runs."""
    report = store.status()
    if as_json:
        print_json(report)
        return
    print_figures(_status_figures(report))
    runs = [f"{run['finished']}  {run['command']:8}  {run['summary']}" for run in report["runs"]]
    say("\n" + "\n".join(runs), sys.stdout)


def _status_figures(report: Mapping[str, Any]) -> dict[str, Any]:
    """Return the status as flat figures, without the settings and the runs."""
    not_plain = ("runs", "settings", "reading", "disk_bytes", "pending")
    figures = {name: value for name, value in report.items() if name not in not_plain}
    for name, value in report["reading"].items():
        figures[f"reading: {name}"] = ", ".join(value) if isinstance(value, list) else value
    figures["disk"] = f"{report['disk_bytes'] / 1e6:,.1f} MB"
    for name, value in report["pending"].items():
        figures[f"pending: {name}"] = value
    return figures


@store_command()
def similar(
    store: "Store",
    word: Annotated[str, Argument(help="One word.")],
    top: Annotated[int, Option(help="How many words for each cluster.", min=1)] = 10,
    format: Format = None,
    output: Output = None,
) -> None:
    """List a word's co-similar words in each cluster."""
    rows = store.similar(word, top=top, **_output_keywords(output, format))
    if not rows:
        say(f"No cluster has a word that is similar to {word!r}.")
    if output is None:
        print_rows(rows, format)


@store_command()
def audit(
    store: "Store",
    kind: Annotated[str | None, Option(help=f"One of: {', '.join(AUDIT_TITLES)}.")] = None,
    top: Annotated[int | None, Option(help="How many findings. Default: all.", min=1)] = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """List doubtful labels, confused categories and categories that need examples."""
    from cosimdb.writers.outputs import choose_format

    if not kind and output is None and choose_format(format, output) == "table":
        _print_audit_overview(store, top or AUDIT_OVERVIEW_ROWS)
        return
    rows = store.audit(kind or "labels", top=top, **_output_keywords(output, format))
    if output is None:
        print_rows(rows, format)


def _print_audit_overview(store: "Store", top: int) -> None:
    """Print a table of the first findings of each kind that has any."""
    for kind, title in AUDIT_TITLES.items():
        rows = store.audit(kind, top=top)
        if rows:
            say(f"\n{title} (all of them: --kind {kind})", sys.stdout)
            print_rows(rows, "table")


@store_command()
def export(
    store: "Store",
    folder: Annotated[Path, Argument(help="Where to write.")],
    model_only: Annotated[
        bool, Option("--model-only", help="Write a store that classifies, and holds no documents.")
    ] = False,
) -> None:
    """Write all documents and the taxonomy, in a form that ingest reads back."""
    report = store.export(folder, model_only=model_only)
    say(report["summary"])


# The commands that use the model.


@store_command("threads", "scheduler", classifies=True, reads=[DOCUMENTS])
def classify(
    store: "Store",
    files: Files = None,
    text: Annotated[list[str] | None, Option(help="A text to classify. May be repeated.")] = None,
    queue: Annotated[
        bool,
        Option("--queue", help="Put the unanswered rows, and one in 20 of all, up for review."),
    ] = False,
    format: Format = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Classify documents: one row for each, in order."""
    sources = files or []
    if not sources and not text:
        if sys.stdin.isatty():
            raise CosimError("there is nothing to classify. Give a file, or --text.")
        sources = ["-"]
    if output is None and sys.stdout.isatty():
        stop_progress_bars()
    store.classify(
        *sources, texts=text or (), output=output or "-", format=format, queue=queue, **options
    )


@store_command("threads", "scheduler", reads=[DOCUMENTS])
def evaluate(
    store: "Store",
    files: Files = None,
    precision: Precision = None,
    level: Level = None,
    report: Annotated[Path | None, Option(help="Also write a page of HTML here.")] = None,
    as_json: Json = False,
    format: Annotated[
        str | None,
        Option(help="The table's format: table, jsonl, csv or parquet. With no -o, print it."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", help="Write a table of each category's precision and recall."),
    ] = None,
    **layout: Any,
) -> None:
    """Measure the model on labelled files; with none, on held-out documents."""
    from cosimdb.evaluate import for_people
    from cosimdb.writers.outputs import is_stdout

    sources = files or []
    if format and output is None:
        output = Path("-")
    prints_table = output is not None and is_stdout(output)
    if prints_table:
        if as_json:
            raise CosimError("--json and the table cannot both be printed. Give -o FILE.")
        stop_progress_bars()
    destination = _output_keywords(output, format)
    measures = store.evaluate(
        *sources, precision=precision, level=level, report=report, **destination, **layout
    )
    if as_json:
        print_json(measures)
    elif not prints_table:
        print_figures(for_people(measures))


@store_command("threads", "scheduler", reads=[DOCUMENTS])
def totals(
    store: "Store",
    files: Files = None,
    level: Annotated[
        int | None, Option(help="Total at this depth of the hierarchy. The top is 1.")
    ] = None,
    weight_column: Annotated[
        str | None, Option(help="The column of survey weights, here and in the gold sample.")
    ] = None,
    format: Format = None,
    output: Output = None,
    **layout: Any,
) -> None:
    """Count each category's documents, and correct the counts by the gold sample."""
    sources = files or ([] if sys.stdin.isatty() else ["-"])
    destination = _output_keywords(output, format)
    rows = store.totals(*sources, level=level, weight_column=weight_column, **destination, **layout)
    if output is None:
        print_rows(rows, format)


@store_command("threads", "memory", reads=[DOCUMENTS])
def compare(
    store: "Store",
    files: Files = None,
    method: Annotated[
        list[str] | None,
        Option(
            help="A method, or one with settings: paper:routes=3. May be repeated. Default: all."
        ),
    ] = None,
    format: Format = None,
    output: Output = None,
    **layout: Any,
) -> None:
    """Train other methods on the store's documents, and rank them on a labelled file."""
    sources = files or []
    destination = _output_keywords(output, format)
    standings = store.compare(*sources, methods=method or (), **destination, **layout)
    if output is None:
        print_rows(standings, format)


@store_command("threads")
def serve(
    store: "Store",
    port: Annotated[int, Option(help="The port to listen on.", min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    edit: Annotated[bool, Option("--edit", help="Let the review page store decisions.")] = False,
) -> None:
    """Answer over HTTP, with a page for trying texts and reviewing labels."""
    stop_progress_bars()
    store.serve(host=host, port=port, edit=edit)


@app.command()
def warm() -> None:
    """Compile all that any command needs, so that none has to."""
    with progress_bars():
        folder = cosimdb.warm()
    say(f"Everything is compiled, and kept in {folder}.")


# The commands that change a store.


@store_command("threads", "memory", "wait", reads=[DOCUMENTS, TAXONOMY])
def ingest(
    store: "Store",
    files: Files = None,
    hierarchy: Hierarchy = None,
    names: Names = None,
    rules: Annotated[
        Path | None, Option(help="A table of rules, which replaces the store's own.")
    ] = None,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="The rows have no labels yet.")
    ] = False,
    gold: Annotated[
        bool,
        Option("--gold", help="The rows are a trusted sample: they measure, and are not learnt."),
    ] = False,
    machine: Annotated[
        bool,
        Option("--machine", help="A program gave the labels: they never outrank a person's."),
    ] = False,
    sync: Annotated[bool, Option("--sync", help="Delete the documents that are absent.")] = False,
    force: Annotated[bool, Option("--force", help="Go on though it looks like a slip.")] = False,
    max_change: Annotated[
        float | None,
        Option(
            help="The share of the labelled documents that a night may delete, replace or relabel "
            "without --force. It is remembered, and starts at 0.05."
        ),
    ] = None,
    add_categories: Annotated[
        bool, Option("--add-categories", help="Make categories of labels that the taxonomy lacks.")
    ] = False,
    rejects: Annotated[Path | None, Option(help="Set bad rows aside here, and go on.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **layout: Any,
) -> None:
    """Add or replace documents and categories. Makes the store if needed."""
    sources = files or []
    report = store.ingest(
        *sources,
        hierarchy=hierarchy,
        names=names,
        rules=rules,
        unlabelled=unlabelled,
        gold=gold,
        machine=machine,
        sync=sync,
        force=force,
        max_change=max_change,
        add_categories=add_categories,
        rejects=rejects,
        dry_run=dry_run,
        **layout,
    )
    with _after_the_change():
        repeated = report["repeated_ids"]
        if repeated:
            say(
                f"Ids given more than once: {repeated:,}. Within a file their labels are united, "
                "and among files the last one wins."
            )
        _print_report(report, as_json=as_json, dry_run=dry_run)


@store_command("threads", "memory", "wait", "scheduler")
def retrain(
    store: "Store",
    full: Annotated[bool, Option("--full", help="Build everything afresh.")] = False,
    method: Annotated[str | None, Option(help="cosim or paper. It is remembered.")] = None,
    tolerance: Annotated[
        float, Option(help="Let a cluster wait until it has grown by this share.")
    ] = 0,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting.")
    ] = None,
    settings: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    force: Annotated[bool, Option("--force", help="Publish even a clearly worse model.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Learn what has changed, refitting only the clusters that it affects."""
    from cosimdb.settings import read_settings

    values = read_settings(settings, assignments or [])
    report = store.retrain(
        full=full, method=method, tolerance=tolerance, settings=values, force=force, dry_run=dry_run
    )
    with _after_the_change():
        if as_json:
            print_json(report)
        else:
            _describe_retrain(report, dry_run)


def _describe_retrain(report: Mapping[str, Any], dry_run: bool) -> None:
    if dry_run and not report["full"]:
        for cluster, reason in report["reasons"].items():
            say(f"cluster {cluster}: {reason}", sys.stdout)
    _print_report(report, dry_run=dry_run)
    if report.get("scored"):
        accuracy = f"{report['batch_accuracy']:.1%} of {report['scored']:,}"
        say(f"Accuracy on the new documents, before learning them: {accuracy}.")
    if "held_out_accuracy" in report and not dry_run:
        say(_describe_validation(report))


def _describe_validation(report: Mapping[str, Any]) -> str:
    if report["held_out_accuracy"] is None:
        return "The store is too small to measure, so its probabilities are only estimates."
    sample = "gold" if report["measured_on"] == "gold" else "held-out"
    accuracy = f"{report['held_out_accuracy']:.1%} of {report['measured']:,}"
    return f"Accuracy on {sample} documents: {accuracy}."


@store_command("wait")
def delete(
    store: "Store",
    ids: Annotated[list[str], Argument(metavar="ID...", help="Document ids.")],
    as_json: Json = False,
) -> None:
    """Delete documents. The model forgets them at the next retrain."""
    report = store.delete(*ids)
    with _after_the_change():
        _print_report(report, as_json=as_json)


@store_command("threads", "wait", reads=[CROSSWALK, TAXONOMY])
def revise(
    store: "Store",
    crosswalk: Annotated[Path, Argument(help="A file of old ids and new ids.")],
    hierarchy: Hierarchy = None,
    names: Names = None,
    force: Annotated[bool, Option("--force", help="Apply a crosswalk a second time.")] = False,
    dry_run: DryRun = False,
    format: Format = None,
    output: Output = None,
    **layout: Any,
) -> None:
    """Rename, merge, split and retire categories. Lists the documents to file again."""
    report = store.revise(
        crosswalk,
        hierarchy=hierarchy,
        names=names,
        force=force,
        dry_run=dry_run,
        **_output_keywords(output, format),
        **layout,
    )
    with _after_the_change():
        _print_report(report, dry_run=dry_run)
        if output is None:
            print_rows(report["unfiled"], format)


@store_command("wait")
def rollback(
    store: "Store",
    force: Annotated[
        bool,
        Option(
            "--force",
            help="Undo several pending changes together, if the states between them are gone.",
        ),
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Undo the latest change: a pending one, or else the last retrain with all it took in."""
    report = store.rollback(dry_run=dry_run, force=force)
    with _after_the_change():
        _print_report(report, as_json=as_json, dry_run=dry_run)


# What several commands share.


def _output_keywords(output: Path | None, format: str | None) -> dict[str, Any]:
    """Return the keywords that make the store write its rows to the file, if there is one."""
    from cosimdb.writers.outputs import choose_format

    chosen = choose_format(format, output)  # even with no file, refuse a bad format before the work
    if output is None:
        return {}
    return {"output": output, "format": chosen}


def _print_report(
    report: Mapping[str, Any], *, as_json: bool = False, dry_run: bool = False
) -> None:
    """Print all of a report as JSON, or else say its summary."""
    if as_json:
        print_json(report)
    elif dry_run:
        say(f"Dry run; nothing was changed. {report['summary']}")
    else:
        say(report["summary"])


@contextmanager
def _after_the_change() -> Iterator[None]:
    """Exit with a code of its own if the block cannot write, as on a full disk or a closed pipe.

    The usual code 1 promises that the store is unchanged, which is no longer true.
    """
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        with suppress(OSError):
            say(f"error: the work is done, but its report cannot be written: {error.strerror}.")
            # Python flushes stdout once more as it exits, and that must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_UNREPORTED)
