"""The blocking calls on bare slicer-core: a scene, but no application, no Qt and no set-up."""

import os
import subprocess
import sys

from cmake_lists import REPOSITORY

_SCRIPT = """
import sys, types, slicer

slicer.mrmlScene = slicer.vtkMRMLScene()
slicer.modules = types.SimpleNamespace()
bases = [f"ScriptedLoadableModule{kind}" for kind in ("", "Logic", "Test", "Widget")]
sys.modules["slicer.ScriptedLoadableModule"] = types.SimpleNamespace(**{n: type(n, (), {}) for n in bases})
sys.modules["slicer.i18n"] = types.SimpleNamespace(tr=str, translate=lambda _context, text: text)
sys.modules["qt"] = types.ModuleType("qt")
sys.path.insert(0, sys.argv[1])
from LiverFuzzySeg import LiverFuzzySegLogic

logic = LiverFuzzySegLogic()
volumeNode = logic.loadPhantom(spacing_mm=(5, 3, 3))
node = logic.segment(volumeNode, liver=None, output=None, method="GA-FCM")
assert logic.segment(volumeNode, liver=node, output=node, method="FCM") is node
assert len(logic.cluster(volumeNode, mask=node, method="FCM", classes=3).centers) == 3
assert logic.evaluate(node, node)["liver"]["dice"] == 1
logic.undo(logic.reject(node, 1))
assert logic.table(node).GetNumberOfRows() == len(logic.measure(node)["lesions"]) > 0
"""


def test_the_logic_works_where_pip_installed_the_library(tmp_path):
    environment = os.environ | {"LIVERFUZZYSEG_PACKAGES": str(tmp_path / "none"), "PATH": os.defpath}
    command = [sys.executable, "-c", _SCRIPT, REPOSITORY / "LiverFuzzySeg"]
    ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert not (tmp_path / "none").exists()
