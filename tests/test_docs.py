"""The manual's examples run: its Python blocks, and the `adscore COMMAND` lines of its bash blocks.

So do the examples of release 0.1.0's manual, which `released/examples` keeps unchanged.
"""

import re
import shlex
from pathlib import Path

import pytest

from adscore.cli import COMMANDS, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = sorted((ROOT / "tests" / "released" / "examples").glob("*.md"))


@pytest.mark.slow
@pytest.mark.parametrize("page", [*PAGES, *RELEASED], ids=lambda page: f"{page.parent.name}/{page.name}")
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"^```(python|bash)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(block, names)
            continue
        for words in (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines()):
            if words[:1] == ["adscore"] and words[1:2] and words[1] in COMMANDS:
                assert main(words[1:]) == int("--fail-outside-band" in words), words
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
    assert set(re.findall(r"\]\(docs/(\w+\.md)\)", manual)) == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.slow
def test_the_readmes_tasks_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"\| `adscore (.+?)` \|", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert [main(shlex.split(command)) for command in commands] == [0] * 5
