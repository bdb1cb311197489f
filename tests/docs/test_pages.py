"""What the README and the docs show is what happens."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tools import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_python_examples(page):
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_example_script(cli):
    script = (ROOT / "docs/example/run.sh").read_text("utf-8").replace("\\\n", "")
    for command in re.findall(r"^cosimdb (.*)", script, re.MULTILINE):
        ran = cli(*shlex.split(command))
        assert ran.code == 0, ran.err
    assert re.search("kayaks.*stoves.*gloves", ran.out, re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page()


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        linked = page.parent / target if target else page
        assert linked.exists() and (not anchor or anchor in anchors(linked)), (target, anchor)
    commands = re.findall(r"^[ $]*cosimdb \w+ .*", text, re.MULTILINE)
    options = set(re.findall(r"--[a-z-]+", reference.page()))
    assert set(re.findall(r" (--[a-z-]+)", "\n".join(commands))) <= options
