"""Planning as a surgeon does it in the panel."""

import json

import numpy as np
import slicer
import vtk
from LiverFuzzySegTesting import (
    PanelCase,
    choose,
    click,
    clickInSlice,
    clickRow,
    expand,
    pressKey,
    waitUntil,
)
from LiverFuzzySegUI.logic.session import session

IN_THE_RIGHT_LIVER, IN_THE_LEFT_LIVER = (72, -54, 12), (-12, 58, 24)


class LiverFuzzySegPlanningTest(PanelCase):
    def setUp(self):
        super().setUp()
        self.panel, self.planning = self.widget.panel, self.widget.panel.planning
        self.volume = self.logic.loadPhantom(spacing_mm=(3, 2, 2))
        self.node = self.logic.segment(self.volume, detect=False)
        for point in (IN_THE_RIGHT_LIVER, IN_THE_LEFT_LIVER):
            self.logic.addLesion(self.node, point)
        self.panel.state.chooseResult(self.node, self.volume)
        expand(self.planning.box)
        self.settle()

    def settle(self):
        """Wait for the numbers, and return those of the plan."""
        handles = self.planning.landmarks, self.planning.cut.plane
        waitUntil(lambda: not any(each.inHand for each in handles) and not session().queue.jobs)
        waitUntil(lambda: self.panel.state.report or self.panel.state.problem)
        self.assertEqual(self.panel.state.problem, "")
        return self.panel.state.report["planning"]

    def chooseOperation(self, label):
        choose(self.planning.cut.operationBox, label)
        return self.settle()["resection"]

    def voxels(self, segmentId):
        return slicer.util.arrayFromSegmentBinaryLabelmap(self.node, segmentId, self.volume) > 0

    def shownIn3D(self):
        display, ids = self.node.GetDisplayNode(), self.node.GetSegmentation().GetSegmentIDs()
        shown = {
            key for key in ids if display.GetSegmentVisibility(key) and display.GetSegmentVisibility3D(key)
        }
        return {key.split("-")[0] for key in shown} & {"liver", "couinaud", "remnant", "resected"}

    def drag(self, markup, move):
        markup.InvokeEvent(markup.PointStartInteractionEvent)
        move()
        markup.InvokeEvent(markup.PointEndInteractionEvent)
        return self.settle()

    def test_a_right_hepatectomy_from_the_segments_to_the_report(self):
        section = self.planning
        self.assertFalse(section.cutBox.enabled)
        self.assertEqual(self.shownIn3D(), {"liver"})
        self.assertFalse(section.divideButton.visible)
        choose(section.views.widget, "Couinaud segments")
        tissue = [each["functional_ml"] for each in self.settle()["couinaud"]["segments"]]
        self.assertEqual(self.shownIn3D(), {"couinaud"})
        self.assertEqual(section.segmentTable.item(8, 2).text(), f"{tissue[7]:.0f}")
        self.assertIn("VII", self.panel.state.report["lesions"][0]["couinaud"].split("/"))

        resection = self.chooseOperation("Right hepatectomy")
        self.assertEqual([box.checked for box in section.cut.segmentBoxes], [False] * 5 + [True] * 4)
        self.assertAlmostEqual(resection["remnant"]["share"], sum(tissue[:4]) / sum(tissue))
        self.assertAlmostEqual(
            self.voxels("remnant").sum() * 0.012, resection["remnant"]["volume_ml"], places=3
        )
        self.assertEqual(self.shownIn3D(), {"remnant", "resected"})
        self.assertIn(f"{sum(tissue[:4]):.0f} ml", section.remnantLabel.text)
        self.assertIn("provisional", section.remnantLabel.text)
        self.assertIn("Left in the remnant: Lesion 2", section.remnantLabel.text)

        clickRow(section.cut.wedgeList, 1)
        pressKey(section.cut.wedgeList, "Space")
        self.assertGreaterEqual(self.settle()["resection"]["smallest_margin_mm"], 10)
        section.heightBox.value = 180
        self.settle()
        section.weightBox.value = 80
        self.settle()
        self.assertIn("of 1741 ml", section.remnantLabel.text)
        for box in (section.outlineBox, section.cutBox):
            self.assertIn("provisional", section.remnantLabel.text)
            click(box)
            confirmed = self.settle()
        self.assertNotIn("provisional", section.remnantLabel.text)

        self.logic.export(self.node, self.folder / "plan")
        exported = json.loads((self.folder / "plan" / "report.json").read_text())["planning"]
        self.assertEqual(exported["lines"], confirmed["lines"])
        slicer.util.saveScene(str(self.folder / "plan.mrb"))
        slicer.mrmlScene.Clear(0)
        slicer.util.loadScene(str(self.folder / "plan.mrb"))
        self.assertEqual(self.settle()["lines"], confirmed["lines"])
        self.assertEqual(section.cut.operationBox.currentText, "Right hepatectomy")
        names = [each.GetName() for each in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")]
        self.assertEqual(sum("landmarks" in name for name in names), 1)

    def test_a_dragged_landmark_moves_the_cut_and_undo_moves_both_back(self):
        self.chooseOperation("Right hepatectomy")
        self.logic.confirmResection(self.node, outline=True, cut=True)
        before, markup = self.settle(), self.planning.landmarks.node
        tip = self.logic.landmarks(self.node)["middle-tip"]
        choose(self.planning.landmarkBox, "Middle hepatic vein, tip (MHV 2)")
        view = slicer.app.layoutManager().sliceWidget("Red")
        view.sliceView().forceRender()
        toPixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetXYToRAS()))
        start, end = (
            (toPixels @ [*point, 1])[:2].round().astype(int).tolist()
            for point in (tip, np.add(tip, (10, -10, 0)))
        )
        slicer.util.clickAndDrag(view, button="None", start=start, end=start, steps=1)
        slicer.util.clickAndDrag(view, start=start, end=end, steps=4)
        after = self.settle()
        self.assertEqual(after["couinaud"]["moved"], ["middle-tip"])
        self.assertGreater(
            after["resection"]["remnant"]["share"], before["resection"]["remnant"]["share"] + 0.02
        )
        self.assertEqual((self.planning.outlineBox.checked, self.planning.cutBox.checked), (True, False))
        self.logic.undo(self.node)
        self.assertEqual(self.settle(), before)
        np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(markup)[3], tip)

        self.assertEqual(
            self.drag(markup, lambda: markup.SetNthControlPointPositionWorld(3, -60, -40, 0)), before
        )
        self.assertIn("must lie", self.planning.messageLabel.text)
        np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(markup)[3], tip)

    def test_the_plane_cuts_where_it_is_shown_also_under_a_transform(self):
        transform, turn = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode"), vtk.vtkTransform()
        turn.Translate(0, 0, 100)
        turn.RotateZ(90)
        transform.SetMatrixTransformToParent(turn.GetMatrix())
        for node in (self.volume, self.node):
            node.SetAndObserveTransformNodeID(transform.GetID())
        self.settle()
        click(self.planning.cut.planeBox)
        self.settle()
        markup = self.planning.cut.plane.node

        def place():
            markup.SetOriginWorld((0, 30, 100))
            markup.SetNormalWorld((0, 1, 0))

        resection = self.drag(markup, place)["resection"]
        np.testing.assert_allclose(resection["cut"]["plane"], [(30, 0, 0), (1, 0, 0)], atol=1e-4)
        self.assertEqual([each["fate"] for each in resection["lesions"]], ["resected", "remnant"])
        self.assertAlmostEqual(resection["smallest_margin_mm"], 72 - 18 - 30, delta=3)
        click(self.planning.cut.swapButton)
        self.assertAlmostEqual(self.settle()["resection"]["remnant"]["share"], resection["resected"]["share"])
        click(self.planning.cut.planeBox)
        self.assertIsNone(self.settle()["resection"])
        self.assertEqual(self.shownIn3D(), {"liver"})
        self.assertEqual(slicer.util.getNodesByClass("vtkMRMLMarkupsPlaneNode"), [])

    def test_the_middle_vein_is_taken_and_then_renamed(self):
        self.chooseOperation("Right hepatectomy")
        choose(self.planning.cut.middleVeinBox, "Take it with the resected part")
        self.settle()
        self.assertIn(
            "Veins divided:</b> Right hepatic vein; Middle hepatic vein", self.planning.detailsLabel.text
        )
        veins = self.planning.veins
        choose(veins.veinBox, "Middle hepatic vein")
        view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
        centre = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3]
        trueCourse = np.linspace([(36, 4, 50), (56, 32, 24)], [(56, 32, 24), (72, 48, -6)])
        self.assertLess(np.linalg.norm(trueCourse - centre, axis=-1).min(), 3)
        choose(veins.nameBox, "No name")
        click(veins.renameButton)
        clickInSlice((56, 32, 24))
        self.settle()
        self.assertEqual(veins.veinBox.findText("Middle hepatic vein"), -1)
        self.logic.undo(self.node)
        self.settle()
        self.assertGreater(veins.veinBox.findText("Middle hepatic vein"), 0)

    def test_no_stale_number_shows_after_the_liver_is_edited_elsewhere(self):
        self.chooseOperation("Right hepatectomy")
        self.logic.confirmResection(self.node, outline=True, cut=True)
        before = self.settle()["resection"]["remnant"]["volume_ml"]
        liver = self.voxels("liver")
        liver[:, :, np.flatnonzero(liver.any(axis=(0, 1)))[-10] :] = False
        slicer.util.updateSegmentBinaryLabelmapFromArray(
            liver.astype(np.uint8), self.node, "liver", self.volume
        )
        self.panel.state.refresh()
        self.assertEqual(self.planning.remnantLabel.text, "")
        after = self.settle()["resection"]
        self.assertLess(after["remnant"]["volume_ml"], before)
        self.assertIn("provisional", self.planning.remnantLabel.text)
        self.assertFalse(self.planning.cutBox.enabled)
        click(self.planning.updateButton)
        self.assertEqual(self.settle()["resection"], after)
        np.testing.assert_array_equal(self.voxels("remnant") | self.voxels("resected"), liver)
        self.assertTrue(self.planning.cutBox.enabled)
