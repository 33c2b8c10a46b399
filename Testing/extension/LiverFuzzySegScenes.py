"""Small scenes with a known truth, and ways to read and edit them that do not go through the module."""

import contextlib
import functools
import itertools
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import slicer
import vtk
from LiverFuzzySegTesting import PanelCase, choose, click, clickRow, waitUntil
from LiverFuzzySegUI.jobs.tasks import tasks
from LiverFuzzySegUI.logic.base import LogicBase
from LiverFuzzySegUI.logic.session import session
from LiverFuzzySegUI.scene import display
from LiverFuzzySegUI.scene.result import attach

SPACING_MM = (3.0, 2.0, 2.0)
# Centre, diameter and contrast. Detection numbers them in this order, by size.
LARGE, MEDIUM, SMALL = ((72, -54, 12), 36, -55), ((92, 52, 18), 26, -55), ((-12, 58, 24), 18, -60)
PARENCHYMA = (112, 4, -22)

needsViews = unittest.skipIf(slicer.util.mainWindow() is None, "needs the main window")


@functools.cache
def truth(lesions=(LARGE, MEDIUM, SMALL), **options):
    options = {"spacing_mm": SPACING_MM, **options}
    return session().queue.run(LogicBase().call(tasks.phantom, lesions, **options))


def addVolume(volume, name, className="vtkMRMLScalarVolumeNode"):
    voxels = volume.voxels.astype(np.uint8) if volume.voxels.dtype == bool else volume.voxels
    return slicer.util.addVolumeFromArray(voxels, volume.ijk_to_ras, name, className)


def addLabels(volume, name="Given"):
    return addVolume(volume, name, "vtkMRMLLabelMapVolumeNode")


def addSegmentation(volumeNode, name, masks):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    for segmentName, voxels in masks.items():
        addSegment(node, volumeNode, segmentName, voxels)
    return node


def addSegment(node, volumeNode, name, voxels):
    segmentId = node.GetSegmentation().AddEmptySegment("", name, (1, 1, 0))
    slicer.util.updateSegmentBinaryLabelmapFromArray(voxels.astype(np.uint8), node, segmentId, volumeNode)
    return segmentId


def addTransform(matrix):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, matrix)
    return node


def putInOneStudy(*nodes):
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
    study = hierarchy.CreateStudyItem(
        hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient"), "Study"
    )
    for node in nodes:
        hierarchy.CreateItem(study, node)
    return hierarchy, study


def ball(volume, centre, diameter):
    ras = volume.grid.to_ras(np.moveaxis(np.indices(volume.voxels.shape), 0, -1))
    return np.linalg.norm(ras - centre, axis=-1) <= diameter / 2


def voxelsOf(node, segmentId, volumeNode):
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, segmentId, volumeNode).astype(bool)


def contentOf(node, volumeNode):
    segmentation = node.GetSegmentation()
    return {
        key: (segmentation.GetSegment(key).GetName(), voxelsOf(node, key, volumeNode).tobytes())
        for key in segmentation.GetSegmentIDs()
    }


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def paint(node, volumeNode, segmentId, voxels, *, overwrite=None):
    """Add voxels as a brush does, through Segment Editor's logic and with its undo step."""
    widget = slicer.util.getModuleWidget("SegmentEditor")
    widget.selectParameterNode()
    editor = widget.editor
    editor.setSegmentationNode(node)
    editor.setSourceVolumeNode(volumeNode)
    editor.setCurrentSegmentID(segmentId)
    if overwrite is not None:
        editor.mrmlSegmentEditorNode().SetOverwriteMode(overwrite)
    editor.saveStateForUndo()
    brush = slicer.vtkOrientedImageData()
    brush.DeepCopy(volumeNode.GetImageData())
    ijkToRas = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(ijkToRas)
    brush.SetImageToWorldMatrix(ijkToRas)
    brush.GetPointData().SetScalars(
        vtk.util.numpy_support.numpy_to_vtk(voxels.astype(np.uint8).ravel(), True)
    )
    logic = slicer.vtkSlicerSegmentEditorLogic()
    logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
    logic.SetMRMLScene(slicer.mrmlScene)
    logic.SetSegmentEditorNode(editor.mrmlSegmentEditorNode())
    logic.ModifySegmentByLabelmap(node, segmentId, brush, logic.ModificationModeAdd, False, False)
    logic.SetSegmentEditorNode(None)
    return editor


