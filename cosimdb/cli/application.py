"""The application, and the options that its commands share."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import Field
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import cosimdb
from cosimdb.cli.interrupts import ignore_signals
from cosimdb.cli.terminal import progress_bars
from cosimdb.options import CLASSIFY_OPTIONS
from cosimdb.readers.layout import flag, options_for, warn_unused

app = typer.Typer(
    help=cosimdb.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cosimdb {cosimdb.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def option(kind: Any, about: str, *names: str, **details: Any) -> Any:
    return Annotated[kind, typer.Option(*names, help=about, show_default=False, **details)]


Files = Annotated[
    list[str] | None, typer.Argument(metavar="[FILE]...", help="Files, folders, or - for stdin.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen; change nothing.")]
Format = Annotated[
    str | None,
    typer.Option(
        "--format", help="table, jsonl, csv or parquet. Default: a table on a terminal, else jsonl."
    ),
]
Output = Annotated[Path | None, typer.Option("-o", "--output", help="Write to this file.")]
Hierarchy = Annotated[Path | None, typer.Option(help="A file of categories and their parents.")]
Names = Annotated[Path | None, typer.Option(help="A file of category names.")]

_STORE_OPTIONS = {
    "threads": option(int | None, "Threads to use. Default: one for each core."),
    "memory": option(str | None, "The most memory to use, such as 8GB."),
    "wait": option(float | None, "Wait up to so many seconds for another writer."),
    "scheduler": option(str | None, "The address of a Dask scheduler to work on."),
}


def command(
    *store_options: str, classifies: bool = False, reads: Sequence[str] = ()
) -> Callable[[Callable], Callable]:
    """Register a command whose first parameter is the open store.

    It gains the named options of `cosimdb.open`. Its `**keywords` get those of `ClassifyOptions`
    if it `classifies`, and those of `Layout` for the kinds of input that it `reads`.
    """

    def register(function: Callable) -> Callable:
        @wraps(function)
        def run(store: Path, **arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in store_options}
            opening = {name: value for name, value in given.items() if value is not None}
            if "scheduler" not in opening and "pandas" not in sys.modules:
                sys.meta_path.insert(0, _WithoutPandas())
            with progress_bars() as progress:
                opening |= {"progress": progress, "on_publish": ignore_signals}
                function(cosimdb.open(store, **opening), **arguments)

        # Typer makes a command's options from its signature, so `run` is given one that has all.
        first, *own = inspect.signature(function).parameters.values()
        folder = Annotated[Path, typer.Argument(metavar="STORE", help="The store's folder.")]
        parameters = [first.replace(annotation=folder)]
        parameters += [parameter for parameter in own if parameter.kind != parameter.VAR_KEYWORD]
        if classifies:
            parameters += map(_classify_parameter, CLASSIFY_OPTIONS.values())
        parameters += [_keyword(name, _STORE_OPTIONS[name]) for name in store_options]
        parameters += map(_reading_parameter, options_for(*reads))
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command(cls=_Command)(run)

    return register


class _Command(TyperCommand):
    """Warns of a repeated option that takes one value, since the parser keeps only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(given).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                warn_unused([f"An earlier {parameter.opts[-1]}"], "beside a later one")
        return super().parse_args(ctx, args)


class _WithoutPandas:
    """Arrow imports pandas wherever it is installed. No command needs it, and it takes 0.3 s."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does not load pandas", name=name)


def _classify_parameter(field: Field) -> inspect.Parameter:
    annotation = option(field.type, field.metadata["help"], flag(field.name))
    return _keyword(field.name, annotation, field.default)


def _reading_parameter(field: Field) -> inspect.Parameter:
    kind = list[str] | None if field.default == () else str | None
    return _keyword(field.name, option(kind, field.metadata["help"], flag(field.name)))


def _keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)
