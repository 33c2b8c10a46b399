"""What CMake installs is complete, and Slicer can find and load it."""

import ast
import json
import shutil
import subprocess
import unittest

import LiverFuzzySegTests
import pytest
import qt
import slicer
from cmake_lists import INSTALLED, REPOSITORY


@pytest.mark.parametrize("files", INSTALLED, ids=lambda files: files.variable)
def test_cmake_lists_the_files_on_disk(files):
    assert files.listed() == files.on_disk(), "run: python Testing/extension/cmake_lists.py"


@pytest.mark.parametrize("file", LiverFuzzySegTests.FILES, ids=lambda file: file.stem)
def test_slicers_runner_finds_tests_in_each_file(file):
    """It passes a file in which it finds none, and Slicer has neither pytest nor the host."""
    assert f"<{file.stem}." in repr(unittest.TestLoader().loadTestsFromName("LiverFuzzySegTests"))
    nodes = list(ast.walk(ast.parse(file.read_text())))
    imported = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert not {each.partition(".")[0] for each in imported} & {"pytest", "host", "PyQt5"}


def test_dropping_the_repository_on_slicer_offers_just_the_module():
    """Slicer looks one level down, outside packages, for a class named like its ASCII file."""
    offered = []
    for path in [*REPOSITORY.glob("*.py"), *REPOSITORY.glob("*/*.py")]:
        if not path.with_name("__init__.py").exists():
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.ClassDef) and node.name == path.stem:
                    offered.append((path, [ast.unparse(base) for base in node.bases]))
    module = REPOSITORY / "LiverFuzzySeg" / "LiverFuzzySeg.py"
    assert offered == [(module, ["ScriptedLoadableModule"])]
    assert module.read_bytes().isascii()
    assert list(module.parent.glob("*.py")) == [module]


def test_the_index_entry_and_the_icon_suit_the_extensions_catalogue():
    entry = json.loads((REPOSITORY / "LiverFuzzySeg.json").read_text())
    assert entry.keys() >= {"$schema", "category", "scm_url"}
    assert entry["category"] in slicer.modules.liverfuzzyseg.categories
    assert (
        f'CONTRIBUTORS "{slicer.modules.liverfuzzyseg.contributors[0]}"'
        in (REPOSITORY / "CMakeLists.txt").read_text()
    )
    icon = qt.QPixmap(str(REPOSITORY / "Resources" / "Icons" / "LiverFuzzySeg.png"))
    assert (icon.width(), icon.height()) == (128, 128)
    assert not slicer.modules.liverfuzzyseg.icon.isNull()


_USE_THE_INSTALLED_MODULE = """
import os, LiverFuzzySegLib, numpy
assert os.path.dirname(LiverFuzzySegLib.__path__[0]) == os.path.dirname(slicer.modules.liverfuzzyseg.path)
assert not slicer.modules.liverfuzzyseg.icon.isNull()
image = slicer.util.addVolumeFromArray(numpy.repeat(numpy.int16([10, 200]), 32).reshape(4, 4, 4))
classes = slicer.util.getModuleLogic("LiverFuzzySeg").cluster(image, method="FCM", classes=2, smoothing_mm=0)
print(*classes.centers.round())
"""


def test_the_module_loads_and_computes_from_the_installed_layout(tmp_path):
    modules = tmp_path / "Extensions é 肝" / "lib" / "Slicer-5.12" / "qt-scripted-modules"
    for files in INSTALLED:
        for name in files.listed():
            (modules / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(files.folder / name, modules / name)
    command = [slicer.app.applicationFilePath(), "--testing", "--no-main-window"]
    command += ["--additional-module-paths", modules, "--python-code", _USE_THE_INSTALLED_MODULE]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (0, "10.0 200.0\n"), finished.stderr
