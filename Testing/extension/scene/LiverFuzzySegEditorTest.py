"""Work in Segment Editor, however that was opened, loses nothing and is not undone by a second run."""

from pathlib import Path

import numpy as np
import slicer
from LiverFuzzySegScenes import LARGE, MEDIUM, SceneCase, addSegmentation, ball, paint, voxelsOf
from LiverFuzzySegTesting import runInNewSlicer

EDITOR = slicer.vtkMRMLSegmentEditorNode
_EDIT_A_SAVED_RESULT = """
slicer.util.loadScene({scene!r})
editor = slicer.util.getModuleWidget("SegmentEditor").editor
editor.setSegmentationNode(slicer.util.getNode("Liver of CT"))
assert not hasattr(slicer.modules, "LiverFuzzySegWidget")
assert editor.mrmlSegmentEditorNode().GetOverwriteMode() == slicer.vtkMRMLSegmentEditorNode.OverwriteNone
"""


class LiverFuzzySegEditorTest(SceneCase):
    def test_the_brush_erases_nothing_else_of_a_result_and_other_segmentations_keep_their_mode(self):
        node, other = self.applied(), addSegmentation(self.ct, "Organs", {})
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        slicer.util.getModuleWidget("SegmentEditor").selectParameterNode()
        editor.mrmlSegmentEditorNode().SetOverwriteMode(EDITOR.OverwriteAllSegments)
        before = {key: voxelsOf(node, key, self.ct) for key in ("liver", "lesion-1", "portal")}
        paint(node, self.ct, "lesion-2", ball(self.truth["ct"], LARGE[0], 80))
        for key, voxels in before.items():
            np.testing.assert_array_equal(voxelsOf(node, key, self.ct), voxels)
        editor.setSegmentationNode(other)
        self.assertEqual(editor.mrmlSegmentEditorNode().GetOverwriteMode(), EDITOR.OverwriteAllSegments)

    def test_that_holds_before_the_module_was_ever_opened(self):
        scene, done = Path(__file__).resolve().parents[2] / "released" / "scene.mrb", self.folder / "done"
        code = _EDIT_A_SAVED_RESULT.format(scene=str(scene)) + f"open({str(done)!r}, 'w').close()"
        ran = runInNewSlicer("--no-main-window", "--python-code", code, TMPDIR=str(self.folder))
        self.assertTrue(done.exists(), ran.stderr)

    def test_the_panel_follows_a_node_that_was_given_another_segmentation(self):
        node, other = self.applied(), slicer.vtkSegmentation()
        other.DeepCopy(node.GetSegmentation())
        node.SetAndObserveSegmentation(other)
        self.logic.reject(node, 2)
        self.settle()
        self.assertEqual(self.states()[2], "rejected")
        self.assertFalse(node.GetDisplayNode().GetSegmentVisibility("lesion-2"))

    def counted(self, node):
        return [round(row["center_ras"][0] / 10) for row in self.logic.measure(node)["lesions"]]

    def test_a_deleted_or_erased_lesion_does_not_return_also_after_other_work_and_reopening(self):
        node = self.applied()
        node.GetSegmentation().RemoveSegment("lesion-3")
        self.logic.accept(node, 1)
        node.GetSegmentation().ClearSegment("lesion-2")
        node = self.saveAndReopen()
        left = self.counted(node)
        self.assertEqual(len(left), 1)
        self.assertEqual(self.counted(self.logic.update(node)), left)
        self.assertEqual(self.counted(self.logic.segment(self.ct, output=node, method="fcm")), left)
        self.logic.addLesion(node, MEDIUM[0])
        self.assertEqual(len(self.counted(self.logic.update(node))), 2, "pointing at it is a newer decision")

    def test_a_lesion_that_only_an_undo_took_away_is_found_again(self):
        node = self.logic.segment(self.ct, detect=False)
        self.logic.undo(self.logic.segment(self.ct, output=node))
        self.assertEqual(self.counted(node), [])
        self.assertEqual(len(self.counted(self.logic.segment(self.ct, output=node))), 3)
