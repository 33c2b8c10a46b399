"""A scene and a segmentation that the first release saved open whole."""

import sys
from pathlib import Path

import slicer
from LiverFuzzySegScenes import SceneCase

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
