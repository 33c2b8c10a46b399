"""Time the panel on a CT: Apply, the longest block, loading, and the review of 50 lesions.

It runs in the Slicer that SLICER_EXECUTABLE names, or else in the test host, which draws without a
graphics card. Every run, of the library too, gets a copy of the CT in another place, so no cache helps it.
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
APPLIES, RUNS, LESIONS, LESION_MM = 5, 3, 50, 12
IDLE_S = 0.003  # between turns of the event loop, or the waiting would take a core from the worker
SLICE_VIEWS = ("Red", "Yellow", "Green")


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

        slicer.util.selectModule("LiverFuzzySeg")
        self.slicer, self.queue = slicer, session().queue
        self.panel = slicer.util.getModuleWidget("LiverFuzzySeg").panel
        self.path, self.ct, self.longest = ct_path, None, 0.0

    def measured(self):
        result, shown = self.panel.state.result, self.panel.state.numbers
        return result is None or (shown is not None and shown is result.numbers)

    def idle(self):
        return not self.queue.jobs and self.measured()

    def draw_slices(self):
        for name in SLICE_VIEWS:
            self.slicer.app.layoutManager().sliceWidget(name).sliceView().forceRender()

    def turn(self, work):
        self.longest = max(self.longest, seconds(work))

    def until(self, done):
        while True:
            self.turn(self.slicer.app.processEvents)
            if self.panel.state.problem:
                raise RuntimeError(self.panel.state.problem)
            if done():
                return
            time.sleep(IDLE_S)

    def act(self, action):
        """Return the seconds from an action until its numbers are shown."""

        def done():
            return all(job.follows for job in self.queue.jobs) and self.measured()

        with self.slicer.util.RenderBlocker():
            taken = seconds(lambda: (self.turn(action), self.until(done)))
            self.until(self.idle)
        return taken

    def apply(self, run):
        """Load the CT, and return the seconds from Apply to outlines, views, numbers and surfaces."""
        panel, slicer, longest = self.panel, self.slicer, self.longest
        slicer.mrmlScene.Clear(0)
        self.ct = slicer.util.loadVolume(self.path)
        self.ct.SetOrigin(np.add(self.ct.GetOrigin(), run + 1))
        self.until(lambda: panel.state.volumeNode is self.ct and self.idle())
        self.draw_slices()
        self.longest, start, times = longest, time.perf_counter(), []
        self.turn(panel.segment.applyButton.click)
        self.until(lambda: not panel.state.busy)
        if panel.state.resultNode is None:
            raise RuntimeError(panel.segment.messageLabel.text)
        times.append(time.perf_counter() - start)
        for stage in (self.draw_slices, lambda: self.until(self.measured), lambda: self.until(self.idle)):
            stage()
            times.append(time.perf_counter() - start)
        return times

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
    review = bench.panel.review
    in_scene, drawn, numbers, surfaces = np.median([bench.apply(run) for run in range(APPLIES)], axis=0)
    show("Library call, warm", library)
    show("Apply, until the outlines are in the scene", in_scene)
    show("  and drawn in three slice views", drawn)
    show("    against the library call", drawn / library, "x")
    show("  until the numbers are in the table", numbers)
    show("  until the 3D surfaces are in the scene", surfaces)
    show("Longest block of the main thread, without drawing", bench.longest)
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
    shift = np.outer([1, 1, 1, 0], [0, 0, 0, 1])
    copies = (lfs.Volume(ct.voxels.copy(), ct.ijk_to_ras + (run + 1) * shift) for run in range(APPLIES))
    library = statistics.median(seconds(lambda copy=copy: lfs.segment(copy)) for copy in copies)
    code = f"import runpy; runpy.run_path({__file__!r})['in_slicer']({str(path)!r}, {library})"
    program = os.environ.get("SLICER_EXECUTABLE") or REPOSITORY / "Testing" / "host" / "bin" / "Slicer"
    options = ["--no-splash", "--testing", "--additional-module-paths", REPOSITORY / "LiverFuzzySeg"]
    subprocess.run([program, *options, "--python-code", code], check=True)


if __name__ == "__main__":
    main()
