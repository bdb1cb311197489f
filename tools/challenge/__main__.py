"""Run methods on the LSHTC tasks and the scalability test, and print the tables."""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.challenge import contests, plot, tables
from tools.markdown import publish


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.challenge", description=__doc__)
    add = parser.add_argument
    add("corpora", type=Path, help="the folder of corpora")
    add("--method", nargs="+", default=[], help="run only these again (default: all)")
    add("--page", type=Path, metavar="FILE.md", help="update it, and its .json and .png")
    return parser.parse_args(arguments)


def hold(
    every: Iterable[contests.Contest], methods: list[str], results: tables.Results, rivals: int
) -> None:
    """Update the results. The best earlier `rivals` run too, so that the lead can be tested."""
    for name, store, test in every:
        earlier = results.setdefault(name, {})
        others = [method for method in tables.ranked(earlier) if method not in methods]
        rows = store.compare(test, methods=methods and methods + others[:rivals])
        earlier |= {row.pop("method"): row for row in rows}
        print(f"{name}: done", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    options = parse_options(arguments)
    page, tasks, sizes = options.page, {}, {}
    if page and page.with_suffix(".json").exists():
        tasks, sizes = json.loads(page.with_suffix(".json").read_text()).values()
    with TemporaryDirectory(prefix="challenge-") as scratch:
        hold(contests.tasks(options.corpora, Path(scratch)), options.method, tasks, rivals=2)
        hold(contests.growing(options.corpora, Path(scratch)), options.method, sizes, rivals=0)
    if not tasks and not sizes:
        sys.exit(f"{options.corpora} has no {contests.LSHTC} or {contests.MANY_CATEGORIES}.")
    if page:
        page.with_suffix(".json").write_text(json.dumps({"tasks": tasks, "sizes": sizes}) + "\n")
        plot.draw(sizes, page.with_suffix(".png"))
    publish("quality", tables.quality(tasks), page)
    publish("leaders", tables.leaders(tasks), page)
    publish("scalability", tables.cost(sizes), page)


if __name__ == "__main__":
    main()
