"""Tissue classes, from the console and through the panel."""

import numpy as np
import slicer
from LiverFuzzySegTesting import PanelCase, choose, click, expand, waitUntil
from LiverFuzzySegUI.logic.session import session

from LiverFuzzySegLib.errors import InputError

LEVELS = (30, 110, 190)
IJK_TO_RAS = np.array([[0, -0.8, 0, 12], [0.7, 0, 0, -40], [0, 0, 2.5, 300], [0, 0, 0, 1]])


def addStripes(name="Stripes"):
    """Three noisy slabs in air, and the mask of the slabs, whose voxels are numbered by their slab."""
    truth = np.zeros((12, 30, 40), np.uint8)
    truth[2:10, 3:27, 5:35] = np.repeat([1, 2, 3], 10)
    voxels = np.array([-1000, *LEVELS])[truth] + np.random.default_rng(0).normal(0, 5, truth.shape)
    image = slicer.util.addVolumeFromArray(voxels.round().astype(np.int16), IJK_TO_RAS, name)
    mask = slicer.util.addVolumeFromArray(
        np.uint8(truth > 0), IJK_TO_RAS, "Slabs", "vtkMRMLLabelMapVolumeNode"
    )
    return image, mask, truth


def worldBounds(node):
    bounds = np.zeros(6)
    node.GetRASBounds(bounds)
    return bounds


def plotted(chart, index):
    series = chart.GetNthPlotSeriesNode(index)
    names = series.GetXColumnName(), series.GetYColumnName()
    return [slicer.util.arrayFromTableColumn(series.GetTableNode(), name) for name in names]


class ClassesLogicTest(PanelCase):
    def test_each_method_finds_the_three_slabs(self):
        image, mask, truth = addStripes()
        for method in ("FCM", "afcm", "GA-FCM"):
            found = self.logic.cluster(image, mask, method=method, smoothing_mm=0)
            np.testing.assert_allclose(found.centers, LEVELS, atol=1)
            np.testing.assert_array_equal(slicer.util.arrayFromVolume(found.nodes.labels), truth)
            self.assertIn(method.upper(), found.nodes.labels.GetName())
            self.assertGreater(found.seconds, 0)

    def test_membership_maps_sum_to_one_and_lie_on_a_moved_image(self):
        image, mask, _truth = addStripes()
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        slicer.util.updateTransformMatrixFromArray(transform, np.eye(4) + 25 * np.eye(4, k=3))
        for node in (image, mask):
            node.SetAndObserveTransformNodeID(transform.GetID())
        nodes = self.logic.cluster(image, mask, smoothing_mm=0).nodes
        total = sum(map(slicer.util.arrayFromVolume, nodes.memberships))
        np.testing.assert_allclose(total, slicer.util.arrayFromVolume(mask), atol=1e-5)
        for node in (nodes.labels, *nodes.memberships):
            np.testing.assert_allclose(worldBounds(node), worldBounds(image), atol=1e-6)

    def test_the_plots_show_the_histogram_the_memberships_and_the_history(self):
        image, mask, _truth = addStripes()
        found = self.logic.cluster(image, mask, method="fcm", smoothing_mm=0)
        intensities, heights = plotted(found.nodes.histogram, 0)
        self.assertGreater(np.interp(LEVELS, intensities, heights).min(), 0.7)
        self.assertEqual(np.interp(70, intensities, heights), 0)
        for number, level in enumerate(LEVELS, 1):
            self.assertGreater(np.interp(level, *plotted(found.nodes.histogram, number)), 0.99)
        percent = 100 * (found.history / found.history[-1] - 1)
        np.testing.assert_allclose(plotted(found.nodes.convergence, 0)[1], percent, atol=1e-4)
        self.assertIsNone(found.nodes.generations)

    def test_the_generations_of_ga_fcm_are_plotted_in_percent(self):
        image, mask, _truth = addStripes()
        nodes = self.logic.cluster(image, mask, "ga-fcm", 6, generations=15, spatial=True).nodes
        generations, percent = plotted(nodes.generations, 0)
        self.assertEqual(generations.tolist(), list(range(16)))
        self.assertTrue(0 == percent[-1] < percent[0] < 100)

    def test_maps_are_copied_in_steps_before_the_scene_changes(self):
        image, mask, _truth = addStripes()
        waitUntil(lambda: not session().queue.jobs)
        before, copies = slicer.mrmlScene.GetNumberOfNodes(), 0
        for status in self.logic.cluster.steps(image, mask):
            copies += status is not None and status[0] == "Showing the result"
            self.assertEqual(slicer.mrmlScene.GetNumberOfNodes(), before)
        self.assertEqual(copies, 4)
        self.assertGreater(slicer.mrmlScene.GetNumberOfNodes(), before)

    def test_one_slice_without_a_mask_is_clustered(self):
        image = slicer.util.addVolumeFromArray(np.repeat(np.uint8([10, 200]), 32).reshape(1, 8, 8))
        np.testing.assert_allclose(
            self.logic.cluster(image, classes=2, smoothing_mm=0).centers, [10, 200], atol=0.1
        )

    def test_a_refusal_leaves_the_scene_as_it_was(self):
        image = slicer.util.addVolumeFromArray(np.zeros((4, 4, 4), np.int16))
        before = slicer.mrmlScene.GetNumberOfNodes()
        with self.assertRaisesRegex(InputError, "same value"):
            self.logic.cluster(image)
        self.assertEqual(slicer.mrmlScene.GetNumberOfNodes(), before)


