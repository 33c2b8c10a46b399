"""Measure the tables of docs/accuracy.md.

CASES holds a folder for each patient, with ct.nii.gz and liver.nii.gz, and where they exist lesion,
vessel, portal, hepatic and couinaud. A case.json of {"whole_abdomen": false} keeps a cropped scan
out of the test of finding the liver.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.clustering.methods import fit
from LiverFuzzySegLib.core.volume import union_on
from LiverFuzzySegLib.evaluation.scores import FOUND_SHARE, lesion_figures, voxel_figures
from LiverFuzzySegLib.lesions import classes
from LiverFuzzySegLib.result.findings import VESSEL_ROLES
from LiverFuzzySegLib.settings import METHODS

VARIANTS = {
    **{method: {"method": method} for method in METHODS},
    "afcm, not refined": {"refine": False},
    "afcm, fixed centres": {},
    **{f"{method}, as published": {"method": method, "as_published": True} for method in METHODS},
}
FIXED_HU = np.array([-60.0, -30, -15, 0, 25, 60])  # from the parenchyma, in the lesion stage only
LARGE_ML, SMALL_ML = 0.5, np.pi / 6000 * 5**3
CLICKS_A_CASE, CLICK_DEPTH = 5, 0.6


class Case:
    def __init__(self, folder):
        self.ct = lfs.read_volume(folder / "ct.nii.gz")
        self.truth = {
            path.name.removesuffix(".nii.gz"): lfs.read_volume(path).on(self.ct.grid)
            for path in folder.glob("*.nii.gz")
            if path.name != "ct.nii.gz"
        }
        self.liver = self.truth["liver"] > 0
        about = folder / "case.json"
        self.whole_abdomen = not about.exists() or json.loads(about.read_text())["whole_abdomen"]
        self.lesions, _ = ndimage.label(self.truth["lesion"], np.ones((3, 3, 3)))
        self.lesion_voxels = np.bincount(self.lesions[self.lesions > 0], minlength=1)

    def painted(self, segments):
        return union_on(self.ct.grid, (segment.mask for segment in segments))

    def segment(self, **options):
        return lfs.segment(self.ct, self.ct.like(self.liver), **options)


def dice(first, second):
    return voxel_figures(first, second, 0, 1)["dice"]


def found_liver(case, options):
    findings = lfs.segment(case.ct, **options)
    organ, tumour = findings.organ.on(case.ct.grid), case.lesions > 0
    yield "Liver Dice", dice(organ, case.liver)
    yield "Liver volume error", abs(organ.sum() / case.liver.sum() - 1)
    if tumour.any():
        yield "Tumour inside the liver", organ[tumour].mean()
        yield "Lesion Dice, end to end", dice(case.painted(findings.lesions), tumour)


def lesions(case, findings):
    found, tumour = case.painted(findings.lesions), case.lesions > 0
    if tumour.any():
        yield "Lesion Dice", dice(found, tumour)
    yield "False lesions a scan", lesion_figures(found, tumour, 1)["false_lesions"]
    offered = case.painted(findings.with_role(lfs.Role.LESION))
    for suffix, mask in (("", found), (", with suggestions", offered)):
        covered = np.bincount(case.lesions[mask], minlength=len(case.lesion_voxels))
        for hits, size in zip(covered, case.lesion_voxels, strict=True):
            if (ml := size * case.ct.grid.voxel_ml) >= SMALL_ML:
                yield (
                    f"Recall, {'from 0.5 ml' if ml >= LARGE_ML else '5 to 10 mm'}{suffix}",
                    hits >= FOUND_SHARE * size,
                )


def clicks(case, options):
    """Click the largest lesions, each at a random voxel of its deep part."""
    rng, boxes = np.random.default_rng(0), ndimage.find_objects(case.lesions)
    bare = case.segment(**options, detect=False)
    for number in np.argsort(-case.lesion_voxels, kind="stable")[:CLICKS_A_CASE]:
        if case.lesion_voxels[number] * case.ct.grid.voxel_ml < LARGE_ML:
            break
        box, truth = boxes[number - 1], case.lesions == number
        depth = ndimage.distance_transform_edt(np.pad(truth[box], 1), case.ct.spacing)[1:-1, 1:-1, 1:-1]
        point = case.ct.grid.cropped(box).to_ras(rng.choice(np.argwhere(depth >= CLICK_DEPTH * depth.max())))
        try:
            yield "One-click Dice", dice(case.painted(lfs.outline_at(bare, point).lesions), truth)
        except lfs.InputError:
            yield "One-click Dice", 0


def vessels(case, findings):
    (box,) = ndimage.find_objects(case.liver.astype(np.uint8))
    found = case.painted(findings.with_role(*VESSEL_ROLES)) & case.liver
    mine, theirs = found[box], (case.truth["vessel"] * case.liver > 0)[box]
    figures = voxel_figures(mine, theirs, int(case.liver.sum()), 1)
    yield "Vessel Dice", figures["dice"]
    for name in ("accuracy", "sensitivity", "specificity"):
        yield f"Vessel {name}", figures[name]
    shares = [
        other[skeletonize(one)].mean() if one.any() else 0 for one, other in ((mine, theirs), (theirs, mine))
    ]
    yield "Centreline Dice", 2 * np.prod(shares) / sum(shares) if any(shares) else 0
    if "portal" in case.truth:
        portal, hepatic = (case.truth[name] > 0 for name in ("portal", "hepatic"))
        named_portal, named_hepatic = (case.painted(findings.with_role(role)) for role in VESSEL_ROLES[:2])
        yield (
            "Tree agreement",
            np.where(portal, named_portal, named_hepatic)[found & (portal != hepatic)].mean(),
        )


def couinaud(case, findings):
    truth = case.truth["couinaud"][case.truth["couinaud"] > 0]
    mine = np.zeros_like(truth)
    for segment in findings.with_role(lfs.Role.COUINAUD):
        mine[segment.mask.on(case.ct.grid)[case.truth["couinaud"] > 0]] = (
            4 if segment.number > 8 else segment.number  # IVa and IVb
        )
    yield "Couinaud Dice", np.mean([dice(mine == n, truth == n) or 0 for n in range(1, 9)])
    yield "Error in the right liver's share", abs(np.mean(mine >= 5) - np.mean(truth >= 5))


def figures_of(case, options):
    own_recipe = not options.get("as_published")
    findings = case.segment(**options, couinaud=own_recipe and "couinaud" in case.truth)
    yield from lesions(case, findings)
    if "vessel" in case.truth:
        yield from vessels(case, findings)
    if findings.settings.couinaud:
        yield from couinaud(case, findings)
    if own_recipe:
        yield from clicks(case, options)
    if own_recipe and case.whole_abdomen:
        yield from found_liver(case, options)


def with_fixed_centres(samples, weights, count, settings, start):
    return replace(fit(samples, weights, count, settings, start), centers=FIXED_HU[:count, None])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", metavar="CASES", type=Path)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    args = parser.parse_args()
    table = defaultdict(lambda: defaultdict(list))
    for scan in sorted(args.cases.glob("*/liver.nii.gz")):
        case = Case(scan.parent)
        for variant in args.variants:
            with mock.patch.object(classes, "fit", with_fixed_centres if "fixed" in variant else fit):
                for figure, value in figures_of(case, VARIANTS[variant]):
                    table[figure][variant].append(float(value))
    for variant, values in table.get("Liver Dice", {}).items():
        table["Liver Dice, worst"][variant] = [min(values)]
    print("| Figure | n |", " | ".join(args.variants), "|\n|---|---|" + "---|" * len(args.variants))
    for figure, row in sorted(table.items()):
        cells = (f"{np.mean(row[variant]):.3f}" if variant in row else "" for variant in args.variants)
        print(f"| {figure} | {max(map(len, row.values()))} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
