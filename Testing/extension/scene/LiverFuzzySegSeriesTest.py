"""A series as Slicer's DICOM module loads it: stacked evenly, under a transform that puts each slice back."""

import numpy as np
import slicer
import vtk
from LiverFuzzySegScenes import LARGE, SceneCase, addLabels, addTransform, addVolume, segmentationNodes

from LiverFuzzySegLib import InputError, Volume


class LiverFuzzySegSeriesTest(SceneCase):
    def load(self, kept, errorMm=0.0):
        """Add some slices of the phantom, numbered from 1, whose stated positions are a little off."""
        ct, kept = self.truth["ct"], np.array(kept)
        true = ct.grid.to_ras([(k, 0, 0) for k in kept])
        true[1:-1:2, 2] += errorMm
        stacked = ct.ijk_to_ras.copy()
        stacked[:3, 2], stacked[:3, 3] = (true[-1] - true[0]) / (len(kept) - 1), true[0]
        node = addVolume(Volume(ct.voxels[kept], stacked), "Series")
        node.SetAttribute("DICOM.instanceNumbers", " ".join(map(str, kept + 1)))
        field, directions = vtk.vtkImageData(), vtk.vtkMatrix4x4()
        field.SetOrigin(node.GetOrigin())
        field.SetDimensions(2, 2, len(kept))
        field.SetSpacing(np.multiply(node.GetSpacing(), (*ct.voxels.shape[:0:-1], 1)))
        field.AllocateScalars(vtk.VTK_DOUBLE, 3)
        shifts = true - np.linspace(true[0], true[-1], len(kept))
        vtk.util.numpy_support.vtk_to_numpy(field.GetPointData().GetScalars())[:] = shifts.repeat(4, axis=0)
        warp = slicer.vtkOrientedGridTransform()
        node.GetIJKToRASDirectionMatrix(directions)
        warp.SetGridDirectionMatrix(directions)
        warp.SetDisplacementGridData(field)
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
        transform.SetAndObserveTransformToParent(warp)
        node.SetAndObserveTransformNodeID(transform.GetID())
        return node

    def adopted(self, volumeNode):
        labels = self.truth["liver"].like(
            self.truth["liver"].voxels * (1 + (self.truth["lesions"].voxels > 0))
        )
        return self.logic.adopt(addLabels(labels.like(labels.voxels.astype(np.uint8))), volumeNode)

    def test_missing_slices_are_refused_with_their_place(self):
        series = self.load([k for k in range(len(self.truth["ct"].voxels)) if not 30 <= k < 40])
        with self.assertRaisesRegex(InputError, "gap of 33 mm between images 30 and 41"):
            self.logic.segment(series)
        self.assertEqual(segmentationNodes(), [])

    def test_uneven_slices_are_said_and_the_widest_step_is_the_thickness(self):
        count = len(self.truth["ct"].voxels)
        node = self.adopted(self.load([*range(count // 2), *range(count // 2, count, 2)]))
        report = self.logic.measure(node)
        self.assertEqual((report["scan"]["slice_mm"], report["scan"]["spacing_mm"][2]), (6, 3))
        self.assertIn("The slices are 3 to 6 mm apart", " ".join(report["warnings"]))
        np.testing.assert_allclose(report["lesions"][0]["center_ras"], LARGE[0], atol=1)
        self.assertIsNotNone(report["lesions"][0]["image_number"])
        series = self.logic.result(node).volumeNode
        self.assertEqual(self.logic.measure(self.logic.adopt(node, series))["scan"], report["scan"])
        saved = self.logic.export(node, self.folder / "uneven") / "segmentation.seg.nrrd"
        again = self.logic.adopt(slicer.util.loadSegmentation(str(saved)), series)
        self.assertEqual(self.logic.measure(again)["scan"], report["scan"])

    def test_rounded_positions_change_nothing_also_when_registered_and_reopened(self):
        count = len(self.truth["ct"].voxels)
        self.ct.SetAttribute("DICOM.instanceNumbers", " ".join(map(str, range(1, count + 1))))
        expected, series = self.logic.measure(self.adopted(self.ct)), self.load(range(count), errorMm=0.005)
        node = self.adopted(series)
        self.assertEqual(self.logic.measure(node), expected)
        turn = addTransform(np.array([[0.8, -0.6, 0, 40], [0.6, 0.8, 0, -25], [0, 0, 1, 70], [0, 0, 0, 1]]))
        for each in (series.GetParentTransformNode(), node):
            each.SetAndObserveTransformNodeID(turn.GetID())
        self.panel.state.chooseResult(node, series)
        self.saveAndReopen()
        self.assertEqual(self.panel.state.report, expected)
