"""A later scan beside its prior: the changes, the reader's links, and markers."""

import json

import numpy as np
import slicer
from LiverFuzzySegLayouts import layoutFaults
from LiverFuzzySegScenes import (
    LARGE,
    MEDIUM,
    PARENCHYMA,
    SMALL,
    SceneCase,
    addVolume,
    lines,
    needsViews,
    putInOneStudy,
    segmentationNodes,
    shownAt,
    truth,
)
from LiverFuzzySegTesting import choose, click, clickInSlice, expand, pick, pressKey, typeText
from LiverFuzzySegUI.scene import side_by_side

from LiverFuzzySegLib import InputError, Volume

# The first has grown, the second is as it was, the third has gone and the last is new.
NEW = ((104, -8, 40), 18, -55)
LATER = ((LARGE[0], 46, -55), MEDIUM, NEW)
TABLE_MM = np.array([15, -20, 300])  # from the prior's coordinates to the later scan's


class LiverFuzzySegFollowUpTest(SceneCase):
    def setUp(self):
        super().setUp()
        self.prior, ct = self.applied(), truth(LATER)["ct"]
        self.logic.mark(self.logic.acceptAll(self.prior), 1, "target")
        moved = ct.ijk_to_ras + np.outer([*TABLE_MM, 0], [0, 0, 0, 1])
        self.later = addVolume(Volume(ct.voxels, moved), "Later")

    def changes(self):
        return {number: (cells[-2], cells[-1]) for number, cells in self.rows().items() if cells[-2]}

    def shownIn(self, view):
        return [
            each.GetName()
            for each in segmentationNodes()
            if each.GetDisplayNode().GetVisibility(view.GetID())
        ]

    @needsViews
    def test_a_whole_follow_up_from_the_dates_to_the_signed_report(self):
        section, layouts = self.panel.segment, slicer.app.layoutManager()
        usual = layouts.layout
        self.settle()
        choose(section.volumeSelector, "Later")
        self.settle()
        choose(section.prior.selector, "Liver of CT")
        self.settle()
        typeText(section.prior.priorDateField, "2024-05-02")
        typeText(section.prior.dateField, "2024-03-27")
        self.press(section.applyButton)
        self.assertIn("prior is the later scan", section.messageLabel.text)
        section.prior.priorDateField.text = "2024-01-03"
        self.press(section.applyButton)
        changes = self.changes()
        new = max(changes)
        self.assertAlmostEqual(float(changes[1][0].rstrip("%")), 28, delta=8)
        self.assertEqual([changes[3], changes[new]], [("not seen", "to review"), ("new", "to review")])
        self.assertIn("progressive disease (provisional)", self.review.summaryLabel.text)
        self.assertEqual(layoutFaults(self.widget), [])

        before, now = (side_by_side.sliceNodeOf(index) for index in range(2))
        self.assertEqual(
            [each.GetLayoutLabel() for each in (before, now)], ["Prior 2024-01-03", "Current 2024-03-27"]
        )
        self.assertEqual((self.shownIn(before), self.shownIn(now)), (["Prior"], ["Liver of Later"]))
        self.assertFalse(any(line.GetDisplayNode().GetVisibility(before.GetID()) for line in lines()))
        for number, place, darker in ((3, SMALL[0], before), (new, NEW[0], now)):
            self.selectLesion(number)
            seen = {view: shownAt(view, place + TABLE_MM) for view in (before, now)}
            self.assertGreater(max(seen.values()), seen[darker] + 30, number)

        node = self.saveAndReopen()
        self.assertEqual((layouts.layout, self.changes()), (usual, changes))
        self.assertEqual(self.shownIn(layouts.sliceWidget("Red").mrmlSliceNode()), ["Liver of Later"])
        self.selectLesion(1)
        self.assertEqual(layouts.layout, side_by_side.DATES_LAYOUT)
        for _ in changes:
            pressKey(self.review.table, "A")
        added = self.logic.addLesion(
            node, PARENCHYMA + TABLE_MM - (0, 7, 0), PARENCHYMA + TABLE_MM + (0, 7, 0)
        )
        folder = self.logic.export(self.logic.sign(node, "the reader"), self.folder / "out")
        report = json.loads((folder / "report.json").read_text())
        self.assertEqual(
            (report["follow_up"]["provisional"], report["reading"]["signature"]), (False, "signed")
        )
        self.assertEqual(report["follow_up"]["dates"][0]["days_before"], 84)
        self.assertIn("prior_view", self.logic.result(node).lesions()[added].attributes)

        slicer.util.setSliceViewerLayers(background=addVolume(self.truth["ct"], "Next patient"))
        self.settle()
        self.assertEqual(layouts.layout, usual)
        self.assertEqual(
            sorted(each.GetName() for each in segmentationNodes()), ["Liver of CT", "Liver of Later"]
        )

    @needsViews
    def test_another_patient_is_refused_unless_overruled_and_the_reader_links_and_unlinks(self):
        for scan, name in ((self.ct, "A1"), (self.later, "B2")):
            hierarchy, study = putInOneStudy(scan)
            hierarchy.SetItemAttribute(hierarchy.GetItemParent(study), "DICOM.PatientID", name)
        for words, volumeNode in (("two patients", self.later), ("this very CT", self.ct)):
            with self.assertRaisesRegex(InputError, words):
                self.logic.followUp(self.prior, volumeNode)
        self.assertEqual(segmentationNodes(), [self.prior])
        node = self.logic.followUp(self.prior, self.later, samePatient=True, couinaud=False)
        self.panel.state.chooseResult(node, self.later)
        self.settle()
        before, link = self.changes(), self.review.selected.link
        self.selectLesion(2)
        self.press(link.unlinkButton)
        number = self.panel.state.lesion.number
        self.assertEqual((self.changes()[2][0], self.changes()[number][0]), ("not seen", "new"))
        pick(link.box, f"It is Lesion 2 ({self.rows()[2][-3]} mm)")
        self.settle()
        self.assertEqual((self.panel.state.lesion.number, self.changes()), (2, before))
        self.logic.mark(self.logic.accept(node, 1), 1, "none")
        self.selectLesion(1)
        box = self.review.selected.targetBox
        self.assertEqual((self.states()[1], box.checked, box.enabled), ("target", True, False))

    @needsViews
    def test_a_marker_has_a_place_and_no_size(self):
        section, before = self.panel.lesion, self.logic.measure(self.prior)["tumour"]
        self.settle()
        expand(section.box)
        click(section.markerButton)
        self.settle()
        clickInSlice(PARENCHYMA)
        self.settle()
        marker = self.panel.state.report["lesions"][-1]
        np.testing.assert_allclose(marker["center_ras"], PARENCHYMA, atol=3)
        self.assertEqual(
            (self.panel.state.lesion.number, self.panel.state.report["tumour"]), (marker["number"], before)
        )
        self.selectLesion(2)
        self.press(section.goneButton)
        self.assertEqual(self.rows()[2][1:5], ["\N{EN DASH}"] * 4)
        self.assertFalse(any(line.GetDisplayVisibility() for line in lines()))