class ClassesPanelTest(PanelCase):
    def setUp(self):
        super().setUp()
        self.panel, self.section = self.widget.panel, self.widget.panel.classes
        self.image, self.mask, self.truth = addStripes()
        expand(self.section.box)
        self.addCleanup(setattr, self.section.box, "collapsed", True)

    def cluster(self):
        click(self.section.clusterButton)
        waitUntil(lambda: not self.section.working)
        slicer.app.processEvents()
        self.assertIn("steps", self.section.messageLabel.text)
        return self.section.nodes

    def test_the_button_says_what_is_missing(self):
        slicer.app.processEvents()
        self.assertFalse(self.section.clusterButton.enabled)
        self.assertIn("whole image", self.section.clusterButton.toolTip)
        choose(self.section.regionSelector, "The whole image")
        self.assertTrue(self.section.clusterButton.enabled)

    def test_a_user_clusters_a_given_liver_and_looks_at_each_result(self):
        choose(self.panel.segment.liverSelector, "Slabs")
        nodes = self.cluster()
        self.assertGreater(np.mean(slicer.util.arrayFromVolume(nodes.labels) == self.truth), 0.99)
        self.assertIn("Class 3 (centre 1", self.section.legendLabel.text)
        view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode()
        self.assertEqual(view.GetLabelVolumeID(), nodes.labels.GetID())
        choose(self.section.overlaySelector, "Membership in class 2")
        self.assertEqual(
            (view.GetLabelVolumeID(), view.GetForegroundVolumeID()), (None, nodes.memberships[1].GetID())
        )
        choose(self.section.overlaySelector, "Nothing")
        self.assertEqual((view.GetLabelVolumeID(), view.GetForegroundVolumeID()), (None, None))
        for button, chart in (
            (self.section.histogramButton, nodes.histogram),
            (self.section.convergenceButton, nodes.convergence),
        ):
            click(button)
            plot = slicer.app.layoutManager().plotWidget(0)
            self.assertTrue(plot.visible)
            self.assertIs(plot.mrmlPlotViewNode().GetPlotChartNode(), chart)

    def test_a_second_run_replaces_the_first_also_after_the_scene_was_reopened(self):
        choose(self.section.regionSelector, "The whole image")
        self.section.countBox.value = 4
        legend = self.cluster().legend
        self.assertTrue(slicer.util.saveScene(str(self.folder / "scene.mrb")))
        slicer.mrmlScene.Clear(0)
        slicer.util.loadScene(str(self.folder / "scene.mrb"))
        slicer.app.processEvents()
        self.assertEqual([name for name, _ in self.section.nodes.legend], [name for name, _ in legend])
        self.assertEqual(self.section.countBox.value, 4)
        self.assertEqual(len(self.cluster().memberships), 4)
        counts = {"ScalarVolume": 7, "PlotChart": 2, "PlotSeries": 6, "Table": 2}
        self.assertEqual(
            {kind: len(slicer.util.getNodesByClass(f"vtkMRML{kind}Node")) for kind in counts}, counts
        )

    def test_classes_do_not_stay_over_another_image(self):
        choose(self.section.regionSelector, "The whole image")
        nodes = self.cluster()
        addStripes("Other")
        choose(self.panel.segment.volumeSelector, "Other")
        self.assertIsNone(nodes.overlaid)
        self.assertFalse(self.section.overlaySelector.enabled)
