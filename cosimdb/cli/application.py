"""The Typer application, and the decorator that makes a function of a store one of its commands."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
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

STORE_OPTIONS = {
    "threads": (int | None, "Threads to use. Default: one for each core."),
    "memory": (str | None, "The most memory to use, such as 8GB."),
    "wait": (float | None, "Wait up to so many seconds for another writer."),
    "scheduler": (str | None, "The address of a Dask scheduler to work on."),
}
"""The type and the help of each keyword of `cosimdb.open` that a command may offer."""

StoreFolder = Annotated[Path, typer.Argument(metavar="STORE", help="The store's folder.")]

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
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def store_command(
    *store_options: str, classifies: bool = False, reads: Sequence[str] = ()
) -> Callable[[Callable], Callable]:
    """Return a decorator that registers a command whose first parameter is the open store.

    The command gains the named `STORE_OPTIONS`. Its `**keywords` get the options of
    `ClassifyOptions` if it `classifies`, and those of `Layout` for the inputs that it `reads`.
    """

    def register(function: Callable) -> Callable:
        @wraps(function)
        def run(store: Path, **arguments: Any) -> None:
            store_keywords = {name: arguments.pop(name) for name in store_options}
            _run_on_store(function, store, store_keywords, arguments)

        # Typer makes a command's options from its signature, so `run` is given one that has all.
        parameters = _own_parameters(function)
        if classifies:
            parameters += _classify_parameters()
        parameters += [_option(name, *STORE_OPTIONS[name]) for name in store_options]
        parameters += _reading_parameters(reads)
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command(cls=_RepeatWarningCommand)(run)

    return register


def _run_on_store(
    function: Callable,
    folder: Path,
    store_keywords: Mapping[str, Any],
    arguments: Mapping[str, Any],
) -> None:
    """Open the store with those keywords that the user gave, and call the function on it."""
    given = {name: value for name, value in store_keywords.items() if value is not None}
    if "scheduler" not in given and "pandas" not in sys.modules:
        sys.meta_path.insert(0, _PandasBlocker())
    with progress_bars() as progress:
        store = cosimdb.open(folder, progress=progress, on_publish=ignore_signals, **given)
        function(store, **arguments)


def _own_parameters(function: Callable) -> list[inspect.Parameter]:
    """Return the function's parameters, with a folder for the store and without `**keywords`."""
    store, *others = inspect.signature(function).parameters.values()
    named = [parameter for parameter in others if parameter.kind != parameter.VAR_KEYWORD]
    return [store.replace(annotation=StoreFolder), *named]


def _classify_parameters() -> list[inspect.Parameter]:
    parameters = []
    for name, field in CLASSIFY_OPTIONS.items():
        is_repeatable = field.default == ()
        value_type = list[str] | None if is_repeatable else field.type
        default = None if is_repeatable else field.default
        parameters.append(_option(name, value_type, field.metadata["help"], default))
    return parameters


def _reading_parameters(inputs: Sequence[str]) -> list[inspect.Parameter]:
    parameters = []
    for field in options_for(*inputs):
        is_repeatable = field.default == ()
        value_type = list[str] | None if is_repeatable else str | None
        parameters.append(_option(field.name, value_type, field.metadata["help"]))
    return parameters


def _option(name: str, value_type: Any, help: str, default: Any = None) -> inspect.Parameter:
    """Return a keyword parameter, of which Typer makes the option `--name`."""
    option = typer.Option(flag(name), help=help, show_default=False)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[value_type, option],
    )


class _RepeatWarningCommand(TyperCommand):
    """A command that warns of a repeated option with one value, since only the last one counts."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(given).items():
            may_repeat = parameter.multiple or getattr(parameter, "is_flag", False)
            if count > 1 and not may_repeat:
                warn_unused([f"An earlier {parameter.opts[-1]}"], "beside a later one")
        return super().parse_args(ctx, args)


class _PandasBlocker:
    """An import hook that makes pandas look absent.

    Arrow imports pandas wherever it is installed. No command needs it, and it takes 0.3 s.
    """

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does not load pandas", name=name)
