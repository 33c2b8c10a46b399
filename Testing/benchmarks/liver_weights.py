"""Fit the weights of the liver stage, and write LiverFuzzySegLib/liver/weights.py.

CASES holds a folder for each scan, with ct.nii.gz, with liver.nii.gz, lesion.nii.gz or both, and with a
case.json that says whether it shows the "whole_abdomen". A scan without a liver mask only says that its
lesions are liver. START names the evidence of each table: to try other evidence, add it there with the
sign that it must have.
"""

import argparse
import json
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from sick_livers import Copy
from sklearn.linear_model import LogisticRegression
from walk_fitting import fit_walk

import LiverFuzzySegLib as lfs
from LiverFuzzySegLib.anatomy.coarse import GRID_MM, coarse_scan
from LiverFuzzySegLib.imaging import filters
from LiverFuzzySegLib.imaging.resampling import resample
from LiverFuzzySegLib.liver import weights
from LiverFuzzySegLib.liver.edges import BAND, Capsule, capsule_evidence
from LiverFuzzySegLib.liver.estimate import Estimate, Model
from LiverFuzzySegLib.liver.extraction import surroundings
from LiverFuzzySegLib.liver.locating import locate, overview
from LiverFuzzySegLib.liver.walk import Walk, weighed

COPIES = 7  # of each scan that has a liver mask
REAL = 4  # a real scan counts as this many copies
CROPPED = 0.5  # a scan that is cropped to the liver is less like those that users bring
TUMOUR_AT_CAPSULE = 5  # how much more than liver it counts there, for it is rare and looks like the outside
USUAL_VOXELS = 110_000  # of a liver
STEPS = 2400
START = Model(
    Walk(
        {
            "core": {
                "bias": -6,
                "far": -1.5,
                "solid": 6,
                "fat around": -6,
                "wall": -4,
                "back left": -1,
            },
            "left lobe": {"bias": -12, "left lobe": 6, "solid": 5, "heart's place": -5, "bowel's place": -5},
        },
        {
            "wall": {
                "bias": -5,
                "wall": 4,
                "fat beside": 4,
                "dark line": 2,
                "fatty": 3,
                "tissue": -0.5,
                "bright": 6,
                "thick": -5,
            },
            "organs": {
                "bias": -6,
                "heart's place": 5,
                "spleen's place": 2,
                "bowel's place": 5,
                "back left": 2,
                "high left": -2,
                "tissue": -1,
                "left lobe's place": -1,
            },
            "heart": {"bias": -9, "chest": 4, "heart's place": 3},
        },
        {
            "within a tissue": {"bias": 4, "step": -1, "contrast": -2.5, "dark line": -3, "fat plane": -1},
            "between tissues": {"bias": -1, "steep": -1, "far": -1},
        },
        {"bias": 2, "walk": 1.2, "uneven": -1.5, "wall": -3},
    ),
    dict.fromkeys(
        [
            "bias",
            "first walk",
            "wall",
            "gallbladder",
            "open contact",
            "open share",
            "dip",
            "darker",
            "on top",
            "under",
            "heart",
            "medial",
            "over dome",
            "large",
            "left lobe's place",
            "lobe runs on",
            "liver around",
            "liver far around",
        ],
        0,
    ),
    Walk(
        {
            "joined": {
                "bias": -11,
                "joined": 3,
                "mass": 3,
                "first walk": 1.5,
                "liver beside": 5,
                "thin parenchyma": 5,
                "left tip": 2,
                "cava": -8,
            },
            "tumour": {
                "bias": -15,
                "dark mass": 3,
                "gallbladder": -5,
                "wall": -5,
                "thick": 10,
                "mass": 4,
                "thick bay": 3,
            },
            "rim": {"bias": -11, "around necrosis": 20, "thick": 3, "wall": -2, "fat beside": -2},
            "dent": {"bias": -12, "dent": 5, "liver around": 8, "cava": -3},
        },
        {
            "wall": {
                "bias": -4,
                "rib": 7,
                "fat beside": 5,
                "fluid": 3,
                "muscle": 3,
                "dent": -1,
                "left tip": -1,
                "lobe runs on": -1,
            },
            "organs": {
                "bias": -9,
                "on top": 4,
                "other mass": 10,
                "bright below": 5,
                "cava": 5,
                "gallbladder": 10,
                "beside gallbladder": 5,
                "dent": -4,
                "thick bay": -6,
                "lobe runs on": -2,
            },
            "heart": {"bias": -10, "over dome": 5, "chest": 5, "high": 1},
        },
        {
            "within a tissue": {
                "bias": 4,
                "contrast": -2,
                "dark line": -3,
                "fat plane": -2,
                "wall": -5,
                "roof": -6,
            },
            "between tissues": {"bias": -2, "steep": -1, "liver around": 2, "visceral": -1, "roof": -2},
        },
        {"bias": 0.5, "walk": 1, "uneven": -1, "wall": -2, "over dome": -1, "muscle": -1},
    ),
    dict.fromkeys(
        [
            "bias",
            "shape",
            "darker",
            "much darker",
            "unlike",
            "dark inwards",
            "bright inwards",
            "beyond a line",
            "darker outside",
            "brighter outside",
            "inside the edge",
        ],
        0,
    ),
)
HEADER = '''"""Written by Testing/benchmarks/liver_weights.py. The names are those of the evidence."""

from .estimate import Model
from .walk import Walk

'''


