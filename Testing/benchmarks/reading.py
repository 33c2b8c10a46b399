"""Count the keys and clicks with which a reading in the panel comes to agree with a reference mask.

The reader accepts a lesion whose outline is right and rejects any other. Then it draws a diameter across
each lesion that is still missing. Scrolling is not counted.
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

    def match(self, number):
        """Return the reference lesion that a lesion overlaps most, or 0, and whether its outline is right."""
        node, segment = self.state.resultNode, self.state.result.segmentId(number)
        under = self.reference[self.slicer.util.arrayFromSegmentBinaryLabelmap(node, segment, self.ct) > 0]
        shared = np.bincount(under, minlength=2)[1:]
        label = int(shared.argmax()) + 1 if shared.any() else 0
        return label, 2 * shared.max() >= RIGHT_DICE * (
            under.size + np.count_nonzero(self.reference == label)
        )

    def matches(self):
        return [self.match(number) for number, each in self.state.result.lesions().items() if each.counted]

    def missing(self):
        return self.labels - {label for label, is_right in self.matches() if is_right}

    def key(self, name):
        self.user.pressKey(self.panel.review.table, name)
        self.settle()

    def decide(self):
        """Return the right lesions, those with a wrong outline, and the false ones."""
        right, wrong, false = set(), set(), set()
        while self.state.report["review"]["unreviewed"]:
            number = self.state.lesion.number
            label, is_right = self.match(number)
            self.key("A" if is_right else "X")
            subject = label or f"lesion {number}"
            self.actions[subject] += 1
            (right if is_right else wrong if label else false).add(subject)
        return right - wrong, wrong, false

    def add(self):
        """Draw a diameter across each lesion that has no right outline."""
        if labels := sorted(self.missing()):
            self.key("D")
            self.tools += 1
        for label in labels:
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
        reading.add()
        print(f"{name}: {len(reading.labels)} lesions in the reference")
        for what, subjects in {
            "Right": right,
            "False": false,
            "Wrong outline": wrong,
            "Missed": missed,
        }.items():
            counts = [reading.actions[each] for each in subjects]
            print(f"  {what}: {len(counts)}; {sum(counts)} actions, at most {max(counts, default=0)} each")
        print(f"  Keys that choose a tool: {reading.tools}")
        print(f"  Actions in all: {reading.actions.total() + reading.tools}")
        found = len(reading.labels - reading.missing())
        print(f"  At the end: {len(reading.matches())} lesions, {found} with a right outline", flush=True)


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
