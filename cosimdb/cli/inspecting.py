"""The commands that look inside a store."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cosimdb.cli.application import Format, Json, Output, command
from cosimdb.cli.terminal import no_progress_bars, print_figures, print_json, say

if TYPE_CHECKING:
    from cosimdb.api.store import Store

OVERVIEW = {
    "labels": "Doubtful labels",
    "confusions": "Categories that are confused",
    "thin": "Categories that need more examples",
    "unfiled": "Documents that wait for a new category",
    "next": "Unlabelled documents that are most worth labelling",
}


@command("threads", "memory")
def sql(
    store: "Store",
    query: Annotated[str, Argument(help="A query in DuckDB's SQL.")],
    format: Format = None,
    output: Output = None,
) -> None:
    """Run a read-only query."""
    store.sql(query, output=output or "-", format=format)


@command()
def status(store: "Store", as_json: Json = False) -> None:
    """Show what the store holds, what is pending, and the latest runs."""
    report: dict[str, Any] = dict(store.status())
    if as_json:
        return print_json(report)
    runs, pending, _ = (report.pop(name) for name in ("runs", "pending", "settings"))
    for name, value in report.pop("reading").items():
        report[f"reading: {name}"] = ", ".join(value) if isinstance(value, list) else value
    report["disk"] = f"{report.pop('disk_bytes') / 1e6:,.1f} MB"
    print_figures(report | {f"pending: {name}": value for name, value in pending.items()})
    lines = (f"{run['finished']}  {run['command']:8}  {run['summary']}" for run in runs)
    return say("\n" + "\n".join(lines), sys.stdout)


@command()
def similar(
    store: "Store",
    word: Annotated[str, Argument(help="One word.")],
    top: Annotated[int, Option(help="How many words for each cluster.", min=1)] = 10,
    format: Format = None,
    output: Output = None,
) -> None:
    """List a word's co-similar words in each cluster."""
    rows = store.similar(word, top=top, **to_file(output, format))
    if not rows:
        say(f"No cluster has a word that is similar to {word!r}.")
    show_records(rows, format, output)


@command()
def audit(
    store: "Store",
    kind: Annotated[str | None, Option(help=f"One of: {', '.join(OVERVIEW)}.")] = None,
    top: Annotated[int | None, Option(help="How many findings. Default: all.", min=1)] = None,
    format: Format = None,
    output: Output = None,
) -> None:
    """List doubtful labels, confused categories and categories that need examples."""
    from cosimdb.writers.outputs import choose_format

    if kind or output or choose_format(format, output) != "table":
        rows = store.audit(kind or "labels", top=top, **to_file(output, format))
        return show_records(rows, format, output)
    for name, title in OVERVIEW.items():
        if rows := store.audit(name, top=top or 10):
            say(f"\n{title} (all of them: --kind {name})", sys.stdout)
            show_records(rows, "table", None)
    return None


@command()
def export(
    store: "Store",
    folder: Annotated[Path, Argument(help="Where to write.")],
    model_only: Annotated[
        bool, Option("--model-only", help="Write a store that classifies, and holds no documents.")
    ] = False,
) -> None:
    """Write all documents and the taxonomy, in a form that ingest reads back."""
    say(store.export(folder, model_only=model_only)["summary"])


def to_file(output: Path | None, format: str | None) -> dict[str, Any]:
    """Return the keywords that make the store write its rows. With no file, they are printed."""
    from cosimdb.writers.outputs import choose_format

    chosen = choose_format(format, output)  # a mistake in it must come before the work
    return {} if output is None else {"output": output, "format": chosen}


def show_records(records: Any, format: str | None, output: Path | None) -> None:
    """Print the rows, unless the store has written them to the output."""
    from cosimdb.writers.rows import write_records

    no_progress_bars()
    if output is None:
        write_records(records, format, None)
