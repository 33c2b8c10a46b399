"""The host notices what Slicer would refuse or only print, and its views and input are real."""

import importlib
import os
import subprocess
import threading

import ctk
import numpy as np
import pytest
import qt
import slicer
import vtk
from host import problems
from LiverFuzzySegTesting import answering, choose, click, clickInSlice, clickRow, expand, pressKey


@pytest.fixture
def form():
    slicer.mrmlScene.Clear(0)
    window = qt.QWidget()
    layout = qt.QVBoxLayout(window)
    window.show()

    def add(widget):
        layout.addWidget(widget)
        return widget

    yield add
    window.close()
    slicer.util.mainWindow().activateWindow()


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("qt.QLabel('a').text()", TypeError),
        ("qt.QPushButton().segment = 1", AttributeError),
        ("qt.QLabel('a', parent=None)", ValueError),
        ("qt.QSpinBox().setValue(np.float64(2))", ValueError),
        ("qt.QComboBox().addItems({'a': 1}.keys())", ValueError),
        ("qt.pyqtSignal", AttributeError),
        ("ctk.ctkSliderWidget().setMinimum(1)", AttributeError),
        ("ctk.ctkCollapsibleButton('Inputs')", ValueError),
        ("slicer.qMRMLNodeComboBox().setNoneEnabled(True)", AttributeError),
        ("slicer.qMRMLNodeComboBox().currentNodeID()", TypeError),
        ("slicer.app.layoutManager().layout()", TypeError),
    ],
)
def test_what_pythonqt_refuses_is_refused(statement, error):
    with pytest.raises(error):
        exec(statement, {"qt": qt, "ctk": ctk, "slicer": slicer, "np": np})


def test_an_exception_in_a_handler_is_a_problem(form):
    button = form(qt.QPushButton())
    button.connect("clicked()", lambda: 1 / 0)
    click(button)
    assert "ZeroDivisionError" in problems.take()[0]


def test_an_exception_in_a_vtk_observer_is_a_problem():
    subject = vtk.vtkObject()
    subject.AddObserver("ModifiedEvent", lambda *_: 1 / 0)
    subject.Modified()
    assert "ZeroDivisionError" in problems.take()[0]


def test_a_failed_connect_is_a_problem():
    assert not slicer.qMRMLNodeComboBox().connect("currentNodeChanged(vtkMRMLVolumeNode*)", print)
    assert "Failed connect" in problems.take()[0]


def test_a_vtk_error_is_a_problem():
    assert slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMisspeltNode") is None
    assert "vtkMRMLMisspeltNode" in "".join(problems.take())


def test_a_qt_call_from_another_thread_is_a_problem():
    label = qt.QLabel()

    def misuse():
        with pytest.raises(RuntimeError):
            label.setText("late")

    thread = threading.Thread(target=misuse)
    thread.start()
    thread.join()
    assert "another thread" in problems.take()[0]
    assert label.text == ""


@pytest.mark.parametrize("package", ["numba", "skimage", "matplotlib", "jinja2", "psutil"])
def test_packages_that_slicer_lacks_are_missing_here_and_in_pythonslicer(package):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(package)
    child = subprocess.run(["PythonSlicer", "-c", f"import {package}"], capture_output=True, text=True)
    assert f"No module named '{package}'" in child.stderr


def test_pythonslicer_prefers_its_own_packages_to_pythonpath(tmp_path):
    (tmp_path / "packaging.py").write_text("raise SystemExit(3)")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert subprocess.run(["PythonSlicer", "-c", "import packaging"], env=environment).returncode == 0


def test_a_user_cannot_click_into_a_collapsed_section(form):
    section = form(ctk.ctkCollapsibleButton())
    section.collapsed = True
    layout, shown, hidden = qt.QVBoxLayout(section), qt.QCheckBox("a"), qt.QCheckBox("b")
    layout.addWidget(shown)
    layout.addWidget(hidden)
    slicer.app.processEvents()
    hidden.visible = False
    shown.visible = True
    with pytest.raises(AssertionError, match="hidden or collapsed"):
        click(shown)
    expand(section)
    click(shown)
    assert shown.checked
    assert not hidden.visible


def test_a_node_selector_follows_the_scene(form):
    selector, seen = form(slicer.qMRMLNodeComboBox()), []
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
    selector.setMRMLScene(slicer.mrmlScene)
    selector.connect("currentNodeChanged(vtkMRMLNode*)", seen.append)
    first, second = (slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name) for name in "ab")
    choose(selector, "b")
    slicer.mrmlScene.RemoveNode(second)
    slicer.mrmlScene.Clear(0)
    assert seen == [first, second, first, None]


def test_keys_reach_shortcuts_and_clicks_reach_rows(form):
    table, fired = form(qt.QTableWidget(3, 1)), []
    shortcut = qt.QShortcut(qt.QKeySequence("Ctrl+Z"), table)
    shortcut.connect("activated()", lambda: fired.append(table.currentRow()))
    clickRow(table, 1)
    pressKey(table, "Down")
    pressKey(table, "Ctrl+Z")
    assert fired == [2]


def test_dialogs_can_be_answered(tmp_path):
    with answering(tmp_path):
        assert qt.QFileDialog.getExistingDirectory(None, "Folder") == str(tmp_path)
    with answering(qt.QMessageBox.No):
        assert qt.QMessageBox.question(None, "Title", "Sure?") == qt.QMessageBox.No


@pytest.fixture
def cube():
    """A grey volume with a red segment in its middle."""
    slicer.mrmlScene.Clear(0)
    voxels = np.zeros((40, 40, 40), np.uint8)
    voxels[10:30, 10:30, 10:30] = 1
    volume = slicer.util.addVolumeFromArray(voxels)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Cube")
    node.CreateDefaultDisplayNodes()
    node.GetSegmentation().AddEmptySegment("cube", "Cube", (1, 0, 0))
    slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, node, "cube", volume)
    slicer.util.setSliceViewerLayers(background=volume, fit=True)
    return node


def test_slice_and_3d_views_show_a_segment(cube):
    manager = slicer.app.layoutManager()
    cube.CreateClosedSurfaceRepresentation()
    slicer.util.resetThreeDViews()
    slicer.util.forceRenderAllViews()
    for view in (manager.sliceWidget("Red").sliceView(), manager.threeDWidget(0).threeDView()):
        colour = view.grab().toImage().pixelColor(view.width // 2, view.height // 2)
        assert colour.red() > colour.green() + 80


def test_a_click_in_a_slice_places_a_point(cube):
    points = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    slicer.modules.markups.logic().SetActiveList(points)
    slicer.modules.markups.logic().StartPlaceMode(False)
    clickInSlice((12, 25, 17))
    assert points.GetNumberOfDefinedControlPoints() == 1
    assert points.GetNthControlPointPositionWorld(0) == pytest.approx((12, 25, 17), abs=0.2)


def test_a_scene_survives_saving_and_the_views_survive_loading(cube, tmp_path):
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    test_slice_and_3d_views_show_a_segment(slicer.util.getNode("Cube"))


def test_segment_editor_undoes_to_a_saved_state(cube):
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert editor.segmentationNode() is cube
    editor.saveStateForUndo()
    cube.GetSegmentation().RemoveSegment("cube")
    editor.undo()
    assert cube.GetSegmentation().GetSegmentIDs() == ("cube",)
