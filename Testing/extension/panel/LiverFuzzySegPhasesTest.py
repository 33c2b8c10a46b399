"""Several contrast phases: given as volumes or as a sequence, read together, and shown side by side."""

import numpy as np
import slicer
from LiverFuzzySegLayouts import layoutFaults
from LiverFuzzySegScenes import (
    SceneCase,
    addLabels,
    addTransform,
    addVolume,
    needsViews,
    putInOneStudy,
    segmentationNodes,
    shownAt,
    truth,
)
from LiverFuzzySegTesting import choose, expand, pick, waitUntil
from LiverFuzzySegUI.scene import side_by_side
from LiverFuzzySegUI.scene.result import scanNodeOf

from LiverFuzzySegLib import InputError

# Centre, diameter, and the contrast in the portal and in the arterial phase.
WASHING_OUT, ONLY_ARTERIAL = ((72, -54, 12), 36, -55, 35), ((60, -4, 21), 22, 0, 55)
BREATH_MM = (-1, 2, -9)


def phantom(**options):
    return truth((WASHING_OUT, ONLY_ARTERIAL), spacing_mm=(4, 2.5, 2.5), **options)


class LiverFuzzySegPhasesTest(SceneCase):
    def setUp(self):
        super().setUp()
        slicer.mrmlScene.RemoveNode(self.ct)
        self.truth = phantom()
        self.scans = {"CT": self.truth["ct"], "Early": phantom(phase="arterial", shift_mm=BREATH_MM)["ct"]}

    def addScans(self):
        return [addVolume(scan, name) for name, scan in self.scans.items()]

    def phases(self, node):
        return [(each["phase"], each["is_ct"]) for each in self.logic.measure(node)["phases"] if each["used"]]

    def test_the_methods_are_compared_with_the_other_phases(self):
        self.ct, early = self.addScans()
        self.panel.state.chooseVolume(self.ct)
        self.panel.state.choosePhases([early])
        self.panel.state.chooseLiver(addLabels(self.truth["liver"]), "")
        self.panel.state.setSettings(detect=False, couinaud=False)
        expand(self.panel.methods.box)
        self.press(self.panel.methods.runButton)
        self.assertEqual(
            [self.phases(node) for node in segmentationNodes()], [[("arterial", False), ("portal", True)]] * 3
        )
        volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        job = self.logic.compareMethods.start(
            self.ct, None, self.panel.state.liver, phases=[early], detect=False, couinaud=False
        )
        waitUntil(lambda: len(segmentationNodes()) > 3)
        job.cancel()
        self.assertEqual(
            slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"), volumes, "no aligned copy stays"
        )

    @needsViews
    def test_a_lesion_is_shown_in_each_phase_and_clicks_use_them_also_after_reopening(self):
        self.ct, early = self.addScans()
        section, layouts = self.panel.segment, slicer.app.layoutManager()
        usual = layouts.layout
        self.panel.state.chooseVolume(self.ct)
        self.settle()
        pick(section.phases.selectors[0], "Early")
        node = self.apply()
        self.assertEqual(self.phases(node), [("arterial", False), ("portal", True)])
        names = [box.currentText for box in section.phases.nameBoxes[:2]]
        self.assertEqual(names, ["Portal (auto)", "Arterial (auto)"])
        self.assertIn("hyperenhancement with washout", self.review.selected.detailLabel.text)
        self.assertEqual(layoutFaults(self.widget), [])

        number = self.logic.lesionAt(node, ONLY_ARTERIAL[0])
        self.selectLesion(number)
        arterial, portal = (side_by_side.sliceNodeOf(index) for index in range(2))
        self.assertEqual([each.GetLayoutLabel() for each in (arterial, portal)], ["Arterial", "Portal"])
        top, below = (np.add(ONLY_ARTERIAL[0], (0, 0, each)) for each in (7, -17))  # a breath would swap them
        self.assertGreater(shownAt(arterial, top), shownAt(arterial, below) + 30)
        chart = layouts.plotWidget(layouts.plotViewCount - 1).mrmlPlotViewNode().GetPlotChartNode()
        table = chart.GetNthPlotSeriesNode(0).GetTableNode()
        lesionHu, liverHu = (
            slicer.util.arrayFromTableColumn(table, each) for each in ("Lesion", "Liver beside it")
        )
        np.testing.assert_allclose(lesionHu - liverHu, (55, 0), atol=15)
        scrolled = layouts.sliceWidget(side_by_side.viewName(0)).sliceLogic()
        scrolled.StartSliceOffsetInteraction()
        scrolled.SetSliceOffset(-20)
        scrolled.EndSliceOffsetInteraction()
        self.assertAlmostEqual(portal.GetSliceOffset(), -20)

        node.GetSegmentation().RemoveSegment(f"lesion-{number}")
        slicer.mrmlScene.RemoveNode(early)
        node = self.saveAndReopen()
        self.assertEqual(layouts.layout, usual)
        shift = np.array([40, -25, 70])
        transform = addTransform(np.eye(4) + np.outer([*shift, 0], [0, 0, 0, 1]))
        for each in (self.ct, node):
            each.SetAndObserveTransformNodeID(transform.GetID())
        number = self.logic.addLesion(node, ONLY_ARTERIAL[0] + shift)
        self.settle()
        self.selectLesion(number)
        self.assertAlmostEqual(float(self.rows()[number][1]), ONLY_ARTERIAL[1], delta=5)
        self.assertIn("arterial hyperenhancement", self.review.selected.detailLabel.text)
        self.assertGreater(shownAt(arterial, top + shift), shownAt(arterial, below + shift) + 30)
        choose(self.review.views.box, "The usual layout")
        self.selectLesion(1)
        self.assertEqual(layouts.layout, usual)

    def test_the_name_can_be_overruled_and_the_phases_stay_until_they_are_taken_away(self):
        self.ct, early = self.addScans()
        node = self.logic.segment(self.ct, addLabels(self.truth["liver"]), phases=[early], couinaud=False)
        self.panel.state.chooseResult(node, self.ct)
        self.panel.state.chooseLiver(node, "liver")
        self.panel.state.setSettings(couinaud=False, detect=False)
        slicer.mrmlScene.RemoveNode(early)
        self.settle()
        choose(self.panel.segment.phases.nameBoxes[0], "Delayed")
        self.press(self.panel.segment.applyButton)
        self.assertEqual(self.phases(node), [("arterial", False), ("delayed", True)])
        self.assertEqual(list(self.logic.result(node).aligned.nodes), ["arterial"])
        self.logic.segment(self.ct, node, node, phases=[], detect=False)
        self.assertEqual(self.phases(node), [("delayed", True)])
        self.logic.undo(node)
        self.settle()
        self.assertIn("do not use the arterial phase", self.review.warningLabel.text)
        self.assertEqual(
            [each.GetName() for each in slicer.util.getNodesByClass("vtkMRMLVolumeNode")], ["CT", "Given"]
        )

    def addSequence(self):
        sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", "Study")
        for index, node in enumerate(reversed(self.addScans())):
            sequence.SetDataNodeAtValue(node, str(index))
            slicer.mrmlScene.RemoveNode(node)
        browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
        browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
        slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
        return sequence, browser

    def test_a_sequence_is_read_on_its_portal_frame_whichever_it_shows(self):
        sequence, browser = self.addSequence()
        before = slicer.util.getNodesByClass("vtkMRMLVolumeNode")
        with self.assertRaisesRegex(InputError, "no phase 'late'"):
            self.logic.segment(sequence, phase="late")
        self.assertEqual(slicer.util.getNodesByClass("vtkMRMLVolumeNode"), before)
        node = self.apply()
        np.testing.assert_array_equal(slicer.util.arrayFromVolume(scanNodeOf(node)), self.truth["ct"].voxels)
        browser.SelectNextItem()
        self.assertEqual(self.phases(node), [("arterial", False), ("portal", True)])
        self.assertEqual([each.GetName() for each in self.panel.state.phaseNodes], ["Study frame 1"])

    def test_another_patients_scan_is_refused(self):
        scans = self.addScans()
        for scan, name in zip(scans, ("A1", "B2"), strict=True):
            hierarchy, study = putInOneStudy(scan)
            hierarchy.SetItemAttribute(hierarchy.GetItemParent(study), "DICOM.PatientID", name)
        with self.assertRaisesRegex(InputError, "another patient"):
            self.logic.segment(scans[0], phases=scans[1:])
        self.assertEqual(segmentationNodes(), [])