def shownAt(sliceNode, ras):
    """Return the mean HU that a slice view's background has around a point of the views."""
    composite = slicer.app.applicationLogic().GetSliceLogic(sliceNode).GetSliceCompositeNode()
    node, toIndex = slicer.mrmlScene.GetNodeByID(composite.GetBackgroundVolumeID()), vtk.vtkMatrix4x4()
    own = [0.0] * 3
    node.TransformPointFromWorld([float(each) for each in ras], own)
    node.GetRASToIJKMatrix(toIndex)
    i, j, k = (round(each) for each in toIndex.MultiplyPoint([*own, 1])[:3])
    return slicer.util.arrayFromVolume(node)[k, j - 1 : j + 2, i - 1 : i + 2].mean()


def lines():
    return slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")


def segmentationNodes():
    return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


class SceneCase(PanelCase):
    """Has the phantom in the scene as `ct`, and fails a test that leaves a temporary file behind."""

    _applied = None

    def setUp(self):
        super().setUp()
        if (
            slicer.util.mainWindow() is not None
        ):  # drawing in 3D without a graphics card takes most of the time
            slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
        self.panel, self.review = self.widget.panel, self.widget.panel.review
        self.settle()
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.object(tempfile, "tempdir", str(self.scratch)))
        self.truth = truth()
        self.ct = addVolume(self.truth["ct"], "CT")

    def tearDown(self):
        self.settle()
        waitUntil(lambda: not list(self.scratch.glob("LiverFuzzySeg-*")), 30)

    def settle(self):
        """Wait for every job, and for those that the panel starts when one ends."""
        for _ in range(2):
            waitUntil(lambda: not session().queue.jobs)
            self.panel.state.refresh()
        waitUntil(lambda: not session().queue.jobs)
        self.panel.state.refresh()

    @contextlib.contextmanager
    def holdingJobs(self):
        """Keep the jobs that are started meanwhile from running, as a slow computer would."""
        blocker = session().queue.start(None for _ in itertools.count())
        try:
            yield
        finally:
            blocker.cancel()

    def press(self, button):
        click(button)
        self.settle()

    def apply(self):
        """Segment the phantom within its true liver, through the panel."""
        addLabels(self.truth["liver"])
        self.settle()
        choose(self.panel.segment.liverSelector, "Given")
        self.press(self.panel.segment.applyButton)
        self.assertEqual(self.panel.segment.messageLabel.text, "")
        return self.panel.state.resultNode

    def applied(self):
        """Return what `apply` does. Only the first test computes it; the others get a copy."""
        if SceneCase._applied is None:
            node, kept = self.apply(), slicer.vtkSegmentation()
            kept.DeepCopy(node.GetSegmentation())
            SceneCase._applied = kept
            return node
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Liver of CT")
        attach(node, self.ct)
        result = self.logic.result(node)
        with result.history.edit():
            node.GetSegmentation().DeepCopy(SceneCase._applied)
            result.dress()
        display.showFirstResult(node, self.ct)
        self.panel.state.chooseResult(node, self.ct)
        self.panel.state.chooseLiver(addLabels(self.truth["liver"]), "")
        self.settle()
        return node

    def selectLesion(self, number):
        clickRow(self.review.table, list(self.rows()).index(number))
        self.settle()

    def rows(self):
        """The cells of the panel's table, by lesion number."""
        table = self.review.table
        rows = [
            [table.item(row, column).text() for column in range(table.columnCount)]
            for row in range(table.rowCount)
        ]
        return {int(cells[0]): cells for cells in rows}

    def states(self):
        return {number: cells[-1] for number, cells in self.rows().items() if cells[-1] != "suggested"}

    def saveAndReopen(self):
        path = str(self.folder / "scene.mrb")
        self.assertTrue(slicer.util.saveScene(path))
        slicer.mrmlScene.Clear(0)
        self.settle()
        self.assertEqual(self.rows(), {})
        slicer.util.loadScene(path)
        self.settle()
        self.ct = self.panel.state.volumeNode
        return self.panel.state.resultNode
