"""Results against a reference, from the console and through the panel."""

import numpy as np
import slicer
from LiverFuzzySegScenes import SceneCase, needsViews, segmentationNodes
from LiverFuzzySegTesting import PanelCase, choose, click, expand, waitUntil
from LiverFuzzySegUI.scene import side_by_side

from LiverFuzzySegLib.errors import Cancelled, InputError

SHAPE = (20, 40, 40)
IJK_TO_RAS = np.diag([-2.0, -2.0, 5.0, 1.0])
COARSE_MM = (5, 3, 3)


def box(k, j, i):
    voxels = np.zeros(SHAPE, np.uint8)
    voxels[slice(*k), slice(*j), slice(*i)] = 1
    return voxels


# The reference's liver is a quarter shorter, and its lesion is shifted by half its width.
LIVER, LESION = box((2, 18), (4, 36), (4, 36)), box((8, 12), (10, 18), (10, 18))
TRUE_LIVER, TRUE_LESION = box((2, 18), (4, 36), (4, 28)), box((8, 12), (10, 18), (14, 22))
LIVER_DICE, LESION_DICE = 6 / 7, 0.5


def addSegmentation(name, volume, masks):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for segment, voxels in masks.items():
        node.GetSegmentation().AddEmptySegment(segment, segment)
        slicer.util.updateSegmentBinaryLabelmapFromArray(np.uint8(voxels), node, segment, volume)
    return node


def addLabels(voxels, ijkToRas=IJK_TO_RAS):
    return slicer.util.addVolumeFromArray(voxels, ijkToRas, "Labels", "vtkMRMLLabelMapVolumeNode")


class EvaluationTest(PanelCase):
    def setUp(self):
        super().setUp()
        noise = np.random.default_rng(0).normal(0, 8, SHAPE)
        voxels = np.int16(-100 + 210 * LIVER.astype(int) - 60 * LESION + noise)
        self.ct = slicer.util.addVolumeFromArray(voxels, IJK_TO_RAS, "CT")
        self.node = self.logic.adopt(addLabels(LIVER + LESION), self.ct)
        self.reference = addSegmentation("Reader", self.ct, {"liver": TRUE_LIVER, "Lesion 1": TRUE_LESION})

    def test_a_segmentation_and_a_label_map_give_the_same_known_figures(self):
        figures = self.logic.evaluate(self.node, self.reference)
        self.assertAlmostEqual(figures["liver"]["dice"], LIVER_DICE)
        self.assertAlmostEqual(figures["lesions"]["dice"], LESION_DICE)
        self.assertEqual(figures["liver"]["tn"], LIVER.size - LIVER.sum())
        self.assertEqual(figures["lesions"]["found_lesions"], 1)
        self.assertEqual(self.logic.evaluate(self.node, addLabels(TRUE_LIVER + TRUE_LESION)), figures)

    def test_a_plain_mask_shows_the_structure_that_is_named(self):
        mask = addLabels(TRUE_LESION)
        figures = self.logic.evaluate(self.node, mask, structure="lesions")
        mask.SetName("case_7_tumour")
        self.assertEqual(self.logic.evaluate(self.node, mask), figures)
        self.assertEqual({name: each["dice"] for name, each in figures.items()}, {"lesions": LESION_DICE})

    def test_a_reference_is_placed_by_its_transform(self):
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        slicer.util.updateTransformMatrixFromArray(transform, np.eye(4) + 8 * np.eye(4, k=3))
        for reference in (self.reference, addLabels(TRUE_LIVER + TRUE_LESION)):
            reference.SetAndObserveTransformNodeID(transform.GetID())
            self.assertEqual(self.logic.evaluate(self.node, reference)["lesions"]["dice"], 1)

    def test_what_is_no_reference_is_refused(self):
        for reference, cause in ((self.ct, "values from"), (None, "Choose")):
            with self.assertRaisesRegex(InputError, cause):
                self.logic.evaluate(self.node, reference)

    def test_the_panel_shows_figures_until_either_side_is_edited(self):
        panel, section = self.widget.panel, self.widget.panel.comparison
        expand(section.box)
        self.addCleanup(setattr, section.box, "collapsed", True)
        panel.state.chooseResult(self.node, self.ct)
        waitUntil(lambda: panel.state.report)
        self.assertIn("Choose a reference", section.compareButton.toolTip)
        choose(section.referenceSelector, "Reader")
        for edited, voxels, dice in ((self.reference, LESION, "0.500"), (self.node, TRUE_LESION, "1.000")):
            click(section.compareButton)
            waitUntil(lambda: not section.working)
            slicer.app.processEvents()
            self.assertTrue(section.tabs.visible, section.messageLabel.text)
            self.assertEqual(
                [section.tabs.tabText(index) for index in range(section.tabs.count)], ["Liver", "Lesions"]
            )
            shown = [section.tabs.widget(index).item(0, 1).text() for index in range(2)]
            self.assertEqual(shown, ["0.857", dice])
            lesion = edited.GetSegmentation().GetSegmentIdBySegmentName("Lesion 1")
            slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, edited, lesion, self.ct)
            waitUntil(lambda: not section.tabs.visible, 10)


