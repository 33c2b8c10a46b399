"""Follow each scan onto a turned, noisier copy of itself, for docs/accuracy.md.

CASES is laid out as for accuracy.py. The prior is the scan's own result, with every lesion accepted.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from timing import heading, row

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.followup.summary import summarise
from LiverFuzzySegLib.imaging.resampling import resample
from LiverFuzzySegLib.pipeline import warm_up

TURN_DEGREES, SHIFT_MM, CONTRAST, NOISE_HU = 4, (2.4, -1.7, 1.0), 0.92, 8


def rescanned(ct, liver):
    """Return a copy of a scan on the same grid, and its liver if it has one."""
    middle, turn = ct.grid.corners().mean(axis=0), np.eye(4)
    turn[:3, :3] = Rotation.from_euler("z", TURN_DEGREES, degrees=True).as_matrix()
    turn[:3, 3] = middle - turn[:3, :3] @ middle + SHIFT_MM
    hu = CONTRAST * resample(ct.moved(turn), ct.grid, outside=ct.voxels.min())
    hu += NOISE_HU * np.random.default_rng(0).standard_normal(hu.shape, np.float32)
    return ct.like(np.rint(hu).astype(np.int16)), liver and liver.moved(turn)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def compare(folder):
    about = folder / "case.json"
    whole = not about.exists() or json.loads(about.read_text())["whole_abdomen"]
    ct = lfs.read_volume(folder / "ct.nii.gz")
    liver = None if whole else lfs.read_liver(folder / "liver.nii.gz")
    prior, copy = lfs.review.accept_all(lfs.segment(ct, liver)), rescanned(ct, liver)
    (_, plain), (later, followed) = timed(lfs.segment, *copy), timed(lfs.follow_up, prior, *copy)
    summary = summarise(later)
    kept = [each for each in summary["lesions"] if each["status"] == "persisting" and each["prior_numbers"]]
    before, change = (sum(each[key] for each in kept) for key in ("prior_long_axis_mm", "change_mm"))
    new = sum(each["status"] == "new" for each in summary["lesions"])
    sums = summary["from_baseline_percent"] or 0, 100 * change / (before or 1)
    return (
        f"{len(kept)} of {len(prior.lesions)}",
        new,
        *(f"{each:+.1f}%" for each in sums),
        f"{followed / plain:.2f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", metavar="CASES", type=Path)
    parser.add_argument("--only", nargs="+", help="the names of some cases")
    args = parser.parse_args()
    warm_up()
    heading("Scan", "Numbers kept", "New", "Sum of targets", "Sum of all", "CPU time over that of segment")
    for folder in sorted(path.parent for path in args.cases.glob("*/ct.nii.gz")):
        if not args.only or folder.name in args.only:
            row(folder.name, *compare(folder))


if __name__ == "__main__":
    main()
