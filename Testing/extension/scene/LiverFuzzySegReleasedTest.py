"""A scene and a segmentation that the first release saved open whole."""

import json
import sys
from pathlib import Path

import slicer
from LiverFuzzySegScenes import SceneCase

from LiverFuzzySegLib import InputError

sys.path.append(str(Path(__file__).resolve().parents[2]))  # Slicer's runner does not add Testing
from released import FOLDER, REPORT, readers_work


class LiverFuzzySegReleasedTest(SceneCase):
    def test_the_scene_opens_with_its_settings_decisions_calipers_and_confirmed_plan(self):
        slicer.mrmlScene.Clear(0)
        slicer.util.loadScene(str(FOLDER / "scene.mrb"))
        self.settle()
        self.assertEqual(readers_work(self.panel.state.report), readers_work(REPORT))
        self.assertEqual(list(self.rows()), [1, 2, 3, 4])
        settings = self.panel.state.settings()
        self.assertEqual((settings["method"], settings["sensitivity"]), ("ga-fcm", 0.6))
        self.assertTrue(self.panel.planning.outlineBox.checked and self.panel.planning.cutBox.checked)

    def test_the_segmentation_opens_beside_its_ct(self):
        volumeNode = slicer.util.loadVolume(str(FOLDER / "ct.nrrd"))
        loaded = slicer.util.loadSegmentation(str(FOLDER / "segmentation.seg.nrrd"))
        report = self.logic.measure(self.logic.adopt(loaded, volumeNode))
        self.assertEqual(readers_work(report), readers_work(REPORT))

    def openSeries(self):
        slicer.mrmlScene.Clear(0)
        slicer.util.loadScene(str(FOLDER / "series.mrb"))
        self.settle()
        return readers_work(json.loads((FOLDER / "series.json").read_text(encoding="utf-8")))

    def test_a_result_on_uneven_slices_stays_whole_when_exported_reopened_and_run_again(self):
        expected, state = self.openSeries(), self.panel.state
        self.assertEqual((readers_work(state.report), state.problem), (expected, ""))
        folder = self.logic.export(state.resultNode, self.folder / "series")
        self.assertEqual(readers_work(json.loads((folder / "report.json").read_text("utf-8"))), expected)
        node = self.saveAndReopen()
        self.assertEqual(readers_work(state.report), expected)
        again = readers_work(self.logic.measure(self.logic.segment(self.ct, output=node)))
        for key in ("liver", "calipers", "sum_mm"):
            self.assertEqual(again[key], expected[key])
        with self.assertRaisesRegex(InputError, "Slices are missing"):
            self.logic.segment(self.ct)

    def test_the_segmentation_of_uneven_slices_keeps_its_outlines_and_calipers(self):
        expected = self.openSeries()
        loaded = slicer.util.loadSegmentation(str(FOLDER / "series.seg.nrrd"))
        found = readers_work(self.logic.measure(self.logic.adopt(loaded, self.panel.state.volumeNode)))
        for key in ("veins", "calipers", "sum_mm", "remnant_ml"):
            self.assertEqual(found[key], expected[key])
