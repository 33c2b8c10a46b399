"""Reshaping a lesion by clicks, and its classes."""

import numpy as np
import slicer
from LiverFuzzySegScenes import (
    PARENCHYMA,
    SceneCase,
    addSegmentation,
    addTransform,
    addVolume,
    ball,
    contentOf,
    dice,
    needsViews,
    truth,
    voxelsOf,
)
from LiverFuzzySegTesting import choose, click, clickInSlice, expand

# Two balls that overlap a little, and one far away.
LEFT, RIGHT, FAR = (84, -40, 12), (62, -54, 12), (-12, 58, 24)
DIAMETER_MM = 28


class LiverFuzzySegLesionTest(SceneCase):
    def setUp(self):
        super().setUp()
        slicer.mrmlScene.RemoveNode(self.ct)
        self.truth = truth(tuple((centre, DIAMETER_MM, -55) for centre in (LEFT, RIGHT, FAR)))
        self.ct, self.section = addVolume(self.truth["ct"], "Pair"), self.panel.lesion
        self.left, self.right, far = (
            ball(self.truth["ct"], each, DIAMETER_MM) for each in (LEFT, RIGHT, FAR)
        )
        masks = {"Liver": self.truth["liver"].voxels, "Lesion 1": self.left | self.right, "Lesion 2": far}
        drawn = addSegmentation(self.ct, "Drawn", masks)
        self.node = self.logic.adopt(drawn, self.ct)
        slicer.mrmlScene.RemoveNode(drawn)
        self.panel.state.chooseResult(self.node, self.ct)
        expand(self.section.box)
        self.addCleanup(setattr, self.section.box, "collapsed", True)
        self.addCleanup(setattr, self.section.overlaySelector, "currentIndex", 0)
        self.settle()

    def place(self, button, *points):
        click(button)
        for point in points:
            clickInSlice(point)
        self.settle()

    def assertOutlines(self, number, voxels):
        self.assertGreater(dice(voxelsOf(self.node, f"lesion-{number}", self.ct), voxels), 0.85)

    @needsViews
    def test_split_and_merge_are_one_undo_step_each(self):
        self.assertEqual(self.section.splitButton.toolTip, "Select a lesion first.")
        self.selectLesion(1)
        before = contentOf(self.node, self.ct)
        self.place(self.section.splitButton, LEFT, RIGHT)
        self.assertOutlines(1, self.left)
        self.assertOutlines(3, self.right)
        split = contentOf(self.node, self.ct)
        self.selectLesion(3)
        for point, said in ((PARENCHYMA, "Click within"), (FAR, "apart")):
            self.place(self.section.mergeButton, point)
            self.assertIn(said, self.section.messageLabel.text)
        self.place(self.section.mergeButton, LEFT)
        self.assertEqual((list(self.rows()), self.panel.state.result.selected), ([1, 2], 1))
        self.assertOutlines(1, self.left | self.right)
        for content in (split, before):
            self.press(self.review.undoButton)
            self.assertEqual(contentOf(self.node, self.ct), content)

    @needsViews
    def test_a_diameter_replaces_the_pieces_within_it_in_one_undo_step(self):
        self.selectLesion(1)
        self.place(self.section.splitButton, LEFT, RIGHT)
        split = contentOf(self.node, self.ct)
        self.place(self.review.diameterButton, (96, -32, 12), (50, -62, 12))
        self.press(self.review.diameterButton)
        self.assertEqual(list(self.rows()), [1, 2])
        self.press(self.review.undoButton)
        self.assertEqual(contentOf(self.node, self.ct), split)

    @needsViews
    def test_not_this_and_this_too_change_only_the_selected_lesion(self):
        self.selectLesion(1)
        other = contentOf(self.node, self.ct)["lesion-2"]
        self.place(self.section.trimButton, RIGHT)
        self.assertOutlines(1, self.left)
        self.place(self.section.extendButton, RIGHT)
        self.assertOutlines(1, self.left | self.right)
        self.assertEqual(contentOf(self.node, self.ct)["lesion-2"], other)
        self.press(self.review.undoButton)
        self.assertOutlines(1, self.left)

    def test_points_and_maps_are_where_the_views_show_them_and_a_second_run_keeps_a_split(self):
        shift = np.array([40, -25, 70])
        transform = addTransform(np.eye(4) + np.outer([*shift, 0], [0, 0, 0, 1]))
        for each in (self.ct, self.node):
            each.SetAndObserveTransformNodeID(transform.GetID())
        self.assertEqual(self.logic.splitLesion(self.node, 1, LEFT + shift, RIGHT + shift), 3)
        self.logic.update(self.node)
        self.assertEqual([self.logic.lesionAt(self.node, each + shift) for each in (LEFT, RIGHT)], [1, 3])
        bounds = np.zeros(6)
        self.logic.lesionClasses(self.node, 2).nodes.labels.GetRASBounds(bounds)
        np.testing.assert_allclose(bounds.reshape(3, 2).mean(axis=1), FAR + shift, atol=5)

    def test_the_classes_of_a_lesion_make_up_its_membership(self):
        found = self.logic.lesionClasses(self.node, 2)
        lesionHu, liverHu = found.centers[[found.shares.argmax(), found.shares.argmin()]]
        self.assertTrue(
            50 < lesionHu < 80 and 95 < liverHu < 125, "the phantom has 55 and 110 HU, and is smoothed"
        )
        maps = np.array([slicer.util.arrayFromVolume(each) for each in found.nodes.memberships])
        classified = slicer.util.arrayFromVolume(found.nodes.labels) > 0
        np.testing.assert_allclose(maps.sum(axis=0), classified, atol=1e-3)
        whole = slicer.util.arrayFromVolume(found.nodes.lesionMembership)
        self.assertGreater(whole[tuple(np.array(whole.shape) // 2)], 0.8)

    @needsViews
    def test_the_classes_that_are_shown_follow_the_selection_and_leave_nothing_behind(self):
        self.selectLesion(1)
        volumes = slicer.util.getNodesByClass("vtkMRMLVolumeNode")
        choose(self.section.overlaySelector, "Its classes")
        self.settle()
        self.assertEqual(self.section.nodes.overlaid.GetName(), "Lesion 1 classes")
        self.assertIn("% lesion", self.section.legendLabel.text)
        choose(self.section.overlaySelector, "Membership in class 1")
        self.selectLesion(2)
        self.assertEqual(self.section.nodes.overlaid.GetName(), "Lesion 2 membership 1")
        choose(self.section.overlaySelector, "Only the outline")
        self.settle()
        self.assertEqual(slicer.util.getNodesByClass("vtkMRMLVolumeNode"), volumes)
