"""The commands that change a store."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cosimdb.cli.application import DryRun, Files, Format, Hierarchy, Json, Names, Output, command
from cosimdb.cli.terminal import print_json, say

if TYPE_CHECKING:
    from cosimdb.api.store import Store


@command("threads", "memory", "wait", reads=True)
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
    force: Annotated[bool, Option("--force", help="Let --sync delete many documents.")] = False,
    add_categories: Annotated[
        bool, Option("--add-categories", help="Make categories of labels that the taxonomy lacks.")
    ] = False,
    rejects: Annotated[Path | None, Option(help="Set bad rows aside here, and go on.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **layout: Any,
) -> None:
    """Add or replace documents and categories. Makes the store if needed."""
    for file in (files or ()) if dry_run else ():
        _describe(file, layout)
    report = store.ingest(
        *files or (),
        hierarchy=hierarchy,
        names=names,
        unlabelled=unlabelled,
        gold=gold,
        sync=sync,
        force=force,
        add_categories=add_categories,
        rejects=rejects,
        dry_run=dry_run,
        **layout,
    )
    if report["repeated_ids"]:
        say(f"Documents given more than once: {report['repeated_ids']:,}; their labels are united.")
    if report["rejected"]:
        say(f"Bad rows set aside in {rejects}: {report['rejected']:,}.")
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
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Learn what has changed, refitting only the clusters that it affects."""
    from cosimdb.settings import read_settings

    values = read_settings(settings, assignments or [])
    report = store.retrain(
        full=full, method=method, tolerance=tolerance, settings=values, dry_run=dry_run
    )
    if dry_run and not as_json and not report["full"]:
        for cluster, reason in report["reasons"].items():
            say(f"cluster {cluster}: {reason}", sys.stdout)
    _conclude(report, as_json, dry_run)
    if not as_json and report.get("scored"):
        say(f"Accuracy on the new documents, before learning them: {report['batch_accuracy']:.1%}.")
    if not as_json and report.get("held_out_accuracy") is not None:
        say(f"Accuracy on held-out documents: {report['held_out_accuracy']:.1%}.")


@command("wait")
def delete(
    store: "Store",
    ids: Annotated[list[str], Argument(metavar="ID...", help="Document ids.")],
    as_json: Json = False,
) -> None:
    """Delete documents. The model forgets them at the next retrain."""
    _conclude(store.delete(*ids), as_json)


@command("threads", "wait", reads=True)
def revise(
    store: "Store",
    crosswalk: Annotated[Path, Argument(help="A file of old ids and new ids.")],
    hierarchy: Hierarchy = None,
    names: Names = None,
    dry_run: DryRun = False,
    format: Format = None,
    output: Output = None,
    **layout: Any,
) -> None:
    """Rename, merge, split and retire categories. Lists the documents to file again."""
    from cosimdb.cli.inspecting import write_records
    from cosimdb.writers.outputs import choose_format

    choose_format(format, output)  # a mistake in these must come before the store changes
    report = store.revise(crosswalk, hierarchy=hierarchy, names=names, dry_run=dry_run, **layout)
    _conclude(report, False, dry_run)
    write_records(report["unfiled"], format, output)


@command("wait")
def rollback(store: "Store", as_json: Json = False) -> None:
    """Undo the last retrain, and the changes that it took in."""
    _conclude(store.rollback(), as_json)


def _conclude(report: dict[str, Any], as_json: bool, dry_run: bool = False) -> None:
    if as_json:
        print_json(report)
    else:
        say(("Dry run; nothing was changed. " if dry_run else "") + report["summary"])


def _describe(file: str, layout: dict[str, Any]) -> None:
    from cosimdb.readers import Layout, describe

    if Path(file).is_file() or Path(file).is_dir():  # a pipe can be read only once
        say(json.dumps(describe(file, Layout(**layout)), indent=2, ensure_ascii=False))