class Example:
    """A block, with each region's share of liver and how much it matters."""

    def __init__(self, name, ct, liver, tumour, weight, *, real=False):
        self.name, self.weight, self.reference = name, weight, liver
        self.tumour = tumour
        self.ct = ct if real and liver else None
        self.block = block = surroundings(ct, body := overview(ct), locate(body)[0])
        tumour, organ = (resample(each, block.grid) for each in (tumour, liver or tumour))
        in_tumour, self.truth = block.regions.mean(tumour), block.regions.mean(organ)
        self.near_surface = abs(block.regions.mean(filters.gaussian(organ, GRID_MM, 8)) - 0.5) < 0.42
        self.importance = block.sizes * (in_tumour > 0.9) / np.float32(USUAL_VOXELS)
        if liver is not None:  # tumours count more, and a small one most, for to lose one is a blunder
            extra = 1 + 0.06 * organ.sum() / (tumour.sum() + 1000)
            self.importance = block.sizes * (1 + in_tumour * extra) / organ.sum()
        self.estimate = Estimate(block, START)
        self.first_evidence = self.estimate.first_evidence
        self.masses = self.estimate.masses
        assert block.border_hu.size  # the last that needs the voxel faces, which take most of the memory
        block.regions.__dict__.update(face_voxels=None, face_borders=None)

    def under(self, model):
        """Start a new estimate, but keep what no weight changes."""
        self.estimate = Estimate(self.block, model)
        self.estimate.__dict__.update(first_evidence=self.first_evidence, masses=self.masses)
        return self.estimate


def examples_of(folder):
    ct = lfs.read_volume(folder / "ct.nii.gz").canonical()
    liver, tumour = (
        ct.like(lfs.read_volume(path).on(ct.grid) > 0) if path.exists() else None
        for path in (folder / "liver.nii.gz", folder / "lesion.nii.gz")
    )
    tumour = tumour or ct.like(np.zeros(ct.voxels.shape, bool))
    weight = 1 if json.loads((folder / "case.json").read_text())["whole_abdomen"] else CROPPED
    yield Example(folder.name, ct, liver, tumour, weight * (REAL if liver else 2), real=True)
    if liver is None:
        return
    box = ct.grid.box_around(liver.trimmed().grid.corners(), 50)
    whole_slices = ct.grid.cropped((box[0], *(slice(0, length) for length in ct.voxels.shape[1:])))
    scan = coarse_scan(ct, whole_slices, ct.grid.corners()[0])
    shares = [resample(each, scan.grid) for each in (liver, tumour)]
    for number in range(COPIES):
        copy = Copy(scan.voxels, *shares, np.random.default_rng([zlib.crc32(folder.name.encode()), number]))
        yield Example(f"{folder.name}+{number}", *map(scan.like, (copy.hu, copy.liver, copy.tumour)), weight)


