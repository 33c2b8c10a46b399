"""The manual's examples run, its links lead somewhere, and its settings are the library's."""

import re
import shlex
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from LiverFuzzySegLib import Settings
from LiverFuzzySegLib.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page, language):
    """Return the fenced blocks of a language. Those for Slicer's console are run by the Slicer tests."""
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [] if any("slicer." in block for block in blocks) else blocks


def commands(page):
    lines = "".join(examples(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("liverfuzzyseg ")]


@pytest.fixture
def folder(tmp_path, monkeypatch, phantom_files):
    shutil.copytree(phantom_files, tmp_path, dirs_exist_ok=True)
    shutil.copytree(phantom_files, tmp_path / "scans/first")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run_and_print(page, folder, capsys):
    exec("\n".join(examples(page, "python")), {"__name__": "__main__"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_succeed(page, folder):
    for words in commands(page):
        assert main(words) == 0, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_table_of_settings_has_every_default():
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8").partition("## Settings")[2]
    listed = dict(re.findall(r"^\| `(\w+)` \| (\S+) \|", page, re.MULTILINE))
    assert listed == {name: str(value) for name, value in asdict(Settings()).items()}
