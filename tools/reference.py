"""Write docs/commands.md from the command line and the settings: python -m tools.reference"""

from dataclasses import fields
from pathlib import Path

import typer

from cosimdb.cli import app
from cosimdb.readers.layout import CROSSWALK, DOCUMENTS, TAXONOMY, Layout, options_for
from cosimdb.settings import Settings
from tools.markdown import table

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
READING = {field.name for field in fields(Layout)}
INPUTS = {DOCUMENTS: "documents", TAXONOMY: "a taxonomy", CROSSWALK: "a crosswalk"}
OPENING = """# Commands and settings

`python -m tools.reference` writes this page. Results go to stdout, and messages to stderr.
[Nightly updates](updates.md#from-cron) lists the exit codes."""
SETTINGS = """## Settings

Give them to `retrain` as `--set name=value`, or in a TOML file of `name = value` lines with
`--settings FILE`. The store remembers them. Changing one that the model depends on starts a full
build. One that the store's method never reads is remembered too, with a warning."""


def options(parameters: list) -> str:
    def usage(option) -> str:
        name = option.name.removesuffix("s") if option.multiple else option.name
        value = "" if option.is_flag else f" {option.metavar or name.upper()}"
        return f"`{', '.join(option.opts)}{value}`"

    def about(option) -> str:
        return option.help + (f" Default: {option.default}." if option.default else "")

    return table(("option", "meaning"), ((usage(it), about(it)) for it in parameters))


def settings() -> str:
    rows = []
    for setting in fields(Settings):
        details = setting.metadata
        joint = ", " if isinstance(setting.default, str) else " to "
        values = (
            setting.default,
            joint.join(map(str, details["allowed"])),
            details["method"] or "both",
        )
        rows.append(
            (f"`{setting.name}`", *values, "yes" if details["fitted"] else "no", details["about"])
        )
    return table(("setting", "default", "range", "method", "rebuilds", "meaning"), rows)


def reading_options(flags: dict) -> list[str]:
    """Return a section for each kind of input, with the options that apply to it."""
    parts = ["## Reading options", "[Files](files.md) says when each is needed."]
    for kind, title in INPUTS.items():
        parts += [f"### For {title}", options([flags[field.name] for field in options_for(kind)])]
    return parts


def page() -> str:
    parts = [OPENING]
    reading = {}
    for name, command in typer.main.get_command(app).commands.items():
        flags = {flag.name: flag for flag in command.params if flag.param_type_name == "option"}
        places = [it.metavar or it.name.upper() for it in command.params if it.name not in flags]
        parts += [f"## {name}", f"    cosimdb {name} {' '.join(places)}".rstrip(), command.help]
        links = [
            f"[{title}](#for-{title.replace(' ', '-')})"
            for kind, title in INPUTS.items()
            if all(field.name in flags for field in options_for(kind))
        ]
        if links:
            parts[-1] += f" It takes the options for reading {' and '.join(links)}."
        reading |= flags
        if own := [flag for flag in flags.values() if flag.name not in READING]:
            parts.append(options(own))
    return "\n\n".join([*parts, *reading_options(reading), SETTINGS, settings()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