def logistic(table, rows, strength):
    """Fit a table's weights to rows of evidence, shares of liver and importance."""
    names = [name for name in table if name != "bias"]
    values = np.vstack([np.column_stack([evidence[name] for name in names]) for evidence, _, _ in rows])
    truth, importance = (np.concatenate([row[n] for row in rows]) for n in (1, 2))
    spread, counts = values.std(axis=0), np.r_[importance * truth, importance * (1 - truth)].clip(0)
    fitted = LogisticRegression(C=1 / strength, solver="newton-cholesky").fit(
        np.vstack([values / spread] * 2), np.repeat([1, 0], len(truth)), counts / counts.sum()
    )
    return {"bias": fitted.intercept_[0], **dict(zip(names, fitted.coef_[0] / spread, strict=True))}


def joining_rows(example, table):
    """Return the masses that touch the liver in each round, as it grows by `table`, or else by the truth."""
    masses, rows = example.masses, []
    truth = masses.mean(example.truth)
    importance = example.weight * np.bincount(masses.cores, example.importance) ** 0.75

    def judge(evidence, touching):
        rows.append(
            ({name: each[touching] for name, each in evidence.items()}, truth[touching], importance[touching])
        )
        return weighed(table, evidence) if table else 6 * truth - 3

    masses.join(example.estimate.mass_evidence, judge)
    return rows


def capsule_row(example, rng):
    """Return voxels at the surface. A copy is coarse and gives fewer, but only copies are fatty."""
    capsule = Capsule.of(example.ct or example.block.scan, example.block, example.estimate.shape)
    band = np.flatnonzero((capsule.guides[0] > BAND[0]) & (capsule.guides[0] < BAND[1]))
    band = rng.choice(band, 10_000 if example.ct else 3_000)
    evidence = capsule_evidence(*(each.flat[band] for each in (capsule.scan.voxels, *capsule.guides)))
    truth, tumour = (
        resample(each, capsule.scan.grid).flat[band] for each in (example.reference, example.tumour)
    )
    return evidence, truth, example.weight * (1 + TUMOUR_AT_CAPSULE * tumour)


def fit(examples, model):
    rng = np.random.default_rng(0)
    walk = fit_walk(model.first_walk, examples, lambda each: each.first_evidence, STEPS, rng)
    model, rows, table = replace(model, first_walk=walk), [], None
    for example in examples:
        example.under(model)
    for _ in range(2):  # the second time, it also learns from where its own choices lead
        rows += [row for example in examples if example.reference for row in joining_rows(example, table)]
        table = logistic(model.joining, rows, 1e-3)
    model = replace(model, joining=table)
    for example in examples:
        example.estimate.__dict__["model"] = model
    walk = fit_walk(model.second_walk, examples, lambda each: each.estimate.second_evidence, STEPS, rng)
    model = replace(model, second_walk=walk)
    for example in examples:
        example.estimate.__dict__["model"] = model
    rows = [capsule_row(example, rng) for example in examples if example.reference]
    return replace(model, capsule=logistic(model.capsule, rows, 1e-5))


def written(value):
    """Return a model as source code, rounded."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {written(each)}" for name, each in value.items()) + "}"
    if hasattr(value, "__dataclass_fields__"):
        fields = ", ".join(f"{name}={written(each)}" for name, each in vars(value).items())
        return f"{type(value).__name__}({fields})"
    return f"{np.copysign(max(abs(value), 0.01), value):.2f}"  # never zero, which would lose the sign


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", type=Path)
    parser.add_argument(
        "--without", nargs="+", default=[], metavar="CASE", help="to measure on these afterwards"
    )
    options = parser.parse_args()
    folders = [path.parent for path in sorted(options.cases.glob("*/ct.nii.gz"))]
    examples = [
        each for folder in folders if folder.name not in options.without for each in examples_of(folder)
    ]
    Path(weights.__file__).write_text(f"{HEADER}MODEL = {written(fit(examples, START))}\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", weights.__file__], check=True)


if __name__ == "__main__":
    main()
