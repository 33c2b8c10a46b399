"""What users' scenes hold, and what happens to them during and after a run."""

import numpy as np
import slicer
import vtk
from LiverFuzzySegScenes import (
    LARGE,
    PARENCHYMA,
    SceneCase,
    addLabels,
    addSegment,
    addSegmentation,
    addTransform,
    addVolume,
    ball,
    contentOf,
    dice,
    lines,
    needsViews,
    paint,
    putInOneStudy,
    segmentationNodes,
    truth,
    voxelsOf,
)
from LiverFuzzySegTesting import choose, hoverOver, waitUntil
from LiverFuzzySegUI.jobs.queue import JobError

from LiverFuzzySegLib import InputError, Volume

TURNED = np.array([[0.8, -0.6, 0, 40], [0.6, 0.8, 0, -25], [0, 0, 1, 70], [0, 0, 0, 1]])


def sizes(report):
    return [report["liver"]["volume_ml"], *(row["volume_ml"] for row in report["lesions"])]


class LiverFuzzySegSceneTest(SceneCase):
    def segment(self, volumeNode=None, **options):
        return self.logic.segment(volumeNode or self.ct, addLabels(self.truth["liver"]), **options)

    def assertLikeTheTruth(self, node, tolerance):
        lesions = [self.truth["lesions"].like(self.truth["lesions"].voxels == n).volume_ml for n in (1, 2, 3)]
        report = self.logic.measure(node)
        self.assertAlmostEqual(
            report["liver"]["volume_ml"] / self.truth["liver"].volume_ml, 1, delta=tolerance
        )
        np.testing.assert_allclose(sizes(report)[1:], lesions, rtol=0.35)
        np.testing.assert_allclose(report["lesions"][0]["center_ras"], LARGE[0], atol=2)

    def test_rigid_transform_changes_no_measurement_and_is_shared(self):
        plain = self.applied()
        expected, transform, liver = (
            self.logic.measure(plain),
            addTransform(TURNED),
            addLabels(self.truth["liver"]),
        )
        ct = addVolume(self.truth["ct"], "Registered")
        for each in (ct, liver):
            each.SetAndObserveTransformNodeID(transform.GetID())
        node = self.logic.segment(ct, liver)
        self.assertIs(node.GetParentTransformNode(), transform)
        self.assertEqual(contentOf(node, ct), contentOf(plain, self.ct))
        report = self.logic.measure(node)
        self.assertEqual(sizes(report), sizes(expected))
        shown = (TURNED @ [*LARGE[0], 1])[:3]
        np.testing.assert_allclose(report["lesions"][0]["center_ras"], shown, atol=2)
        self.assertEqual(self.logic.addLesion(node, shown), 1)
        ends = slicer.util.arrayFromMarkupsControlPoints(self.logic.select(node, 1)[0], world=True)
        np.testing.assert_allclose(ends.mean(0), shown, atol=6)

    def test_liver_segment_under_its_own_transform_is_placed_by_geometry(self):
        moved = addVolume(Volume(self.truth["ct"].voxels, TURNED @ self.truth["ct"].ijk_to_ras), "Elsewhere")
        liver = addSegmentation(moved, "Drawn", {"liver": self.truth["liver"].voxels})
        with self.assertRaisesRegex(InputError, "overlap"):
            far = np.eye(4)
            far[2, 3] = 2000
            liver.SetAndObserveTransformNodeID(addTransform(far).GetID())
            self.logic.segment(self.ct, liver)
        liver.SetAndObserveTransformNodeID(addTransform(np.linalg.inv(TURNED)).GetID())
        self.assertLikeTheTruth(self.logic.segment(self.ct, liver), 0.005)

    def test_linear_transform_that_scales_and_shears_is_measured_as_shown(self):
        skew = np.array([[1, 0, 0, 0], [0, 1, 0.25, 0], [0, 0, 1.3, 5], [0, 0, 0, 1]])
        stored = np.diag([1, 1, 1 / 1.3, 1]) @ self.truth["ct"].ijk_to_ras
        ct = addVolume(Volume(self.truth["ct"].voxels, stored), "Tilted")
        liver = addLabels(Volume(self.truth["liver"].voxels, stored))
        transform = addTransform(skew)
        for each in (ct, liver):
            each.SetAndObserveTransformNodeID(transform.GetID())
        node = self.logic.segment(ct, liver)
        self.assertIs(node.GetParentTransformNode(), transform)
        report = self.logic.measure(node)
        self.assertAlmostEqual(report["liver"]["volume_ml"] / self.truth["liver"].volume_ml, 1, delta=0.01)
        np.testing.assert_allclose(
            report["lesions"][0]["center_ras"], (72, -54 + 0.25 * 12 / 1.3, 17), atol=2
        )
        self.assertFalse(any(row["edited"] for row in report["lesions"]), "what is written reads back equal")

    def test_non_linear_transform_is_measured_as_shown(self):
        # As for uneven slices: stored at a regular 2 mm, and put at their true 3 mm by a grid transform.
        true = self.truth["ct"]
        stored = true.ijk_to_ras @ np.diag([1, 1, 2 / 3, 1])
        ct = addVolume(Volume(true.voxels, stored), "Uneven")
        shifts = vtk.vtkImageData()
        shifts.SetDimensions(2, 2, 2)
        shifts.SetOrigin(-500, -500, stored[2, 3] - 100)
        shifts.SetSpacing(1000, 1000, 600)
        shifts.AllocateScalars(vtk.VTK_DOUBLE, 3)
        vtk.util.numpy_support.vtk_to_numpy(shifts.GetPointData().GetScalars())[:] = [[0, 0, -50]] * 4 + [
            [0, 0, 250]
        ] * 4
        warp = slicer.vtkOrientedGridTransform()
        warp.SetDisplacementGridData(shifts)
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
        transform.SetAndObserveTransformToParent(warp)
        liver = addSegmentation(ct, "Drawn", {"liver": self.truth["liver"].voxels})
        for each in (ct, liver):
            each.SetAndObserveTransformNodeID(transform.GetID())
        node = self.logic.segment(ct, liver)
        self.assertIsNone(node.GetParentTransformNode())
        self.assertLikeTheTruth(node, 0.01)

    def test_the_chosen_volume_is_used_whenever_it_was_loaded(self):
        self.settle()
        self.assertIs(self.panel.state.volumeNode, self.ct)
        first = self.apply()
        other = addVolume(truth((LARGE,))["ct"], "Follow-up")
        self.settle()
        self.assertIs(self.panel.state.volumeNode, self.ct, "loading a volume does not change the choice")
        choose(self.panel.segment.volumeSelector, "Follow-up")
        self.settle()
        self.assertEqual((self.rows(), self.panel.state.liver, first.GetDisplayVisibility()), ({}, None, 0))
        choose(self.panel.segment.liverSelector, "Given")
        self.press(self.panel.segment.applyButton)
        self.assertIsNot(self.panel.state.resultNode, first)
        self.assertEqual(len(self.panel.state.report["lesions"]), 1)
        choose(self.panel.segment.volumeSelector, "CT")
        self.settle()
        self.assertEqual((self.panel.state.resultNode, len(self.panel.state.report["lesions"])), (first, 3))
        with self.assertRaisesRegex(InputError, "another CT"):
            self.logic.segment(other, output=first)

    def test_a_volume_loaded_before_the_panel_is_built_is_offered(self):
        widget = slicer.util.reloadScriptedModule("LiverFuzzySeg") and slicer.modules.LiverFuzzySegWidget
        self.panel = widget.panel
        self.assertIs(self.panel.segment.volumeSelector.currentNode(), self.ct)
        self.assertTrue(self.panel.segment.applyButton.enabled)

    def test_cropped_volume_whose_extent_does_not_start_at_zero(self):
        box = self.truth["ct"].grid.box_around(self.truth["liver"].trimmed().grid.corners(), 10)
        clip = vtk.vtkImageClip()
        clip.SetInputData(self.ct.GetImageData())
        clip.SetOutputWholeExtent(*(end for part in box[::-1] for end in (part.start, part.stop - 1)))
        clip.ClipDataOn()
        clip.Update()
        self.ct.SetAndObserveImageData(clip.GetOutput())
        self.assertLikeTheTruth(self.segment(), 0.005)

    def test_run_is_dropped_when_its_inputs_go_or_change(self):
        def edit(ct, _liver):
            slicer.util.arrayFromVolume(ct)[0] += 1
            slicer.util.arrayFromVolumeModified(ct)

        mishaps = {
            "CT changed": edit,
            "CT moved": lambda ct, _liver: ct.SetOrigin(0, 0, 0),
            "CT deleted": lambda ct, _liver: slicer.mrmlScene.RemoveNode(ct),
            "liver deleted": lambda _ct, liver: slicer.mrmlScene.RemoveNode(liver),
            "scene closed": lambda *_: slicer.mrmlScene.Clear(0),
        }
        for name, mishap in mishaps.items():
            with self.subTest(name):
                inputs = addVolume(self.truth["ct"], "CT"), addLabels(self.truth["liver"])
                job = self.logic.segment.start(*inputs)
                waitUntil(lambda job=job: job.stage.startswith("Finding"))
                mishap(*inputs)
                with self.assertRaisesRegex(JobError, "dropped"):
                    job.wait()
                self.assertEqual(segmentationNodes(), [])

    def test_an_export_does_not_replace_the_file_of_the_given_liver(self):
        folder = self.logic.export(self.applied(), self.folder / "earlier")
        file = folder / "segmentation.seg.nrrd"
        before, given = file.read_bytes(), slicer.util.loadSegmentation(str(file))
        node = self.logic.segment(self.ct, liver=given, detect=False)
        with self.assertRaisesRegex(InputError, "input"):
            self.logic.export(node, folder, overwrite=True)
        self.assertEqual(file.read_bytes(), before)

    def test_painting_during_a_second_run_is_not_overwritten(self):
        node = self.applied()
        job = self.logic.segment.start(self.ct, output=node)
        waitUntil(lambda: job.stage.startswith("Finding"))
        paint(node, self.ct, "lesion-2", ball(self.truth["ct"], PARENCHYMA, 12))
        painted = contentOf(node, self.ct)
        with self.assertRaisesRegex(JobError, "dropped"):
            job.wait()
        self.assertEqual(contentOf(node, self.ct), painted)

    def test_second_run_keeps_the_users_work_and_can_be_undone(self):
        node, ct = self.applied(), self.truth["ct"]
        segmentation = node.GetSegmentation()
        self.logic.reject(node, 3)
        paint(node, self.ct, "lesion-1", ball(ct, (72, -34, 12), 16))
        segmentation.GetSegment("lesion-2").SetName("Old one")
        segmentation.GetSegment("portal").SetColor(1, 0, 1)
        spleen = addSegment(node, self.ct, "Spleen", ball(ct, (-110, -50, 0), 40))
        drawn = addSegment(node, self.ct, "Tumor", ball(ct, PARENCHYMA, 14))
        before = contentOf(node, self.ct)
        self.panel.state.setSettings(method="fcm", fuzziness=1.5)
        self.settle()
        self.press(self.panel.segment.applyButton)
        after = contentOf(node, self.ct)
        self.assertEqual(segmentationNodes(), [node])
        self.assertEqual(self.panel.state.report["settings"]["method"], "fcm")
        for key in ("lesion-1", "lesion-2", "lesion-3", spleen, drawn):
            self.assertEqual(after[key], before[key], key)
        self.assertEqual(segmentation.GetSegment("portal").GetColor(), (1, 0, 1))
        self.assertEqual(
            [row["name"] for row in self.panel.state.report["lesions"]], ["Lesion 1", "Old one", "Tumor"]
        )
        self.press(self.review.undoButton)
        self.assertEqual(contentOf(node, self.ct), before)

    def test_deleted_liver_is_said_and_found_again_without_losing_lesions(self):
        node = self.applied()
        self.logic.mark(node, 2, "target")
        node.GetSegmentation().RemoveSegment("liver")
        self.settle()
        self.assertIn("No segment is the liver", self.review.summaryLabel.text)
        self.assertNotIn(str(round(LARGE[1])), "".join(self.rows()[1][1:5]))
        self.press(self.panel.segment.applyButton)
        self.assertEqual(self.rows()[2][-1], "target")
        self.assertGreater(dice(voxelsOf(node, "liver", self.ct), self.truth["liver"].voxels), 0.99)

    def test_saved_scene_has_the_same_segments_settings_states_and_numbers(self):
        self.panel.state.setSettings(method="ga-fcm", seed=7)
        node = self.apply()
        self.logic.reject(node, 3)
        self.logic.mark(node, 1, "target")
        self.logic.setCalipers(node, 1, [(52, -54, 12), (92, -54, 12), (72, -64, 12), (72, -44, 12)])
        node.GetSegmentation().GetSegment("lesion-2").SetName("Lésion, 100% = sure")
        self.settle()
        self.selectLesion(3)
        content, rows, report = contentOf(node, self.ct), self.rows(), self.panel.state.report
        node = self.saveAndReopen()
        self.assertEqual(contentOf(node, self.ct), content)
        self.assertEqual((self.rows(), self.panel.state.report), (rows, report))
        self.assertEqual(
            (self.panel.segment.methodSelector.currentText, self.panel.parameters.fields["seed"].value),
            ("GA-FCM", 7),
        )
        self.assertFalse(node.GetDisplayNode().GetSegmentVisibility("lesion-3"))
        markups = set(slicer.util.getNodesByClass("vtkMRMLMarkupsNode"))
        self.assertEqual(markups, set(self.review.labels.nodes.values()), "none was saved")
        self.logic.loosen(node, 2)  # it now shares a layer with others, which must not change
        changed = {key for key, value in contentOf(node, self.ct).items() if value != content[key]}
        self.assertEqual(changed - {"liver"}, {"lesion-2"})

    def test_scene_of_a_newer_version_is_refused_and_left_alone(self):
        node = self.applied()
        node.SetAttribute("LiverFuzzySeg.Format", "3")
        self.settle()
        self.assertIn("newer", self.review.summaryLabel.text)
        with self.assertRaisesRegex(InputError, "newer"):
            self.segment(output=node)

    def test_foreign_segmentation_is_measured_lesion_by_lesion_and_left_as_it_is(self):
        lesions = self.truth["lesions"]
        drawn = addSegmentation(
            self.ct, "Drawn", {"liver": self.truth["liver"].voxels, "tumor": lesions.voxels > 0}
        )
        before = contentOf(drawn, self.ct)
        self.settle()
        choose(self.panel.segment.liverSelector, "Drawn")
        self.settle()
        self.press(self.panel.segment.measureButton)
        expected = [lesions.like(lesions.voxels == number).volume_ml for number in (1, 2, 3)]
        np.testing.assert_allclose(sizes(self.panel.state.report)[1:], expected, atol=0.01)
        self.assertEqual(contentOf(drawn, self.ct), before)
        addSegment(self.panel.state.resultNode, self.ct, "Segment_5", ball(lesions, PARENCHYMA, 12))
        self.settle()
        self.assertIn("Segment_5 is not measured", self.review.warningLabel.text)

    def test_array_changed_without_telling_slicer_is_still_read(self):
        self.applied()
        slicer.util.arrayFromVolume(self.ct)[:] = truth((LARGE,))["ct"].voxels
        self.assertEqual(len(self.logic.measure(self.segment())["lesions"]), 1)

    def test_a_step_to_another_phase_of_a_sequence_is_not_measured_and_the_step_back_is(self):
        node = self.logic.accept(self.applied(), 1)
        sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode")
        for index, phase in enumerate((self.ct, addVolume(truth(enhanced=False)["ct"], "Unenhanced"))):
            sequence.SetDataNodeAtValue(phase, str(index))
        before = self.logic.measure(node)

        def stepTo(index):  # as the Sequences module overwrites its proxy
            self.ct.SetAndObserveImageData(sequence.GetNthDataNode(index).GetImageData())
            self.settle()

        stepTo(1)
        self.assertIn("step back to that phase", self.review.summaryLabel.text)
        self.assertEqual(self.rows()[1][4], "...")
        for call in (
            lambda: self.logic.export(node, self.folder),
            lambda: self.logic.tighten(node, 1),
            lambda: self.segment(output=node),
        ):
            with self.assertRaisesRegex(InputError, "other images"):
                call()
        stepTo(0)
        self.assertEqual(self.panel.state.report, before)

    def test_the_lists_name_the_patient_that_is_worked_on_after_an_entry_was_only_hovered_over(self):
        self.applied()
        other = addVolume(self.truth["ct"], "Other patient")
        self.panel.state.chooseResult(self.logic.adopt(addLabels(self.truth["liver"]), other), other)
        self.settle()
        hoverOver(self.panel.segment.volumeSelector, "CT")
        choose(self.panel.segment.resultSelector, "Liver of CT")
        self.settle()
        self.assertIs(self.panel.state.volumeNode, self.ct)
        self.assertIs(self.panel.segment.volumeSelector.currentNode(), self.ct)

    @needsViews
    def test_outlines_and_calipers_leave_the_views_with_their_ct_and_come_back_with_it(self):
        node = self.applied()
        self.selectLesion(1)

        def shownOver(volumeNode):
            slicer.util.setSliceViewerLayers(background=volumeNode)
            self.settle()
            return [bool(each.GetDisplayVisibility()) for each in (node, *lines())]

        other = addVolume(self.truth["ct"], "Loaded since")
        self.assertEqual((shownOver(other), shownOver(self.ct)), ([False] * 3, [True] * 3))
        putInOneStudy(self.ct, other)
        self.assertEqual(shownOver(other), [True] * 3, "another phase of its study")

    def test_results_stand_under_the_study_of_their_ct_and_what_is_not_saved_has_no_entry(self):
        tree, study = putInOneStudy(self.ct)
        node = self.segment()
        for each in (node, self.logic.cluster(self.ct, node).nodes.labels):
            self.assertEqual(tree.GetItemParent(tree.GetItemByDataNode(each)), study)
        unsaved = [*self.logic.select(node, 1), self.logic.table(node)]
        self.assertEqual([tree.GetItemByDataNode(each) for each in unsaved], [0] * 3)
