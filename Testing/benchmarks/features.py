"""Time every feature through the library and the command line, on generated scans and on any that are given.

Run nothing else on the machine meanwhile.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import nibabel
import numpy as np
from timing import command, heading, once, row

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.imaging import morphology
from LiverFuzzySegLib.phantom.abdomen import Lesion
from LiverFuzzySegLib.pipeline import warm_up
from LiverFuzzySegLib.settings import METHODS

UNENHANCED_HU = 40


def fifty_lesions():
    liver = lfs.make_phantom((4, 4, 4)).liver
    deep = liver.grid.to_ras(np.argwhere(morphology.erode(liver.voxels, liver.spacing, 8)))
    centers = np.full((1, 3), np.inf)
    for point in np.random.default_rng(0).permutation(deep):
        if len(centers) <= 50 and np.linalg.norm(centers - point, axis=1).min() > 21:
            centers = np.vstack([centers, point])
    return lfs.make_phantom((2, 0.8, 0.8), lesions=[Lesion(tuple(each), 13) for each in centers[1:]]).ct


def whole_body():
    """Return 512 x 512 x 1300 voxels: the phantom, with its end slices repeated up and down."""
    ct = lfs.make_phantom((0.8, 0.71, 0.71)).ct
    extra = np.subtract((1300, 512, 512), ct.voxels.shape)
    return ct.like(np.pad(ct.voxels, np.column_stack([extra // 2, extra - extra // 2]), mode="edge"))


def scanned_again(ct, contrast=1.0):
    """Return a scan with other noise and on another table, and with a share of its enhancement."""
    rng, voxels = np.random.default_rng(0), np.empty(ct.voxels.shape, np.int16)
    for new, old in zip(voxels, ct.voxels, strict=True):
        new[:] = old - (1 - contrast) * np.maximum(old - UNENHANCED_HU, 0) + rng.integers(-8, 9, old.shape)
    return lfs.Volume(voxels, ct.ijk_to_ras + np.outer([2, -3, 7, 0], [0, 0, 0, 1]))


GENERATED = {
    "Small": lambda: lfs.make_phantom((5, 1.5, 1.5)).ct,
    "50 lesions": fifty_lesions,
    "Whole body": whole_body,
}


def inner_point(segment):
    mask = segment.mask
    return mask.grid.to_ras(
        np.unravel_index(
            morphology.distance_to(~np.pad(mask.voxels, 1), mask.spacing, 6)[1:-1, 1:-1, 1:-1].argmax(),
            mask.grid.shape,
        )
    )


def library_times(path, out):
    elapsed, ct = once(lambda: lfs.read_volume(path))
    yield "`read_volume`", elapsed
    for method in METHODS:
        yield f"`segment`, {method}", once(lambda method=method: lfs.segment(ct, method=method))[0]
    found, bare = lfs.segment(ct), lfs.segment(ct, detect=False, couinaud=False)
    liver, lesion, vein = found.liver.mask, inner_point(found.lesion(1)), inner_point(found[lfs.Role.PORTAL])
    tip = liver.grid.to_ras(np.argwhere(liver.voxels[..., :-15].T)[-1][::-1])
    planned = lfs.plan_resection(lfs.divide(found), "left")
    work = {
        "`segment`, spatial": lambda: lfs.segment(ct, spatial=True),
        "`segment`, as published": lambda: lfs.segment(ct, liver, as_published=True),
        "`cluster`": lambda: lfs.cluster(ct, liver),
        "`cluster`, spatial": lambda: lfs.cluster(ct, liver, spatial=True),
        "`outline_at`": lambda: lfs.outline_at(bare, lesion),
        "`outline_across`": lambda: lfs.outline_across(
            bare, lesion - (8, 0, 0), lesion + np.array([8, 0, 0])
        ),
        "`recut`": lambda: lfs.recut(found, 1, 0.6),
        "`correct_liver`": lambda: lfs.correct_liver(found, tip, include=False),
        "`move_branch`": lambda: lfs.move_branch(found, vein, "hepatic"),
        "`divide`": lambda: lfs.divide(bare),
        "`divide`, a landmark moved": lambda: lfs.divide(planned, {"caudate": vein}),
        "`plan_resection`": lambda: lfs.plan_resection(planned, "right", wedges=[1]),
        "`measure`": lambda: lfs.measure(found),
        "`measure`, after a rejection": lambda: lfs.measure(lfs.review.reject(found, 1)),
        "`save`": lambda: found.save(out / "saved"),
        "`save`, with STL": lambda: found.save(out / "stl", stl=True),
    }
    for name, call in work.items():
        yield name, once(call)[0]


def study_times(path, out):
    """The work on several scans, and on DICOM."""
    sys.path.append(str(Path(__file__).parents[1]))
    from scanfiles import dicom_slices, write_dicom

    write_dicom(out / "dicom", dicom_slices(lfs.read_volume(path)))
    elapsed, ct = once(lambda: lfs.read_volume(out / "dicom"))
    yield "`read_volume`, DICOM", elapsed
    found, other = lfs.segment(ct), scanned_again(ct, contrast=0.2)
    yield "`save`, with DICOM SEG and SR", once(lambda: found.save(out / "pacs", dicom_sr=True))[0]
    yield (
        "`segment`, two phases",
        once(lambda: lfs.segment(ct, phases=[other], phase=["portal", "unenhanced"]))[0],
    )
    other = scanned_again(ct)
    yield "`follow_up`", once(lambda: lfs.follow_up(found, other))[0]
    write(other, out / "later.nii")


def write(ct, path):
    nibabel.Nifti1Image(ct.voxels.T, ct.ijk_to_ras).to_filename(path)


def command_times(path, out):
    result = out / "saved/segmentation.seg.nrrd"
    commands = {
        "segment": [path],
        "follow-up": [path, result, out / "later.nii"],
        "cluster": [path, "--mask", result],
        "measure": [path, result],
        "plan": [path, result, "--operation", "right"],
        "evaluate": [result, result],
    }
    for name, words in commands.items():
        elapsed, megabytes = command(name, *words, "-o", out / name)
        yield f"`liverfuzzyseg {name}`", elapsed
        if name == "segment":
            yield "Its peak memory (GB)", megabytes / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", metavar="CT", nargs="*", type=Path)
    scans = {f"Given {number}": path for number, path in enumerate(parser.parse_args().scans, 1)}
    warm_up()
    table = defaultdict(list)
    for name, source in (GENERATED | scans).items():
        with tempfile.TemporaryDirectory() as scratch:
            path = scans.get(name, Path(scratch, "ct.nii"))
            if callable(source):
                write(source(), path)
            for times in (library_times, study_times, command_times):
                for work, value in times(path, Path(scratch)):
                    table[work].append(f"{value:.2f}")
    heading("Seconds", *GENERATED, *scans)
    for work, values in table.items():
        row(work, *values)


if __name__ == "__main__":
    main()