class MethodsTest(PanelCase):
    def setUp(self):
        super().setUp()
        self.ct = self.logic.loadPhantom(spacing_mm=COARSE_MM)

    def results(self):
        return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")

    def test_one_call_gives_a_node_for_each_method_and_a_table(self):
        self.reference = self.logic.segment(self.ct, method="fcm")
        comparison = self.logic.compareMethods(self.ct, self.reference)
        self.assertEqual(
            [node.GetName() for node in self.results()[1:]], ["Phantom FCM", "Phantom AFCM", "Phantom GA-FCM"]
        )
        self.assertEqual(comparison.figures["fcm"]["lesions"]["dice"], 1)
        for method, node in comparison.nodes.items():
            self.assertEqual(self.logic.measure(node)["settings"]["method"], method)
            self.assertGreater(comparison.seconds[method], 0)
        table, columns = comparison.table, ("method", "structure", "dice", "seconds")
        for row in range(table.GetNumberOfRows()):
            method, structure, dice, seconds = (
                table.GetCellText(row, table.GetColumnIndex(each)) for each in columns
            )
            self.assertAlmostEqual(
                float(dice), comparison.figures[method.lower()][structure]["dice"], delta=0.001
            )
            self.assertAlmostEqual(float(seconds), comparison.seconds[method.lower()], delta=0.01)
        self.assertEqual(table.GetNumberOfRows(), sum(map(len, comparison.figures.values())))

    def test_a_cancel_leaves_no_node(self):
        self.reference = addSegmentation(
            "Reader", self.ct, {"liver": slicer.util.arrayFromVolume(self.ct) > 80}
        )
        job = self.logic.compareMethods.start(self.ct, self.reference)
        waitUntil(lambda: len(self.results()) > 1 or job.finished)
        job.cancel()
        self.assertIsInstance(job.error, Cancelled)
        self.assertEqual(self.results(), [self.reference])

    def test_without_a_reference_the_table_has_the_times(self):
        comparison = self.logic.compareMethods(self.ct, detect=False)
        self.assertEqual(comparison.figures, {"fcm": {}, "afcm": {}, "ga-fcm": {}})
        self.assertEqual(
            [comparison.table.GetCellText(row, 0) for row in range(3)], ["FCM", "AFCM", "GA-FCM"]
        )

    def test_settings_that_ga_fcm_refuses_are_refused_before_any_run(self):
        with self.assertRaisesRegex(InputError, "shares"):
            next(self.logic.compareMethods.steps(self.ct, crossover=0.9))


@needsViews
class MethodsPanelTest(SceneCase):
    def setUp(self):
        super().setUp()
        self.section, self.layouts = self.panel.methods, slicer.app.layoutManager()
        expand(self.section.box)
        self.addCleanup(setattr, self.section.box, "collapsed", True)
        self.node, self.usualLayout = self.applied(), self.layouts.layout

    def cells(self):
        table = self.section.table
        rows = [[table.item(row, column).text() for column in range(4)] for row in range(table.rowCount)]
        return {heading: cells for heading, *cells in rows}

    def shownIn(self, viewName):
        view = self.layouts.sliceWidget(viewName).mrmlSliceNode().GetID()
        return [node.GetName() for node in segmentationNodes() if node.GetDisplayNode().GetVisibility(view)]

    def test_each_method_gets_a_view_and_a_column_and_the_reading_comes_back(self):
        self.panel.state.chooseReference(self.node)
        self.press(self.section.runButton)
        cells = self.cells()
        self.assertTrue(self.section.table.visible)
        self.assertEqual((cells["Lesions"], cells["Dice: Lesions"][1]), (["3"] * 3, "1.000"))
        self.assertTrue(all(float(each) > 0 for each in cells["Time (s)"]))
        for index, method in enumerate(("fcm", "afcm", "ga-fcm")):
            self.assertEqual(self.shownIn(side_by_side.viewName(index)), [f"CT {method.upper()}"])
        self.press(self.section.viewsButton)
        self.assertEqual((self.layouts.layout, self.shownIn("Red")), (self.usualLayout, ["Liver of CT"]))

        self.press(self.section.viewsButton)
        choose(self.panel.segment.resultSelector, "CT FCM")
        self.settle()
        self.assertEqual((self.layouts.layout, self.shownIn("Red")), (self.usualLayout, ["CT FCM"]))

    def test_a_second_run_replaces_the_first_but_for_a_result_that_was_worked_on(self):
        self.press(self.section.runButton)
        self.assertEqual([heading for heading in self.cells() if "Dice" in heading], [])
        edited = slicer.util.getNode("CT GA-FCM")
        self.logic.reject(edited, 1)
        self.settle()
        self.assertFalse(self.section.table.visible)
        self.press(self.section.runButton)
        self.assertEqual(segmentationNodes()[:2], [self.node, edited])
        self.assertEqual(len(segmentationNodes()), 5)
