"""One key for each lesion, what the views tell meanwhile, and a report that is signed."""

import numpy as np
import qt
import slicer
from LiverFuzzySegLayouts import layoutFaults
from LiverFuzzySegScenes import (
    LARGE,
    MEDIUM,
    PARENCHYMA,
    SMALL,
    SceneCase,
    addSegmentation,
    ball,
    lines,
    needsViews,
    voxelsOf,
)
from LiverFuzzySegTesting import (
    click,
    clickHeading,
    clickInSlice,
    expand,
    pick,
    pressKey,
    turnWheel,
    typeText,
)


@needsViews
class LiverFuzzySegReadingTest(SceneCase):
    def keys(self, keys):
        for key in keys:
            pressKey(self.review.table, key)
        self.settle()

    @property
    def selected(self):
        return self.panel.state.result.selected

    def labels(self, name="Red"):
        (node,) = (node for view, node in self.review.labels.nodes.items() if view.GetLayoutName() == name)
        return {node.GetNthControlPointLabel(each) for each in range(node.GetNumberOfControlPoints())}

    def test_the_first_screen_is_the_ct_the_method_and_apply(self):
        self.settle()
        section = self.panel.segment
        labels = slicer.util.findChildren(section.box, className="QLabel")
        self.assertEqual({each.text for each in labels if each.visible and each.text}, {"CT:", "Method:"})
        self.assertEqual(
            [each for each in self.panel.sections if not each.box.collapsed and each.box.visible], [section]
        )

    def test_one_key_decides_each_lesion_however_fast_and_undo_goes_back_to_it(self):
        self.apply()
        self.assertEqual(self.selected, 1)
        with self.holdingJobs():
            for key, centre in (("A", MEDIUM[0]), ("X", SMALL[0]), ("A", SMALL[0])):
                pressKey(self.review.table, key)
                view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
                np.testing.assert_allclose(
                    slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3], centre, atol=5
                )
        self.settle()
        self.assertEqual(self.states(), {1: "accepted", 2: "rejected", 3: "accepted"})
        self.assertFalse(self.review.acceptAllButton.visible)
        self.keys("ZZ")
        self.assertEqual((self.selected, self.states()[2]), (2, "to review"))

    def test_the_table_sorts_and_the_keys_follow_its_order(self):
        self.applied()
        self.addCleanup(clickHeading, self.review.table, 0)
        self.assertIn("VII", self.rows()[1][6].split("/"))
        for order in ([1, 2, 3], [3, 2, 1]):
            clickHeading(self.review.table, 1)
            self.assertEqual(list(self.rows()), order)
        self.selectLesion(3)
        self.keys("A")
        self.assertEqual((self.selected, self.review.table.currentRow()), (2, 1))

    def test_adding_goes_on_until_escape_and_each_is_accepted_in_one_undo_step(self):
        node = self.applied()
        for number in (2, 3):
            node.GetSegmentation().RemoveSegment(f"lesion-{number}")
        self.settle()
        self.keys("N")
        for point in (MEDIUM[0], PARENCHYMA, SMALL[0]):
            clickInSlice(point)
            self.settle()
            self.assertTrue(self.review.pointButton.checked)
        self.assertEqual(self.states(), {1: "to review", 2: "accepted", 3: "accepted"})
        self.keys(["Escape", "Z"])
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        self.assertEqual(interaction.GetCurrentInteractionMode(), interaction.ViewTransform)
        self.assertEqual((self.review.pointButton.checked, list(self.states())), (False, [1, 2]))

    def test_the_views_number_the_lesions_in_each_slice_and_print_the_calipers(self):
        node = self.applied()
        self.selectLesion(1)
        _number, longMm, shortMm, *_rest = self.rows()[1]
        self.assertIn(f"1?  {longMm} \N{MULTIPLICATION SIGN} {shortMm} mm", self.labels())
        self.assertEqual(self.labels("1"), {"1?", "2?", "3?"})
        colour = node.GetSegmentation().GetSegment("lesion-1").GetColor()
        self.keys("AX")
        self.assertEqual(self.labels("1"), {"1", "3?"})
        self.assertNotEqual(node.GetSegmentation().GetSegment("lesion-1").GetColor(), colour)
        for superior, expected in ((LARGE[0][2] - 14, {"1"}), (LARGE[0][2] - 40, set())):
            slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode().SetSliceOffset(superior)
            self.assertEqual(self.labels(), expected)
        self.selectLesion(3)
        self.keys("H")
        self.assertEqual((self.labels(), [each.GetDisplayVisibility() for each in lines()]), (set(), [0, 0]))

    def test_the_3d_view_keeps_the_whole_liver_in_sight_without_the_couinaud_segments(self):
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        node = self.applied()
        self.selectLesion(1)
        view = slicer.app.layoutManager().threeDWidget(0).threeDView()
        toView = (
            view.cameraNode()
            .GetCamera()
            .GetCompositeProjectionTransformMatrix(view.width / view.height, 0, 1)
        )
        ras = self.truth["ct"].grid.to_ras(np.argwhere(self.truth["liver"].voxels))
        seen = np.column_stack([ras, np.ones(len(ras))]) @ slicer.util.arrayFromVTKMatrix(toView).T
        self.assertTrue(0.6 < abs(seen[:, :2] / seen[:, 3:]).max() < 1)
        self.assertFalse(node.GetDisplayNode().GetSegmentVisibility("couinaud-7"))
        exact = self.truth["ct"].like(voxelsOf(node, "couinaud-7", self.ct))
        surface = node.GetSegmentation().GetSegment("couinaud-7").GetRepresentation("Closed surface")
        corners = exact.trimmed().grid.corners()
        np.testing.assert_allclose(
            np.reshape(surface.GetBounds(), (3, 2)).T, [corners.min(0), corners.max(0)], atol=8
        )

    def test_a_benign_type_leaves_the_burden_and_a_note_stays_with_its_lesion(self):
        node, fields = self.applied(), self.review.selected
        before = self.panel.state.report
        self.selectLesion(2)
        turnWheel(fields.typeBox)
        self.settle()
        self.assertEqual(self.states()[2], "to review", "scrolling the panel decides nothing")
        pick(fields.typeBox, "Haemangioma")
        self.settle()
        expected = before["tumour"]["volume_ml"] - before["lesions"][1]["volume_ml"]
        self.assertAlmostEqual(self.panel.state.report["tumour"]["volume_ml"], expected, 2)
        self.assertEqual(self.states()[2], "haemangioma")
        typeText(fields.note.widget, "a <b>x</b>")  # A and X are keys of the review
        self.logic.select(node, 3)
        self.settle()
        self.assertEqual([row["note"] for row in self.panel.state.report["lesions"]], ["", "a <b>x</b>", ""])
        self.assertEqual(fields.note.widget.text, "")
        self.logic.mark(node, 3, "cyst")
        self.settle()
        self.assertEqual(fields.typeBox.currentText, "Cyst")

    def test_signing_needs_a_name_and_a_whole_review_and_any_change_withdraws_it(self):
        node, signing = self.applied(), self.panel.export.signing
        expand(self.panel.export.box)
        self.addCleanup(signing.readerField.clear)
        self.assertIn("every lesion", signing.signButton.toolTip)
        self.press(self.review.acceptAllButton)
        self.assertIn("your name", signing.signButton.toolTip)
        typeText(signing.readerField, "the reader")
        typeText(signing.impression.widget, "three metastases")
        click(self.panel.export.copyButton)
        self.settle()
        self.assertIn("three metastases", qt.QApplication.clipboard().text())
        self.press(signing.signButton)
        node = self.saveAndReopen()
        self.assertRegex(signing.signatureLabel.text, r"Signed by the reader on \d{4}")
        self.assertEqual(signing.impression.widget.plainText, "three metastases")
        self.logic.reject(node, 2)
        self.settle()
        self.assertIn("Sign it again", signing.signatureLabel.text)
        self.press(self.review.undoButton)
        self.assertIn("Signed by", signing.signatureLabel.text)

    def test_nothing_overlaps_or_is_clipped_with_forty_lesions_and_the_table_grows(self):
        self.settle()
        self.assertEqual(layoutFaults(self.widget), [])
        ct, liver = self.truth["ct"], self.truth["liver"].voxels
        seeds = np.zeros_like(liver)
        outside = liver & ~ball(ct, (60, 0, 0), 120)
        seeds[tuple(np.argwhere(outside[::6, ::6, ::6])[::5][:39].T * 6)] = True
        masks = {"Liver": liver, "Lesions": seeds | ball(ct, (60, 0, 0), 100), "Segment_1": seeds}
        node = self.logic.adopt(addSegmentation(self.ct, "Drawn", masks), self.ct)
        self.logic.setType(node, 1, "primary tumour")
        self.logic.planResection(node, "right")
        self.panel.state.chooseResult(node, self.ct)
        self.panel.state.chooseLiver(node, "liver")
        self.settle()
        self.selectLesion(1)
        self.review.say("A message that is long enough to be wrapped in a narrow panel. " * 3)
        self.assertEqual(len(self.rows()), 40)
        in3D = [each for view, each in self.review.labels.nodes.items() if view.IsA("vtkMRMLViewNode")]
        self.assertEqual({each.GetNumberOfControlPoints() for each in in3D}, {10})
        self.assertEqual(layoutFaults(self.widget), [])
        page, height = self.widget.parent, self.review.table.height
        self.addCleanup(setattr, page, "minimumHeight", 0)
        page.minimumHeight = page.height + 300
        self.settle()
        self.assertGreater(self.review.table.height, height + 290)
