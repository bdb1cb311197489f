"""The README, the guides and the page on totals, run from top to bottom as they are printed.

In a `console` block, a line of "..." stands for any lines. Numbers may differ a little, as they do
between processors. With REWRITE_DOCS=1, the pages get today's output instead of being checked.
"""

import doctest
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import cosimdb
from cosimdb.server import create_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "docs/totals.md", *sorted(ROOT.glob("docs/guides/*.md"))]
BLOCK = re.compile(r"(?<=```console\n).*?(?=```)|(?<=```sh\n)#!/bin/sh.*?(?=```)", re.DOTALL)
STEP = re.compile(r"""^\$ ((?:"[^"]*"|'[^']*'|\\\n|.)*)\n((?:(?!\$ ).*\n)*)""", re.MULTILINE)
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
GAP = "..."


@pytest.fixture
def terminal(cli, tmp_path, monkeypatch):
    """Runs a command line in this process, and gives the lines that a terminal would show."""
    shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example")
    monkeypatch.chdir(tmp_path)
    served = []

    def serve(store, edit=False, **_):
        served.append(TestClient(create_app(store, edit=edit), "http://localhost"))

    def curl(address, _=None, body=None):
        request = "POST" if body else "GET", f"http://{address}"
        reply = served[-1].request(
            *request, content=body, headers={"Content-Type": "application/json"}
        )
        return reply.raise_for_status().text

    def run(command):
        program, *arguments = shlex.split(command.replace("\\\n", ""))
        if program == "python":
            runpy.run_path(*arguments)
            return []
        if program == "curl":
            return [curl(*arguments)]
        if arguments[0] in ("sql", "classify", "totals") and "-o" not in arguments:
            arguments += ["--format", "table"]
        ran = cli(*arguments)
        assert ran.code == 0, ran.err
        return [it for it in (ran.err + ran.out).splitlines() if not it.startswith("Compiling")]

    monkeypatch.setattr(cosimdb.Store, "serve", serve)
    return run


def abridged(printed, shown):
    """The printed lines that the page shows. Between gaps, they are known by their openings."""
    if GAP not in shown:
        return printed

    def opening(line):
        return NUMBER.split(line)[0].strip()

    openings = {opening(line): line for line in reversed(printed)}
    return [line if line == GAP else openings.get(opening(line), "") for line in shown]


def words_and_numbers(lines):
    text = "\n".join(lines).replace("─", "")
    return NUMBER.sub("0", text).split(), [float(n.replace(",", "")) for n in NUMBER.findall(text)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_shows_what_happens(page, terminal):
    rewriting, text = os.environ.get("REWRITE_DOCS"), page.read_text("utf-8")

    def step(match):
        shown = match[2].splitlines()
        printed = abridged(terminal(match[1]), shown)
        if not rewriting:
            (words, numbers), (expected, figures) = map(words_and_numbers, (printed, shown))
            assert words == expected, match[1]
            assert numbers == pytest.approx(figures, rel=0.1, abs=0.03), match[1]
        return "\n".join([f"$ {match[1]}", *printed, ""])

    def block(match):
        for command in re.findall(r"^cosimdb .*", match[0], re.MULTILINE):
            terminal(command)
        return STEP.sub(step, match[0])

    assert STEP.search(text)
    today = BLOCK.sub(block, text)
    if rewriting:
        page.write_text(today, "utf-8")
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed
