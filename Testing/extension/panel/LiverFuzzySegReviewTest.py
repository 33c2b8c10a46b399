"""A reading through the panel: decisions, clicks, calipers and exports."""

import csv
import json
from unittest import mock

import numpy as np
import qt
import slicer
import vtk
from LiverFuzzySegScenes import (
    LARGE,
    MEDIUM,
    PARENCHYMA,
    SMALL,
    SceneCase,
    addLabels,
    addVolume,
    ball,
    lines,
    needsViews,
    paint,
    voxelsOf,
)
from LiverFuzzySegTesting import answering, choose, click, clickInSlice, expand, pressKey, waitUntil

from LiverFuzzySegLib import InputError
from LiverFuzzySegLib.result.codec import SEGMENT_TAG

EDITOR = slicer.vtkMRMLSegmentEditorNode


class LiverFuzzySegReviewTest(SceneCase):
    def place(self, button, *points):
        click(button)
        for point in points:
            clickInSlice(point)
        self.settle()
        pressKey(self.review.table, "Escape")
        self.assertFalse(button.checked)

    def listedMarkups(self):
        nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
        return [node.GetName() for node in nodes if node not in self.review.labels.nodes.values()]

    def export(self, name):
        folder = self.folder / name
        folder.mkdir()
        expand(self.panel.export.box)
        with answering(folder):
            self.press(self.panel.export.saveButton)
        self.assertEqual(self.panel.export.messageLabel.text, f"Saved in {folder}")
        return folder

    def assertEveryOutputShows(self, expected, total):
        """`expected` has the long axis and the volume of each lesion that counts, by its number."""
        folder = self.export("out")
        report, page = (
            json.loads((folder / "report.json").read_text()),
            (folder / "report.html").read_text("utf-8"),
        )
        with (folder / "lesions.csv").open(encoding="utf-8") as file:
            sheet = list(csv.DictReader(file))
        self.press(self.panel.export.copyButton)
        self.press(self.panel.export.tableButton)
        (tableNode,) = slicer.util.getNodesByClass("vtkMRMLTableNode")
        keys = ("number", "long_axis_mm", "volume_ml")
        table = np.transpose([slicer.util.arrayFromTableColumn(tableNode, key) for key in keys]).tolist()
        listed = [[number, *values] for number, values in expected.items()]
        for rows in (report["lesions"], sheet):
            np.testing.assert_allclose([[float(row[key]) for key in keys] for row in rows], listed, atol=0.01)
        np.testing.assert_allclose(table, listed, atol=0.01)
        self.assertAlmostEqual(report["targets"]["sum_mm"], total)
        text = qt.QApplication.clipboard().text()
        for number, (longMm, _volume) in expected.items():
            self.assertEqual(self.rows()[number][1], f"{longMm:.1f}")
        for shown in (page, text):
            self.assertEqual({n for n in range(1, 9) if f"Lesion {n}" in shown}, set(expected))
            for longMm in (*(values[0] for values in expected.values()), total):
                self.assertIn(f"{longMm:.1f}", shown)
        self.assertIn(f"{total:.1f} mm", self.review.summaryLabel.text)

    @needsViews
    def test_whole_reading_gives_the_same_right_numbers_everywhere(self):
        self.panel.state.setSettings(min_lesion_mm=22.0)
        node = self.apply()
        self.assertEqual(self.states(), {1: "to review", 2: "to review"})
        self.selectLesion(2)
        self.press(self.review.rejectButton)
        self.place(self.review.pointButton, SMALL[0])
        added = self.panel.state.result.selected
        self.assertEqual(set(self.states()), {1, 2, added})
        untouched = self.rows()[1]
        self.selectLesion(1)
        expand(self.panel.lesion.box)
        self.press(self.panel.lesion.editButton)
        paint(node, self.ct, "lesion-1", ball(self.truth["ct"], (72, -32, 12), 20))
        slicer.util.selectModule("LiverFuzzySeg")
        self.settle()
        self.assertGreater(float(self.rows()[1][1]), float(untouched[1]) + 8)
        self.press(self.review.undoButton)
        self.assertEqual(self.rows()[1], untouched)
        for number in (1, added):
            self.selectLesion(number)
            self.press(self.review.selected.targetBox)
        node = self.saveAndReopen()
        self.assertEqual(self.states(), {1: "target", 2: "rejected", added: "target"})
        expected = {}
        for row, (_centre, diameter, _contrast) in zip(
            self.panel.state.report["lesions"], (LARGE, SMALL), strict=True
        ):
            self.assertAlmostEqual(row["long_axis_mm"], diameter, delta=4)
            counted = self.truth["ct"].like(voxelsOf(node, f"lesion-{row['number']}", self.ct)).volume_ml
            expected[row["number"]] = row["long_axis_mm"], counted
        self.assertEveryOutputShows(expected, round(sum(values[0] for values in expected.values()), 1))

    @needsViews
    def test_selecting_centres_every_view_and_keys_step_and_decide(self):
        self.applied()
        self.selectLesion(2)
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            centre = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3]
            np.testing.assert_allclose(centre, MEDIUM[0], atol=5)
        for key in ("J", "X", "J", "K", "A"):
            pressKey(self.review.table, key)
        self.settle()
        self.assertEqual(self.states(), {1: "accepted", 2: "to review", 3: "rejected"})
        for key, state in (("Z", "to review"), ("Y", "accepted")):
            pressKey(self.review.table, key)
            self.settle()
            self.assertEqual(self.states()[1], state)

    def test_cyst_leaves_the_burden_and_a_third_target_is_refused(self):
        node = self.applied()
        before = self.panel.state.report
        self.logic.mark(node, 1, "target")
        self.logic.mark(node, 2, "target")
        self.settle()
        self.selectLesion(3)
        self.press(self.review.selected.targetBox)
        self.assertIn("2 targets", self.review.messageLabel.text)
        self.assertFalse(self.review.selected.targetBox.checked)
        choose(self.review.selected.typeBox, "Cyst")
        self.settle()
        expected = before["tumour"]["volume_ml"] - before["lesions"][2]["volume_ml"]
        self.assertAlmostEqual(self.panel.state.report["tumour"]["volume_ml"], expected, 2)

    def test_suggestion_is_hidden_until_selected_and_can_be_accepted(self):
        node, number, tag = self.applied(), 3, vtk.reference("")
        segment = node.GetSegmentation().GetSegment(
            "lesion-3"
        )  # made a suggestion, whatever detection thinks
        segment.GetTag(SEGMENT_TAG, tag)
        segment.SetTag(SEGMENT_TAG, str(tag).replace("unreviewed", "suggested"))
        segment.SetName("Suggestion 3")
        self.settle()
        self.assertEqual(len(self.panel.state.report["lesions"]), 2)
        self.assertFalse(node.GetDisplayNode().GetSegmentVisibility(f"lesion-{number}"))
        self.selectLesion(number)
        self.assertTrue(node.GetDisplayNode().GetSegmentVisibility(f"lesion-{number}"))
        self.press(self.review.acceptButton)
        self.assertEqual(node.GetSegmentation().GetSegment(f"lesion-{number}").GetName(), f"Lesion {number}")
        self.assertIn(number, [row["number"] for row in self.panel.state.report["lesions"]])

    def test_no_stale_number_is_shown_after_an_edit_elsewhere(self):
        node = self.applied()
        self.selectLesion(1)
        table, before = self.logic.table(node), self.rows()
        paint(
            node,
            self.ct,
            "lesion-1",
            ball(self.truth["ct"], (72, -32, 12), 20),
            overwrite=EDITOR.OverwriteNone,
        )
        self.assertEqual(table.GetNumberOfRows(), 0)
        self.assertFalse(any(line.GetDisplayVisibility() for line in lines()))
        self.panel.state.refresh()
        self.assertEqual(self.rows()[1][1:5], ["..."] * 4)
        self.assertEqual(self.rows()[2], before[2], "what was not touched stays")
        self.assertNotRegex(self.review.summaryLabel.text + self.review.selected.detailLabel.text, r"\d")
        self.settle()
        self.assertEqual(f"{lines()[0].GetLineLengthWorld():.1f}", self.rows()[1][1])
        self.assertEqual(
            f"{slicer.util.arrayFromTableColumn(table, 'long_axis_mm')[0]:.1f}", self.rows()[1][1]
        )

    def test_erased_segments_show_no_numbers(self):
        node = self.applied()
        node.GetSegmentation().ClearSegment("lesion-2")
        self.settle()
        self.assertEqual((self.rows()[2][1], self.rows()[2][-1]), ("", "empty"))
        self.assertEqual([row["number"] for row in self.panel.state.report["lesions"]], [1, 3])
        self.selectLesion(2)
        self.press(self.review.rejectButton)
        self.assertEqual(self.review.messageLabel.text, "")

    def test_warnings_follow_an_edit_of_the_liver(self):
        node = self.applied()
        self.assertNotIn("does not cover the whole liver", self.review.warningLabel.text)
        paint(
            node, self.ct, "liver", ball(self.truth["ct"], (60, 0, -110), 120), overwrite=EDITOR.OverwriteNone
        )
        self.settle()
        self.assertIn("does not cover the whole liver", self.review.warningLabel.text)
        self.assertIn("does not cover the whole liver", self.logic.reportText(node))

    @needsViews
    def test_dragging_a_caliper_changes_the_measurement(self):
        self.applied()
        self.selectLesion(1)
        view = slicer.app.layoutManager().sliceWidget("Red")
        view.sliceView().forceRender()
        start, other = slicer.util.arrayFromMarkupsControlPoints(lines()[0])
        rasToXY = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()))
        ends = [
            [round(each) for each in (rasToXY @ [*ras, 1])[:2]]
            for ras in (start, start + (start - other) / 2)
        ]
        before = float(self.rows()[1][1])
        slicer.util.clickAndDrag(view, button="None", start=ends[0], end=ends[0], steps=1)
        slicer.util.clickAndDrag(view, start=ends[0], end=ends[1], steps=3)
        self.settle()
        self.assertAlmostEqual(float(self.rows()[1][1]), 1.5 * before, delta=3)
        self.assertIn("moved by hand", self.review.selected.detailLabel.text)

    def test_painting_in_segment_editors_default_mode_loses_no_liver(self):
        node = self.applied()
        liver, brush = self.panel.state.report["liver"]["volume_ml"], ball(self.truth["ct"], PARENCHYMA, 16)
        paint(node, self.ct, "lesion-1", brush, overwrite=EDITOR.OverwriteAllSegments)
        self.assertFalse(voxelsOf(node, "liver", self.ct)[brush].any())
        self.assertEqual(self.logic.measure(node)["liver"]["volume_ml"], liver)
        self.logic.openInSegmentEditor(node, 2)
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        self.assertEqual(editor.currentSegmentID(), "lesion-2")
        self.assertEqual(editor.mrmlSegmentEditorNode().GetOverwriteMode(), EDITOR.OverwriteNone)

    @needsViews
    def test_another_phase_stays_beside_the_ct_but_no_click_lands_on_another_scan(self):
        self.applied()
        other = addVolume(self.truth["ct"], "Arterial")
        views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        views[-1].SetBackgroundVolumeID(other.GetID())
        self.selectLesion(1)
        self.assertEqual(views[-1].GetBackgroundVolumeID(), other.GetID())
        slicer.util.setSliceViewerLayers(background=other)
        self.press(self.review.pointButton)
        self.assertEqual({view.GetBackgroundVolumeID() for view in views}, {self.ct.GetID()})

    def startSaving(self, folder):
        expand(self.panel.export.box)
        with answering(folder):
            click(self.panel.export.saveButton)
        waitUntil(lambda: self.panel.state.exclusiveJob.stage == "Writing the report")

    def test_calipers_moved_during_saving_are_not_called_saved(self):
        self.applied()
        self.selectLesion(1)
        self.startSaving(self.folder)
        lines()[0].SetNthControlPointPosition(1, np.add(lines()[0].GetNthControlPointPosition(1), (5, 0, 0)))
        self.settle()
        self.assertIn("Save it again", self.panel.export.messageLabel.text)
        self.assertFalse(self.panel.export.openButton.enabled)

    def test_cancelled_saving_leaves_the_earlier_report(self):
        node = self.applied()
        folder = self.logic.export(node, self.folder / "out")
        before = {path: path.read_bytes() for path in folder.iterdir()}
        self.logic.reject(node, 1)
        self.settle()
        with mock.patch.object(slicer.util, "confirmOkCancelDisplay", return_value=True):
            self.startSaving(folder)
        click(self.panel.export.cancelButton)
        self.assertIn("Cancelled", self.panel.export.messageLabel.text)
        self.logic.reportText(node)  # waits for the worker
        self.assertEqual({path: path.read_bytes() for path in folder.iterdir()}, before)
        self.assertEqual(list(self.folder.iterdir()), [folder])

    @needsViews
    def test_click_on_parenchyma_adds_nothing_but_a_diameter_always_does(self):
        self.applied()
        before = self.states()
        self.place(self.review.pointButton, PARENCHYMA)
        self.assertRegex(self.review.messageLabel.text, "(?i)nothing stands out")
        self.assertEqual(self.states(), before)
        self.place(self.review.diameterButton, np.add(PARENCHYMA, (0, -9, 0)), np.add(PARENCHYMA, (0, 9, 0)))
        (added,) = self.states().keys() - before.keys()
        self.assertEqual(self.panel.state.result.selected, added)
        self.assertAlmostEqual(float(self.rows()[added][1]), 18, delta=6)
        self.assertEqual(self.listedMarkups(), ["Long", "Short"])

    def test_placing_stops_when_the_user_turns_to_something_else(self):
        self.applied()
        interaction, before = slicer.app.applicationLogic().GetInteractionNode(), self.listedMarkups()
        self.press(self.review.pointButton)
        self.press(self.review.diameterButton)
        self.assertEqual((self.review.pointButton.checked, self.review.diameterButton.checked), (False, True))
        self.assertEqual(interaction.GetCurrentInteractionMode(), interaction.Place)
        interaction.SwitchToViewTransformMode()
        self.settle()
        self.assertFalse(self.review.diameterButton.checked)
        self.assertEqual(self.listedMarkups(), before)

    @needsViews
    def test_liver_points_add_a_missed_lobe_and_remove_a_leak_and_update_follows(self):
        ct, liver, section = self.truth["ct"], self.truth["liver"].voxels, self.panel.correction
        missed, spleen = ball(ct, (-30, 58, 24), 90), (-105, -55, 5)
        node = self.logic.segment(self.ct, addLabels(ct.like(liver & ~missed | ball(ct, spleen, 30))))
        self.panel.state.chooseResult(node, self.ct)
        self.settle()
        self.assertEqual(len(self.panel.state.report["lesions"]), 2)
        expand(section.box)
        self.place(section.notLiverButton, spleen)
        self.place(section.isLiverButton, (-35, 55, 30))
        corrected = voxelsOf(node, "liver", self.ct)
        self.assertLess(corrected[ball(ct, spleen, 30)].mean(), 0.1)
        self.assertGreater(corrected[liver & missed].mean(), 0.8)
        self.press(section.updateButton)
        self.assertEqual(len(self.panel.state.report["lesions"]), 3)
        self.press(section.confirmButton)
        self.assertEqual(self.panel.state.report["liver"]["state"], "accepted")

    @needsViews
    def test_one_click_moves_or_removes_a_branch(self):
        node, section = self.applied(), self.panel.correction
        expand(section.box)
        portal = voxelsOf(node, "portal", self.ct)
        indices = np.argwhere(portal & self.truth["portal"].voxels)
        tip = tuple(indices[self.truth["ct"].grid.to_ras(indices)[:, 0].argmax()])
        point = self.truth["ct"].grid.to_ras(tip)
        for button, owners in (
            (section.hepaticButton, (False, True)),
            (section.removeButton, (False, False)),
        ):
            self.place(button, point)
            self.assertEqual(
                tuple(voxelsOf(node, key, self.ct)[tip] for key in ("portal", "hepatic")), owners
            )
        self.press(self.review.undoButton)
        self.press(self.review.undoButton)
        np.testing.assert_array_equal(voxelsOf(node, "portal", self.ct), portal)

    def test_report_names_the_patient_unless_it_is_anonymous_and_is_replaced_only_on_request(self):
        hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(slicer.mrmlScene)
        patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), "Patient")
        hierarchy.SetItemAttribute(patient, "DICOM.PatientName", "Quixote")
        hierarchy.CreateItem(hierarchy.CreateStudyItem(patient, "Study"), self.ct)
        slices = len(self.truth["ct"].voxels)
        self.ct.SetAttribute("DICOM.instanceNumbers", " ".join(str(1000 - k) for k in range(slices)))
        node = self.apply()
        row = self.panel.state.report["lesions"][0]
        self.assertEqual(row["image_number"], 1000 - row["slice_index"])
        folder = self.export("out")
        self.assertIn("Quixote", (folder / "report.html").read_text("utf-8"))
        self.assertTrue(self.panel.export.openButton.enabled)
        with self.assertRaises(InputError):
            self.logic.export(node, folder)
        self.addCleanup(setattr, self.panel.export.anonymousBox, "checked", False)
        self.press(self.panel.export.anonymousBox)
        self.press(self.panel.export.copyButton)
        self.assertNotIn("Quixote", qt.QApplication.clipboard().text())
        self.logic.reject(node, 1)
        self.settle()
        self.assertFalse(self.panel.export.openButton.enabled, "the saved report is out of date")
        self.logic.export(node, folder, overwrite=True, identified=False, stl=True)
        files = [path for path in folder.rglob("*") if path.is_file()]
        self.assertIn("liver.stl", [path.name for path in files])
        self.assertFalse([path.name for path in files if b"Quixote" in path.read_bytes()])

    def test_the_anonymous_tick_outlasts_the_scene_until_the_user_takes_it_away(self):
        section = self.panel.export
        self.applied()
        expand(section.box)
        self.press(section.anonymousBox)
        slicer.mrmlScene.Clear(0)
        self.settle()
        self.ct = addVolume(self.truth["ct"], "CT")
        self.applied()
        self.assertTrue(section.anonymousBox.checked)
        self.press(section.anonymousBox)
        self.assertFalse(section.anonymousBox.checked)
