"""The commands that change a store."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cosimdb.cli.application import DryRun, Files, Format, Hierarchy, Json, Names, Output, command
from cosimdb.cli.inspecting import show_records, to_file
from cosimdb.cli.terminal import print_json, say
from cosimdb.readers.layout import CROSSWALK, DOCUMENTS, TAXONOMY

if TYPE_CHECKING:
    from cosimdb.api.store import Store

UNREPORTED = 3


@command("threads", "memory", "wait", reads=[DOCUMENTS, TAXONOMY])
def ingest(
    store: "Store",
    files: Files = None,
    hierarchy: Hierarchy = None,
    names: Names = None,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="The rows have no labels yet.")
    ] = False,
    gold: Annotated[
        bool,
        Option("--gold", help="The rows are a trusted sample: they measure, and are not learnt."),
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
    report = store.ingest(
        *files or (),
        hierarchy=hierarchy,
        names=names,
        unlabelled=unlabelled,
        gold=gold,
        sync=sync,
        force=force,
        max_change=max_change,
        add_categories=add_categories,
        rejects=rejects,
        dry_run=dry_run,
        **layout,
    )
    with _reporting():
        if repeated := report["repeated_ids"]:
            say(
                f"Ids given more than once: {repeated:,}. Within a file their labels are united, "
                "and among files the last one wins."
            )
        _conclude(report, as_json, dry_run)


@command("threads", "memory", "wait", "scheduler")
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
    with _reporting():
        if dry_run and not as_json and not report["full"]:
            for cluster, reason in report["reasons"].items():
                say(f"cluster {cluster}: {reason}", sys.stdout)
        _conclude(report, as_json, dry_run)
        if not as_json and report.get("scored"):
            accuracy = f"{report['batch_accuracy']:.1%} of {report['scored']:,}"
            say(f"Accuracy on the new documents, before learning them: {accuracy}.")
        if not as_json and "held_out_accuracy" in report and not dry_run:
            say(_measured(report))


@command("wait")
def delete(
    store: "Store",
    ids: Annotated[list[str], Argument(metavar="ID...", help="Document ids.")],
    as_json: Json = False,
) -> None:
    """Delete documents. The model forgets them at the next retrain."""
    report = store.delete(*ids)
    with _reporting():
        _conclude(report, as_json)


@command("threads", "wait", reads=[CROSSWALK, TAXONOMY])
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
    options = {"force": force, "dry_run": dry_run, **to_file(output, format), **layout}
    report = store.revise(crosswalk, hierarchy=hierarchy, names=names, **options)
    with _reporting():
        _conclude(report, False, dry_run)
        show_records(report["unfiled"], format, output)


@command("wait")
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
    with _reporting():
        _conclude(report, as_json, dry_run)


def _conclude(report: Mapping[str, Any], as_json: bool, dry_run: bool = False) -> None:
    if as_json:
        print_json(report)
    else:
        say(("Dry run; nothing was changed. " if dry_run else "") + report["summary"])


@contextmanager
def _reporting() -> Iterator[None]:
    """The store has changed by now, so a full disk or a closed pipe must not give exit code 1."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        with suppress(OSError):
            say(f"error: the work is done, but its report cannot be written: {error.strerror}.")
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit fails too
        sys.exit(UNREPORTED)


def _measured(report: Any) -> str:
    if report["held_out_accuracy"] is None:
        return "The store is too small to measure, so its probabilities are only estimates."
    which = "gold" if report["measured_on"] == "gold" else "held-out"
    accuracy = f"{report['held_out_accuracy']:.1%} of {report['measured']:,}"
    return f"Accuracy on {which} documents: {accuracy}."
