"""Count the keys and clicks with which a reading in the panel comes to agree with a reference mask.

The reader accepts a right outline and rejects a false one. It merges the pieces of one lesion, draws a
diameter across one whose outline is otherwise wrong, and accepts what comes of it. Then it draws a
diameter across each lesion that was missed. Scrolling is not counted.
It runs in the Slicer that SLICER_EXECUTABLE names, or else in the test host.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import distance

REPOSITORY = Path(__file__).resolve().parents[2]
RIGHT_DICE = 0.5  # two readers agree at 0.72 on average, and less on small lesions


class Reading:
    """Works the panel on one case, and books each action to the lesion that it is for."""

    def __init__(self, folder):
        import LiverFuzzySegTesting as user
        import slicer
        from LiverFuzzySegUI.logic.session import session
        from LiverFuzzySegUI.scene.scan import Scan

        slicer.mrmlScene.Clear(0)
        slicer.util.selectModule("LiverFuzzySeg")
        self.slicer, self.user, self.queue = slicer, user, session().queue
        self.panel = slicer.util.getModuleWidget("LiverFuzzySeg").panel
        self.state = self.panel.state
        mask = slicer.util.loadVolume(str(folder / "lesion.nii.gz"))
        self.reference, count = ndimage.label(slicer.util.arrayFromVolume(mask), np.ones((3, 3, 3)))
        slicer.mrmlScene.RemoveNode(mask)
        self.ct = slicer.util.loadVolume(str(folder / "ct.nii.gz"))
        self.grid, self.labels = Scan(self.ct).stored.grid, set(range(1, count + 1))
        self.actions, self.tools = Counter(), 0
        self.settle()
        user.click(self.panel.segment.applyButton)
        self.settle()

    def settle(self):
        state = self.state
        self.user.waitUntil(lambda: not self.queue.jobs and (state.report or not state.result))
        state.refresh()

    def counted(self):
        return [number for number, each in self.state.result.lesions().items() if each.counted]

    def voxels(self, number):
        node, segment = self.state.resultNode, self.state.result.segmentId(number)
        return self.slicer.util.arrayFromSegmentBinaryLabelmap(node, segment, self.ct) > 0

    def match(self, number):
        """Return the reference lesion that a lesion overlaps most, or 0, and whether its outline is right."""
        under = self.reference[self.voxels(number)]
        shared = np.bincount(under, minlength=2)[1:]
        label = int(shared.argmax()) + 1 if shared.any() else 0
        return label, 2 * shared.max() >= RIGHT_DICE * (
            under.size + np.count_nonzero(self.reference == label)
        )

    def missing(self):
        return self.labels - {label for label, is_right in map(self.match, self.counted()) if is_right}

    def key(self, name):
        self.user.pressKey(self.panel.review.table, name)
        self.settle()

    def decide(self):
        """Return the right lesions, those with a wrong outline, and the false ones."""
        right, wrong, false = set(), set(), set()
        while self.state.report["review"]["unreviewed"]:
            lesion = self.state.lesion
            label, is_right = self.match(lesion.number)
            subject = label or f"lesion {lesion.number}"
            if label and not is_right and label not in right | wrong and label in self.missing():
                self.mend(label, lesion.number)
            else:
                self.key("A" if is_right or lesion.edited else "X")
                self.actions[subject] += 1
            (right if is_right else wrong if label else false).add(subject)
        return right - wrong, wrong, false

    def mend(self, label, number):
        """Merge the selected outline with another piece of its lesion, or else draw the lesion anew."""
        others = (each for each in self.counted() if each != number and self.match(each)[0] == label)
        if (piece := next(others, None)) is None:
            return self.draw(label)
        if self.panel.lesion.box.collapsed:
            self.user.expand(self.panel.lesion.box)
            self.tools += 1
        depth = ndimage.distance_transform_cdt(self.voxels(piece))
        self.user.click(self.panel.lesion.mergeButton)
        self.user.clickInSlice(self.grid.to_ras(np.unravel_index(depth.argmax(), depth.shape)))
        self.actions[label] += 2
        return self.settle()

    def draw(self, label):
        """Draw a diameter across a lesion. The tool stays armed."""
        if not self.panel.review.diameterButton.checked:
            self.key("D")
            self.tools += 1
        for point in self.diameter(self.reference == label):
            self.user.clickInSlice(point)
            self.settle()
            self.actions[label] += 1

    def diameter(self, mask):
        indices = np.argwhere(mask)
        points = self.grid.to_ras(indices[indices[:, 0] == np.bincount(indices[:, 0]).argmax()])
        lengths = distance.cdist(points, points)
        first, second = points[list(np.unravel_index(lengths.argmax(), lengths.shape))]
        along = (second - first) / lengths.max() if lengths.max() else np.array([1, 0, 0])
        to_edge = along * self.grid.spacing[-1] / 2
        return first - to_edge, second + to_edge


def in_slicer(folder, names):
    sys.path.append(str(REPOSITORY / "Testing" / "extension"))
    for name in names:
        reading = Reading(Path(folder) / name)
        right, wrong, false = reading.decide()
        missed = reading.labels - right - wrong
        for label in sorted(reading.missing() - wrong):
            reading.draw(label)
        print(f"{name}: {len(reading.labels)} lesions in the reference")
        for what, subjects in {
            "Right": right,
            "False": false,
            "Wrong outline": wrong,
            "Missed": missed,
        }.items():
            counts = [reading.actions[each] for each in subjects]
            print(f"  {what}: {len(counts)}; {sum(counts)} actions, at most {max(counts, default=0)} each")
        print(f"  Choosing a tool, or opening its section: {reading.tools}")
        print(f"  Actions in all: {reading.actions.total() + reading.tools}")
        found = len(reading.labels - reading.missing())
        print(f"  At the end: {len(reading.counted())} lesions, {found} with a right outline", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder of cases, each with ct.nii.gz and lesion.nii.gz")
    parser.add_argument("names", nargs="*", default=["crop-040", "lits-001"], help="the cases to read")
    args = parser.parse_args()
    cases = str(args.cases.resolve())
    code = f"import runpy; runpy.run_path({__file__!r})['in_slicer']({cases!r}, {args.names})"
    program = os.environ.get("SLICER_EXECUTABLE") or REPOSITORY / "Testing" / "host" / "bin" / "Slicer"
    options = ["--no-splash", "--testing", "--additional-module-paths", REPOSITORY / "LiverFuzzySeg"]
    subprocess.run([program, *options, "--python-code", code], check=True)


if __name__ == "__main__":
    main()
