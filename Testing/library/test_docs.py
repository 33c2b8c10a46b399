"""The manual's examples run, its links lead somewhere, and its names are the program's."""

import re
import shlex
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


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
    assert listed == {name: str(value) for name, value in asdict(lfs.Settings()).items()}


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(([^)#]*)", PAGES[0].read_text(encoding="utf-8"))
    assert set(PAGES[1:]) <= {ROOT / path for path in linked}


def test_the_changelog_begins_with_this_version():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.findall(r"^## (\S+)", changelog, re.MULTILINE)[0] == lfs.__version__


def test_every_function_of_the_library_is_documented():
    functions = [name for name in lfs.__all__ if name.islower()]
    assert [name for name in functions if not re.search(rf"[`.]{name}\(", MANUAL)] == []


def test_every_option_in_the_manual_exists(capsys):
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    for command in re.findall(r"^\| `([a-z-]+)[ `]", page.partition("\n## ")[0], re.MULTILINE):
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
    known = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    of_others = {"--additional-module-paths", "--without"}  # Slicer's, and a benchmark's
    assert set(re.findall(r"`(--[a-z-]+)", MANUAL)) - of_others <= known


def test_every_key_of_a_report_and_its_lesions_is_documented(study_findings):
    report = lfs.measure(study_findings)
    lesion, page = report["lesions"][0], (ROOT / "docs/outputs.md").read_text(encoding="utf-8")
    parts = [report[key] for key in ("scan", "liver", "vessels", "tumour", "targets", "review", "reading")]
    keys = {
        key for part in (report, *parts, report["phases"][0], lesion, lesion["enhancement"]) for key in part
    }
    assert keys - set(re.findall(r"`(\w+)`", page)) == set()
    assert [name for name in lesion["features"] if f"`{name}`" not in MANUAL] == []
