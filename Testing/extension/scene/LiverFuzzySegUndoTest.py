"""Undo and redo, of the module's edits and of Segment Editor's."""

import numpy as np
import slicer
import vtk
from LiverFuzzySegScenes import (
    LARGE,
    PARENCHYMA,
    SceneCase,
    ball,
    contentOf,
    lines,
    needsViews,
    paint,
    voxelsOf,
)
from LiverFuzzySegTesting import choose, click, expand
from LiverFuzzySegUI.logic.session import session
from LiverFuzzySegUI.scene.surfaces import SURFACE


class LiverFuzzySegUndoTest(SceneCase):
    def test_every_action_is_one_undo_step(self):
        node, review = self.applied(), self.review
        self.assertFalse(review.undoButton.enabled)
        self.selectLesion(2)
        history = [(contentOf(node, self.ct), self.rows())]
        expand(self.panel.lesion.box)
        actions = (
            (click, self.panel.lesion.loosenButton),
            (click, self.panel.lesion.tightenButton),
            (choose, review.selected.typeBox, "Metastasis"),
            (choose, review.selected.typeBox, "Not stated"),
            (click, review.selected.targetBox),
            (click, review.rejectButton),
            (click, review.acceptAllButton),
        )
        for step, (act, *arguments) in enumerate(actions):
            act(*arguments)
            self.settle()
            history.append((contentOf(node, self.ct), self.rows()))
            self.assertNotEqual(history[-1], history[-2], step)
        self.assertFalse(node.GetDisplayNode().GetSegmentVisibility("lesion-2"))
        self.assertTrue(slicer.util.saveScene(str(self.folder / "saving is no step.mrb")))
        self.settle()
        for state in history[-2::-1]:
            self.press(review.undoButton)
            self.assertEqual(self.rows(), state[1])
            self.assertTrue(contentOf(node, self.ct) == state[0])
        self.assertFalse(review.undoButton.enabled)
        self.assertTrue(node.GetDisplayNode().GetSegmentVisibility("lesion-2"))
        for state in history[1:]:
            self.press(review.redoButton)
            self.assertEqual(self.rows(), state[1])
        self.assertFalse(review.redoButton.enabled)

    def test_segment_editors_undo_takes_back_one_step_only(self):
        node = self.applied()
        editor = paint(node, self.ct, "lesion-1", ball(self.truth["ct"], PARENCHYMA, 16))
        painted = voxelsOf(node, "lesion-1", self.ct)
        self.logic.reject(node, 2)
        editor.undo()
        self.settle()
        self.assertEqual(self.states()[2], "to review")
        self.assertTrue(node.GetDisplayNode().GetSegmentVisibility("lesion-2"))
        np.testing.assert_array_equal(voxelsOf(node, "lesion-1", self.ct), painted)

    def test_undo_brings_back_what_was_deleted_whether_or_not_surfaces_are_shown(self):
        node = self.applied()
        segmentation, before = node.GetSegmentation(), list(contentOf(node, self.ct).items())
        node.RemoveClosedSurfaceRepresentation()
        self.logic.loosen(node, 1)
        loose = list(contentOf(node, self.ct).items())
        self.assertTrue(slicer.util.saveScene(str(self.folder / "shares layers.mrb")))
        segmentation.RemoveSegment("lesion-2")
        node.CreateClosedSurfaceRepresentation()
        for step, content in ((self.logic.undo, loose), (self.logic.undo, before), (self.logic.redo, loose)):
            step(node)
            self.assertEqual(list(contentOf(node, self.ct).items()), content)
            for key, _voxels in content:
                self.assertTrue(segmentation.GetSegment(key).GetRepresentation(SURFACE).GetNumberOfPoints())

    @needsViews
    def test_the_slice_view_follows_an_edit_and_its_undo(self):
        node, view = self.applied(), slicer.app.layoutManager().sliceWidget("Red")
        view.mrmlSliceNode().JumpSliceByCentering(*LARGE[0])

        self.review.labels.nodes[view.mrmlSliceNode()].SetDisplayVisibility(False)

        def picture():
            view.sliceView().forceRender()
            capture = vtk.vtkWindowToImageFilter()
            capture.SetInput(view.sliceView().renderWindow())
            capture.Update()
            return vtk.util.numpy_support.vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars()).copy()

        before = picture()
        paint(node, self.ct, "lesion-1", ball(self.truth["ct"], (72, -32, 12), 20))
        painted = picture()
        self.assertTrue((painted != before).any())
        for step, expected in ((self.logic.undo, before), (self.logic.redo, painted)):
            step(node)
            np.testing.assert_array_equal(picture(), expected)

    def test_a_decision_and_its_undo_are_changes_that_slicer_offers_to_save(self):
        node = self.applied()
        for step in (lambda: self.logic.accept(node, 1), lambda: self.logic.undo(node)):
            self.assertTrue(slicer.util.saveNode(node, str(self.folder / "result.seg.nrrd")))
            self.assertFalse(node.GetModifiedSinceRead())
            step()
            self.assertTrue(node.GetModifiedSinceRead())

    def test_change_of_state_and_its_undo_rewrite_and_resend_no_voxels(self):
        node = self.apply()
        result = self.logic.result(node)
        stamps = result.records().maskStamps()
        self.logic.redo(self.logic.undo(self.logic.reject(node, 2)))
        self.assertEqual(result.lesions()[2].state, "rejected")
        self.assertEqual(result.records().maskStamps(), stamps)
        sent = session().queue.run(result.records().argument(session().worker.held))
        self.assertEqual(
            [sent.scan.volume, *(segment.layer for segment in sent.segments)], [None] * (1 + len(stamps))
        )

    def test_moved_calipers_are_measured_kept_and_undone(self):
        node = self.applied()
        self.selectLesion(1)
        automatic, (long, _short) = self.rows()[1][1], lines()
        level = long.GetNthControlPointPosition(0)[2]
        slicer.util.updateMarkupsControlPointsFromArray(long, np.array([[50, -54, level], [95, -54, level]]))
        self.review.table.selectRow(1)  # before the panel has noticed: they still belong to the first lesion
        self.settle()
        self.assertEqual(self.rows()[1][1], "45.0")
        self.assertEqual(f"{long.GetLineLengthWorld():.1f}", self.rows()[2][1])
        self.selectLesion(1)
        long.SetNthControlPointPosition(1, 95, -54, level + 30)
        self.settle()
        self.assertIn("axial plane", self.review.messageLabel.text)
        self.assertAlmostEqual(long.GetLineLengthWorld(), 45)
        long.SetNthControlPointPosition(1, 100, -54, level)
        self.assertEqual(self.logic.measure(node)["lesions"][0]["long_axis_mm"], 50)
        self.settle()
        expand(self.panel.lesion.box)
        self.press(self.panel.lesion.calipersButton)
        self.assertEqual(self.rows()[1][1], automatic)
        self.press(self.review.undoButton)
        self.assertEqual(self.rows()[1][1], "50.0")
