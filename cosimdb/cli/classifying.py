"""The commands that put documents to the model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import cosimdb
from cosimdb.cli.application import Files, Format, Json, Output, app, command
from cosimdb.cli.inspecting import show_records, to_file
from cosimdb.cli.terminal import no_progress_bars, print_figures, print_json, progress_bars, say
from cosimdb.errors import CosimError
from cosimdb.options import CLASSIFY_OPTIONS
from cosimdb.readers.layout import DOCUMENTS

if TYPE_CHECKING:
    from cosimdb.api.store import Store

Precision = Annotated[float | None, Option(help=CLASSIFY_OPTIONS["precision"].metadata["help"])]
Level = Annotated[int | None, Option(help=CLASSIFY_OPTIONS["level"].metadata["help"])]


@command("threads", "scheduler", classifies=True, reads=[DOCUMENTS])
def classify(
    store: "Store",
    files: Files = None,
    text: Annotated[list[str] | None, Option(help="A text to classify. May be repeated.")] = None,
    format: Format = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Classify documents: one row for each, in order."""
    if not text and not files and sys.stdin.isatty():
        raise CosimError("there is nothing to classify. Give a file, or --text.")
    if output is None and sys.stdout.isatty():
        no_progress_bars()
    sources = files or ([] if text else ["-"])
    store.classify(*sources, texts=text or (), output=output or "-", format=format, **options)


@command("threads", "scheduler", reads=[DOCUMENTS])
def evaluate(
    store: "Store",
    files: Files = None,
    precision: Precision = None,
    level: Level = None,
    report: Annotated[Path | None, Option(help="Also write a page of HTML here.")] = None,
    as_json: Json = False,
    **layout: Any,
) -> None:
    """Measure the model on labelled files; with none, on held-out documents."""
    from cosimdb.evaluate import for_people

    summary = store.evaluate(
        *files or (), precision=precision, level=level, report=report, **layout
    )
    return print_json(summary) if as_json else print_figures(for_people(summary))


@command("threads", "memory", reads=[DOCUMENTS])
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
    standings = store.compare(
        *files or (), methods=method or (), **to_file(output, format), **layout
    )
    show_records(standings, format, output)


@command("threads")
def serve(
    store: "Store",
    port: Annotated[int, Option(help="The port to listen on.", min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    edit: Annotated[bool, Option("--edit", help="Let the review page store decisions.")] = False,
) -> None:
    """Answer over HTTP, with a page for trying texts and reviewing labels."""
    no_progress_bars()
    store.serve(host=host, port=port, edit=edit)


@app.command()
def warm() -> None:
    """Compile all that any command needs, so that none has to."""
    with progress_bars():
        folder = cosimdb.warm()
    say(f"Everything is compiled, and kept in {folder}.")
