"""The logic as scripts use it, and the worker behind it."""

import re
import sys
from pathlib import Path
from unittest import mock

import slicer
from LiverFuzzySegScenes import SceneCase, addLabels, addVolume, segmentationNodes
from LiverFuzzySegTesting import runInNewSlicer, waitUntil
from LiverFuzzySegUI.jobs.queue import JobError
from LiverFuzzySegUI.logic.session import session
from LiverFuzzySegUI.scene import surfaces
from LiverFuzzySegUI.setup import dependencies

from LiverFuzzySegLib import InputError

REPOSITORY = Path(__file__).resolve().parents[3]
_WITHOUT_WINDOW = """
import os, pathlib, sys, slicer
assert slicer.util.mainWindow() is None
for example in {examples!r}:
    exec(example)
assert (folder / "report.html").exists() and "Lesion" in text
assert len(logic.measure(node)["lesions"]) == tableNode.GetNumberOfRows()
assert figures["liver"]["dice"] > 0.99 and len(classes.centers) == 3
assert logic.measure(node)["targets"]["sum_mm"] == round(longAxis.GetLineLengthWorld(), 1)
assert "the reader" in text and logic.measure(laterNode)["follow_up"]["dates"][0]["days_before"] == 84
assert "numba" not in sys.modules
pathlib.Path({done!r}).touch()
"""


class LiverFuzzySegConsoleTest(SceneCase):
    def test_documented_examples_run_without_a_main_window(self):
        examples = re.findall(
            r"```python\n(.*?)```", (REPOSITORY / "docs" / "console.md").read_text("utf-8"), re.DOTALL
        )
        script, done = self.folder / "examples.py", self.folder / "done"
        script.write_text(_WITHOUT_WINDOW.format(examples=examples, done=str(done)))
        ran = runInNewSlicer("--no-main-window", "--python-script", script, TMPDIR=str(self.scratch))
        self.assertTrue(done.exists(), ran.stdout + ran.stderr)
        self.assertEqual(ran.returncode, 0, ran.stderr)

    def test_bad_input_is_refused_in_words_and_changes_nothing(self):
        ct, liver, logic = self.truth["ct"], self.truth["liver"], self.logic
        organs = addLabels(ct.like((liver.voxels * 5 + (ct.voxels > 400) * 9).astype("uint8")))
        refusals = {
            "Choose a CT": lambda: logic.segment(None),
            "is empty": lambda: logic.segment(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")),
            "no method": lambda: logic.segment(self.ct, method="k-means"),
            "no setting": lambda: logic.segment(self.ct, fuzzyness=2),
            "must be a segmentation": lambda: logic.segment(self.ct, output=self.ct),
            "mask is empty": lambda: logic.segment(self.ct, addLabels(ct.like(liver.voxels & False))),
            "several organs": lambda: logic.segment(self.ct, organs),
            "mask": lambda: logic.segment(addLabels(liver)),
            "3D": lambda: logic.segment(addVolume(ct.like(ct.voxels[40:41]), "Slice")),
            "Choose a result": lambda: logic.measure(self.ct),
        }
        for words, call in refusals.items():
            with self.subTest(words), self.assertRaisesRegex(InputError, words):
                call()
        self.assertEqual(segmentationNodes(), [])
        node = logic.segment(self.ct, (organs, 5))
        for words, call in {
            "lesion-99": lambda: logic.reject(node, 99),
            "three numbers": lambda: logic.addLesion(node, (1, 2)),
            "outside the scan": lambda: logic.correctLiver(node, (0, 0, 5000)),
        }.items():
            with self.subTest(words), self.assertRaisesRegex(InputError, words):
                call()
        self.assertFalse(logic.result(node).history.canUndo)

    def test_one_worker_serves_every_call_and_exits_when_its_input_closes(self):
        node = self.logic.segment(self.ct, addLabels(self.truth["liver"]))
        process = session().worker.process
        sys.modules["LiverFuzzySeg"].LiverFuzzySegLogic().reject(node, 1)
        self.assertIs(session().worker.process, process)
        job = self.logic.segment.start(self.ct)
        waitUntil(lambda: job.stage.startswith("Finding"))
        (folder,) = self.scratch.iterdir()
        process.stdin.close()  # as when Slicer crashes: nobody else is left to clean up
        self.assertEqual(process.wait(60), 0)
        self.assertFalse(folder.exists())
        session().worker.stop()
        job.cancel()

    def test_waiting_for_a_job_includes_its_surfaces(self):
        node = self.logic.loosen.start(self.applied(), 1).wait()
        self.assertEqual(surfaces.outdated(node), [])

    def test_surfaces_are_built_although_the_worker_fails_or_the_ct_goes(self):
        node = self.applied()

        def pointsAfter(job, meanwhile):
            job.whenFinished(lambda _job: meanwhile())
            job.wait()
            self.assertEqual(surfaces.outdated(node), [])
            return (
                node.GetSegmentation()
                .GetSegment("lesion-1")
                .GetRepresentation(surfaces.SURFACE)
                .GetNumberOfPoints()
            )

        self.logic.loosen(node, 1)
        counts = []
        for step, error in ((self.logic.undo, JobError), (self.logic.redo, dependencies.SetupError)):
            with mock.patch.object(session().worker, "ready", side_effect=error):
                counts.append(pointsAfter(step.start(node), lambda: None))
        self.assertLess(*counts)
        without = pointsAfter(self.logic.undo.start(node), lambda: slicer.mrmlScene.RemoveNode(self.ct))
        self.assertEqual(without, counts[0])

    def test_a_worker_that_dies_at_its_start_is_not_blamed_on_memory(self):
        session().stop()
        start = dependencies.start_module
        with (
            mock.patch.object(
                dependencies, "start_module", lambda _name, **how: start("absent_module", **how)
            ),
            self.assertRaisesRegex(JobError, "could not start: .*No module named absent_module"),
        ):
            self.logic.warmUp()

    def test_self_test_sets_the_packages_up_first(self):
        module = sys.modules["LiverFuzzySeg"]
        with (
            mock.patch.object(dependencies, "is_installed", return_value=False),
            mock.patch.object(module.LiverFuzzySegLogic, "installPackages", side_effect=InterruptedError),
            self.assertRaises(InterruptedError),
        ):
            module.LiverFuzzySegTest("test_phantom").test_phantom()

    def test_self_test_of_the_module_passes(self):
        sys.modules["LiverFuzzySeg"].LiverFuzzySegTest("test_phantom").test_phantom()
        self.assertEqual([node.GetName() for node in segmentationNodes()], ["Liver of Phantom"])

    def test_temporary_files_hold_no_names(self):
        self.ct.SetName("Quixote")
        job = self.logic.segment.start(self.ct)
        waitUntil(lambda: job.stage.startswith("Finding"))
        files = [path for path in self.scratch.rglob("*") if path.is_file()]
        self.assertTrue(files)
        self.assertFalse(
            [path for path in files if b"Quixote" in path.read_bytes() or "Quixote" in str(path)]
        )
        job.cancel()
