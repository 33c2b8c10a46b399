"""Apply, its inputs and settings, and the ways in which a run can end early."""

import errno
import hashlib
from pathlib import Path
from unittest import mock

import numpy as np
import qt
import slicer
from LiverFuzzySegScenes import (
    LARGE,
    SceneCase,
    addLabels,
    addSegmentation,
    addVolume,
    ball,
    contentOf,
    dice,
    needsViews,
    segmentationNodes,
    truth,
    voxelsOf,
)
from LiverFuzzySegTesting import choose, click, expand, pressKey, waitUntil
from LiverFuzzySegUI.logic.session import session
from LiverFuzzySegUI.scene import surfaces
from LiverFuzzySegUI.scene.scan import Scan
from LiverFuzzySegUI.setup import dependencies, sample
from vtk.util.numpy_support import vtk_to_numpy

from LiverFuzzySegLib.settings import DESCRIPTIONS


class LiverFuzzySegPanelTest(SceneCase):
    def startApply(self):
        """Click Apply, and return once the worker has the request."""
        self.settle()
        click(self.panel.segment.applyButton)
        waitUntil(lambda: self.panel.state.exclusiveJob.stage == "Finding the liver")

    def test_one_click_segments_with_each_method(self):
        for method in ("FCM", "AFCM", "GA-FCM"):
            with self.subTest(method):
                self.settle()
                choose(self.panel.segment.methodSelector, method)
                self.press(self.panel.segment.applyButton)
                (node,) = segmentationNodes()
                self.assertEqual(self.panel.state.report["settings"]["method"], method.lower())
                self.assertGreater(dice(voxelsOf(node, "liver", self.ct), self.truth["liver"].voxels), 0.9)
                self.assertEqual(len(self.panel.state.report["lesions"]), 3)

    def test_result_is_a_translucent_liver_with_solid_lesions_and_veins(self):
        node = self.apply()
        display, segmentation = node.GetDisplayNode(), node.GetSegmentation()
        self.assertLess(display.GetSegmentOpacity3D("liver"), 0.5)
        for key, code in (("liver", "10200004"), ("lesion-1", "4147007"), ("portal", "32764006")):
            segment = segmentation.GetSegment(key)
            self.assertGreater(segment.GetRepresentation("Closed surface").GetNumberOfPoints(), 100)
            self.assertIn(code, segment.GetTerminology())
            self.assertEqual(display.GetSegmentOpacity2DFill(key), 0)
        self.assertEqual(display.GetSegmentOpacity3D("lesion-1"), 1)
        self.assertEqual(self.ct.GetDisplayNode().GetWindow(), 250)
        self.assertGreater(dice(voxelsOf(node, "lesion-1", self.ct), self.truth["lesions"].voxels == 1), 0.8)

    def test_the_ct_goes_ahead_of_apply_and_the_surfaces_follow_the_outlines(self):
        liver = addLabels(self.truth["liver"])
        self.settle()
        self.assertIsNone(session().queue.run(Scan(self.ct).argument(session().worker.held)).volume)
        job, waiting = self.logic.segment.start(self.ct, liver), []
        job.whenFinished(lambda _job: waiting.extend(surfaces.outdated(job.value)))
        self.settle()
        self.assertEqual((waiting, surfaces.outdated(job.value)), (list(contentOf(job.value, self.ct)), []))
        surface = job.value.GetSegmentation().GetSegment("lesion-1").GetRepresentation(surfaces.SURFACE)
        points = vtk_to_numpy(surface.GetPoints().GetData()) - LARGE[0]
        radii = np.linalg.norm(points, axis=1)
        np.testing.assert_allclose(radii, LARGE[1] / 2, atol=3)
        outwards = (vtk_to_numpy(surface.GetPointData().GetNormals()) * points).sum(axis=1) / radii
        self.assertGreater(outwards.min(), 0.5)

    def test_of_the_cts_that_the_user_steps_through_only_the_last_goes_ahead(self):
        self.settle()
        with mock.patch.object(session().worker, "send", wraps=session().worker.send) as send:
            with self.holdingJobs():
                for name in "ABC":
                    self.panel.state.chooseVolume(last := addVolume(self.truth["ct"], name))
                    self.panel.state.refresh()
            self.settle()
        sent = [request.args[0].key for (request, _stage), _ in send.call_args_list if request.task == "hold"]
        self.assertEqual(sent, [Scan(last).stamp()])

    @needsViews
    def test_views_are_centred_and_one_key_hides_the_outlines(self):
        node = self.apply()
        bounds = np.zeros(6)
        node.GetRASBounds(bounds)
        camera = slicer.util.getNodesByClass("vtkMRMLCameraNode")[0]
        np.testing.assert_allclose(camera.GetFocalPoint(), bounds.reshape(3, 2).mean(1), atol=1)
        for shown in (False, True):
            pressKey(self.review.table, "H")
            self.assertEqual(bool(node.GetDisplayNode().GetVisibility2D()), shown)
        slicer.util.selectModule("SegmentEditor")
        pressKey(slicer.util.mainWindow(), "H")
        self.assertTrue(node.GetDisplayNode().GetVisibility2D(), "the keys belong to the open module")

    @needsViews
    def test_the_3d_view_reaches_a_liver_that_lies_far_from_the_origin(self):
        slicer.mrmlScene.Clear(0)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self.settle()
        slicer.util.forceRenderAllViews()  # with the box around the origin
        shift, bounds = np.eye(4), np.zeros(6)
        shift[1, 3] = -400
        ct, liver = addVolume(self.truth["ct"].moved(shift), "Far"), self.truth["liver"].moved(shift)
        self.logic.segment(ct, addLabels(liver), detect=False, couinaud=False).GetRASBounds(bounds)
        camera = slicer.util.getNodesByClass("vtkMRMLCameraNode")[0].GetCamera()
        depths = (bounds.reshape(3, 2).T - camera.GetPosition()) @ camera.GetDirectionOfProjection()
        near, far = camera.GetClippingRange()
        self.assertTrue(near < min(depths) and max(depths) < far, (near, depths, far))

    def test_liver_is_taken_from_a_chosen_segment(self):
        liver, spleen = self.truth["liver"].voxels, ball(self.truth["ct"], (-110, -50, 0), 40)
        addSegmentation(self.ct, "Organs", {"spleen": spleen, "Leber": liver})
        self.settle()
        choose(self.panel.segment.liverSelector, "Organs")
        self.settle()
        self.assertEqual(self.panel.segment.applyButton.toolTip, "Choose the segment that is the liver.")
        choose(self.panel.segment.segmentSelector, "Leber")
        self.settle()
        self.press(self.panel.segment.applyButton)
        self.assertGreater(dice(voxelsOf(self.panel.state.resultNode, "liver", self.ct), liver), 0.995)

    def test_disabled_buttons_say_what_is_missing(self):
        slicer.mrmlScene.RemoveNode(self.ct)
        self.settle()
        for button, text in (
            (self.panel.segment.applyButton, "Load a CT"),
            (self.review.acceptButton, "Segment a CT"),
        ):
            self.assertFalse(button.enabled)
            self.assertIn(text, button.toolTip)
        self.press(self.panel.segment.phantomButton)
        self.assertEqual(self.panel.state.volumeNode.GetName(), "Phantom")
        self.assertTrue(self.panel.segment.applyButton.enabled)
        self.assertIn("Segment the liver", self.panel.segment.applyButton.toolTip)

    def test_sample_button_loads_the_sample_without_blocking_or_says_why_not(self):
        section, served = self.panel.segment, self.folder / "served.nrrd"
        slicer.util.saveNode(self.ct, str(served))
        digest = hashlib.sha256(served.read_bytes()).hexdigest()
        self.addCleanup(
            Path(slicer.app.cachePath, f"LiverFuzzySeg-{digest[:8]}.nrrd").unlink, missing_ok=True
        )

        def download(file, expected):
            with mock.patch.multiple(sample, ADDRESS=file.as_uri(), SHA256=expected):
                click(section.sampleButton)
                self.assertTrue(section.working and section.applyButton.enabled)
                waitUntil(lambda: not section.working)
            self.settle()
            return section.messageLabel.text

        self.assertIn("could not be downloaded", download(self.folder / "absent", digest))
        self.assertIn("not the expected one", download(served, "0" * 64))
        self.assertEqual(download(served, digest), "")
        self.assertEqual(self.panel.state.volumeNode.GetName(), "CTLiver")

    def test_every_setting_has_a_field_that_reaches_the_run_and_can_be_reset(self):
        form = self.panel.parameters
        expand(form.box)
        self.addCleanup(setattr, form.box, "collapsed", True)
        self.assertEqual({*form.fields, "method"}, set(DESCRIPTIONS))
        self.assertTrue(all(field.toolTip for field in form.fields.values()))
        self.settle()
        self.assertEqual((form.fields["fuzziness"].minimum, form.fields["tolerance"].value), (1.1, 1e-4))
        pressKey(form.fields["seed"], "Up")
        click(form.fields["detect"])
        self.apply()
        self.assertEqual(
            [self.panel.state.report["settings"][name] for name in ("seed", "detect")], [1, False]
        )
        self.assertIn("not looked for", self.review.summaryLabel.text)
        self.assertEqual(form.box.text, "Settings (changed)")
        self.press(form.resetButton)
        self.assertEqual((form.fields["seed"].value, form.fields["detect"].checked), (0, True))

    def test_settings_that_contradict_each_other_are_refused_in_words(self):
        self.panel.state.setSettings(crossover=0.9, method="ga-fcm")
        self.settle()
        self.press(self.panel.segment.applyButton)
        self.assertIn("shares of one population", self.panel.segment.messageLabel.text)

    def test_settings_that_cannot_act_are_disabled_with_the_reason_and_refuse_nothing(self):
        fields = self.panel.parameters.fields
        self.panel.state.setSettings(crossover=0.9, own_power=0, neighbour_power=0)
        self.apply()
        self.assertEqual(
            [fields[name].enabled for name in ("starts", "elite", "window_mm")], [True, False, False]
        )
        self.assertEqual(fields["elite"].toolTip, "Only GA-FCM has a genetic search.")
        self.panel.state.setSettings(method="ga-fcm", spatial=True)
        self.settle()
        self.assertEqual(
            [fields[name].enabled for name in ("starts", "elite", "window_mm")], [False, True, True]
        )
        self.assertIn("From 0 to 1", fields["elite"].toolTip)

    def test_warnings_and_an_empty_liver_are_said_in_the_panel(self):
        slicer.mrmlScene.RemoveNode(self.ct)
        self.truth = truth((), enhanced=False)
        addVolume(self.truth["ct"], "Unenhanced")
        self.apply()
        self.assertIn("No lesion found", self.review.summaryLabel.text)
        self.assertIn("enhanced", self.review.warningLabel.text)

    def test_scan_without_a_liver_is_refused_and_changes_nothing(self):
        slicer.util.arrayFromVolume(self.ct)[:] = -1000
        slicer.util.arrayFromVolumeModified(self.ct)
        self.settle()
        self.press(self.panel.segment.applyButton)
        self.assertRegex(self.panel.segment.messageLabel.text, "(?i)no liver")
        self.assertEqual(segmentationNodes(), [])

    def test_cancel_acts_at_once_and_the_next_run_works(self):
        self.startApply()
        section = self.panel.segment
        self.assertFalse(section.applyButton.enabled)
        self.assertTrue(section.progressBar.format)
        click(section.cancelButton)
        self.assertTrue(section.applyButton.enabled)
        self.assertIn("Cancelled", section.messageLabel.text)
        self.settle()
        self.assertEqual(segmentationNodes(), [])
        self.apply()
        self.assertEqual(len(self.panel.state.report["lesions"]), 3)

    def test_killed_worker_gives_a_message_and_leaves_the_result(self):
        node = self.applied()
        before, report = contentOf(node, self.ct), self.panel.state.report
        choose(self.panel.segment.liverSelector, "Find it automatically")
        self.startApply()
        dependencies.kill(session().worker.process)
        self.settle()
        self.assertIn("stopped unexpectedly", self.panel.segment.messageLabel.text)
        self.assertEqual(contentOf(node, self.ct), before)
        self.logic.reject(node, 2)
        self.logic.undo(node)
        self.assertEqual(self.logic.measure(node), report, "a new worker gives the same numbers")

    def test_numbers_come_although_the_worker_is_killed_while_measuring(self):
        node = self.applied()
        node.GetSegmentation().GetSegment("lesion-1").SetName("Renamed")
        self.panel.state.refresh()
        session().queue.tick()
        dependencies.kill(session().worker.process)
        self.settle()
        self.assertEqual(self.panel.state.report["lesions"][0]["name"], "Renamed")

    def test_full_disk_gives_a_message_and_leaves_the_scene(self):
        self.settle()
        opened = Path.open

        def full(path, *args, **kwargs):
            if path.is_relative_to(self.scratch):
                raise OSError(errno.ENOSPC, "No space left on device")
            return opened(path, *args, **kwargs)

        with mock.patch.object(Path, "open", full):
            self.press(self.panel.segment.applyButton)
        self.assertIn("No space left", self.panel.segment.messageLabel.text)
        self.assertEqual(segmentationNodes(), [])

    def test_names_are_never_rich_text(self):
        node = self.applied()
        node.GetSegmentation().GetSegment("lesion-1").SetName("<b>mine</b>")
        self.settle()
        self.selectLesion(1)
        self.assertIn("<b>mine</b>", self.review.selected.detailLabel.text)
        labels = (
            self.review.selected.detailLabel,
            self.review.summaryLabel,
            self.review.warningLabel,
            self.review.messageLabel,
        )
        self.assertEqual({label.textFormat for label in labels}, {qt.Qt.PlainText})
