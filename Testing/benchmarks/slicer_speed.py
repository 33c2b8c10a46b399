"""Time the panel on a CT: Apply to visible 3D, the longest block, loading, and the review of 50 lesions.

It runs in the Slicer that SLICER_EXECUTABLE names, or else in the test host. Drawing is timed apart
from the rest, because the host draws without a graphics card.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

REPOSITORY = Path(__file__).resolve().parents[2]
RUNS, LESIONS, LESION_MM = 3, 50, 12


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show(what, value, unit="s"):
    print(f"{what:<62}{value:8.3f} {unit}", flush=True)


class Bench:
    """Works the panel inside Slicer, and times each turn of the event loop."""

    def __init__(self, ct_path):
        import slicer
        from LiverFuzzySegUI.logic.session import session
        from LiverFuzzySegUI.scene import writing

        slicer.util.selectModule("LiverFuzzySeg")
        self.slicer, self.queue = slicer, session().queue
        self.panel = slicer.util.getModuleWidget("LiverFuzzySeg").panel
        self.ct = slicer.util.loadVolume(ct_path)
        self.surfaces = self.longest = 0.0
        build = writing._surfaceOf

        def timed_build(*args, **kwargs):
            start, surface = time.perf_counter(), build(*args, **kwargs)
            self.surfaces += time.perf_counter() - start
            return surface

        writing._surfaceOf = timed_build
        self.until(self.idle)

    def idle(self):
        result, shown = self.panel.state.result, self.panel.state.numbers
        return not self.queue.jobs and (result is None or (shown is not None and shown is result.numbers))

    def turn(self, work):
        before = self.surfaces
        self.longest = max(self.longest, seconds(work) - (self.surfaces - before))

    def until(self, done):
        while True:
            self.turn(self.slicer.app.processEvents)
            if self.panel.state.problem:
                raise RuntimeError(self.panel.state.problem)
            if done():
                return
            time.sleep(0.001)

    def act(self, action, done=None):
        """Return the seconds from an action until its numbers are shown, or until `done`."""
        with self.slicer.util.RenderBlocker():
            return seconds(lambda: (self.turn(action), self.until(done or self.idle)))

    def apply(self):
        panel, slicer = self.panel, self.slicer
        if panel.state.resultNode is not None:
            slicer.mrmlScene.RemoveNode(panel.state.resultNode)
        self.until(self.idle)
        self.surfaces = 0.0
        with slicer.util.RenderBlocker():
            shown = self.act(panel.segment.applyButton.click, lambda: not panel.state.busy)
            if panel.state.resultNode is None:
                raise RuntimeError(panel.segment.messageLabel.text)
            numbers = seconds(lambda: self.until(self.idle))
        return shown, self.surfaces, numbers, seconds(slicer.util.forceRenderAllViews)

    def seed_lesions(self):
        """Add dark balls to the liver, far apart, and return the centre of one more that is not outlined."""
        slicer, node, logic = self.slicer, self.panel.state.resultNode, self.panel.state.logic
        from LiverFuzzySegUI.scene import geometry

        voxels = slicer.util.arrayFromVolume(self.ct)
        grid = geometry.volumeOf(self.ct.GetImageData(), geometry.matrixOf(self.ct.GetIJKToRASMatrix)).grid
        liver = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", self.ct) > 0
        centres = []
        for centre in grid.to_ras(np.random.default_rng(0).permutation(np.argwhere(liver)[::101])):
            fits = liver[grid.box_around(centre, LESION_MM * 0.7)].all()
            if fits and all(np.linalg.norm(centre - other) > 1.6 * LESION_MM for other in centres):
                centres.append(centre)
            if len(centres) > LESIONS:
                break
        for centre in centres:
            box = grid.box_around(centre, LESION_MM)
            ras = grid.to_ras(np.moveaxis(np.mgrid[box], 0, -1))
            voxels[box][np.linalg.norm(ras - centre, axis=-1) < LESION_MM / 2] -= 70
        slicer.util.arrayFromVolumeModified(self.ct)
        node = logic.adopt(node, self.ct)  # a result belongs to the voxels that it was made on
        self.panel.state.chooseResult(node, self.ct)
        for centre in centres[RUNS:]:
            radius = np.array([LESION_MM / 2, 0, 0])
            logic.addLesion(node, centre - radius, centre + radius)
        self.until(self.idle)
        return centres[:RUNS]


def load_seconds():
    """Import the module file and all of the extension that it imports, once more."""
    for name in [name for name in sys.modules if name.startswith("LiverFuzzySeg")]:
        del sys.modules[name]
    spec = importlib.util.spec_from_file_location("Again", REPOSITORY / "LiverFuzzySeg" / "LiverFuzzySeg.py")
    return seconds(lambda: spec.loader.exec_module(importlib.util.module_from_spec(spec)))


def in_slicer(ct_path, library):
    bench = Bench(ct_path)
    bench.longest, review = 0.0, bench.panel.review
    shown, surfaces, numbers, drawing = np.median([bench.apply() for _ in range(RUNS)], axis=0)
    show("Library call, warm", library)
    show("Slicer's surface building", surfaces)
    show("Apply to the result in the scene, with surfaces", shown)
    show("  against the library call plus surface building", shown / (library + surfaces), "x")
    show("  then drawing all four views once", drawing)
    show("  and the numbers in the table", numbers)
    show("Longest block outside surface building and drawing", bench.longest)
    clicks = bench.seed_lesions()
    bench.longest = 0.0
    actions = {
        "Add a lesion by a click": lambda run: review._add([clicks[run]]),
        "Select a row": lambda run: review.table.selectRow(10 + run),
        "Change a state": lambda run: (review.acceptButton, review.rejectButton)[run % 2].click(),
        "Undo": lambda run: review.undoButton.click(),
    }
    for what, action in actions.items():
        times = [bench.act(lambda run=run, action=action: action(run)) for run in range(RUNS)]
        show(f"{what}, with {review.table.rowCount} rows, until its numbers show", statistics.median(times))
    show("Longest block in these", bench.longest)
    show("Loading the module", load_seconds())


def main():
    import LiverFuzzySegLib as lfs

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ct", type=Path, help="a NIfTI or NRRD file")
    path = parser.parse_args().ct.resolve()
    ct = lfs.read_volume(path)
    lfs.segment(ct)
    copies = (lfs.Volume(ct.voxels.copy(), ct.ijk_to_ras) for _ in range(RUNS))
    library = statistics.median(seconds(lambda copy=copy: lfs.segment(copy)) for copy in copies)
    code = f"import runpy; runpy.run_path({__file__!r})['in_slicer']({str(path)!r}, {library})"
    program = os.environ.get("SLICER_EXECUTABLE") or REPOSITORY / "Testing" / "host" / "bin" / "Slicer"
    options = ["--no-splash", "--testing", "--additional-module-paths", REPOSITORY / "LiverFuzzySeg"]
    subprocess.run([program, *options, "--python-code", code], check=True)


if __name__ == "__main__":
    main()
